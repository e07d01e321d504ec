# Each norm gives `(x - mean) / sqrt(variance + epsilon) * weight + bias`. Channels are axis 1.

- op: batch_moments(Tensor x) -> mean, variance
  doc: Return the mean and the biased variance of each channel.
  dtypes: [float]
  traits: [widen]

- op: >-
    batch_norm(Tensor x, Tensor mean, Tensor variance, Tensor? weight, Tensor? bias, float epsilon, bool own_moments)
  doc: Normalise each channel. With `own_moments` they are `batch_moments(x)`, and the gradient of `x` allows for that.
  dtypes: [float]
  traits: [widen, channels_last]
  grad:
    x, weight, bias: batch_norm_grad(grad, x, mean, variance, weight, epsilon, own_moments)

- op: >-
    batch_norm_grad(Tensor upstream, Tensor x, Tensor mean, Tensor variance, Tensor? weight, float epsilon,
    bool own_moments) -> x_grad, weight_grad, bias_grad
  doc: The gradients of `batch_norm`.
  dtypes: [float]
  traits: [widen, channels_last]
  fuses: unfused_batch_norm_grad(upstream, x, mean, variance, weight, epsilon, own_moments)

- op: group_norm(Tensor x, Tensor? weight, Tensor? bias, int groups, float epsilon)
  doc: Normalise each group of channels in each sample.
  dtypes: [float]
  traits: [widen, channels_last]
  grad:
    x, weight, bias: group_norm_grad(grad, x, weight, groups, epsilon)

- op: >-
    group_norm_grad(Tensor upstream, Tensor x, Tensor? weight, int groups, float epsilon)
    -> x_grad, weight_grad, bias_grad
  doc: The gradients of `group_norm`.
  dtypes: [float]
  traits: [widen, channels_last]
  fuses: unfused_group_norm_grad(upstream, x, weight, groups, epsilon)

- op: layer_norm(Tensor x, Tensor? weight, Tensor? bias, float epsilon, bool centre=true)
  doc: Normalise along the last axis. Without `centre` the mean is taken to be 0, which is RMS normalisation.
  dtypes: [float]
  traits: [dense, widen]
  grad:
    x, weight, bias: layer_norm_grad(grad, x, weight, epsilon, centre)

- op: >-
    layer_norm_grad(Tensor upstream, Tensor x, Tensor? weight, float epsilon, bool centre)
    -> x_grad, weight_grad, bias_grad
  doc: The gradients of `layer_norm`.
  dtypes: [float]
  traits: [dense, widen]
  fuses: unfused_layer_norm_grad(upstream, x, weight, epsilon, centre)
