"""The region proposals of two-stage detectors."""

from __future__ import annotations

import math

import sampan
from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan._tracing import convertible
from sampan.vision.ops._boxes import area, decode, expect, image_of_each, positions_of, ranking, sides, tally

# Faster R-CNN lets an anchor of 16 pixels grow to at most 1000.
_LARGEST_STRETCH = math.log(1000 / 16)


@convertible
def generate_proposals(
    scores: Tensor,
    bbox_deltas: Tensor,
    img_size: Tensor,
    anchors: Tensor,
    variances: Tensor,
    pre_nms_top_n: int = 6000,
    post_nms_top_n: int = 1000,
    nms_thresh: float = 0.5,
    min_size: float = 0.1,
    eta: float = 1.0,
    pixel_offset: bool = False,
    return_rois_num: bool = False,
    name: str | None = None,
) -> tuple[Tensor, Tensor, Tensor | None]:
    """Move the best `anchors` by their deltas, clip them to the image, and drop the small and the overlapping ones.

    It returns the boxes, their scores and their number in each image. An image with none gets one box of zeros.
    """
    batch, kinds, rows, columns = expect(scores, "scores", None, None, None, None)
    expect(bbox_deltas, "bbox_deltas", batch, 4 * kinds, rows, columns)
    expect(img_size, "img_size", batch, 2)
    count, extra = rows * columns * kinds, int(pixel_offset)
    anchors, variances = (ops.reshape(x.detach(), [count, 4]) for x in (anchors, variances))
    scores = ops.reshape(ops.transpose(scores.detach(), [0, 2, 3, 1]), [batch, count])
    deltas = ops.reshape(ops.transpose(bbox_deltas.detach(), [0, 2, 3, 1]), [batch, count, 4])
    limits = img_size.detach().astype(scores.dtype)[:, [1, 0, 1, 0]] - extra

    found, counts = [ops.full([0, 5], 0, scores.dtype)], [ops.full([0], 0, "int32")]
    for image in range(batch):
        best = ranking(scores[image], int(pre_nms_top_n) or -1)
        boxes = decode(anchors[best], deltas[image][best] * variances[best], extra, _LARGEST_STRETCH)
        boxes = ops.relu(ops.minimum(boxes, limits[image]))
        kept = positions_of(ops.all(sides(boxes, extra) >= max(min_size, 1), [1], False))
        if nms_thresh > 0:
            kept = kept[ops.nms(boxes[kept], None, nms_thresh, eta, extra)]
            kept = kept[: int(post_nms_top_n) if post_nms_top_n > 0 else None]
        scored = ops.concat([boxes, scores[image][best][:, None]], 1)
        found.append(scored[kept] if len(kept) else ops.full([1, 5], 0, scores.dtype))
        counts.append(ops.full([1], len(found[-1]), "int32"))
    boxes, probabilities = ops.split(sampan.concat(found), [4, 1], 1)
    return boxes, probabilities, sampan.concat(counts) if return_rois_num else None


def distribute_fpn_proposals(
    fpn_rois: Tensor,
    min_level: int,
    max_level: int,
    refer_level: int,
    refer_scale: int,
    pixel_offset: bool = False,
    rois_num: Tensor | None = None,
    name: str | None = None,
) -> tuple[list[Tensor], Tensor, list[Tensor] | None]:
    """Sort boxes into the levels of a pyramid: a side of `refer_scale` goes to `refer_level`, and twice that one up.

    It returns each level's boxes, the place of each given box among all of those, and each level's `rois_num`.
    """
    count, _ = expect(fpn_rois, "fpn_rois", None, 4)
    if not 0 < min_level <= max_level < min_level + 100:
        raise invalid(f"the levels from {min_level} to {max_level} must be positive, and 1 to 100", AssertionError)
    boxes = fpn_rois.detach()
    doublings = ops.log2(ops.sqrt(area(boxes, int(pixel_offset))) / refer_scale + 1e-6)
    levels = ops.clip(ops.floor(doublings + refer_level).astype("int64"), min_level, max_level)
    members = [positions_of(levels == level) for level in range(min_level, max_level + 1)]
    places = ops.sort(ops.concat(members, 0), 0, False)[1][:, None].astype("int32")
    counts = None
    if rois_num is not None:
        images = image_of_each(count, rois_num)
        counts = [tally(images[own], rois_num.shape[0]) for own in members]
    return [boxes[own] for own in members], places, counts
