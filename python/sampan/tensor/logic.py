"""Comparisons, tests and shifts."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable
from typing import Any

from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan._tracing import either, same_shape
from sampan._types import COMPLEXES, HALVES, INEXACT
from sampan._types import dtype as DType
from sampan.tensor._arguments import integer
from sampan.tensor._define import aliases, in_place, into, method
from sampan.tensor._generated import (
    bitwise_not,
    bitwise_not_,
    greater_equal,
    greater_than,
    less_equal,
    less_than,
    not_equal,
)
from sampan.tensor._symbolic import require
from sampan.tensor.attribute import _tensor

__all__ = [
    "allclose",
    "bitwise_invert",
    "bitwise_invert_",
    "bitwise_left_shift",
    "bitwise_left_shift_",
    "bitwise_right_shift",
    "bitwise_right_shift_",
    "eq",
    "equal",
    "equal_",
    "equal_all",
    "ge",
    "greater",
    "greater_equal_",
    "greater_than_",
    "gt",
    "is_empty",
    "is_tensor",
    "isclose",
    "isneginf",
    "isposinf",
    "isreal",
    "le",
    "less",
    "less_",
    "less_equal_",
    "less_than_",
    "lt",
    "ne",
    "not_equal_",
]


@method
@aliases(x="input", y="other")
def equal(x: Tensor, y: Tensor | complex, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """Test where `x` equals `y`, which may be a number."""
    if isinstance(y, Tensor):
        return into(out, ops.equal(x, y))
    return into(out, _tensor(x) == (y if isinstance(y, numbers.Number) else _tensor(y, TypeError)))


equal_ = method(in_place(equal))
not_equal_ = method(in_place(not_equal))
less_ = Tensor.less_ = less_than_ = method(in_place(less_than))
less_equal_ = method(in_place(less_equal))
greater_than_ = method(in_place(greater_than))
greater_equal_ = method(in_place(greater_equal))

eq = Tensor.eq = equal
ne = Tensor.ne = not_equal
lt = Tensor.lt = less = Tensor.less = less_than
le = Tensor.le = less_equal
gt = Tensor.gt = greater = Tensor.greater = greater_than
ge = Tensor.ge = greater_equal


@method
def equal_all(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """Test whether `x` and `y` have the same shape and the same elements."""
    alike = same_shape(_tensor(x).shape, _tensor(y).shape)
    return either(alike, lambda: ops.all(x == y, (), False), lambda: ops.full((), False, DType.BOOL))


@method
@aliases(x="input", y="other")
def isclose(
    x: Tensor,
    y: Tensor,
    rtol: float | Tensor = 1e-05,
    atol: float | Tensor = 1e-08,
    equal_nan: bool = False,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Test where `|x - y| <= atol + rtol * |y|`. An infinity is close only to itself."""
    require(
        same_shape(_tensor(x).shape, _tensor(y).shape),
        lambda: invalid(f"shapes {list(x.shape)} and {list(y.shape)} must be equal", RuntimeError),
    )
    if x.dtype is not y.dtype:
        raise invalid(f"dtypes {x.dtype} and {y.dtype} must be the same")
    wide = x.dtype if x.dtype in INEXACT - HALVES else DType.FLOAT64
    x, y = x.detach().astype(wide), y.detach().astype(wide)
    gap = abs(x - y)
    close = (x == y) | (ops.isfinite(gap) & (gap <= ops.scale(abs(y), rtol, atol)))
    return into(out, close | (ops.isnan(x) & ops.isnan(y)) if equal_nan else close)


@method
@aliases(x="input", y="other")
def allclose(
    x: Tensor,
    y: Tensor,
    rtol: float | Tensor = 1e-05,
    atol: float | Tensor = 1e-08,
    equal_nan: bool = False,
    name: str | None = None,
) -> Tensor:
    """Test whether `isclose` holds everywhere."""
    return ops.all(isclose(x, y, rtol, atol, equal_nan), (), False)


@method
def is_empty(x: Tensor, name: str | None = None) -> Tensor:
    """Test whether `x` has no elements."""
    return ops.full((), _tensor(x)._count == 0, DType.BOOL)


@method
@aliases(x="obj")
def is_tensor(x: object) -> bool:
    """Return whether `x` is a Tensor."""
    return isinstance(x, Tensor)


@method
def isposinf(x: Tensor, name: str | None = None) -> Tensor:
    """Test where `x` is plus infinity."""
    return _tensor(x, TypeError) >= math.inf


@method
def isneginf(x: Tensor, name: str | None = None) -> Tensor:
    """Test where `x` is minus infinity."""
    return _tensor(x, TypeError) <= -math.inf


@method
def isreal(x: Tensor, name: str | None = None) -> Tensor:
    """Test where `x` has no imaginary part."""
    return ops.imag(x) == 0 if _tensor(x, TypeError).dtype in COMPLEXES else ops.full(x.shape, True, DType.BOOL)


# Bits


@method
def bitwise_left_shift(
    x: Tensor, y: Tensor, is_arithmetic: bool = True, out: Tensor | None = None, name: str | None = None
) -> Tensor:
    """Move the bits of `x` up by `y` places. An arithmetic shift is the same as a logical one."""
    return into(out, ops.shift_left(x, y))


@method
def bitwise_right_shift(
    x: Tensor, y: Tensor, is_arithmetic: bool = True, out: Tensor | None = None, name: str | None = None
) -> Tensor:
    """Move the bits of `x` down by `y` places. An arithmetic shift keeps the sign, and a logical one fills with 0."""
    return into(out, ops.shift_right(x, y, bool(is_arithmetic)))


def _operator(shift: Callable[..., Tensor], reflected: bool) -> Callable[..., Any]:
    def apply(self: Tensor, other: Any, is_arithmetic: bool = True) -> Any:
        if isinstance(other, numbers.Integral):
            other = ops.full((), integer(other), self.dtype)
        elif not isinstance(other, Tensor):
            return NotImplemented
        return shift(other, self, is_arithmetic) if reflected else shift(self, other, is_arithmetic)

    return apply


Tensor.__lshift__, Tensor.__rlshift__ = (_operator(bitwise_left_shift, reflected) for reflected in (False, True))
Tensor.__rshift__, Tensor.__rrshift__ = (_operator(bitwise_right_shift, reflected) for reflected in (False, True))

bitwise_left_shift_ = method(in_place(bitwise_left_shift))
bitwise_right_shift_ = method(in_place(bitwise_right_shift))
bitwise_invert = Tensor.bitwise_invert = bitwise_not
bitwise_invert_ = Tensor.bitwise_invert_ = bitwise_not_
