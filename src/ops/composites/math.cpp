#include <array>

#include "ops/operators.h"

namespace sampan {

Tensor pow(const Tensor& x, const Scalar& y) {
  if (kFloat.has(x.dtype()) && !kComplex.has(y.dtype())) {
    const auto exponent = y.as<double>();
    if (exponent == 2) return square(x);
    if (exponent == 3 && !kHalf.has(x.dtype())) return square(x) * x;
    if (exponent == 0.5) return sqrt(x);
    if (exponent == -0.5) return rsqrt(x);
    if (exponent == -1) return reciprocal(x);
  }
  return elementwise_pow(x, constant_for(x, y));
}

Tensor cross(const Tensor& x, const Tensor& y, int64_t axis) {
  require(compatible(x.shape(), y.shape()), "shapes {} and {} must be equal", x.shape(), y.shape());
  require(x.dtype() == y.dtype(), "dtypes {} and {} must be the same", x.dtype(), y.dtype());
  const int64_t length = x.rank() == 0 ? 1 : x.dim(normalize_axis(axis, x.rank()));
  require(compatible(length, 3), "axis {} has length {}, and must have 3", axis, length);
  const std::array a = {select(x, axis, 0), select(x, axis, 1), select(x, axis, 2)};
  const std::array b = {select(y, axis, 0), select(y, axis, 1), select(y, axis, 2)};
  return stack(std::array{a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]}, axis);
}

}  // namespace sampan
