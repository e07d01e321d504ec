#include "ops/operators.h"

namespace sampan {

Tensor stack(TensorSpan xs, int64_t axis) {
  require(!xs.empty(), "needs at least one tensor");
  Tensors layers;
  for (const Tensor& x : xs) {
    require(compatible(x.shape(), xs[0].shape()), "shapes {} and {} must be equal", xs[0].shape(), x.shape());
    layers.push_back(unsqueeze(x, {axis}));
  }
  return concat(layers, axis);
}

Tensor squeeze(const Tensor& x, const Ints& axes) {
  Ints named;
  for (const int64_t axis : axes) named.push_back(normalize_axis(axis, x.rank()));
  Shape shape;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (x.dim(axis) != 1 || !(named.empty() || named.contains(axis))) shape.push_back(x.dim(axis));
  }
  return reshape(x, shape);
}

Tensor unsqueeze(const Tensor& x, const Ints& axes) {
  Shape shape = x.shape();
  for (const int64_t axis : axes) shape.insert(normalize_axis(axis, std::ssize(shape) + 1), 1);
  return reshape(x, shape);
}

Tensor flatten(const Tensor& x, int64_t first, int64_t last) {
  const int64_t begin = normalize_axis(first, x.rank());
  const int64_t end = normalize_axis(last, x.rank()) + 1;
  require(begin < end, "the first axis, {}, comes after the last, {}, in shape {}", first, last, x.shape());
  if (x.rank() == 0) return reshape(x, {1});
  Shape shape(x.shape().begin(), x.shape().begin() + begin);
  shape.push_back(product({x.shape().begin() + begin, x.shape().begin() + end}));
  shape.append(x.shape().begin() + end, x.shape().end());
  return reshape(x, shape);
}

Tensor contiguous(const Tensor& x) { return x.is_contiguous() ? x : assign(x); }

}  // namespace sampan
