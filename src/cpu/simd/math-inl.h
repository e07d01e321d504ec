// The functions that expressions in ops/*.yaml may call, on vectors. Highway's own hold only inside a stated range,
// so each is wrapped to give what the C library gives everywhere, NaN and infinities included.

#if defined(SAMPAN_CPU_SIMD_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SAMPAN_CPU_SIMD_MATH_INL_H
#undef SAMPAN_CPU_SIMD_MATH_INL_H
#else
#define SAMPAN_CPU_SIMD_MATH_INL_H
#endif

#include <hwy/contrib/math/math-inl.h>

#include <cmath>
#include <limits>
#include <numbers>

#include "cpu/simd/vec-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sampan::cpu::HWY_NAMESPACE {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

/// `y`, except where `x` is NaN.
template <class T>
HWY_INLINE Vec<T> keep_nan(Vec<T> x, Vec<T> y) {
  return select(x == x, y, x);
}

template <class T>
HWY_INLINE Vec<T> maximum(Vec<T> x, Vec<T> y) {
  return keep_nan(x, select(x > y, x, y));
}
template <class T>
HWY_INLINE Vec<T> minimum(Vec<T> x, Vec<T> y) {
  return keep_nan(x, select(x < y, x, y));
}

template <class T>
HWY_INLINE Vec<T> sqrt(Vec<T> x) {
  return hn::Sqrt(x.raw);
}

HWY_INLINE Vec<double> exp(Vec<double> x) {
  // Just past the point of overflow, and still inside what Highway's scaling can reach.
  return keep_nan<double>(x, hn::Exp(Vec<double>::Tag(), hn::Min(x.raw, Vec<double>(710).raw)));
}

using Floats = Vec<float>;
inline constexpr Floats::Tag kFloats;

HWY_INLINE Floats abs(Floats x) { return hn::Abs(x.raw); }
HWY_INLINE Floats with_sign_of(Floats x, Floats magnitude) { return hn::CopySign(magnitude.raw, x.raw); }
HWY_INLINE Floats sign(Floats x) { return keep_nan(x, select(x == Floats(0), Floats(0), with_sign_of(x, Floats(1)))); }

HWY_INLINE Floats floor(Floats x) { return with_sign_of(x, hn::Floor(x.raw)); }
HWY_INLINE Floats ceil(Floats x) { return with_sign_of(x, hn::Ceil(x.raw)); }
HWY_INLINE Floats trunc(Floats x) { return with_sign_of(x, hn::Trunc(x.raw)); }
HWY_INLINE Floats round(Floats x) { return with_sign_of(x, hn::Round(x.raw)); }

/// The coefficients go from the highest power down.
template <class... Rest>
HWY_INLINE Floats polynomial(Floats x, double first, Rest... rest) {
  Floats total(first);
  ((total = multiply_add(total, x, Floats(rest))), ...);
  return total;
}

/// exp(x) as 2^power * (1 + excess), for an `x` of a few hundred at most.
struct Exponential {
  using Ints = hn::RebindToSigned<Floats::Tag>;

  HWY_INLINE explicit Exponential(Floats x) {
    // Adding this rounds to a whole number, which is left in the low bits.
    const Floats rounder(0x1.8p23);
    const Floats sum = multiply_add(x, Floats(std::numbers::log2e), rounder);
    const Floats whole = sum - rounder;
    power = hn::ShiftLeft<23>(hn::BitCast(Ints(), sum.raw));
    // ln 2 comes in two parts, of which the first has an exact product.
    const Floats rest =
        multiply_add(whole, Floats(0.693359375 - std::numbers::ln2), multiply_add(whole, Floats(-0.693359375), x));
    // A minimax fit, with a relative error below 2e-8.
    excess = multiply_add(rest * rest,
                          polynomial(rest, 0.00138825102, 0.00836658059, 0.0416672018, 0.166665432, 0.499999981), rest);
  }

  /// `y * 2^power`, if that is a normal number.
  HWY_INLINE Floats scaled(Floats y) const { return hn::BitCast(kFloats, hn::Add(hn::BitCast(Ints(), y.raw), power)); }
  HWY_INLINE Floats fraction() const { return excess + Floats(1); }

