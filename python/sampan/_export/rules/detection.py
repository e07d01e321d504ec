"""Pooling in boxes, and their suppression."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sampan._C import Tensor, ops
from sampan._export.expansion import emit, is_late, rule, unknown, wanted
from sampan._graph.functional import while_loop
from sampan._types import dtype as DType


def _in_boxes(
    op: str, x: Tensor, boxes: Tensor, images: Tensor, size: Sequence[int], like: Any, **attrs: Any
) -> Tensor:
    """Paddle takes the boxes image by image, with a count for each."""
    order = ops.sort(images, 0, False)[1]
    counts = ops.sum((ops.arange(0, x.shape[0], 1, DType.INT64)[:, None] == images).astype(DType.INT32), [1], False)
    operands = x, boxes.astype(x.dtype)[order], counts
    results = emit(op, *operands, like=like, pooled_height=size[0], pooled_width=size[1], **attrs)
    return ops.index_get(results if isinstance(results, Tensor) else results[-1], [ops.sort(order, 0, False)[1]], 0)


@rule
def roi_align(x: Tensor, boxes: Tensor, images: Tensor, size: Sequence[int], samples: int, aligned: bool) -> Tensor:
    return _in_boxes("roi_align", x, boxes, images, size, wanted(), sampling_ratio=samples, aligned=aligned)


@rule
def roi_argmax(x: Tensor, boxes: Tensor, images: Tensor, size: Sequence[int]) -> Tensor:
    like = wanted()._replace(dtype=x.dtype), wanted()._replace(dtype=DType.INT64)
    return _in_boxes("roi_pool", x, boxes, images, size, like).astype(wanted().dtype)


@rule
def nms(boxes: Tensor, groups: Tensor | None, threshold: Any, decay: Any, extra: Any) -> Any:
    count = boxes.shape[0]
    marks = ops.full([count], False, DType.BOOL)
    if groups is None and not is_late(threshold, decay, extra) and (decay, extra) == (1, 0):
        kept = emit("nms", boxes, like=unknown(1, DType.INT64), threshold=threshold)
        return ops.index_put(marks, ops.full((), True, DType.BOOL), [kept], 0, "assign")
    labels = ops.full([count], 0, DType.INT64) if groups is None else groups
    low, high, positions = boxes[:, :2], boxes[:, 2:], ops.arange(0, count, 1, DType.INT64)
    areas = ops.prod(high - low + extra, [1], False)

    def visit(at: Tensor, marks: Tensor, limits: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        sides = ops.minimum(high, high[at]) - ops.maximum(low, low[at])
        shared = ops.prod(sides + extra, [1], False) * ops.all(sides >= 0, [1], False).astype(boxes.dtype)
        peers = labels == labels[at]
        stays = ~ops.any(marks & peers & (shared / (areas + areas[at] - shared) > limits), [], False)
        limits = ops.where(stays & peers & (limits > 0.5), limits * decay, limits)
        return at + 1, marks | (stays & (positions == at)), limits

    first = [ops.full((), 0, DType.INT64), marks, ops.full([count], threshold, boxes.dtype)]
    return while_loop(lambda at, *_: at < count, visit, first)[1]
