# Padding, resizing and sampling. Each is linear in `x`, and each `_grad` op is the transpose of its namesake.

- op: pad(Tensor x, int[] paddings, str mode, Scalar value=0)
  doc: Extend each axis by a pair of `paddings`, or crop it if they are negative, in `mode` constant, reflect, replicate or circular.
  traits: [keeps_layout]
  grad:
    x: pad_grad(grad, x.shape(), paddings, mode)

- op: >-
    interpolate(Tensor x, int[] size, str mode, bool align_corners, int align_mode, bool antialias, float scale_d=0,
    float scale_h=0, float scale_w=0)
  doc: Resize the axes after the first two, in `mode` nearest, linear or cubic. A scale of 0 is the ratio of the lengths.
  dtypes: [float]
  traits: [widen, keeps_layout]
  grad:
    x: interpolate_grad(grad, space_of(x.shape()), mode, align_corners, align_mode, antialias, scale_d, scale_h, scale_w)

- op: >-
    interpolate_grad(Tensor upstream, int[] size, str mode, bool align_corners, int align_mode, bool antialias,
    float scale_d, float scale_h, float scale_w)
  doc: The gradient of `interpolate`, for an input whose last axes have the lengths `size`.
  dtypes: [float]
  traits: [widen, keeps_layout]
  rule: rules::interpolate(upstream, size, mode, align_corners, align_mode, antialias, scale_d, scale_h, scale_w)
  grad:
    upstream: >-
      interpolate(grad, space_of(upstream.shape()), mode, align_corners, align_mode, antialias, scale_d, scale_h,
      scale_w)

- op: sample(Tensor x, Tensor points, int[] slopes={})
  doc: Interpolate images linearly, with zeros outside, at points [batch, ..., (x, y, z)] in pixels. Or give the derivative by the coordinates `slopes`.
  dtypes: [float]
  traits: [widen, channels_last, cpu_only]
  grad:
    x: sample_grad(grad, points, space_of(x.shape()), slopes)
    points: sample_grad_points(grad, x, points, slopes)

- op: sample_grad(Tensor upstream, Tensor points, int[] size, int[] slopes)
  doc: The gradient of `sample` for images of the given `size`.
  dtypes: [float]
  traits: [widen, channels_last, cpu_only]
  grad:
    upstream: sample(grad, points, slopes)
    points: sample_grad_points(upstream, grad, points, slopes)
