#pragma once

#include <cuda_runtime_api.h>

#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/tensor.h"

/// The CUDA back end. Each device has one queue of work, its legacy default stream, which other libraries wait for too.
namespace sampan::cuda {

/// Throws if `call` has failed.
void check(cudaError_t status, const char* call);

/// It is 0 without a driver.
int device_count();
void require_device(int64_t index);
std::vector<int> devices_in_use();

/// What is kept for a device, from its first use until the process ends.
struct Gpu {
  explicit Gpu(int index);

  Place place;
  /// As in `sm_90`.
  int architecture;
  int multiprocessors;
  size_t memory = 0;
  cudaMemPool_t pool = nullptr;
  /// By all that their source is written from.
  std::unordered_map<std::string, cudaKernel_t> kernels;
};

/// While it lives, this thread has the back end to itself, and works on one device. Everything below needs one. A turn
/// only queues work, so it is short, and nothing that the back end keeps needs a lock of its own.
class Turn {
 public:
  explicit Turn(int index);
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn();

 private:
  std::unique_lock<std::recursive_mutex> lock_;
  Gpu* outer_;
};

Gpu& gpu();
/// The device's own, unless kernels are being recorded.
cudaStream_t stream();
/// Waits for all that is queued.
void wait();

/// A row-major tensor on this device, whose elements are not set.
inline Tensor scratch(const Shape& shape, DType dtype) { return Tensor::empty(shape, dtype, gpu().place); }

/// Paddle's flags of these names.
struct Settings {
  bool cublas_allow_tf32 = false;
  bool cudnn_allow_tf32 = true;
  bool cudnn_deterministic = false;
};
const Settings& settings();
/// It needs no turn.
void set_settings(Settings changed);

}  // namespace sampan::cuda
