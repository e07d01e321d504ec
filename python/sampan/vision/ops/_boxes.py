"""Geometry and bookkeeping of boxes, whose last axis is (x1, y1, x2, y2).

`extra` is 1 where coordinates name pixels and a box includes both ends, and otherwise 0.
"""

from __future__ import annotations

import math

from sampan._C import Tensor, ops
from sampan._errors import describe, invalid
from sampan._tracing import differ, fails
from sampan.tensor.creation import _positions


def expect(x: Tensor, what: str, *lengths: int | None) -> list[int]:
    """Return the shape of an argument, which must have the `lengths` that are not None."""
    if not isinstance(x, Tensor):
        raise invalid(f"{what} must be a Tensor, not {describe(x)}", TypeError)
    if x.ndim != len(lengths) or differ(
        x.shape, [m if n is None else n for n, m in zip(lengths, x.shape, strict=True)]
    ):
        wanted = ", ".join("any" if n is None else str(n) for n in lengths)
        raise invalid(f"{what} must have shape [{wanted}], not {list(x.shape)}")
    return x.shape


def positions_of(mask: Tensor) -> Tensor:
    """Return the positions at which a vector is true."""
    return ops.nonzero(mask)[:, 0]


def ranking(scores: Tensor, limit: int = -1) -> Tensor:
    """Return the positions of the best `limit` scores, or of all if that is negative, best first."""
    return ops.sort(scores, 0, True)[1][: limit if limit >= 0 else None]


def tally(labels: Tensor, count: int) -> Tensor:
    """Count how often each number below `count` occurs."""
    return ops.index_put(ops.full([count], 0, "int32"), ops.full([], 1, "int32"), [labels], 0, "add")


def image_of_each(boxes: int, counts: Tensor, images: int | None = None) -> Tensor:
    """Turn the `counts` of boxes in each image into the image of each box."""
    expect(counts, "the counts of boxes", images)
    if fails((counts >= 0).all() & (counts.sum() == boxes), "the counts must add up to the boxes"):
        raise invalid(f"the counts {counts.tolist()} must add up to the {boxes} boxes")
    ends = ops.cumsum(counts.astype("int64"), 0)
    return ops.sum((_positions(boxes)[:, None] >= ends).astype("int64"), [1], False)


def sides(boxes: Tensor, extra: int = 0) -> Tensor:
    """Return (width, height)."""
    return boxes[..., 2:] - boxes[..., :2] + extra


def area(boxes: Tensor, extra: int = 0) -> Tensor:
    """Return the areas, with 0 for a box that is inside out."""
    lengths = sides(boxes)
    return ops.prod((lengths + extra) * (lengths >= 0).astype(boxes.dtype), [-1], False)


def around(centres: Tensor, lengths: Tensor, extra: int = 0) -> Tensor:
    """Return the boxes with the given centres and sides."""
    return ops.concat([centres - lengths / 2, centres + lengths / 2 - extra], -1)


def overlap(a: Tensor, b: Tensor, extra: int = 0) -> Tensor:
    """Return the intersection over the union of boxes that broadcast together."""
    shared: Tensor | int = 1
    for axis in (0, 1):
        side = ops.minimum(a[..., axis + 2], b[..., axis + 2]) - ops.maximum(a[..., axis], b[..., axis])
        shared = shared * (side + extra) * (side >= 0).astype(side.dtype)
    return shared / ops.clip(area(a, extra) + area(b, extra) - shared, 1e-30, math.inf)


def decode(priors: Tensor, deltas: Tensor, extra: int, largest: float = math.inf) -> Tensor:
    """Move `priors` by `deltas`: a shift in units of their sides, and the logarithm of a stretch up to `largest`."""
    lengths = sides(priors, extra)
    centres = priors[..., :2] + lengths / 2 + deltas[..., :2] * lengths
    return around(centres, ops.exp(ops.clip(deltas[..., 2:], -math.inf, largest)) * lengths, extra)
