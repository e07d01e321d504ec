"""Reshaping, joining, splitting and padding."""

import paddle
import paddle.nn.functional as F

from .activate import activate
from .creation import length_of
from .marks import rule

RULES = {
    "layers.squeeze(input, axes, name=None)": "paddle.squeeze(input, axes)",
    "layers.unsqueeze(input, axes, name=None)": "paddle.unsqueeze(input, axes)",
    "layers.transpose(x, perm, name=None)": "paddle.transpose(x, perm)",
    "layers.t(input, name=None)": "paddle.t(input)",
    "layers.expand(x, expand_times, name=None)": "paddle.tile(x, expand_times)",
    "layers.concat(input, axis=0, name=None)": "paddle.concat(input, axis=axis)",
    "layers.stack(x, axis=0)": "paddle.stack(x, axis=axis)",
    "layers.unstack(x, axis=0, num=None)": "paddle.unstack(x, axis=axis, num=num)",
    "layers.split(input, num_or_sections, dim=-1, name=None)": "paddle.split(input, num_or_sections, axis=dim)",
    "layers.reverse(x, axis)": "paddle.flip(x, axis)",
    "layers.flip(input, dims, name=None)": "paddle.flip(input, dims)",
    "layers.roll(input, shifts, dims=None)": "paddle.roll(input, shifts, axis=dims)",
    "layers.pad(x, paddings, pad_value=0.0, name=None)": "F.pad(x, paddings, value=pad_value)",
}


@rule("layers.reshape")
def reshape(x, shape, actual_shape=None, act=None, inplace=False, name=None):
    """Give a tensor another shape, in which 0 keeps a length."""
    if actual_shape is None or paddle.in_dynamic_mode():
        return activate(paddle.reshape(x, shape), act)
    # `actual_shape` is what counts, but the layers that follow must know the last length.
    known = [0] * (len(shape) - 1) + [max(shape[-1], 0)]
    return activate(paddle.reshape(paddle.reshape(x, actual_shape), known), act)


@rule("layers.expand_as")
def expand_as(x, target_tensor, name=None):
    """Repeat a tensor until it has the shape of another."""
    return paddle.tile(x, [length_of(target_tensor, axis) // length_of(x, axis) for axis in range(x.ndim)])


@rule("layers.pad_constant_like")
def pad_constant_like(x, y, pad_value=0.0, name=None):
    """Pad the end of each axis of `y` until it has the shape of `x`."""
    for axis in range(y.ndim):
        shape = [length_of(y, each) for each in range(y.ndim)]
        shape[axis] = length_of(x, axis) - shape[axis]
        if not isinstance(shape[axis], int) or shape[axis]:
            y = paddle.concat([y, paddle.full(shape, pad_value, y.dtype)], axis)
    return y


@rule("layers.pad2d")
def pad2d(input, paddings=[0, 0, 0, 0], mode="constant", pad_value=0.0, data_format="NCHW", name=None):
    """Pad images by the widths at the top, the bottom, the left and the right."""
    if isinstance(paddings, (list, tuple)):
        top, bottom, left, right = paddings
        widths = [left, right, top, bottom]
    else:
        widths = paddle.roll(paddings, 2)
    return F.pad(input, widths, mode="replicate" if mode == "edge" else mode, value=pad_value, data_format=data_format)
