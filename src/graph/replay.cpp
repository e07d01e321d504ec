#include "graph/replay.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

#include "ops/interception.h"
#include "ops/profile.h"
#include "ops/table.h"

namespace sampan::graph {
namespace {

/// Each holds all the memory of a run. A second serves while the last step's results are still about.
constexpr size_t kMaxTakes = 3;
/// A recording must be earned by this many runs, since it costs several. A plan starts with the most that it may save.
constexpr int kPrice = 16;
constexpr int kMaxCredit = 16 * kPrice;
/// An input that has kept its address for this many runs is read where it lies again.
constexpr int kRunsToSettle = 32;

std::recursive_mutex mutex;
/// Never freed, since plans may outlive it at exit.
auto& everyone = *new std::set<Replays*>;

void copy(const Tensor& target, const Tensor& source) {
  Tensors none;
  launch(table::copy_, {{target, source}}, none);
}

Tensor bytes_of(const std::shared_ptr<Storage>& storage) {
  return {storage, {{static_cast<int64_t>(storage->bytes())}, {1}}, DType::UInt8};
}

}  // namespace

struct Replays::Take {
  /// For each input, its address; or else the tensor that it is copied to.
  std::vector<const std::byte*> addresses;
  Tensors copies;
  /// Only the results are filled in.
  Regions regions;
  std::unique_ptr<Recording> recording;
};

Tensor Replays::Input::used_part(const Region& region) const {
  return {region.storage, {{last - first + 1}, {1}, region.offset + first}, dtype};
}

std::unique_ptr<Replays> Replays::of(const Plan& plan, size_t lasting) {
  if (accelerator == nullptr || plan.steps.size() < 2) return nullptr;
  std::set<int> places;
  for (const Step& step : plan.steps) {
    if (step.host) return nullptr;
    step.for_each_buffer([&](BufferId id) { places.insert(plan.buffers[id].place.number()); });
  }
  if (places.size() != 1 || places.contains(-1)) return nullptr;
  return std::make_unique<Replays>(plan, lasting, Place::numbered(*places.begin()));
}

Replays::Replays(const Plan& plan, size_t lasting, Place place)
    : plan_(plan), lasting_(lasting), place_(place), credit_(kMaxCredit) {
  std::map<BufferId, Input> inputs;
  const auto note = [&](const Operand& operand) {
    if (!operand || !plan.buffers[operand.buffer].is_input || operand.layout.shape.contains(0)) return;
    const auto [first, last] = operand.layout.bounds();
    Input& input = inputs.emplace(operand.buffer, Input{operand.buffer, operand.dtype, first, last}).first->second;
    input.first = std::min(input.first, first);
    input.last = std::max(input.last, last);
    input.read += product(operand.layout.shape);
  };
  for (const Step& step : plan.steps) {
    std::ranges::for_each(step.inputs, note);
    step.for_each_written([&](BufferId id) {
      if (const auto found = inputs.find(id); found != inputs.end()) found->second.is_written = true;
    });
  }
  for (const auto& [id, input] : inputs) inputs_.push_back(input);
  const std::scoped_lock lock(mutex);
  everyone.insert(this);
  accelerator->drop_caches = drop_all;
}

Replays::~Replays() {
  const std::scoped_lock lock(mutex);
  everyone.erase(this);
}

void Replays::drop_all() {
  // Whoever holds it may be waiting for the lock of the device, which the caller holds.
  const std::unique_lock lock(mutex, std::try_to_lock);
  if (!lock) return;
  for (Replays* replays : everyone) replays->takes_.clear();
}

bool Replays::run(Regions& regions, FunctionRef<void(Regions&)> steps) {
  // A profile times each kernel.
  if (profile::is_on) return false;
  const std::scoped_lock lock(mutex);
  credit_ = std::min(credit_ + 1, kMaxCredit);
  for (Input& input : inputs_) {
    const Region& region = regions[input.buffer];
    const std::byte* address = region.storage->data() + region.offset * size_of(input.dtype);
    // Leases come from a few recordings in turn, and each is worth one of its own.
    const bool may_move = has_run_ && !input.is_written && !region.storage->is_leased();
    input.runs_to_settle =
        may_move && address != input.last_seen ? kRunsToSettle : std::max(input.runs_to_settle - 1, 0);
    const bool moves = may_move && input.runs_to_settle > 0;
    if (std::exchange(input.moves, moves) != moves) takes_.clear();
    input.last_seen = address;
  }
  // The first run compiles the kernels.
  if (!std::exchange(has_run_, true)) return false;

  const auto is_idle = [](const std::shared_ptr<Take>& take) { return take.use_count() == 1; };
  const auto suits = [&](const std::shared_ptr<Take>& take) {
    const auto stays = [](const std::byte* address, const Input& input) {
      return address == nullptr || address == input.last_seen;
    };
    return is_idle(take) && std::ranges::equal(take->addresses, inputs_, stays);
  };
  if (const auto found = std::ranges::find_if(takes_, suits); found != takes_.end()) {
    takes_.splice(takes_.begin(), takes_, found);
  } else {
    if (!can_record_ || credit_ < kPrice || std::ranges::any_of(inputs_, &Input::is_costly)) return false;
    if (takes_.size() == kMaxTakes) {
      const auto oldest = std::find_if(takes_.rbegin(), takes_.rend(), is_idle);
      if (oldest == takes_.rend()) return false;
      takes_.erase(std::next(oldest).base());
    }
    auto made = record(regions, steps);
    if (!made) return false;
    takes_.push_front(std::move(made));
  }

  const std::shared_ptr<Take> take = takes_.front();
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const Region& region = regions[inputs_[i].buffer];
    if (take->copies[i]) copy(take->copies[i], inputs_[i].used_part(region));
    if (inputs_[i].is_written) region.storage->bump_epoch();
  }
  take->recording->replay();
  hand_out(take, regions);
  return true;
}

std::shared_ptr<Replays::Take> Replays::record(const Regions& regions, FunctionRef<void(Regions&)> steps) {
  credit_ -= kPrice;
  auto take = std::make_shared<Take>(Take{.regions = regions});
  try {
    for (const Input& input : inputs_) {
      take->addresses.push_back(input.moves ? nullptr : input.last_seen);
      take->copies.push_back(input.moves ? Tensor::empty({input.last - input.first + 1}, input.dtype, place_)
                                         : Tensor());
      if (input.moves) take->regions[input.buffer] = {take->copies.back().storage(), -input.first};
    }
    take->recording = accelerator->record(place_.index, [&] { steps(take->regions); });
  } catch (const Error& error) {
    // Nothing has run. If the fault is the program's, the plain run meets it too.
    can_record_ = error.kind() == ErrorKind::ResourceExhausted;
    return nullptr;
  }
  for (const BufferId input : plan_.inputs) take->regions[input] = {};
  return take;
}

void Replays::hand_out(const std::shared_ptr<Take>& take, Regions& regions) const {
  for (size_t i = 0; i < plan_.results.size(); ++i) {
    const Operand& result = plan_.results[i];
    if (!result || regions[result.buffer].storage) continue;
    const std::shared_ptr<Storage>& recorded = take->regions[result.buffer].storage;
    std::shared_ptr<Storage>& own = regions[result.buffer].storage;
    if (i >= lasting_) {
      own = std::make_shared<Storage>(*recorded, take);
    } else {
      own = std::make_shared<Storage>(recorded->bytes(), recorded->place());
      copy(bytes_of(own), bytes_of(recorded));
    }
  }
}

}  // namespace sampan::graph
