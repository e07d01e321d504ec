#pragma once

#include "ops/op.h"

/// Which device an op runs on.
namespace sampan {

/// That of the first of these whose place is not loose.
std::optional<Place> chosen_place(TensorSpan tensors);

/// Takes the loose inputs to the others, and returns the place of the results. Throws if the others are in two places.
Place bring_together(const Op& op, Tensors& inputs);

/// A GPU, if any of the tensors is on one.
Place place_of_kernel(TensorSpan inputs, TensorSpan outputs);

}  // namespace sampan
