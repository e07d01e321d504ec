#pragma once

#include "core/tensor.h"
#include "cpu/iterator.h"

namespace sampan::cpu {

void copy_plane(const Plane& to, const Plane& from, int64_t rows, int64_t cols, int64_t item_size);

/// Stores `source`, broadcast and cast, in `target`. They must not overlap.
void copy(const Tensor& target, const Tensor& source);

/// `x` in row-major memory of the given dtype: itself if it is that already.
Tensor dense(const Tensor& x, DType dtype);
inline Tensor dense(const Tensor& x) { return dense(x, x.dtype()); }

}  // namespace sampan::cpu
