#include <algorithm>

#include "ops/rules.h"

namespace sampan::rules {
namespace {

Shape batch_of(const Tensor& x) { return {x.shape().begin(), x.shape().end() - std::min<int64_t>(x.rank(), 2)}; }

}  // namespace

Spec matmul(const Tensor& x, const Tensor& y, bool& transpose_x, bool& transpose_y) {
  require(x.rank() > 0 && y.rank() > 0, "needs vectors or matrices, but got shapes {} and {}", x.shape(), y.shape());
  require_same_dtype(x, y);
  transpose_x &= x.rank() > 1;
  transpose_y &= y.rank() > 1;
  const int64_t left = x.dim(transpose_x ? -2 : -1);
  const int64_t right = y.dim(transpose_y || y.rank() == 1 ? -1 : -2);
  require(compatible(left, right), "shapes {} and {} do not multiply: the inner lengths are {} and {}", x.shape(),
          y.shape(), left, right);
  Spec result{broadcast_shapes(batch_of(x), batch_of(y)), x.dtype()};
  if (x.rank() > 1) result.shape.push_back(x.dim(transpose_x ? -1 : -2));
  if (y.rank() > 1) result.shape.push_back(y.dim(transpose_y ? -2 : -1));
  return result;
}

Spec linear(const Tensor& x, const Tensor& weight, const Tensor& bias) {
  require(weight.rank() == 2, "the weight must be a matrix, but has shape {}", weight.shape());
  if (bias) {
    require_same_dtype(x, bias);
    require(compatible(bias.shape(), {weight.dim(1)}), "a bias of shape {} does not suit a weight of shape {}",
            bias.shape(), weight.shape());
  }
  bool transposed = false;
  return matmul(x, weight, transposed, transposed);
}

Spec cofactor(const Tensor& x) {
  require(x.rank() >= 2 && compatible(x.dim(-1), x.dim(-2)), "needs square matrices, but got shape {}", x.shape());
  return x.spec();
}

Spec det(const Tensor& x) { return {batch_of(x), cofactor(x).dtype}; }

}  // namespace sampan::rules