  /// In the place of a float's exponent.
  hn::Vec<Ints> power;
  Floats excess;
};

HWY_INLINE Floats exp(Floats x) {
  if (HWY_LIKELY(hn::AllTrue(kFloats, abs(x) < Floats(86)))) {
    const Exponential e(x);
    return e.scaled(e.fraction());
  }
  // The same bits, but 2^64 of the scale is left to a product, which may overflow or be subnormal.
  const auto is_low = x < Floats(0);
  const auto is_zero = x < Floats(-104);
  const Exponential e(select(is_zero, Floats(0), minimum(x, Floats(89))));
  const Floats inner = e.scaled(e.fraction() * select(is_low, Floats(0x1p64), Floats(0x1p-64)));
  return keep_nan(x, inner * select(is_zero, Floats(0), select(is_low, Floats(0x1p-64), Floats(0x1p64))));
}

HWY_INLINE Floats expm1(Floats x) {
  const Floats near_zero = hn::Expm1(kFloats, hn::Clamp(x.raw, Floats(-20).raw, Floats(1).raw));
  return with_sign_of(x, select(x < Floats(1), near_zero, exp(x) - Floats(1)));
}

/// `result` for a logarithm of `x`, corrected outside (0, infinity).
HWY_INLINE Floats logarithm(Floats x, Floats result) {
  const Floats outside = select(x == Floats(0), Floats(-kInfinity), Floats(kNaN));
  return select(x > Floats(0), select(x < Floats(kInfinity), result, x), outside);
}
HWY_INLINE Floats log(Floats x) { return logarithm(x, hn::Log(kFloats, x.raw)); }
HWY_INLINE Floats log1p(Floats x) {
  // Corrects for the rounding of 1 + x.
  const Floats y = x + Floats(1);
  const Floats corrected = Floats(hn::Log(kFloats, y.raw)) * (x / (y - Floats(1)));
  return logarithm(y, select(y == Floats(1), x, corrected));
}

HWY_INLINE Floats tanh(Floats x) {
  // Past 10 the result rounds to 1.
  const Exponential e(Floats(hn::Min(abs(x + x).raw, Floats(20).raw)));
  const Floats scale = e.scaled(Floats(1));
  const Floats less_one = multiply_add(e.excess, scale, scale - Floats(1));
  return keep_nan(x, with_sign_of(x, less_one / (less_one + Floats(2))));
}

// The polynomials of these two are minimax fits, with relative errors below 5e-8.
HWY_INLINE Floats erfc(Floats x) {
  const Floats t = Floats(2) / (Floats(2) + abs(x));
  const Floats tail = exp(-(x * x)) * t *
                      polynomial(t, -0.0591374996, 0.284903043, -0.487866064, 0.27881432, -0.0271302819, 0.202896282,
                                 0.243051801, 0.282382332, 0.282086023);
  return select(x < Floats(0), Floats(2) - tail, tail);
}
HWY_INLINE Floats erf(Floats x) {
  const Floats excess = polynomial(x * x, 7.85495467e-05, -0.000801051835, 0.00518836377, -0.0268538304, 0.112835856,
                                   -0.376126259, 0.128379166);
  return select(abs(x) < Floats(1), multiply_add(x, excess, x), with_sign_of(x, Floats(1) - erfc(abs(x))));
}

/// Highway reduces the argument of a sine accurately only while it is small.
template <float (*Exact)(float)>
HWY_INLINE Floats periodic(Floats x, Floats result) {
  const auto small = abs(x) < Floats(100);
  if (hn::AllTrue(kFloats, small)) return result;
  auto lanes = x.lanes();
  for (float& lane : lanes) lane = Exact(lane);
  return select(small, result, Floats::load(lanes.data()));
}
HWY_INLINE Floats sin(Floats x) { return select(x == Floats(0), x, periodic<::sinf>(x, hn::Sin(kFloats, x.raw))); }
HWY_INLINE Floats cos(Floats x) { return periodic<::cosf>(x, hn::Cos(kFloats, x.raw)); }

}  // namespace sampan::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
