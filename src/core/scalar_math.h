#pragma once

#include <bit>
#include <cmath>
#include <complex>
#include <concepts>
#include <numbers>
#include <numeric>

#include "core/element.h"

/// The functions that expressions in ops/*.yaml may call, on single numbers, on the CPU and on a GPU.
/// cpu/simd/math-inl.h has them for vectors.
namespace sampan::plain {

using std::cos, std::erf, std::erfc, std::exp, std::expm1, std::gcd, std::log, std::log1p, std::log2, std::sin,
    std::sqrt, std::tanh;

/// Each back end has its own way to refuse this.
int64_t divide_by_zero(int64_t x);

template <class T>
T select(bool condition, T x, T y) {
  return condition ? x : y;
}

template <class T>
bool is_nan(T x) {
  return x != x;
}

template <class T>
T maximum(T x, T y) {
  return x > y || is_nan(x) ? x : y;
}

template <class T>
T minimum(T x, T y) {
  return x < y || is_nan(x) ? x : y;
}

template <class T>
auto abs(T x) {
  if constexpr (std::integral<T>) {
    return static_cast<T>(x < 0 ? -x : x);
  } else {
    return std::abs(x);
  }
}

/// As `abs`, but right for the lowest number too.
template <std::integral T>
uint64_t magnitude(T x) {
  const auto bits = static_cast<uint64_t>(int64_t{x});
  return x < 0 ? -bits : bits;
}

/// Whether a shift by `count` leaves any bit of a `T`.
template <std::integral T>
bool is_shift(T count) {
  return static_cast<std::make_unsigned_t<T>>(count) < 8 * sizeof(T);
}

template <std::integral T>
T shift_right(T x, T count, bool keep_sign) {
  if (!is_shift(count)) return keep_sign && x < 0 ? -1 : 0;
  return keep_sign ? x >> count : static_cast<T>(static_cast<std::make_unsigned_t<T>>(x) >> count);
}

template <class T>
T sign(T x) {
  if constexpr (is_complex_v<T>) {
    return x == T(0) ? T(0) : x / std::abs(x);
  } else {
    return is_nan(x) ? x : static_cast<T>((x > T(0)) - (x < T(0)));
  }
}

template <class T>
T conj(T x) {
  if constexpr (is_complex_v<T>) return std::conj(x);
  return x;
}

template <class T>
T floor(T x) {
  if constexpr (std::floating_point<T>) return std::floor(x);
  return x;
}

template <class T>
T ceil(T x) {
  if constexpr (std::floating_point<T>) return std::ceil(x);
  return x;
}

template <class T>
T trunc(T x) {
  if constexpr (std::floating_point<T>) return std::trunc(x);
  return x;
}

template <class T>
T round(T x) {
  if constexpr (std::floating_point<T>) return std::nearbyint(x);
  return x;
}

template <class T>
T remainder(T x, T y) {
  T rest = 0;
  if constexpr (std::integral<T>) {
    if (y == 0) return static_cast<T>(divide_by_zero(x));
    // The lowest number over -1 would trap.
    if (y != -1) rest = x % y;
  } else {
    rest = std::fmod(x, y);
    if (rest == 0) return std::copysign(rest, y);
  }
  return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

template <std::integral T>
T floor_divide(T x, T y) {
  if (y == 0) return static_cast<T>(divide_by_zero(x));
  if (y == -1) return -x;
  const bool exact = remainder(x, y) == 0;
  return x / y - (!exact && (x < 0) != (y < 0));
}

/// Agrees with `remainder`, which rounding `x / y` down would not: 1 // 0.1 is 9.
template <std::floating_point T>
T floor_divide(T x, T y) {
  if (y == 0) return x / y;
  // In double, which float32 needs to tell large whole numbers apart.
  const double rest = std::fmod(x, y);
  const double whole = std::nearbyint((x - rest) / y) - (rest != 0 && (rest < 0) != (y < 0));
  return whole == 0 ? std::copysign(T(0), x / y) : static_cast<T>(whole);
}

template <class T>
T power(T x, T y) {
  if constexpr (std::integral<T>) {
    // A negative power is a fraction, which truncates to 0, unless the base is 1 or -1.
    if (y < 0) return x == 1 || x == -1 ? (y % 2 != 0 ? x : 1) : 0;
    uint64_t result = 1;
    for (auto base = static_cast<uint64_t>(int64_t{x}); y != 0; y /= 2, base *= base) {
      if (y % 2 != 0) result *= base;
    }
    return static_cast<T>(result);
  } else {
    return y == T(0) ? T(1) : std::pow(x, y);
  }
}

/// An integer that orders as `value` does, with NaN above everything. One sort then serves every dtype.
template <class T>
int64_t sort_key(T value) {
  if constexpr (std::floating_point<T>) {
    if (is_nan(value)) return std::numeric_limits<int64_t>::max();
    const auto size = std::bit_cast<int64_t>(std::abs(double{value}));
    return value < 0 ? -size : size;
  } else {
    return value;
  }
}

inline double log_add_exp(double x, double y) {
  return maximum(x, y) + (x == y ? std::numbers::ln2 : std::log1p(std::exp(-std::abs(x - y))));
}

template <class T>
std::complex<T> expm1(std::complex<T> z) {
  const T half_sine = std::sin(z.imag() / 2);
  return {std::expm1(z.real()) * std::cos(z.imag()) - 2 * half_sine * half_sine,
          std::exp(z.real()) * std::sin(z.imag())};
}

template <class T>
std::complex<T> log1p(std::complex<T> z) {
  if (!(std::abs(z) < T(0.5))) return std::log(T(1) + z);
  return {std::log1p(2 * z.real() + std::norm(z)) / 2, std::arg(T(1) + z)};
}

template <class T>
std::complex<T> log2(std::complex<T> z) {
  return std::log(z) / std::numbers::ln2_v<T>;
}

}  // namespace sampan::plain
