"""Subscripts, and reading and writing through index tensors."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from sampan._C import Tensor, ops
from sampan._export.expansion import emit, ints, is_late, rule, wanted
from sampan._export.rules.elementwise import broadcast
from sampan._export.rules.shape import FAR, after, axis_of, bounded, flipped, moved
from sampan._graph.trace import Type
from sampan._tracing import either
from sampan._types import dtype as DType
from sampan.tensor._symbolic import every

_NO_BOUND = -(2**63)
_REDUCTIONS = {"multiply": "mul", "max": "amax", "min": "amin"}


class _Range(NamedTuple):
    axis: int
    start: Any
    stop: Any
    step: Any
    is_position: bool = False


class Selection:
    """Subscripts, as `builtin::getitem` has them: ranges of a tensor, new axes, and tensors that index what results."""

    def __init__(self, rank: int, tensors: Sequence[Tensor], pattern: str, numbers: Sequence[Any]) -> None:
        self.ranges: list[_Range] = []
        self.new_axes: list[int] = []
        self.indices: dict[int, Tensor] = {}
        taken = sum(map(pattern.count, "i:")) + sum(x.ndim if x.dtype is DType.BOOL else 1 for x in tensors)
        rest, given, axis, result_axis = iter(numbers), iter(tensors), 0, 0
        for letter in pattern:
            used = kept = rank - taken if letter == "." else 1
            if letter == "i":
                self.ranges.append(_Range(axis, index := next(rest), after(index), 1, True))
                kept = 0
            elif letter == ":":
                self._add_range(axis, *(next(rest) for _ in range(3)))
            elif letter == "t":
                used, kept = self._add_index(next(given), result_axis)
            if letter == "+" or (letter == "t" and not used):
                self.new_axes.append(result_axis)
                used = 0
            axis, result_axis = axis + used, result_axis + kept

    def _add_range(self, axis: int, *bounds: Any) -> None:
        start, stop, step = (None if type(bound) is int and bound == _NO_BOUND else bound for bound in bounds)
        if start is not None or stop is not None or step is not None:
            step = 1 if step is None else step
            end, backwards = FAR - 2 * FAR * (step < 0), -1 * (step < 0)
            self.ranges.append(_Range(axis, backwards if start is None else start, end if stop is None else stop, step))

    def _add_index(self, index: Tensor, axis: int) -> tuple[int, int]:
        is_mask = index.dtype is DType.BOOL
        parts = ops.unbind(ops.nonzero(index if index.ndim else index[None]), 1) if is_mask else [index]
        self.indices |= dict(enumerate(parts, axis))
        return index.ndim if is_mask else 1, len(parts)

    def view(self, x: Tensor) -> Tensor:
        """Apply all but the index tensors."""
        for axis, start, stop, step, is_position in reversed(self.ranges):
            x = ops.select(x, axis, start) if is_position else ops.slice(x, axis, start, stop, step)
        return ops.unsqueeze(x, self.new_axes)

    def gathered(self, rank: int) -> tuple[list[int], int]:
        """Return the order of axes in which the indexed ones are neighbours, and where those then start."""
        axes = list(self.indices)
        if axes[-1] - axes[0] < len(axes):
            return list(range(rank)), axes[0]
        return axes + [axis for axis in range(rank) if axis not in axes], 0

    def put(self, x: Tensor, value: Tensor) -> Any:
        """Return `x` with a value, which broadcasts, in the place of `view(x)`."""
        part = self.view(x)
        if 0 in part._traced_shape:
            return x
        if is_late([each.step for each in self.ranges]):
            return put_at(x, self.view(positions_in(x)), value)
        value = _with_rank(value, part.ndim)
        value = ops.squeeze(value, self.new_axes) if self.new_axes else value
        if not self.ranges:
            return ops.broadcast_to(value, x.shape)
        value = ops.unsqueeze(value, [each.axis for each in self.ranges if each.is_position])
        backwards = [each.axis for each in self.ranges if each.step < 0]
        axes, *bounds = zip(
            *((a, b, c, d) if d > 0 else (a, -1 - b, -1 - c, -d) for a, b, c, d, _ in self.ranges), strict=True
        )

        def written() -> Tensor:
            operands = functools.reduce(flipped, backwards, x), value, *(ints([*map(bounded, each)]) for each in bounds)
            return functools.reduce(flipped, backwards, emit("set_value_with_tensor", *operands, like=x, axes=axes))

        # Paddle fails on a value that is empty where `x` is not.
        return either(every(value.shape[axis] > 0 for axis in axes), written, lambda: x)


def _with_rank(value: Tensor, rank: int) -> Tensor:
    """Add or drop leading axes of length 1."""
    extra = value.ndim - rank
    return ops.squeeze(value, list(range(extra))) if extra > 0 else ops.unsqueeze(value, [0] * -extra)


def inverse(order: Sequence[int]) -> list[int]:
    """Return the order of axes that undoes another."""
    return sorted(range(len(order)), key=lambda at: order[at] % len(order))


def positions_in(x: Tensor) -> Tensor:
    """Number a tensor's elements."""
    return ops.reshape(ops.arange(0, math.prod(x.shape), 1, DType.INT64), x.shape)


