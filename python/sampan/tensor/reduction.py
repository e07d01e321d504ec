"""Reductions and scans."""

from __future__ import annotations

import builtins
import math
from typing import TYPE_CHECKING

from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan._types import COMPLEXES, INEXACT
from sampan._types import dtype as DType
from sampan.tensor._define import aliases, into, method
from sampan.tensor.attribute import _tensor
from sampan.tensor.math import _fill_where, _inexact, _widened

if TYPE_CHECKING:
    from sampan._typing import DTypeLike, IntLike, IntsLike

__all__ = [
    "all",
    "amax",
    "amin",
    "any",
    "count_nonzero",
    "cumprod",
    "cumprod_",
    "cumsum",
    "cumsum_",
    "logsumexp",
    "max",
    "mean",
    "min",
    "nanmean",
    "nansum",
    "prod",
    "std",
    "sum",
    "trace",
    "var",
]


def _axes(axis: IntsLike | None) -> IntsLike:
    return () if axis is None else axis


def _as(x: Tensor, dtype: DTypeLike | None) -> Tensor:
    return x if dtype is None else _tensor(x).astype(dtype)


@method
@aliases(x="input", axis="dim")
def sum(
    x: Tensor,
    axis: IntsLike | None = None,
    dtype: DTypeLike | None = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Add up the elements along `axis`, or all of them. bool and int32 give int64 unless `dtype` is given."""
    if isinstance(dtype, bool):  # PyTorch's order: sum(x, dim, keepdim, dtype).
        dtype, keepdim = keepdim or None, dtype
    if dtype is None and isinstance(x, Tensor) and x.dtype in (DType.BOOL, DType.INT32):
        dtype = DType.INT64
    x = _as(x, dtype)
    reduce = ops.any if dtype is not None and x.dtype is DType.BOOL else ops.sum
    return into(out, reduce(x, _axes(axis), keepdim))


@method
@aliases(x="input", axis="dim")
def mean(
    x: Tensor,
    axis: IntsLike | None = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """Average the elements along `axis`, or all of them, in `dtype` or their own."""
    x = _as(_tensor(x), dtype)
    return into(out, (ops.any if x.dtype is DType.BOOL else ops.mean)(x, _axes(axis), keepdim))


@method
@aliases(x="input", axis="dim")
def prod(
    x: Tensor,
    axis: IntsLike | None = None,
    keepdim: bool = False,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """Multiply the elements along `axis`, or all of them, in `dtype` or their own."""
    return into(out, ops.prod(_as(x, dtype), _axes(axis), keepdim))


@method
def max(x: Tensor, axis: IntsLike | None = None, keepdim: bool = False, name: str | None = None) -> Tensor:
    """Return the largest element along `axis`, or of all. Ties share the gradient."""
    return ops.max(x, _axes(axis), keepdim)


@method
def min(x: Tensor, axis: IntsLike | None = None, keepdim: bool = False, name: str | None = None) -> Tensor:
    """Return the smallest element along `axis`, or of all. Ties share the gradient."""
    return ops.min(x, _axes(axis), keepdim)


@method
@aliases(x="input", axis="dim")
def amax(
    x: Tensor,
    axis: IntsLike | None = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Do `max`."""
    return into(out, ops.max(x, _axes(axis), keepdim))


@method
@aliases(x="input", axis="dim")
def amin(
    x: Tensor,
    axis: IntsLike | None = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Do `min`."""
    return into(out, ops.min(x, _axes(axis), keepdim))


@method
@aliases(x="input", axis="dim")
def all(
    x: Tensor,
    axis: IntsLike | None = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Test whether every element along `axis`, or of all, is non-zero."""
    return into(out, ops.all(_as(x, DType.BOOL), _axes(axis), keepdim))


@method
@aliases(x="input", axis="dim")
def any(
    x: Tensor,
    axis: IntsLike | None = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Test whether some element along `axis`, or of all, is non-zero."""
    return into(out, ops.any(_as(x, DType.BOOL), _axes(axis), keepdim))


@method
def count_nonzero(x: Tensor, axis: IntsLike | None = None, keepdim: bool = False, name: str | None = None) -> Tensor:
    """Count the non-zero elements along `axis`, or among all."""
    return sum(_as(x, DType.BOOL), axis, None, keepdim)


@method
def nansum(
    x: Tensor,
    axis: IntsLike | None = None,
    dtype: DTypeLike | None = None,
    keepdim: bool = False,
    name: str | None = None,
) -> Tensor:
    """Do `sum`, passing over NaN."""
    return sum(_fill_where(ops.isnan(x), 0, x), axis, dtype, keepdim)


@method
def nanmean(x: Tensor, axis: IntsLike | None = None, keepdim: bool = False, name: str | None = None) -> Tensor:
    """Do `mean`, passing over NaN. Integers give float32."""
    x = _inexact(x)
    total = nansum(_widened(x), axis, None, keepdim)
    return (total / sum(~ops.isnan(x), axis, None, keepdim).astype(total.dtype)).astype(x.dtype)


@method
@aliases(x="input", axis="dim")
def logsumexp(
    x: Tensor,
    axis: IntsLike | None = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Return `log(sum(exp(x)))` along `axis`, or over all elements, without overflow."""
    x, axes = _inexact(x), _axes(axis)
    wide = _widened(x)
    peak = (ops.max if x._count else ops.sum)(wide.detach(), axes, True)
    peak = _fill_where(ops.isinf(peak), 0, peak)
    total = ops.sum(ops.exp(wide - peak), axes, keepdim)
    return into(out, (ops.log(total) + ops.reshape(peak, total.shape)).astype(x.dtype))


def _variance(x: Tensor, axis: IntsLike | None, keepdim: bool, correction: float) -> Tensor:
    """Return the variance, in a dtype wide enough for it."""
    x, axes = _widened(_inexact(x, DType.FLOAT64)), _axes(axis)
    deviation = x - ops.mean(x, axes, True)
    squares = ops.sum(ops.square(abs(deviation) if x.dtype in COMPLEXES else deviation), axes, keepdim)
    freedom = x._count // builtins.max(squares._count, 1) - correction
    return squares / builtins.max(freedom, 0) if x._count else squares * math.nan


@method
@aliases(x="input", axis="dim")
def var(
    x: Tensor,
    axis: IntsLike | None = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    correction: float = 1,
    out: Tensor | None = None,
) -> Tensor:
    """Return the variance along `axis`, or of all elements. The divisor is their count less `correction`."""
    if unbiased is not None and correction != 1:
        raise invalid(f"give unbiased ({unbiased}) or correction ({correction}), not both")
    result = _variance(x, axis, keepdim, correction if unbiased is None else bool(unbiased))
    return into(out, result if x.dtype in COMPLEXES else result.astype(x.dtype))


@method
def std(
    x: Tensor, axis: IntsLike | None = None, unbiased: bool = True, keepdim: bool = False, name: str | None = None
) -> Tensor:
    """Return the standard deviation along `axis`, or of all elements. Integers give float32."""
    result = ops.sqrt(_variance(x, axis, keepdim, bool(unbiased)))
    return result if x.dtype in COMPLEXES else result.astype(x.dtype if x.dtype in INEXACT else DType.FLOAT32)


@method
@aliases(x="input")
def trace(x: Tensor, offset: int = 0, axis1: int = 0, axis2: int = 1, name: str | None = None) -> Tensor:
    """Add up a diagonal of the matrices in `axis1` and `axis2`."""
    if _tensor(x).ndim < 2:
        raise invalid(f"takes at least 2 axes, but the shape is {list(x.shape)}", IndexError)
    return ops.sum(ops.diagonal(x, offset, axis1, axis2), -1, False)


def _scanned(x: Tensor, axis: IntLike | None) -> tuple[Tensor, IntLike]:
    return (ops.flatten(x, 0, -1), 0) if axis is None else (x, axis)


@method
@aliases(x="input", axis="dim")
def cumsum(
    x: Tensor,
    axis: IntLike | None = None,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Return the running sums along `axis`, or of the flattened tensor. Integers give int64 unless `dtype` is given."""
    if dtype is None and _tensor(x).dtype not in INEXACT:
        dtype = DType.INT64
    return into(out, ops.cumsum(*_scanned(_as(x, dtype), axis)))


@method
def cumsum_(x: Tensor, axis: IntLike | None = None, dtype: DTypeLike | None = None, name: str | None = None) -> Tensor:
    """Do `cumsum` in place, and return `x`."""
    return cumsum(x, axis, _tensor(x).dtype if dtype is None else dtype, out=x)


@method
@aliases(x="input")
def cumprod(
    x: Tensor,
    dim: IntLike | None = None,
    *,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """Return the running products along `dim`, or of the flattened tensor."""
    return into(out, ops.cumprod(*_scanned(_as(x, dtype), dim)))


@method
def cumprod_(x: Tensor, dim: IntLike | None = None, dtype: DTypeLike | None = None, name: str | None = None) -> Tensor:
    """Do `cumprod` in place, and return `x`."""
    # The tape saves the argument, and must keep its old values.
    return cumprod(ops.assign(x), dim, dtype=dtype, out=x)
