#include "ops/operators.h"

#include "ops/promotion.h"

namespace sampan {
namespace {

/// `scale` needs no second tensor and saves nothing for backward. It also keeps a number in float32 for a half.
bool scales(const Tensor& x, const Scalar& number) { return kFloat.has(x.dtype()) && !kComplex.has(number.dtype()); }

}  // namespace

Tensor constant_for(const Tensor& x, const Scalar& value) {
  return full({}, value, common_dtype(x.dtype(), value.dtype()));
}

Tensor operator+(const Tensor& x, const Scalar& y) { return scales(x, y) ? scale(x, 1, y) : x + constant_for(x, y); }

Tensor operator-(const Tensor& x, const Scalar& y) {
  return scales(x, y) ? scale(x, 1, -y.as<double>()) : x - constant_for(x, y);
}

Tensor operator-(const Scalar& x, const Tensor& y) { return scales(y, x) ? scale(y, -1, x) : constant_for(y, x) - y; }

Tensor operator*(const Tensor& x, const Scalar& y) {
  // Adding -0 changes nothing, not even the sign of a zero.
  return scales(x, y) ? scale(x, y, -0.0) : x * constant_for(x, y);
}

Tensor operator/(const Tensor& x, const Scalar& y) {
  if (!kInexact.has(x.dtype())) return cast(x, DType::Float32) / y;
  return kHalf.has(x.dtype()) && scales(x, y) ? x * (1 / y.as<double>()) : x / constant_for(x, y);
}

}  // namespace sampan
