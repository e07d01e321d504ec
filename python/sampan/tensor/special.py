"""Special functions, and the parts of a number."""

from __future__ import annotations

import math

from sampan._C import Tensor, ops
from sampan._errors import describe, invalid
from sampan._types import INEXACT
from sampan._types import dtype as DType
from sampan.tensor._define import aliases, in_place, into, method
from sampan.tensor._generated import lgamma, lgamma_
from sampan.tensor._symbolic import require
from sampan.tensor.attribute import _tensor
from sampan.tensor.math import _fill_where, _inexact, _promoted, _widened

__all__ = [
    "copysign",
    "copysign_",
    "digamma",
    "digamma_",
    "frexp",
    "gammainc",
    "gammainc_",
    "gammaincc",
    "gammaincc_",
    "gammaln",
    "gammaln_",
    "lcm",
    "lcm_",
    "ldexp",
    "ldexp_",
    "multigammaln",
    "multigammaln_",
    "polar",
    "polygamma",
    "polygamma_",
    "signbit",
    "sinc",
    "sinc_",
]


# The gamma function and its kin


@method
def digamma(x: Tensor, name: str | None = None) -> Tensor:
    """Return the derivative of `lgamma`."""
    return ops.polygamma(x, 0)


@method
def polygamma(x: Tensor, n: int, name: str | None = None) -> Tensor:
    """Return the `n`-th derivative of `digamma`."""
    if not isinstance(n, int):
        raise invalid(f"n must be an int, not {describe(n)}", TypeError)
    if n < 0:
        raise invalid(f"n must be at least 0, not {n}")
    return ops.polygamma(x, n)


@method
def multigammaln(x: Tensor, p: int, name: str | None = None) -> Tensor:
    """Return the logarithm of the gamma function of `p` dimensions."""
    if p < 1:
        raise invalid(f"p must be at least 1, not {p}", AssertionError)
    wide = _widened(x := _inexact(x))
    terms = ops.lgamma(ops.unsqueeze(wide, -1) - ops.arange(0, p / 2, 0.5, wide.dtype))
    return (ops.sum(terms, -1, False) + p * (p - 1) / 4 * math.log(math.pi)).astype(x.dtype)


def _not_negative(name: str, x: Tensor) -> Tensor:
    require(~(_tensor(x) < 0), lambda: invalid(f"{name} has an element below 0"))
    return x


@method
def gammainc(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """Return the probability that a gamma variable of shape `x` is below `y`. Only `y` gets a gradient."""
    return ops.gammainc(_not_negative("x", x), _not_negative("y", y))


@method
def gammaincc(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """Return `1 - gammainc(x, y)`, accurately when it is small."""
    return ops.gammaincc(_not_negative("x", x), _not_negative("y", y))


@method
def sinc(x: Tensor, name: str | None = None) -> Tensor:
    """Return `sin(pi * x) / (pi * x)`, which is 1 at 0."""
    angle = _widened(x := _inexact(_tensor(x, TypeError))) * math.pi
    # Near 0 the series takes over, because the quotient's derivatives lose their digits there.
    small = abs(angle.detach()) < 1e-2
    square, large = ops.square(_fill_where(~small, 0, angle)), _fill_where(small, 1, angle)
    series = 1 - square / 6 * (1 - square / 20 * (1 - square / 42))
    return ops.where(small, series, ops.sin(large) / large).astype(x.dtype)


# Signs, powers of two and factors


@method
def signbit(x: Tensor, name: str | None = None) -> Tensor:
    """Test where the sign bit is set, as it is for -0.0."""
    x = _inexact(_tensor(x, TypeError))
    return ops.copysign(ops.full((), 1, x.dtype), x) < 0


def _sign(number: float) -> float:
    return ops.copysign(ops.full((), 1, DType.FLOAT64), ops.full((), number, DType.FLOAT64)).item()


@method
def copysign(x: Tensor, y: Tensor | float, name: str | None = None) -> Tensor:
    """Return the magnitude of `x` with the sign bit of `y`."""
    x, y = _promoted(x, y if isinstance(y, Tensor) else ops.full((), _sign(y), _tensor(x).dtype))
    if x.dtype in INEXACT:
        return ops.copysign(x, y)
    return ops.where((x < 0) == (y < 0), x, x if x.dtype is DType.BOOL else -x)


@method
def ldexp(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """Return `x * 2**y`, as float64 if either is, and otherwise as float32."""
    wide = DType.FLOAT64 in (_tensor(x, TypeError).dtype, _tensor(y, TypeError).dtype)
    # In three steps, because the power may overflow where the product does not.
    power = ops.clip(y.astype(DType.FLOAT64), -3000, 3000)
    third, two = ops.trunc(power.detach() / 3), ops.full((), 2, DType.FLOAT64)
    step = two**third
    result = x.astype(DType.FLOAT64) * step * step * two ** (power - 2 * third)
    return result if wide else result.astype(DType.FLOAT32)


@method
def frexp(x: Tensor, name: str | None = None) -> tuple[Tensor, Tensor]:
    """Split `x` into a fraction, of magnitude in [0.5, 1), and the power of 2 that restores it."""
    if _tensor(x).dtype not in INEXACT:
        raise invalid(f"takes floating-point numbers, not {x.dtype}", TypeError)
    exponent = ops.exponent(x)
    return ldexp(x, -exponent).astype(x.dtype), exponent


@method
def polar(abs: Tensor, angle: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """Return the complex numbers with these magnitudes and angles."""
    return into(out, ops.make_complex(ops.multiply(abs, ops.cos(angle)), abs * ops.sin(angle)))


@method
@aliases(x="input", y="other")
def lcm(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """Return the least common multiple of `x` and `y`, or 0 if either is 0."""
    divisor = ops.gcd(x, y)
    return abs(x // _fill_where(divisor == 0, 1, divisor) * y)


copysign_ = method(in_place(copysign))
digamma_ = method(in_place(digamma))
gammainc_ = method(in_place(gammainc))
gammaincc_ = method(in_place(gammaincc))
lcm_ = method(in_place(lcm))
ldexp_ = method(in_place(ldexp))
multigammaln_ = method(in_place(multigammaln))
polygamma_ = method(in_place(polygamma))
sinc_ = method(in_place(sinc))

gammaln = Tensor.gammaln = lgamma
gammaln_ = Tensor.gammaln_ = lgamma_
