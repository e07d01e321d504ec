# Building blocks of networks. A fused op runs its composite when it is itself differentiated.

- op: relu(Tensor x)
  doc: Replace negative elements with 0.
  dtypes: [int, float]
  traits: [simd]
  expr: select(x < T(0), T(0), x)
  grad:
    x: relu_grad(grad, out)

- op: relu_grad(Tensor upstream, Tensor y)
  doc: The gradient of `relu`, from its result `y`.
  dtypes: [float]
  traits: [simd]
  expr: select(y > T(0), upstream, T(0))
  grad:
    upstream: relu_grad(grad, y)
    y: zeros_like(grad)

- op: apply_mask(Tensor x, Tensor mask)
  doc: Multiply `x` by a constant `mask`. Where that is 0 the result is 0, even for NaN.
  dtypes: [float]
  traits: [simd]
  expr: select(mask == T(0), T(0), x * mask)
  grad:
    x: apply_mask(grad, mask)

- op: softmax(Tensor x, int axis=-1)
  doc: Turn scores along `axis` into probabilities.
  dtypes: [float]
  traits: [widen, keeps_layout]
  rule: along_axis(x, axis)
  grad:
    x: softmax_grad(grad, out, axis)

- op: softmax_grad(Tensor upstream, Tensor y, int axis)
  doc: The gradient of `softmax`, from its result `y`.
  dtypes: [float]
  traits: [widen, keeps_layout]
  rule: along_axis(upstream, y, axis)
  fuses: y * (upstream - sum(upstream * y, {axis}, true))

- op: log_softmax(Tensor x, int axis=-1)
  doc: Turn scores along `axis` into the logarithms of probabilities.
  dtypes: [float]
  traits: [widen, keeps_layout]
  rule: along_axis(x, axis)
  grad:
    x: log_softmax_grad(grad, out, axis)

- op: log_softmax_grad(Tensor upstream, Tensor y, int axis)
  doc: The gradient of `log_softmax`, from its result `y`.
  dtypes: [float]
  traits: [widen, keeps_layout]
  rule: along_axis(upstream, y, axis)
  fuses: upstream - exp(y) * sum(upstream, {axis}, true)

- op: softmax_cross_entropy(Tensor logits, Tensor label, int ignore_index=-100)
  doc: Return minus the log-probability of each int64 `label` along the last axis, or 0 for `ignore_index`.
  dtypes: [float]
  traits: [dense, widen]
  grad:
    logits: softmax_cross_entropy_grad(grad, logits, label, ignore_index)

- op: softmax_cross_entropy_grad(Tensor upstream, Tensor logits, Tensor label, int ignore_index)
  doc: The gradient of `softmax_cross_entropy`.
  dtypes: [float]
  traits: [dense, widen]
  fuses: unfused_cross_entropy_grad(upstream, logits, label, ignore_index)
