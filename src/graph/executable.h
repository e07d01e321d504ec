#pragma once

#include <mutex>

#include "graph/plan.h"
#include "graph/replay.h"

namespace sampan::graph {

/// Runs a plan. A buffer is allocated at its first step and freed after its last, so memory in use is never more
/// than the steps need, and the allocator hands the next step what is still in the cache.
class Executable {
 public:
  /// Users may keep the first `lasting` results for long. The others are gradients, or are saved for them.
  explicit Executable(Plan plan, size_t lasting = 0);

  /// Only the storage and the offset of each input count. One that nothing else holds is freed after its last use.
  Tensors run(Tensors inputs) const;

  const Plan& plan() const { return plan_; }
  bool reads(size_t input) const { return used_[plan_.inputs[input]]; }
  bool writes(size_t input) const { return written_[plan_.inputs[input]]; }
  bool is_random() const { return is_random_; }

 private:
  /// The arguments of one step, made once, whose tensors are pointed at a run's memory.
  struct Call {
    Args args;
    Tensors outputs;
  };
  using Calls = std::vector<Call>;

  Calls prepare() const;
  void run_steps(Regions& regions, size_t& position) const;

  Plan plan_;
  /// For each step, the buffers that it is the last to use.
  std::vector<SmallVector<BufferId, 2>> last_uses_;
  std::vector<bool> used_;
  std::vector<bool> written_;
  bool is_random_ = false;
  bool runs_unlocked_ = false;
  /// What the last run left. Runs that overlap it make their own.
  mutable std::mutex spare_mutex_;
  mutable Calls spare_;
  /// Only for a plan that runs wholly on one GPU.
  std::unique_ptr<Replays> replays_;
};

/// Sets how long stretches of kernels are run: Python lets go of its global lock around them.
void set_unlocker(void (*unlocker)(FunctionRef<void()> body));

}  // namespace sampan::graph
