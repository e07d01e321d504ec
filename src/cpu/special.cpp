#include "cpu/special.h"

#include <cmath>
#include <limits>
#include <numbers>
#include <unsupported/Eigen/SpecialFunctions>

namespace sampan::cpu::special {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

/// The sum of `(x + k) ** -power` over k from 0, for a whole power.
double zeta(double power, double x) {
  if (x == kInfinity) return 0;
  if (x > 0) {
    // The series underflows, or loses nothing beyond its first two terms.
    if (x > 1e8 * power) return std::pow(x, -power) / 2 + std::pow(x, 1 - power) / (power - 1);
    return std::pow(x, -power) == 0 ? 0 : Eigen::numext::zeta(power, x);
  }
  if (!std::isfinite(x)) return kNaN;
  if (x == std::floor(x)) return kInfinity;
  // The terms below zero are the difference of two sums above it, so the work does not grow with `x`.
  const double negative_terms = zeta(power, std::ceil(x) - x) - zeta(power, 1 - x);
  return zeta(power, x - std::floor(x)) + std::pow(-1, power) * negative_terms;
}

/// Where the incomplete gamma function is decided by a zero or an infinity: 0, 1 or NaN.
double gammainc_limit(double shape, double x) {
  if (!(shape >= 0 && x >= 0) || shape == x) return kNaN;
  return x > shape ? 1 : 0;
}

/// From here on, Eigen's series would need more terms than it takes.
constexpr double kLargeShape = 5e4;

/// The upper function, or with a `side` of -1 the lower, by the first two terms of Temme's uniform expansion.
double gammainc_of_large(double shape, double x, double side) {
  const double m = (x - shape) / shape;
  const bool near = std::abs(m) < 1e-3;
  const double gap = near ? m * m * (0.5 - m * (1.0 / 3 - m * (0.25 - m * (0.2 - m / 6)))) : m - std::log1p(m);
  const double eta = std::copysign(std::sqrt(2 * gap), m);
  const double first = near ? -1.0 / 3 + eta * (1.0 / 12 - eta * 2 / 135) : 1 / m - 1 / eta;
  const double second = near ? -1.0 / 540 - eta / 288 : std::pow(eta, -3) - (1 / m / m + 1 / m + 1.0 / 12) / m;
  const double rest = std::exp(-shape * gap) / std::sqrt(2 * std::numbers::pi * shape) * (first + second / shape);
  return std::erfc(side * eta * std::sqrt(shape / 2)) / 2 + side * rest;
}

bool is_ordinary(double x) { return x > 0 && x < kInfinity; }

}  // namespace

double lgamma(double x) {
  int sign = 0;  // `std::lgamma` would store it in a global.
  return lgamma_r(x, &sign);
}

double polygamma(double n, double x) {
  if (n == 0) return x == 0 ? -1 / x : Eigen::numext::digamma(x);
  return std::pow(-1, n + 1) * std::tgamma(n + 1) * zeta(n + 1, x);
}

double gammainc(double shape, double x) {
  if (!is_ordinary(shape) || !is_ordinary(x)) return gammainc_limit(shape, x);
  return shape > kLargeShape ? gammainc_of_large(shape, x, -1) : Eigen::numext::igamma(shape, x);
}

double gammaincc(double shape, double x) {
  if (!is_ordinary(shape) || !is_ordinary(x)) return 1 - gammainc_limit(shape, x);
  return shape > kLargeShape ? gammainc_of_large(shape, x, 1) : Eigen::numext::igammac(shape, x);
}

double normal_quantile(double p) { return Eigen::numext::ndtri(p); }

double erfinv(double x) {
  const double size = std::abs(x);
  if (!(size <= 1)) return kNaN;
  double y = -normal_quantile((1 - size) / 2) / std::numbers::sqrt2;
  // A step of Newton's method restores the digits that a small `size` lost in the subtraction.
  if (size < 0.5) y -= (std::erf(y) - size) * std::exp(y * y) / (2 * std::numbers::inv_sqrtpi);
  return std::copysign(y, x);
}

double i0e(double x) { return Eigen::numext::bessel_i0e(x); }
double i1e(double x) { return std::copysign(Eigen::numext::bessel_i1e(x), x); }

double unscaled(double scaled, double x) {
  if (std::isinf(x)) return std::copysign(x, scaled);
  // In halves, because the exponential overflows before the product does.
  const double half = std::exp(std::abs(x) / 2);
  return scaled * half * half;
}

}  // namespace sampan::cpu::special
