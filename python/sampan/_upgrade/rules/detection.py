"""Object detection. Boxes that came as LoD tensors have no translation."""

import math

import numpy as np
import paddle

from .creation import length_of
from .elementwise import detached
from .marks import rule, unsupported

REPORTS = {
    "layers.psroi_pool": (
        "its boxes were LoD tensors, which are gone",
        "use paddle.vision.ops.psroi_pool, with each image's number of boxes",
    ),
    "layers.prroi_pool": (
        "its boxes were LoD tensors, which are gone",
        "the nearest op is paddle.vision.ops.roi_align, with each image's number of boxes",
    ),
    "layers.matrix_nms": (
        "its boxes were LoD tensors, which are gone",
        "use paddle.vision.ops.matrix_nms, with each image's number of boxes",
    ),
    "layers.generate_proposals": (
        "its boxes were LoD tensors, which are gone",
        "use paddle.vision.ops.generate_proposals(pixel_offset=True), with each image's number of boxes",
    ),
    "layers.distribute_fpn_proposals": (
        "its boxes were LoD tensors, which are gone",
        "use paddle.vision.ops.distribute_fpn_proposals(pixel_offset=True), with each image's number of boxes",
    ),
    "layers.collect_fpn_proposals": (
        "its boxes were LoD tensors, which are gone",
        "concatenate each image's boxes, and keep the best with paddle.topk",
    ),
    "layers.multiclass_nms layers.locality_aware_nms": (
        "its boxes were LoD tensors, which are gone",
        "for each image, drop the low scores and call paddle.vision.ops.nms with category_idxs",
    ),
    "layers.detection_output layers.retinanet_detection_output": (
        "its boxes were LoD tensors, which are gone",
        "decode with paddle.vision.ops.box_coder, and call paddle.vision.ops.nms for each image",
    ),
    "layers.box_clip": ("its boxes were LoD tensors, which are gone", "clip each image's coordinates with paddle.clip"),
    "layers.box_decoder_and_assign": (
        "its boxes were LoD tensors, which are gone",
        "decode with paddle.vision.ops.box_coder, and gather each row's best class",
    ),
    "layers.deformable_roi_pooling layers.roi_perspective_transform": (
        "its boxes were LoD tensors, which are gone",
        "compute each region's sampling points, and read them with F.grid_sample",
    ),
    "layers.ssd_loss layers.bipartite_match layers.target_assign": (
        "its boxes were LoD tensors, which are gone",
        "pad the true boxes to one number per image, and match them as PaddleDetection's SSDLoss does",
    ),
    "layers.rpn_target_assign layers.retinanet_target_assign layers.generate_proposal_labels"
    " layers.generate_mask_labels": (
        "its boxes were LoD tensors, which are gone",
        "assign the targets image by image in dynamic mode, as PaddleDetection's proposal_generator does",
    ),
    "layers.density_prior_box": (
        "Paddle 3.3 has no such op",
        "the boxes depend only on the sizes: compute them once with NumPy, or save 1.x's",
    ),
}

RULES = {
    "layers.box_coder(prior_box, prior_box_var, target_box, code_type='encode_center_size', box_normalized=True,"
    " name=None, axis=0)": (
        "paddle.vision.ops.box_coder(prior_box, prior_box_var, target_box, code_type=code_type,"
        " box_normalized=box_normalized, axis=axis)"
    ),
}


@rule("layers.prior_box")
def prior_box(
    input,
    image,
    min_sizes,
    max_sizes=None,
    aspect_ratios=[1.0],
    variance=[0.1, 0.1, 0.2, 0.2],
    flip=False,
    clip=False,
    steps=[0.0, 0.0],
    offset=0.5,
    name=None,
    min_max_aspect_ratios_order=False,
):
    """Return SSD's prior boxes for each cell of a feature map, and their variances."""
    return paddle.vision.ops.prior_box(
        input,
        image,
        min_sizes,
        max_sizes=max_sizes,
        aspect_ratios=aspect_ratios,
        variance=variance,
        flip=flip,
        clip=clip,
        steps=steps,
        offset=offset,
        min_max_aspect_ratios_order=min_max_aspect_ratios_order,
    )


@rule("layers.yolo_box")
def yolo_box(x, img_size, anchors, class_num, conf_thresh, downsample_ratio, clip_bbox=True, name=None, scale_x_y=1.0):
    """Decode YOLOv3's output into boxes and scores."""
    return paddle.vision.ops.yolo_box(
        x, img_size, anchors, class_num, conf_thresh, downsample_ratio, clip_bbox=clip_bbox, scale_x_y=scale_x_y
    )


