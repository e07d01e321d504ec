"""Deformable convolution, and the block of convolution, norm and activation."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from sampan import nn
from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan.nn.functional._window import per_axis
from sampan.tensor._arguments import integers
from sampan.tensor.creation import _positions
from sampan.vision.ops._boxes import expect


def _pair(value: int | Sequence[int], what: str, least: int = 1) -> list[int]:
    if min(pair := per_axis(value, 2, what)) < least:
        raise invalid(f"{what} must be at least {least}, not {value}")
    return pair


def deform_conv2d(
    x: Tensor,
    offset: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: int | Sequence[int] = 1,
    padding: int | Sequence[int] = 0,
    dilation: int | Sequence[int] = 1,
    deformable_groups: int = 1,
    groups: int = 1,
    mask: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """Convolve with each tap moved by an `offset` (y, x), read bilinearly, and scaled by `mask`.

    The channels of those two run over the `deformable_groups` of input channels, and then over the kernel's taps.
    """
    batch, channels, *size = expect(x, "x", None, None, None, None)
    filters, _, *kernel = expect(weight, "weight", None, None, None, None)
    steps, margins, gaps = _pair(stride, "stride"), _pair(padding, "padding", 0), _pair(dilation, "dilation")
    if deformable_groups <= 0 or channels % deformable_groups:
        raise invalid(f"{channels} channels cannot form {deformable_groups} deformable groups")
    rows, columns = ((size[i] + 2 * margins[i] - gaps[i] * (kernel[i] - 1) - 1) // steps[i] + 1 for i in (0, 1))
    images, taps = batch * deformable_groups, math.prod(kernel)
    expect(offset, "offset", batch, deformable_groups * taps * 2, rows, columns)

    # The taps of each result lie side by side, for a convolution that strides over them.
    moves = ops.transpose(ops.reshape(offset, [images, *kernel, 2, rows, columns]), [3, 0, 4, 5, 1, 2])
    dtype = "float64" if offset.itemsize == 8 else "float32"
    down, across = (
        _positions(count, dtype)[:, None] * steps[i] + _positions(kernel[i], dtype) * gaps[i] - margins[i]
        for i, count in enumerate((rows, columns))
    )
    points = ops.stack([moves[1] + across[:, None], moves[0] + down[:, None, :, None]], -1)
    # Zero offsets put the padding exactly one pixel outside, where there is to be no gradient.
    points = ops.reshape(ops.where(points > -1, points, ops.full([], -2, dtype)), [images, rows, columns * taps, 2])
    samples = ops.sample(ops.reshape(x, [images, channels // deformable_groups, *size]), points, [])
    if mask is not None:
        expect(mask, "mask", batch, deformable_groups * taps, rows, columns)
        scales = ops.transpose(ops.reshape(mask, [images, taps, rows, columns]), [0, 2, 3, 1])
        samples = samples * ops.reshape(scales, [images, 1, rows, columns * taps])
    samples = ops.reshape(samples, [batch, channels, rows, columns * taps])
    weight = ops.reshape(weight, [filters, weight.shape[1], 1, taps])
    return ops.conv(samples, weight, bias, [1, taps], [0] * 4, [1, 1], groups)


class DeformConv2D(nn.Layer):
    """Applies `deform_conv2d` with a weight and a bias of its own."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: int | Sequence[int],
        stride: int | Sequence[int] = 1,
        padding: int | Sequence[int] = 0,
        dilation: int | Sequence[int] = 1,
        deformable_groups: int = 1,
        groups: int = 1,
        weight_attr: Any = None,
        bias_attr: Any = None,
    ) -> None:
        super().__init__()
        if weight_attr is False:
            raise invalid("a convolution needs a weight, so weight_attr cannot be False", AssertionError)
        if groups <= 0 or in_channels % groups:
            raise invalid(f"{in_channels} channels cannot form {groups} groups")
        self._weight_attr, self._bias_attr = weight_attr, bias_attr
        self._in_channels, self._out_channels = in_channels, out_channels
        self._deformable_groups, self._groups = deformable_groups, groups
        self._kernel_size, self._stride = _pair(kernel_size, "kernel_size"), _pair(stride, "stride")
        self._padding, self._dilation = _pair(padding, "padding", 0), _pair(dilation, "dilation")
        normal = nn.initializer.Normal(0.0, math.sqrt(2 / (in_channels * math.prod(self._kernel_size))))
        shape = [out_channels, in_channels // groups, *self._kernel_size]
        self.weight = self.create_parameter(shape, attr=weight_attr, default_initializer=normal)
        self.bias = self.create_parameter([out_channels], attr=bias_attr, is_bias=True)

    def forward(self, x: Tensor, offset: Tensor, mask: Tensor | None = None) -> Tensor:
        """Return the convolution of `x`."""
        options = self._stride, self._padding, self._dilation, self._deformable_groups, self._groups
        return deform_conv2d(x, offset, self.weight, self.bias, *options, mask)


class ConvNormActivation(nn.Sequential):
    """A convolution, then a norm and an activation unless they are None.

    By default the padding keeps the size, and there is a bias only if there is no norm.
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Any = 3,
        stride: int | Sequence[int] = 1,
        padding: Any = None,
        groups: int = 1,
        norm_layer: Callable[..., nn.Layer] | None = nn.BatchNorm2D,
        activation_layer: Callable[..., nn.Layer] | None = nn.ReLU,
        dilation: int = 1,
        bias: bool | None = None,
    ) -> None:
        if padding is None:
            halves = [(length - 1) // 2 * dilation for length in integers(kernel_size)]
            padding = halves if len(halves) > 1 else halves[0]
        bias_attr = norm_layer is None if bias is None else bias
        conv = nn.Conv2D(in_channels, out_channels, kernel_size, stride, padding, dilation, groups, bias_attr=bias_attr)
        norm = [norm_layer(out_channels)] if norm_layer else []
        activation = [activation_layer()] if activation_layer else []
        super().__init__(conv, *norm, *activation)
