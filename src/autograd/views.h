#pragma once

#include "autograd/node.h"

/// Gradients through in-place writes. A write to a view becomes a step in the history of its base, and every other
/// view of that base derives its history anew when it is next used.
namespace sampan::autograd {

void link_view(const Tensor& view, const Tensor& source);
/// Does nothing unless `x` is a view whose base was written since it was made.
void refresh_view(const Tensor& x);
void record_write(const Tensor& target, const Tensor& value);

/// Returns `value` as a function of `x`, which has its shape: if nothing else joins them, the derivative is zero.
Tensor tied_to(const Tensor& x, const Tensor& value);

}  // namespace sampan::autograd
