# Elementwise arithmetic. docs/adding-an-op.md explains the keys.

- op: add(Tensor x, Tensor y)
  doc: Add `x` and `y`.
  traits: [promote, simd, commutative]
  expr: x + y
  grad: {x: grad, y: grad}

- op: subtract(Tensor x, Tensor y)
  doc: Subtract `y` from `x`.
  dtypes: [int, float, complex]
  traits: [promote, simd]
  expr: x - y
  grad: {x: grad, y: -grad}

- op: multiply(Tensor x, Tensor y)
  doc: Multiply `x` by `y`.
  traits: [promote, simd, commutative, holomorphic, public]
  expr: x * y
  grad: {x: grad * y, y: grad * x}

- op: divide(Tensor x, Tensor y)
  doc: Divide `x` by `y`. Integers give float32.
  traits: [promote, to_float, simd, holomorphic]
  expr: x / y
  grad: {x: grad / y, y: -grad * (x / y / y)}

- op: floor_divide(Tensor x, Tensor y)
  doc: Divide `x` by `y` and round towards minus infinity.
  dtypes: [int, float]
  traits: [promote, public]
  expr: floor_divide(x, y)

- op: remainder(Tensor x, Tensor y)
  doc: Return what is left of `x` after floor division by `y`. It has the sign of `y`.
  dtypes: [int, float]
  traits: [promote, public]
  expr: remainder(x, y)
  grad:
    x: grad
    y: -grad * floor_divide(x, y)

- op: elementwise_pow(Tensor x, Tensor y)
  doc: Raise `x` to the power `y`.
  dtypes: [int, float, complex]
  traits: [promote, holomorphic]
  expr: power(x, y)
  grad:
    x: grad * pow_by_base(x, y)
    y: grad * out * log(fill_where(is_zero(x), 1, x))

- op: pow(Tensor x, Scalar y)
  doc: Raise `x` to a constant power.
  dtypes: [bool, int, float, complex]
  traits: [composite]

- op: maximum(Tensor x, Tensor y)
  doc: Return the larger of `x` and `y`, or NaN if either is. A tie shares the gradient.
  dtypes: [bool, int, float]
  traits: [promote, simd, commutative, public, out_of_place]
  expr: maximum(x, y)
  grad:
    x: grad_of_larger(grad, x, y)
    y: grad_of_larger(grad, y, x)

- op: minimum(Tensor x, Tensor y)
  doc: Return the smaller of `x` and `y`, or NaN if either is. A tie shares the gradient.
  dtypes: [bool, int, float]
  traits: [promote, simd, commutative, public, out_of_place]
  expr: minimum(x, y)
  grad:
    x: grad_of_larger(grad, y, x)
    y: grad_of_larger(grad, x, y)

- op: scale(Tensor x, Scalar factor, Scalar bias)
  doc: Return `x * factor + bias`, in the dtype of `x`.
  traits: [simd]
  expr: x * factor + bias
  grad:
    x: scale_grad(grad, factor)

- op: clip(Tensor x, Scalar low, Scalar high)
  doc: Limit `x` to the range from `low` to `high`.
  dtypes: [int, float]
  traits: [simd]
  expr: minimum(maximum(x, low), high)
  grad:
    x: fill_where(logical_or(x < low, x > high), 0, grad)

- op: neg(Tensor x)
  doc: Negate `x`.
  dtypes: [int, float, complex]
  traits: [simd, public]
  expr: -x
  grad: {x: -grad}

- op: abs(Tensor x)
  doc: Return the magnitude of `x`.
  dtypes: [int, float, complex]
  traits: [simd, real_result, public]
  expr: abs(x)
  grad: {x: grad * sign(x)}

- op: sign(Tensor x)
  doc: Return `x` over its magnitude, or 0 where `x` is 0.
  dtypes: [int, float, complex]
  traits: [simd, public, out_of_place]
  expr: sign(x)
  grad:
    x: sign_grad(grad, x)

- op: square(Tensor x)
  doc: Multiply `x` by itself.
  dtypes: [int, float, complex]
  traits: [simd, holomorphic, public]
  expr: x * x
  grad: {x: grad * x * 2}

- op: reciprocal(Tensor x)
  doc: Return `1 / x`.
  traits: [to_float, simd, holomorphic, public]
  expr: T(1) / x
  grad: {x: -grad * square(out)}

- op: floor(Tensor x)
  doc: Round `x` towards minus infinity.
  dtypes: [int, float]
  traits: [simd, public]
  expr: floor(x)
  grad: {x: zeros_like(grad)}

- op: ceil(Tensor x)
  doc: Round `x` towards plus infinity.
  dtypes: [int, float]
  traits: [simd, public]
  expr: ceil(x)
  grad: {x: zeros_like(grad)}

- op: trunc(Tensor x)
  doc: Round `x` towards zero.
  dtypes: [int, float]
  traits: [simd]
  expr: trunc(x)
  grad: {x: zeros_like(grad)}

- op: round(Tensor x)
  doc: Round `x` to the nearest whole number, and a tie to the even one.
  dtypes: [int, float]
  traits: [simd]
  expr: round(x)
  grad: {x: zeros_like(grad)}

- op: conj(Tensor x)
  doc: Return the complex conjugate of `x`.
  dtypes: [int, float, complex]
  traits: [public, out_of_place]
  expr: conj(x)
  grad: {x: conj(grad)}

- op: real(Tensor x)
  doc: Return the real part of `x`.
  dtypes: [float, complex]
  traits: [real_result, public, out_of_place]
  expr: std::real(x)
  grad: {x: grad}

- op: imag(Tensor x)
  doc: Return the imaginary part of `x`.
  dtypes: [complex]
  traits: [real_result, public, out_of_place]
  expr: std::imag(x)
  grad:
    x: make_complex(zeros_like(grad), grad)

- op: make_complex(Tensor x, Tensor y)
  doc: Return the complex numbers with real part `x` and imaginary part `y`.
  dtypes: [float32, float64]
  traits: [promote, complex_result]
  expr: std::complex<T>(x, y)
  grad: {x: real(grad), y: imag(grad)}

- op: gcd(Tensor x, Tensor y)
  doc: Return the greatest common divisor of `x` and `y`.
  dtypes: [int]
  traits: [promote, commutative, public]
  expr: gcd(magnitude(x), magnitude(y))
