#include "ops/gradients.h"

namespace sampan {

Tensor reduce_to(const Tensor& grad, const Spec& spec) {
  if (grad.shape() == spec.shape) return to_dtype(grad, spec.dtype);
  require(broadcasts_to(spec.shape, grad.shape()), "a gradient of shape {} does not belong to a tensor of shape {}",
          grad.shape(), spec.shape);
  const int64_t extra = grad.rank() - std::ssize(spec.shape);
  Ints axes;
  for (int64_t axis = 0; axis < grad.rank(); ++axis) {
    if (axis < extra || spec.shape[axis - extra] != grad.dim(axis)) axes.push_back(axis);
  }
  const Tensor total = sum(grad, axes);
  return to_dtype(total.shape() == spec.shape ? total : reshape(total, spec.shape), spec.dtype);
}

Tensor grad_of_larger(const Tensor& grad, const Tensor& x, const Tensor& other) {
  return fill_where(less_than(x, other), 0, where(equal(x, other), grad * 0.5, grad));
}

Tensor pow_by_base(const Tensor& x, const Tensor& y) {
  // x ** 0 is constant even where 1 / x is not finite.
  const Tensor singular = logical_and(is_zero(y), logical_not(isfinite(reciprocal(x))));
  return y * elementwise_pow(x, fill_where(singular, 1, y) - 1);
}

Tensor scale_grad(const Tensor& grad, const Scalar& factor) {
  if (kComplex.has(grad.dtype())) return grad * std::conj(factor.as<std::complex<double>>());
  return factor.as<double>() == 1 ? grad : grad * factor.as<double>();
}

Tensor sign_grad(const Tensor& grad, const Tensor& x) {
  if (!kComplex.has(x.dtype())) return zeros_like(grad);
  const Tensor unit = sign(x);
  return fill_where(is_zero(x), 0, (grad - unit * real(conj(unit) * grad)) / abs(x));
}

}  // namespace sampan
