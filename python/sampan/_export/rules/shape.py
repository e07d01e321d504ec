"""Rearrangements. No value is ever written to, so a copy is the value itself."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any

from sampan._C import Tensor, ops
from sampan._export.expansion import emit, ints, is_late, offset, rule, scalar, wanted
from sampan._graph.trace import Type
from sampan._types import COMPLEXES, FLOATS
from sampan._types import dtype as DType

# Beyond any length, and within what every reader of these files takes.
FAR = 2**31 - 1


def axis_of(axis: int, rank: int) -> int:
    """Count an axis from the start. It must be known when the model is saved."""
    return operator.index(axis) % max(rank, 1)


def moved(x: Tensor, source: int, target: int, count: int = 1) -> Tensor:
    """Move `count` neighbouring axes, so that they start at `target`."""
    order = [axis for axis in range(x.ndim) if not source <= axis < source + count]
    return ops.transpose(x, [*order[:target], *range(source, source + count), *order[target:]])


def flipped(x: Tensor, axis: int) -> Any:
    """Reverse an axis."""
    return emit("flip", x, like=x, axis=[axis])


def bounded(bound: Any) -> Any:
    """Bring a slice's bound into Paddle's range."""
    return bound if is_late(bound) else max(-FAR, min(bound, FAR))


def after(index: Any) -> Any:
    """Return the end of the slice that holds one position."""
    return index + 1 + (index == -1) * FAR


def _has_shape(x: Tensor, shape: Sequence[Any]) -> bool:
    return len(shape) == x.ndim and all(offset(length, x, axis) == 0 for axis, length in enumerate(shape))


@rule
def assign(x: Tensor) -> Tensor:
    return x


@rule
def transfer(x: Tensor, device: int) -> Tensor:
    return x


@rule
def contiguous(x: Tensor) -> Tensor:
    return x


@rule
def detach(x: Tensor) -> Any:
    return emit("share_data_", x) if x.dtype in FLOATS else x


@rule
def shape(x: Tensor) -> Any:
    if -1 not in x._traced_shape:
        return ints(x.shape)
    return emit("shape64", x)


@rule
def length(x: Tensor, index: int) -> Tensor:
    if (known := x._traced_shape[index]) >= 0:
        return ops.full((), known, DType.INT64)
    return ops.select(emit("shape64", x, like=Type((x.ndim,), DType.INT64)), 0, index)


@rule
def reshape(x: Tensor, shape: Sequence[Any]) -> Any:
    if -1 not in wanted().shape:
        shape = wanted().shape
        if 0 in shape:  # To Paddle, a 0 may stand for the old length.
            return ops.full(shape, 0, x.dtype)
    return x if _has_shape(x, shape) else emit("reshape", x, ints(shape))


@rule
def broadcast_to(x: Tensor, shape: Sequence[Any]) -> Any:
    return x if _has_shape(x, shape) else emit("expand", x, ints(shape))


@rule
def transpose(x: Tensor, order: Sequence[int]) -> Any:
    order = [axis_of(axis, x.ndim) for axis in order]
    return x if order == sorted(order) else emit("transpose", x, perm=order)


@rule
def squeeze(x: Tensor, axes: Sequence[int]) -> Any:
    lengths = x._traced_shape
    named = {axis_of(axis, x.ndim) for axis in axes}
    gone = [axis for axis, n in enumerate(lengths) if (abs(n) == 1 and axis in named) or (n == 1 and not axes)]
    return emit("squeeze", x, ints(gone)) if gone else x


@rule
def unsqueeze(x: Tensor, axes: Sequence[int]) -> Any:
    is_new = [False] * x.ndim
    for axis in axes:
        is_new.insert(axis_of(axis, len(is_new) + 1), True)
    return emit("unsqueeze", x, ints([axis for axis, new in enumerate(is_new) if new])) if axes else x


@rule
def flatten(x: Tensor, first: int, last: int) -> Any:
    first, last = axis_of(first, x.ndim), axis_of(last, x.ndim)
    if first == last:
        return x if x.ndim else ops.reshape(x, [1])
    if x.dtype in COMPLEXES:
        return ops.reshape(x, [*x.shape[:first], math.prod(x.shape[first : last + 1]), *x.shape[last + 1 :]])
    return emit("flatten", x, start_axis=first, stop_axis=last)


@rule
def slice_(x: Tensor, axis: int, start: Any, stop: Any, step: Any) -> Any:
    axis, start, stop, step = axis_of(axis, x.ndim), bounded(start), bounded(stop), bounded(step)
    if is_late(step):
        size = x.shape[axis]
        low, high = -1 * (step < 0), size - (step < 0)
        first, last = (ops.clip(ops.full((), at + size * (at < 0), DType.INT64), low, high) for at in (start, stop))
        return ops.index_get(x, [ops.arange(first, last, step, DType.INT64)], axis)
    if step < 0:  # Paddle's bounds for these are not Python's.
        return ops.slice(flipped(x, axis), axis, -1 - start, -1 - stop, -step)
    if not is_late(start, stop) and step == 1 and start in (0, -FAR, 1 - FAR) and stop >= FAR - 1:
        return x
    if step == 1:
        return emit("slice", x, ints([start]), ints([stop]), axes=[axis])
    return emit("strided_slice", x, ints([start]), ints([stop]), ints([step]), axes=[axis])


@rule
def select(x: Tensor, axis: int, index: Any) -> Any:
    axes = [axis_of(axis, x.ndim)]
    return emit("slice", x, ints([index]), ints([after(index)]), axes=axes, decrease_axis=axes)


@rule
def diagonal(x: Tensor, offset: int, axis1: int, axis2: int) -> Any:
    return emit("diagonal", x, offset=bounded(offset), axis1=axis_of(axis1, x.ndim), axis2=axis_of(axis2, x.ndim))


@rule
def as_strided(x: Tensor, shape: Sequence[Any], strides: Sequence[Any], offset: Any) -> Tensor:
    positions = ops.full((), offset, DType.INT64)
    for count, stride in zip(shape, strides, strict=True):
        positions = positions[..., None] + ops.arange(0, count, 1, DType.INT64) * stride
    return ops.index_get(ops.flatten(x, 0, -1), [positions], 0)


@rule
def unbind(x: Tensor, axis: int) -> Any:
    axis = axis_of(axis, x.ndim)
    return [ops.select(x, axis, index) for index in range(x.shape[axis])]


@rule
def split(x: Tensor, sections: Sequence[Any], axis: int) -> Any:
    pieces = [wanted(position) for position in range(len(sections))]
    return emit("split", x, ints(sections), scalar(axis_of(axis, x.ndim)), like=pieces)


@rule
def concat(*xs: Tensor, axis: Any) -> Any:
    return emit("concat", list(xs), scalar(axis % xs[0].ndim)) if xs[1:] else xs[0]


@rule
def stack(*xs: Tensor, axis: int) -> Any:
    return emit("stack", list(xs), axis=axis_of(axis, xs[0].ndim + 1))
