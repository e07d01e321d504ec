"""Normalisation."""

from __future__ import annotations

import math
from typing import Any

from sampan._C import Tensor
from sampan._types import HALVES
from sampan._types import dtype as DType
from sampan.framework.parameter import ParamAttr
from sampan.nn import functional as F
from sampan.nn.functional._window import is_channels_last
from sampan.nn.functional.norm import _as_matrix, _largest_singular_value
from sampan.nn.initializer import Constant, Normal
from sampan.static.nn._builder import Builder


def _affine(layer: Builder, count: int, weight_attr: Any, bias_attr: Any) -> tuple[Any, Any]:
    return layer.parameter([count], weight_attr, Constant(1.0)), layer.bias([count], bias_attr)


def _channels(x: Tensor, data_layout: str) -> int:
    return x.shape[-1 if is_channels_last(data_layout) else 1]


def batch_norm(
    input: Tensor,
    act: str | None = None,
    is_test: bool = False,
    momentum: float = 0.9,
    epsilon: float = 1e-5,
    param_attr: Any = None,
    bias_attr: Any = None,
    data_layout: str = "NCHW",
    in_place: bool = False,
    name: str | None = None,
    moving_mean_name: str | None = None,
    moving_variance_name: str | None = None,
    do_model_average_for_mean_and_var: bool = True,
    use_global_stats: bool = False,
) -> Tensor:
    """Standardise each channel over the batch, or with `is_test` or `use_global_stats` by the running statistics."""
    layer = Builder("batch_norm", name, input, or_more=True)
    if layer.dtype in HALVES:
        layer.dtype = DType.FLOAT32
    weight, bias = _affine(layer, channels := _channels(input, data_layout), param_attr, bias_attr)
    averaged = do_model_average_for_mean_and_var
    mean, variance = (
        layer.weight([channels], ParamAttr(own_name, Constant(start), trainable=False, do_model_average=averaged))
        for own_name, start in ((moving_mean_name, 0.0), (moving_variance_name, 1.0))
    )
    training = not (is_test or use_global_stats)
    result = F.batch_norm(input, mean, variance, weight, bias, training, momentum, epsilon, data_layout)
    return layer.activated(result, act)


def instance_norm(
    input: Tensor, epsilon: float = 1e-5, param_attr: Any = None, bias_attr: Any = None, name: str | None = None
) -> Tensor:
    """Standardise each channel of each sample."""
    layer = Builder("instance_norm", name, input, or_more=True)
    weight, bias = _affine(layer, input.shape[1], param_attr, bias_attr)
    return F.instance_norm(input, weight=weight, bias=bias, eps=epsilon)


def group_norm(
    input: Tensor,
    groups: int,
    epsilon: float = 1e-5,
    param_attr: Any = None,
    bias_attr: Any = None,
    act: str | None = None,
    data_layout: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """Standardise each group of channels of each sample."""
    layer = Builder("group_norm", name, input, or_more=True)
    weight, bias = _affine(layer, _channels(input, data_layout), param_attr, bias_attr)
    return layer.activated(F.group_norm(input, groups, epsilon, weight, bias, data_layout), act)


def layer_norm(
    input: Tensor,
    scale: bool = True,
    shift: bool = True,
    begin_norm_axis: int = 1,
    epsilon: float = 1e-5,
    param_attr: Any = None,
    bias_attr: Any = None,
    act: str | None = None,
    name: str | None = None,
) -> Tensor:
    """Standardise over the axes from `begin_norm_axis` on. The weight and the bias are flat."""
    layer = Builder("layer_norm", name, input, 1, or_more=True)
    if not -input.ndim <= begin_norm_axis < input.ndim:
        raise layer.invalid(f"begin_norm_axis is {begin_norm_axis}, but the input has {input.ndim} axes")
    tail = layer.known(*input.shape[begin_norm_axis:])
    weight, bias = _affine(layer, math.prod(tail), param_attr if scale else False, bias_attr if shift else False)
    return layer.activated(F.layer_norm(input, tail, weight, bias, epsilon), act)


def spectral_norm(
    weight: Tensor, dim: int = 0, power_iters: int = 1, eps: float = 1e-12, name: str | None = None
) -> Tensor:
    """Divide `weight` by an estimate of its largest singular value, with `dim` as the rows."""
    layer = Builder("spectral_norm", name, weight, or_more=True)
    if not -weight.ndim <= dim < weight.ndim or power_iters < 0:
        raise layer.invalid(f"cannot take {power_iters} steps along axis {dim} of {weight.ndim}")
    layer.known(*weight.shape)
    matrix = _as_matrix(weight, dim)
    u, v = (layer.weight([length], ParamAttr(trainable=False), Normal()) for length in matrix.shape)
    return weight / _largest_singular_value(matrix, u, v, power_iters, eps)[0]
