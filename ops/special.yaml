# Special functions, and the parts of a floating-point number.

- op: lgamma(Tensor x)
  doc: Return the logarithm of the magnitude of the gamma function.
  dtypes: [float]
  traits: [to_float, public]
  expr: T(lgamma(x))
  grad:
    x: grad * polygamma(x, 0)

- op: polygamma(Tensor x, Scalar n)
  doc: Return the derivative of `lgamma` of order `n + 1`.
  dtypes: [float]
  traits: [to_float, cpu_only]
  expr: T(polygamma(n, x))
  grad:
    x: grad * polygamma(x, n.as<double>() + 1)

- op: gammainc(Tensor x, Tensor y)
  doc: Return the probability that a gamma variable of shape `x` is below `y`.
  dtypes: [float]
  traits: [promote, to_float, cpu_only]
  expr: T(gammainc(x, y))
  grad:
    y: grad * gamma_density(x, y)

- op: gammaincc(Tensor x, Tensor y)
  doc: Return the probability that a gamma variable of shape `x` is above `y`.
  dtypes: [float]
  traits: [promote, to_float, cpu_only]
  expr: T(gammaincc(x, y))
  grad:
    y: -grad * gamma_density(x, y)

- op: erfinv(Tensor x)
  doc: Return the number whose error function is `x`.
  dtypes: [float]
  traits: [to_float, public]
  expr: T(erfinv(x))
  grad:
    x: grad * exp(square(out)) / (2 * std::numbers::inv_sqrtpi)

- op: i0(Tensor x)
  doc: Return the modified Bessel function of the first kind and order 0.
  dtypes: [float]
  traits: [to_float, public, cpu_only]
  expr: T(unscaled(i0e(x), x))
  grad: {x: grad * i1(x)}

- op: i0e(Tensor x)
  doc: Return `i0(x) / exp(abs(x))`, which does not overflow.
  dtypes: [float]
  traits: [to_float, public, out_of_place, cpu_only]
  expr: T(i0e(x))
  grad: {x: grad * (i1e(x) - sign(x) * out)}

- op: i1(Tensor x)
  doc: Return the modified Bessel function of the first kind and order 1.
  dtypes: [float]
  traits: [to_float, public, out_of_place, cpu_only]
  expr: T(unscaled(i1e(x), x))
  grad:
    x: grad * (i0(x) - bessel_ratio(out, x))

- op: i1e(Tensor x)
  doc: Return `i1(x) / exp(abs(x))`, which does not overflow.
  dtypes: [float]
  traits: [to_float, public, out_of_place, cpu_only]
  expr: T(i1e(x))
  grad:
    x: grad * (i0e(x) - sign(x) * out - bessel_ratio(out, x))

- op: copysign(Tensor x, Tensor y)
  doc: Return the magnitude of `x` with the sign bit of `y`.
  dtypes: [float]
  traits: [promote]
  expr: std::copysign(x, y)
  grad: {x: grad * sign(x) * sign(out)}

- op: nextafter(Tensor x, Tensor y)
  doc: Return the number that follows `x` in the direction of `y`.
  dtypes: [float32, float64]
  traits: [promote, public, out_of_place]
  expr: std::nextafter(x, y)

- op: exponent(Tensor x)
  doc: Return the power of 2 that brings the magnitude of `x` into [0.5, 1), or 0 if none does.
  dtypes: [float]
  expr: 'x == 0 || !std::isfinite(x) ? T(0) : std::logb(x) + 1'
