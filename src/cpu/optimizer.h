#pragma once

#include "core/update.h"

namespace sampan::cpu {

/// Carries out updates that share no memory, in one parallel region. It uses up their numbers.
void apply(std::span<Update> updates);

/// The total of `squared_l2_norm` over such tensors, to the bit, in one parallel region.
double squared_norm(TensorSpan tensors);

/// Updates elements [begin, end), compiled for each SIMD target. For Adam, `rate` and epsilon already hold the bias
/// correction, and the last option is the share of the weight that the decay leaves.
using UpdateKernel = void (*)(const Update& update, int64_t begin, int64_t end);
UpdateKernel update_kernel();

}  // namespace sampan::cpu
