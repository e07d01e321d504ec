#pragma once

#include <initializer_list>

#include "ops/op.h"

/// Shape rules that several ops share. A rule accepts unknown lengths, and may normalise the attributes it is given.
namespace sampan::rules {

Spec elementwise(const Op& op, TensorSpan inputs);
Spec created(const Shape& shape, DType dtype);

/// The result is like `x`.
Spec along_axis(const Tensor& x, int64_t& axis);
Spec along_axis(const Tensor& x, const Tensor& same, int64_t& axis);

/// Leaves `axes` explicit and ascending.
Spec reduction(const Tensor& x, Ints& axes, bool keepdim);
/// A reduction that has no value for no elements.
Spec extremum(const Tensor& x, Ints& axes, bool keepdim);
Spec position_of_extremum(const Tensor& x, int64_t& axis, bool keepdim);

/// An optimizer's step: each present `state` is like `param`, and each of `numbers` has one element.
void update(const Tensor& param, std::initializer_list<Tensor> state, std::initializer_list<Tensor> numbers = {});

void require_same_dtype(const Tensor& x, const Tensor& y);
void require_spec(const Tensor& x, const Spec& spec);
void require_index_dtype(const Tensor& index);

}  // namespace sampan::rules
