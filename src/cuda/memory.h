#pragma once

#include "cuda/runtime.h"

/// The device's memory, from its stream-ordered pool.
namespace sampan::cuda {

/// Throws ResourceExhausted if even giving back all caches leaves too little.
void* take_from_pool(size_t bytes);
void give_to_pool(void* block) noexcept;
/// Gives what is not in use back to the driver.
void empty_pool();

/// In bytes.
struct Usage {
  uint64_t in_use;
  uint64_t peak_in_use;
  uint64_t reserved;
  uint64_t peak_reserved;
  size_t free;
  size_t total;
};
Usage usage();
void reset_peak(bool reserved);

/// The host's memory may be reused on return.
void write(void* to, const void* from, size_t bytes);
void read(void* to, const void* from, size_t bytes);
/// A table that a kernel needs, as int64. A recording keeps it.
Tensor upload_table(std::span<const std::byte> table);

}  // namespace sampan::cuda
