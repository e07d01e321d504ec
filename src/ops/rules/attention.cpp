#include "ops/rules.h"

namespace sampan::rules {
namespace {

Spec matrices(const Tensor& like, int64_t rows, int64_t cols) {
  Spec result = like.spec();
  result.shape[like.rank() - 3] = rows;
  result.shape.back() = cols;
  return result;
}

}  // namespace

Spec attention(const Tensor& q, const Tensor& k, const Tensor& v, const Tensor& mask, double& /*factor*/,
               bool& /*causal*/) {
  require(q.rank() >= 3 && k.rank() == q.rank() && v.rank() == q.rank() &&
              compatible(k.shape(), matrices(q, k.dim(-3), q.dim(-1)).shape) &&
              compatible(v.shape(), matrices(q, k.dim(-3), v.dim(-1)).shape),
          "queries, keys and values of shapes {}, {} and {} do not suit each other", q.shape(), k.shape(), v.shape());
  require_same_dtype(q, k);
  require_same_dtype(q, v);
  if (mask) {
    Shape scores = matrices(q, q.dim(-2), k.dim(-3)).shape;
    scores[q.rank() - 2] = q.dim(-3);
    require_same_dtype(q, mask);
    require(broadcasts_to(mask.shape(), scores), "a mask of shape {} does not suit scores of shape {}", mask.shape(),
            scores);
  }
  return matrices(q, q.dim(-3), v.dim(-1));
}

Specs attention_grad(const Tensor& upstream, const Tensor& q, const Tensor& k, const Tensor& v, const Tensor& mask,
                     double& factor, bool& causal) {
  require_spec(upstream, attention(q, k, v, mask, factor, causal));
  return {q.spec(), k.spec(), v.spec()};
}

}  // namespace sampan::rules
