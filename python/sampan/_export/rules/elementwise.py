"""Ops that go element by element. Paddle's do not promote, so their inputs are cast first."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

from sampan._C import Tensor, ops
from sampan._export.expansion import RULES, emit, is_late, rule, scalar, wanted
from sampan._export.program import is_exact
from sampan._graph.functional import while_loop
from sampan._graph.number import as_tensor
from sampan._types import COMPLEXES, FLOATS, HALVES, INEXACT
from sampan._types import dtype as DType
from sampan.tensor._symbolic import common_shape


def _in_result_dtype(op: str, *xs: Tensor, **attrs: Any) -> Any:
    return emit(op, *(x.astype(wanted().dtype) for x in xs), **attrs)


def _in_common_dtype(op: str, x: Tensor, y: Tensor) -> Any:
    dtype = ops.add(x, y).dtype
    return emit(op, x.astype(dtype), y.astype(dtype))


def broadcast(*xs: Tensor) -> list[Tensor]:
    """Give tensors one shape, for the ops of Paddle's that need that."""
    shape = common_shape(*(x.shape for x in xs))
    return [ops.broadcast_to(x, shape) for x in xs]


def _of_one_shape(op: str, x: Tensor, y: Tensor) -> Any:
    return _in_result_dtype(op, *broadcast(x, y))


def _logical(op: str, *xs: Tensor) -> Any:
    return emit(op, *(x.astype(DType.BOOL) for x in xs))


def _unless_whole(op: str, x: Tensor) -> Any:
    return emit(op, x) if x.dtype in FLOATS else x


def _class_test(op: str, x: Tensor) -> Any:
    return emit(op, x) if x.dtype in INEXACT else ops.full(x.shape, op == "isfinite", DType.BOOL)


# The ops whose names and attributes are Paddle's.
_WAYS: dict[Callable[..., Any], str] = {
    _in_result_dtype: """acos acosh add asin asinh atan atanh bitwise_and bitwise_not bitwise_or bitwise_xor copysign
        cos cosh divide elementwise_pow elu erf erfinv exp expm1 floor_divide hardsigmoid hardswish i0 i0e i1 i1e lgamma
        log log10 log1p log2 maximum minimum mish multiply nextafter reciprocal relu6 remainder sigmoid sign silu sin
        sinh softplus sqrt square subtract tan tanh""",
    _in_common_dtype: "equal greater_equal greater_than less_equal less_than not_equal",
    _of_one_shape: "atan2 gammaincc",
    _logical: "logical_and logical_not logical_or logical_xor",
    _unless_whole: "ceil floor round trunc",
    _class_test: "isfinite isinf isnan",
    emit: "abs imag",
}
RULES |= {name: functools.partial(way, name) for way, names in _WAYS.items() for name in names.split()}

RULES |= {
    "conj": lambda x: emit("conj", x) if x.dtype in COMPLEXES else x,
    "gammainc": lambda x, y: 1 - ops.gammaincc(x, y),
    "gelu": lambda x: emit("gelu", x, approximate=False),
    "gelu_tanh": lambda x: emit("gelu", x, approximate=True),
    "leaky_relu": lambda x, slope: emit("leaky_relu", x, negative_slope=slope),
    "neg": lambda x: ops.scale(x, -1, -0.0 if x.dtype in FLOATS else 0),
    "polygamma": lambda x, n: _in_result_dtype("polygamma" if n else "digamma", x, n=n),
    "real": lambda x: emit("real", x) if x.dtype in COMPLEXES else x,
    "relu": lambda x: emit("relu", x) if x.dtype in FLOATS else ops.maximum(x, ops.full((), 0, x.dtype)),
    "rsqrt": lambda x: ops.reciprocal(ops.sqrt(x)) if x.dtype in COMPLEXES else _in_result_dtype("rsqrt", x),
    "shift_left": lambda x, y: _in_result_dtype("bitwise_left_shift", x, y),
    "shift_right": lambda x, y, keep_sign: _in_result_dtype("bitwise_right_shift", x, y, is_arithmetic=keep_sign),
}


@rule
def cast(x: Tensor, dtype: DType) -> Any:
    if x.dtype in COMPLEXES and dtype not in COMPLEXES:
        return x != 0 if dtype is DType.BOOL else ops.real(x).astype(dtype)
    return x if x.dtype is dtype else emit("cast", x, dtype=dtype)


@rule
def make_complex(x: Tensor, y: Tensor) -> Any:
    dtype = ops.add(x, y).dtype
    return emit("complex", x.astype(dtype), y.astype(dtype))


@rule
def scale(x: Tensor, factor: Any, bias: Any) -> Any:
    if not is_late(factor, bias) and (factor, bias) == (1, 0):
        return x
    # Paddle's op holds its numbers in float32.
    if x.dtype not in (DType.FLOAT32, *HALVES):
        return x * as_tensor(factor, x.dtype) + as_tensor(bias, x.dtype)
    if is_late(bias) or not is_exact(bias):
        return ops.scale(x, factor, 0) + as_tensor(bias, x.dtype)
    return emit("scale", x, scalar(factor, DType.FLOAT32), bias=bias)


@rule
def pow_(x: Tensor, y: Any) -> Any:
    if x.dtype in FLOATS and type(y) in (int, float) and (x.dtype is not DType.FLOAT64 or y * 4 % 1 == 0):
        return emit("pow", x, y=y)
    return ops.elementwise_pow(x.astype(wanted().dtype), as_tensor(y, wanted().dtype))


@rule
def clip(x: Tensor, low: Any, high: Any) -> Any:
    if x.dtype in FLOATS and not is_late(low, high) and low <= high:
        return emit(
            "clip", x, *(scalar(bound, DType.FLOAT32 if x.dtype in HALVES else x.dtype) for bound in (low, high))
        )
    return ops.minimum(ops.maximum(x, as_tensor(low, x.dtype)), as_tensor(high, x.dtype))


@rule
def where(condition: Tensor, x: Tensor, y: Tensor) -> Any:
    return emit("where", *broadcast(condition, x.astype(wanted().dtype), y.astype(wanted().dtype)))


@rule
def apply_mask(x: Tensor, mask: Tensor) -> Tensor:
    return ops.where(mask == 0, ops.full((), 0, x.dtype), x * mask)


@rule
def gcd(x: Tensor, y: Tensor) -> Any:
    def step(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
        done = b == 0
        return ops.where(done, a, b), a % (b + done.astype(b.dtype))

    pair = broadcast(*(abs(each.astype(DType.INT64)) for each in (x, y)))
    return while_loop(lambda _, b: ops.any(b != 0, [], False), step, pair)[0].astype(wanted().dtype)


@rule
def exponent(x: Tensor) -> Tensor:
    size = abs(x.astype(DType.FLOAT64))
    # The logarithm may be rounded across a whole number.
    near = ops.round(ops.log2(size))
    exact = near + (size >= 2.0**near).astype(DType.FLOAT64)
    return ops.where((size > 0) & (size < math.inf), exact, ops.full((), 0, DType.FLOAT64)).astype(x.dtype)


@rule
def assume(x: Tensor, expected: bool) -> None:
    holds = x if expected else ops.logical_not(x)
    emit("assert", holds, [holds])
