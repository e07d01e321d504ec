"""Statistics that sort or count."""

from __future__ import annotations

import functools
import math
import numbers
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from sampan._C import Tensor, ops
from sampan._errors import describe, invalid
from sampan._tracing import either, same_shape, to_float
from sampan._types import INEXACT, INTEGERS
from sampan._types import dtype as DType
from sampan.tensor._arguments import axis_of, integer, integers, shape_of
from sampan.tensor._define import aliases, into, method
from sampan.tensor._symbolic import every, larger, maybe, pick, require, surely
from sampan.tensor.attribute import _tensor
from sampan.tensor.math import _fill_where, _inexact, _widened
from sampan.tensor.reduction import _extreme

if TYPE_CHECKING:
    from sampan._typing import IntLike, IntsLike

__all__ = [
    "bincount",
    "histogram",
    "histogram_bin_edges",
    "histogramdd",
    "median",
    "mode",
    "nanmedian",
    "nanquantile",
    "quantile",
]


# Order statistics


def _lines(x: Tensor, axis: IntsLike | None, keepdim: bool) -> tuple[Tensor, list[int]]:
    """Return a matrix with a row for each result of a reduction over `axis`, and the shape of those results."""
    shape = shape_of(x)
    axes = [axis_of(item, shape or [1]) for item in integers([] if axis is None else axis)]
    if len(set(axes)) < len(axes):
        raise invalid(f"the axes {axis} must differ")
    axes = axes if axes and shape else list(range(x.ndim))
    others = [item for item in range(x.ndim) if item not in axes]
    sides = [math.prod(shape[item] for item in group) for group in (others, axes)]
    result = [1 if item in axes else length for item, length in enumerate(shape) if keepdim or item in others]
    return ops.reshape(ops.transpose(x, others + axes), sides), result


def _in_order(lines: Tensor, skip_nan: bool) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Sort each row. Also return, as columns, the first rank that counts and how many more there are.

    Unless NaN is skipped, it is all that counts in a row that has one. An empty row is taken for one NaN.
    """
    rows, width = lines.shape
    if surely(width == 0):
        lines = _inexact(lines)
    if lines.dtype in INEXACT and maybe(width == 0):
        lines = ops.concat([lines, ops.full([rows, pick(width == 0, 1, 0)], math.nan, lines.dtype)], 1)
    count = ops.sum((lines == lines).astype(DType.INT64), 1, True)
    spoilt = count == 0 if skip_nan else count < lines.shape[1]
    values, positions = ops.sort(lines, 1, False)
    return values, positions, _fill_where(~spoilt, 0, count), _fill_where(spoilt, 0, count - 1)


def _median(x: Tensor, axis: IntsLike | None, keepdim: bool, mode: str, skip_nan: bool) -> Any:
    if mode not in ("avg", "min"):
        raise invalid(f"mode must be 'avg' or 'min', not {mode!r}")
    lines, shape = _lines(x, axis, keepdim)
    values, positions, first, span = _in_order(lines, skip_nan)
    rank = first + span // 2
    low = ops.take_along_axis(values, rank, 1)
    if mode == "min" and axis is not None and not isinstance(axis, (list, tuple)):
        return ops.reshape(low, shape), ops.reshape(ops.take_along_axis(positions, rank, 1), shape)
    middle = high = low
    if mode == "avg":
        high = ops.take_along_axis(values, rank + span % 2, 1)
        middle = ops.where(low == high, _inexact(low), _inexact(low) / 2 + _inexact(high) / 2)
    if not middle.stop_gradient:
        # The elements that equal the median share its gradient, as they do that of a maximum.
        middle = ops.where(low == high, ops.max(_fill_where(values != low, -math.inf, values), 1, True), middle)
    return ops.reshape(middle, shape)


def _median_of_pytorch(function: Callable[..., Any]) -> Callable[..., Any]:
    """A call with PyTorch's keywords also has its default, the lower of the two middle elements."""
    renaming = aliases(x="input", axis="dim")(function)

    @functools.wraps(function)
    def _choose(*args: Any, **kwargs: Any) -> Any:
        if len(args) < 4 and kwargs.keys() & {"input", "dim"}:
            kwargs.setdefault("mode", "min")
        return renaming(*args, **kwargs)

    return _choose


