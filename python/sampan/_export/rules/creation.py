"""Tensors from numbers, and random ones. Those follow Paddle's stream when it runs the model."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

from sampan._C import Tensor, ops
from sampan._export.expansion import RULES, emit, ints, is_late, rule, scalar, wanted
from sampan._export.program import is_exact
from sampan._graph.number import as_tensor, kind_of
from sampan._graph.trace import tracing
from sampan._types import dtype as DType

_WIDE = DType.FLOAT64


@rule
def full(shape: Sequence[Any], value: Any, dtype: DType) -> Any:
    if is_late(value):
        return ops.broadcast_to(as_tensor(value, dtype), shape)
    with tracing(None):
        one = ops.full((), value, dtype)
        number = one.item()
    if isinstance(number, complex) and not number.imag:
        number = number.real
    if not is_exact(number):
        return ops.broadcast_to(one, shape)
    if is_late(shape):
        return emit("full_with_tensor", scalar(number, dtype), ints(shape), dtype=dtype)
    return emit("full", shape=shape, value=number, dtype=dtype)


@rule
def training(flag: bool) -> Tensor:
    return ops.full((), flag, DType.BOOL)


@rule
def arange(start: Any, end: Any, step: Any, dtype: DType) -> Any:
    if all(kind_of(number) is not float for number in (start, end, step)):
        if not is_late(start, step) and (start, step) == (0, 1):
            bounds = (scalar(number, DType.INT64) for number in (0, end * (end > 0), 1))
            return emit("arange", *bounds, like=wanted()._replace(dtype=DType.INT64), dtype=DType.INT64).astype(dtype)
        # Paddle refuses a range that is empty for its direction, and adds up rounded steps.
        return (ops.arange(0, -((start - end) // step), 1, DType.INT64) * step + start).astype(dtype)
    return (ops.arange(0, math.ceil((end - start) / step), 1, _WIDE) * step + start).astype(dtype)


@rule
def linspace(start: Any, stop: Any, count: Any, dtype: DType) -> Tensor:
    steps = ops.arange(0, count, 1, _WIDE)
    inner = steps * ((stop - start) / (count - 1 + (count == 1))) + start
    return ops.where((steps == count - 1) & (steps > 0), as_tensor(stop, _WIDE), inner).astype(dtype)


@rule
def uniform(shape: Sequence[Any], dtype: DType, low: Any, high: Any, seed: int) -> Any:
    return emit("uniform", ints(shape), scalar(low, _WIDE), scalar(high, _WIDE), dtype=dtype, seed=seed)


@rule
def gaussian(shape: Sequence[Any], dtype: DType, mean: Any, stddev: Any, seed: int) -> Any:
    if is_late(mean, stddev):
        return ops.scale(ops.gaussian(shape, dtype, 0, 1, seed), stddev, mean)
    return emit("gaussian", ints(shape), mean=mean, std=stddev, seed=seed, dtype=dtype)


@rule
def truncated_gaussian(
    shape: Sequence[Any], dtype: DType, mean: float, stddev: float, low: float, high: float, seed: int
) -> Tensor:
    ends = [math.erf((bound - mean) / (stddev * math.sqrt(2))) if stddev else 0 for bound in (low, high)]
    drawn = ops.erfinv(ops.uniform(shape, _WIDE, ends[0], ends[1] if stddev else 0.5, seed))
    return ops.clip(ops.scale(drawn, stddev * math.sqrt(2), mean), low, high).astype(dtype)


@rule
def randint(shape: Sequence[Any], dtype: DType, low: Any, high: Any) -> Any:
    if is_late(low, high) or not -(2**31) <= low < high < 2**31:
        span = as_tensor(high, _WIDE) - as_tensor(low, _WIDE)
        return (ops.uniform(shape, _WIDE, 0, 1, 0) * span).astype(dtype) + low
    return emit("randint", ints(shape), low=low, high=high, dtype=dtype)


@rule
def randperm(n: Any, dtype: DType) -> Any:
    if is_late(n):
        return ops.sort(ops.uniform([n], _WIDE, 0, 1, 0), 0, False)[1].astype(dtype)
    return emit("randperm", n=n, dtype=dtype)


@rule
def dropout_mask(shape: Sequence[Any], dtype: DType, p: Any, kept: Any) -> Tensor:
    return (ops.uniform(shape, DType.FLOAT32, 0, 1, 0) >= p).astype(dtype) * kept


@rule
def multinomial(x: Tensor, count: Any, replacement: bool) -> Any:
    return emit("multinomial", x, scalar(count), replacement=replacement)


RULES |= {name: functools.partial(emit, name) for name in ("bernoulli", "binomial", "poisson", "standard_gamma")}
