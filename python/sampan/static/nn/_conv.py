"""Convolutions."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import sampan
from sampan._C import Tensor
from sampan.nn import functional as F
from sampan.nn.functional._window import CHANNELS_FIRST, Ints, Padding, is_channels_last, named, per_axis, sides
from sampan.nn.initializer import Normal
from sampan.static.nn._builder import Builder


def _grouped(layer: Builder, channels: int, filters: int, groups: int | None) -> tuple[int, int]:
    """Return the number of input channels and of groups."""
    layer.known(channels)
    groups = 1 if groups is None else groups
    if min(channels, filters, groups) < 1 or channels % groups or filters % groups:
        raise layer.invalid(f"{channels} channels and {filters} filters cannot form {groups} groups")
    return channels, groups


def _kernel(layer: Builder, filter_size: Ints, rank: int) -> list[int]:
    if min(kernel := per_axis(filter_size, rank, "filter_size")) < 1:
        raise layer.invalid(f"the filter's size must be positive, but is {kernel}")
    return kernel


def _filters(layer: Builder, channels: int, filters: int, groups: int, kernel: list[int], attr: Any) -> Tensor:
    start = Normal(0.0, math.sqrt(2 / (channels * math.prod(kernel))))
    return layer.weight([filters, channels // groups, *kernel], attr, start)


def _conv(rank: int) -> Callable[..., Tensor]:
    kind = f"conv{rank}d"

    def conv(
        input: Tensor,
        num_filters: int,
        filter_size: Ints,
        stride: Ints = 1,
        padding: Padding = 0,
        dilation: Ints = 1,
        groups: int | None = None,
        param_attr: Any = None,
        bias_attr: Any = None,
        use_cudnn: bool = True,
        act: str | None = None,
        name: str | None = None,
        data_format: str = CHANNELS_FIRST[rank],
    ) -> Tensor:
        """Slide `num_filters` new filters over `input`."""
        layer = Builder(kind, name, input, rank + 2)
        last = is_channels_last(data_format, rank)
        channels, groups = _grouped(layer, input.shape[-1 if last else 1], num_filters, groups)
        weight = _filters(layer, channels, num_filters, groups, _kernel(layer, filter_size, rank), param_attr)
        bias = layer.bias([num_filters], bias_attr)
        result = getattr(F, kind)(input, weight, bias, stride, padding, dilation, groups, data_format)
        return layer.activated(result, act)

    return named(conv, kind)


def _conv_transpose(rank: int) -> Callable[..., Tensor]:
    kind = f"conv{rank}d_transpose"

    def conv_transpose(
        input: Tensor,
        num_filters: int,
        output_size: Ints | None = None,
        filter_size: Ints | None = None,
        padding: Padding = 0,
        stride: Ints = 1,
        dilation: Ints = 1,
        groups: int | None = None,
        param_attr: Any = None,
        bias_attr: Any = None,
        use_cudnn: bool = True,
        act: str | None = None,
        name: str | None = None,
        data_format: str = CHANNELS_FIRST[rank],
    ) -> Tensor:
        """Spread `input` through new filters. With no `filter_size`, they are the largest that fit `output_size`."""
        layer = Builder(kind, name, input, rank + 2)
        last = is_channels_last(data_format, rank)
        channels, groups = _grouped(layer, input.shape[-1 if last else 1], num_filters, groups)
        if filter_size is None:
            if output_size is None:
                raise layer.invalid("give output_size or filter_size")
            lengths = layer.known(*(input.shape[1:-1] if last else input.shape[2:]))
            sizes, steps = per_axis(output_size, rank, "output_size"), per_axis(stride, rank, "stride")
            gaps, margins = per_axis(dilation, rank, "dilation"), sides(padding, rank, last) or [0] * (2 * rank)
            if min(gaps) < 1:
                raise layer.invalid(f"the dilation must be positive, but is {gaps}")
            filter_size = [
                (sizes[i] + margins[2 * i] + margins[2 * i + 1] - (lengths[i] - 1) * steps[i] - 1) // gaps[i] + 1
                for i in range(rank)
            ]
        weight = layer.weight([channels, num_filters // groups, *_kernel(layer, filter_size, rank)], param_attr)
        bias = layer.bias([num_filters], bias_attr)
        options = {"dilation": dilation, "groups": groups, "output_size": output_size, "data_format": data_format}
        return layer.activated(getattr(F, kind)(input, weight, bias, stride, padding, **options), act)

    return named(conv_transpose, kind)


conv2d, conv3d = map(_conv, (2, 3))
conv2d_transpose, conv3d_transpose = map(_conv_transpose, (2, 3))


def deform_conv2d(
    x: Tensor,
    offset: Tensor,
    mask: Tensor | None,
    num_filters: int,
    filter_size: Ints,
    stride: Ints = 1,
    padding: Ints = 0,
    dilation: Ints = 1,
    groups: int | None = 1,
    deformable_groups: int = 1,
    im2col_step: int = 1,
    weight_attr: Any = None,
    bias_attr: Any = None,
    name: str | None = None,
) -> Tensor:
    """Do `vision.ops.deform_conv2d` with new filters."""
    layer = Builder("deformable_conv", name, x, 4)
    channels, groups = _grouped(layer, x.shape[1], num_filters, groups)
    weight = _filters(layer, channels, num_filters, groups, _kernel(layer, filter_size, 2), weight_attr)
    bias = layer.bias([num_filters], bias_attr)
    return sampan.vision.ops.deform_conv2d(
        x, offset, weight, bias, stride, padding, dilation, deformable_groups, groups, mask
    )


def row_conv(input: Tensor, future_context_size: int, param_attr: Any = None, act: str | None = None) -> Tensor:
    """Mix each step of `[batch, steps, features]`, or of one sequence, with the next ones, feature by feature."""
    layer = Builder("row_conv", None, input, or_more=True)
    if (ahead := future_context_size) < 0:
        raise layer.invalid(f"future_context_size cannot be negative, but is {ahead}")
    weight = layer.weight([ahead + 1, input.shape[-1]], param_attr)
    padded = F.pad(input, [0, 0] * (input.ndim - 2) + [0, ahead, 0, 0])
    terms = (padded[..., i : i - ahead or None, :] * weight[i] for i in range(ahead + 1))
    return layer.activated(functools.reduce(operator.add, terms), act)
