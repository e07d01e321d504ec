#pragma once

#include "ops/op.h"

namespace sampan {

/// The one path of every op: promotion, shape rule, kernel, tape. It consumes `args`.
Tensors call(const Op& op, Args& args);

/// As `call`, leaving the result in the first input.
void call_in_place(const Op& op, Args& args);

/// Throws if `target` is a leaf whose gradient is being recorded.
void check_writable(const Tensor& target);

/// Stores `value`, broadcast and cast, in the memory of `target`. Gradients follow, also through views.
void write(const Tensor& target, const Tensor& value);

/// Ends an in-place op that was computed out of place. If the dtype has changed, `target` gets new memory.
void overwrite(const Tensor& target, const Tensor& result);

/// Makes `target` stand for `value`, which was computed from it and may have another shape.
void replace(const Tensor& target, const Tensor& value);

}  // namespace sampan
