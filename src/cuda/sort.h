#pragma once

#include "core/tensor.h"

namespace sampan::cuda {

/// Sorts `x` along its last axis, keeping the order of equal elements. Returns int64s with one more axis, which holds
/// each element's `sort_key` and the position that it came from.
Tensor sorted_items(const Tensor& x, bool descending);

}  // namespace sampan::cuda
