#pragma once

#include <map>

#include "cuda/faults.h"
#include "cuda/runtime.h"

namespace sampan::cuda {

/// Kernels captured as a CUDA graph. It keeps the memory that they free, and hands it to the later ones: they run in
/// the same order at each replay.
class Capture final : public Recording {
 public:
  /// Captures what `body` launches on the device whose turn it is.
  static std::unique_ptr<Capture> of(FunctionRef<void()> body);
  /// The one that is being made, if any.
  static Capture* active();
  ~Capture() override;

  void replay() override;

  cudaStream_t stream() const { return stream_; }
  void* allocate(size_t bytes);
  /// False if the block is not this one's.
  bool take_back(void* block);
  /// Room for int64s that the host writes outside the graph, and that no kernel may reuse.
  Tensor keep(const Shape& shape);
  /// A stream that differs at each replay, as it would if the kernel were launched again.
  Philox next_philox();

 private:
  Capture() = default;

  int index_ = gpu().place.index;
  cudaStream_t stream_ = nullptr;
  cudaGraphExec_t graph_ = nullptr;
  std::unordered_map<void*, size_t> sizes_;
  std::multimap<size_t, void*> spare_;
  std::vector<void*> kept_;
  std::vector<Complaint> complaints_;
  Tensor philox_base_;
  uint64_t draws_ = 0;
};

/// How many times graphs have been replayed. It needs no turn.
uint64_t replay_count();

/// Throws while a graph is being captured. Called by whatever needs the host and the device to meet.
void refuse_in_capture();

}  // namespace sampan::cuda
