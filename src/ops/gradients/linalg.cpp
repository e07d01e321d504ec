#include "ops/gradients.h"

namespace sampan {
namespace {

Tensor as_rows(const Tensor& x) { return x.rank() == 2 ? x : flatten(x, 0, -2); }

/// Restores the axes that a product with a vector drops.
Tensor as_matrices(const Tensor& grad, bool x_is_vector, bool y_is_vector) {
  const Tensor with_columns = y_is_vector ? unsqueeze(grad, {-1}) : grad;
  return x_is_vector ? unsqueeze(with_columns, {-2}) : with_columns;
}

}  // namespace

Tensor matmul_grad_x(const Tensor& grad, const Shape& x_shape, const Tensor& y, bool transpose_x, bool transpose_y) {
  const Tensor g = as_matrices(grad, x_shape.size() == 1, y.rank() == 1);
  const Tensor right = y.rank() == 1 ? unsqueeze(y, {-1}) : y;
  return transpose_x ? matmul(right, g, transpose_y, true) : matmul(g, right, false, !transpose_y);
}

Tensor matmul_grad_y(const Tensor& grad, const Tensor& x, const Shape& y_shape, bool transpose_x, bool transpose_y) {
  Tensor g = as_matrices(grad, x.rank() == 1, y_shape.size() == 1);
  Tensor left = x.rank() == 1 ? unsqueeze(x, {0}) : x;
  if (y_shape.size() <= 2 && !transpose_x) {
    // One product over all rows, instead of one a batch and then a sum.
    g = as_rows(g);
    left = as_rows(left);
  }
  if (transpose_y || y_shape.size() == 1) return matmul(g, left, true, transpose_x);
  return matmul(left, g, !transpose_x, false);
}

// From cofactor(x) = det(x) * inverse(x) transposed.
Tensor cofactor_grad(const Tensor& grad, const Tensor& x, const Tensor& out) {
  return (sum(grad * out, {-2, -1}, true) * out - matmul(matmul(out, grad, false, true), out)) /
         unsqueeze(det(x), {-1, -1});
}

}  // namespace sampan
