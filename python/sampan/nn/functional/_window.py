"""What convolutions, pools and norms share: their arguments for each spatial axis, and their data formats."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sampan._C import Tensor, ops
from sampan._errors import describe, invalid
from sampan._tracing import at_least
from sampan.tensor._arguments import integer
from sampan.tensor._define import F

Ints = int | Sequence[int]
Padding = str | Ints | Sequence[Sequence[int]]

# By the number of spatial axes.
CHANNELS_FIRST = ("NC", "NCL", "NCHW", "NCDHW")
CHANNELS_LAST = ("NC", "NLC", "NHWC", "NDHWC")


def named(function: F, name: str) -> F:
    """Give one member of a family of functions its own name, by which errors and `pickle` know it."""
    function.__name__ = function.__qualname__ = name
    function.__code__ = function.__code__.replace(co_name=name)
    return function


def is_channels_last(data_format: str, rank: int | None = None) -> bool:
    """Read a data format for `rank` spatial axes, or for any number."""
    if rank is None:
        if data_format in CHANNELS_FIRST or data_format in CHANNELS_LAST:
            return data_format not in CHANNELS_FIRST
    elif data_format in (CHANNELS_FIRST[rank], CHANNELS_LAST[rank]):
        return data_format == CHANNELS_LAST[rank]
    first, last = CHANNELS_FIRST[rank or 2], CHANNELS_LAST[rank or 2]
    raise invalid(f"data_format must be {'' if rank else 'like '}{first!r} or {last!r}, not {data_format!r}")


def channels_first(x: Tensor) -> Tensor:
    """View the last axis as the second."""
    return ops.transpose(x, [0, x.ndim - 1, *range(1, x.ndim - 1)]) if x.ndim > 2 else x


def channels_last(x: Tensor) -> Tensor:
    """Move the second axis to the end."""
    return ops.contiguous(ops.transpose(x, [0, *range(2, x.ndim), 1]))


def lengths(x: Tensor, rank: int, name: str = "x") -> list[int]:
    """Return the spatial lengths of a channels-first tensor."""
    if not isinstance(x, Tensor):
        raise invalid(f"{name} must be a Tensor, not {describe(x)}")
    if x.ndim != rank + 2:
        raise invalid(f"{name} must have {rank + 2} axes, but has shape {list(x.shape)}")
    return [*x.shape][2:]


def per_axis(value: Any, rank: int, name: str) -> list[int]:
    """Return an integer for each of `rank` axes, from one for all or a sequence."""
    if type(value) is int:
        return [value] * rank
    try:
        items = value.tolist() if hasattr(value, "tolist") else value
        items = [items] * rank if isinstance(items, int) else [n if type(n) is int else integer(n) for n in items]
        if len(items) == rank:
            return items
    except TypeError:
        pass
    raise invalid(f"{name} must be an integer or {rank} of them, not {describe(value)}")


def sides(padding: Any, rank: int, last: bool) -> list[int] | None:
    """Return the padding before and after each spatial axis, or None for 'SAME', which depends on the input."""
    if type(padding) is int:
        return [padding] * (2 * rank)
    if isinstance(padding, str):
        if padding.upper() not in ("SAME", "VALID"):
            raise invalid(f"padding must be 'SAME', 'VALID' or numbers, not {padding!r}")
        return None if padding.upper() == "SAME" else [0] * (2 * rank)
    if isinstance(padding, (list, tuple)):
        if len(padding) == rank + 2 and isinstance(padding[0], (list, tuple)):
            pairs = [per_axis(pair, 2, "each pair of the padding") for pair in padding]
            if any(pairs.pop(0)) or any(pairs.pop(-1 if last else 0)):
                raise invalid(f"the batch and the channels cannot be padded, but the padding is {padding}")
            return [side for pair in pairs for side in pair]
        if len(padding) == 2 * rank:
            return per_axis(padding, 2 * rank, "padding")
    both = [0] * (2 * rank)
    both[::2] = both[1::2] = per_axis(padding, rank, "padding")
    return both


def same_sides(x: Tensor, kernel: Sequence[int], strides: Sequence[int]) -> list[int]:
    """Return the padding with which a window stops `ceil(length / stride)` times. An odd one goes after."""
    if min(strides) < 1:
        raise invalid(f"strides must be positive, but are {strides}")
    both: list[int] = []
    for length, size, stride in zip(lengths(x, len(strides)), kernel, strides, strict=True):
        total = at_least(size - 1 - (length - 1) % stride, 0)
        both += total // 2, total - total // 2
    return both
