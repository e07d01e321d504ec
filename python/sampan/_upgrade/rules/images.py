"""Ops that rearrange or normalize the channels and pixels of images."""

import paddle

from .activate import activate
from .marks import rule

RULES = {
    "layers.lrn(input, n=5, k=1.0, alpha=0.0001, beta=0.75, name=None, data_format='NCHW')": (
        "F.local_response_norm(input, n, alpha=alpha * n, beta=beta, k=k, data_format=data_format)"
    ),
    "layers.affine_grid(theta, out_shape, name=None)": "F.affine_grid(theta, out_shape)",
    "layers.grid_sampler(x, grid, name=None)": "F.grid_sample(x, grid)",
    "layers.pixel_shuffle(x, upscale_factor)": "F.pixel_shuffle(x, upscale_factor)",
    "layers.shuffle_channel(x, group, name=None)": "F.channel_shuffle(x, group)",
    "layers.temporal_shift(x, seg_num, shift_ratio=0.25, name=None)": (
        "F.temporal_shift(x, seg_num, shift_ratio=shift_ratio)"
    ),
    "layers.unfold(x, kernel_sizes, strides=1, paddings=0, dilations=1, name=None)": (
        "F.unfold(x, kernel_sizes, strides=strides, paddings=paddings, dilations=dilations)"
    ),
}


@rule("layers.affine_channel")
def affine_channel(x, scale=None, bias=None, data_layout="NCHW", name=None, act=None):
    """Scale and shift each channel."""
    if data_layout == "NCHW" and x.ndim == 4:
        scale, bias = paddle.reshape(scale, [-1, 1, 1]), paddle.reshape(bias, [-1, 1, 1])
    return activate(x * scale + bias, act)


@rule("layers.space_to_depth")
def space_to_depth(x, blocksize, name=None):
    """Trade pixels for channels, in the order of YOLOv2's reorg layer, which is not that of `pixel_unshuffle`."""
    _, channels, height, width = x.shape
    blocks = paddle.reshape(x, [0, blocksize, blocksize, channels // blocksize**2, height, width])
    spread = paddle.transpose(blocks, [0, 3, 4, 1, 5, 2])
    return paddle.reshape(spread, [0, channels * blocksize**2, height // blocksize, width // blocksize])
