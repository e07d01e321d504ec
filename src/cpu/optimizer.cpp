// Steps of many parameters at once. Threads share out their blocks, whichever tensor each is in.

#include "cpu/optimizer.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/parallel.h"
#include "cpu/fold.h"
#include "cpu/footprint.h"
#include "cpu/kernels.h"

namespace sampan::cpu {
namespace {

constexpr int64_t kBlock = Footprint::kBlock;

/// The blocks of several tensors, but for those known to be zero.
class Pieces {
 public:
  Pieces() { pieces_.reserve(16); }

  void add(size_t tensor, const Tensor& x, const Footprint* footprint) {
    for_each_extent(x, footprint, [&](int64_t begin, int64_t end) {
      pieces_.push_back({tensor, begin, end, work_});
      work_ += end - begin + Footprint::kRound;
    });
  }

  /// Calls `body(tensor, begin, end)` for each.
  void run(int64_t grain, FunctionRef<void(size_t, int64_t, int64_t)> body) const {
    parallel_for(work_, grain, [&](int64_t first, int64_t last) {
      auto piece = std::ranges::lower_bound(pieces_, first, {}, &Piece::work_before);
      for (; piece != pieces_.end() && piece->work_before < last; ++piece) {
        body(piece->tensor, piece->begin, piece->end);
      }
    });
  }

 private:
  struct Piece {
    size_t tensor;
    int64_t begin;
    int64_t end;
    int64_t work_before;
  };

  std::vector<Piece> pieces_;
  int64_t work_ = 0;
};

/// Works Adam's bias correction and decay into the numbers of an update, and advances the powers of the betas.
void correct_bias(Update& update) {
  auto& [beta1, beta2, epsilon, decay] = update.options;
  const auto advance = [&](const Tensor& power, double beta) {
    const auto before = power.item().as<double>();
    // The moments decay by the betas as their dtype holds them, so the correction must too.
    if (update.param.dtype() == DType::Float32) beta = static_cast<float>(beta);
    Scalar(before * beta).store(power.dtype(), power.data());
    return before;
  };
  const double power1 = advance(update.state[3], beta1);
  const double correction = std::sqrt(1 - advance(update.state[4], beta2));
  decay = 1 - update.rate * decay;
  epsilon *= correction;
  update.rate = update.rate * correction / (1 - power1);
}

bool keeps_zeros(double factor) { return std::isfinite(static_cast<float>(factor)); }

/// Whether a weight stays as it is where its gradient is zero, and so does that.
bool ignores_zeros(const Update& update) {
  return update.rule == Update::Rule::Sgd && update.l2 == 0 && keeps_zeros(update.rate) &&
         keeps_zeros(update.grad_scale) && keeps_zeros(update.clipping);
}

void apply_one(Update update) { apply({&update, 1}); }

}  // namespace

void apply(std::span<Update> updates) {
  Pieces pieces;
  for (size_t i = 0; i < updates.size(); ++i) {
    Update& update = updates[i];
    if (update.rule == Update::Rule::Adam) correct_bias(update);
    Footprint* footprint = footprint_of(update.gradient);
    pieces.add(i, update.param, ignores_zeros(update) ? footprint : nullptr);
    if (update.clipping == 1) continue;
    update.gradient.storage()->bump_version();
    update.gradient.storage()->bump_epoch();
    if (footprint != nullptr && keeps_zeros(update.clipping)) ++footprint->epoch;
  }
  const UpdateKernel kernel = update_kernel();
  pieces.run(kGrain, [&](size_t i, int64_t begin, int64_t end) { kernel(updates[i], begin, end); });
}

double squared_norm(TensorSpan tensors) {
  Pieces pieces;
  SmallVector<int64_t, 16> first_blocks = {0};
  for (size_t i = 0; i < tensors.size(); ++i) {
    pieces.add(i, tensors[i], footprint_of(tensors[i]));
    first_blocks.push_back(first_blocks.back() + ceil_div(tensors[i].numel(), kBlock));
  }
  // Each tensor keeps the sums of its blocks in its own dtype, side by side, in room enough for doubles.
  std::vector<double> room(first_blocks.back());
  const auto sum_of = [&](size_t i, int64_t block) {
    return reinterpret_cast<std::byte*>(room.data() + first_blocks[i]) + block * tensors[i].item_size();
  };
  pieces.run(2 * kGrain, [&](size_t i, int64_t begin, int64_t end) {
    const Tensor& x = tensors[i];
    const FoldKernel add_squares = simd_fold_kernel(Fold::SumOfSquares, x.dtype());
    add_squares(sum_of(i, begin / kBlock), x.data() + begin * x.item_size(), end - begin, 1, 1);
  });
  double total = 0;
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (tensors[i].numel() == 0) continue;
    const FoldKernel add = simd_fold_kernel(Fold::Sum, tensors[i].dtype());
    for (int64_t count = first_blocks[i + 1] - first_blocks[i]; count > 1; count = ceil_div(count, kBlock)) {
      for (int64_t at = 0; at < count; at += kBlock) {
        add(sum_of(i, at / kBlock), sum_of(i, at), std::min(kBlock, count - at), 1, 1);
      }
    }
    total += Scalar::load(tensors[i].dtype(), sum_of(i, 0)).as<double>();
  }
  return total;
}

void sgd_(const Tensor& param, const Tensor& gradient, double rate, double grad_scale, double l2) {
  apply_one({Update::Rule::Sgd, param, gradient, {}, rate, {}, grad_scale, l2});
}

void momentum_(const Tensor& param, const Tensor& gradient, const Tensor& velocity, double rate, double momentum,
               bool nesterov, double grad_scale, double l2) {
  const std::array<double, 4> options = {momentum, nesterov ? 1.0 : 0.0};
  apply_one({Update::Rule::Momentum, param, gradient, {velocity}, rate, options, grad_scale, l2});
}

void adam_(const Tensor& param, const Tensor& gradient, const Tensor& moment1, const Tensor& moment2,
           const Tensor& moment2_max, const Tensor& beta1_pow, const Tensor& beta2_pow, double rate, double beta1,
           double beta2, double epsilon, double decay, double grad_scale, double l2) {
  const std::array state = {moment1, moment2, moment2_max, beta1_pow, beta2_pow};
  apply_one({Update::Rule::Adam, param, gradient, state, rate, {beta1, beta2, epsilon, decay}, grad_scale, l2});
}

}  // namespace sampan::cpu
