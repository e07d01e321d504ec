#include "ops/rules.h"

namespace sampan::rules {

void require_spec(const Tensor& x, const Spec& spec) {
  require(x.dtype() == spec.dtype, "dtypes {} and {} must be the same", x.dtype(), spec.dtype);
  require(compatible(x.shape(), spec.shape), "shapes {} and {} must be equal", x.shape(), spec.shape);
}

void require_same_dtype(const Tensor& x, const Tensor& y) {
  require(x.dtype() == y.dtype(), "dtypes {} and {} must be the same", x.dtype(), y.dtype());
}

void require_index_dtype(const Tensor& index) {
  require(kInt.has(index.dtype()), "an index must be an integer tensor, not {}", index.dtype());
}

Spec elementwise(const Op& op, TensorSpan inputs) {
  Spec result = inputs[0].spec();
  for (const Tensor& input : inputs.subspan(1)) {
    require_same_dtype(inputs[0], input);
    if (input.shape() != result.shape) result.shape = broadcast_shapes(result.shape, input.shape());
  }
  if (op.has(kBoolResult)) result.dtype = DType::Bool;
  if (op.has(kRealResult)) result.dtype = real_dtype(result.dtype);
  if (op.has(kComplexResult)) result.dtype = complex_dtype(result.dtype);
  return result;
}

Spec where(const Tensor& condition, const Tensor& x, const Tensor& y) {
  require_same_dtype(x, y);
  return {broadcast_shapes(condition.shape(), broadcast_shapes(x.shape(), y.shape())), x.dtype()};
}

Spec along_axis(const Tensor& x, int64_t& axis) {
  axis = normalize_axis(axis, x.rank());
  return x.spec();
}

Spec along_axis(const Tensor& x, const Tensor& same, int64_t& axis) {
  require_spec(x, same.spec());
  return along_axis(x, axis);
}

void update(const Tensor& param, std::initializer_list<Tensor> state, std::initializer_list<Tensor> numbers) {
  for (const Tensor& tensor : state) {
    if (tensor) require_spec(param, tensor.spec());
  }
  for (const Tensor& number : numbers) {
    require(compatible(number.numel(), 1), "a state of shape {} must have one element", number.shape());
  }
}

}  // namespace sampan::rules
