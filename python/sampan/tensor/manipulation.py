"""Changing the shape, the order of axes and the dtype, mostly by viewing the same memory."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan._numpy import np
from sampan._tracing import hooks, is_symbolic, is_tracing, same_shape
from sampan._types import dtype as DType
from sampan._types import parse_dtype
from sampan.tensor import array, joining
from sampan.tensor._arguments import axis_of, integer, integers, shape_of, spread
from sampan.tensor._define import aliases, in_place_view, into, method
from sampan.tensor._symbolic import every, larger, pick, require
from sampan.tensor.joining import *  # noqa: F403

if TYPE_CHECKING:
    from sampan._typing import DTypeLike, IntLike, IntsLike

__all__ = [
    "as_complex",
    "as_real",
    "cast",
    "cast_",
    "diagonal",
    "flatten",
    "flatten_",
    "matrix_transpose",
    "moveaxis",
    "narrow",
    "permute",
    "ravel",
    "reshape",
    "reshape_",
    "slice",
    "squeeze",
    "squeeze_",
    "strided_slice",
    "swapaxes",
    "swapdims",
    "transpose",
    "transpose_",
    "unflatten",
    "unsqueeze",
    "unsqueeze_",
    "view",
    "view_as",
    "view_as_complex",
    "view_as_real",
]
__all__ += joining.__all__


# Shapes


def _fill_in(shape: IntsLike, old: list[int]) -> list[int]:
    """Replace each 0 with the length that its axis has. In the shape of an empty tensor a 0 stands for itself."""
    lengths = integers(shape)
    if 0 not in old:
        return [old[axis] if length == 0 and axis < len(old) else length for axis, length in enumerate(lengths)]
    if 0 in lengths and lengths.count(-1) == 1:
        # No count of elements settles the -1, so it takes what is left of the lengths other than 0.
        rest, extra = divmod(math.prod(filter(None, old)), -math.prod(filter(None, lengths)))
        if extra:
            raise invalid(f"no length for the -1 turns shape {list(old)} into {lengths}")
        lengths[lengths.index(-1)] = rest
    return lengths


@method
@spread(1, x="input")
def reshape(x: Tensor, shape: IntsLike, name: str | None = None) -> Tensor:
    """Give `x` another shape, in which 0 keeps a length and one -1 takes the rest. It copies only if it must."""
    if is_tracing():
        shape = hooks.fill_in(integers(shape), shape_of(x), _fill_in)
    elif not isinstance(shape, (list, tuple)) or 0 in shape:
        shape = _fill_in(shape, shape_of(x))
    return ops.reshape(x, shape)


@method
@aliases(x="input", axis="dim")
def squeeze(x: Tensor, axis: IntsLike | None = None, name: str | None = None) -> Tensor:
    """View `x` without its axes of length 1, or without those among `axis`."""
    return ops.squeeze(x, () if axis is None else axis)


@method
@aliases(x="input", axis="dim")
def unsqueeze(x: Tensor, axis: IntsLike, name: str | None = None) -> Tensor:
    """View `x` with a new axis of length 1 at `axis`, or at each of several in turn."""
    return ops.unsqueeze(x, axis)


@method
@aliases(x="input", start_axis="start_dim", stop_axis="end_dim")
def flatten(x: Tensor, start_axis: int = 0, stop_axis: int = -1, name: str | None = None) -> Tensor:
    """Merge the axes from `start_axis` to `stop_axis`, both included, into one."""
    return ops.flatten(x, start_axis, stop_axis)


@method
def ravel(input: Tensor) -> Tensor:
    """Merge all the axes into one."""
    return ops.flatten(input, 0, -1)


@method
@aliases(x="input", axis="dim", shape="sizes")
def unflatten(x: Tensor, axis: int, shape: IntsLike, name: str | None = None) -> Tensor:
    """View one axis as several, of which one may have length -1."""
    old = shape_of(x)
    axis = axis_of(axis, old, AssertionError)
    lengths = integers(shape)
    product = math.prod(lengths)
    settled = [pick(every([length == -1, product < 0]), old[axis] // larger(-product, 1), length) for length in lengths]
    require(
        every([math.prod(settled) == old[axis], *(length >= 0 for length in settled)]),
        lambda: invalid(f"{lengths} does not make up axis {axis} of shape {list(old)}"),
    )
    return ops.reshape(x, [*old[:axis], *settled, *old[axis + 1 :]])


@method
@spread(1, shape_or_dtype="size")
@aliases(shape_or_dtype="dtype")
def view(x: Tensor, shape_or_dtype: IntsLike | DTypeLike, name: str | None = None) -> Tensor:
    """View the memory of `x` in another shape, or as another dtype. It never copies."""
    if isinstance(shape_or_dtype, (DType, str, np.dtype, type)):
        return x if x.dtype is parse_dtype(shape_or_dtype) else ops.view_dtype(x, shape_or_dtype)
    result = ops.reshape(x, shape_or_dtype)
    # A graph knows the strides only if it knows the lengths.
    if not (is_symbolic([shape_or_dtype, x.shape]) or x._count == 0 or result._shares_storage(x)):
        raise invalid(
            f"shape {list(x.shape)} with strides {x.strides} has no view of shape {list(result.shape)}; use reshape"
        )
    return result


@method
def view_as(x: Tensor, other: Tensor, name: str | None = None) -> Tensor:
    """View `x` in the shape of `other`."""
    return view(x, shape_of(other))


reshape_ = method(in_place_view(reshape))
squeeze_ = method(in_place_view(squeeze))
unsqueeze_ = method(in_place_view(unsqueeze))
flatten_ = method(in_place_view(flatten))


# The order of axes


def _swapped(x: Tensor, first: IntLike, second: IntLike) -> Tensor:
    shape = shape_of(x) or [1]
    i, j = axis_of(first, shape), axis_of(second, shape)
    order = list(range(len(shape)))
    order[i], order[j] = j, i
    return ops.transpose(x, order[: x.ndim])


@method
@aliases(x="input", perm="dim0", name="dim1")
def transpose(x: Tensor, perm: IntsLike, name: str | IntLike | None = None) -> Tensor:
    """View `x` with its axes in the order `perm`. PyTorch's `transpose(x, dim0, dim1)` swaps two axes."""
    return ops.transpose(x, perm) if name is None or isinstance(name, str) else _swapped(x, integer(perm), name)


