// The CUDA runtime: devices, memory, the queue, graphs and events. The back end calls it in turns, so it needs no lock.

#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>
#include <map>

#include "simulator.h"

struct CUstream_st {
  bool is_capturing = false;
  std::vector<simulator::Work> captured;
};
struct CUgraph_st : std::vector<simulator::Work> {};
struct CUgraphExec_st : CUgraph_st {};
struct CUevent_st {
  std::chrono::steady_clock::time_point time;
};
struct CUmemPoolHandle_st {
  int device;
  uint64_t used, peak_used, reserved, peak_reserved;
};

namespace simulator {
namespace {

constexpr uint64_t kMemory = uint64_t{2} << 30;
/// Makes an address one that no x86 or Arm process can read.
constexpr uint64_t kTag = uint64_t{0xD0DE} << 48;
constexpr size_t kGuard = 256;

struct Block {
  size_t bytes;
  int device;
};

auto& blocks = *new std::map<uint64_t, Block>;
auto& queue = *new std::vector<std::function<void()>>;
std::array<CUmemPoolHandle_st, 2> pools;
thread_local int current = 0;

std::byte* on_host(const void* pointer) {
  return reinterpret_cast<std::byte*>(reinterpret_cast<uint64_t>(pointer) ^ kTag);
}

void insist_live(const void* pointer, size_t bytes) {
  const auto address = reinterpret_cast<uint64_t>(pointer);
  auto found = blocks.upper_bound(address);
  insist(found != blocks.begin() && address + bytes <= (--found)->first + found->second.bytes,
         "{} bytes at {} are not live device memory", bytes, pointer);
  insist(found->second.device == current, "device {} uses memory of device {}", current, found->second.device);
}

void insist_legacy(cudaStream_t stream) {
  insist(stream == cudaStreamLegacy, "a graph would hold a step of the host's");
}

}  // namespace

void* Work::use(const void* pointer, size_t bytes, size_t alignment) {
  if (bytes == 0) return nullptr;
  insist(reinterpret_cast<uint64_t>(pointer) % alignment == 0, "{} is not aligned to {} bytes", pointer, alignment);
  ranges_.emplace_back(pointer, bytes);
  return on_host(pointer);
}

void Work::use_all_in(std::vector<uint64_t>& words) {
  for (uint64_t& word : words) {
    if (word >> 47 != kTag >> 47) continue;
    ranges_.emplace_back(reinterpret_cast<void*>(word), 0);
    word ^= kTag;
  }
}

void Work::submit(cudaStream_t stream, std::function<void()> body) {
  body_ = std::move(body);
  if (stream == cudaStreamLegacy) return enqueue();
  insist(stream != nullptr && stream->is_capturing, "work goes to a stream that nothing waits for");
  stream->captured.push_back(*this);
}

void Work::enqueue() const {
  for (const auto& [pointer, bytes] : ranges_) insist_live(pointer, bytes);
  queue.push_back(body_);
  if (queue.size() > 500) drain();
}

void drain() {
  for (const auto& body : std::exchange(queue, {})) body();
}

}  // namespace simulator

using namespace simulator;

cudaError_t cudaGetDeviceCount(int* count) {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  const std::string_view list = visible != nullptr ? visible : "0,1";
  *count = list.empty() ? 0 : (list.find(',') == std::string_view::npos ? 1 : 2);
  return *count == 0 ? cudaErrorNoDevice : cudaSuccess;
}

cudaError_t cudaSetDevice(int device) { return current = device, cudaSuccess; }

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr which, int /*device*/) {
  *value = std::map<cudaDeviceAttr, int>{{cudaDevAttrComputeCapabilityMajor, 9},
                                         {cudaDevAttrComputeCapabilityMinor, 0},
                                         {cudaDevAttrMultiProcessorCount, 4},
                                         {cudaDevAttrMemoryPoolsSupported, 1}}
               .at(which);
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  *properties = {.name = "Simulated GPU", .totalGlobalMem = kMemory, .major = 9, .multiProcessorCount = 4};
  properties->uuid.bytes[0] = static_cast<char>(device);
  return cudaSuccess;
}

// Memory

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
  *pool = &(pools.at(properties->location.id) = {properties->location.id});
  return cudaSuccess;
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, cudaMemPoolAttr which, void* value) {
  if (which == cudaMemPoolAttrReleaseThreshold) return cudaSuccess;
  insist(*static_cast<uint64_t*>(value) == 0, "a peak can only be set to 0");
  (which == cudaMemPoolAttrUsedMemHigh ? pool->peak_used : pool->peak_reserved) = 0;
  return cudaSuccess;
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t pool, cudaMemPoolAttr which, void* value) {
  const std::array figures = {pool->reserved, pool->peak_reserved, pool->used, pool->peak_used};
  *static_cast<uint64_t*>(value) = figures.at(which - cudaMemPoolAttrReservedMemCurrent);
  return cudaSuccess;
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, size_t /*kept*/) { return pool->reserved = pool->used, cudaSuccess; }

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  *free = (*total = kMemory) - pools[current].reserved;
  return cudaSuccess;
}

