# Comparisons, logic and selection.

- op: equal(Tensor x, Tensor y)
  doc: Test whether `x` equals `y`.
  traits: [promote, bool_result, commutative]
  expr: x == y

- op: not_equal(Tensor x, Tensor y)
  doc: Test whether `x` differs from `y`.
  traits: [promote, bool_result, commutative, public, out_of_place]
  expr: x != y

- op: less_than(Tensor x, Tensor y)
  doc: Test whether `x` is less than `y`.
  dtypes: [bool, int, float]
  traits: [promote, bool_result, public, out_of_place]
  expr: x < y

- op: less_equal(Tensor x, Tensor y)
  doc: Test whether `x` is at most `y`.
  dtypes: [bool, int, float]
  traits: [promote, bool_result, public, out_of_place]
  expr: x <= y

- op: greater_than(Tensor x, Tensor y)
  doc: Test whether `x` is greater than `y`.
  dtypes: [bool, int, float]
  traits: [promote, bool_result, public, out_of_place]
  expr: x > y

- op: greater_equal(Tensor x, Tensor y)
  doc: Test whether `x` is at least `y`.
  dtypes: [bool, int, float]
  traits: [promote, bool_result, public, out_of_place]
  expr: x >= y

- op: logical_and(Tensor x, Tensor y)
  doc: Test whether both `x` and `y` are non-zero.
  traits: [promote, bool_result, commutative, public]
  expr: x != T(0) && y != T(0)

- op: logical_or(Tensor x, Tensor y)
  doc: Test whether `x` or `y` is non-zero.
  traits: [promote, bool_result, commutative, public]
  expr: x != T(0) || y != T(0)

- op: logical_xor(Tensor x, Tensor y)
  doc: Test whether just one of `x` and `y` is non-zero.
  traits: [promote, bool_result, commutative, public]
  expr: (x != T(0)) != (y != T(0))

- op: logical_not(Tensor x)
  doc: Test whether `x` is zero.
  traits: [bool_result, public]
  expr: x == T(0)

- op: bitwise_and(Tensor x, Tensor y)
  doc: Keep the bits that are set in both `x` and `y`.
  dtypes: [bool, int]
  traits: [promote, commutative, public, positional_out]
  expr: x & y

- op: bitwise_or(Tensor x, Tensor y)
  doc: Keep the bits that are set in `x` or `y`.
  dtypes: [bool, int]
  traits: [promote, commutative, public, positional_out]
  expr: x | y

- op: bitwise_xor(Tensor x, Tensor y)
  doc: Keep the bits that are set in just one of `x` and `y`.
  dtypes: [bool, int]
  traits: [promote, commutative, public, positional_out]
  expr: x ^ y

- op: bitwise_not(Tensor x)
  doc: Flip every bit of `x`.
  dtypes: [bool, int]
  traits: [public, positional_out]
  expr: x ^ T(-1)

- op: shift_left(Tensor x, Tensor y)
  doc: Move the bits of `x` up by `y` places. A count below 0 moves them all out.
  dtypes: [int]
  traits: [promote]
  expr: 'is_shift(y) ? x << y : 0'

- op: shift_right(Tensor x, Tensor y, Scalar keep_sign)
  doc: Move the bits of `x` down by `y` places, filling with its sign or with 0. A count below 0 moves them all out.
  dtypes: [int]
  traits: [promote]
  expr: shift_right(x, y, keep_sign != 0)

- op: isnan(Tensor x)
  doc: Test whether `x` is NaN.
  traits: [bool_result, public, out_of_place]
  expr: is_nan(x)

- op: isinf(Tensor x)
  doc: Test whether `x` is infinite.
  traits: [bool_result, public, out_of_place]
  expr: std::isinf(std::real(x)) || std::isinf(std::imag(x))

- op: isfinite(Tensor x)
  doc: Test whether `x` is neither infinite nor NaN.
  traits: [bool_result, public, out_of_place]
  expr: std::isfinite(std::real(x)) && std::isfinite(std::imag(x))

- op: where(Tensor condition, Tensor x, Tensor y)
  doc: Take `x` where `condition` holds, and `y` elsewhere.
  dtypes: [bool]
  traits: [keeps_layout]
  grad:
    x: fill_where(logical_not(condition), 0, grad)
    y: fill_where(condition, 0, grad)

- op: require_all(Tensor condition, str message) -> void
  doc: Raise InvalidArgument with `message` unless every element is true. Unlike a test in Python, a graph can hold it.
  dtypes: [bool]
  traits: [dense]
  rule: static_cast<void>(condition)
