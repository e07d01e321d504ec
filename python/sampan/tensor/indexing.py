"""Gathering and scattering."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, cast

from sampan import _C
from sampan._C import Tensor, ops
from sampan._errors import describe, invalid
from sampan._tracing import same_shape
from sampan._types import INEXACT, INTEGERS
from sampan._types import dtype as DType
from sampan.tensor._arguments import alike_by_autocast, axis_of
from sampan.tensor._define import F, aliases, in_place, into, method
from sampan.tensor._symbolic import common_shape, larger, maybe, require, smaller, surely
from sampan.tensor.math import _finite_range

if TYPE_CHECKING:
    from sampan._typing import IntsLike

__all__ = [
    "gather",
    "gather_nd",
    "index_add",
    "index_add_",
    "index_fill",
    "index_fill_",
    "index_put",
    "index_put_",
    "index_sample",
    "index_select",
    "masked_fill",
    "masked_fill_",
    "masked_scatter",
    "masked_scatter_",
    "masked_select",
    "put_along_axis",
    "scatter",
    "scatter_",
    "scatter_add",
    "scatter_add_",
    "scatter_nd",
    "scatter_nd_add",
    "scatter_reduce",
    "take",
    "take_along_axis",
    "take_along_dim",
]

# The core's mode for each of Paddle's reductions.
_MODES = {
    "assign": "assign",
    "add": "add",
    "mean": "add",
    "mul": "multiply",
    "multiply": "multiply",
    "amax": "max",
    "amin": "min",
}


def _overload(torch_form: Callable[..., Tensor] | None = None) -> Callable[[F], F]:
    """Accept PyTorch's `f(input, dim, index, ...)`. It means `f(input, index, dim, ...)`, or else `torch_form`."""

    def decorate(function: F) -> F:
        def choosing(*args: Any, **kwargs: Any) -> Any:
            axis_second = len(args) > 1 and isinstance(args[1], int)
            if torch_form and (axis_second or "dim" in kwargs):
                return torch_form(*args, **kwargs)
            if axis_second:
                args = (args[0], args[2] if len(args) > 2 else kwargs.pop("index", None), args[1], *args[3:])
            return function(*args, **kwargs)

        # Errors and tracebacks then name the function that the user called.
        choosing.__code__ = choosing.__code__.replace(co_name=function.__name__)
        return cast(F, functools.wraps(function)(choosing))

    return decorate


def _require_tensors(**arguments: object) -> None:
    for name, value in arguments.items():
        if not isinstance(value, Tensor):
            raise invalid(f"argument '{name}' must be a Tensor, but got {describe(value)}")


def _require_shape(name: str, value: Tensor, shape: list[int]) -> None:
    _require_tensors(**{name: value})
    require(
        same_shape(value.shape, shape), lambda: invalid(f"{name} must have shape {shape}, but has {list(value.shape)}")
    )


def _value_for(x: Tensor, value: Tensor | complex) -> Tensor:
    _require_tensors(x=x)
    return value.astype(x.dtype) if isinstance(value, Tensor) else ops.full((), value, x.dtype)


def _vector(index: Tensor) -> Tensor:
    """Accept a column for a list of positions."""
    if not isinstance(index, Tensor) or index.ndim < 2:
        return index
    require(
        same_shape(index.shape[1:], [1]),
        lambda: invalid(f"the index must be a vector or a column, but has shape {list(index.shape)}"),
    )
    return ops.select(index, 1, 0)


def _broadcast(*tensors: Tensor) -> list[Tensor]:
    shape = common_shape(*(tensor.shape for tensor in tensors))
    return [ops.broadcast_to(tensor, shape) for tensor in tensors]


# Along an axis, element by element


