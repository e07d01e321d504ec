// The threads of a launch. Each runs as far as it can before the next begins, which shows up a missing barrier.

#include <array>
#include <boost/context/fiber.hpp>
#include <boost/context/pooled_fixedsize_stack.hpp>
#include <boost/math/special_functions/erf.hpp>
#include <numbers>

#include "simulator.h"

namespace {

using boost::context::fiber;

constexpr unsigned kWarp = 32;
constexpr unsigned kMaxThreads = 1024;

fiber* scheduler = nullptr;
unsigned running = 0;
bool has_moved = false;

class Barrier {
 public:
  void wait(unsigned threads) {
    has_moved = true;
    const unsigned round = rounds_;
    if (++arrived_ == threads) arrived_ = 0, ++rounds_;
    for (fiber* own = scheduler; rounds_ == round;) *own = std::move(*own).resume(), scheduler = own;
  }

 private:
  unsigned arrived_ = 0;
  unsigned rounds_ = 0;
};

Barrier block_barrier;
std::array<Barrier, kMaxThreads / kWarp> warp_barriers;
std::array<uint64_t, kMaxThreads> offered;

// What the policy of `boost::math` would throw at is an infinity or a NaN.
using Quietly =
    boost::math::policies::policy<boost::math::policies::domain_error<boost::math::policies::ignore_error>,
                                  boost::math::policies::overflow_error<boost::math::policies::ignore_error>>;

}  // namespace

extern "C" {

uint3 threadIdx, blockIdx, blockDim, gridDim;

void cooperate_in_block() { block_barrier.wait(blockDim.x * blockDim.y); }

uint64_t cooperate_in_warp(uint64_t value, int gap) {
  const unsigned own = running;
  offered[own] = value;
  warp_barriers[own / kWarp].wait(kWarp);
  value = offered[own ^ gap];
  warp_barriers[own / kWarp].wait(kWarp);
  return value;
}

double erfinv(double x) { return std::isnan(x) || x == 0 ? x : boost::math::erf_inv(x, Quietly()); }
double normcdfinv(double p) {
  return std::isnan(p) ? p : -std::numbers::sqrt2 * boost::math::erfc_inv(2 * p, Quietly());
}
}

void simulator::run_grid(dim3 grid, dim3 block, bool cooperative, const std::function<void()>& thread) {
  static auto& stacks = *new boost::context::pooled_fixedsize_stack(64 << 10);
  gridDim = grid, blockDim = block;
  const unsigned count = block.x * block.y;
  const auto become = [&](unsigned number) { threadIdx = {number % block.x, number / block.x, 0}, running = number; };
  const auto start = [&](fiber&& back) {
    scheduler = &back;
    thread();
    has_moved = true;
    return std::move(back);
  };
  std::vector<fiber> fibers(cooperative ? count : 0);
  // Backwards, since no order is promised.
  for (uint64_t number = uint64_t{grid.x} * grid.y; number-- > 0;) {
    blockIdx = {static_cast<unsigned>(number % grid.x), static_cast<unsigned>(number / grid.x), 0};
    for (unsigned i = 0; !cooperative && i < count; ++i) become(i), thread();
    for (fiber& each : fibers) each = fiber(std::allocator_arg, stacks, start);
    for (size_t left = fibers.size(); left > 0;) {
      has_moved = false;
      for (unsigned i = 0; i < count; ++i) {
        if (!fibers[i]) continue;
        become(i);
        fibers[i] = std::move(fibers[i]).resume();
        if (!fibers[i]) --left;
      }
      insist(has_moved, "some threads of a block never reach a barrier");
    }
  }
}
