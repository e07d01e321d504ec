# Convolution over one to three axes of space. `paddings` holds what comes before and after each in turn. The three ops
# are each other's gradients.

- op: conv(Tensor x, Tensor weight, Tensor? bias, int[] strides, int[] paddings, int[] dilations, int groups=1)
  doc: Slide `weight`, of shape [out, in / groups, kernel...], over `x`, of shape [batch, in, space...].
  dtypes: [float]
  traits: [widen, channels_last]
  grad:
    x: conv_transpose(grad, weight, {}, space_of(x.shape()), strides, paddings, dilations, groups)
    weight: conv_weight_grad(grad, x, space_of(weight.shape()), strides, paddings, dilations, groups)
    bias: sum_by_channel(grad)

- op: >-
    conv_transpose(Tensor x, Tensor weight, Tensor? bias, int[] size, int[] strides, int[] paddings, int[] dilations,
    int groups=1)
  doc: Apply the transpose of the `conv` that takes space of the given `size` to that of `x`.
  dtypes: [float]
  traits: [widen, channels_last]
  grad:
    x: crop_space(conv(grad, weight, {}, strides, paddings, dilations, groups), x.shape())
    weight: conv_weight_grad(x, grad, space_of(weight.shape()), strides, paddings, dilations, groups)
    bias: sum_by_channel(grad)

- op: >-
    conv_weight_grad(Tensor upstream, Tensor x, int[] kernel, int[] strides, int[] paddings, int[] dilations,
    int groups)
  doc: The gradient of `conv` by its weight.
  dtypes: [float]
  traits: [widen]
  grad:
    upstream: crop_space(conv(x, grad, {}, strides, paddings, dilations, groups), upstream.shape())
    x: conv_transpose(upstream, grad, {}, space_of(x.shape()), strides, paddings, dilations, groups)
