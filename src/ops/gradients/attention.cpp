#include <limits>
#include <numeric>

#include "ops/gradients.h"

namespace sampan {
namespace {

/// Swaps the axes of length and of heads.
Tensor swapped(const Tensor& x) {
  Ints order(x.rank());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[x.rank() - 3], order[x.rank() - 2]);
  return transpose(x, order);
}

}  // namespace

Tensor attention_weights(const Tensor& q, const Tensor& k, const Tensor& mask, double factor, bool causal) {
  Tensor scores = matmul(swapped(q), swapped(k), false, true) * factor;
  if (mask) scores = scores + mask;
  if (causal) {
    const Tensor later =
        less_than(unsqueeze(arange(0, q.dim(-3), 1, DType::Int64), {1}), arange(0, k.dim(-3), 1, DType::Int64));
    scores = fill_where(later, -std::numeric_limits<double>::infinity(), scores);
  }
  return softmax(scores);
}

Tensor attention_scores_grad(const Tensor& grad, const Tensor& weights, const Tensor& v) {
  return softmax_grad(matmul(swapped(grad), swapped(v), false, true), weights, -1);
}

Tensors unfused_attention_grad(const Tensor& grad, const Tensor& q, const Tensor& k, const Tensor& v,
                               const Tensor& mask, double factor, bool causal) {
  const Tensor weights = attention_weights(q, k, mask, factor, causal);
  const Tensor products = attention_scores_grad(grad, weights, v) * factor;
  return {swapped(matmul(products, swapped(k))), swapped(matmul(products, swapped(q), true)),
          swapped(matmul(weights, swapped(grad), true))};
}

}  // namespace sampan
