#include "ops/rules.h"

namespace sampan::rules {
namespace {

Spec indexed_write(const Tensor& x, const Tensor& value, TensorSpan indices, int64_t& axis) {
  const Shape shape = index_get(x, indices, axis).shape;
  require_same_dtype(x, value);
  require(broadcasts_to(value.shape(), shape), "a value of shape {} does not fit the indexed shape {}", value.shape(),
          shape);
  return x.spec();
}

}  // namespace

Spec index_get(const Tensor& x, TensorSpan indices, int64_t& axis) {
  axis = normalize_axis(axis, x.rank());
  const int64_t end = axis + std::ssize(indices);
  require(end <= x.rank(), "{} indices from axis {} on are too many for shape {}", indices.size(), axis, x.shape());
  Shape picked;
  for (const Tensor& index : indices) {
    require_index_dtype(index);
    picked = broadcast_shapes(picked, index.shape());
  }
  Spec result{Shape(x.shape().begin(), x.shape().begin() + axis), x.dtype()};
  result.shape.append(picked.begin(), picked.end());
  result.shape.append(x.shape().begin() + end, x.shape().end());
  return result;
}

Spec index_put(const Tensor& x, const Tensor& value, TensorSpan indices, int64_t& axis, std::string& mode) {
  require(mode == "assign" || mode == "add", "the mode must be assign or add, not {}", mode);
  return indexed_write(x, value, indices, axis);
}

Spec index_reduce(const Tensor& x, const Tensor& value, TensorSpan indices, int64_t& axis, std::string& mode) {
  require(mode == "multiply" || mode == "max" || mode == "min", "the mode must be multiply, max or min, not {}", mode);
  return indexed_write(x, value, indices, axis);
}

Spec embedding(const Tensor& weight, const Tensor& ids, int64_t& /*padding*/) {
  require(weight.rank() == 2, "the weight must be a matrix, but has shape {}", weight.shape());
  require_index_dtype(ids);
  Spec result{ids.shape(), weight.dtype()};
  result.shape.push_back(weight.dim(1));
  return result;
}

}  // namespace sampan::rules
