#pragma once

// `std::complex` for kernels. The inverse functions follow Kahan's "Branch cuts for complex elementary functions".

namespace std {

template <class T>
class complex {
 public:
  constexpr complex(T re = 0, T im = 0) : re_(re), im_(im) {}
  template <class Other>
  constexpr explicit complex(complex<Other> z) : re_(T(z.real())), im_(T(z.imag())) {}

  constexpr T real() const { return re_; }
  constexpr T imag() const { return im_; }

  friend bool operator==(complex a, complex b) { return a.re_ == b.re_ && a.im_ == b.im_; }
  friend complex operator-(complex z) { return {-z.re_, -z.im_}; }
  friend complex operator+(complex a, complex b) { return {a.re_ + b.re_, a.im_ + b.im_}; }
  friend complex operator+(T a, complex b) { return {a + b.re_, b.im_}; }
  friend complex operator-(complex a, complex b) { return {a.re_ - b.re_, a.im_ - b.im_}; }
  friend complex operator-(T a, complex b) { return {a - b.re_, -b.im_}; }
  friend complex operator*(complex a, complex b) {
    return {a.re_ * b.re_ - a.im_ * b.im_, a.re_ * b.im_ + a.im_ * b.re_};
  }
  friend complex operator/(complex a, T b) { return {a.re_ / b, a.im_ / b}; }
  /// Smith's way, which does not overflow before the result does.
  friend complex operator/(complex a, complex b) {
    if (b.im_ == 0) return a / b.re_;
    if (fabs(b.re_) < fabs(b.im_)) {
      a = {a.im_, -a.re_};
      b = {b.im_, -b.re_};
    }
    const T ratio = b.im_ / b.re_;
    return complex(a.re_ + a.im_ * ratio, a.im_ - a.re_ * ratio) / (b.re_ + b.im_ * ratio);
  }

 private:
  T re_;
  T im_;
};

template <class T>
auto real(T x) {
  return conditional_t<integral<T>, double, T>(x);
}
template <class T>
auto imag(T /*x*/) {
  return real(T(0));
}

// clang-format off
template <class T> T real(complex<T> z) { return z.real(); }
template <class T> T imag(complex<T> z) { return z.imag(); }
template <class T> T abs(complex<T> z) { return hypot(z.real(), z.imag()); }
template <class T> T arg(complex<T> z) { return atan2(z.imag(), z.real()); }
template <class T> T norm(complex<T> z) { return z.real() * z.real() + z.imag() * z.imag(); }
template <class T> complex<T> conj(complex<T> z) { return {z.real(), -z.imag()}; }
template <class T> complex<T> times_i(complex<T> z) { return {-z.imag(), z.real()}; }
template <class T> complex<T> over_i(complex<T> z) { return {z.imag(), -z.real()}; }
// clang-format on

template <class T>
complex<T> exp(complex<T> z) {
  const T size = exp(z.real());
  return {size * cos(z.imag()), z.imag() == 0 ? z.imag() : size * sin(z.imag())};
}

template <class T>
complex<T> log(complex<T> z) {
  const T size = abs(z);
  const bool is_near_one = size > T(0.7) && size < T(1.4);
  return {is_near_one ? log1p(fma(z.imag(), z.imag(), fma(z.real(), z.real(), T(-1)))) / 2 : log(size), arg(z)};
}

template <class T>
complex<T> sqrt(complex<T> z) {
  if (z == complex<T>()) return {0, z.imag()};
  const T larger = sqrt(abs(z) / 2 + fabs(z.real()) / 2);
  const T smaller = fabs(z.imag()) / (2 * larger);
  return {z.real() < 0 ? smaller : larger, copysign(z.real() < 0 ? larger : smaller, z.imag())};
}

template <class T>
complex<T> pow(complex<T> base, complex<T> power) {
  return base == complex<T>() ? base : exp(power * log(base));
}

template <class T>
complex<T> sinh(complex<T> z) {
  return {sinh(z.real()) * cos(z.imag()), cosh(z.real()) * sin(z.imag())};
}

template <class T>
complex<T> cosh(complex<T> z) {
  return {cosh(z.real()) * cos(z.imag()), sinh(z.real()) * sin(z.imag())};
}

template <class T>
complex<T> tanh(complex<T> z) {
  if (fabs(z.real()) > 20) return {copysign(T(1), z.real()), 2 * sin(2 * z.imag()) * exp(-2 * fabs(z.real()))};
  const T across = sinh(z.real());
  const T along = cos(z.imag());
  return complex<T>(across * cosh(z.real()), along * sin(z.imag())) / (across * across + along * along);
}

template <class T>
complex<T> asin(complex<T> z) {
  const complex<T> below = sqrt(T(1) - z);
  const complex<T> above = sqrt(T(1) + z);
  return {atan2(z.real(), (below * above).real()), asinh((conj(below) * above).imag())};
}

template <class T>
complex<T> acos(complex<T> z) {
  return {2 * atan2(sqrt(T(1) - z).real(), sqrt(T(1) + z).real()), -asin(z).imag()};
}

template <class T>
complex<T> acosh(complex<T> z) {
  const complex<T> angle = acos(z);
  return {fabs(angle.imag()), copysign(angle.real(), z.imag())};
}

template <class T>
complex<T> atanh(complex<T> z) {
  const T x = fabs(z.real());
  const T y = z.imag();
  return {copysign(log1p(4 * x / ((1 - x) * (1 - x) + y * y)) / 4, z.real()),
          atan2(2 * y, (1 - x) * (1 + x) - y * y) / 2};
}

// clang-format off
template <class T> complex<T> log10(complex<T> z) { return log(z) / T(numbers::ln10); }
template <class T> complex<T> sin(complex<T> z) { return over_i(sinh(times_i(z))); }
template <class T> complex<T> cos(complex<T> z) { return cosh(times_i(z)); }
template <class T> complex<T> tan(complex<T> z) { return over_i(tanh(times_i(z))); }
template <class T> complex<T> asinh(complex<T> z) { return over_i(asin(times_i(z))); }
template <class T> complex<T> atan(complex<T> z) { return over_i(atanh(times_i(z))); }
// clang-format on

}  // namespace std