cudaError_t cudaMallocFromPoolAsync(void** pointer, size_t bytes, cudaMemPool_t pool, cudaStream_t stream) {
  insist_legacy(stream);
  if (bytes > kMemory - pool->used) return cudaErrorMemoryAllocation;
  pool->peak_used = std::max(pool->peak_used, pool->used += bytes);
  pool->peak_reserved = std::max(pool->peak_reserved, pool->reserved = std::max(pool->reserved, pool->used));
  auto* memory = static_cast<std::byte*>(std::aligned_alloc(kGuard, (bytes / kGuard + 3) * kGuard));
  std::memset(memory, 0xFF, bytes + 2 * kGuard);
  *pointer = on_host(memory + kGuard);
  blocks[reinterpret_cast<uint64_t>(*pointer)] = {bytes, pool->device};
  return cudaSuccess;
}

cudaError_t cudaFreeAsync(void* pointer, cudaStream_t stream) {
  insist_legacy(stream);
  const auto found = blocks.extract(reinterpret_cast<uint64_t>(pointer));
  insist(!found.empty() && found.mapped().device == current, "{} is not this device's to free", pointer);
  pools[current].used -= found.mapped().bytes;
  Work().submit(stream, [first = on_host(pointer), bytes = found.mapped().bytes] {
    for (const std::byte* guard : {first - kGuard, first + bytes}) {
      insist(std::count(guard, guard + kGuard, std::byte{0xFF}) == kGuard, "a block of {} bytes was overrun", bytes);
    }
    std::free(first - kGuard);
  });
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
  Work work;
  if (kind != cudaMemcpyDeviceToDevice) insist_legacy(stream);
  if (kind != cudaMemcpyDeviceToHost) to = work.use(to, bytes);
  if (kind == cudaMemcpyHostToDevice) {
    // Pageable memory is staged before the call returns.
    const std::string staged(static_cast<const char*>(from), bytes);
    work.submit(stream, [=] { std::memcpy(to, staged.data(), bytes); });
  } else {
    from = work.use(from, bytes);
    insist(to >= static_cast<const char*>(from) + bytes || from >= static_cast<char*>(to) + bytes, "a copy overlaps");
    work.submit(stream, [=] { std::memcpy(to, from, bytes); });
  }
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* to, int value, size_t bytes, cudaStream_t stream) {
  Work work;
  to = work.use(to, bytes);
  work.submit(stream, [=] { std::memset(to, value, bytes); });
  return cudaSuccess;
}

// Streams, graphs and events

cudaError_t cudaStreamSynchronize(cudaStream_t stream) { return insist_legacy(stream), drain(), cudaSuccess; }
cudaError_t cudaStreamDestroy(cudaStream_t stream) { return delete stream, cudaSuccess; }

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  insist(flags == cudaStreamNonBlocking, "the legacy stream cannot be used while a blocking one is captured");
  return *stream = new CUstream_st, cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  return stream->is_capturing = true, cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return *graph = new CUgraph_st{std::exchange(*stream, {}).captured}, cudaSuccess;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* made, cudaGraph_t graph, unsigned long long /*flags*/) {
  return *made = new CUgraphExec_st{*graph}, cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return delete graph, cudaSuccess; }
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graph) { return delete graph, cudaSuccess; }

cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t stream) {
  insist_legacy(stream);
  for (const Work& work : *graph) work.enqueue();
  return cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t* event) { return *event = new CUevent_st, cudaSuccess; }
cudaError_t cudaEventDestroy(cudaEvent_t event) { return delete event, cudaSuccess; }
cudaError_t cudaStreamQuery(cudaStream_t stream) { return cudaStreamSynchronize(stream); }
cudaError_t cudaEventQuery(cudaEvent_t /*event*/) { return cudaSuccess; }
cudaError_t cudaEventSynchronize(cudaEvent_t /*event*/) { return cudaSuccess; }

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  cudaStreamSynchronize(stream);
  return event->time = std::chrono::steady_clock::now(), cudaSuccess;
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return *milliseconds = std::chrono::duration<float, std::milli>(end->time - start->time).count(), cudaSuccess;
}
