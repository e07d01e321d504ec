#pragma once

// NVRTC has no standard library, so each standard header that a kernel names stands for this one. NVIDIA's own,
// libcu++, would have to be installed, and takes 1 s to parse where a whole kernel takes a tenth of that.

using int8_t = signed char;
using int16_t = short;
using int32_t = int;
using int64_t = long;
using uint8_t = unsigned char;
using uint16_t = unsigned short;
using uint32_t = unsigned;
using uint64_t = unsigned long;

namespace std {

template <class A, class B>
inline constexpr bool is_same_v = false;
template <class A>
inline constexpr bool is_same_v<A, A> = true;
template <class T, class... Any>
inline constexpr bool is_any_v = (is_same_v<T, Any> || ...);

template <class T>
inline constexpr bool is_floating_point_v = is_any_v<T, float, double>;
template <class T>
inline constexpr bool is_integral_v = is_any_v<T, bool, uint8_t, int8_t, int16_t, int32_t, int64_t>;
template <class T>
concept floating_point = is_floating_point_v<T>;
template <class T>
concept integral = is_integral_v<T>;

template <bool Holds, class A, class B>
struct conditional {
  using type = A;
};
template <class A, class B>
struct conditional<false, A, B> {
  using type = B;
};
template <bool Holds, class A, class B>
using conditional_t = typename conditional<Holds, A, B>::type;

template <class T>
using make_unsigned_t = conditional_t<sizeof(T) <= 2, conditional_t<sizeof(T) == 1, uint8_t, uint16_t>,
                                      conditional_t<sizeof(T) == 4, uint32_t, uint64_t>>;

template <class To, class From>
constexpr To bit_cast(const From& from) {
  return __builtin_bit_cast(To, from);
}

/// Of signed integers only.
template <class T>
struct numeric_limits {
  static constexpr T max() { return static_cast<T>(~uint64_t{0} >> (65 - 8 * sizeof(T))); }
  static constexpr T min() { return -max() - 1; }
};

inline uint64_t gcd(uint64_t a, uint64_t b) {
  while (b != 0) {
    const uint64_t rest = a % b;
    a = b;
    b = rest;
  }
  return a;
}

namespace numbers {

template <class T>
inline constexpr T ln2_v = T(0.693147180559945309417);
inline constexpr double ln2 = ln2_v<double>;
inline constexpr double ln10 = 2.302585092994045684018;
inline constexpr double pi = 3.141592653589793238463;
inline constexpr double sqrt2 = 1.414213562373095048802;
inline constexpr double inv_sqrtpi = 0.564189583547756286948;

}  // namespace numbers

using ::acos, ::acosh, ::asin, ::asinh, ::atan, ::atan2, ::atanh, ::ceil, ::copysign, ::cos, ::cosh, ::erf, ::erfc,
    ::exp, ::expm1, ::fabs, ::floor, ::fmod, ::hypot, ::isfinite, ::isinf, ::isnan, ::log, ::log10, ::log1p, ::log2,
    ::logb, ::nearbyint, ::nextafter, ::pow, ::sin, ::sinh, ::sqrt, ::tan, ::tanh, ::trunc;

template <floating_point T>
T abs(T x) {
  return fabs(x);
}

}  // namespace std

#include "cuda/device/complex.cuh"
