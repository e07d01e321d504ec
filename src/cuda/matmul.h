#pragma once

#include "core/tensor.h"

namespace sampan::cuda {

/// Stores `a @ b + bias` in the row-major `result`. All have two axes or more, but the bias, which is a vector or is
/// absent. The leading axes broadcast.
void multiply(const Tensor& result, const Tensor& a, const Tensor& b, const Tensor& bias = {});

}  // namespace sampan::cuda
