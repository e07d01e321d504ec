"""Sorting and searching."""

from __future__ import annotations

from collections import namedtuple
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from sampan import _C
from sampan._C import Tensor, ops
from sampan._errors import describe, invalid
from sampan._types import HALVES
from sampan._types import dtype as DType
from sampan.framework.dtype import _or_default
from sampan.tensor._arguments import index_dtype, integer
from sampan.tensor._convert import to_tensor
from sampan.tensor._define import aliases, into, method
from sampan.tensor._symbolic import require

if TYPE_CHECKING:
    from sampan._typing import DTypeLike

__all__ = [
    "argmax",
    "argmin",
    "argsort",
    "argwhere",
    "kthvalue",
    "msort",
    "nonzero",
    "sort",
    "topk",
    "where",
    "where_",
]


# The result of `topk`.
TopKRetType = namedtuple("TopKRetType", "values indices")


@method
@aliases(x="input")
def nonzero(x: Tensor, as_tuple: bool = False, *, out: Tensor | None = None) -> Any:
    """List the coordinates of the elements that are not zero: one a row, or with `as_tuple` one vector an axis."""
    coordinates = into(out, ops.nonzero(x.astype(DType.BOOL) if isinstance(x, Tensor) else x))
    return tuple(ops.unbind(coordinates, 1)) if as_tuple else coordinates


@method
def argwhere(input: Tensor) -> Tensor:
    """List the coordinates of the elements that are not zero, one a row."""
    return ops.nonzero(ops.cast(input, DType.BOOL))


def _common_dtype(x: Tensor | complex, y: Tensor | complex) -> DType:
    """Promote as arithmetic does, except that a float widens a half to the default dtype."""
    if not isinstance(x, Tensor):
        return _common_dtype(y, x) if isinstance(y, Tensor) else to_tensor([x, y]).dtype
    if isinstance(y, Tensor):
        y = ops.full((0,), 0, y.dtype)
    elif isinstance(y, float) and x.dtype in HALVES:
        y = ops.full((0,), 0, _or_default(None))
    return (ops.full((0,), 0, x.dtype) * y).dtype


@method
@aliases(x="input", y="other")
def where(
    condition: Tensor,
    x: Tensor | complex | None = None,
    y: Tensor | complex | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Any:
    """Take `x` where `condition` holds and `y` elsewhere. With neither, return the coordinates where it holds."""
    if x is None and y is None:
        return nonzero(condition, True, out=out)
    if x is None or y is None:
        raise invalid("give both x and y, or neither")
    if isinstance(condition, Tensor) and condition.dtype is not DType.BOOL:
        raise invalid(f"the condition must be bool, not {condition.dtype}")
    if isinstance(x, Tensor) and isinstance(y, Tensor) and x.dtype is y.dtype:
        return into(out, ops.where(condition, x, y))
    dtype = _common_dtype(x, y)
    x, y = (value.astype(dtype) if isinstance(value, Tensor) else ops.full((), value, dtype) for value in (x, y))
    return into(out, ops.where(condition, x, y))


@method
def where_(condition: Tensor, x: Tensor | None = None, y: Tensor | None = None, name: str | None = None) -> Tensor:
    """Do `where` in the place of `x`, and return it."""
    if not isinstance(x, Tensor) or y is None:
        raise invalid(f"x and y must be Tensors, but got {describe(x)} and {describe(y)}")
    _C.overwrite(x, where(condition, x, y))
    return x


def _is_0d(x: Tensor) -> bool:
    return isinstance(x, Tensor) and x.ndim == 0


def _position(
    find: Callable[..., Tensor], x: Tensor, axis: Tensor | int | None, keepdim: bool, dtype: DTypeLike
) -> Tensor:
    dtype = index_dtype(dtype)
    if axis is not None:
        return find(ops.flatten(x, 0, -1) if _is_0d(x) else x, axis, keepdim).astype(dtype)
    position = find(ops.flatten(x, 0, -1), 0, False).astype(dtype)
    return ops.reshape(position, [1] * x.ndim) if keepdim else position


@method
@aliases(x="input", axis="dim", keepdim="keepdims")
def argmax(
    x: Tensor,
    axis: Tensor | int | None = None,
    keepdim: bool = False,
    dtype: DTypeLike = "int64",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Return the first position of the largest element along `axis`, or in the flattened `x`."""
    return into(out, _position(ops.argmax, x, axis, keepdim, dtype))


@method
@aliases(x="input", axis="dim", keepdim="keepdims")
def argmin(
    x: Tensor,
    axis: Tensor | int | None = None,
    keepdim: bool = False,
    dtype: DTypeLike = "int64",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Return the first position of the smallest element along `axis`, or in the flattened `x`."""
    return into(out, _position(ops.argmin, x, axis, keepdim, dtype))


def _ranked(op: Callable[..., tuple[Tensor, ...]], x: Tensor, *options: Any) -> tuple[Tensor, ...]:
    """Run `sort` or `topk`, for which a 0-D tensor is a line of one element."""
    if not _is_0d(x):
        return op(x, *options)
    values, indices = op(ops.flatten(x, 0, -1), *options)
    return ops.reshape(values, ()), ops.reshape(indices, ())


@method
def sort(x: Tensor, axis: int = -1, descending: bool = False, stable: bool = False, name: str | None = None) -> Tensor:
    """Sort along `axis`. The sort is always stable, and NaN counts as largest."""
    return _ranked(ops.sort, x, axis, descending)[0]


@method
def msort(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """Sort along the first axis."""
    return into(out, sort(input, 0))


@method
@aliases(x="input", axis="dim")
def argsort(
    x: Tensor, axis: int = -1, descending: bool = False, stable: bool = False, name: str | None = None
) -> Tensor:
    """Return the positions along `axis` from which `sort` takes its elements."""
    return _ranked(ops.sort, x, axis, descending)[1]


@method
@aliases(x="input", axis="dim")
def topk(
    x: Tensor,
    k: Tensor | int,
    axis: int | None = None,
    largest: bool = True,
    sorted: bool = True,
    name: str | None = None,
    *,
    out: tuple[Tensor, Tensor] | None = None,
) -> TopKRetType:
    """Return the `k` largest or smallest elements along `axis`, always in order, and their positions."""
    found = _ranked(ops.topk, x, k, -1 if axis is None else axis, largest)
    return TopKRetType(*found) if out is None else TopKRetType(into(out[0], found[0]), into(out[1], found[1]))


@method
def kthvalue(
    x: Tensor, k: int, axis: int | None = None, keepdim: bool = False, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """Return the `k`-th smallest element along `axis`, counting from 1, and its position."""
    count = integer(k)
    require(count >= 1, lambda: invalid(f"k must be at least 1, but is {count}"))
    axis = -1 if axis is None else axis
    values, indices = _ranked(ops.topk, x, k, axis, False)
    if x.ndim == 0:
        return values, indices
    last = ops.full((1,) if keepdim else (), -1, DType.INT64)
    return ops.index_get(values, (last,), axis), ops.index_get(indices, (last,), axis)
