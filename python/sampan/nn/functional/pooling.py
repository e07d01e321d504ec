"""Pooling over one, two and three axes.

`stride` is the kernel's size by default, and `padding` has the forms of a convolution's. `ceil_mode` keeps a last
window that is cut short. `return_mask` adds where each maximum lies, counted over the spatial axes in row-major order.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan._tracing import at_least, differ, fails
from sampan._types import dtype as DType
from sampan.nn.functional._window import (
    CHANNELS_FIRST,
    Ints,
    Padding,
    channels_first,
    channels_last,
    is_channels_last,
    lengths,
    named,
    per_axis,
    same_sides,
    sides,
)
from sampan.nn.functional.input import _require_ids
from sampan.tensor._define import aliases

__all__ = [
    "adaptive_avg_pool1d", "adaptive_avg_pool2d", "adaptive_avg_pool3d", "adaptive_max_pool1d", "adaptive_max_pool2d",
    "adaptive_max_pool3d", "avg_pool1d", "avg_pool2d", "avg_pool3d", "fractional_max_pool2d", "fractional_max_pool3d",
    "lp_pool1d", "lp_pool2d", "max_pool1d", "max_pool2d", "max_pool3d", "max_unpool1d", "max_unpool2d", "max_unpool3d",
]  # fmt: skip

Sizes = int | Sequence[int | None]


def _windows(
    rank: int, x: Tensor, kernel_size: Ints, stride: Ints | None, padding: Padding, ceil_mode: bool, last: bool
) -> tuple[list[int], list[int], list[int], bool]:
    """Return the kernel, strides, paddings and rounding for a channels-first `x`."""
    kernel = per_axis(kernel_size, rank, "kernel_size")
    strides = kernel if stride is None else per_axis(stride, rank, "stride")
    if ceil_mode and isinstance(padding, str) and padding.upper() == "VALID":
        raise invalid("ceil_mode cannot be combined with the padding 'VALID'")
    return kernel, strides, sides(padding, rank, last) or same_sides(x, kernel, strides), bool(ceil_mode)


def _output_size(rank: int, x: Tensor, size: Sizes) -> list[int]:
    """Return the spatial lengths of a result. None stands for that of `x`."""
    if isinstance(size, (list, tuple)) and len(size) == rank:
        size = [length if wanted is None else wanted for length, wanted in zip(lengths(x, rank), size, strict=True)]
    return per_axis(size, rank, "output_size")


def _maxima(x: Tensor, return_mask: bool, *windows: Any) -> Any:
    result = ops.max_pool(x, *windows)
    return (result, ops.max_pool_indices(x, *windows)) if return_mask else result


def _max_pool(rank: int) -> Callable[..., Any]:
    def max_pool(
        x: Tensor,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Padding = 0,
        return_mask: bool = False,
        ceil_mode: bool = False,
        data_format: str = CHANNELS_FIRST[rank],
        name: str | None = None,
    ) -> Any:
        """Return the largest element of each window."""
        if last := is_channels_last(data_format, rank):
            if return_mask:
                raise invalid(f"return_mask needs the channels first, but data_format is {data_format!r}")
            x = channels_first(x)
        result = _maxima(x, return_mask, *_windows(rank, x, kernel_size, stride, padding, ceil_mode, last), False)
        return channels_last(result) if last else result

    return named(max_pool, f"max_pool{rank}d")


def _avg_pool(rank: int) -> Callable[..., Tensor]:
    def avg_pool(
        x: Tensor,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Padding = 0,
        ceil_mode: bool = False,
        exclusive: bool = True,
        divisor_override: float | None = None,
        data_format: str = CHANNELS_FIRST[rank],
        name: str | None = None,
    ) -> Tensor:
        """Return the mean of each window, in which the padding counts unless `exclusive`.

        `divisor_override` multiplies that by the kernel's size over itself, so a whole window's sum is divided by it.
        """
        x = channels_first(x) if (last := is_channels_last(data_format, rank)) else x
        windows = _windows(rank, x, kernel_size, stride, padding, ceil_mode, last)
        result = ops.avg_pool(x, *windows, False, bool(exclusive))
        if divisor_override is not None:
            result = result * math.prod(windows[0]) / divisor_override
        return channels_last(result) if last else result

    return named(avg_pool, f"avg_pool{rank}d")


def _lp_pool(rank: int) -> Callable[..., Tensor]:
    @aliases(x="input")
    def lp_pool(
        x: Tensor,
        norm_type: float,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Padding = 0,
        ceil_mode: bool = False,
        data_format: str = CHANNELS_FIRST[rank],
        name: str | None = None,
    ) -> Tensor:
        """Return `sum(x ** norm_type) ** (1 / norm_type)` of each window, or its maximum for infinity."""
        if (power := float(norm_type)) == 0:
            raise invalid("norm_type cannot be 0")
        x = channels_first(x) if (last := is_channels_last(data_format, rank)) else x
        kernel, strides, paddings, ceil_mode = _windows(rank, x, kernel_size, stride, padding, ceil_mode, last)
        if math.isinf(power):
            sign = math.copysign(1, power)
            result = ops.max_pool(x * sign, kernel, strides, paddings, ceil_mode, False) * sign
        else:
            if ceil_mode:
                paddings[1::2] = [after + step - 1 for after, step in zip(paddings[1::2], strides, strict=True)]
            size, (batch, channels) = lengths(x, rank), x.shape[:2]
            planes = ops.reshape(x**power, [batch * channels, 1, *size])
            ones = ops.broadcast_to(ops.full((), 1, x.dtype), [1, 1, *kernel])
            sums = ops.conv(planes, ones, None, strides, paddings, [1] * rank, 1)
            sums = ops.reshape(sums, [batch, channels, *sums.shape[2:]])
            # A root has no slope at 0, so a window of zeros gets no gradient.
            zero = sums == 0
            roots = (sums + ops.cast(zero, x.dtype)) ** (1 / power)
            result = sums if power == 1 else ops.where(zero, sums.detach(), roots)
        return channels_last(result) if last else result

    return named(lp_pool, f"lp_pool{rank}d")


def _adaptive_avg_pool(rank: int) -> Callable[..., Tensor]:
    def adaptive_avg_pool(
        x: Tensor, output_size: Sizes, data_format: str = CHANNELS_FIRST[rank], name: str | None = None
    ) -> Tensor:
        """Return the means of `output_size` windows that cover `x` evenly. None keeps an axis as it is."""
        x = channels_first(x) if (last := is_channels_last(data_format, rank)) else x
        result = ops.avg_pool(x, _output_size(rank, x, output_size), (), (), False, True, True)
        return channels_last(result) if last else result

    return aliases(x="input")(named(adaptive_avg_pool, f"adaptive_avg_pool{rank}d"))


def _adaptive_max_pool(rank: int) -> Callable[..., Any]:
    def adaptive_max_pool(x: Tensor, output_size: Sizes, return_mask: bool = False, name: str | None = None) -> Any:
        """Return the maxima of `output_size` windows that cover `x` evenly. None keeps an axis as it is."""
        return _maxima(x, return_mask, _output_size(rank, x, output_size), (), (), False, True)

    return aliases(x="input", return_mask="return_indices")(named(adaptive_max_pool, f"adaptive_max_pool{rank}d"))


def _fractional_windows(length: int, count: int, kernel: int, u: Tensor) -> Tensor:
    """Return the positions in `count` windows of an axis, a row for each. A short window repeats its last one."""
    if kernel < 0 or fails((count > 0) & (count + max(kernel, 1) - 1 <= length), "the windows must fit the input"):
        raise invalid(f"an axis of length {length} has no room for {count} windows with kernel_size {kernel or None}")
    step = ops.full((), (length - kernel) / at_least(count - bool(kernel), 1), DType.FLOAT32)
    if not kernel:
        # This keeps the first and the last window as long as the others, to within 1.
        short = length // count
        u = u * ops.minimum((short + 2) / step - 1, (length + 1 - short) / step - (count - 1))
    edges = ops.cast((ops.arange(0, count + 1, 1, DType.FLOAT32) + u) * step, DType.INT64)
    edges = ops.unsqueeze(edges - edges[0], [1])
    positions = edges[:-1] + ops.arange(0, kernel or length // count + 2, 1, DType.INT64)
    return ops.clip(positions if kernel else ops.minimum(positions, edges[1:] - 1), 0, length - 1)


def _fractional_max_pool(rank: int) -> Callable[..., Any]:
    def fractional_max_pool(
        x: Tensor,
        output_size: Sizes,
        kernel_size: Ints | None = None,
        random_u: float | None = None,
        return_mask: bool = False,
        name: str | None = None,
    ) -> Any:
        """Return the maxima of `output_size` unevenly spaced windows (Graham, 2015), which `random_u` shifts.

        Without `kernel_size`, each window reaches to the next.
        """
        if random_u is None:
            u = ops.uniform((), DType.FLOAT32, 0, 1, 0)
        elif 0 < random_u < 1:
            u = ops.full((), random_u, DType.FLOAT32)
        else:
            raise invalid(f"random_u must be between 0 and 1, not {random_u}")
        size = _output_size(rank, x, output_size)
        kernel = per_axis(0 if kernel_size is None else kernel_size, rank, "kernel_size")
        # The flat position of each element of each window, as [windows, elements].
        positions = ops.full([1, 1], 0, DType.INT64)
        for length, count, extent in zip(lengths(x, rank), size, kernel, strict=True):
            grid = positions[:, None, :, None] * length + _fractional_windows(length, count, extent, u)[:, None]
            positions = ops.reshape(grid, [positions.shape[0] * count, -1])
        planes = ops.flatten(x, 2, -1)
        best = ops.argmax(ops.index_get(planes.detach(), [positions], 2), -1, False)
        picked = ops.index_get(positions, [ops.arange(0, positions.shape[0], 1, DType.INT64), best], 0)
        result = ops.reshape(ops.take_along_axis(planes, picked, 2), [*x.shape[:2], *size])
        return (result, ops.reshape(ops.cast(picked, DType.INT32), result.shape)) if return_mask else result

    return named(fractional_max_pool, f"fractional_max_pool{rank}d")


def _max_unpool(rank: int) -> Callable[..., Tensor]:
    def max_unpool(
        x: Tensor,
        indices: Tensor,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Ints = 0,
        data_format: str = CHANNELS_FIRST[rank],
        output_size: Ints | None = None,
        name: str | None = None,
    ) -> Tensor:
        """Put maxima back at the `indices` where pooling found them, among zeros."""
        if is_channels_last(data_format, rank):
            raise invalid(f"the channels must come first, but data_format is {data_format!r}")
        kernel, strides, paddings, _ = _windows(rank, x, kernel_size, stride, padding, False, False)
        counts = lengths(x, rank)
        size = usual = [
            (counts[i] - 1) * strides[i] + kernel[i] - sum(paddings[2 * i : 2 * i + 2]) for i in range(rank)
        ]
        if output_size is not None:
            whole = not isinstance(output_size, int) and len(output_size) == rank + 2
            size = per_axis(output_size, rank + 2 * whole, "output_size")[-rank:]
            if any(fails(abs(size[i] - usual[i]) < strides[i], "output_size must suit the input") for i in range(rank)):
                raise invalid(f"output_size {size} must differ from {usual} by less than the stride, {strides}")
        if differ(lengths(indices, rank, "indices"), counts) or differ(indices.shape, x.shape):
            raise invalid(f"x has shape {list(x.shape)}, but the indices have {list(indices.shape)}")
        zeros = ops.full([*x.shape[:2], *size], 0, x.dtype)
        _require_ids(indices, math.prod(size))
        planes, values, places = (ops.flatten(tensor, 2, -1) for tensor in (zeros, x, indices))
        return ops.reshape(ops.put_along_axis(planes, values, places, 2, "assign"), zeros.shape)

    return named(max_unpool, f"max_unpool{rank}d")


_max_pool1d, max_pool2d, max_pool3d = map(_max_pool, (1, 2, 3))
_avg_pool1d, avg_pool2d, avg_pool3d = map(_avg_pool, (1, 2, 3))
lp_pool1d, lp_pool2d = map(_lp_pool, (1, 2))
_adaptive_avg_pool1d, adaptive_avg_pool2d, adaptive_avg_pool3d = map(_adaptive_avg_pool, (1, 2, 3))
adaptive_max_pool1d, adaptive_max_pool2d, adaptive_max_pool3d = map(_adaptive_max_pool, (1, 2, 3))
fractional_max_pool2d, fractional_max_pool3d = map(_fractional_max_pool, (2, 3))
max_unpool1d, max_unpool2d, max_unpool3d = map(_max_unpool, (1, 2, 3))

# These three have fewer parameters than their kin.


def max_pool1d(
    x: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Padding = 0,
    return_mask: bool = False,
    ceil_mode: bool = False,
    name: str | None = None,
) -> Any:
    """Return the largest element of each window."""
    return _max_pool1d(x, kernel_size, stride, padding, return_mask, ceil_mode)


def avg_pool1d(
    x: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Padding = 0,
    exclusive: bool = True,
    ceil_mode: bool = False,
    name: str | None = None,
) -> Tensor:
    """Return the mean of each window, in which the padding counts unless `exclusive`."""
    return _avg_pool1d(x, kernel_size, stride, padding, ceil_mode, exclusive)


@aliases(x="input")
def adaptive_avg_pool1d(x: Tensor, output_size: Sizes, name: str | None = None) -> Tensor:
    """Return the means of `output_size` windows that cover `x` evenly."""
    return _adaptive_avg_pool1d(x, output_size)
