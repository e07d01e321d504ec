"""YOLOv3's head. Each anchor has the channels (x, y, width, height, objectness, classes...)."""

from __future__ import annotations

from collections.abc import Sequence

from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan._tracing import differ
from sampan.nn.functional.loss._shared import _softplus
from sampan.tensor._arguments import integers
from sampan.tensor.creation import _positions, to_tensor
from sampan.vision.ops._boxes import around, expect, overlap


def _pairs(anchors: Sequence[int], like: Tensor) -> Tensor:
    if not len(anchors) or len(anchors) % 2:
        raise invalid(f"anchors must be pairs of width and height, not {anchors}")
    return ops.reshape(to_tensor(anchors, like.dtype), [-1, 2])


def _by_anchor(x: Tensor, anchors: int, class_num: int) -> Tensor:
    """View predictions as [batch, anchors, rows, columns, channels]."""
    if class_num <= 0:
        raise invalid(f"class_num must be positive, not {class_num}")
    batch, _, rows, columns = expect(x, "x", None, anchors * (5 + class_num), None, None)
    return ops.transpose(ops.reshape(x, [batch, anchors, 5 + class_num, rows, columns]), [0, 1, 3, 4, 2])


def _boxes(cells: Tensor, anchors: Tensor, downsample_ratio: int, scale_x_y: float) -> Tensor:
    """Decode the predicted boxes, in units of the image."""
    rows, columns = cells.shape[2:4]
    lines = _positions(columns, cells.dtype), _positions(rows, cells.dtype)[:, None]
    corners = ops.stack([ops.broadcast_to(line, [rows, columns]) for line in lines], -1)
    extent = to_tensor([columns, rows], cells.dtype)
    centres = (corners + ops.sigmoid(cells[..., :2]) * scale_x_y - (scale_x_y - 1) / 2) / extent
    return around(centres, ops.exp(cells[..., 2:4]) * (anchors / (extent * downsample_ratio))[:, None, None])


def yolo_box(
    x: Tensor,
    img_size: Tensor,
    anchors: Sequence[int],
    class_num: int,
    conf_thresh: float,
    downsample_ratio: int,
    clip_bbox: bool = True,
    name: str | None = None,
    scale_x_y: float = 1.0,
    iou_aware: bool = False,
    iou_aware_factor: float = 0.5,
) -> tuple[Tensor, Tensor]:
    """Decode boxes [batch, count, 4] in pixels and their class scores, both 0 for objectness under `conf_thresh`.

    With `iou_aware`, `x` starts with one more channel an anchor, whose geometric mean with objectness takes its place.
    """
    expect(img_size, "img_size", expect(x, "x", None, None, None, None)[0], 2)
    x, shapes = x.detach(), _pairs(anchors, x)
    cells = _by_anchor(x[:, len(shapes) :] if iou_aware else x, len(shapes), class_num)
    confidence = ops.sigmoid(cells[..., 4:5])
    if iou_aware:
        quality = ops.sigmoid(x[:, : len(shapes), :, :, None])
        confidence = confidence ** (1 - iou_aware_factor) * quality**iou_aware_factor
    extent = img_size.astype(x.dtype)[:, [1, 0, 1, 0]][:, None, None, None]
    boxes = _boxes(cells, shapes, downsample_ratio, scale_x_y) * extent
    if clip_bbox:
        boxes = ops.concat([ops.relu(boxes[..., :2]), ops.minimum(boxes[..., 2:], extent[..., 2:] - 1)], -1)
    doubtful, zero = confidence < conf_thresh, ops.full([], 0, x.dtype)
    scores = ops.sigmoid(cells[..., 5:]) * confidence
    return ops.flatten(ops.where(doubtful, zero, boxes), 1, 3), ops.flatten(ops.where(doubtful, zero, scores), 1, 3)


def _cross_entropy(logits: Tensor, target: Tensor) -> Tensor:
    return _softplus(logits) - logits * target


def yolo_loss(
    x: Tensor,
    gt_box: Tensor,
    gt_label: Tensor,
    anchors: Sequence[int],
    anchor_mask: Sequence[int],
    class_num: int,
    ignore_thresh: float,
    downsample_ratio: int,
    gt_score: Tensor | None = None,
    use_label_smooth: bool = True,
    name: str | None = None,
    scale_x_y: float = 1.0,
) -> Tensor:
    """Return each image's loss for the true boxes (centre x, centre y, width, height), in units of the image.

    A true box trains the anchor most like it, if `anchor_mask` lists that, with the weight `gt_score`. All other
    predictions learn that they hold no object, unless they overlap a true box by more than `ignore_thresh`.
    """
    batch, _, side, columns = expect(x, "x", None, None, None, None)
    count = expect(gt_box, "gt_box", batch, None, 4)[1]
    expect(gt_label, "gt_label", batch, count)
    weights = ops.full([batch, count], 1, x.dtype) if gt_score is None else gt_score.detach().astype(x.dtype)
    expect(weights, "gt_score", batch, count)
    shapes, mask = _pairs(anchors, x), integers(anchor_mask)
    if differ([side], [columns]) or not mask or not all(0 <= anchor < len(shapes) for anchor in mask):
        raise invalid(f"shape {list(x.shape)} must be square, and the mask {mask} pick from {len(shapes)} anchors")
    cells, truth = _by_anchor(x, len(mask), class_num), gt_box.detach().astype(x.dtype)
    real = ops.all(truth[..., 2:] >= 1e-6, [2], False)

    predicted = ops.flatten(_boxes(cells.detach(), shapes[mask], downsample_ratio, scale_x_y), 1, 3)
    overlaps = overlap(predicted[:, None], around(truth[..., :2], truth[..., 2:])[:, :, None])
    ignored = ops.any((overlaps > ignore_thresh) & real[..., None], [1], False)

    # From here on, only the true boxes that an anchor of this layer is to predict.
    shapes = shapes / (side * downsample_ratio)
    likeness = overlap(around(truth[:, :, None, :2] * 0, truth[:, :, None, 2:]), around(shapes * 0, shapes))
    matches = (ops.argmax(likeness, 2, True) == to_tensor(mask)) & real[..., None]
    image, box, anchor = ops.unbind(ops.nonzero(matches), 1)
    truth, weights, labels = truth[image, box], weights[image, box], gt_label.astype("int64")[image, box]
    corner = ops.clip(ops.floor(truth[:, :2] * side), 0, side - 1)
    column, row = ops.unbind(corner.astype("int64"), 1)
    own = cells[image, anchor, row, column]

    placing = _cross_entropy(own[:, :2], truth[:, :2] * side - corner)
    placing = placing + abs(own[:, 2:4] - ops.log(truth[:, 2:] / shapes[mask][anchor]))
    doubt = min(1 / class_num, 1 / 40) if use_label_smooth else 0
    naming = _cross_entropy(own[:, 5:], abs((labels[:, None] == _positions(class_num)).astype(x.dtype) - doubt))
    errors = ops.sum(placing, [1], False) * (2 - truth[:, 2] * truth[:, 3]) + ops.sum(naming, [1], False)

    # A cell's weight as an object; 0 if it is background, and -1 if it is ignored.
    presence = ops.reshape(-ignored.astype(x.dtype), cells.shape[:4])
    presence = ops.index_put(presence, weights, [image, anchor, row, column], 0, "assign")
    present = presence > 1e-5
    finding = _cross_entropy(cells[..., 4], present.astype(x.dtype))
    finding = finding * ops.where(present, presence, (presence > -0.5).astype(x.dtype))
    return ops.index_put(ops.sum(finding, [1, 2, 3], False), errors * weights, [image], 0, "add")
