// Attention as batched products. Unlike the CPU's, it holds all the scores while it runs, but it too saves none.

#include "cuda/copy.h"
#include "cuda/elementwise.h"
#include "cuda/kernels.h"
#include "cuda/matmul.h"
#include "cuda/rows.h"

namespace sampan::cuda {
namespace {

Tensor by_head(const Tensor& x) { return swapped(x, -3, -2); }
Tensor turned(const Tensor& x) { return swapped(x, -1, -2); }

/// A row-major matrix for each head. Halves are widened, so that the scores keep their digits.
Tensor matrices(const Tensor& x) { return dense(by_head(x), widened(x.dtype())); }

Tensor times(const Tensor& a, const Tensor& b) {
  Shape shape = a.shape();
  shape.back() = b.dim(-1);
  Tensor result = scratch(shape, a.dtype());
  multiply(result, a, b);
  return result;
}

void scale_into(const Tensor& target, const Tensor& x, double factor) {
  evaluate(table::scale, {{x}, {Scalar(factor), Scalar(-0.0)}}, target);
}

struct Scores {
  Scores(const Tensor& q, const Tensor& k, const Tensor& mask, double factor, bool causal)
      : queries(scratch(by_head(q).shape(), widened(q.dtype()))), keys(matrices(k)) {
    scale_into(queries, by_head(q), factor);
    weights = times(queries, turned(keys));
    if (mask) add_to(weights, mask);
    for_each_row("softmax", weights.shape(), weights.rank() - 1, {weights, weights, 0.0, causal ? q.dim(-3) : 0});
  }

  /// They have been multiplied by the factor.
  Tensor queries;
  Tensor keys;
  Tensor weights;
};

}  // namespace

void attention(const Tensor& q, const Tensor& k, const Tensor& v, const Tensor& mask, double factor, bool causal,
               Tensor& out) {
  if (out.numel() == 0 || v.numel() == 0) return fill(out, 0);
  copy(by_head(out), times(Scores(q, k, mask, factor, causal).weights, matrices(v)));
}

void attention_grad(const Tensor& upstream, const Tensor& q, const Tensor& k, const Tensor& v, const Tensor& mask,
                    double factor, bool causal, Tensor& q_grad, Tensor& k_grad, Tensor& v_grad) {
  if (upstream.numel() == 0 || v.numel() == 0) {
    for (const Tensor* grad : {&q_grad, &k_grad, &v_grad}) fill(*grad, 0);
    return;
  }
  const auto [queries, keys, weights] = Scores(q, k, mask, factor, causal);
  const Tensor grad = matrices(upstream);
  copy(by_head(v_grad), times(turned(weights), grad));
  Tensor by_scores = times(grad, turned(matrices(v)));
  softmax_grad(by_scores, weights, weights.rank() - 1, by_scores);
  copy(by_head(k_grad), times(turned(by_scores), queries));
  scale_into(by_head(q_grad), times(by_scores, keys), factor);
}

}  // namespace sampan::cuda
