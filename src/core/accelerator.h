#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "core/function_ref.h"

namespace sampan {

class Tensor;
struct Update;

/// Kernels that were written down, with the addresses that they use. It holds the memory that they took and gave back.
class Recording {
 public:
  virtual ~Recording() = default;
  virtual void replay() = 0;
};

/// What the rest of Sampan asks of a GPU back end, besides the kernels that it enters in the ops' tables.
class Accelerator {
 public:
  virtual ~Accelerator() = default;

  /// It is 0 without a driver.
  virtual int count() = 0;
  virtual void require_device(int64_t index) = 0;

  /// Both take effect in the order of the device's kernels.
  virtual void* allocate(size_t bytes, int index) = 0;
  virtual void release(void* block, int index) noexcept = 0;
  virtual void wait(int index) = 0;
  /// Waits, and copies to the host.
  virtual void read(void* to, const void* from, size_t bytes, int index) = 0;

  /// Writes down the kernels that `body` launches, and runs none. Throws if one of them needs the host.
  virtual std::unique_ptr<Recording> record(int index, FunctionRef<void()> body) = 0;

  /// As cpu/optimizer.h has them.
  virtual void apply(std::span<Update> updates) = 0;
  virtual double squared_norm(std::span<const Tensor> tensors) = 0;

  /// Frees what is kept only for speed. It is called before an allocation fails.
  void (*drop_caches)() = [] {};
};

/// Null in a build without one.
inline Accelerator* accelerator = nullptr;

}  // namespace sampan
