# Pooling over one to three axes of space. `paddings` holds what comes before and after each in turn. If `adaptive`,
# `kernel` is the size of the result, and the windows share out the input.

- op: max_pool(Tensor x, int[] kernel, int[] strides, int[] paddings, bool ceil_mode, bool adaptive)
  doc: Return the largest element of each window, or NaN if there is one. The first of several gets the gradient.
  dtypes: [float]
  traits: [widen, channels_last]
  grad:
    x: max_pool_grad(grad, x, out, kernel, strides, paddings, ceil_mode, adaptive)

- op: max_pool_indices(Tensor x, int[] kernel, int[] strides, int[] paddings, bool ceil_mode, bool adaptive)
  doc: Return where in its channel `max_pool` finds each element, counted in row-major order; -1 for an empty window.
  dtypes: [float]
  traits: [widen, channels_last]

- op: >-
    max_pool_grad(Tensor upstream, Tensor x, Tensor y, int[] kernel, int[] strides, int[] paddings, bool ceil_mode,
    bool adaptive)
  doc: The gradient of `max_pool`, given its result `y`.
  dtypes: [float]
  traits: [widen, channels_last]
  fuses: unpool(upstream, max_pool_indices(x, kernel, strides, paddings, ceil_mode, adaptive), x.shape())

- op: avg_pool(Tensor x, int[] kernel, int[] strides, int[] paddings, bool ceil_mode, bool adaptive, bool exclusive)
  doc: Return the mean of each window. If `exclusive`, padding does not count.
  dtypes: [float]
  traits: [widen, channels_last]
  grad:
    x: avg_pool_grad(grad, space_of(x.shape()), kernel, strides, paddings, ceil_mode, adaptive, exclusive)

- op: >-
    avg_pool_grad(Tensor upstream, int[] size, int[] kernel, int[] strides, int[] paddings, bool ceil_mode,
    bool adaptive, bool exclusive)
  doc: The gradient of `avg_pool` by an input whose space has the given `size`.
  dtypes: [float]
  traits: [widen, channels_last]
  grad:
    upstream: avg_pool(grad, kernel, strides, paddings, ceil_mode, adaptive, exclusive)
