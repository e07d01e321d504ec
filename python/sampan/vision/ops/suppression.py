"""Non-maximum suppression."""

from __future__ import annotations

from collections.abc import Sequence

import sampan
from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan._tracing import convertible, fails
from sampan.tensor._arguments import integers
from sampan.tensor.creation import _positions, to_tensor
from sampan.vision.ops._boxes import expect, image_of_each, overlap, positions_of, ranking, tally


def nms(
    boxes: Tensor,
    iou_threshold: float = 0.3,
    scores: Tensor | None = None,
    category_idxs: Tensor | None = None,
    categories: Sequence[int] | None = None,
    top_k: int | None = None,
) -> Tensor:
    """Return the positions of the first `top_k` boxes that no better kept box overlaps by more than `iou_threshold`.

    Without `scores`, earlier is better. With `category_idxs`, only boxes of the listed `categories` count, and each
    competes within its own.
    """
    count, _ = expect(boxes, "boxes", None, 4)
    order, groups = _positions(count), None
    if scores is not None:
        expect(scores, "scores", count)
        order = ranking(scores)
    if category_idxs is not None:
        expect(category_idxs, "category_idxs", count)
        if categories is None:
            raise invalid("category_idxs needs the list of categories", AssertionError)
        if top_k is not None and fails(top_k <= count, "top_k cannot exceed the number of boxes"):
            raise invalid(f"top_k is {top_k}, but there are only {count} boxes", AssertionError)
        labels = category_idxs.astype("int64")
        order = order[ops.any(labels[order][:, None] == to_tensor(integers(categories), "int64"), [1], False)]
        groups = labels[order]
    return order[ops.nms(boxes[order], groups, iou_threshold, 1, 0)][:top_k]


def _candidates(scores: Tensor, threshold: float, top_k: int, background: int) -> tuple[Tensor, Tensor]:
    """Return the classes and boxes of the best `top_k` of each class in [classes, boxes], by class and then score."""
    classes = scores.shape[0]
    labels, positions = ops.unbind(ops.nonzero((scores > threshold) & (_positions(classes) != background)[:, None]), 1)
    order = ranking(scores[labels, positions])
    labels, by_class = ops.sort(labels[order], 0, False)
    positions = positions[order[by_class]]
    if top_k < 0:
        return labels, positions
    counts = tally(labels, classes).astype("int64")
    best = _positions(labels.shape[0]) - (ops.cumsum(counts, 0) - counts)[labels] < top_k
    return labels[best], positions[best]


class _Detections:
    """Gathers each image's classes, scores, boxes and indices."""

    def __init__(self, like: Tensor) -> None:
        self.rows = [ops.full([0, 6], 0, like.dtype)]
        self.indices, self.counts = [ops.full([0], 0, "int32")], [ops.full([0], 0, "int32")]

    def add(self, labels: Tensor, scores: Tensor, boxes: Tensor, index: Tensor) -> None:
        self.rows.append(ops.concat([labels.astype(scores.dtype)[:, None], scores[:, None], boxes], 1))
        self.indices.append(index.astype("int32"))
        self.counts.append(ops.full([1], index.shape[0], "int32"))

    @convertible
    def joined(self) -> tuple[Tensor, Tensor, Tensor]:
        """Return the rows, a column of indices, and the counts of rows."""
        return sampan.concat(self.rows).detach(), sampan.concat(self.indices)[:, None], sampan.concat(self.counts)


def _decay(boxes: Tensor, extra: int, sigma: float | None) -> Tensor:
    """Return the factor by which Matrix NMS lowers the score of each box. They come best first."""
    ranks = _positions(boxes.shape[0])
    overlaps = overlap(boxes[:, None], boxes, extra) * (ranks[:, None] > ranks).astype(boxes.dtype)
    # A better box counts for less, the more it is itself hidden.
    hidden = ops.max(overlaps, [1], False)
    factors = (1 - overlaps) / (1 - hidden) if sigma is None else ops.exp((hidden**2 - overlaps**2) * sigma)
    return ops.min(ops.where(factors < 1, factors, ops.full([], 1, boxes.dtype)), [1], False)