@method
@_median_of_pytorch
def median(
    x: Tensor,
    axis: int | None = None,
    keepdim: bool = False,
    mode: str = "avg",
    name: str | None = None,
    *,
    out: Any = None,
) -> Any:
    """Return the middle element along `axis`, or of all; of two, their mean or with `mode='min'` the lower.

    That mode gives positions too, if there is an axis.
    """
    if isinstance(axis, (list, tuple)):
        raise invalid(f"takes one axis or none, not {axis}")
    x = _tensor(x, TypeError)
    result = _median(_widened(x) if mode == "avg" else x, axis, keepdim, mode, skip_nan=False)
    if out is None or not isinstance(result, tuple):
        return into(out[0] if isinstance(out, (list, tuple)) else out, result)
    if not isinstance(out, (list, tuple)) or len(out) != 2:
        raise invalid(f"out must be two tensors, for the values and their positions, not {describe(out)}")
    return tuple(map(into, out, result))


@method
def nanmedian(
    x: Tensor, axis: IntsLike | None = None, keepdim: bool = False, mode: str = "avg", name: str | None = None
) -> Any:
    """Do `median` over any axes, passing over NaN. Integers stay integers."""
    result = _median(_tensor(x, TypeError), axis, keepdim, mode, skip_nan=True)
    return result.astype(x.dtype) if mode == "avg" and 0 not in x._traced_shape else result


_ROUNDINGS: dict[str, Callable[[Tensor], Tensor]] = {
    "linear": lambda rank: rank,
    "lower": ops.floor,
    "higher": ops.ceil,
    "nearest": ops.round,
    "midpoint": lambda rank: (ops.floor(rank) + ops.ceil(rank)) / 2,
}


def _fractions(q: Any) -> list[float]:
    given = q.tolist() if isinstance(q, Tensor) else q
    fractions = list(given) if isinstance(given, (list, tuple)) else [given]
    if not all(isinstance(item, numbers.Real) for item in fractions):
        raise invalid(f"q must be a number, or a list or vector of them, not {describe(given)}", TypeError)
    require(
        bool(fractions) and every((item >= 0) & (item <= 1) for item in fractions),
        lambda: invalid(f"q must be one or more numbers from 0 to 1, not {describe(given)}"),
    )
    return fractions


def _quantile(x: Tensor, q: Any, axis: IntsLike | None, keepdim: bool, interpolation: str, skip_nan: bool) -> Tensor:
    if interpolation not in _ROUNDINGS:
        raise invalid(f"interpolation must be one of {', '.join(_ROUNDINGS)}, not {interpolation!r}")
    fractions, x = _fractions(q), _inexact(_tensor(x, TypeError))
    lines, shape = _lines(_widened(x), axis, keepdim)
    values, _, first, span = _in_order(lines, skip_nan)
    rank = _ROUNDINGS[interpolation](ops.concat([span.astype(DType.FLOAT64) * item for item in fractions], 1))
    low, high = (ops.take_along_axis(values, first + to(rank).astype(DType.INT64), 1) for to in (ops.floor, ops.ceil))
    weight = (rank % 1).astype(values.dtype)
    # A weighted mean is right beside an infinity too, but not exact between equal elements.
    mean = low * (1 - weight) + high * weight
    result = ops.where(weight == 0, low, ops.where(ops.isfinite(high - low), low + (high - low) * weight, mean))
    return ops.reshape(result.T, [len(fractions), *shape] if len(fractions) > 1 else shape).astype(x.dtype)


