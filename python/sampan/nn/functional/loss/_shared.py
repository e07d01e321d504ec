"""What losses of every kind are built from."""

from __future__ import annotations

from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan._tracing import differ
from sampan._types import HALVES, INEXACT
from sampan._types import dtype as DType
from sampan.tensor._arguments import shape_of
from sampan.tensor.math import _fill_where


def _checked_reduction(reduction: str) -> str:
    if reduction not in ("mean", "sum", "none"):
        raise invalid(f"reduction must be 'mean', 'sum' or 'none', not {reduction!r}")
    return reduction


def _reduce(loss: Tensor, reduction: str, shares: Tensor | None = None) -> Tensor:
    """Apply `reduction`. A mean divides by the total of `shares` if there are any, and is 0 if that is 0."""
    if reduction != "mean":
        return loss if _checked_reduction(reduction) == "none" else ops.sum(loss, (), False)
    if shares is None:
        return ops.mean(loss, (), False)
    wide = DType.FLOAT32 if loss.dtype in HALVES else loss.dtype
    total = ops.sum(shares.astype(wide), (), False)
    return (ops.sum(loss.astype(wide), (), False) / (total + ops.cast(total == 0, wide))).astype(loss.dtype)


def _floating(label: Tensor, input: Tensor) -> Tensor:
    """Make whole-numbered labels fit for arithmetic with `input`."""
    return label if label.dtype in INEXACT else label.astype(input.dtype)


def _paired(label: Tensor, input: Tensor) -> Tensor:
    """As `_floating`, for a label that must have one element for each of the input's."""
    if differ(shape_of(label), shape_of(input)):
        raise invalid(f"the label must have the input's shape, {list(input.shape)}, not {list(label.shape)}")
    return _floating(label, input)


def _softplus(x: Tensor) -> Tensor:
    """Return `log(1 + exp(x))`, which past 40 equals `x` even in float64."""
    return ops.softplus(x, 1.0, 40.0)


def _until_negative(rows: Tensor) -> tuple[Tensor, Tensor]:
    """Read lists of ids that each end at a negative one. Return the ids, padded with 0, and which of them count."""
    listed = ops.cumsum(ops.cast(rows < 0, DType.INT64), 1) == 0
    return _fill_where(~listed, 0, rows), listed
