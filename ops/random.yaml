# Random draws. All but dropout and binomial follow Paddle's stream. A `seed` other than 0 selects a stream of its own.

- op: uniform(int[] shape, DType dtype, float low, float high, int seed=0)
  doc: Draw evenly from `low` up to `high`.
  dtypes: [float]
  traits: [random, widen]
  rule: created(shape, dtype)

- op: gaussian(int[] shape, DType dtype, float mean, float stddev, int seed=0)
  doc: Draw from a normal distribution.
  dtypes: [float]
  traits: [random, widen]
  rule: created(shape, dtype)

- op: truncated_gaussian(int[] shape, DType dtype, float mean, float stddev, float low, float high, int seed=0)
  doc: Draw from the part of a normal distribution between `low` and `high`.
  dtypes: [float]
  traits: [random, widen]

- op: randint(int[] shape, DType dtype, int low, int high)
  doc: Draw whole numbers evenly from `low` up to, but not including, `high`.
  dtypes: [int32, int64]
  traits: [random]

- op: randperm(int n, DType dtype)
  doc: Return the numbers from 0 to `n - 1` in a random order.
  dtypes: [int32, int64, float32, float64]
  traits: [random]
  rule: created({n}, dtype)

- op: bernoulli(Tensor x)
  doc: Draw 1 with probability `x`, and 0 otherwise.
  dtypes: [float]
  traits: [random, dense, widen]
  rule: x.spec()

- op: multinomial(Tensor x, int count, bool replacement)
  doc: Draw `count` positions along the last axis, in proportion to the weights `x`.
  dtypes: [float]
  traits: [random, dense, widen]

- op: dropout_mask(int[] shape, DType dtype, float p, float kept)
  doc: Draw 0 with probability `p`, and `kept` otherwise.
  dtypes: [float]
  traits: [random, widen]

- op: poisson(Tensor x)
  doc: Draw from Poisson distributions with the rates `x`.
  dtypes: [float]
  traits: [random, dense, widen, cpu_only]
  rule: x.spec()

- op: standard_gamma(Tensor x)
  doc: Draw from gamma distributions with the shapes `x` and a scale of 1.
  dtypes: [float]
  traits: [random, dense, widen, cpu_only]
  rule: x.spec()

- op: binomial(Tensor count, Tensor p)
  doc: Draw how many of `count` trials succeed, each with probability `p`.
  dtypes: [float64]
  traits: [random, dense, cpu_only]