@method
@aliases(x="input", axis="dim")
def quantile(
    x: Tensor,
    q: float | Sequence[float] | Tensor,
    axis: IntsLike | None = None,
    keepdim: bool = False,
    interpolation: str = "linear",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Return the value below which the fraction `q` of the elements along `axis` lies. Several add a first axis."""
    return into(out, _quantile(x, q, axis, keepdim, interpolation, skip_nan=False))


@method
def nanquantile(
    x: Tensor,
    q: float | Sequence[float] | Tensor,
    axis: IntsLike | None = None,
    keepdim: bool = False,
    interpolation: str = "linear",
) -> Tensor:
    """Do `quantile`, passing over NaN."""
    return _quantile(x, q, axis, keepdim, interpolation, skip_nan=True)


@method
def mode(x: Tensor, axis: int = -1, keepdim: bool = False, name: str | None = None) -> tuple[Tensor, Tensor]:
    """Return the most frequent element along `axis`, the smallest of several, and its last position."""
    lines, shape = _lines(x, integer(axis), keepdim)
    values, positions = ops.sort(lines, 1, False)
    equals_before = ops.arange(0, lines.shape[1], 1, DType.INT64) - ops.searchsorted(values, values, False)
    rank = ops.argmax(_fill_where(ops.isnan(values), 0, equals_before), 1, True)
    value, position = (ops.reshape(ops.take_along_axis(part, rank, 1), shape) for part in (values, positions))
    return value, position


# Counting


def _tally(bins: Tensor, count: int, weights: Tensor | None) -> Tensor:
    """Add up, for each of `count` bins, the weights of the elements in it, or count them."""
    if weights is None:
        weights = ops.full((), 1, DType.INT64)
    else:
        shape = shape_of(weights)
        require(
            same_shape(shape, bins.shape),
            lambda: invalid(f"the weights must have shape {list(bins.shape)}, but have {list(shape)}"),
        )
        weights = weights.detach().astype(DType.FLOAT64)
    return ops.index_put(ops.full([count], 0, weights.dtype), weights, [bins], 0, "add")


def _extremes(x: Tensor) -> tuple[Any, Any]:
    """Return the least and the greatest element other than NaN."""
    present = x[x == x] if x.dtype in INEXACT else x
    return _extreme(ops.min, present, (), False).item(), _extreme(ops.max, present, (), False).item()


@method
def bincount(x: Tensor, weights: Tensor | None = None, minlength: IntLike = 0, name: str | None = None) -> Tensor:
    """Count how often each whole number from 0 on occurs in a vector, or add up the weights of its occurrences."""
    if _tensor(x).dtype not in INTEGERS:
        raise invalid(f"takes integers, not {x.dtype}", TypeError)
    (least, most), length = _extremes(x), integer(minlength)
    require(
        every([x.ndim == 1, least >= 0, length >= 0]),
        lambda: invalid(
            "takes a vector and nothing negative, "
            f"but got shape {list(x.shape)}, a least element of {least} and minlength {length}"
        ),
    )
    totals = _tally(x, larger(most + (x._count > 0), length), weights)
    return totals.astype(weights.dtype) if weights is not None and weights.dtype in INEXACT else totals


def _limits(x: Tensor, low: float, high: float, from_data: bool, margin: float) -> tuple[float, float]:
    """Return the range that the bins cover. If it is one point, it grows by `margin` on each side."""
    low, high = either(from_data, lambda: _extremes(x), lambda: (to_float(low), to_float(high)))
    require(
        (low <= high) & (high - low < math.inf),
        lambda: invalid(f"the range from {low} to {high} must be finite, and must not descend"),
    )
    growth = (low == high) * margin
    return low - growth, high + growth


def _bin_count(bins: Any) -> int:
    count = integer(bins)
    require(count >= 1, lambda: invalid(f"there must be at least one bin, not {count}"))
    return count


@method
def histogram(
    input: Tensor,
    bins: int = 100,
    min: float = 0.0,
    max: float = 0.0,
    weight: Tensor | None = None,
    density: bool = False,
    name: str | None = None,
) -> Tensor:
    """Count or weigh the elements in equal bins from `min` to `max`, or over their own range if those are equal."""
    x, count = _widened(_inexact(_tensor(input).detach(), DType.FLOAT64)), _bin_count(bins)
    low, high = _limits(x, min, max, min == max, margin=1)
    place = ops.clip(((x - low) * count / (high - low)).astype(DType.INT64), 0, count - 1)
    # One more bin takes whatever is outside.
    totals = _tally(_fill_where(~((x >= low) & (x <= high)), count, place), count + 1, weight)[:count]
    if density:
        totals = totals.astype(DType.FLOAT64)
        totals = totals / ops.sum(totals, (), False) * (count / (high - low))
    return ops.cast(totals, DType.FLOAT32 if density or weight is not None else DType.INT64)


@method
def histogram_bin_edges(
    input: Tensor, bins: int = 100, min: float = 0.0, max: float = 0.0, name: str | None = None
) -> Tensor:
    """Return the edges of equal bins from `min` to `max`, or over the range of the elements if both are 0."""
    low, high = _limits(_tensor(input), min, max, (min == 0) & (max == 0), margin=0.5)
    return ops.linspace(low, high, _bin_count(bins) + 1, DType.FLOAT32)


def _edges(column: Tensor, bins: int | Tensor, limits: Sequence[float]) -> Tensor:
    if not isinstance(bins, Tensor):
        low, high = limits or (0, 0)
        low, high = _limits(column, low, high, not limits, margin=0)
        return ops.linspace(low, high, _bin_count(bins) + 1, column.dtype)
    require(
        bins.ndim == 1 and bins._count >= 2,
        lambda: invalid(f"edges must be a vector of two or more, not of shape {list(bins.shape)}"),
    )
    require(bins[1:] >= bins[:-1], lambda: invalid("takes edges that do not descend"))
    return bins.astype(column.dtype)


@method
def histogramdd(
    x: Tensor,
    bins: int | Sequence[int] | Sequence[Tensor] = 10,
    ranges: Sequence[float] | None = None,
    density: bool = False,
    weights: Tensor | None = None,
    name: str | None = None,
) -> tuple[Tensor, list[Tensor]]:
    """Count or weigh the points whose coordinates are in the last axis in a grid of bins. Return its edges too.

    `bins` is a count, or a count or the edges for each coordinate. `ranges` lists each one's lower and upper limit.
    """
    if len(shape_of(x)) < 2 or x._traced_shape[-1] == 0:
        raise invalid(f"the points need at least two axes and a coordinate, not shape {list(x.shape)}", AssertionError)
    columns = ops.unbind(_inexact(x.detach()), -1)
    choices: Sequence[Any] = bins if isinstance(bins, (list, tuple)) else [bins] * len(columns)
    if len(choices) != len(columns) or (ranges is not None and len(ranges) != 2 * len(columns)):
        raise invalid(f"each of {len(columns)} coordinates needs its bins, and two limits if any", AssertionError)
    edges = [_edges(column, choices[i], (ranges or ())[2 * i : 2 * i + 2]) for i, column in enumerate(columns)]
    shape = [edge.shape[0] - 1 for edge in edges]
    place, inside = ops.full((), 0, DType.INT64), ops.full((), True, DType.BOOL)
    volume = ops.full((), 1, DType.FLOAT64)
    for column, edge in zip(columns, edges, strict=True):
        place = place * (edge.shape[0] - 1) + ops.searchsorted(edge[1:-1], column, True)
        inside = inside & (column >= edge[0]) & (column <= edge[-1])
        if density:
            volume = ops.unsqueeze(volume, -1) * (edge[1:] - edge[:-1]).astype(DType.FLOAT64)
    count = math.prod(shape)
    totals = ops.reshape(_tally(_fill_where(~inside, count, place), count + 1, weights)[:count], shape)
    if density:
        totals = totals.astype(DType.FLOAT64)
        totals = totals / ops.sum(totals, (), False) / volume
    return ops.cast(totals, columns[0].dtype), edges
