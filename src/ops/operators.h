#pragma once

#include "ops/api.h"

/// Shorthand over the generated API, for composites, gradient formulas and C++ users.
namespace sampan {

inline Tensor zeros(const Shape& shape, DType dtype) { return full(shape, 0, dtype); }
/// As `full`, in the place of `x`.
Tensor full_beside(const Tensor& x, const Shape& shape, const Scalar& value, DType dtype);
inline Tensor zeros_like(const Tensor& x) { return full_beside(x, x.shape(), 0, x.dtype()); }
inline Tensor ones_like(const Tensor& x) { return full_beside(x, x.shape(), 1, x.dtype()); }

/// `x` itself if it has that dtype.
inline Tensor to_dtype(const Tensor& x, DType dtype) { return x.dtype() == dtype ? x : cast(x, dtype); }
/// `x` itself if it is there.
inline Tensor to_place(const Tensor& x, Place place) { return x.place() == place ? x : transfer(x, place.number()); }

/// A number as a 0-D tensor, in the dtype in which it combines with `x`.
Tensor constant_for(const Tensor& x, const Scalar& value);

inline Tensor is_zero(const Tensor& x) { return logical_not(x); }
inline Tensor fill_where(const Tensor& mask, const Scalar& value, const Tensor& x) {
  return where(mask, full_beside(x, {}, value, x.dtype()), x);
}

inline Tensor operator-(const Tensor& x) { return neg(x); }
inline Tensor operator+(const Tensor& x, const Tensor& y) { return add(x, y); }
inline Tensor operator-(const Tensor& x, const Tensor& y) { return subtract(x, y); }
inline Tensor operator*(const Tensor& x, const Tensor& y) { return multiply(x, y); }
inline Tensor operator/(const Tensor& x, const Tensor& y) { return divide(x, y); }

Tensor operator+(const Tensor& x, const Scalar& y);
Tensor operator-(const Tensor& x, const Scalar& y);
Tensor operator-(const Scalar& x, const Tensor& y);
Tensor operator*(const Tensor& x, const Scalar& y);
Tensor operator/(const Tensor& x, const Scalar& y);

inline Tensor operator<(const Tensor& x, const Scalar& y) { return less_than(x, constant_for(x, y)); }
inline Tensor operator>(const Tensor& x, const Scalar& y) { return greater_than(x, constant_for(x, y)); }

}  // namespace sampan
