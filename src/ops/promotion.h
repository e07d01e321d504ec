#pragma once

#include "core/tensor.h"

namespace sampan {

/// The dtype in which Paddle combines two tensors. It refuses integers with another real dtype, unless one is 0-D.
DType common_dtype(const Tensor& x, const Tensor& y);

/// The dtype in which Paddle combines a tensor with a number: the tensor's, unless the number is of a higher kind.
DType common_dtype(DType tensor, DType number);

}  // namespace sampan
