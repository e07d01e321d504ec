#pragma once

#include "core/tensor.h"

/// Images are [batch, channels, space...] to every program, and mostly [batch, space..., channels] in memory.
namespace sampan::cpu {

/// A view of `x` with `axis` moved to the end.
Tensor with_axis_last(const Tensor& x, int64_t axis);

/// The elements of `x` as a row-major [batch, space..., channels], copied only if they do not lie so.
Tensor channels_last(const Tensor& x);

/// Re-lays the storage of `x`, if need be, so that every view of it lies where its strides say.
void make_plain(const Tensor& x);

}  // namespace sampan::cpu
