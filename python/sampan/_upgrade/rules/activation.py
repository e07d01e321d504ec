"""Activations."""

import paddle
import paddle.nn.functional as F

from .marks import rule

RULES = {
    "layers.relu(x, name=None)": "F.relu(x)",
    "layers.sigmoid(x, name=None)": "F.sigmoid(x)",
    "layers.tanh(x, name=None)": "paddle.tanh(x)",
    "layers.logsigmoid(x, name=None)": "F.log_sigmoid(x)",
    "layers.softplus(x, name=None)": "F.softplus(x)",
    "layers.softsign(x, name=None)": "F.softsign(x)",
    "layers.tanh_shrink(x, name=None)": "F.tanhshrink(x)",
    "layers.brelu(x, t_min=0.0, t_max=24.0, name=None)": "F.hardtanh(x, t_min, t_max)",
    "layers.elu(x, alpha=1.0, name=None)": "F.elu(x, alpha=alpha)",
    "layers.gelu(x, approximate=False)": "F.gelu(x, approximate=approximate)",
    "layers.leaky_relu(x, alpha=0.02, name=None)": "F.leaky_relu(x, negative_slope=alpha)",
    "layers.hard_sigmoid(x, slope=0.2, offset=0.5, name=None)": "F.hardsigmoid(x, slope=slope, offset=offset)",
    "layers.soft_relu(x, threshold=40.0, name=None)": "F.softplus(paddle.clip(x, -threshold, threshold))",
    "layers.stanh(x, scale_a=0.67, scale_b=1.7159, name=None)": "paddle.stanh(x, scale_a=scale_a, scale_b=scale_b)",
    "layers.maxout(x, groups, name=None, axis=1)": "F.maxout(x, groups, axis=axis)",
    "layers.softmax(input, use_cudnn=False, name=None, axis=-1)": "F.softmax(input, axis=axis)",
}


@rule("layers.log_softmax")
def log_softmax(input, axis=None, dtype=None, name=None):
    """Return the logarithm of the softmax, by default along the last axis."""
    return F.log_softmax(input, axis=-1 if axis is None else axis, dtype=dtype)


@rule("layers.hard_shrink")
def hard_shrink(x, threshold=None):
    """Zero the elements that are within the threshold of zero."""
    return F.hardshrink(x, threshold=0.5 if threshold is None else threshold)


@rule("layers.softshrink")
def softshrink(x, alpha=None):
    """Move each element toward zero by `alpha`."""
    return F.softshrink(x, threshold=0.5 if alpha is None else alpha)


@rule("layers.thresholded_relu")
def thresholded_relu(x, threshold=None):
    """Zero the elements that do not exceed the threshold."""
    return F.thresholded_relu(x, threshold=1.0 if threshold is None else threshold)


@rule("layers.relu6")
def relu6(x, threshold=6.0, name=None):
    """Clip to the range from 0 to the threshold."""
    return F.relu6(x) if threshold == 6 else F.hardtanh(x, 0.0, threshold)


@rule("layers.hard_swish")
def hard_swish(x, threshold=6.0, scale=6.0, offset=3.0, name=None):
    """Multiply by a ramp."""
    if threshold == 6 and scale == 6 and offset == 3:
        return F.hardswish(x)
    return x * F.hardtanh(x + offset, 0.0, threshold) / scale


@rule("layers.swish")
def swish(x, beta=1.0, name=None):
    """Multiply by the sigmoid."""
    del beta  # Paddle 1.x ignored it.
    return F.swish(x)


@rule("layers.mish")
def mish(x, threshold=20, name=None):
    """Multiply by the tanh of the softplus, taken as x above the threshold and as exp(x) below its negative."""
    if threshold is None or threshold >= 20:
        return F.mish(x)
    low = paddle.exp(paddle.clip(x, max=0.0))
    return x * paddle.tanh(paddle.where(x < -threshold, low, F.softplus(x, threshold=threshold)))


@rule("layers.selu")
def selu(x, scale=None, alpha=None, name=None):
    """Apply a scaled ELU."""
    if scale is None and alpha is None:
        return F.selu(x)
    return (1.0507009873554805 if scale is None else scale) * F.elu(x, 1.6732632423543772 if alpha is None else alpha)