def _index_for(arr: Tensor, indices: Tensor, axis: int, broadcast: bool) -> tuple[Tensor, Tensor]:
    """Check that the two have one rank, and broadcast them, if asked, on every axis but `axis`."""
    _require_tensors(arr=arr, indices=indices)
    if arr.ndim != indices.ndim:
        raise invalid(f"indices of shape {list(indices.shape)} need as many axes as shape {list(arr.shape)}")
    axis = axis_of(axis, arr.shape, AssertionError)
    if not broadcast:
        return arr, indices
    shape = common_shape(arr.shape, indices.shape)
    before, after = shape[:axis], shape[axis + 1 :]
    return (
        ops.broadcast_to(arr, [*before, arr.shape[axis], *after]),
        ops.broadcast_to(indices, [*before, indices.shape[axis], *after]),
    )


@method
@aliases(arr="input", axis="dim")
def take_along_axis(
    arr: Tensor, indices: Tensor, axis: int, broadcast: bool = True, *, out: Tensor | None = None
) -> Tensor:
    """Pick, for each element of `indices`, that position along `axis`."""
    return into(out, ops.take_along_axis(*_index_for(arr, indices, axis, broadcast), axis))


take_along_dim = Tensor.take_along_dim = take_along_axis


def _cut_overwritten(arr: Tensor, values: Tensor, indices: Tensor, axis: int) -> Tensor:
    """Stop the gradient of each value that a later one overwrites."""
    order = ops.reshape(ops.arange(0, indices._count, 1, DType.INT64), indices.shape)
    last = ops.put_along_axis(ops.full(arr.shape, 0, DType.INT64), order, indices, axis, "assign")
    return ops.where(ops.take_along_axis(last, indices, axis) == order, values, values.detach())


def _neutral(arr: Tensor, mode: str) -> Tensor:
    """Return a number that changes no reduction."""
    if mode in ("add", "multiply"):
        return ops.full((), mode == "multiply", arr.dtype)
    if arr.dtype in INEXACT:
        return ops.full((), float("-inf" if mode == "max" else "inf"), arr.dtype)
    low, high = (False, True) if arr.dtype is DType.BOOL else _finite_range(arr.dtype)
    return ops.full((), low if mode == "max" else high, arr.dtype)


@method
def put_along_axis(
    arr: Tensor,
    indices: Tensor,
    values: Tensor | complex,
    axis: int,
    reduce: str = "assign",
    include_self: bool = True,
    broadcast: bool = True,
) -> Tensor:
    """Put `values` where `take_along_axis` reads, combining those that meet by `reduce`.

    Without `broadcast`, `values` may be larger than `indices`, and its leading corner is used.
    """
    if reduce not in _MODES:
        raise invalid(f"reduce must be one of {', '.join(_MODES)}, not {reduce!r}")
    mode = _MODES[reduce]
    indices = _index_for(arr, indices, axis, broadcast)[1]
    if indices.dtype not in INTEGERS:
        raise invalid(f"indices must be integers, not {indices.dtype}", TypeError)
    values = _value_for(arr, values)
    if not broadcast and values.ndim == indices.ndim:
        values = values[tuple(map(slice, indices.shape))]

    def put(target: Tensor, value: Tensor, mode: str) -> Tensor:
        return ops.put_along_axis(target, value, indices, axis, mode)

    if mode == "assign":
        if _C.is_grad_enabled() and not values.stop_gradient:
            values = _cut_overwritten(arr, values, indices, axis)
    elif not include_self:
        arr = put(arr, _neutral(arr, mode), "assign")
    result = put(arr, values, mode)
    if reduce != "mean":
        return result
    counts = put(ops.full(arr.shape, bool(include_self), DType.INT64), ops.full((), 1, DType.INT64), "add")
    counts = ops.maximum(counts, ops.full((), 1, DType.INT64)).astype(arr.dtype)
    return result / counts if arr.dtype in INEXACT else result // counts


put_along_axis_ = method(in_place(put_along_axis))