@rule("layers.yolov3_loss")
def yolov3_loss(
    x,
    gt_box,
    gt_label,
    anchors,
    anchor_mask,
    class_num,
    ignore_thresh,
    downsample_ratio,
    gt_score=None,
    use_label_smooth=True,
    name=None,
    scale_x_y=1.0,
):
    """Return YOLOv3's loss for each image."""
    return paddle.vision.ops.yolo_loss(
        x,
        gt_box,
        gt_label,
        anchors,
        anchor_mask,
        class_num,
        ignore_thresh,
        downsample_ratio,
        gt_score=gt_score,
        use_label_smooth=use_label_smooth,
        scale_x_y=scale_x_y,
    )


def boxes_per_image(offsets):
    """Turn the offsets at which each image's boxes start, and the last end, into counts."""
    if offsets is None:
        unsupported(
            "without rois_lod the boxes were a LoD tensor, and those are gone",
            "pass rois_lod, the offsets at which each image's boxes start and the last end",
        )
    return (offsets[1:] - offsets[:-1]).astype("int32")


@rule("layers.roi_align")
def roi_align(
    input, rois, pooled_height=1, pooled_width=1, spatial_scale=1.0, sampling_ratio=-1, name=None, rois_lod=None
):
    """Sample each region on a grid."""
    return paddle.vision.ops.roi_align(
        input,
        rois,
        boxes_per_image(rois_lod),
        (pooled_height, pooled_width),
        spatial_scale=spatial_scale,
        sampling_ratio=sampling_ratio,
        aligned=False,
    )


@rule("layers.roi_pool")
def roi_pool(input, rois, pooled_height=1, pooled_width=1, spatial_scale=1.0, rois_lod=None):
    """Take the maxima of each region on a grid."""
    return paddle.vision.ops.roi_pool(
        input, rois, boxes_per_image(rois_lod), (pooled_height, pooled_width), spatial_scale=spatial_scale
    )


@rule("layers.iou_similarity")
def iou_similarity(x, y, box_normalized=True, name=None):
    """Return the intersection over union of each box of `x` with each of `y`. It has no gradient."""
    x, y, edge = detached(x).unsqueeze(1), detached(y).unsqueeze(0), 0.0 if box_normalized else 1.0
    sides = paddle.minimum(x[..., 2:], y[..., 2:]) - paddle.maximum(x[..., :2], y[..., :2]) + edge
    shared = paddle.prod(paddle.clip(sides, min=0.0), axis=-1)
    areas = [paddle.prod(boxes[..., 2:] - boxes[..., :2] + edge, axis=-1) for boxes in (x, y)]
    return shared / (areas[0] + areas[1] - shared + 1e-10)


def cell_positions(x):
    """Return the column and the row of each cell of a feature map, as [height, width, 2]."""
    rows, columns = paddle.meshgrid(paddle.arange(length_of(x, 2)), paddle.arange(length_of(x, 3)))
    return paddle.stack([columns, rows], axis=-1).astype(x.dtype)


@rule("layers.polygon_box_transform")
def polygon_box_transform(input, name=None):
    """Turn EAST's offsets, an x and a y for each corner, into coordinates."""
    cells = paddle.tile(paddle.transpose(cell_positions(input), [2, 0, 1]), [input.shape[1] // 2, 1, 1])
    return 4 * cells - detached(input)


@rule("layers.anchor_generator")
def anchor_generator(
    input, anchor_sizes=None, aspect_ratios=None, variance=[0.1, 0.1, 0.2, 0.2], stride=None, offset=0.5, name=None
):
    """Return Faster R-CNN's anchors for each cell of a feature map, and their variances."""
    corners = []
    for ratio in np.atleast_1d(aspect_ratios):
        width = math.floor(math.sqrt(stride[0] * stride[1] / ratio) + 0.5)
        unit = np.array([width, math.floor(width * ratio + 0.5)]) / stride
        corners += [np.outer([-0.5, 0.5], unit * size - 1).ravel() for size in np.atleast_1d(anchor_sizes)]
    corners, stride, variance = (paddle.assign(np.array(each, "float32")) for each in (corners, stride, variance))
    centres = cell_positions(input).astype("float32") * stride + offset * (stride - 1)
    anchors = paddle.tile(centres, [2]).unsqueeze(2) + corners
    return anchors, paddle.zeros_like(anchors) + variance
