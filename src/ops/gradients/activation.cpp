#include <numbers>

#include "core/constants.h"
#include "ops/gradients.h"

namespace sampan {

Tensor unfused_gelu_grad(const Tensor& grad, const Tensor& x) {
  const Tensor z = x / std::numbers::sqrt2;
  return grad * ((erf(z) + 1) * 0.5 + z * exp(-square(z)) * std::numbers::inv_sqrtpi);
}

Tensor unfused_gelu_tanh_grad(const Tensor& grad, const Tensor& x) {
  const Tensor z = x * kGeluSlope;
  const Tensor bend = square(x) * kGeluCubic;
  const Tensor gate = sigmoid(z * (bend + 1));
  return grad * (gate + sigmoid_grad(z * (bend * 3 + 1), gate));
}

Tensor unfused_mish_grad(const Tensor& grad, const Tensor& x) {
  const Tensor gate = tanh(softplus(x, 1, 40));
  return grad * (gate + tanh_grad(x * sigmoid(x), gate));
}

}  // namespace sampan
