#pragma once

#include <span>

#include "core/tensor.h"

namespace sampan::cpu {

/// How far from its first element lies the matrix, of those in the last two axes, that is at a row-major position in
/// `batch`, to which the leading axes broadcast.
inline int64_t matrix_offset(const Layout& matrices, std::span<const int64_t> batch, int64_t index) {
  int64_t offset = 0;
  for (size_t back = 1; back + 2 <= matrices.shape.size(); ++back) {
    const size_t axis = matrices.shape.size() - 2 - back;
    const int64_t length = batch[batch.size() - back];
    if (matrices.shape[axis] != 1) offset += index % length * matrices.strides[axis];
    index /= length;
  }
  return offset;
}

}  // namespace sampan::cpu
