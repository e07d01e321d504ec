#pragma once

#include "cuda/launch.h"

/// The three drivers of kernels that walk tensors: device/map.cuh, and `fold` and `scan` of device/fold.cuh.
namespace sampan::cuda {

// Arguments that are walked. They are broadcast, and may have any strides.

Argument in(const Tensor& x);
Argument out(const Tensor& x);
Argument in_out(const Tensor& x);
/// `in(x)`, or a number if `x` is absent.
Argument in_or(const Tensor& x, const Scalar& absent, DType dtype);
/// Gives the offset of each position in a layout.
Argument counter(Layout layout);
/// Gives the row-major number of each position.
inline Argument counter(const Shape& shape) { return counter({shape, row_major_strides(shape)}); }

/// Calls the function at each position of the first argument.
void map(const Function& function, Arguments arguments);
/// As `map`, with the function's text given as that of a lambda.
void map_lambda(const char* file, std::string_view lambda, Arguments arguments);

/// Folds `axes` of `shape` with the fold of that name, into one or two row-major results. None of them is empty.
void fold(const Function& kind, const Shape& shape, const Ints& axes, TensorSpan results, Arguments arguments);

/// `x` and `result` are row-major.
void scan(const char* kind, const Tensor& result, const Tensor& x, int64_t axis, const Arguments& options = {});

Lines lines_of(const Shape& shape, int64_t axis);

}  // namespace sampan::cuda
