"""Padding."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan.tensor._arguments import integers, shape_of
from sampan.tensor._define import aliases

if TYPE_CHECKING:
    from sampan._typing import IntsLike

__all__ = ["pad", "zeropad2d"]

_MODES = ("constant", "reflect", "replicate", "circular")
_FORMATS = {3: ("NCL", "NLC"), 4: ("NCHW", "NHWC"), 5: ("NCDHW", "NDHWC")}


@aliases(x="input")
def pad(
    x: Tensor,
    pad: IntsLike,
    mode: str = "constant",
    value: float | Tensor = 0.0,
    data_format: str | None = None,
    pad_from_left_axis: bool = True,
    name: str | None = None,
) -> Tensor:
    """Extend axes of `x` by the (before, after) pairs in `pad`. A negative amount crops.

    The pairs run backwards from the last axis, or from the last spatial axis if there is one for each of those, as
    every mode but `constant` requires. A pair for every axis runs forwards, unless `pad_from_left_axis` is false.
    """
    shape, amounts = shape_of(x), integers(pad)
    rank, count = len(shape), len(amounts)
    if mode not in _MODES:
        raise invalid(f"the mode must be one of {_MODES}, not {mode!r}", AssertionError)
    if mode != "constant" and rank not in _FORMATS:
        raise invalid(f"{mode} mode needs 3 to 5 axes, but the shape is {list(shape)}", AssertionError)
    spatial = rank in _FORMATS and count == 2 * (rank - 2)
    if count % 2 or count > 2 * rank or (mode != "constant" and not spatial):
        raise invalid(f"the paddings {amounts} do not fit shape {list(shape)} in {mode} mode")
    if count == 2 * rank and pad_from_left_axis:
        return ops.pad(x, amounts, mode, value)
    if spatial and data_format is not None:
        if data_format.upper() not in _FORMATS[rank]:
            raise invalid(f"{rank} axes take a data_format in {_FORMATS[rank]}, not {data_format!r}", AssertionError)
        if data_format.upper().endswith("C"):
            amounts = [0, 0, *amounts]
    paddings = [0] * (2 * rank - len(amounts))
    for first in range(len(amounts) - 2, -1, -2):
        paddings += amounts[first : first + 2]
    return ops.pad(x, paddings, mode, value)


def zeropad2d(x: Tensor, padding: IntsLike, data_format: str = "NCHW", name: str | None = None) -> Tensor:
    """Surround images with zeros: `padding` on every side, or (left, right, top, bottom)."""
    return pad(x, [padding] * 4 if isinstance(padding, int) else padding, data_format=data_format)
