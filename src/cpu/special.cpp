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
  return is_ordinary(shape) && is_ordinary(x) ? Eigen::numext::igamma(shape, x) : gammainc_limit(shape, x);
}

double gammaincc(double shape, double x) {
  return is_ordinary(shape) && is_ordinary(x) ? Eigen::numext::igammac(shape, x) : 1 - gammainc_limit(shape, x);
}

double erfinv(double x) {
  const double size = std::abs(x);
  if (!(size <= 1)) return kNaN;
  double y = -Eigen::numext::ndtri((1 - size) / 2) / std::numbers::sqrt2;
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
