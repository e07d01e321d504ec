#include "ops/gradients.h"

namespace sampan {

Tensor spread(const Tensor& grad, int64_t size, const Layout& layout) {
  if (!layout.may_repeat()) return embed(grad, {size}, as_strided, layout.shape, layout.strides, layout.offset);
  const Tensor positions = as_strided(arange(0, size, 1, DType::Int64), layout.shape, layout.strides, layout.offset);
  return index_put(zeros({size}, grad.dtype()), grad, {&positions, 1}, 0, "add");
}

Ints inverse_permutation(const Ints& order) {
  Ints inverse(order.size());
  for (int64_t i = 0; i < std::ssize(order); ++i) inverse[order[i]] = i;
  return inverse;
}

std::vector<Shape> shapes_of(TensorSpan xs) {
  std::vector<Shape> shapes;
  for (const Tensor& x : xs) shapes.push_back(x.shape());
  return shapes;
}

Tensors unconcat(const Tensor& grad, const std::vector<Shape>& shapes, int64_t axis) {
  Tensors pieces;
  int64_t start = 0;
  for (const Shape& shape : shapes) {
    pieces.push_back(slice(grad, axis, start, start + shape[axis]));
    start += shape[axis];
  }
  return pieces;
}

}  // namespace sampan
