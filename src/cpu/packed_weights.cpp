#include "cpu/packed_weights.h"

#include <algorithm>
#include <atomic>
#include <mutex>

#include "core/parallel.h"
#include "core/shape.h"

namespace sampan::cpu {
namespace {

/// With more rows than this in the left operand, packing is too small a part of the product to be worth the memory.
constexpr int64_t kMaxRows = 128;
constexpr int64_t kMinElements = 4096;
constexpr size_t kMaxTotalBytes = size_t{256} << 20;
constexpr size_t kMaxEntries = 32;

std::atomic<size_t> total_bytes = 0;
std::mutex cache_mutex;

struct Entry {
  PackedKey key;
  std::shared_ptr<const Storage> panels;
};

struct PackedCache final : Storage::Cache {
  explicit PackedCache(uint64_t epoch) : epoch(epoch) {}

  uint64_t epoch;
  SmallVector<Entry, 2> entries;
};

}  // namespace

std::shared_ptr<const Storage> keep_packed(Storage& storage, const PackedKey& key, size_t bytes,
                                           FunctionRef<void(std::byte*)> fill) {
  if (storage.is_shared_out()) return nullptr;
  const std::scoped_lock lock(cache_mutex);
  auto* cache = dynamic_cast<PackedCache*>(storage.cache().get());
  if (cache == nullptr || cache->epoch != storage.epoch()) {
    storage.cache() = std::make_unique<PackedCache>(storage.epoch());
    cache = static_cast<PackedCache*>(storage.cache().get());
  }
  Entry* entry = std::ranges::find(cache->entries, key, &Entry::key);
  if (entry == cache->entries.end()) {
    if (cache->entries.size() == kMaxEntries) cache->entries.erase(0);
    cache->entries.push_back({key, nullptr});
    return nullptr;
  }
  if (!entry->panels && total_bytes + bytes <= kMaxTotalBytes) {
    entry->panels.reset(new Storage(bytes), [](const Storage* panels) {
      total_bytes -= panels->bytes();
      delete panels;
    });
    total_bytes += bytes;
    fill(entry->panels->data());
  }
  return entry->panels;
}

template <class T>
std::shared_ptr<const Storage> packed_weights(Storage& storage, const Gemm<T>& problem) {
  if (problem.m > kMaxRows || problem.k * problem.n < kMinElements) return nullptr;
  const GemmKernels<T>& kernels = gemm_kernels<T>();
  const int64_t width = kernels.panel_width;
  const Matrix<const T> b = problem.b;
  const PackedKey key = {b.data - reinterpret_cast<const T*>(storage.data()),
                         width,
                         sizeof(T),
                         problem.k,
                         problem.n,
                         b.row_stride,
                         b.col_stride};
  return keep_packed(storage, key, round_up(problem.n, width) * problem.k * sizeof(T), [&](std::byte* panels) {
    parallel_for(ceil_div(problem.n, width), grain_for(width * problem.k), [&](int64_t begin, int64_t end) {
      const int64_t col = begin * width;
      kernels.pack(reinterpret_cast<T*>(panels) + col * problem.k, b.at(0, col), problem.k,
                   std::min(end * width, problem.n) - col);
    });
  });
}

template std::shared_ptr<const Storage> packed_weights(Storage&, const Gemm<float>&);
template std::shared_ptr<const Storage> packed_weights(Storage&, const Gemm<double>&);

}  // namespace sampan::cpu
