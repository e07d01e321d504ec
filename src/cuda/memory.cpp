#include "cuda/memory.h"

#include "cuda/recording.h"

namespace sampan::cuda {
namespace {

uint64_t figure(cudaMemPoolAttr which) {
  uint64_t bytes = 0;
  check(cudaMemPoolGetAttribute(gpu().pool, which, &bytes), "cudaMemPoolGetAttribute");
  return bytes;
}

}  // namespace

// These use the device's own stream even while another is recorded, so a recording holds no allocation.

void* take_from_pool(size_t bytes) {
  void* block = nullptr;
  const auto take = [&] { return cudaMallocFromPoolAsync(&block, bytes, gpu().pool, cudaStreamLegacy); };
  // More than the device has is refused at once, and costs no cache.
  const bool may_fit = bytes <= gpu().memory;
  cudaError_t status = may_fit ? take() : cudaErrorMemoryAllocation;
  if (status == cudaErrorMemoryAllocation && may_fit) {
    cudaGetLastError();
    empty_pool();
    status = take();
  }
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    const Usage now = usage();
    fail(ErrorKind::ResourceExhausted, "out of memory on {}: cannot allocate {} bytes with {} in use and {} of {} free",
         gpu().place, bytes, now.in_use, now.free, now.total);
  }
  check(status, "cudaMallocFromPoolAsync");
  return block;
}

void give_to_pool(void* block) noexcept {
  // It fails only once the device is lost or the process is ending.
  if (cudaFreeAsync(block, cudaStreamLegacy) != cudaSuccess) cudaGetLastError();
}

void empty_pool() {
  accelerator->drop_caches();
  check(cudaStreamSynchronize(cudaStreamLegacy), "a kernel");
  check(cudaMemPoolTrimTo(gpu().pool, 0), "cudaMemPoolTrimTo");
}

Usage usage() {
  Usage now{figure(cudaMemPoolAttrUsedMemCurrent), figure(cudaMemPoolAttrUsedMemHigh),
            figure(cudaMemPoolAttrReservedMemCurrent), figure(cudaMemPoolAttrReservedMemHigh)};
  // A peak that was reset is 0 until the next allocation.
  now.peak_in_use = std::max(now.peak_in_use, now.in_use);
  now.peak_reserved = std::max(now.peak_reserved, now.reserved);
  check(cudaMemGetInfo(&now.free, &now.total), "cudaMemGetInfo");
  return now;
}

void reset_peak(bool reserved) {
  uint64_t zero = 0;
  const cudaMemPoolAttr which = reserved ? cudaMemPoolAttrReservedMemHigh : cudaMemPoolAttrUsedMemHigh;
  check(cudaMemPoolSetAttribute(gpu().pool, which, &zero), "cudaMemPoolSetAttribute");
}

void write(void* to, const void* from, size_t bytes) {
  if (bytes == 0) return;
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, cudaStreamLegacy), "a copy to the GPU");
}

void read(void* to, const void* from, size_t bytes) {
  refuse_in_capture();
  if (bytes == 0) return;
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, cudaStreamLegacy), "a copy from the GPU");
  wait();
}

Tensor upload_table(std::span<const std::byte> table) {
  const Shape shape = {std::ssize(table) / size_of(DType::Int64)};
  Tensor room = Capture::active() != nullptr ? Capture::active()->keep(shape) : scratch(shape, DType::Int64);
  write(room.data(), table.data(), table.size());
  return room;
}

}  // namespace sampan::cuda
