"""PyTorch's forms of the functions whose names mean something else in Paddle."""

from __future__ import annotations

import numbers
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from sampan._C import Tensor, ops
from sampan._errors import describe, invalid
from sampan._types import COMPLEXES
from sampan._types import dtype as DType
from sampan.compat import nn as nn
from sampan.framework.random import Generator
from sampan.tensor import logic, search, sets, solvers, stat
from sampan.tensor._arguments import axis_of, fixed, integer, integers, shape_of
from sampan.tensor._define import into
from sampan.tensor._symbolic import every, require
from sampan.tensor.attribute import _tensor
from sampan.tensor.joining import _piece_count

if TYPE_CHECKING:
    from sampan._typing import IntLike, IntsLike

__all__ = ["equal", "max", "median", "min", "nanmedian", "seed", "slogdet", "sort", "split", "unique"]


class MinMaxRetType(NamedTuple):
    """Elements that were chosen along an axis, and their positions."""

    values: Tensor
    indices: Tensor


MedianRetType = MinMaxRetType
SortRetType = MinMaxRetType


class SlogdetResult(NamedTuple):
    """The result of `slogdet`."""

    sign: Tensor
    logabsdet: Tensor


def _pair_into(out: Any, first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    if out is None:
        return first, second
    if not isinstance(out, (list, tuple)) or len(out) != 2:
        raise invalid(f"out must be two tensors, not {describe(out)}", TypeError)
    return into(out[0], first), into(out[1], second)


def _extremum(name: str, whole: Callable[..., Tensor], pairwise: Callable[..., Tensor]) -> Callable[..., Any]:
    def along(x: Tensor, out: Any, dim: int, keepdim: bool = False) -> MinMaxRetType:
        indices = getattr(search, f"arg{name}")(x, dim, True)
        values = ops.take_along_axis(x, indices, dim) if x.ndim else ops.assign(x)
        if not (keepdim and x.ndim):
            values, indices = (ops.squeeze(item, [dim]) for item in (values, indices))
        return MinMaxRetType(*_pair_into(out, values, indices))

    def extremum(input: Tensor, *args: Any, out: Any = None, **kwargs: Any) -> Any:
        """Take `(input)`, `(input, other)`, or `(input, dim, keepdim=False)`, which gives values and positions."""
        x = _tensor(input, TypeError)
        if not args and not kwargs:
            return into(out, whole(x, (), False))
        if len(args) + len(kwargs) == 1 and isinstance(other := args[0] if args else kwargs.get("other"), Tensor):
            return into(out, pairwise(x, other))
        if not isinstance(args[0] if args else kwargs.get("dim"), numbers.Integral):
            raise invalid(f"{name} takes another tensor, or an integer dim, not {describe((*args, kwargs))}", TypeError)
        return along(x, out, *args, **kwargs)

    extremum.__name__ = extremum.__qualname__ = along.__qualname__ = name
    return extremum


max = _extremum("max", ops.max, ops.maximum)
min = _extremum("min", ops.min, ops.minimum)


def _lower_median(function: Callable[..., Any], x: Tensor, dim: int | None, keepdim: bool, out: Any) -> Any:
    result = function(x, dim, keepdim, "min")
    return into(out, result) if dim is None else MedianRetType(*_pair_into(out, *result))


def median(input: Tensor, dim: int | None = None, keepdim: bool = False, *, out: Any = None) -> Any:
    """Return the middle element, or the lower of two. Along `dim`, also return its position."""
    return _lower_median(stat.median, input, dim, keepdim, out)


def nanmedian(input: Tensor, dim: int | None = None, keepdim: bool = False, *, out: Any = None) -> Any:
    """Do `median`, passing over NaN."""
    return _lower_median(stat.nanmedian, input, dim, keepdim, out)


def sort(input: Tensor, dim: int = -1, descending: bool = False, stable: bool = False, out: Any = None) -> SortRetType:
    """Sort along `dim`, always stably, and return the values with the positions that they came from."""
    return SortRetType(*_pair_into(out, *search._ranked(ops.sort, input, dim, descending)))


def split(tensor: Tensor, split_size_or_sections: IntsLike, dim: IntLike = 0) -> tuple[Tensor, ...]:
    """Cut `tensor` into pieces of the given lengths, or of one length, of which the last may fall short."""
    length = shape_of(tensor)[axis_of(dim, tensor.shape)]
    if isinstance(split_size_or_sections, (list, tuple)):
        sizes = integers(split_size_or_sections)
        require(every(size >= 0 for size in sizes), lambda: invalid(f"the lengths {sizes} must not be negative"))
        return tuple(ops.split(tensor, sizes, dim))
    size, length = fixed(split_size_or_sections, "the length of a piece"), fixed(length, "the length of the axis")
    if size < 1:
        raise invalid(f"the length of a piece must be at least 1, not {size}", AssertionError)
    if length == 0:
        return ()
    whole = _piece_count(-(-length // size)) - 1
    return tuple(ops.split(tensor, [size] * whole + [length - size * whole], dim))


def unique(
    input: Tensor,
    sorted: bool = True,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
) -> Any:
    """Return the distinct elements, or slices along `dim`, always in ascending order."""
    return sets.unique(input, False, return_inverse, return_counts, dim)


def equal(input: Tensor, other: Tensor) -> bool:
    """Return whether two tensors, of any dtypes, have the same shape and the same elements."""
    if _tensor(input).dtype is not _tensor(other).dtype:
        wide = DType.COMPLEX128 if {input.dtype, other.dtype} & COMPLEXES else DType.FLOAT64
        input, other = input.astype(wide), other.astype(wide)
    return logic.equal_all(input, other).item()


def slogdet(x: Tensor, out: Any = None) -> SlogdetResult:
    """Return the sign of each determinant, and the logarithm of its magnitude."""
    sign, logarithm = ops.unbind(solvers.slogdet(x), 0)
    return SlogdetResult(*_pair_into(out, sign, ops.real(logarithm) if x.dtype in COMPLEXES else logarithm))


def seed() -> int:
    """Seed every random op unpredictably, and return the seed."""
    return Generator().seed()
