#pragma once

#include "core/tensor.h"

/// Copies, and the views that kernels take without the dispatcher.
namespace sampan::cuda {

/// Broadcasts and casts, within one device.
void copy(const Tensor& target, const Tensor& source);
void fill(const Tensor& target, const Scalar& value);
/// As `copy`, between any two places. The CPU's tensors may have an arrangement.
void carry(const Tensor& target, const Tensor& source);

/// `x` if it is absent, or is row-major and has that dtype; otherwise such a copy.
Tensor dense(const Tensor& x, DType dtype);
inline Tensor dense(const Tensor& x) { return x ? dense(x, x.dtype()) : x; }
/// As `dense`, at an address that cuBLAS and cuDNN can load 16 bytes from.
Tensor aligned(const Tensor& x);

/// `x` is row-major.
inline Tensor reshaped(const Tensor& x, const Shape& shape) {
  return x ? x.view({shape, row_major_strides(shape), x.layout().offset}) : x;
}
Tensor permuted(const Tensor& x, const Ints& order);
/// The axes may count from the end.
Tensor swapped(const Tensor& x, int64_t first, int64_t second);
Tensor narrowed(const Tensor& x, int64_t axis, int64_t start, int64_t length);
Tensor selected(const Tensor& x, int64_t axis, int64_t position);
Tensor broadcast(const Tensor& x, const Shape& shape);
/// A vector along the channels of an image of this rank. It may be absent.
Tensor by_channel(const Tensor& vector, int64_t rank);
/// As some dtype of the same size, for a kernel that only moves elements.
Tensor as_bits(const Tensor& x);

}  // namespace sampan::cuda
