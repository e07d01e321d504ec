"""Detection ops as `_C_ops` has them, with arguments and results in another order than in `vision.ops`."""

from __future__ import annotations

from typing import Any

from sampan._C import Tensor
from sampan.vision import ops


def box_coder(priors: Tensor, variances: Tensor | None, targets: Tensor, *options: Any) -> Tensor:
    """The last option holds the variances if there is no tensor of them."""
    *settings, shared = options
    return ops.box_coder(priors, (shared or None) if variances is None else variances, targets, *settings)


def distribute_fpn_proposals(boxes: Tensor, counts: Tensor | None, *options: Any) -> tuple[Any, ...]:
    """Return each level's boxes, each level's counts, and the place of each box."""
    levels, places, level_counts = ops.distribute_fpn_proposals(boxes, *options, rois_num=counts)  # type: ignore[misc]
    return levels, level_counts, places


def matrix_nms(
    boxes: Tensor, scores: Tensor, threshold: float, top_k: int, keep_top_k: int, post_threshold: float, *options: Any
) -> tuple[Any, ...]:
    """Return the detections, their indices and their counts."""
    limits = threshold, post_threshold, top_k, keep_top_k
    rows, counts, indices = ops.matrix_nms(boxes, scores, *limits, *options, return_index=True)  # type: ignore[misc]
    return rows, indices, counts
