#include "ops/gradients.h"

namespace sampan {

Tensor gamma_density(const Tensor& shape, const Tensor& x) {
  const Tensor power = shape - 1;
  return exp(power * log(fill_where(is_zero(power), 1, x)) - x - lgamma(shape));
}

Tensor bessel_ratio(const Tensor& value, const Tensor& x) {
  const Tensor at_zero = is_zero(x);
  return fill_where(at_zero, 0.5, value / fill_where(at_zero, 1, x));
}

}  // namespace sampan
