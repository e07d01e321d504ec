"""Parts of a tensor that strides describe: viewing them, replacing them, and giving a tensor other memory."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

from sampan import _C
from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan._tracing import either, hooks, is_tracing, same_shape
from sampan.tensor._arguments import axis_of, integer, integers, shape_of
from sampan.tensor._define import aliases, in_place, method
from sampan.tensor._symbolic import every, larger, pick, require, smaller
from sampan.tensor.attribute import _tensor
from sampan.tensor.manipulation import strided_slice

if TYPE_CHECKING:
    from sampan._typing import IntsLike

__all__ = ["as_strided", "crop", "diagonal_scatter", "resize_", "select_scatter", "set_", "slice_scatter", "unfold"]


def _row_major_strides(shape: list[int]) -> list[int]:
    return [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


def _memory(x: Tensor) -> Tensor:
    """Return the whole storage of `x`, for `ops.as_strided` to count in. Gradients flow back to `x`."""
    memory = x._storage()
    in_order = ops.transpose(x, sorted(range(x.ndim), key=x.strides.__getitem__, reverse=True))
    if in_order.is_contiguous() and x._count == memory._count:
        return in_order
    if x.stop_gradient or not _C.is_grad_enabled():
        return memory
    # The tape knows nothing of the memory around `x`, so this has to be a copy.
    memory = ops.assign(memory)
    _C.write(ops.as_strided(memory, x.shape, x.strides, x.offset // x.itemsize), x)
    return memory


@method
def as_strided(x: Tensor, shape: IntsLike, stride: IntsLike, offset: int = 0, name: str | None = None) -> Tensor:
    """View the storage of `x` through any strides, which count elements. `offset` counts bytes from its start."""
    if is_tracing():
        # Only the tensor that the graph is given knows where it lies in its storage.
        like = ops.full(shape, 0, _tensor(x).dtype)
        return hooks.host(as_strided, x, shape, stride, offset, like=like)
    start, rest = divmod(integer(offset), _tensor(x).itemsize)
    if rest:
        raise invalid(f"an offset of {offset} bytes is not a whole number of elements of {x.dtype}")
    return ops.as_strided(_memory(x), shape, stride, start)


@method
@aliases(axis="dimension")
def unfold(x: Tensor, axis: int, size: int, step: int, name: str | None = None) -> Tensor:
    """View the windows of `size` that start every `step` positions along `axis`. Their elements are a new last axis."""
    shape = list(shape_of(x)) or [1]
    axis, size, step = axis_of(axis, shape), integer(size), integer(step)
    length, strides = shape[axis], _row_major_strides(shape)
    require(
        every([size >= 0, size <= length, step >= 1]),
        lambda: invalid(f"windows of {size} in steps of {step} do not suit axis {axis} of shape {list(x.shape)}"),
    )
    shape[axis], within = (length - size) // step + 1, strides[axis]
    strides[axis] *= smaller(step, length)
    return ops.as_strided(x, [*shape[: x.ndim], size], [*strides[: x.ndim], within], 0)


def crop(x: Tensor, shape: IntsLike | None = None, offsets: IntsLike | None = None, name: str | None = None) -> Tensor:
    """Copy the block of `shape` that starts at `offsets`. A length of -1 reaches to the end of its axis."""
    whole = list(shape_of(x))
    sizes = [-1] * x.ndim if shape is None else integers(shape)
    starts = [0] * x.ndim if offsets is None else integers(offsets)
    blocks = list(zip(starts, sizes, whole, strict=False))
    fits = every((start >= 0) & (size >= -1) & (start + larger(size, 0) <= length) for start, size, length in blocks)
    require(
        len(sizes) == len(starts) == x.ndim and fits,
        lambda: invalid(f"a block of shape {sizes} at {starts} does not lie in shape {whole}"),
    )
    sizes = [pick(size == -1, length - start, size) for start, size, length in blocks]
    ends = [start + size for start, size in zip(starts, sizes, strict=True)]
    # The reshape tells a graph the lengths, which it cannot work out from starts that it does not know.
    return ops.reshape(ops.assign(strided_slice(x, range(x.ndim), starts, ends, [1] * x.ndim)), sizes)


@method
def split_with_sizes(self: Tensor, split_sizes: IntsLike, dim: int = 0) -> list[Tensor]:
    """View the consecutive pieces of the given lengths along `dim`."""
    sizes, pieces, start = integers(split_sizes), [], 0
    require(
        every([*(size >= 0 for size in sizes), sum(sizes) == self.shape[axis_of(dim, self.shape)]]),
        lambda: invalid(f"the lengths {sizes} do not make up axis {dim} of shape {list(self.shape)}"),
    )
    for size in sizes:
        pieces.append(ops.slice(self, dim, start, start := start + size, 1))
    return pieces


# Copies with a part replaced


def _replaced(x: Tensor, part_of: Callable[[Tensor], Tensor], value: Tensor, misfit: type[Exception] | None) -> Tensor:
    """`value` must have the part's shape, or `misfit` is raised. If that is None, it broadcasts."""
    result = ops.assign(x)
    part = part_of(result)
    if misfit:
        require(
            same_shape(shape_of(value), part.shape),
            lambda: invalid(f"the values must have shape {list(part.shape)}, but have {list(value.shape)}", misfit),
        )
    _C.write(part, _tensor(value).astype(x.dtype))
    return result


