"""Joining, splitting, repeating and reordering. Every result but that of `unbind` is a copy."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Iterable, Sequence, Sized
from typing import TYPE_CHECKING, Any

from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan._tracing import hooks, is_tracing
from sampan._types import INTEGERS
from sampan._types import dtype as DType
from sampan.tensor._arguments import axis_of, fixed, integer, integers, shape_of, spread
from sampan.tensor._convert import to_tensor
from sampan.tensor._define import aliases, into, method
from sampan.tensor._symbolic import common_shape, larger, maybe, pick, require, surely

if TYPE_CHECKING:
    from sampan._typing import IntLike, IntsLike

__all__ = [
    "atleast_1d",
    "atleast_2d",
    "atleast_3d",
    "broadcast_tensors",
    "broadcast_to",
    "cat",
    "chunk",
    "column_stack",
    "concat",
    "concatenate",
    "dsplit",
    "dstack",
    "expand",
    "expand_as",
    "flip",
    "hsplit",
    "hstack",
    "repeat_interleave",
    "reverse",
    "roll",
    "rot90",
    "row_stack",
    "split",
    "stack",
    "tensor_split",
    "tile",
    "unbind",
    "unstack",
    "vsplit",
    "vstack",
]

_MAX_PIECES = 1 << 24


# Joining


@method
@aliases(x="tensors", axis="dim")
def concat(x: Sequence[Tensor], axis: IntLike = 0, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """Join tensors along an axis that they have."""
    if is_tracing() and hooks.varies(x):
        return into(out, hooks.Varying(x).join("concat", fixed(axis, "the axis")))
    return into(out, ops.concat(x, axis))


cat = concatenate = concat


@method
@aliases(x="tensors", axis="dim")
def stack(x: Sequence[Tensor], axis: int = 0, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """Join tensors of one shape along a new axis."""
    if is_tracing() and hooks.varies(x):
        return into(out, hooks.Varying(x).join("stack", fixed(axis, "the axis")))
    return into(out, ops.stack(x, axis))


def _with_rank(item: Any, rank: int) -> Tensor:
    x = item if isinstance(item, Tensor) else to_tensor(item)
    if x.ndim >= rank:
        return x
    return ops.unsqueeze(x, [0, 1, 2][:rank] if x.ndim == 0 else [0, 2][x.ndim - 1 : rank - 1])


def _at_least(rank: int, inputs: Sequence[Any]) -> Any:
    if len(inputs) == 1 and isinstance(inputs[0], (list, tuple)) and any(isinstance(x, Tensor) for x in inputs[0]):
        inputs = inputs[0]
    results = [_with_rank(item, rank) for item in inputs]
    return results[0] if len(results) == 1 else results


@method
def atleast_1d(*inputs: Any, name: str | None = None) -> Any:
    """View each input with at least one axis."""
    return _at_least(1, inputs)


@method
def atleast_2d(*inputs: Any, name: str | None = None) -> Any:
    """View each input with at least two axes. A vector becomes a row."""
    return _at_least(2, inputs)


@method
def atleast_3d(*inputs: Any, name: str | None = None) -> Any:
    """View each input with at least three axes. A vector lies along the middle one, and a matrix in the first two."""
    return _at_least(3, inputs)


def _pieces(x: Iterable[Any]) -> Iterable[Any]:
    """Check what stands for a list of tensors. A tensor or an array may have any number of empty rows."""
    if isinstance(x, Sized) and len(x) > _MAX_PIECES:
        raise invalid(f"{len(x)} pieces are more than the limit, {_MAX_PIECES}")
    return x


def hstack(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    """Join vectors end to end, and anything larger along axis 1."""
    pieces = [_with_rank(item, 1) for item in _pieces(x)]
    return ops.concat(pieces, 1 if pieces and pieces[0].ndim > 1 else 0)


def vstack(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    """Join along axis 0, taking vectors as rows."""
    return ops.concat([_with_rank(item, 2) for item in _pieces(x)], 0)


row_stack = vstack


def dstack(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    """Join along axis 2, after `atleast_3d`."""
    return ops.concat([_with_rank(item, 3) for item in _pieces(x)], 2)


def column_stack(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    """Join along axis 1, taking vectors as columns."""
    return ops.concat([item if len(shape_of(item)) > 1 else ops.reshape(item, (-1, 1)) for item in _pieces(x)], 1)


# Splitting


def _piece_count(count: Any) -> int:
    if not 0 < (pieces := fixed(count, "the number of pieces")) <= _MAX_PIECES:
        raise invalid(f"the number of pieces is {pieces}, and must be from 1 to {_MAX_PIECES}")
    return pieces


@method
def split(x: Tensor, num_or_sections: IntsLike, axis: IntLike = 0, name: str | None = None) -> list[Tensor]:
    """Cut `x` into a number of equal pieces, or into pieces of the given lengths, of which one may be -1."""
    if isinstance(num_or_sections, (list, tuple)):
        return ops.split(x, num_or_sections, axis)
    shape, count = shape_of(x), _piece_count(num_or_sections)
    axis = axis_of(axis, shape)
    length, rest = divmod(shape[axis], count)
    require(rest == 0, lambda: invalid(f"axis {axis} of shape {list(shape)} does not divide into {count} equal pieces"))
    return ops.split(x, [length] * count, axis)


@method
@aliases(x="input", axis="dim")
def chunk(x: Tensor, chunks: int, axis: IntLike = 0, name: str | None = None) -> list[Tensor]:
    """Cut `x` into a number of equal pieces."""
    return split(x, chunks, axis)


@method
@aliases(x="input", axis="dim", num_or_indices="indices_or_sections")
@aliases(num_or_indices="indices")
@aliases(num_or_indices="sections")
def tensor_split(x: Tensor, num_or_indices: IntsLike, axis: IntLike = 0, name: str | None = None) -> list[Tensor]:
    """Cut `x` into a number of pieces that are as equal as can be, or before each of the given positions."""
    length = shape_of(x)[axis_of(axis, x.shape)]
    if isinstance(num_or_indices, (list, tuple)) or getattr(num_or_indices, "ndim", 0) > 0:
        bounds = itertools.pairwise([0, *integers(num_or_indices), length])
        return [ops.assign(ops.slice(x, axis, start, stop, 1)) for start, stop in bounds]
    count = _piece_count(num_or_indices)
    least, longer = divmod(length, count)
    return ops.split(x, [least + (i < longer) for i in range(count)], axis)


@method
def hsplit(x: Tensor, num_or_indices: IntsLike, name: str | None = None) -> list[Tensor]:
    """As `tensor_split` along axis 1, or along a vector."""
    return tensor_split(x, num_or_indices, 1 if len(shape_of(x)) > 1 else 0)


@method
def vsplit(x: Tensor, num_or_indices: IntsLike, name: str | None = None) -> list[Tensor]:
    """As `tensor_split` along axis 0, for two axes or more."""
    if len(shape_of(x)) < 2:
        raise invalid(f"needs at least two axes, but the shape is {list(x.shape)}")
    return tensor_split(x, num_or_indices, 0)


@method
def dsplit(x: Tensor, num_or_indices: IntsLike, name: str | None = None) -> list[Tensor]:
    """As `tensor_split` along axis 2."""
    return tensor_split(x, num_or_indices, 2)


@method
@aliases(axis="dim")
def unbind(input: Tensor, axis: int = 0) -> list[Tensor]:
    """View every position of `axis`."""
    return ops.unbind(input, axis)


@method
def unstack(x: Tensor, axis: int = 0, num: int | None = None) -> list[Tensor]:
    """Copy every position of `axis`, of which there must be `num` if that is given."""
    if num is not None:
        shape = shape_of(x)
        length, shape[axis] = shape[axis_of(axis, shape)], num
        require(length == num, lambda: invalid(f"num is {num}, but axis {axis} has length {length}"))
        x = ops.reshape(x, shape)
    return [ops.assign(view) for view in ops.unbind(x, axis)]


# Repeating


@method
@spread(1, x="input", shape="size")
def expand(x: Tensor, shape: IntsLike, name: str | None = None) -> Tensor:
    """Repeat `x` to fill `shape`, in which -1 keeps a length."""
    lengths = integers(shape)
    for axis, length in zip(range(len(lengths) - 1, -1, -1), reversed(shape_of(x)), strict=False):
        lengths[axis] = pick(lengths[axis] == -1, length, lengths[axis])
    return ops.assign(ops.broadcast_to(x, lengths))


@method
@aliases(x="input", shape="size")
def broadcast_to(x: Tensor, shape: IntsLike, name: str | None = None) -> Tensor:
    """Repeat `x` to fill `shape`, in which -1 keeps a length."""
    return expand(x, shape)


@method
@aliases(x="input", y="other")
def expand_as(x: Tensor, y: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """Repeat `x` to fill the shape of `y`."""
    return into(out, ops.assign(ops.broadcast_to(x, shape_of(y))))


@method
def broadcast_tensors(input: Sequence[Tensor], name: str | None = None) -> list[Tensor]:
    """Repeat each tensor to fill the shape to which they all broadcast."""
    if not input:
        raise invalid("needs at least one tensor")
    shape = common_shape(*map(shape_of, input))
    return [ops.assign(ops.broadcast_to(x, shape)) for x in input]


@method
@aliases(x="input", repeat_times="dims")
def tile(x: Tensor, repeat_times: IntsLike, name: str | None = None) -> Tensor:
    """Lay copies of `x` side by side, as many along each of the last axes as `repeat_times` says."""
    shape, times = shape_of(x), integers(repeat_times)
    if any(surely(count < 0) for count in times):
        raise invalid(f"cannot repeat {times} times")
    pairs = list(itertools.zip_longest(reversed(times), reversed(shape), fillvalue=1))[::-1]
    # Each axis gets one before it, along which the copies lie.
    single = ops.reshape(x, [n for _, length in pairs for n in (1, length)])
    copies = ops.assign(ops.broadcast_to(single, [n for pair in pairs for n in pair]))
    return ops.reshape(copies, [count * length for count, length in pairs])


@method
@spread(1)
def repeat(input: Tensor, repeats: IntsLike) -> Tensor:
    """As `tile`."""
    return tile(input, repeats)


def _sources(repeats: Tensor, length: int) -> Tensor:
    """List each position up to `length` as often as `repeats` says."""

    def misfit() -> Exception:
        return invalid(f"needs {length} whole repeats of at least 0, but got {repeats.dtype} {list(repeats.shape)}")

    is_vector = repeats.dtype in INTEGERS and repeats.ndim == 1
    require(is_vector and (repeats._count == length) | (repeats._count == 1), misfit)
    require(repeats >= 0, misfit)
    counts = ops.broadcast_to(repeats.astype(DType.INT64), [length])
    ends, total = ops.cumsum(counts, 0), ops.sum(counts, (), False).item()
    # The source moves on by one wherever a run ends.
    steps = ops.index_put(ops.full(total + 1, 0, DType.INT64), ops.full((), 1, DType.INT64), [ends], 0, "add")
    return ops.cumsum(steps[:total], 0)


@method
@aliases(x="input", axis="dim")
def repeat_interleave(
    x: Tensor, repeats: IntLike, axis: int | None = None, name: str | None = None, *, output_size: int | None = None
) -> Tensor:
    """Repeat each position of `axis`, or each element, in place: equally often, or as a vector of counts says."""
    if axis is None:
        x, axis = ops.flatten(x, 0, -1), 0
    shape = shape_of(x)
    axis = axis_of(axis, shape)
    if isinstance(repeats, Tensor) and maybe(repeats._count != 1):
        result = ops.index_get(x, [_sources(repeats, shape[axis])], axis)
    else:
        before, after, count = shape[: axis + 1], shape[axis + 1 :], integer(repeats)
        copies = ops.assign(ops.broadcast_to(ops.unsqueeze(x, axis + 1), [*before, count, *after]))
        result = ops.flatten(copies, axis, axis + 1)
    if output_size is not None:
        require(
            (output_size == -1) | (output_size == result.shape[axis]),
            lambda: invalid(f"output_size is {output_size}, but the repeats add up to {result.shape[axis]}"),
        )
    return result


# Reordering


@method
def flip(x: Tensor, axis: IntsLike, name: str | None = None) -> Tensor:
    """Reverse the order along one axis or several."""
    axes = [axis_of(item, shape_of(x) or [1]) for item in integers(axis)]
    if len(set(axes)) < len(axes):
        raise invalid(f"the axes {axes} must differ")
    for item in axes if x.ndim else ():
        x = ops.slice(x, item, -1, -sys.maxsize, -1)
    return ops.assign(x)


reverse = Tensor.reverse = flip


@method
@aliases(x="input", axis="dims")
def roll(
    x: Tensor, shifts: IntsLike, axis: IntsLike | None = None, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """Shift along each axis, or through all the elements, bringing round what falls off the end."""
    shape, amounts, axes = shape_of(x), integers(shifts), [] if axis is None else integers(axis)
    if not axes:
        x, axes = ops.flatten(x, 0, -1), [0]
    if len(amounts) != len(axes):
        raise invalid(f"the shifts {amounts} do not pair up with the axes {axis}")
    for amount, item in zip(amounts, axes, strict=True):
        length = x.shape[axis_of(item, x.shape)]
        cut = -amount % larger(length, 1)
        x = ops.concat([ops.slice(x, item, cut, length, 1), ops.slice(x, item, 0, cut, 1)], item)
    return into(out, ops.reshape(x, shape))


@method
def rot90(x: Tensor, k: int = 1, axes: Sequence[int] = (0, 1), name: str | None = None) -> Tensor:
    """Turn `x` by `k` right angles, from the first of `axes` towards the second."""
    plane = [axis_of(axis, shape_of(x)) for axis in axes]
    if len(plane) != 2 or plane[0] == plane[1]:
        raise invalid(f"needs two different axes, not {list(axes)}")
    first, second = plane
    order = list(range(x.ndim))
    if k % 2:
        order[first], order[second] = second, first
    return flip(ops.transpose(x, order), [[], [first], plane, [second]][k % 4])
