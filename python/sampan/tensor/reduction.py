"""Reductions and scans."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan._tracing import either
from sampan._types import COMPLEXES, INEXACT
from sampan._types import dtype as DType
from sampan.tensor._arguments import axis_of, index_dtype
from sampan.tensor._define import _store, aliases, in_place, into, method
from sampan.tensor._symbolic import every, larger, pick, require
from sampan.tensor.attribute import _tensor
from sampan.tensor.math import _fill_where, _inexact, _widened

if TYPE_CHECKING:
    from collections.abc import Callable

    from sampan._typing import DTypeLike, IntLike, IntsLike

__all__ = [
    "all",
    "amax",
    "amin",
    "any",
    "count_nonzero",
    "cummax",
    "cummin",
    "cumprod",
    "cumprod_",
    "cumsum",
    "cumsum_",
    "cumulative_trapezoid",
    "logcumsumexp",
    "logsumexp",
    "max",
    "mean",
    "min",
    "nanmean",
    "nansum",
    "prod",
    "reduce_as",
    "renorm",
    "renorm_",
    "std",
    "sum",
    "trace",
    "trapezoid",
    "var",
]


def _axes(axis: IntsLike | None) -> IntsLike:
    return () if axis is None else axis


def _extreme(reduce: Callable[..., Tensor], x: Tensor, axes: IntsLike, keepdim: bool) -> Tensor:
    """Do `ops.max` or `ops.min`, but give 0 where there are no elements."""
    return either(x._count > 0, lambda: reduce(x, axes, keepdim), lambda: ops.sum(x, axes, keepdim))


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
    peak = _extreme(ops.max, wide.detach(), axes, True)
    peak = _fill_where(ops.isinf(peak), 0, peak)
    total = ops.sum(ops.exp(wide - peak), axes, keepdim)
    return into(out, (ops.log(total) + ops.reshape(peak, total.shape)).astype(x.dtype))


def _variance(x: Tensor, axis: IntsLike | None, keepdim: bool, correction: float) -> Tensor:
    """Return the variance, in a dtype wide enough for it."""
    x, axes = _widened(_inexact(x, DType.FLOAT64)), _axes(axis)
    deviation = x - ops.mean(x, axes, True)
    squares = ops.sum(ops.square(abs(deviation) if x.dtype in COMPLEXES else deviation), axes, keepdim)
    freedom = x._count // larger(squares._count, 1) - correction
    return squares / pick(x._count > 0, larger(freedom, 0), math.nan)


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


@method
def reduce_as(x: Tensor, target: Tensor, name: str | None = None) -> Tensor:
    """Add up `x` along the axes that broadcasting `target` to its shape would repeat."""
    shape, given = _tensor(target).shape, _tensor(x).shape
    padded = [1] * (x.ndim - len(shape)) + shape
    require(
        len(padded) == x.ndim and every((n == 1) | (n == own) for n, own in zip(padded, given, strict=True)),
        lambda: invalid(f"shape {list(given)} does not reduce to {list(shape)}"),
    )
    # Each axis gets one before it, which holds what is added up. No axes would mean all, so there is one more.
    pairs = [n for own, kept in zip(given, padded, strict=True) for n in (pick(kept == 1, own, 1), kept)]
    return ops.reshape(sum(ops.reshape(x, [*pairs, 1]), range(0, len(pairs) + 1, 2)), shape)


@method
def renorm(x: Tensor, p: float, axis: int, max_norm: float) -> Tensor:
    """Shrink each slice along `axis` whose `p`-norm is above `max_norm`, until it has that norm."""
    require(
        p > 0 and max_norm >= 0, lambda: invalid(f"p must be above 0 and max_norm at least 0, not {p} and {max_norm}")
    )
    wide = ops.unsqueeze(_widened(x), -1)
    others = [other for other in range(wide.ndim) if other != axis_of(axis, x.shape)]
    if p == math.inf:
        norm = _extreme(ops.max, abs(wide), others, True)
    else:
        zero = wide == 0
        total = ops.sum(_fill_where(zero, 0, abs(_fill_where(zero, 1, wide)) ** p), others, True)
        norm = _fill_where(total == 0, 0, _fill_where(total == 0, 1, total) ** (1 / p))
    within = norm <= max_norm
    return ops.select(wide * _fill_where(within, 1, max_norm / _fill_where(within, 1, norm)), -1, 0).astype(x.dtype)


renorm_ = method(in_place(renorm))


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
    return _store(x, cumsum(x, axis, _tensor(x).dtype if dtype is None else dtype))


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
    return _store(x, cumprod(ops.assign(x), dim, dtype=dtype))


@method
def logcumsumexp(
    x: Tensor, axis: IntLike | None = None, dtype: DTypeLike | None = None, name: str | None = None
) -> Tensor:
    """Return `log(cumsum(exp(x)))` along `axis`, or of the flattened tensor, without overflow."""
    return ops.logcumsumexp(*_scanned(_inexact(_as(x, dtype)), axis))


def _running_extremum(x: Tensor, axis: IntLike | None, dtype: DTypeLike, largest: bool) -> tuple[Tensor, Tensor]:
    x, axis = _scanned(x, axis)
    positions = ops.running_extremum(x, axis, largest)
    return ops.take_along_axis(x, positions, axis), positions.astype(index_dtype(dtype))


@method
def cummax(
    x: Tensor, axis: IntLike | None = None, dtype: DTypeLike = "int64", name: str | None = None
) -> tuple[Tensor, Tensor]:
    """Return the largest element so far along `axis`, or in the flattened tensor, and its last position."""
    return _running_extremum(x, axis, dtype, largest=True)


@method
def cummin(
    x: Tensor, axis: IntLike | None = None, dtype: DTypeLike = "int64", name: str | None = None
) -> tuple[Tensor, Tensor]:
    """Return the smallest element so far along `axis`, or in the flattened tensor, and its last position."""
    return _running_extremum(x, axis, dtype, largest=False)


def _trapezoids(y: Tensor, x: Tensor | None, dx: float | Tensor | None, axis: int) -> Tensor:
    """Return the area between each two neighbours along `axis`."""
    if _tensor(y, TypeError).dtype not in INEXACT:
        raise invalid(f"takes floating-point numbers, not {y.dtype}", TypeError)
    if x is not None and dx is not None:
        raise invalid("give x or dx, not both")
    if isinstance(dx, Tensor) and dx.ndim > 1:
        raise invalid(f"dx must be a number, not of shape {list(dx.shape)}")
    last = axis_of(axis, y.shape, IndexError) - y.ndim
    later, earlier = ((..., part, *[slice(None)] * (-1 - last)) for part in (slice(1, None), slice(-1)))
    if x is not None:
        x = ops.reshape(x, [x.shape[0]] + [1] * (-1 - last)) if _tensor(x).ndim == 1 else x
        dx = x[later] - x[earlier]
    return (y[later] + y[earlier]) * (1 if dx is None else dx) / 2


@method
def trapezoid(
    y: Tensor, x: Tensor | None = None, dx: float | Tensor | None = None, axis: int = -1, name: str | None = None
) -> Tensor:
    """Integrate `y` along `axis` by the trapezoid rule. Its samples lie at `x`, or else `dx` or 1 apart."""
    return ops.sum(_trapezoids(y, x, dx, axis), axis, False)


@method
def cumulative_trapezoid(
    y: Tensor, x: Tensor | None = None, dx: float | Tensor | None = None, axis: int = -1, name: str | None = None
) -> Tensor:
    """Do `trapezoid` up to each sample after the first."""
    return ops.cumsum(_trapezoids(y, x, dx, axis), axis)
