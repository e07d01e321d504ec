#pragma once

#include <array>
#include <span>

#include "core/tensor.h"

namespace sampan::cpu {

/// Computes `count` adjacent results. Input i has adjacent elements if `steps[i]` is 1, and just one if it is 0.
using RowKernel = void (*)(void* out, const void* const* in, const int64_t* steps, int64_t count);

/// Room for one element of any dtype.
struct alignas(16) Element {
  std::array<std::byte, 16> bytes;
};

/// Runs a row kernel over tensors of any strides, broadcast to `out`. It gets `constants` as further inputs.
void map(RowKernel kernel, const Tensor& out, TensorSpan inputs, std::span<const Element> constants = {});

}  // namespace sampan::cpu
