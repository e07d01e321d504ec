"""Convolutions over one, two and three axes, and their transposes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan._tracing import fails
from sampan.nn.functional._window import (
    CHANNELS_FIRST,
    Ints,
    Padding,
    channels_first,
    channels_last,
    is_channels_last,
    lengths,
    named,
    per_axis,
    same_sides,
    sides,
)
from sampan.tensor._define import aliases

__all__ = ["conv1d", "conv1d_transpose", "conv2d", "conv2d_transpose", "conv3d", "conv3d_transpose"]


def _geometry(
    rank: int, x: Tensor, weight: Tensor, stride: Ints, padding: Padding, dilation: Ints, last: bool
) -> tuple[list[int], list[int], list[int]]:
    """Return the strides, paddings and dilations for a channels-first `x`."""
    strides, dilations = per_axis(stride, rank, "stride"), per_axis(dilation, rank, "dilation")
    if (paddings := sides(padding, rank, last)) is None:
        # Paddle drops the dilation with 'SAME', and models were trained that way.
        return strides, same_sides(x, lengths(weight, rank, "weight"), strides), [1] * rank
    return strides, paddings, dilations


def _per_channel(bias: Tensor | None, channels: int) -> Tensor | None:
    """Accept one bias for all channels, or one that is shaped to broadcast."""
    if bias is None or (bias.ndim == 1 and bias._count != 1):
        return bias
    return ops.broadcast_to(ops.flatten(bias, 0, -1), [channels])


def _convolve(
    rank: int,
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Ints,
    padding: Padding,
    dilation: Ints,
    groups: int,
    last: bool,
) -> Tensor:
    x = channels_first(x) if last else x
    result = ops.conv(x, weight, bias, *_geometry(rank, x, weight, stride, padding, dilation, last), groups)
    return channels_last(result) if last else result


def _convolve_transposed(
    rank: int,
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Ints,
    padding: Padding,
    output_padding: Ints,
    dilation: Ints,
    groups: int,
    output_size: Ints | None,
    data_format: str,
) -> Tensor:
    x = channels_first(x) if (last := is_channels_last(data_format, rank)) else x
    strides, paddings, dilations = _geometry(rank, x, weight, stride, padding, dilation, last)
    inputs, kernel = lengths(x, rank), lengths(weight, rank, "weight")
    least = [
        (inputs[i] - 1) * strides[i] + (kernel[i] - 1) * dilations[i] + 1 - paddings[2 * i] - paddings[2 * i + 1]
        for i in range(rank)
    ]
    extra = per_axis(output_padding, rank, "output_padding")
    if output_size is None:
        size = [length + more for length, more in zip(least, extra, strict=True)]
        if any(extra) and not all(0 <= extra[i] < max(strides[i], dilations[i]) for i in range(rank)):
            raise invalid(f"output_padding {extra} must be below the stride {strides} or the dilation {dilations}")
    elif any(extra):
        raise invalid(f"give output_size or output_padding, but they are {output_size} and {output_padding}")
    else:
        size = per_axis(output_size, rank, "output_size")
        if any(
            fails((size[i] >= least[i]) & (size[i] < least[i] + strides[i]), "output_size must suit the input")
            for i in range(rank)
        ):
            raise invalid(f"output_size {size} must be at least {least}, and exceed it by less than {strides}")
    bias = _per_channel(bias, weight.shape[1] * groups)
    result = ops.conv_transpose(x, weight, bias, size, strides, paddings, dilations, groups)
    return channels_last(result) if last else result


def _conv(rank: int) -> Callable[..., Tensor]:
    def conv(
        x: Tensor,
        weight: Tensor,
        bias: Tensor | None = None,
        stride: Ints = 1,
        padding: Padding = 0,
        dilation: Ints = 1,
        groups: int = 1,
        data_format: str = CHANNELS_FIRST[rank],
        name: str | None = None,
    ) -> Tensor:
        """Slide the filters `weight`, of shape `[out, in / groups, *kernel]`, over `x`.

        `padding` is 'SAME', 'VALID', a number, one or two numbers for each spatial axis, or a pair for every axis.
        """
        lengths(weight, rank, "weight")
        bias = _per_channel(bias, weight.shape[0])
        return _convolve(rank, x, weight, bias, stride, padding, dilation, groups, is_channels_last(data_format, rank))

    return aliases(x="input")(named(conv, f"conv{rank}d"))


def _conv_transpose(rank: int) -> Callable[..., Tensor]:
    def conv_transpose(
        x: Tensor,
        weight: Tensor,
        bias: Tensor | None = None,
        stride: Ints = 1,
        padding: Padding = 0,
        output_padding: Ints = 0,
        groups: int = 1,
        dilation: Ints = 1,
        output_size: Ints | None = None,
        data_format: str = CHANNELS_FIRST[rank],
        name: str | None = None,
    ) -> Tensor:
        """Spread `x` through the filters `weight`, of shape `[in, out / groups, *kernel]`.

        Several sizes convolve to that of `x`. `output_padding` or `output_size` picks one other than the least.
        """
        return _convolve_transposed(
            rank, x, weight, bias, stride, padding, output_padding, dilation, groups, output_size, data_format
        )

    return named(conv_transpose, f"conv{rank}d_transpose")


conv1d, conv2d, conv3d = map(_conv, (1, 2, 3))
conv1d_transpose, conv3d_transpose = map(_conv_transpose, (1, 3))


def conv2d_transpose(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Ints = 1,
    padding: Padding = 0,
    output_padding: Ints = 0,
    dilation: Ints = 1,
    groups: int = 1,
    output_size: Ints | None = None,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """Do `conv1d_transpose` over two axes. Here `dilation` comes before `groups`."""
    return _convolve_transposed(
        2, x, weight, bias, stride, padding, output_padding, dilation, groups, output_size, data_format
    )


def _update_padding_nd(padding: Padding, channel_last: bool, num_dims: int) -> tuple[list[int], str]:
    """Return a padding as `_conv_nd` takes it: one number for each axis if both sides are alike, and its kind."""
    both = sides(padding, num_dims, channel_last) or [0] * (2 * num_dims)
    if min(both) < 0:
        raise invalid(f"the padding cannot be negative, but is {padding}")
    return both[::2] if both[::2] == both[1::2] else both, padding.upper() if isinstance(padding, str) else "EXPLICIT"


def _conv_nd(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Ints = 1,
    padding: Padding = 0,
    padding_algorithm: str | None = None,
    dilation: Ints = 1,
    groups: int = 1,
    data_format: str = "NCHW",
    channel_dim: int = 1,
    op_type: str = "conv2d",
    use_cudnn: bool = True,
    name: Any = None,
) -> Tensor:
    """Convolve from a layer's own attributes, as subclasses of `Conv2D` do. The hints about kernels change nothing."""
    padding = padding_algorithm if padding_algorithm in ("SAME", "VALID") else padding
    return _convolve(weight.ndim - 2, x, weight, bias, stride, padding, dilation, groups, is_channels_last(data_format))
