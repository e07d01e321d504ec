#pragma once

#include "cuda/device/map.cuh"
#include "cuda/expressions.cuh"

namespace sampan::cuda {

/// What an op of a chain would have stored, and the next one read.
template <class T>
Wide<T> rounded(Wide<T> x) {
  return widen(static_cast<T>(x));
}

/// A norm by given moments, which an epilogue calls as it does an op.
template <class T>
T normalise_expression(T x, T mean, T variance, T weight, T bias, T epsilon) {
  return (x - mean) * (weight * rsqrt(variance + epsilon)) + bias;
}

template <class T>
void check_divisor(T x, T y, const Check& check) {
  verify(check, y != 0, x);
}

}  // namespace sampan::cuda
