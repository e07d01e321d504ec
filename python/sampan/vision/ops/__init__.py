"""Operators and layers for detection, and reading images into tensors."""

from sampan.vision.ops.anchors import box_coder, prior_box
from sampan.vision.ops.convolution import ConvNormActivation as ConvNormActivation
from sampan.vision.ops.convolution import DeformConv2D, deform_conv2d
from sampan.vision.ops.files import decode_jpeg, read_file
from sampan.vision.ops.proposals import distribute_fpn_proposals, generate_proposals
from sampan.vision.ops.regions import PSRoIPool, RoIAlign, RoIPool, psroi_pool, roi_align, roi_pool
from sampan.vision.ops.suppression import matrix_nms, nms
from sampan.vision.ops.yolo import yolo_box, yolo_loss

__all__ = [
    "DeformConv2D", "PSRoIPool", "RoIAlign", "RoIPool", "box_coder", "decode_jpeg", "deform_conv2d",
    "distribute_fpn_proposals", "generate_proposals", "matrix_nms", "nms", "prior_box", "psroi_pool", "read_file",
    "roi_align", "roi_pool", "yolo_box", "yolo_loss",
]  # fmt: skip