swapaxes = swapdims = Tensor.swapaxes = Tensor.swapdims = aliases(dim0="axis0", dim1="axis1")(transpose)
transpose_ = method(in_place_view(transpose))


@method
@spread(1)
def permute(input: Tensor, dims: IntsLike) -> Tensor:
    """View `input` with its axes in the order `dims`."""
    return ops.transpose(input, dims)


@method
def moveaxis(x: Tensor, source: IntsLike, destination: IntsLike, name: str | None = None) -> Tensor:
    """View `x` with some axes in new places, and the others in their old order."""
    old, new = (
        [axis_of(axis, shape_of(x), AssertionError) for axis in integers(axes)] for axes in (source, destination)
    )
    if not len(old) == len(new) == len(set(old)) == len(set(new)):
        raise invalid(f"{source} and {destination} must name equally many axes, each once", AssertionError)
    order = [axis for axis in range(x.ndim) if axis not in old]
    for place, axis in sorted(zip(new, old, strict=True)):
        order.insert(place, axis)
    return ops.transpose(x, order)


@method
def matrix_transpose(x: Tensor, name: str | None = None) -> Tensor:
    """View `x` with its last two axes swapped."""
    return _swapped(x, -2, -1)


Tensor.T = property(lambda x: ops.transpose(x, range(x.ndim - 1, -1, -1)), doc="A view with the axes reversed.")
Tensor.mT = property(matrix_transpose)


# Parts


