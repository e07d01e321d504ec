#pragma once

#include <array>
#include <span>

#include "core/function_ref.h"
#include "core/parallel.h"
#include "core/tensor.h"

namespace sampan::cpu {

inline constexpr size_t kMaxOperands = 16;

/// One operand's part of a block. Strides are in bytes.
struct Plane {
  std::byte* data;
  int64_t row_stride;
  int64_t col_stride;

  Plane at(int64_t row, int64_t col) const {
    return {data + row * row_stride + col * col_stride, row_stride, col_stride};
  }
};

/// A two-dimensional piece of an iteration.
struct Block {
  int64_t rows;
  int64_t cols;
  std::array<Plane, kMaxOperands> planes;
};

/// Covers the elements of the first operand, and those of the others broadcast to it, with as few blocks as their
/// strides allow. Threads take at least `grain` elements each.
void for_each_block(std::span<const Tensor* const> operands, FunctionRef<void(const Block&)> body,
                    int64_t grain = kGrain);

}  // namespace sampan::cpu
