#include "ops/operators.h"

#include "ops/promotion.h"

namespace sampan {
namespace {

/// `scale` needs no second tensor and saves nothing for backward. It also keeps a number in float32 for a half.
bool scales(const Tensor& x, const Scalar& number) { return kFloat.has(x.dtype()) && !kComplex.has(number.dtype()); }

}  // namespace

Tensor full_beside(const Tensor& x, const Shape& shape, const Scalar& value, DType dtype) {
  // What the tape keeps of a tensor whose shape alone it needs has no place.
  const OnPlace beside(x.storage() ? std::optional(x.place()) : std::nullopt);
  return full(shape, value, dtype);
}

Tensor constant_for(const Tensor& x, const Scalar& value) {
  return full_beside(x, {}, value, common_dtype(x.dtype(), value.dtype()));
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
