#pragma once

#include <cstddef>

/// Host memory, 64-byte aligned. Freed blocks are kept for reuse, so a steady training loop makes no page faults.
namespace sampan::allocator {

struct Usage {
  size_t in_use = 0;
  size_t cached = 0;
  size_t peak = 0;
};

/// Throws ResourceExhausted for more than the machine has.
void* allocate(size_t bytes);
void release(void* block, size_t bytes) noexcept;

/// Returns every cached block to the system.
void empty_cache();
/// Returns the free pages of the C library's heap, which small objects that come and go can pin.
void trim_heap();
Usage usage();

}  // namespace sampan::allocator
