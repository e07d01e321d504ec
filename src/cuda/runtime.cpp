#include "cuda/runtime.h"

#include <unistd.h>

#include <map>

#include "cuda/recording.h"

namespace sampan::cuda {
namespace {

// Tensors are still freed as the process ends, so none of this is ever destroyed.
auto& mutex = *new std::recursive_mutex;
auto& gpus = *new std::map<int, Gpu>;
Gpu* current = nullptr;
Settings chosen;

struct Census {
  Census() : status(cudaGetDeviceCount(&count)) {
    if (status == cudaSuccess) return;
    count = 0;
    cudaGetLastError();
  }

  int count = 0;
  cudaError_t status;
  pid_t process = getpid();
};

const Census& census() {
  static const Census taken;
  return taken;
}

std::string why_not_more() {
  int driver = 0;
  cudaDriverGetVersion(&driver);
  const auto release = [](int version) { return fmt::format("{}.{}", version / 1000, version % 1000 / 10); };
  switch (census().status) {
    case cudaSuccess: return fmt::format("the GPUs here are numbered from 0 to {}", census().count - 1);
    case cudaErrorNoDevice: return "the driver finds no GPU; see nvidia-smi and CUDA_VISIBLE_DEVICES";
    case cudaErrorInsufficientDriver:
      if (driver == 0) return "no NVIDIA driver is installed";
      return fmt::format("the NVIDIA driver supports CUDA {}, and this build needs {}", release(driver),
                         release(CUDART_VERSION));
    default: return fmt::format("CUDA cannot start: {}", cudaGetErrorString(census().status));
  }
}

int attribute(cudaDeviceAttr which, int index) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, index), "cudaDeviceGetAttribute");
  return value;
}

}  // namespace

void check(cudaError_t status, const char* call) {
  if (status == cudaSuccess) return;
  // Or another library would find it.
  cudaGetLastError();
  fail(status == cudaErrorMemoryAllocation ? ErrorKind::ResourceExhausted : ErrorKind::External, "{} failed: {}", call,
       cudaGetErrorString(status));
}

int device_count() { return census().count; }

void require_device(int64_t index) {
  if (index >= 0 && index < device_count()) return;
  fail(ErrorKind::InvalidArgument, "there is no device 'gpu:{}': {}", index, why_not_more());
}

std::vector<int> devices_in_use() {
  const std::scoped_lock lock(mutex);
  std::vector<int> indices;
  for (const auto& [index, gpu] : gpus) indices.push_back(index);
  return indices;
}

Gpu::Gpu(int index)
    : place{Device::Cuda, true, static_cast<int16_t>(index)},
      architecture(10 * attribute(cudaDevAttrComputeCapabilityMajor, index) +
                   attribute(cudaDevAttrComputeCapabilityMinor, index)),
      multiprocessors(attribute(cudaDevAttrMultiProcessorCount, index)) {
  if (attribute(cudaDevAttrMemoryPoolsSupported, index) == 0) {
    fail(ErrorKind::Unavailable, "gpu:{} has no stream-ordered memory pools, which Sampan needs", index);
  }
  size_t free = 0;
  check(cudaMemGetInfo(&free, &memory), "cudaMemGetInfo");
  // A pool of our own, since it is to keep what is freed, and other libraries may not want that of the default one.
  const cudaMemPoolProps properties{.allocType = cudaMemAllocationTypePinned,
                                    .location = {cudaMemLocationTypeDevice, index}};
  check(cudaMemPoolCreate(&pool, &properties), "cudaMemPoolCreate");
  uint64_t everything = UINT64_MAX;
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &everything), "cudaMemPoolSetAttribute");
}

Turn::Turn(int index) : lock_(mutex), outer_(current) {
  if (outer_ != nullptr && outer_->place.index == index) return;
  if (census().process != getpid()) {
    fail(ErrorKind::Unavailable,
         "a forked process cannot use the GPU of its parent; keep a Dataset's tensors on the CPU, or use spawn");
  }
  check(cudaSetDevice(index), "cudaSetDevice");
  current = &gpus.try_emplace(index, index).first->second;
}

Turn::~Turn() {
  // The outermost leaves its device current: going back to device 0 would make a context there in every rank.
  if (outer_ != nullptr && outer_ != current) cudaSetDevice(outer_->place.index);
  current = outer_;
}

Gpu& gpu() { return *current; }

cudaStream_t stream() { return Capture::active() != nullptr ? Capture::active()->stream() : cudaStreamLegacy; }

void wait() {
  refuse_in_capture();
  check(cudaStreamSynchronize(cudaStreamLegacy), "a kernel");
}

const Settings& settings() { return chosen; }

void set_settings(Settings changed) {
  const std::scoped_lock lock(mutex);
  chosen = changed;
  // Recordings hold the old choices.
  accelerator->drop_caches();
}

}  // namespace sampan::cuda