@method
def select_scatter(x: Tensor, values: Tensor, axis: int, index: int, name: str | None = None) -> Tensor:
    """Copy `x`, with `values` at position `index` of `axis`."""
    return _replaced(x, lambda copy: ops.select(copy, axis, index), values, RuntimeError)


@method
def slice_scatter(
    x: Tensor,
    value: Tensor,
    axes: IntsLike,
    starts: IntsLike,
    ends: IntsLike,
    strides: IntsLike,
    name: str | None = None,
) -> Tensor:
    """Copy `x`, with `value` broadcast over the part that `strided_slice` views."""
    return _replaced(x, lambda copy: strided_slice(copy, axes, starts, ends, strides), value, None)


@method
def diagonal_scatter(
    x: Tensor, y: Tensor, offset: int = 0, axis1: int = 0, axis2: int = 1, name: str | None = None
) -> Tensor:
    """Copy `x`, with `y` in the part that `diagonal` views."""
    return _replaced(x, lambda copy: ops.diagonal(copy, offset, axis1, axis2), y, AssertionError)


@method
def fill_diagonal_tensor(
    x: Tensor, y: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1, name: str | None = None
) -> Tensor:
    """Do `diagonal_scatter`."""
    return diagonal_scatter(x, y, offset, dim1, dim2)


method(in_place(fill_diagonal_tensor))


# Other memory


@method
def set_(
    x: Tensor,
    source: Tensor | None = None,
    shape: IntsLike | None = None,
    stride: IntsLike | None = None,
    offset: int = 0,
    name: str | None = None,
) -> Tensor:
    """Make `x` view what `source` views, or its storage as `as_strided` does. With no source, `x` becomes empty."""
    if source is None:
        view = ops.full([0], 0, x.dtype)
    elif _tensor(source).dtype is not x.dtype:
        raise invalid(f"the source must be {x.dtype}, not {source.dtype}")
    elif shape is None and stride is None and not offset:
        view = source
    else:
        lengths = source.shape if shape is None else integers(shape)
        view = as_strided(source.detach(), lengths, _row_major_strides(lengths) if stride is None else stride, offset)
    _C.replace(x, view.detach())
    return x


@method
def resize_(x: Tensor, shape: IntsLike, fill_zero: bool = False, name: str | None = None) -> Tensor:
    """Give `x` any shape, keeping its first elements in row-major order. New ones are always 0."""
    lengths, flat = integers(shape), ops.flatten(x, 0, -1)
    require(every(length >= 0 for length in lengths), lambda: invalid(f"shape {lengths} has a negative length"))
    count = math.prod(lengths)
    added = count - flat.shape[0]
    elements = either(added <= 0, lambda: flat[:count], lambda: ops.concat([flat, ops.full([added], 0, x.dtype)], 0))
    _C.replace(x, ops.reshape(elements, lengths))
    return x
