#include "ops/gradients.h"
#include "ops/recorder.h"

namespace sampan {

Tensor first_order_grad(const Tensor& grad, const Tensor& derivative) {
  require(!grad_enabled(), "the CTC and RNN-T losses have no second derivative, so create_graph must be false");
  return grad * derivative;
}

}  // namespace sampan
