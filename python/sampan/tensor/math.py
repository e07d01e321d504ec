"""Elementwise functions that are more than one op."""

from __future__ import annotations

import functools
import math
import numbers
import operator
import sys
from typing import TYPE_CHECKING, Any, cast

from sampan._C import Tensor, ops
from sampan._errors import describe, invalid
from sampan._tracing import same_shape
from sampan._types import COMPLEXES, FLOATS, HALVES, INEXACT, INTEGERS
from sampan._types import dtype as DType
from sampan.tensor import _generated
from sampan.tensor._arguments import alike_by_autocast, live
from sampan.tensor._define import F, aliases, in_place, into, method
from sampan.tensor._generated import multiply, multiply_, remainder_
from sampan.tensor._symbolic import every, larger, maybe, require, smaller
from sampan.tensor.attribute import _tensor, finfo, iinfo

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

__all__ = [
    "add",
    "add_",
    "add_n",
    "angle",
    "atan2",
    "clamp",
    "clip",
    "clip_",
    "complex",
    "deg2rad",
    "diff",
    "div",
    "div_",
    "divide",
    "divide_",
    "floor_divide",
    "floor_mod",
    "floor_mod_",
    "fmax",
    "fmin",
    "frac",
    "frac_",
    "heaviside",
    "hypot",
    "hypot_",
    "increment",
    "lerp",
    "lerp_",
    "logaddexp",
    "logit",
    "logit_",
    "mod",
    "mod_",
    "mul",
    "nan_to_num",
    "nan_to_num_",
    "negative",
    "positive",
    "pow",
    "pow_",
    "rad2deg",
    "remainder",
    "round",
    "round_",
    "scale",
    "scale_",
    "sgn",
    "stanh",
    "sub",
    "sub_",
    "subtract",
    "subtract_",
    "true_divide",
    "trunc",
    "trunc_",
]


def _fill_where(condition: Tensor, value: float, x: Tensor) -> Tensor:
    return ops.where(condition, ops.full((), value, x.dtype), x)


def _inexact(x: Tensor, dtype: DType = DType.FLOAT32) -> Tensor:
    return x if _tensor(x).dtype in INEXACT else ops.cast(x, dtype)


def _widened(x: Tensor) -> Tensor:
    """Make room for squares and long sums, which overflow 16 bits."""
    return ops.cast(x, DType.FLOAT32) if _tensor(x).dtype in HALVES else x


