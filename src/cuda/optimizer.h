#pragma once

#include "core/update.h"

namespace sampan::cuda {

/// Carries out updates of one rule that share no memory, in a launch for every few dozen.
void apply(std::span<Update> updates);

/// The sum of the squares of all elements of row-major tensors. It waits for the device.
double squared_norm(TensorSpan tensors);

}  // namespace sampan::cuda
