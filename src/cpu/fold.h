#pragma once

#include <cstdint>

#include "core/dtype.h"

namespace sampan::cpu {

enum class Fold : uint8_t { Sum, SumOfSquares, Product, Max, Min };

/// Folds `length` rows of `width` elements, `stride` elements apart, into one row. There is at least one.
using FoldKernel = void (*)(void* out, const void* in, int64_t length, int64_t stride, int64_t width);

/// For float32 and float64, on the chosen SIMD target.
FoldKernel simd_fold_kernel(Fold fold, DType dtype);

}  // namespace sampan::cpu
