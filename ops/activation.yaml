# The activations that models use most, each with a gradient that takes one pass. The rest are composites.

- op: relu6(Tensor x)
  doc: Limit `x` to the range from 0 to 6.
  dtypes: [float]
  traits: [simd]
  expr: minimum(maximum(x, T(0)), T(6))
  grad:
    x: ramp_grad(grad, out, 6, 1)

- op: hardsigmoid(Tensor x, Scalar slope, Scalar offset)
  doc: Limit `x * slope + offset` to the range from 0 to 1.
  dtypes: [float]
  traits: [simd]
  expr: minimum(maximum(x * slope + offset, T(0)), T(1))
  grad:
    x: ramp_grad(grad, out, 1, slope)

- op: ramp_grad(Tensor upstream, Tensor y, Scalar top, Scalar slope)
  doc: The gradient of a function that rises by `slope` from 0 to `top`, from its result `y`.
  dtypes: [float]
  traits: [simd]
  expr: select(y > T(0), select(y < top, upstream * slope, T(0)), T(0))
  grad:
    upstream: ramp_grad(grad, y, top, slope)
    y: zeros_like(grad)

- op: leaky_relu(Tensor x, Scalar slope)
  doc: Multiply the negative elements by `slope`.
  dtypes: [float]
  traits: [simd]
  expr: select(x > T(0), x, x * slope)
  grad:
    x: leaky_relu_grad(grad, x, slope)

- op: leaky_relu_grad(Tensor upstream, Tensor x, Scalar slope)
  doc: The gradient of `leaky_relu`.
  dtypes: [float]
  traits: [simd]
  expr: select(x < T(0), upstream * slope, upstream)
  grad:
    upstream: leaky_relu_grad(grad, x, slope)
    x: zeros_like(grad)

- op: hardswish(Tensor x)
  doc: Return `x * relu6(x + 3) / 6`.
  dtypes: [float]
  traits: [simd]
  expr: x * (minimum(maximum(x + T(3), T(0)), T(6)) * T(1.0 / 6))
  grad:
    x: hardswish_grad(grad, x)

- op: hardswish_grad(Tensor upstream, Tensor x)
  doc: The gradient of `hardswish`.
  dtypes: [float]
  traits: [simd]
  expr: select(x > T(-3), select(x < T(3), upstream * ((x + T(1.5)) * T(1.0 / 3)), upstream), T(0))
  grad:
    upstream: hardswish_grad(grad, x)
    x: ramp_grad(grad * upstream, x + 3, 6, 1.0 / 3)

- op: elu(Tensor x, Scalar alpha)
  doc: Replace the negative elements with `alpha * expm1(x)`.
  dtypes: [float]
  traits: [simd]
  expr: select(x > T(0), x, alpha * expm1(x))
  grad:
    x: elu_grad(grad, x, alpha)

- op: elu_grad(Tensor upstream, Tensor x, Scalar alpha)
  doc: The gradient of `elu`.
  dtypes: [float]
  traits: [simd]
  expr: select(x > T(0), upstream, upstream * (alpha * exp(x)))
  grad:
    upstream: elu_grad(grad, x, alpha)
    x: fill_where(x > 0, 0, elu_grad(grad * upstream, x, alpha))

- op: softplus(Tensor x, Scalar beta, Scalar threshold)
  doc: Return `log1p(exp(x * beta)) / beta`, or `x` where `x * beta` is above `threshold`.
  dtypes: [float]
  traits: [simd]
  expr: z = x * beta; select(z > threshold, x, (maximum(z, T(0)) + log1p(exp(-abs(z)))) / beta)
  grad:
    x: where(x * beta > threshold, grad, grad * sigmoid(x * beta))

- op: silu(Tensor x)
  doc: Return `x * sigmoid(x)`.
  dtypes: [float]
  traits: [simd]
  expr: x / (T(1) + exp(-x))
  grad:
    x: silu_grad(grad, x)

- op: silu_grad(Tensor upstream, Tensor x)
  doc: The gradient of `silu`.
  dtypes: [float]
  traits: [simd]
  expr: s = T(1) / (T(1) + exp(-x)); upstream * (s + s * (x * (T(1) - s)))
  fuses: upstream * sigmoid(x) + sigmoid_grad(upstream * x, sigmoid(x))

- op: gelu(Tensor x)
  doc: Multiply `x` by the probability that a standard normal draw is below it.
  dtypes: [float]
  traits: [simd]
  expr: x * (T(0.5) * erfc(x * T(-std::numbers::sqrt2 / 2)))
  grad:
    x: gelu_grad(grad, x)

- op: gelu_grad(Tensor upstream, Tensor x)
  doc: The gradient of `gelu`.
  dtypes: [float]
  traits: [simd]
  expr: >-
    z = x * T(-std::numbers::sqrt2 / 2);
    upstream * (T(0.5) * erfc(z) - z * exp(-(z * z)) * T(std::numbers::inv_sqrtpi))
  fuses: unfused_gelu_grad(upstream, x)

- op: gelu_tanh(Tensor x)
  doc: Approximate `gelu` with a hyperbolic tangent.
  dtypes: [float]
  traits: [simd]
  expr: x / (T(1) + exp(-x * T(kGeluSlope) * (T(1) + x * x * T(kGeluCubic))))
  grad:
    x: gelu_tanh_grad(grad, x)

- op: gelu_tanh_grad(Tensor upstream, Tensor x)
  doc: The gradient of `gelu_tanh`.
  dtypes: [float]
  traits: [simd]
  expr: >-
    z = x * T(kGeluSlope); bend = minimum(x * x, T(1e6)) * T(kGeluCubic); s = T(1) / (T(1) + exp(-z * (T(1) + bend)));
    upstream * (s + s * (T(1) - s) * x * T(kGeluSlope) * (T(1) + T(3) * bend))
  fuses: unfused_gelu_tanh_grad(upstream, x)

- op: mish(Tensor x)
  doc: Return `x * tanh(softplus(x))`.
  dtypes: [float]
  traits: [simd]
  expr: e = exp(minimum(x, T(20))); n = e * (e + T(2)); x * (n / (n + T(2)))
  grad:
    x: mish_grad(grad, x)

- op: mish_grad(Tensor upstream, Tensor x)
  doc: The gradient of `mish`.
  dtypes: [float]
  traits: [simd]
  expr: >-
    z = minimum(x, T(21)); e = exp(z); n = e * (e + T(2)); r = T(1) / (n + T(2));
    upstream * (r * (n + T(4) * z * (e * r) * (e + T(1))))
  fuses: unfused_mish_grad(upstream, x)
