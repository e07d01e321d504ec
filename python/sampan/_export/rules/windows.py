"""Convolution and pooling. Paddle has no ops for one axis of space, so that gets a second of length 1."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

from sampan._C import Tensor, ops
from sampan._export.expansion import RULES, emit, ints, is_late, offset, refuse, rule, wanted
from sampan._export.rules.nn import by_channel
from sampan._graph.trace import Type
from sampan._types import dtype as DType

_Ints = Sequence[Any]


def _sides(paddings: _Ints) -> list[int]:
    """Give one padding for each axis if both sides are alike, as Paddle's own files do."""
    return list(paddings[::2] if paddings[::2] == paddings[1::2] else paddings)


def _planar(x: Tensor) -> Tensor:
    return ops.unsqueeze(x, [2]) if x.ndim == 3 else x


def _slide(op: str, x: Tensor, *operands: Any, like: Sequence[Type], at: int = 0, **attrs: Any) -> Any:
    """Emit an op whose name has a place for the number of axes, and return one of its results."""
    if is_line := x.ndim == 3:
        like = [each._replace(shape=(*each.shape[:2], 1, each.shape[2])) for each in like]
        extra = {"strides": [1], "dilations": [1], "kernel_size": [1], "paddings": [0, 0], "output_padding": [0]}
        attrs |= {name: [*first, *attrs[name]] for name, first in extra.items() if attrs.get(name)}
    attrs["paddings"] = _sides(attrs["paddings"])
    x = _planar(x)
    layout = "NCHW" if x.ndim == 4 or op.endswith("transpose") else "NCDHW"
    results = emit(op.format(x.ndim - 2), x, *operands, like=tuple(like), data_format=layout, **attrs)
    result = results[at] if like[1:] else results
    return ops.squeeze(result, [2]) if is_line else result


def _padded(x: Tensor, paddings: _Ints, value: float = 0) -> Tensor:
    return ops.pad(x, [0, 0, 0, 0, *paddings], "constant", value)


def _biased(x: Tensor, bias: Tensor | None) -> Tensor:
    return x if bias is None else x + by_channel(bias, x.ndim)


def _kind(x: Tensor, groups: int) -> str:
    return "depthwise_" if x.ndim < 5 and 1 < groups == x._traced_shape[1] else ""


@rule
def conv(x: Tensor, weight: Tensor, bias: Tensor | None, paddings: _Ints, **attrs: Any) -> Tensor:
    if is_late(paddings):
        x, paddings = _padded(x, paddings), [0] * len(paddings)
    op = f"{_kind(x, attrs['groups'])}conv{{}}d"
    return _biased(_slide(op, x, _planar(weight), like=[wanted()], paddings=paddings, **attrs), bias)


@rule
def conv_transpose(x: Tensor, weight: Tensor, bias: Tensor | None, size: _Ints, paddings: _Ints, **attrs: Any) -> Any:
    strides, axes = attrs["strides"], range(len(size))
    # By how much each length of the whole result exceeds the input's times the stride.
    overhang = [(weight.shape[2 + i] - 1) * attrs["dilations"][i] + 1 - strides[i] for i in axes]
    offsets = [offset(size[i], x, 2 + i, strides[i]) for i in axes]
    extra = [
        -1 if at is None else at - overhang[i] + paddings[2 * i] + paddings[2 * i + 1] for i, at in enumerate(offsets)
    ]
    operands = (x, _planar(weight)) if x.ndim == 5 else (x, _planar(weight), ints([]))
    op = f"{_kind(x, attrs['groups']) if weight._traced_shape[1] == 1 else ''}conv{{}}d_transpose"
    if not is_late(extra, paddings) and all(0 <= extra[i] < strides[i] for i in axes):
        more = extra if any(extra) else []
        return _biased(_slide(op, *operands, like=[wanted()], paddings=paddings, output_padding=more, **attrs), bias)
    like = Type((*wanted().shape[:2], *(-1 for _ in axes)), x.dtype)
    whole = _slide(op, *operands, like=[like], paddings=[0] * len(paddings), output_padding=[], **attrs)
    sides = [side for i in axes for side in (-paddings[2 * i], size[i] + paddings[2 * i] - whole.shape[2 + i])]
    return _biased(_padded(whole, sides), bias)


def _pool(
    kind: str,
    x: Tensor,
    kernel: _Ints,
    strides: _Ints,
    paddings: _Ints,
    ceil_mode: bool,
    adaptive: bool,
    exclusive: bool = True,
) -> Any:
    rank, space = len(kernel), range(2, x.ndim)
    if adaptive:
        strides, paddings, ceil_mode = [1] * rank, [0] * 2 * rank, False
    elif is_late(paddings):
        return _pool_padded(kind, x, [kernel, strides, [0] * 2 * rank, ceil_mode, False], paddings, exclusive)
    elif is_late(kernel) and not any(paddings) and all(offset(kernel[axis - 2], x, axis) == 0 for axis in space):
        return _pool(kind, x, [1] * rank, [], [], False, True)
    attrs: dict[str, Any] = {"strides": strides, "paddings": paddings, "ceil_mode": ceil_mode, "adaptive": adaptive}
    if kind == "indices" or (kind == "max" and adaptive):
        if paddings[::2] != paddings[1::2]:
            refuse("Paddle finds positions only where both sides have the same padding")
        like = [wanted()._replace(dtype=dtype) for dtype in (x.dtype, DType.INT32)]
        return _slide("max_pool{}d_with_index", x, like=like, at=kind == "indices", kernel_size=kernel, **attrs)
    window: dict[str, Any] = {"kernel_size": kernel} if rank == 3 else {}
    operands = [] if window else [ints([1] * (2 - rank) + list(kernel))]
    return _slide("pool{}d", x, *operands, like=[wanted()], pooling_type=kind, exclusive=exclusive, **window, **attrs)


def _pool_padded(kind: str, x: Tensor, windows: list[Any], paddings: _Ints, exclusive: bool) -> Tensor:
    """Pool with paddings that follow from unknown lengths, as 'SAME' gives."""
    if kind == "indices" or windows[3]:
        refuse("its padding depends on an unknown length; fix the input's shape")
    if kind == "max":
        return ops.max_pool(_padded(x, paddings, -math.inf), *windows)
    counted = ops.full([1, 1, *x.shape[2:]], 1, x.dtype)
    if not exclusive:  # As in Paddle, the padding before also bounds what counts after.
        before = [side for side in paddings[::2] for _ in range(2)]
        counted = _padded(_padded(counted, before, 1), [a - b for a, b in zip(paddings, before, strict=True)])
    else:
        counted = _padded(counted, paddings)
    inclusive = [*windows, False]
    return ops.avg_pool(_padded(x, paddings), *inclusive) / ops.avg_pool(counted, *inclusive)


for _op, _kind_of_pool in {"avg_pool": "avg", "max_pool": "max", "max_pool_indices": "indices"}.items():
    RULES[_op] = functools.partial(_pool, _kind_of_pool)