def put_at(x: Tensor, positions: Tensor, value: Tensor, mode: str = "assign") -> Tensor:
    """Return `x` with a value, which broadcasts, put at some of the numbers that `positions_in` gives."""
    value = ops.broadcast_to(_with_rank(value, positions.ndim), positions.shape)
    flat, value, positions = (ops.flatten(each, 0, -1) for each in (x, value, positions))
    if mode == "assign":
        return ops.reshape(ops.index_put(flat, value, [positions], 0, mode), x.shape)
    return ops.reshape(ops.put_along_axis(flat, value, positions, 0, mode), x.shape)


@rule
def getitem(x: Tensor, *tensors: Tensor, pattern: str, numbers: Sequence[Any]) -> Tensor:
    selection = Selection(x.ndim, tensors, pattern, numbers)
    x = selection.view(x)
    if not tensors:
        return x
    order, axis = selection.gathered(x.ndim)
    return ops.index_get(ops.transpose(x, order), list(selection.indices.values()), axis)


def setitem(x: Tensor, value: Tensor, *tensors: Tensor, pattern: str, numbers: Sequence[Any]) -> Any:
    """Return what `x` becomes."""
    selection, value = Selection(x.ndim, tensors, pattern, numbers), value.astype(x.dtype)
    if tensors:
        part, indices = selection.view(x), list(selection.indices.values())
        order, axis = selection.gathered(part.ndim)
        value = _with_rank(value, part.ndim - len(indices) + max(index.ndim for index in indices))
        value = ops.transpose(ops.index_put(ops.transpose(part, order), value, indices, axis, "assign"), inverse(order))
    return selection.put(x, value)


def _from_start(index: Tensor, length: Any) -> Tensor:
    index = index.astype(DType.INT64)
    return index + (index < 0).astype(DType.INT64) * length


@rule
def index_get(x: Tensor, *indices: Tensor, axis: int) -> Any:
    axis, count, shape = axis_of(axis, x.ndim), len(indices), wanted().shape
    if not indices:
        return x
    if count == 1 and indices[0].ndim == 1:
        return emit("index_select", x, indices[0].astype(DType.INT64), axis=axis)
    stacked = ops.stack(broadcast(*(index.astype(DType.INT64) for index in indices)), -1)
    end = axis + stacked.ndim - 1
    like = Type((*shape[axis:end], *shape[:axis], *shape[end:]), x.dtype)
    return moved(emit("gather_nd", moved(x, axis, 0, count), stacked, like=like), 0, axis, end - axis)


@rule
def index_put(x: Tensor, value: Tensor, *indices: Tensor, axis: int, mode: str) -> Tensor:
    axis, count = axis_of(axis, x.ndim), len(indices)
    if not indices:
        return x + value if mode == "add" else ops.broadcast_to(value, x.shape)
    spread = broadcast(*(index.astype(DType.INT64) for index in indices))
    first, rank = moved(x, axis, 0, count), spread[0].ndim
    value = moved(_with_rank(value, x.ndim - count + rank), axis, 0, rank)
    value = ops.broadcast_to(value, [*spread[0].shape, *first.shape[count:]])
    flat = [ops.flatten(index, 0, -1) for index in spread]
    value = ops.flatten(value, 0, rank - 1) if rank else value[None]
    return moved(emit("index_put", first, flat, value, like=first, accumulate=mode == "add"), 0, axis, count)


@rule
def index_reduce(x: Tensor, value: Tensor, *indices: Tensor, axis: int, mode: str) -> Tensor:
    return put_at(x, ops.index_get(positions_in(x), indices, axis), value, mode)


@rule
def take_along_axis(x: Tensor, index: Tensor, axis: int) -> Any:
    if not x.ndim:
        return x
    axis = axis_of(axis, x.ndim)
    return emit("take_along_axis", x, _from_start(index, x.shape[axis]), axis=axis)


@rule
def put_along_axis(x: Tensor, value: Tensor, index: Tensor, axis: int, mode: str) -> Any:
    if not x.ndim:
        return put_at(x, positions_in(x), value, mode)
    axis, value = axis_of(axis, x.ndim), ops.broadcast_to(value, index.shape)
    index = _from_start(index, x.shape[axis])
    return emit("put_along_axis", x, index, value, axis=axis, reduce=_REDUCTIONS.get(mode, mode))


@rule
def embedding(weight: Tensor, ids: Tensor, padding: int) -> Any:
    if weight.is_floating_point() and ids.ndim:
        return emit("embedding", ids, weight, padding_idx=padding)
    return ops.where((ids == padding)[..., None], ops.full((), 0, weight.dtype), ops.index_get(weight, [ids], 0))


@rule
def nonzero(x: Tensor) -> Any:
    return emit("nonzero", x) if x.ndim else ops.nonzero(x[None])[:, :0]
