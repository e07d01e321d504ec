// The FFT's butterflies. They are plain loops, which the compiler vectorises for each target.

#include "cpu/fft.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/fft.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace sampan::cpu::HWY_NAMESPACE {
namespace {

/// Unlike `std::complex`, it has no branch for infinities.
template <class T>
struct Number {
  T re;
  T im;

  Number operator+(Number y) const { return {re + y.re, im + y.im}; }
  Number operator-(Number y) const { return {re - y.re, im - y.im}; }
  Number operator*(T y) const { return {re * y, im * y}; }
  Number operator*(Number y) const { return {re * y.re - im * y.im, re * y.im + im * y.re}; }
  Number times_i() const { return {-im, re}; }
};

/// The transform of `Radix` points, given the powers of their root of unity.
template <int Radix, class T, class Store>
HWY_INLINE void butterfly(const Number<T>* roots, const Number<T>* in, const Store& out) {
  if constexpr (Radix == 2) {
    out(0, in[0] + in[1]);
    out(1, in[0] - in[1]);
  } else if constexpr (Radix == 4) {
    out(0, (in[0] + in[2]) + (in[1] + in[3]));
    out(1, (in[0] - in[2]) - (in[1] - in[3]).times_i());
    out(2, (in[0] + in[2]) - (in[1] + in[3]));
    out(3, (in[0] - in[2]) + (in[1] - in[3]).times_i());
  } else {
    Number<T> total = in[0];
#pragma GCC unroll 4
    for (int k = 1; k <= Radix / 2; ++k) {
      Number<T> even = in[0];
      Number<T> odd{};
#pragma GCC unroll 4
      for (int j = 1; j <= Radix / 2; ++j) {
        even = even + (in[j] + in[Radix - j]) * roots[j * k % Radix].re;
        odd = odd + (in[j] - in[Radix - j]) * roots[j * k % Radix].im;
      }
      total = total + (in[k] + in[Radix - k]);
      out(k, even + odd.times_i());
      out(Radix - k, even - odd.times_i());
    }
    out(0, total);
  }
}

template <int Radix, class T>
HWY_FLATTEN void pass_of(const FftPass<T> pass) {
  const auto root = [&](int64_t k)
                        HWY_ATTR { return Number<T>{pass.roots.re[k * pass.step], pass.roots.im[k * pass.step]}; };
  std::array<Number<T>, Radix> roots;
  for (int k = 0; k < Radix; ++k) roots[k] = root(k * pass.count);
  for (int64_t p = 0; p < pass.count; ++p) {
    std::array<Number<T>, Radix> twiddles;
    for (int k = 0; k < Radix; ++k) twiddles[k] = root(k * p);
#pragma GCC ivdep
    for (int64_t q = 0; q < pass.stride; ++q) {
      std::array<Number<T>, Radix> in;
#pragma GCC unroll 7
      for (int j = 0; j < Radix; ++j) {
        const int64_t at = (p + j * pass.count) * pass.stride + q;
        in[j] = {pass.from.re[at], pass.from.im[at]};
      }
      const auto out = [&](int k, Number<T> value) HWY_ATTR {
        if (k > 0) value = value * twiddles[k];
        const int64_t at = (p * Radix + k) * pass.stride + q;
        pass.to.re[at] = value.re;
        pass.to.im[at] = value.im;
      };
      butterfly<Radix>(roots.data(), in.data(), out);
    }
  }
}

template <class T>
void any_pass(const FftPass<T>& pass) {
  switch (pass.radix) {
    case 2: return pass_of<2>(pass);
    case 3: return pass_of<3>(pass);
    case 4: return pass_of<4>(pass);
    case 5: return pass_of<5>(pass);
    default: return pass_of<7>(pass);
  }
}

void float_pass(const FftPass<float>& pass) { any_pass(pass); }
void double_pass(const FftPass<double>& pass) { any_pass(pass); }

}  // namespace
}  // namespace sampan::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sampan::cpu {

HWY_EXPORT(float_pass);
HWY_EXPORT(double_pass);
void run_pass(const FftPass<float>& pass) { HWY_DYNAMIC_DISPATCH(float_pass)(pass); }
void run_pass(const FftPass<double>& pass) { HWY_DYNAMIC_DISPATCH(double_pass)(pass); }

}  // namespace sampan::cpu
#endif
