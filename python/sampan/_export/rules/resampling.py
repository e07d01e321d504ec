"""Padding, resizing and sampling."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from sampan._C import Tensor, ops
from sampan._export.expansion import emit, ints, is_late, refuse, rule, scalar, wanted
from sampan._export.program import is_exact
from sampan._graph.number import as_tensor
from sampan._graph.trace import Type
from sampan._tracing import at_least
from sampan._types import FLOATS
from sampan._types import dtype as DType

_METHODS = {"linear": {3: "linear", 4: "bilinear", 5: "trilinear"}, "cubic": {4: "bicubic"}}


def _pad_axis(x: Tensor, axis: int, before: Any, after: Any, mode: str, value: Any) -> Tensor:
    shape, length = x.shape, x.shape[axis]
    if mode == "constant":
        first, last = (
            ops.full([*shape[:axis], at_least(n, 0), *shape[axis + 1 :]], value, x.dtype) for n in (before, after)
        )
        start = at_least(-before, 0)
        return ops.slice(ops.concat([first, x, last], axis), axis, start, start + before + length + after, 1)
    positions = ops.arange(-before, length + after, 1, DType.INT64)
    if mode == "reflect":
        positions = length - 1 - abs(length - 1 - abs(positions))
    else:
        positions = positions % length if mode == "circular" else ops.clip(positions, 0, length - 1)
    return ops.index_get(x, [positions], axis)


@rule
def pad(x: Tensor, paddings: Sequence[Any], mode: str, value: Any) -> Any:
    pairs = {axis: paddings[2 * axis : 2 * axis + 2] for axis in range(x.ndim)}
    pairs = {axis: pair for axis, pair in pairs.items() if is_late(pair) or any(pair)}
    crops = any(not is_late(side) and side < 0 for side in paddings)
    if (
        pairs
        and not crops
        and x.dtype in FLOATS
        and not is_late(value)
        and is_exact(value)
        and 0 not in x._traced_shape
    ):
        if 3 <= x.ndim <= 5 and min(pairs) >= 2 and (mode == "constant" or not is_late(paddings)):
            added = list(range(2, 7 - x.ndim))
            sides = [side for axis in range(x.ndim - 1, 1, -1) for side in paddings[2 * axis : 2 * axis + 2]]
            like = Type((*wanted().shape[:2], *(1 for _ in added), *wanted().shape[2:]), x.dtype)
            sides += [0, 0] * len(added)
            padded = emit("pad3d", ops.unsqueeze(x, added), ints(sides), like=like, mode=mode, pad_value=value)
            return ops.squeeze(padded, added) if added else padded
        if mode == "constant" and not is_late(paddings) and x.ndim <= 6:
            return emit("pad", x, scalar(value, x.dtype), paddings=paddings)
    for axis, (before, after) in pairs.items():
        x = _pad_axis(x, axis, before, after, mode, value)
    return x


@rule
def interpolate(
    x: Tensor, size: Sequence[Any], mode: str, align_corners: bool, align_mode: int, antialias: bool, **scale: Any
) -> Any:
    scales = list(scale.values())[-len(size) :]
    method = _METHODS[mode].get(x.ndim) if mode in _METHODS else mode
    if method is None or (x.ndim == 3 and mode == "nearest") or (antialias and x.ndim != 4):
        refuse(f"Paddle cannot resize {len(size)} axes in this way")
    attrs = {"interp_method": method, "align_corners": align_corners, "align_mode": align_mode}
    lengths = factors = None
    if is_late(scales):  # 0 then means that the size stays.
        factors = ops.stack([as_tensor(each + (each == 0), DType.FLOAT32) for each in scales], 0)
    elif all(scales):
        attrs["scale"] = scales
    follows = (
        not is_late(scales)
        and all(scales)
        and all(
            is_late(wanted_length) or int(length * factor) == wanted_length
            for length, factor, wanted_length in zip(x._traced_shape[2:], scales, size, strict=True)
        )
    )
    if is_late(scales) or (not follows and (is_late(size) or all(scales))):
        lengths = ints(size).astype(DType.INT32)
    elif not follows:
        attrs |= dict(zip(("out_d", "out_h", "out_w")[-len(size) :], size, strict=True))
    return emit("interp_antialias" if antialias else f"{method}_interp", x, lengths, None, factors, **attrs)


@rule
def sample(x: Tensor, points: Tensor, slopes: Sequence[int]) -> Tensor:
    if slopes:
        refuse("a saved model cannot take gradients")
    if x.ndim == 3:
        return ops.sample(x[:, :, None], ops.pad(points, [0, 0] * (points.ndim - 1) + [0, 1], "constant", 0), [])
    axes, between = x.ndim - 2, points.shape[1:-1]
    extent = ops.stack([as_tensor(length, points.dtype) for length in x.shape[:1:-1]], 0)
    grid = ((points * 2 + 1) / extent - 1).astype(x.dtype)
    if len(between) != axes:
        grid = ops.reshape(grid, [x.shape[0], math.prod(between), *[1] * (axes - 1), axes])
    sampled: Tensor = emit(
        "grid_sample", x, grid, like=Type((*x._traced_shape[:2], *grid._traced_shape[1:-1]), x.dtype)
    )
    return sampled if len(between) == axes else ops.reshape(sampled, [*x.shape[:2], *between])
