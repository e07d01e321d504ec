#include "ops/gradients.h"

namespace sampan {

Tensor unfused_cross_entropy_grad(const Tensor& grad, const Tensor& logits, const Tensor& label, int64_t ignore_index) {
  const Tensor column = unsqueeze(label, {-1});
  const Tensor target = cast(equal(column, arange(0, logits.dim(-1), 1, DType::Int64)), logits.dtype());
  const Tensor ignored = equal(column, constant_for(column, ignore_index));
  return fill_where(ignored, 0, (softmax(logits) - target) * unsqueeze(grad, {-1}));
}

}  // namespace sampan
