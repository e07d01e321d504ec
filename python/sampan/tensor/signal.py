"""Overlapping frames, and the short-time Fourier transform."""

from __future__ import annotations

import math
import numbers

from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan._tracing import same_shape
from sampan._types import COMPLEXES
from sampan._types import dtype as DType
from sampan.tensor._arguments import shape_of
from sampan.tensor._define import method
from sampan.tensor._symbolic import larger, require, smaller, surely
from sampan.tensor.linalg import _misshapen, _require_shapes

# `frame` and `overlap_add` are public only in sampan.signal.
__all__ = ["istft", "stft"]

_LEAST_OVERLAP = 1e-11


def _check_framing(axis: int, **lengths: int) -> None:
    if axis not in (0, -1):
        raise invalid(f"axis must be 0 or -1, not {axis!r}")
    for name, length in lengths.items():
        if not isinstance(length, numbers.Integral) or surely(length <= 0):
            raise invalid(f"{name} must be a positive integer, not {length!r}")


def _framed(x: Tensor, shape: list[int], steps: list[int], axis: int) -> Tensor:
    """View the first or the last axis as two of the given `shape`, which advance along it by `steps`."""
    axis %= x.ndim
    strides = [math.prod(x.shape[i + 1 :]) for i in range(x.ndim)]
    strides[axis : axis + 1] = [strides[axis] * step for step in steps]
    return ops.as_strided(x, [*x.shape[:axis], *shape, *x.shape[axis + 1 :]], strides, 0)


def _frames(x: Tensor, frame_length: int, hop_length: int, axis: int) -> Tensor:
    _check_framing(axis, frame_length=frame_length, hop_length=hop_length)
    fits = bool(shape_of(x)) and x.shape[axis] >= frame_length
    require(fits, lambda: _misshapen(f"at least {frame_length} samples along axis {axis}", x))
    count = 1 + (x.shape[axis] - frame_length) // hop_length
    order = 1 if axis == 0 else -1
    return _framed(x, [count, frame_length][::order], [smaller(hop_length, x.shape[axis]), 1][::order], axis)


def frame(x: Tensor, frame_length: int, hop_length: int, axis: int = -1, name: str | None = None) -> Tensor:
    """Cut the last axis into `[frame_length, frames]`, or the first into `[frames, frame_length]`."""
    return ops.assign(_frames(x, frame_length, hop_length, axis))


def overlap_add(x: Tensor, hop_length: int, axis: int = -1, name: str | None = None) -> Tensor:
    """Add up frames, laid out as `frame` gives them, each `hop_length` after the one before."""
    _check_framing(axis, hop_length=hop_length)
    fits = len(shape_of(x)) >= 2 and x.shape[1 if axis == 0 else -2] >= hop_length
    require(fits, lambda: _misshapen(f"frames no shorter than the hop of {hop_length}", x))
    count, frame_length = x.shape[:2] if axis == 0 else x.shape[:-3:-1]
    length = (count - 1) * hop_length + frame_length
    positions = _frames(ops.arange(0, larger(length, frame_length), 1, DType.INT64), frame_length, hop_length, axis)
    shape = [length, *x.shape[2:]] if axis == 0 else [*x.shape[:-2], length]
    positions = positions[:count] if axis == 0 else positions[:, :count]  # There may be no frame.
    return ops.index_put(ops.full(shape, 0, x.dtype), x, [positions], 0 if axis == 0 else x.ndim - 2, "add")


def _padded(x: Tensor, before: int, after: int) -> Tensor:
    left, right = (ops.full([*x.shape[:-1], count], 0, x.dtype) for count in (before, after))
    return ops.concat([left, x, right], -1)


