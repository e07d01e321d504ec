"""Resizing images."""

import paddle
import paddle.nn.functional as F

from .creation import length_of
from .marks import rule
from .parameters import is_tensor


def spatial_axes(x, data_format):
    """List the axes of an image or a volume that are neither the batch nor the channels."""
    return list(range(2, x.ndim) if data_format.startswith("NC") else range(1, x.ndim - 1))


def scaled_size(x, scale, data_format):
    """Return the size of an image or a volume times `scale`, rounded down."""
    lengths = [length_of(x, axis) for axis in spatial_axes(x, data_format)]
    if isinstance(scale, (int, float)):
        return [
            int(n * scale) if isinstance(n, int) else (n.astype("float32") * scale).astype("int64") for n in lengths
        ]
    return [(scale * (n if isinstance(n, int) else n.astype(scale.dtype))).astype("int64") for n in lengths]


def nearest_with_aligned_corners(x, size, data_format):
    """Resize by taking the nearest pixel, with the centres of the corner pixels kept in place."""
    for position, axis in enumerate(spatial_axes(x, data_format)):
        wanted = size[position] if is_tensor(size[position]) else int(size[position])
        old, new = (paddle.full([1], length, "float32") for length in (length_of(x, axis), wanted))
        steps = paddle.arange(wanted).astype("float32")
        places = (steps * ((old - 1) / paddle.clip(new - 1, min=1.0))).astype("float64")
        x = paddle.index_select(x, (places + 0.5).astype("int64"), axis)
    return x


@rule("layers.image_resize", "layers.interpolate")
def image_resize(
    input,
    out_shape=None,
    scale=None,
    name=None,
    resample="BILINEAR",
    actual_shape=None,
    align_corners=True,
    align_mode=1,
    data_format="NCHW",
):
    """Resize images to a shape or by a factor. By default the centres of the corner pixels stay in place."""
    mode, size = resample.lower(), out_shape if actual_shape is None else actual_shape
    is_whole = size is None and isinstance(scale, (int, float)) and scale == int(scale)
    if mode == "nearest" and is_whole and (scale == 2 or not align_corners):
        return F.interpolate(input, scale_factor=scale, mode="nearest", data_format=data_format)
    if mode == "nearest":
        size = scaled_size(input, scale, data_format) if size is None else size
        if align_corners:
            return nearest_with_aligned_corners(input, size, data_format)
        return F.interpolate(input, size, mode="nearest", data_format=data_format)
    offset = 0 if align_corners else align_mode
    if is_whole:
        return F.interpolate(
            input,
            scale_factor=scale,
            mode=mode,
            align_corners=align_corners,
            align_mode=offset,
            data_format=data_format,
        )
    size = scaled_size(input, scale, data_format) if size is None else size
    return F.interpolate(
        input, size, mode=mode, align_corners=align_corners, align_mode=offset, data_format=data_format
    )


@rule("layers.resize_bilinear")
def resize_bilinear(
    input,
    out_shape=None,
    scale=None,
    name=None,
    actual_shape=None,
    align_corners=True,
    align_mode=1,
    data_format="NCHW",
):
    """Resize images by interpolating linearly."""
    return image_resize(input, out_shape, scale, None, "BILINEAR", actual_shape, align_corners, align_mode, data_format)


@rule("layers.resize_trilinear")
def resize_trilinear(
    input,
    out_shape=None,
    scale=None,
    name=None,
    actual_shape=None,
    align_corners=True,
    align_mode=1,
    data_format="NCDHW",
):
    """Resize volumes by interpolating linearly."""
    return image_resize(
        input, out_shape, scale, None, "TRILINEAR", actual_shape, align_corners, align_mode, data_format
    )


@rule("layers.resize_nearest")
def resize_nearest(
    input, out_shape=None, scale=None, name=None, actual_shape=None, align_corners=True, data_format="NCHW"
):
    """Resize images by taking the nearest pixel."""
    return image_resize(input, out_shape, scale, None, "NEAREST", actual_shape, align_corners, 1, data_format)


@rule("layers.image_resize_short")
def image_resize_short(input, out_short_len, resample="BILINEAR"):
    """Resize images so that their shorter side has a given length."""
    ratio = out_short_len / min(input.shape[2:])
    return image_resize(input, [int(length * ratio + 0.5) for length in input.shape[2:]], resample=resample)
