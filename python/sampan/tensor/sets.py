"""Distinct values, membership, and places in a sorted sequence."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan._tracing import either, hooks, is_symbolic
from sampan._types import INEXACT
from sampan._types import dtype as DType
from sampan.tensor._arguments import axis_of, index_dtype
from sampan.tensor._define import aliases, into, method
from sampan.tensor._places import full_beside
from sampan.tensor.attribute import _tensor
from sampan.tensor.manipulation import moveaxis

if TYPE_CHECKING:
    from sampan._typing import DTypeLike

__all__ = ["bucketize", "isin", "searchsorted", "unique", "unique_consecutive"]


def _comparable(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    if _tensor(x).dtype is _tensor(y).dtype:
        return x, y
    dtype = DType.FLOAT64 if INEXACT & {x.dtype, y.dtype} else DType.INT64
    return x.astype(dtype), y.astype(dtype)


@aliases(values="input")
def searchsorted(
    sorted_sequence: Tensor,
    values: Tensor,
    out_int32: bool = False,
    right: bool = False,
    name: str | None = None,
    *,
    side: str | None = None,
    out: Tensor | None = None,
    sorter: Tensor | None = None,
) -> Tensor:
    """Find where each value would go in a sorted vector, or in its own row: before its equals, or after them.

    `sorter` holds the positions that put an unsorted sequence in order.
    """
    if side not in (None, "left", "right"):
        raise invalid(f"side must be 'left' or 'right', not {side!r}")
    if sorter is not None:
        sorted_sequence = ops.take_along_axis(sorted_sequence, sorter, -1)
    places = ops.searchsorted(*_comparable(sorted_sequence, values), right or side == "right")
    return into(out, places.astype(DType.INT32) if out_int32 else places)


@method
@aliases(x="input", sorted_sequence="boundaries")
def bucketize(
    x: Tensor,
    sorted_sequence: Tensor,
    out_int32: bool = False,
    right: bool = False,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """As `searchsorted` in one vector, with the values first."""
    if _tensor(sorted_sequence).ndim != 1:
        raise invalid(f"the sorted sequence must be a vector, not of shape {list(sorted_sequence.shape)}")
    return searchsorted(sorted_sequence, x, out_int32, right, out=out)


@method
@aliases(x="elements", test_x="test_elements")
def isin(
    x: Tensor, test_x: Tensor, assume_unique: bool = False, invert: bool = False, name: str | None = None
) -> Tensor:
    """Test which elements of `x` are among those of `test_x`, or with `invert` are not."""
    x, test_x = _comparable(_tensor(x, TypeError).detach(), _tensor(test_x, TypeError).detach())

    def search() -> Tensor:
        members = ops.sort(ops.flatten(test_x, 0, -1), 0, False)[0]
        nearest = ops.index_get(members, [ops.searchsorted(members[:-1], x, False)], 0)
        return nearest != x if invert else nearest == x

    return either(test_x._count > 0, search, lambda: ops.full(x.shape, bool(invert), DType.BOOL))


def _slices(x: Tensor, axis: int | None) -> tuple[Tensor, int, Tensor]:
    """Return the tensor whose slices are compared, the axis along which they lie, and each of them as a row."""
    x = _tensor(x).detach()
    if axis is None or x.ndim == 0:
        x = ops.flatten(x, 0, -1)
    axis = 0 if axis is None else axis_of(axis, x.shape)
    moved = moveaxis(x, axis, 0)
    return x, axis, ops.reshape(moved, [moved.shape[0], math.prod(moved.shape[1:])])


def _row_order(rows: Tensor) -> Tensor:
    """Sort rows as a dictionary does. Each round merges neighbouring columns into one that orders as the pair does."""
    count, width = rows.shape
    if is_symbolic(width):
        return hooks.host(_row_order, rows, like=ops.full([count], 0, DType.INT64))
    columns = ops.full([1, count], 0, DType.INT64) if 0 in rows._traced_shape else rows.T
    while len(columns) > 1:
        ranks = ops.searchsorted(ops.sort(columns, 1, False)[0], columns, False)
        if len(ranks) % 2:
            ranks = ops.concat([ranks, ranks[-1:]], 0)
        columns = ranks[::2] * count + ranks[1::2]
    return ops.sort(columns[0], 0, False)[1]


def _runs(rows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Return where each run of equal rows starts, the run that each row is in, and each run's length."""
    is_first = full_beside(rows, [rows.shape[0]], True, DType.BOOL)
    is_first[1:] = ops.any(rows[1:] != rows[:-1], 1, False)
    starts = ops.nonzero(is_first)[:, 0]
    bounds = ops.concat([starts, full_beside(starts, [1], rows.shape[0])], 0)
    return starts, ops.cumsum(is_first.astype(DType.INT64), 0) - 1, bounds[1:] - starts


def _results(values: Tensor, dtype: DTypeLike, *extras: tuple[bool, Tensor]) -> Any:
    dtype = index_dtype(dtype)
    chosen = [extra.astype(dtype) for wanted, extra in extras if wanted]
    return (values, *chosen) if chosen else values


@method
def unique(
    x: Tensor,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    dtype: DTypeLike = "int64",
    sorted: bool = True,
    name: str | None = None,
) -> Any:
    """Return the distinct elements, or slices along `axis`, always in ascending order. Each NaN is distinct.

    On request there follow where each first occurs, which of them each original is, and how often each occurs.
    """
    x, axis, rows = _slices(x, axis)
    order = _row_order(rows)
    starts, runs, counts = _runs(rows[order])
    first = order[starts]
    inverse = ops.index_put(runs, runs, [order], 0, "assign") if return_inverse else runs
    values = ops.index_get(x, [first], axis)
    return _results(values, dtype, (return_index, first), (return_inverse, inverse), (return_counts, counts))


@method
@aliases(x="input", axis="dim")
def unique_consecutive(
    x: Tensor,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    dtype: DTypeLike = "int64",
    name: str | None = None,
) -> Any:
    """Keep the first of each run of equal elements, or slices along `axis`.

    On request there follow the run that each original is in, and the length of each run.
    """
    x, axis, rows = _slices(x, axis)
    starts, runs, counts = _runs(rows)
    return _results(ops.index_get(x, [starts], axis), dtype, (return_inverse, runs), (return_counts, counts))
