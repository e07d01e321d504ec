#pragma once

#include <array>
#include <span>

#include "core/function_ref.h"
#include "core/tensor.h"

namespace sampan::cpu {

/// Computes `count` adjacent results. Input i has adjacent elements if `steps[i]` is 1, and just one if it is 0.
using RowKernel = void (*)(void* out, const void* const* in, const int64_t* steps, int64_t count);

/// The most inputs of a row kernel, constants included.
inline constexpr size_t kMaxArity = 4;

/// Room for one element of any dtype.
struct alignas(16) Element {
  std::array<std::byte, 16> bytes;
};

/// Runs a row kernel over tensors of any strides, broadcast to `out`. It gets `constants` as further inputs.
void map(RowKernel kernel, const Tensor& out, TensorSpan inputs, std::span<const Element> constants = {});

/// As `map`, for several outputs that lie alike. The kernel's operands, and their steps, are those and then the inputs.
/// It costs about as much as `cost` plain ones.
void map_many(FunctionRef<void(void* const* operands, const int64_t* steps, int64_t count)> kernel, TensorSpan outputs,
              TensorSpan inputs, int64_t cost);

}  // namespace sampan::cpu
