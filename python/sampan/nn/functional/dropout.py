"""Dropout of elements and of whole channels, and the kinds that suit SELU."""

from __future__ import annotations

import numbers
from collections.abc import Sequence

from sampan import _C
from sampan._C import Tensor, ops
from sampan._errors import describe, invalid
from sampan._tracing import by_mode, either, fails, to_float
from sampan._types import dtype as DType
from sampan.tensor._arguments import shape_of
from sampan.tensor._define import aliases

__all__ = ["alpha_dropout", "dropout", "dropout1d", "dropout2d", "dropout3d", "feature_alpha_dropout"]

# What SELU tends to on the left.
_SELU_FLOOR = -1.7580993408473766


def _rate(p: float | Tensor) -> float:
    if not isinstance(p, (float, Tensor, numbers.Real)):
        raise invalid(f"p must be a number or a Tensor, not {describe(p)}", TypeError)
    rate = p if type(p) is float else to_float(p)
    if fails((rate >= 0) & (rate <= 1), "p must be from 0 to 1"):
        raise invalid(f"p must be from 0 to 1, but is {rate}")
    return rate


def _mask_from_stream(shape: list[int], rate: float, x: Tensor) -> Tensor:
    """Draw 0 with probability `rate`, and 1 otherwise, as Paddle does under the same seed."""
    return ops.cast(ops.uniform(shape, DType.FLOAT32, 0.0, 1.0, 0) >= rate, x.dtype)


def _mask_shape(shape: list[int], axis: int | Sequence[int]) -> list[int]:
    if not isinstance(axis, (int, list, tuple)):
        raise invalid(f"axis must be an integer or a list of them, not {describe(axis)}", TypeError)
    axes = [axis] if isinstance(axis, int) else axis
    if not axes or not all(0 <= item < len(shape) for item in axes):
        raise invalid(f"axis must be from 0 to {len(shape) - 1}, but is {axis}")
    return [length if item in axes else 1 for item, length in enumerate(shape)]


def _dropped(x: Tensor, rate: float, axis: int | Sequence[int] | None, upscale: bool) -> Tensor:
    kept = 1 / (1 - rate + (rate == 1)) if upscale else 1.0
    if axis is None:
        return ops.apply_mask(x, ops.dropout_mask(shape_of(x), x.dtype, rate, kept))
    return ops.apply_mask(x, _mask_from_stream(_mask_shape(x.shape, axis), rate, x) * kept)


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
    rate = _rate(p)
    if not (upscale := mode == "upscale_in_train") and mode != "downscale_in_infer":
        raise invalid(f"mode must be 'upscale_in_train' or 'downscale_in_infer', not {mode!r}")
    if (rate == 0) is True:
        return x
    if upscale and not training:
        return x if inplace else ops.assign(x)
    result = by_mode(training, lambda: _dropped(x, rate, axis, upscale), lambda: x * (1 if upscale else 1 - rate))
    if inplace:
        _C.overwrite(x, result)
        return x
    return result


def dropout1d(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """Zero whole channels of `[batch, channels, length]` or `[channels, length]`, the same ones in every sample."""
    if (rank := len(shape_of(input))) not in (2, 3):
        raise invalid(f"the input must be 2-D or 3-D, but has shape {list(input.shape)}", RuntimeError)
    return dropout(input, p, rank - 2, training, inplace)


def _drop_channels(x: Tensor, p: float, training: bool, data_format: str, space: str) -> Tensor:
    if data_format not in (f"NC{space}", f"N{space}C"):
        raise invalid(f"data_format must be 'NC{space}' or 'N{space}C', not {data_format!r}")
    if len(shape_of(x)) != len(data_format):
        raise invalid(f"the input must be {len(data_format)}-D, but has shape {list(x.shape)}")
    return dropout(x, p, [0, data_format.index("C")], training)


def dropout2d(
    x: Tensor, p: float = 0.5, training: bool = True, data_format: str = "NCHW", name: str | None = None
) -> Tensor:
    """Zero whole channels of a batch of images, as `dropout` does elements."""
    return _drop_channels(x, p, training, data_format, "HW")


def dropout3d(
    x: Tensor, p: float = 0.5, training: bool = True, data_format: str = "NCDHW", name: str | None = None
) -> Tensor:
    """Zero whole channels of a batch of volumes, as `dropout` does elements."""
    return _drop_channels(x, p, training, data_format, "DHW")


def _drop_to_floor(x: Tensor, p: float, training: bool, shape: list[int]) -> Tensor:
    rate = _rate(p)

    def dropped() -> Tensor:
        kept = _mask_from_stream(shape, rate, x)
        scale = ((1 - rate) * (1 + rate * _SELU_FLOOR**2)) ** -0.5
        return (ops.apply_mask(x, kept) + (1 - rate - kept) * _SELU_FLOOR) * scale

    return by_mode(training, lambda: either(rate == 1, lambda: x * 0.0, dropped), lambda: x)


def alpha_dropout(x: Tensor, p: float = 0.5, training: bool = True, name: str | None = None) -> Tensor:
    """Set elements to SELU's lowest value with probability `p`, then restore a mean of 0 and a variance of 1."""
    return _drop_to_floor(x, p, training, shape_of(x))


def feature_alpha_dropout(x: Tensor, p: float = 0.5, training: bool = True, name: str | None = None) -> Tensor:
    """Do as `alpha_dropout`, to whole channels along axis 1."""
    if len(shape_of(x)) < 2:
        raise invalid(f"the input needs axes of samples and of channels, but has shape {list(x.shape)}")
    return _drop_to_floor(x, p, training, _mask_shape(x.shape, [0, 1]))
