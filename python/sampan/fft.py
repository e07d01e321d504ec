"""Discrete Fourier transforms."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal

from sampan._C import Tensor, ops
from sampan._errors import describe, invalid
from sampan._types import COMPLEXES, INEXACT
from sampan._types import dtype as DType
from sampan.framework import get_default_dtype
from sampan.tensor._arguments import axis_of, created, integer, integers, shape_of
from sampan.tensor._define import aliases, into
from sampan.tensor._symbolic import every, larger, require
from sampan.tensor.attribute import _tensor
from sampan.tensor.joining import roll

if TYPE_CHECKING:
    from sampan._typing import DTypeLike, IntsLike, PlaceLike

__all__ = [
    "fft", "fft2", "fftfreq", "fftn", "fftshift", "hfft", "hfft2", "hfftn", "ifft", "ifft2", "ifftn", "ifftshift",
    "ihfft", "ihfft2", "ihfftn", "irfft", "irfft2", "irfftn", "rfft", "rfft2", "rfftfreq", "rfftn",
]  # fmt: skip

# The side of a transform that is real, if one is. The other is Hermitian, and has only half of its last axis.
_Real = Literal["input", "output", None]

# The power of the number of points by which each `norm` divides the forward and the inverse transform.
_POWERS = {"backward": (0, 1), "ortho": (0.5, 0.5), "forward": (1, 0)}


def _whole_numbers(values: Any, what: str) -> list[int]:
    if not isinstance(values, Sequence) or not all(isinstance(value, numbers.Integral) for value in values):
        raise invalid(f"expected integers for {what}, but got {describe(values)}")
    return integers(values)


def _points(shape: list[int], s: Any, axes: Any, real: _Real) -> dict[int, int]:
    """Return the number of points for each axis to transform."""
    lengths = None if s is None else _whole_numbers(s, "the lengths")
    if axes is None:
        axes = range(-len(shape if lengths is None else lengths), 0)
    axes = [axis_of(axis, shape) for axis in _whole_numbers(axes, "the axes")]
    if not axes or len(set(axes)) < len(axes):
        raise invalid(f"needs one or more different axes, not {axes}")
    if lengths is None:
        lengths = [shape[axis] for axis in axes]
        if real == "output":
            lengths[-1] = 2 * (lengths[-1] - 1)
    else:
        require(
            len(lengths) == len(axes) and every(length > 0 for length in lengths),
            lambda: invalid(f"needs a positive length for each of the axes {axes}, not {lengths}"),
        )
    return dict(zip(axes, lengths, strict=True))


def _doubled(half: Tensor, axis: int, n: int) -> Tensor:
    """Count twice each frequency that also stands for its negative, for the real part of its transform."""
    half = ops.slice(half, axis, 0, n // 2 + 1, 1)
    frequencies = ops.arange(0, half.shape[axis], 1, DType.INT64)
    weights = ops.cast((frequencies * 2 % n != 0), half.dtype) + 1
    return half * ops.reshape(weights, [weights.shape[0]] + [1] * (half.ndim - 1 - axis))


def _transform(x: Tensor, s: Any, axes: Any, norm: str, inverse: bool, real: _Real) -> Tensor:
    def along(x: Tensor, axis: int, n: int, count: int) -> Tensor:
        return ops.fft(x, axis, larger(n, 1), count, inverse, larger(n, 1) ** -_POWERS[norm][inverse])

    if norm not in _POWERS:
        raise invalid(f"norm must be 'backward', 'ortho' or 'forward', not {norm!r}")
    points = _points(_tensor(x, TypeError).shape, s, axes, real)
    x = x if x.dtype in INEXACT else x.astype(get_default_dtype())
    last, n = points.popitem()
    if real == "input" and x.dtype in COMPLEXES:
        raise invalid(f"takes real numbers, not {x.dtype}", RuntimeError)
    if real != "output":
        x = along(x, last, n, n // 2 + 1 if real else n)
    for axis, length in points.items():
        x = along(x, axis, length, length)
    return ops.real(along(_doubled(x, last, larger(n, 1)), last, n, n)) if real == "output" else x


def _family(stem: str, summary: str, inverse: bool, real: _Real = None) -> list[Callable[..., Tensor]]:
    """Define a transform over one axis, over two, and over any number."""

    def one(
        x: Tensor,
        n: int | None = None,
        axis: int | None = -1,
        norm: str = "backward",
        name: str | None = None,
        *,
        out: Tensor | None = None,
    ) -> Tensor:
        """{} along `axis`, cut or padded to `n` points."""
        return into(out, _transform(x, None if n is None else [n], [-1 if axis is None else axis], norm, inverse, real))

    def two(
        x: Tensor,
        s: Sequence[int] | None = None,
        axes: Sequence[int] | None = (-2, -1),
        norm: str = "backward",
        name: str | None = None,
        *,
        out: Tensor | None = None,
    ) -> Tensor:
        """{} over two `axes`, cut or padded to the lengths `s`."""
        if any(pair is not None and len(_whole_numbers(pair, "s and axes")) != 2 for pair in (s, axes)):
            raise invalid(f"s and axes must be pairs, not {s} and {axes}")
        return into(out, _transform(x, s, axes, norm, inverse, real))

    def many(
        x: Tensor,
        s: Sequence[int] | None = None,
        axes: Sequence[int] | None = None,
        norm: str = "backward",
        name: str | None = None,
        *,
        out: Tensor | None = None,
    ) -> Tensor:
        """{} over `axes`, by default all, cut or padded to the lengths `s`."""
        return into(out, _transform(x, s, axes, norm, inverse, real))

    def named(function: Any, name: str, **dim: str) -> Callable[..., Tensor]:
        function.__name__ = function.__qualname__ = name
        function.__code__ = function.__code__.replace(co_name=name)
        function.__doc__ = function.__doc__ and function.__doc__.format(summary)
        return aliases(x="input", **dim)(function)

    return [named(one, stem, axis="dim"), named(two, f"{stem}2", axes="dim"), named(many, f"{stem}n", axes="dim")]


fft, fft2, fftn = _family("fft", "Return the Fourier transform", False)
ifft, ifft2, ifftn = _family("ifft", "Return the inverse Fourier transform", True)
rfft, rfft2, rfftn = _family("rfft", "Return half of the spectrum of a real signal", False, "input")
irfft, irfft2, irfftn = _family("irfft", "Return the real signal for half of a spectrum", True, "output")
hfft, hfft2, hfftn = _family("hfft", "Return the real spectrum for half of a Hermitian signal", False, "output")
ihfft, ihfft2, ihfftn = _family("ihfft", "Return half of the Hermitian signal for a real spectrum", True, "input")


def _frequencies(n: int, d: float, dtype: DTypeLike | None, half: bool) -> Tensor:
    n = integer(n)
    require(every([n > 0, d != 0]), lambda: invalid(f"n must be positive and d not 0, but they are {n} and {d}"))
    cycles = ops.arange(0, n // 2 + 1 if half else n, 1, DType.INT64)
    if not half:
        cycles = (cycles + n // 2) % n - n // 2
    return cycles.astype(get_default_dtype() if dtype is None else dtype) * (1 / (n * d))


def fftfreq(
    n: int,
    d: float = 1.0,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
) -> Tensor:
    """Return the frequency of each element of `fft` over `n` samples that lie `d` apart."""
    return created(lambda: _frequencies(n, d, dtype, half=False), out, device, requires_grad)


def rfftfreq(
    n: int,
    d: float = 1.0,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
) -> Tensor:
    """Return the frequency of each element of `rfft` over `n` samples that lie `d` apart."""
    return created(lambda: _frequencies(n, d, dtype, half=True), out, device, requires_grad)


def _shifted(x: Tensor, axes: IntsLike | None, direction: int) -> Tensor:
    shape = shape_of(x)
    axes = list(range(len(shape))) if axes is None else [axis_of(axis, shape) for axis in integers(axes)]
    return roll(x, [direction * (shape[axis] // 2) for axis in axes], axes) if axes else ops.assign(x)


@aliases(x="input", axes="dim")
def fftshift(x: Tensor, axes: IntsLike | None = None, name: str | None = None) -> Tensor:
    """Move frequency 0 from the start of `axes`, by default all, to their middle."""
    return _shifted(x, axes, 1)


@aliases(x="input", axes="dim")
def ifftshift(x: Tensor, axes: IntsLike | None = None, name: str | None = None) -> Tensor:
    """Undo `fftshift`."""
    return _shifted(x, axes, -1)
