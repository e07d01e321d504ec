#pragma once

#include "cpu/map.h"
#include "ops/op.h"

namespace sampan::cpu {

/// The kernel of every elementwise op. `expression` counts those of ops/*.yaml.
void evaluate(size_t expression, const Args& args, const Tensor& out);

/// The kernel of the elementwise op of this name.
RowKernel row_kernel(std::string_view name, DType dtype);

/// The float32 kernel of an expression on the chosen SIMD target, if it has the `simd` trait.
RowKernel simd_row_kernel(size_t expression);

}  // namespace sampan::cpu
