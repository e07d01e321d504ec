#pragma once

#include "core/tensor.h"

/// The calls to cuBLASLt. Its tensors are [count, rows, columns], of floats or complex numbers, and are not empty.
namespace sampan::cuda {

/// Whether its rows or its columns are adjacent, and it is aligned as its elements are.
bool suits_blas(const Tensor& batch);

/// Stores `a @ b + bias` in the row-major `result`, or returns false if cuBLASLt has no kernel for that. The bias is
/// absent, or is aligned to 16 bytes.
bool gemm(const Tensor& result, const Tensor& a, const Tensor& b, const Tensor& bias);

}  // namespace sampan::cuda
