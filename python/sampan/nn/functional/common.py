"""Affine maps, dropout and label smoothing."""

from __future__ import annotations

import numbers
from collections.abc import Sequence

from sampan import _C
from sampan._C import Tensor, ops
from sampan._errors import describe, invalid
from sampan.tensor._define import aliases

__all__ = ["dropout", "label_smooth", "linear"]


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None, name: str | None = None) -> Tensor:
    """Return `x @ weight + bias`."""
    if weight.ndim == 2 and (bias is None or (bias.ndim == 1 and bias._count != 1)):
        return ops.linear(x, weight, bias)
    product = ops.matmul(x, weight, False, False)
    return product if bias is None else product + bias


def _mask_shape(shape: list[int], axis: int | Sequence[int]) -> list[int]:
    if not isinstance(axis, (int, list, tuple)):
        raise invalid(f"axis must be an integer or a list of them, not {describe(axis)}", TypeError)
    axes = [axis] if isinstance(axis, int) else axis
    if not axes or not all(0 <= item < len(shape) for item in axes):
        raise invalid(f"axis must be from 0 to {len(shape) - 1}, but is {axis}")
    return [length if item in axes else 1 for item, length in enumerate(shape)]


@aliases(x="input")
def dropout(
    x: Tensor,
    p: float | Tensor = 0.5,
    axis: int | Sequence[int] | None = None,
    training: bool = True,
    inplace: bool = False,
    mode: str = "upscale_in_train",
    name: str | None = None,
) -> Tensor:
    """Zero each element with probability `p`, or each whole slice that a position on `axis` picks.

    The mode `upscale_in_train` divides the rest by `1 - p`; `downscale_in_infer` multiplies by that when not training.
    """
    if not isinstance(p, (float, Tensor, numbers.Real)):
        raise invalid(f"p must be a number or a Tensor, not {describe(p)}", TypeError)
    if not 0 <= (rate := float(p)) <= 1:
        raise invalid(f"p must be from 0 to 1, but is {rate}")
    if not (upscale := mode == "upscale_in_train") and mode != "downscale_in_infer":
        raise invalid(f"mode must be 'upscale_in_train' or 'downscale_in_infer', not {mode!r}")
    if rate == 0:
        return x
    if training:
        shape = x.shape if axis is None else _mask_shape(x.shape, axis)
        kept = 1 / (1 - rate) if upscale and rate < 1 else 1.0
        result = ops.apply_mask(x, ops.dropout_mask(shape, x.dtype, rate, kept))
    elif upscale:
        return x if inplace else ops.assign(x)
    else:
        result = x * (1 - rate)
    if inplace:
        _C.overwrite(x, result)
        return x
    return result


def label_smooth(
    label: Tensor, prior_dist: Tensor | None = None, epsilon: float = 0.1, name: str | None = None
) -> Tensor:
    """Mix distributions along the last axis with a share `epsilon` of `prior_dist`, or of the uniform one."""
    if not 0 <= epsilon <= 1:
        raise invalid(f"epsilon must be from 0 to 1, but is {epsilon}")
    if label.ndim == 0:
        raise invalid("the label needs an axis of classes, but is 0-D")
    return label * (1.0 - epsilon) + (epsilon / max(label.shape[-1], 1) if prior_dist is None else prior_dist * epsilon)
