#pragma once

#include "ops/table.h"

namespace sampan::cuda {

/// The kernel of every elementwise op.
void evaluate(const Op& op, const Args& args, const Tensor& result);

inline void add_to(const Tensor& total, const Tensor& term) { evaluate(table::add, {{total, term}}, total); }

}  // namespace sampan::cuda
