# Elementwise transcendental functions.

- op: exp(Tensor x)
  doc: Raise e to the power `x`.
  traits: [to_float, simd, holomorphic, public]
  expr: exp(x)
  grad: {x: grad * out}

- op: expm1(Tensor x)
  doc: Return `exp(x) - 1`, accurately near 0.
  traits: [to_float, simd, holomorphic, public]
  expr: expm1(x)
  grad: {x: grad * exp(x)}

- op: log(Tensor x)
  doc: Return the natural logarithm of `x`.
  traits: [to_float, simd, holomorphic, public]
  expr: log(x)
  grad: {x: grad / x}

- op: log1p(Tensor x)
  doc: Return `log(1 + x)`, accurately near 0.
  traits: [to_float, simd, holomorphic, public]
  expr: log1p(x)
  grad: {x: grad / (x + 1)}

- op: log2(Tensor x)
  doc: Return the base-2 logarithm of `x`.
  traits: [to_float, holomorphic, public]
  expr: log2(x)
  grad:
    x: grad / (x * std::numbers::ln2)

- op: log10(Tensor x)
  doc: Return the base-10 logarithm of `x`.
  traits: [to_float, holomorphic, public]
  expr: std::log10(x)
  grad:
    x: grad / (x * std::numbers::ln10)

- op: sqrt(Tensor x)
  doc: Return the square root of `x`.
  traits: [to_float, simd, holomorphic, public]
  expr: sqrt(x)
  grad: {x: grad / (out * 2)}

- op: rsqrt(Tensor x)
  doc: Return one over the square root of `x`.
  traits: [to_float, simd, holomorphic, public]
  expr: T(1) / sqrt(x)
  grad: {x: grad * out * square(out) * -0.5}

- op: sin(Tensor x)
  doc: Return the sine of `x`.
  traits: [to_float, simd, holomorphic, public]
  expr: sin(x)
  grad: {x: grad * cos(x)}

- op: cos(Tensor x)
  doc: Return the cosine of `x`.
  traits: [to_float, simd, holomorphic, public]
  expr: cos(x)
  grad: {x: -grad * sin(x)}

- op: tan(Tensor x)
  doc: Return the tangent of `x`.
  traits: [to_float, holomorphic, public]
  expr: std::tan(x)
  grad: {x: grad * (square(out) + 1)}

- op: asin(Tensor x)
  doc: Return the inverse sine of `x`.
  traits: [to_float, holomorphic, public]
  expr: std::asin(x)
  grad: {x: grad * rsqrt(1 - square(x))}

- op: acos(Tensor x)
  doc: Return the inverse cosine of `x`.
  traits: [to_float, holomorphic, public]
  expr: std::acos(x)
  grad: {x: -grad * rsqrt(1 - square(x))}

- op: atan(Tensor x)
  doc: Return the inverse tangent of `x`.
  traits: [to_float, holomorphic, public]
  expr: std::atan(x)
  grad: {x: grad / (square(x) + 1)}

- op: sinh(Tensor x)
  doc: Return the hyperbolic sine of `x`.
  traits: [to_float, holomorphic, public]
  expr: std::sinh(x)
  grad: {x: grad * cosh(x)}

- op: cosh(Tensor x)
  doc: Return the hyperbolic cosine of `x`.
  traits: [to_float, holomorphic, public]
  expr: std::cosh(x)
  grad: {x: grad * sinh(x)}

- op: tanh(Tensor x)
  doc: Return the hyperbolic tangent of `x`.
  traits: [to_float, simd, holomorphic, public]
  expr: tanh(x)
  grad:
    x: tanh_grad(grad, out)

- op: asinh(Tensor x)
  doc: Return the inverse hyperbolic sine of `x`.
  traits: [to_float, holomorphic, public]
  expr: std::asinh(x)
  grad: {x: grad * rsqrt(square(x) + 1)}

- op: acosh(Tensor x)
  doc: Return the inverse hyperbolic cosine of `x`.
  traits: [to_float, holomorphic, public]
  expr: std::acosh(x)
  grad: {x: grad * rsqrt(x - 1) * rsqrt(x + 1)}

- op: atanh(Tensor x)
  doc: Return the inverse hyperbolic tangent of `x`.
  traits: [to_float, holomorphic, public]
  expr: std::atanh(x)
  grad: {x: grad / (1 - square(x))}

- op: sigmoid(Tensor x)
  doc: Return `1 / (1 + exp(-x))`.
  traits: [to_float, simd, holomorphic, public]
  expr: T(1) / (T(1) + exp(-x))
  grad:
    x: sigmoid_grad(grad, out)

- op: erf(Tensor x)
  doc: Return the error function of `x`.
  dtypes: [float]
  traits: [to_float, simd, public]
  expr: erf(x)
  grad:
    x: grad * exp(-square(x)) * (2 * std::numbers::inv_sqrtpi)

- op: atan2(Tensor x, Tensor y)
  doc: Return the angle of the point whose ordinate is `x` and whose abscissa is `y`.
  dtypes: [float]
  traits: [promote, to_float]
  expr: std::atan2(x, y)
  grad:
    x: grad * y / (square(x) + square(y))
    y: -grad * x / (square(x) + square(y))

- op: tanh_grad(Tensor upstream, Tensor y)
  doc: The gradient of `tanh`, from its result `y`.
  dtypes: [float, complex]
  traits: [simd, holomorphic]
  expr: upstream * (T(1) - y * y)
  grad:
    upstream: tanh_grad(grad, y)
    y: grad * upstream * y * -2

- op: sigmoid_grad(Tensor upstream, Tensor y)
  doc: The gradient of `sigmoid`, from its result `y`.
  dtypes: [float, complex]
  traits: [simd, holomorphic]
  expr: upstream * y * (T(1) - y)
  grad:
    upstream: sigmoid_grad(grad, y)
    y: grad * upstream * scale(y, -2, 1)
