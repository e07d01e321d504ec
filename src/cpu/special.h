#pragma once

/// Special functions, out of line and in double precision only. Outside its domain, each gives NaN.
namespace sampan::cpu::special {

double lgamma(double x);
double polygamma(double n, double x);
double gammainc(double shape, double x);
double gammaincc(double shape, double x);
/// The x below which a standard normal draw falls with probability `p`.
double normal_quantile(double p);
double erfinv(double x);
double i0e(double x);
double i1e(double x);
/// A Bessel function at `x`, from its exponentially scaled value.
double unscaled(double scaled, double x);

}  // namespace sampan::cpu::special
