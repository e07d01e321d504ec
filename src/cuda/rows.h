#pragma once

#include "cuda/launch.h"

namespace sampan::cuda {

/// Calls a function of device/rows.cuh on the lines along `axis`. Its tensors are row-major.
void for_each_row(const char* function, const Shape& shape, int64_t axis, Arguments arguments);

}  // namespace sampan::cuda