@convertible
def _decays(boxes: Tensor, sizes: Tensor, extra: int, sigma: float | None) -> Tensor:
    """Do `_decay` for runs of boxes that have the given `sizes`."""
    parts, start = [ops.full([0], 0, boxes.dtype)], 0
    for size in sizes[sizes > 0]:
        parts.append(_decay(boxes[start : start + int(size)], extra, sigma))
        start += int(size)
    return sampan.concat(parts)


@convertible
def matrix_nms(
    bboxes: Tensor,
    scores: Tensor,
    score_threshold: float,
    post_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    use_gaussian: bool = False,
    gaussian_sigma: float = 2.0,
    background_label: int = 0,
    normalized: bool = True,
    return_index: bool = False,
    return_rois_num: bool = True,
    name: str | None = None,
) -> tuple[Tensor, Tensor | None, Tensor | None]:
    """Lower the `scores` [batch, classes, boxes] of boxes that better ones overlap, as SOLOv2 does, and keep the best.

    It returns rows (class, score, x1, y1, x2, y2), their number in each image, and their boxes' positions in the batch.
    """
    batch, count, _ = expect(bboxes, "bboxes", None, None, 4)
    classes = expect(scores, "scores", batch, None, count)[1]
    sigma = gaussian_sigma if use_gaussian else None
    found = _Detections(scores)
    for image in range(batch):
        boxes, table = bboxes.detach()[image], scores.detach()[image]
        labels, positions = _candidates(table, score_threshold, nms_top_k, background_label)
        lowered = table[labels, positions] * _decays(
            boxes[positions], tally(labels, classes), int(not normalized), sigma
        )
        kept = positions_of(lowered > post_threshold)
        kept = kept[ranking(lowered[kept], keep_top_k)]
        found.add(labels[kept], lowered[kept], boxes[positions[kept]], positions[kept] + image * count)
    rows, index, counts = found.joined()
    return rows, counts if return_rois_num else None, index if return_index else None


@convertible
def _multiclass_nms3(
    bboxes: Tensor,
    scores: Tensor,
    rois_num: Tensor | None,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    nms_threshold: float = 0.3,
    normalized: bool = True,
    nms_eta: float = 1.0,
    background_label: int = 0,
) -> tuple[Tensor, Tensor, Tensor]:
    """Suppress boxes within each class. Return rows (class, score, x1, y1, x2, y2), their indices and their counts.

    Either `scores` are [batch, classes, boxes] and the classes share `bboxes` [batch, boxes, 4], or they are
    [boxes, classes], with `bboxes` [boxes, classes, 4] and `rois_num` boxes in each image.
    """
    shared = scores.ndim == 3
    if shared:
        batch, classes, count = scores.shape
        expect(bboxes, "bboxes", batch, count, 4)
    else:
        count, classes = expect(scores, "scores", None, None)
        expect(bboxes, "bboxes", count, classes, 4)
        if rois_num is None:
            raise invalid("scores of shape [boxes, classes] need rois_num")
        image_of_each(count, rois_num)
        batch = rois_num.shape[0]
    every_box, start, found = ops.flatten(bboxes.detach(), 0, 1), 0, _Detections(scores)
    for image in range(batch):
        table = scores.detach()[image] if shared else scores.detach()[start : start + int(rois_num[image])].T  # type: ignore[index]
        labels, positions = _candidates(table, score_threshold, nms_top_k, background_label)
        index = positions + start if shared else (positions + start) * classes + labels
        values, boxes = table[labels, positions], every_box[index]
        kept = positions_of(ops.nms(boxes, labels, nms_threshold, nms_eta, int(not normalized)))
        kept = ops.sort(kept[ranking(values[kept], keep_top_k)], 0, False)[0]
        if not shared:
            kept = kept[ops.sort((labels * count + positions)[kept], 0, False)[1]]
        found.add(labels[kept], values[kept], boxes[kept], index[kept])
        start += table.shape[1]
    return found.joined()
