"""Pooling."""

import numpy as np
import paddle
import paddle.nn.functional as F

from .marks import rule


def averages_of_whole_windows(pool, x, size, stride, padding, data_format):
    """Average with `ceil_mode`, counting as zeros also the places by which the last windows overhang the padding."""
    axes = x.ndim - 2
    if isinstance(padding, str):
        return pool(x, size, stride, padding, exclusive=False, data_format=data_format)
    strides, pads = (
        np.broadcast_to(np.reshape(each, [-1, 1] if np.size(each) <= axes else [-1, 2]), [axes, 2])
        for each in (stride, padding)
    )
    widths = (pads + (strides - 1) * [0, 1])[::-1].ravel().tolist()
    return pool(F.pad(x, widths, data_format=data_format), size, stride, data_format=data_format)


@rule("layers.pool2d")
def pool2d(
    input,
    pool_size=-1,
    pool_type="max",
    pool_stride=1,
    pool_padding=0,
    global_pooling=False,
    use_cudnn=True,
    ceil_mode=False,
    name=None,
    exclusive=True,
    data_format="NCHW",
):
    """Take the maximum or the average over windows of images, or over the whole of each."""
    if global_pooling and pool_type == "avg":
        return F.adaptive_avg_pool2d(input, 1, data_format=data_format)
    if global_pooling and data_format == "NCHW":
        return F.adaptive_max_pool2d(input, 1)
    if global_pooling:
        return paddle.max(input, axis=[1, 2], keepdim=True)
    if pool_type == "max":
        return F.max_pool2d(
            input, pool_size, stride=pool_stride, padding=pool_padding, ceil_mode=ceil_mode, data_format=data_format
        )
    if not exclusive and ceil_mode:
        return averages_of_whole_windows(F.avg_pool2d, input, pool_size, pool_stride, pool_padding, data_format)
    return F.avg_pool2d(
        input,
        pool_size,
        stride=pool_stride,
        padding=pool_padding,
        ceil_mode=ceil_mode,
        exclusive=exclusive,
        data_format=data_format,
    )


@rule("layers.adaptive_pool2d")
def adaptive_pool2d(input, pool_size, pool_type="max", require_index=False, name=None):
    """Pool images down to a given size."""
    if pool_type == "avg":
        return F.adaptive_avg_pool2d(input, pool_size)
    return F.adaptive_max_pool2d(input, pool_size, return_mask=require_index)


@rule("layers.pool3d")
def pool3d(
    input,
    pool_size=-1,
    pool_type="max",
    pool_stride=1,
    pool_padding=0,
    global_pooling=False,
    use_cudnn=True,
    ceil_mode=False,
    name=None,
    exclusive=True,
    data_format="NCDHW",
):
    """Take the maximum or the average over windows of volumes, or over the whole of each."""
    if global_pooling and pool_type == "avg":
        return F.adaptive_avg_pool3d(input, 1, data_format=data_format)
    if global_pooling and data_format == "NCDHW":
        return F.adaptive_max_pool3d(input, 1)
    if global_pooling:
        return paddle.max(input, axis=[1, 2, 3], keepdim=True)
    if pool_type == "max":
        return F.max_pool3d(
            input, pool_size, stride=pool_stride, padding=pool_padding, ceil_mode=ceil_mode, data_format=data_format
        )
    if not exclusive and ceil_mode:
        return averages_of_whole_windows(F.avg_pool3d, input, pool_size, pool_stride, pool_padding, data_format)
    return F.avg_pool3d(
        input,
        pool_size,
        stride=pool_stride,
        padding=pool_padding,
        ceil_mode=ceil_mode,
        exclusive=exclusive,
        data_format=data_format,
    )


@rule("layers.adaptive_pool3d")
def adaptive_pool3d(input, pool_size, pool_type="max", require_index=False, name=None):
    """Pool volumes down to a given size."""
    if pool_type == "avg":
        return F.adaptive_avg_pool3d(input, pool_size)
    return F.adaptive_max_pool3d(input, pool_size, return_mask=require_index)
