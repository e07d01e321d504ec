#pragma once

// Two GPUs that are really the CPU, for testing the back end as it is built. Preloaded, this library takes the place of
// each call into NVIDIA's libraries that needs a device; descriptors are still made and checked by the real ones.
//
// It is stricter than a GPU. Work waits in a queue until the host asks for it, device pointers cannot be read by the
// host, new memory is full of NaN and has guards, and any call that CUDA's documentation forbids ends the process.

#include <cuda_runtime_api.h>
#include <fmt/format.h>

#include <cstdlib>
#include <functional>
#include <utility>
#include <vector>

namespace simulator {

template <class... Args>
void insist(bool holds, fmt::format_string<const Args&...> format, const Args&... args) {
  if (holds) return;
  fmt::print(stderr, "simulated GPU: {}\n", fmt::format(format, args...));
  std::abort();
}

/// Something for the device to do, and the memory that must be live whenever it is queued.
class Work {
 public:
  /// Returns where the host finds that memory.
  void* use(const void* pointer, size_t bytes, size_t alignment = 1);
  /// Replaces each word that is a device pointer with the host's.
  void use_all_in(std::vector<uint64_t>& words);

  /// Queues it, or adds it to the graph that `stream` is capturing.
  void submit(cudaStream_t stream, std::function<void()> body);
  void enqueue() const;

 private:
  std::vector<std::pair<const void*, size_t>> ranges_;
  std::function<void()> body_;
};

/// Runs all that is queued.
void drain();

/// Calls `thread` for each of a launch. Those of a block take turns at barriers, if it is `cooperative`.
void run_grid(dim3 grid, dim3 block, bool cooperative, const std::function<void()>& thread);

}  // namespace simulator