@method
def scatter_add(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    """Add each element of `src` at the position along `dim` that `index` gives it."""
    return put_along_axis(input, index, src, dim, "add", broadcast=False)


scatter_add_ = method(in_place(scatter_add))


@method
def scatter_reduce(
    input: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, *, include_self: bool = True
) -> Tensor:
    """As `scatter_add`, combining by sum, prod, mean, amin or amax."""
    reduce = {"sum": "add", "prod": "multiply"}.get(reduce, reduce)
    return put_along_axis(input, index, src, dim, reduce, include_self, broadcast=False)


@method
def index_sample(x: Tensor, index: Tensor) -> Tensor:
    """Pick from each row of the matrix `x` the columns in that row of `index`."""
    _require_tensors(x=x, index=index)
    require(
        x.ndim == 2 and same_shape(index.shape[:-1], x.shape[:-1]),
        lambda: invalid(f"takes matrices with the same number of rows, not {list(x.shape)} and {list(index.shape)}"),
    )
    return ops.take_along_axis(x, index, 1)


# Along an axis, slice by slice


def _torch_gather(input: Tensor, dim: int, index: Tensor, out: Tensor | None = None) -> Tensor:
    return take_along_axis(input, index, dim, False, out=out)


@method
@_overload(_torch_gather)
def gather(
    x: Tensor, index: Tensor, axis: Tensor | int | None = None, name: str | None = None, out: Tensor | None = None
) -> Tensor:
    """Pick the slices of `x` at `index` along `axis`. `gather(input, dim, index)` picks elements, as in PyTorch."""
    return into(out, ops.index_get(x, (_vector(index),), 0 if axis is None else axis))


@method
@_overload()
@aliases(x="input", axis="dim")
def index_select(
    x: Tensor, index: Tensor, axis: int = 0, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """Pick the slices of `x` at `index` along `axis`."""
    return into(out, ops.index_get(x, (ops.flatten(_vector(index), 0, -1),), axis))


@aliases(src="value")
def _torch_scatter(
    input: Tensor, dim: int, index: Tensor, src: Tensor | complex, reduce: str | None = None, out: Tensor | None = None
) -> Tensor:
    return into(out, put_along_axis(input, index, src, dim, reduce or "assign", broadcast=False))


def _scatter(put: Callable[..., Tensor], x: Tensor, index: Tensor, updates: Tensor, overwrite: bool) -> Tensor:
    _require_tensors(x=x, index=index, updates=updates)
    index = _vector(index)
    if index.ndim and updates.ndim and maybe(updates.shape[0] > index.shape[0]):
        updates = updates[: index.shape[0]]
    _require_shape("updates", updates, [*index.shape, *x.shape[1:]])
    if overwrite:
        return put(x, updates, (index,), 0, "assign")
    # The copy keeps updates that are a view of `x` from being cleared with it.
    updates = ops.assign(updates) if updates._shares_storage(x) else updates
    return ops.index_put_(put(x, _value_for(updates, 0), (index,), 0, "assign"), updates, (index,), 0, "add")


@method
@_overload(_torch_scatter)
def scatter(
    x: Tensor,
    index: Tensor,
    updates: Tensor,
    overwrite: bool = True,
    name: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """Replace the rows of `x` at `index`: by the last of their `updates`, or without `overwrite` by their sum.

    `scatter(input, dim, index, src, reduce=None)` replaces elements, as in PyTorch.
    """
    return into(out, _scatter(ops.index_put, x, index, updates, overwrite))


@method
@_overload(in_place(_torch_scatter))
def scatter_(x: Tensor, index: Tensor, updates: Tensor, overwrite: bool = True, name: str | None = None) -> Tensor:
    """Do `scatter` in place, and return `x`."""
    return _scatter(ops.index_put_, x, index, updates, overwrite)


def _index_add(put: Callable[..., Tensor], x: Tensor, index: Tensor, axis: int, value: Tensor, alpha: float) -> Tensor:
    _require_tensors(x=x, index=index)
    index, shape = ops.flatten(_vector(index), 0, -1), list(x.shape)
    shape[axis_of(axis, shape)] = index.shape[0]
    _require_shape("value", value, shape)
    return put(x, value if surely(alpha == 1) else value * alpha, (index,), axis, "add")


@method
@_overload()
@aliases(x="input", axis="dim", value="source")
def index_add(
    x: Tensor,
    index: Tensor,
    axis: int,
    value: Tensor,
    alpha: float = 1,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Add `alpha` times the slices of `value` to those of `x` at `index` along `axis`."""
    return into(out, _index_add(ops.index_put, x, index, axis, value, alpha))


@method
@_overload()
@aliases(x="input", axis="dim", value="source")
def index_add_(x: Tensor, index: Tensor, axis: int, value: Tensor, alpha: float = 1, name: str | None = None) -> Tensor:
    """Do `index_add` in place, and return `x`."""
    return _index_add(ops.index_put_, x, index, axis, value, alpha)


@method
def index_fill(x: Tensor, index: Tensor, axis: int, value: Tensor | complex, name: str | None = None) -> Tensor:
    """Set the slices of `x` at `index` along `axis` to the number `value`."""
    return ops.index_put(x, ops.reshape(_value_for(x, value), ()), (index,), axis, "assign")


index_fill_ = method(in_place(index_fill))


# By coordinates


@method
def take(x: Tensor, index: Tensor, mode: str = "raise", name: str | None = None) -> Tensor:
    """Pick from the flattened `x`. By `mode`, a position out of range raises, wraps around or is clipped."""
    if mode not in ("raise", "wrap", "clip"):
        raise invalid(f"mode must be raise, wrap or clip, not {mode!r}")
    if not isinstance(index, Tensor) or index.dtype not in (DType.INT32, DType.INT64):
        raise invalid(f"the index must be an int32 or int64 Tensor, not {describe(index)}", TypeError)
    flat = ops.flatten(x, 0, -1)
    if mode != "raise" and 0 not in x._traced_shape:
        index, count = index.astype(DType.INT64), larger(flat.shape[0], 1)
        index = index % count if mode == "wrap" else ops.clip(index, 0, count - 1)
    return ops.index_get(flat, (index,), 0)


def _coordinates(x: Tensor, index: Tensor) -> tuple[Tensor, list[Tensor]]:
    """Split the last axis of `index` into one index an axis. With none, each picks the whole of `x`."""
    _require_tensors(x=x, index=index)
    if index._traced_shape[-1:] == [0]:
        return ops.unsqueeze(x, (0,)), [ops.full(index.shape[:-1], 0, index.dtype)]
    return x, ops.unbind(index, -1)


@method
def gather_nd(x: Tensor, index: Tensor, name: str | None = None) -> Tensor:
    """Pick the elements or slices of `x` whose leading coordinates lie along the last axis of `index`."""
    return ops.index_get(*_coordinates(x, index), 0)


@method
def scatter_nd_add(x: Tensor, index: Tensor, updates: Tensor, name: str | None = None) -> Tensor:
    """Add `updates` to `x` where `gather_nd` reads."""
    _require_tensors(x=x, updates=updates)
    x, updates = alike_by_autocast([x, updates])
    target, indices = _coordinates(x, index)
    _require_shape("updates", updates, [*index.shape[:-1], *target.shape[len(indices) :]])
    if updates.dtype is not x.dtype:
        raise invalid(f"dtypes {x.dtype} and {updates.dtype} must be the same", TypeError)
    result = ops.index_put(target, updates, indices, 0, "add")
    return result if target is x else ops.select(result, 0, 0)


@method
def scatter_nd(index: Tensor, updates: Tensor, shape: IntsLike, name: str | None = None) -> Tensor:
    """Do `scatter_nd_add` on zeros of `shape`."""
    _require_tensors(updates=updates)
    return scatter_nd_add(ops.full(shape, 0, updates.dtype), index, updates)


def _without_masks(x: Tensor, indices: Sequence[Tensor]) -> list[Tensor]:
    if not isinstance(indices, (list, tuple)) or not indices:
        raise invalid(f"indices must be a tuple of Tensors, but got {describe(indices)}")
    positions: list[Tensor] = []
    for index in indices:
        _require_tensors(x=x, index=index)
        if index.dtype is DType.BOOL:
            _require_shape("the mask", index, x.shape[len(positions) :][: index.ndim])
            positions += ops.unbind(ops.nonzero(index), 1)
        else:
            positions.append(index)
    return positions


@method
@aliases(x="input", value="values")
def index_put(
    x: Tensor,
    indices: Sequence[Tensor],
    value: Tensor,
    accumulate: bool = False,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Return `x` with `value` assigned, or added, to `x[indices]`."""
    return into(out, ops.index_put(x, value, _without_masks(x, indices), 0, "add" if accumulate else "assign"))


@method
@aliases(x="input", value="values")
def index_put_(
    x: Tensor, indices: Sequence[Tensor], value: Tensor, accumulate: bool = False, name: str | None = None
) -> Tensor:
    """Do `index_put` in place, and return `x`."""
    return ops.index_put_(x, value, _without_masks(x, indices), 0, "add" if accumulate else "assign")


@method
def fill_diagonal_(x: Tensor, value: complex, offset: int = 0, wrap: bool = False, name: str | None = None) -> Tensor:
    """Fill the main diagonal, moved by `offset` along the last axis. With `wrap` it starts again down a tall matrix."""
    if x.ndim < 2:
        raise invalid(f"needs at least two axes, but the shape is {list(x.shape)}")
    width = x.shape[-1]
    rows = ops.arange(0, x.shape[0] if wrap and x.ndim == 2 else functools.reduce(smaller, x.shape), 1, DType.INT64)
    steps = rows % (width + 1)
    inside = (steps >= -offset) & (steps < smaller(width, width - offset))
    x[(rows[inside],) * (x.ndim - 1) + (steps[inside] + offset,)] = value
    return x


# By masks


@method
@aliases(x="input")
def masked_select(x: Tensor, mask: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """Return a vector of the elements of `x` where `mask` holds. The two broadcast together."""
    _require_tensors(x=x, mask=mask)
    if mask.dtype is not DType.BOOL:
        raise invalid(f"the mask must be bool, not {mask.dtype}")
    x, mask = (ops.flatten(tensor, 0, -1) for tensor in _broadcast(x, mask))
    return into(out, x[mask])


@method
def masked_fill(x: Tensor, mask: Tensor, value: Tensor | complex, name: str | None = None) -> Tensor:
    """Take `value` where `mask` holds, and `x` elsewhere."""
    _require_tensors(mask=mask)
    return ops.where(mask.astype(DType.BOOL), _value_for(x, value), x)


masked_fill_ = method(in_place(masked_fill))


@method
def masked_scatter(x: Tensor, mask: Tensor, value: Tensor, name: str | None = None) -> Tensor:
    """Replace the elements of `x` where `mask` holds by the first elements of `value`, in order."""
    _require_tensors(x=x, mask=mask, value=value)
    if mask.dtype is not DType.BOOL or value.dtype is not x.dtype:
        raise invalid(f"takes a bool mask and {x.dtype} values, not {mask.dtype} and {value.dtype}", AssertionError)
    x, mask = _broadcast(x, mask)
    (positions,) = ops.unbind(ops.nonzero(ops.flatten(mask, 0, -1)), 1)
    places, count = positions.shape[0], value._count
    require(
        places <= count,
        lambda: invalid(f"the mask holds at {places} places, but there are {count} values", AssertionError),
    )
    used = ops.flatten(value, 0, -1)[:places]
    return ops.reshape(ops.index_put(ops.flatten(x, 0, -1), used, (positions,), 0, "assign"), x.shape)


masked_scatter_ = method(in_place(masked_scatter))
