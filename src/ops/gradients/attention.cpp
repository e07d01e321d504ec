#include <limits>

#include "ops/gradients.h"

namespace sampan {

Tensor attention_weights(const Tensor& q, const Tensor& k, const Tensor& mask, double factor, bool causal) {
  Tensor scores = matmul(q, k, false, true) * factor;
  if (mask) scores = scores + mask;
  if (causal) {
    const Tensor later =
        less_than(unsqueeze(arange(0, q.dim(-2), 1, DType::Int64), {1}), arange(0, k.dim(-2), 1, DType::Int64));
    scores = fill_where(later, -std::numeric_limits<double>::infinity(), scores);
  }
  return softmax(scores);
}

Tensor attention_scores_grad(const Tensor& grad, const Tensor& weights, const Tensor& v) {
  return softmax_grad(matmul(grad, v, false, true), weights, -1);
}

Tensors unfused_attention_grad(const Tensor& grad, const Tensor& q, const Tensor& k, const Tensor& v,
                               const Tensor& mask, double factor, bool causal) {
  const Tensor weights = attention_weights(q, k, mask, factor, causal);
  const Tensor products = attention_scores_grad(grad, weights, v) * factor;
  return {matmul(products, k), matmul(products, q, true), matmul(weights, grad, true)};
}

}  // namespace sampan
