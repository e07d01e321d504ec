# Ops that make a tensor from numbers.

- op: full(int[] shape, Scalar value, DType dtype)
  doc: Return a tensor whose every element is `value`.
  rule: created(shape, dtype)

- op: arange(Scalar start, Scalar end, Scalar step, DType dtype)
  doc: Count from `start` in steps of `step`, stopping before `end`.
  dtypes: [int, float]

- op: linspace(float start, float stop, int count, DType dtype)
  doc: Return `count` evenly spaced numbers from `start` to `stop`, both included.
  dtypes: [int, float]
  rule: created({count}, dtype)