def _promoted(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """Cast both to the dtype that arithmetic on them gives."""
    if _tensor(x).dtype is _tensor(y).dtype:
        return x, y
    dtype = ops.add(*(ops.full([0] * operand.ndim, 0, operand.dtype) for operand in (x, y))).dtype
    return x.astype(dtype), y.astype(dtype)


def _by_parts(function: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    return ops.make_complex(function(ops.real(x)), function(ops.imag(x)))


# Arithmetic


@method
@aliases(x="input", y="other")
def add(x: Tensor, y: Tensor, name: str | None = None, *, alpha: float = 1, out: Tensor | None = None) -> Tensor:
    """Return `x + alpha * y`."""
    return into(out, ops.add(x, y if (alpha == 1) is True else y * alpha))


@method
@aliases(x="input", y="other")
def add_(x: Tensor, y: Tensor, name: str | None = None, *, alpha: float = 1) -> Tensor:
    """Do `add` in place, and return `x`."""
    return ops.add_(x, y if (alpha == 1) is True else y * alpha)


@method
@aliases(x="input", y="other")
def subtract(x: Tensor, y: Tensor, name: str | None = None, *, alpha: float = 1, out: Tensor | None = None) -> Tensor:
    """Return `x - alpha * y`."""
    return into(out, ops.subtract(x, y if (alpha == 1) is True else y * alpha))


@method
@aliases(x="input", y="other")
def subtract_(x: Tensor, y: Tensor, name: str | None = None, *, alpha: float = 1) -> Tensor:
    """Do `subtract` in place, and return `x`."""
    return ops.subtract_(x, y if (alpha == 1) is True else y * alpha)


def _truncated_quotient(x: Tensor, y: Tensor) -> Tensor:
    if _tensor(x).dtype in INEXACT or _tensor(y).dtype in INEXACT:
        return ops.trunc(x / y)
    floor = x // y
    return floor + ((floor < 0) & (x % y != 0)).astype(floor.dtype)


_DIVISIONS = {None: ops.divide, "floor": ops.floor_divide, "trunc": _truncated_quotient}


@method
@aliases(x="input", y="other")
def divide(
    x: Tensor, y: Tensor, name: str | None = None, *, rounding_mode: str | None = None, out: Tensor | None = None
) -> Tensor:
    """Divide `x` by `y`. `rounding_mode` rounds down ('floor') or towards zero ('trunc'), and keeps integers whole."""
    if rounding_mode not in _DIVISIONS:
        raise invalid(f"rounding_mode must be None, 'trunc' or 'floor', not {rounding_mode!r}")
    return into(out, _DIVISIONS[rounding_mode](x, y))


def _by_number_too(function: F, operation: Callable[[Tensor, Any], Tensor]) -> F:
    """Let a function take a number for its divisor, as its operator does."""

    @functools.wraps(function)
    def dividing(x: Tensor, y: Tensor | float, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
        return into(out, operation(_tensor(x), y if isinstance(y, (Tensor, numbers.Real)) else _tensor(y)))

    return method(aliases(x="input", y="other")(cast(F, dividing)))


floor_divide = _by_number_too(_generated.floor_divide, operator.floordiv)
remainder = _by_number_too(_generated.remainder, operator.mod)


@method
def true_divide(input: Tensor, other: Tensor, *, out: Tensor | None = None) -> Tensor:
    """Divide `input` by `other`, without rounding."""
    return into(out, ops.divide(input, other))


@method
@aliases(x="input", y="exponent")
def pow(x: Tensor, y: Tensor | float, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """Raise `x` to the power `y`. Integers to a whole power stay integers."""
    if isinstance(y, Tensor):
        return into(out, ops.elementwise_pow(x, y))
    if not isinstance(y, numbers.Number):
        raise invalid(f"the exponent must be a number or a Tensor, not {describe(y)}", TypeError)
    if isinstance(y, float) and _tensor(x).dtype in INTEGERS and y >= 0 and y.is_integer():
        y = int(y)
    return into(out, ops.pow(x, y))


@method
def scale(
    x: Tensor,
    scale: float | Tensor = 1.0,
    bias: float | Tensor = 0.0,
    bias_after_scale: bool = True,
    act: str | None = None,
    name: str | None = None,
) -> Tensor:
    """Return `x * scale + bias`, or `(x + bias) * scale`, in the dtype of `x` and through the activation `act`."""
    result = ops.scale(x, scale, bias) if bias_after_scale else ops.scale(ops.scale(x, 1, bias), scale, 0)
    if act is None:
        return result
    from sampan.nn import functional  # It imports this module.

    if not callable(activation := getattr(functional, act, None)):
        raise invalid(f"act must name a function of nn.functional, not {act!r}")
    return activation(result)


@method
def add_n(inputs: Tensor | Sequence[Tensor], name: str | None = None) -> Tensor:
    """Add up tensors of one shape and dtype. 0-D tensors may be among others of one element."""
    terms = alike_by_autocast([_tensor(term) for term in (inputs if isinstance(inputs, (list, tuple)) else [inputs])])

    def misfit() -> Exception:
        given = ", ".join(f"{term.dtype} {list(term.shape)}" for term in terms)
        return invalid(f"takes one or more tensors of one shape and dtype, not [{given}]")

    require(len({term.dtype for term in terms}) == 1, misfit)
    model = max(terms, key=lambda term: term.ndim)
    require(every(same_shape(term.shape, model.shape) if term.ndim else model._count == 1 for term in terms), misfit)
    return functools.reduce(ops.add, terms) if len(terms) > 1 else ops.assign(terms[0])


@method
def increment(x: Tensor, value: float = 1.0, name: str | None = None) -> Tensor:
    """Add `value` in place to a tensor of one element, and return it."""
    require(_tensor(x)._count == 1, lambda: invalid(f"takes a tensor of one element, but its shape is {list(x.shape)}"))
    ops.scale_(x.detach(), 1, value)
    return x


@method
def lerp(x: Tensor, y: Tensor, weight: Tensor | float, name: str | None = None) -> Tensor:
    """Go the fraction `weight` of the way from `x` to `y`."""
    return x + ops.subtract(y, x) * weight


def _signed(x: Tensor) -> Tensor:
    if _tensor(x).dtype is DType.BOOL:
        raise invalid("bools have no sign", TypeError)
    return x


@method
def negative(x: Tensor, name: str | None = None) -> Tensor:
    """Negate `x`."""
    return -_signed(x)


def positive(x: Tensor, name: str | None = None) -> Tensor:
    """Return `x` itself."""
    return _signed(x)


@method
@aliases(x="input", axis="dim")
def diff(
    x: Tensor,
    n: int = 1,
    axis: int = -1,
    prepend: Tensor | None = None,
    append: Tensor | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Subtract from each element along `axis` the one before it, `n` times over, after joining on the ends given."""
    if n < 1:
        raise invalid(f"n must be at least 1, not {n}")
    if not -_tensor(x).ndim <= axis < x.ndim:
        raise invalid(f"axis {axis} is out of range for shape {list(x.shape)}", IndexError)
    if prepend is not None or append is not None:
        x = ops.concat([part for part in (prepend, x, append) if part is not None], axis)
    difference = operator.ne if x.dtype is DType.BOOL else operator.sub
    length = x._traced_shape[axis]
    for _ in range(n if length == -1 else min(n, max(length, 1))):
        x = difference(ops.slice(x, axis, 1, sys.maxsize, 1), ops.slice(x, axis, 0, -1, 1))
    return into(out, x)


# Limits and rounding


@method
@aliases(x="input")
def clip(
    x: Tensor,
    min: float | Tensor | None = None,
    max: float | Tensor | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Limit `x` to the range from `min` to `max`, by default the finite one of its dtype.

    Integers with a floating-point limit give float32.
    """
    low, high = _limit(min), _limit(max)
    if low is not None and high is not None and maybe(crossed := low > high):
        require(crossed ^ True, lambda: invalid(f"min is {low}, and must not exceed max, {high}"))
    if isinstance(low, float) or isinstance(high, float):
        x = _inexact(x)
    smallest, largest = _finite_range(_tensor(x).dtype)
    low, high = smallest if low is None else low, largest if high is None else high
    if x.dtype in INTEGERS:
        # A limit that the dtype cannot hold must not wrap around.
        low, high = (larger(smallest, smaller(limit, largest)) for limit in (low, high))
    return into(out, ops.clip(x, low, high))


def _limit(given: Any) -> float | None:
    if given is None or isinstance(given, (int, float)):
        return given
    if not hasattr(given, "item"):
        raise invalid(f"a limit must be a number or a tensor of one element, not {describe(given)}", TypeError)
    return live(given).item()


@functools.cache
def _finite_range(dtype: DType) -> tuple[float, float]:
    if dtype not in FLOATS | INTEGERS:
        raise invalid(f"takes integers or real floating-point numbers, not {dtype}", TypeError)
    limits = finfo(dtype) if dtype in FLOATS else iinfo(dtype)
    return limits.min, limits.max


@method
def fmax(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """Return the larger of `x` and `y`, passing over NaN. A tie gives the gradient to `x`."""
    x, y = _promoted(x, y)
    return ops.where((x >= y) | ops.isnan(y), x, y)


@method
def fmin(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """Return the smaller of `x` and `y`, passing over NaN. A tie gives the gradient to `x`."""
    x, y = _promoted(x, y)
    return ops.where((x <= y) | ops.isnan(y), x, y)


@method
def nan_to_num(
    x: Tensor, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None, name: str | None = None
) -> Tensor:
    """Replace NaN and the infinities, these by default with the extremes of the dtype."""
    if _tensor(x).dtype in COMPLEXES:
        return _by_parts(lambda part: nan_to_num(part, nan, posinf, neginf), x)
    if x.dtype not in INEXACT:
        return ops.assign(x)
    smallest, largest = _finite_range(x.dtype)
    result = _fill_where(x == math.inf, largest if posinf is None else posinf, x)
    result = _fill_where(x == -math.inf, smallest if neginf is None else neginf, result)
    return _fill_where(ops.isnan(x), nan, result)


@method
@aliases(x="input")
def round(x: Tensor, decimals: int = 0, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """Round `x` to `decimals` places after the point, and a tie to the even digit."""
    return into(out, _rounded(_tensor(x), operator.index(decimals)))


def _rounded(x: Tensor, decimals: int) -> Tensor:
    if x.dtype in COMPLEXES:
        return _by_parts(lambda part: _rounded(part, decimals), x)
    if decimals == 0 or (decimals > 0 and x.dtype not in INEXACT):
        return ops.round(x)
    if abs(decimals) > (digits := 18 if x.dtype not in INEXACT else 308 if x.dtype is DType.FLOAT64 else 38):
        raise invalid(f"decimals must be within ±{digits} for {x.dtype}, not {decimals}")
    unit = 10 ** abs(decimals)
    if x.dtype not in INEXACT:
        # Only the last digits go through floating point, which cannot hold every int64.
        whole = x.astype(DType.INT64)
        tail = whole % (2 * unit)
        return (whole - tail + ops.round(tail.astype(DType.FLOAT64) / unit).astype(DType.INT64) * unit).astype(x.dtype)
    wide = _widened(x)
    result = ops.round(wide * unit) / unit if decimals > 0 else ops.round(wide / unit) * unit
    # What overflows when shifted has no digits that far after the point.
    return ops.where(ops.isinf(result), ops.round(wide), result).astype(x.dtype)


@method
def trunc(input: Tensor, name: str | None = None) -> Tensor:
    """Round `input` towards zero."""
    return ops.trunc(input)


@method
@aliases(x="input")
def frac(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """Return the part of `x` after the point, with its sign."""
    if _tensor(x, TypeError).dtype not in FLOATS | INTEGERS:
        raise invalid(f"takes integers or real floating-point numbers, not {x.dtype}", TypeError)
    return into(out, x - ops.trunc(x))


@method
def heaviside(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """Return 1 where `x` is positive, `y` where it is 0, and 0 elsewhere."""
    step = ops.sign(x)
    return ops.where(x == 0, y, _fill_where(step != 1, 0, step))


# Logarithms and their kin


@method
def logit(x: Tensor, eps: float | None = None, name: str | None = None) -> Tensor:
    """Return `log(x / (1 - x))`, with `x` first kept `eps` away from 0 and 1."""
    x = _inexact(x)
    odds = ops.clip(_widened(x), eps, 1 - eps) if eps is not None and maybe(eps != 0) else _widened(x)
    return ops.log(odds / (1 - odds)).astype(x.dtype)


@method
def logaddexp(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """Return `log(exp(x) + exp(y))`, without overflow."""
    x, y = _promoted(_inexact(x), _inexact(y))
    ordered = x >= y
    high, low = ops.where(ordered, x, y), ops.where(ordered, y, x)
    return high + ops.log1p(ops.exp(low - _fill_where(ops.isinf(high), 0, high)))


@method
def stanh(x: Tensor, scale_a: float = 0.67, scale_b: float = 1.7159, name: str | None = None) -> Tensor:
    """Return `scale_b * tanh(scale_a * x)`."""
    return ops.tanh(_inexact(x) * scale_a) * scale_b


# The plane


def complex(real: Tensor, imag: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """Return the complex numbers with these parts."""
    return into(out, ops.make_complex(real, imag))


@method
def sgn(x: Tensor, name: str | None = None) -> Tensor:
    """Return `x` over its magnitude, or 0 where `x` is 0."""
    return ops.sign(_signed(_tensor(x, TypeError)))


@method
def angle(x: Tensor, name: str | None = None) -> Tensor:
    """Return the angle of `x` in the complex plane, in radians."""
    x = _fill_where(_tensor(x) == 0, 1, _inexact(x))
    return ops.atan2(ops.imag(x), ops.real(x)) if x.dtype in COMPLEXES else ops.atan2(ops.full((), 0, x.dtype), x)


@method
def atan2(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """Return the angle of the point whose ordinate is `x` and whose abscissa is `y`. Integers give float64."""
    x, y = _promoted(x, y)
    return ops.atan2(_inexact(x, DType.FLOAT64), _inexact(y, DType.FLOAT64))


@method
def hypot(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """Return `sqrt(x**2 + y**2)`, without overflow."""
    x, y = _inexact(_tensor(x, TypeError)), _inexact(_tensor(y, TypeError))
    unit = ops.maximum(abs(x.detach()), abs(y.detach()))
    unit = _fill_where((unit == 0) | ops.isinf(unit), 1, unit)
    return ops.sqrt(ops.square(x / unit) + ops.square(y / unit)) * unit


@method
def deg2rad(x: Tensor, name: str | None = None) -> Tensor:
    """Turn degrees into radians."""
    return _inexact(x) * (math.pi / 180)


@method
def rad2deg(x: Tensor, name: str | None = None) -> Tensor:
    """Turn radians into degrees."""
    return _inexact(x) * (180 / math.pi)


clip_ = Tensor.clamp_ = method(in_place(clip))
div_ = Tensor.div_ = divide_ = method(in_place(divide))
frac_ = method(in_place(frac))
hypot_ = method(in_place(hypot))
lerp_ = method(in_place(lerp))
logit_ = method(in_place(logit))
nan_to_num_ = method(in_place(nan_to_num))
pow_ = method(in_place(pow))
round_ = method(in_place(round))
scale_ = method(in_place(scale))
trunc_ = method(in_place(trunc))

clamp = Tensor.clamp = clip
div = Tensor.div = divide
mod = Tensor.mod = floor_mod = Tensor.floor_mod = remainder
mod_ = Tensor.mod_ = floor_mod_ = Tensor.floor_mod_ = remainder_
mul = Tensor.mul = multiply
sub = Tensor.sub = subtract
sub_ = Tensor.sub_ = subtract_
Tensor.mul_ = multiply_
