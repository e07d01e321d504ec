"""Reductions, scans and searches."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from sampan._C import Tensor, ops
from sampan._export.expansion import RULES, emit, ints, rule, scalar, wanted
from sampan._export.rules.shape import axis_of
from sampan._types import INEXACT
from sampan._types import dtype as DType


def _reduce(op: str, x: Tensor, axes: Sequence[int], keepdim: bool) -> Any:
    if not x.ndim:
        return x
    axes = sorted({axis_of(axis, x.ndim) for axis in axes} or range(x.ndim))
    if op in ("all", "any"):
        return emit(op, x, axis=axes, keepdim=keepdim)
    if op in ("sum", "mean") and x.dtype not in INEXACT:
        wide = DType.INT64 if op == "sum" else DType.FLOAT64
        like = wanted()._replace(dtype=wide)
        return emit(op, x.astype(wide), ints(axes), like=like, keepdim=keepdim).astype(x.dtype)
    return emit(op, x, ints(axes), keepdim=keepdim)


def _along(op: str, way: Callable[..., Any]) -> Callable[..., Any]:
    """Make the rule of an op along one axis, which a 0-D tensor is given for the while."""

    def along(x: Tensor, axis: int, **attrs: Any) -> Any:
        if x.ndim:
            return way(x, axis_of(axis, x.ndim), **attrs)
        arguments = [attrs.pop("k"), 0] if op == "topk" else [0]
        results = getattr(ops, op)(x[None], *arguments, *attrs.values())
        return [ops.reshape(each, []) for each in ([results] if isinstance(results, Tensor) else results)]

    return along


def _running_extremum(x: Tensor, axis: int, largest: bool) -> Any:
    return emit("cummax" if largest else "cummin", x, like=(x, wanted()), axis=axis)[1]


_ALONG: dict[str, Callable[..., Any]] = {
    "argmax": lambda x, axis, keepdim: emit("argmax", x, scalar(axis, DType.INT64), keepdims=keepdim),
    "argmin": lambda x, axis, keepdim: emit("argmin", x, scalar(axis, DType.INT64), keepdims=keepdim),
    "cumprod": lambda x, axis: emit("cumprod", x, dim=axis),
    "cumsum": lambda x, axis: emit("cumsum", x, scalar(axis)),
    "log_softmax": lambda x, axis: emit("log_softmax", x, axis=axis),
    "logcumsumexp": lambda x, axis: emit("logcumsumexp", x, axis=axis),
    "running_extremum": _running_extremum,
    "softmax": lambda x, axis: emit("softmax", x, axis=axis),
    "sort": lambda x, axis, descending: emit("argsort", x, axis=axis, descending=descending),
    "topk": lambda x, axis, k, largest: emit("topk", x, scalar(k), axis=axis, largest=largest),
}
RULES |= {op: _along(op, way) for op, way in _ALONG.items()}
RULES |= {op: functools.partial(_reduce, op) for op in ("all", "any", "max", "mean", "min", "prod", "sum")}


@rule
def squared_l2_norm(x: Tensor) -> Tensor:
    return ops.sum(ops.square(x), [], False)


@rule
def searchsorted(sorted: Tensor, values: Tensor, right: bool) -> Any:
    return emit("searchsorted", sorted, values, right=right)