@method
def strided_slice(
    x: Tensor, axes: IntsLike, starts: IntsLike, ends: IntsLike, strides: IntsLike, name: str | None = None
) -> Tensor:
    """View `start:end:stride` of each of `axes`."""
    columns = [integers(column) for column in (axes, starts, ends, strides)]
    if len({len(column) for column in columns}) > 1:
        raise invalid(f"needs a start, an end and a stride for each axis, but got {columns}")
    for axis, start, end, step in zip(*columns, strict=True):
        x = ops.slice(x, axis, start, end, step)
    return x


@method
def slice(input: Tensor, axes: IntsLike, starts: IntsLike, ends: IntsLike) -> Tensor:
    """View `start:end` of each of `axes`."""
    return strided_slice(input, axes, starts, ends, [1] * len(integers(axes)))


@method
def narrow(input: Tensor, dim: int, start: IntLike, length: int) -> Tensor:
    """View `length` positions of an axis, from `start` on."""
    size, first = shape_of(input)[axis_of(dim, input.shape)], integer(start)
    count, begin = integer(length), pick(first < 0, first + size, first)
    require(
        every([begin >= 0, count >= 0, begin + count <= size]),
        lambda: invalid(f"{count} positions from {first} on do not lie in an axis of {size}", AssertionError),
    )
    return ops.slice(input, dim, begin, begin + count, 1)


@method
@aliases(x="input", axis1="dim1", axis2="dim2")
def diagonal(
    x: Tensor, offset: int = 0, axis1: int = 0, axis2: int = 1, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """View a diagonal of the matrices in `axis1` and `axis2`, as the last axis."""
    return into(out, ops.diagonal(x, offset, axis1, axis2))


def tensor_array_to_tensor(
    input: list[Tensor], axis: int = 1, use_stack: bool = False, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """Do `concat`, or else `stack`. Also return the length that each tensor has along `axis`."""
    joined = (joining.stack if use_stack else joining.concat)(array._watched(input), axis)
    return joined, array._lengths_along(input, axis).astype(DType.INT32 if array._in_program() else DType.INT64)


# Dtypes


@method
def cast(x: Tensor, dtype: DTypeLike) -> Tensor:
    """Copy `x` into `dtype`, even if it has that already."""
    return ops.cast(x, dtype)


cast_ = method(in_place_view(cast))


@method
def type_as(self: Tensor, other: Tensor) -> Tensor:
    """Return this tensor in the dtype of `other`."""
    return self.astype(other.dtype)


def _conversion(dtype: DType) -> Callable[[Tensor], Tensor]:
    def convert(self: Tensor) -> Tensor:
        """Return this tensor in the dtype that the method is named after."""
        return self.astype(dtype)

    return convert


_C_NAMES = {
    "byte": "uint8",
    "char": "int8",
    "short": "int16",
    "int": "int32",
    "long": "int64",
    "half": "float16",
    "float": "float32",
    "double": "float64",
    "cfloat": "complex64",
    "cdouble": "complex128",
}
for _name in (*_C_NAMES, *(member.name.lower() for member in DType)):
    setattr(Tensor, _name, _conversion(parse_dtype(_C_NAMES.get(_name, _name))))


@method
def as_complex(x: Tensor, name: str | None = None) -> Tensor:
    """Read the pairs in the last axis as real and imaginary parts."""
    require(
        same_shape(shape_of(x)[-1:], [2]), lambda: invalid(f"the last axis of shape {list(x.shape)} must have length 2")
    )
    return ops.make_complex(ops.select(x, -1, 0), ops.select(x, -1, 1))


@method
def as_real(x: Tensor, name: str | None = None) -> Tensor:
    """Put the real and imaginary parts in a new last axis."""
    return ops.stack([ops.real(x), ops.imag(x)], -1)


@method
def view_as_complex(input: Tensor) -> Tensor:
    """PyTorch's name for `as_complex`."""
    return as_complex(input)


@method
def view_as_real(input: Tensor) -> Tensor:
    """PyTorch's name for `as_real`."""
    return as_real(input)
