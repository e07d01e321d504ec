#include "ops/rules.h"

namespace sampan::rules {

Spec softmax_cross_entropy(const Tensor& logits, const Tensor& label, int64_t& /*ignore_index*/) {
  require(logits.rank() > 0, "the logits need an axis of classes, but are 0-D");
  require(label.dtype() == DType::Int64, "the labels must be int64, not {}", label.dtype());
  Spec result = logits.spec();
  result.shape.pop_back();
  require(compatible(result.shape, label.shape()), "logits of shape {} need labels of shape {}, not {}", logits.shape(),
          result.shape, label.shape());
  return result;
}

Spec softmax_cross_entropy_grad(const Tensor& upstream, const Tensor& logits, const Tensor& label,
                                int64_t& ignore_index) {
  const Spec loss = softmax_cross_entropy(logits, label, ignore_index);
  require_same_dtype(upstream, logits);
  require(compatible(upstream.shape(), loss.shape), "the gradient has shape {}, and the loss {}", upstream.shape(),
          loss.shape);
  return logits.spec();
}

}  // namespace sampan::rules
