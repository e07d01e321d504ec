#include "core/allocator.h"

#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <mutex>
#include <unordered_map>

#include "core/error.h"

namespace sampan::allocator {
namespace {

constexpr size_t kAlignment = 64;
constexpr size_t kMappedFrom = size_t{128} << 10;
constexpr size_t kSlack = size_t{32} << 20;
constexpr size_t kClassesPerDoubling = 8;
/// A block may serve a request of a quarter of its size.
constexpr size_t kClassesLentAcross = 2 * kClassesPerDoubling;

#ifndef __has_feature
#define __has_feature(feature) 0  // NOLINT(bugprone-reserved-identifier)
#endif
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
constexpr bool kCaching = false;  // The sanitizer must see each block's true bounds and lifetime.
#else
constexpr bool kCaching = true;
#endif

/// Sizes are rounded up by at most an eighth, so that similar shapes share blocks.
struct SizeClass {
  explicit SizeClass(size_t request) {
    const size_t units = std::max<size_t>((request + kAlignment - 1) / kAlignment, 1);
    const size_t shift = std::bit_width((units - 1) / (2 * kClassesPerDoubling));
    const size_t steps = ((units - 1) >> shift) + 1;
    index = shift * kClassesPerDoubling + steps;
    bytes = (steps << shift) * kAlignment;
  }

  size_t index;
  size_t bytes;
};

/// The machine's memory, or what cgroups v2 or v1 allow a container.
size_t memory_limit() {
  size_t limit = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  for (const char* path : {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    if (size_t bytes = 0; std::ifstream(path) >> bytes) limit = std::min(limit, bytes);
  }
  return limit;
}

void* system_allocate(size_t bytes) {
  if (bytes < kMappedFrom) return std::aligned_alloc(kAlignment, bytes);
  void* block = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (block == MAP_FAILED) return nullptr;
#ifdef MADV_HUGEPAGE
  madvise(block, bytes, MADV_HUGEPAGE);
#endif
  return block;
}

void system_release(void* block, size_t bytes) {
  if (bytes < kMappedFrom) {
    std::free(block);
  } else {
    munmap(block, bytes);
  }
}

class Pool {
 public:
  /// Never destroyed: tensors may outlive static destructors.
  static Pool& instance() {
    static Pool& pool = *new Pool();
    return pool;
  }

  void* allocate(size_t request) {
    if (request > machine_bytes_) {
      fail(ErrorKind::ResourceExhausted, "cannot allocate {} bytes on a machine that has {}", request, machine_bytes_);
    }
    if (!kCaching) return ::operator new(request, std::align_val_t{kAlignment});
    const SizeClass size(request);
    const std::scoped_lock lock(mutex_);
    Bin& bin = bins_[size.index];
    bin.bytes = size.bytes;
    bin.last_use = ++clock_;
    void* block = bin.head != nullptr ? pop(bin) : find_another(size);
    usage_.in_use += size.bytes;
    usage_.peak = std::max(usage_.peak, usage_.in_use);
    return block;
  }

  void release(void* block, size_t request) {
    if (!kCaching) return ::operator delete(block, std::align_val_t{kAlignment});
    const std::scoped_lock lock(mutex_);
    const SizeClass size(request);
    const auto loan = size.bytes < kMappedFrom ? lent_.end() : lent_.find(block);
    Bin& bin = bins_[loan == lent_.end() ? size.index : loan->second];
    if (loan != lent_.end()) lent_.erase(loan);
    bin.head = new (block) FreeBlock{bin.head};
    spare_ -= bin.bytes - size.bytes;
    usage_.in_use -= size.bytes;
    usage_.cached += bin.bytes;
    trim(machine_bytes_ / 4);
  }

  void empty() {
    const std::scoped_lock lock(mutex_);
    trim(0);
    usage_.peak = usage_.in_use;
  }

  Usage usage() {
    const std::scoped_lock lock(mutex_);
    return usage_;
  }

 private:
  struct FreeBlock {
    FreeBlock* next;
  };
  struct Bin {
    FreeBlock* head = nullptr;
    size_t bytes = 0;
    uint64_t last_use = 0;
  };

  Pool() {
    const auto unlock = [] { instance().mutex_.unlock(); };
    pthread_atfork([] { instance().mutex_.lock(); }, unlock, unlock);
  }

  void* pop(Bin& bin) {
    usage_.cached -= bin.bytes;
    FreeBlock* block = bin.head;
    bin.head = block->next;
    return block;
  }

  /// The pool holds at most half as much again as was ever in use, so memory stays flat when shapes vary.
  /// At that limit it lends a larger block, since trading one for a new one would fault all of its pages in again.
  void* find_another(const SizeClass& size) {
    const size_t in_use = usage_.in_use + size.bytes;
    const size_t room = std::max(usage_.peak, in_use) * 3 / 2 + kSlack - in_use;
    const bool lends = size.bytes >= kMappedFrom && usage_.cached + spare_ > room;
    for (size_t index = size.index + 1; lends && index <= size.index + kClassesLentAcross; ++index) {
      Bin& bin = bins_[index];
      if (bin.head == nullptr || spare_ + bin.bytes - size.bytes > room) continue;
      lent_.emplace(bin.head, index);
      spare_ += bin.bytes - size.bytes;
      bin.last_use = clock_;
      return pop(bin);
    }
    trim(room - std::min(room, spare_));
    return grow(size.bytes);
  }

  void* grow(size_t bytes) {
    if (void* block = system_allocate(bytes)) return block;
    trim(0);
    if (void* block = system_allocate(bytes)) return block;
    fail(ErrorKind::ResourceExhausted, "cannot allocate {} bytes with {} in use", bytes, usage_.in_use);
  }

  /// Frees blocks, of the least recently used sizes first, until at most `limit` bytes are cached.
  void trim(size_t limit) {
    while (usage_.cached > limit) {
      Bin& oldest =
          *std::ranges::min_element(bins_, {}, [](const Bin& bin) { return bin.head ? bin.last_use : UINT64_MAX; });
      while (oldest.head != nullptr && usage_.cached > limit) system_release(pop(oldest), oldest.bytes);
    }
  }

  const size_t machine_bytes_ = memory_limit();
  std::mutex mutex_;
  std::array<Bin, 64 * kClassesPerDoubling> bins_;
  /// The blocks that serve smaller requests, with their own classes, and the bytes of them that go unused.
  std::unordered_map<void*, size_t> lent_;
  size_t spare_ = 0;
  uint64_t clock_ = 0;
  Usage usage_;
};

}  // namespace

void* allocate(size_t bytes) { return Pool::instance().allocate(bytes); }
void release(void* block, size_t bytes) noexcept { Pool::instance().release(block, bytes); }
void empty_cache() { Pool::instance().empty(); }
Usage usage() { return Pool::instance().usage(); }

void trim_heap() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

}  // namespace sampan::allocator