def _window(window: Tensor | None, length: int | None, n_fft: int, x: Tensor) -> Tensor:
    """Return a column of `n_fft` numbers with the window, by default of ones, in its middle."""
    length = n_fft if length is None else length
    if not 0 < length <= n_fft:
        raise invalid(f"win_length must be in [1, n_fft], but they are {length} and {n_fft}", AssertionError)
    if window is None:
        window = ops.real(ops.full([length], 1, x.dtype))
    _require_shapes(
        same_shape(shape_of(window), [length]), f"a window of shape [{length}]", window, error=AssertionError
    )
    before = (n_fft - length) // 2
    return ops.unsqueeze(window if length == n_fft else _padded(window, before, n_fft - length - before), 1)


def _hop(hop_length: int | None, n_fft: int, longest: float) -> int:
    hop_length = n_fft // 4 if hop_length is None else hop_length
    if not 0 < hop_length <= longest:
        raise invalid(f"hop_length must be in [1, {longest}], but is {hop_length}", AssertionError)
    return hop_length


@method
def stft(
    x: Tensor,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Tensor | None = None,
    center: bool = True,
    pad_mode: str = "reflect",
    normalized: bool = False,
    onesided: bool | None = None,
    name: str | None = None,
) -> Tensor:
    """Return the spectra, as `[frequencies, frames]`, of the windowed frames of a signal or of a batch of them.

    With `center`, a frame lies around its time, and not after it. By default a real signal gives only the frequencies
    that are not negative.
    """
    fits = len(shape_of(x)) in (1, 2) and 0 < n_fft <= x.shape[-1]
    _require_shapes(fits, f"a vector or matrix with at least n_fft={n_fft} > 0 samples", x, error=AssertionError)
    hop_length = _hop(hop_length, n_fft, math.inf)
    window = _window(window, win_length, n_fft, x)
    is_real = x.dtype not in COMPLEXES and window.dtype not in COMPLEXES
    if onesided and not is_real:
        raise invalid("a complex signal or window has no one-sided spectrum", AssertionError)
    margin = n_fft // 2 if center else 0
    if center and pad_mode not in ("reflect", "constant"):
        raise invalid(f"pad_mode must be 'reflect' or 'constant', not {pad_mode!r}", AssertionError)
    if margin and pad_mode == "reflect":
        x = ops.concat([x[..., margin:0:-1], x, x[..., -2 : -2 - margin : -1]], -1)
    elif margin:
        x = _padded(x, margin, margin)
    count = n_fft // 2 + 1 if (is_real if onesided is None else onesided) else n_fft
    return ops.fft(
        _frames(x, n_fft, hop_length, -1) * window, -2, n_fft, count, False, n_fft**-0.5 if normalized else 1
    )


@method
def istft(
    x: Tensor,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Tensor | None = None,
    center: bool = True,
    normalized: bool = False,
    onesided: bool = True,
    length: int | None = None,
    return_complex: bool = False,
    name: str | None = None,
) -> Tensor:
    """Return the signal, of at most `length` samples, whose `stft` with the same arguments is nearest to `x`."""
    from sampan import fft

    frequencies = n_fft // 2 + 1 if onesided else n_fft
    rule = f"one matrix, or a batch, with a row for each of {frequencies} frequencies"
    _require_shapes(len(shape_of(x)) in (2, 3) and x.shape[-2] == frequencies, rule, x, error=AssertionError)
    hop_length = _hop(hop_length, n_fft, n_fft if win_length is None else win_length)
    window = _window(window, win_length, n_fft, x)
    if onesided if return_complex else window.dtype in COMPLEXES:
        raise invalid("a complex result needs both sides of the spectrum, and a real one a real window", AssertionError)
    frames = (fft.ifft if return_complex else fft.irfft)(x, n_fft, -2, "ortho" if normalized else "backward")
    start = n_fft // 2 if center else 0
    part = slice(start, -start or None) if length is None else slice(start, start + length)
    overlap = overlap_add(ops.broadcast_to(ops.square(window), [n_fft, x.shape[-1]]), hop_length)[part]
    require(
        ~(abs(overlap) < _LEAST_OVERLAP),
        lambda: invalid(f"windows {hop_length} apart leave some samples with no weight, so those cannot be restored"),
    )
    return overlap_add(frames * window, hop_length)[..., part] / overlap
