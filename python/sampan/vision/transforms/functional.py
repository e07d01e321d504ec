"""Transforms of Pillow's images, of arrays [height, width, channels] and of tensors [channels, height, width].

A result is of its input's kind. This module checks the arguments, and a module for each kind does the work.
"""

from __future__ import annotations

import numbers
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

import sampan
from sampan._C import Tensor
from sampan._errors import describe, invalid
from sampan.vision.transforms import _array, _tensor
from sampan.vision.transforms._geometry import Pair, affine_matrix, perspective_matrix

__all__ = [
    "adjust_brightness", "adjust_contrast", "adjust_hue", "adjust_saturation", "affine", "center_crop", "crop", "erase",
    "hflip", "normalize", "pad", "perspective", "resize", "rotate", "to_grayscale", "to_tensor", "vflip",
]  # fmt: skip

_get_affine_matrix, _get_perspective_coeffs = affine_matrix, perspective_matrix
_PADDING_MODES = "constant", "edge", "reflect", "symmetric"


def _is_pil_image(img: object) -> bool:
    return "PIL.Image" in sys.modules and isinstance(img, sys.modules["PIL.Image"].Image)


def _is_tensor_image(img: object) -> bool:
    return isinstance(img, Tensor)


def _is_numpy_image(img: object) -> bool:
    return isinstance(img, np.ndarray) and img.ndim in (2, 3)


def _kind(img: Any) -> Any:
    """Return the module that transforms this image."""
    if _is_numpy_image(img):
        return _array
    if _is_pil_image(img):
        from sampan.vision.transforms import _pil

        return _pil
    if not _is_tensor_image(img):
        raise invalid(f"an image is Pillow's, a tensor or an array of 2 or 3 axes, not {describe(img)}", TypeError)
    if img.ndim not in (3, 4):
        raise invalid(f"a tensor image has 3 or 4 axes, but got the shape {list(img.shape)}", RuntimeError)
    return _tensor


def _get_image_size(img: Any) -> tuple[int, int]:
    """Return the width and the height."""
    return _kind(img).size(img)


def _numbers(value: Any, name: str, *counts: int, kind: type[Exception] = ValueError) -> tuple[Any, ...]:
    """Return a number as a tuple of one, or a sequence as a tuple, if it has one of the lengths in `counts`."""
    if not isinstance(value, (numbers.Number, Sequence, np.ndarray)) or isinstance(value, str):
        raise invalid(f"{name} must be made of numbers, but got {describe(value)}", TypeError)
    values = (value,) if isinstance(value, numbers.Number) else tuple(value)
    if len(values) not in counts:
        raise invalid(f"{name} must have {' or '.join(map(str, counts))} numbers, but got {value}", kind)
    return values


def _channels_first(data_format: str) -> bool:
    if data_format.upper() not in ("CHW", "HWC"):
        raise invalid(f"data_format must be 'CHW' or 'HWC', but got {data_format!r}")
    return data_format.upper() == "CHW"


def to_tensor(pic: Any, data_format: str = "CHW") -> Tensor:
    """Return an image as a tensor. Bytes become float32 from 0 to 1, unless they are in a tensor already."""
    first = _channels_first(data_format)
    if _kind(pic) is _tensor:
        return pic if first else pic.moveaxis(-3, -1)
    wider = {"1": "L", "I;16": "I"}.get(getattr(pic, "mode", ""))
    pixels = np.atleast_3d(pic.convert(wider) if wider else pic)
    tensor = sampan.to_tensor(np.ascontiguousarray(pixels.transpose(2, 0, 1) if first else pixels))
    return tensor.astype("float32") / 255 if tensor.dtype is sampan.uint8 else tensor


def resize(img: Any, size: int | Sequence[int], interpolation: str = "bilinear") -> Any:
    """Resample to (height, width), or so that the shorter side has the length `size`."""
    width, height = _get_image_size(img)
    lengths = [int(length) for length in _numbers(size, "size", 1, 2, kind=TypeError)]
    if min(*lengths, width, height) <= 0:
        raise invalid(f"resize: cannot take an image of {height} by {width} to the size {size}")
    if len(lengths) == 1:
        if lengths[0] == (shorter := min(width, height)):
            return img
        lengths = [lengths[0] * height // shorter, lengths[0] * width // shorter]
    return _kind(img).resize(img, lengths[1], lengths[0], interpolation)


def pad(img: Any, padding: int | Sequence[int], fill: Any = 0, padding_mode: str = "constant") -> Any:
    """Add a border: one width, one for (left and right, top and bottom), or (left, top, right, bottom)."""
    if padding_mode not in _PADDING_MODES:
        raise invalid(f"padding_mode must be one of {_PADDING_MODES}, but got {padding_mode!r}", AssertionError)
    return _kind(img).pad(img, (_numbers(padding, "padding", 1, 2, 4) * 4)[:4], fill, padding_mode)


def crop(img: Any, top: int, left: int, height: int, width: int) -> Any:
    """Cut out a rectangle."""
    return _kind(img).crop(img, top, left, height, width)


def center_crop(img: Any, output_size: int | Sequence[int]) -> Any:
    """Cut out a square, or a rectangle of (height, width), from the middle. What lies outside the image is 0."""
    height, width = (int(length) for length in (_numbers(output_size, "output_size", 1, 2) * 2)[:2])
    full_width, full_height = _get_image_size(img)
    top, left = round((full_height - height) / 2), round((full_width - width) / 2)
    if (margin := max(height - full_height, width - full_width)) > 0:
        img, top, left = pad(img, margin), top + margin, left + margin
    return crop(img, top, left, height, width)


def hflip(img: Any) -> Any:
    """Swap left and right."""
    return _kind(img).hflip(img)


def vflip(img: Any) -> Any:
    """Swap top and bottom."""
    return _kind(img).vflip(img)


def adjust_brightness(img: Any, brightness_factor: float) -> Any:
    """Scale all levels: 0 gives black, and 1 changes nothing."""
    return _kind(img).brightness(img, brightness_factor)


def adjust_contrast(img: Any, contrast_factor: float) -> Any:
    """Scale the distances from a flat gray: 0 gives that gray, and 1 changes nothing."""
    return _kind(img).contrast(img, contrast_factor)


def adjust_saturation(img: Any, saturation_factor: float) -> Any:
    """Scale each pixel's distance from its own gray. For an array, the scale is random, within the factor of 1."""
    return _kind(img).saturation(img, saturation_factor)


def adjust_hue(img: Any, hue_factor: float) -> Any:
    """Turn the colour wheel, by up to half a turn either way."""
    if not -0.5 <= hue_factor <= 0.5:
        error = AssertionError if _is_tensor_image(img) else ValueError
        raise invalid(f"hue_factor must be from -0.5 to 0.5, but got {hue_factor}", error)
    return _kind(img).hue(img, hue_factor)


def _point(center: Pair | None) -> Pair | None:
    return None if center is None else _numbers(center, "center", 2, kind=TypeError)


def affine(
    img: Any,
    angle: float,
    translate: Pair,
    scale: float,
    shear: float | Pair,
    interpolation: str = "nearest",
    fill: Any = 0,
    center: Pair | None = None,
) -> Any:
    """Shear, turn and scale about `center`, and shift by `translate`. Angles are in degrees, and points are (x, y)."""
    kind = _kind(img)
    if not isinstance(angle, numbers.Real) or isinstance(translate, numbers.Real) or not isinstance(interpolation, str):
        given = ", ".join(map(describe, (angle, translate, interpolation)))
        raise invalid(f"angle, translate and interpolation are a number, a pair and a name, not {given}", TypeError)
    if scale <= 0:
        raise invalid(f"scale must be positive, but got {scale}")
    shears = (*_numbers(shear, "shear", 1, 2) * (1 if isinstance(shear, numbers.Real) else 2), 0.0)[:2]
    motion = float(angle), _numbers(translate, "translate", 2), scale, shears
    return kind.affine(img, motion, _point(center), interpolation, fill)


def rotate(
    img: Any,
    angle: float,
    interpolation: str = "nearest",
    expand: bool = False,
    center: Pair | None = None,
    fill: Any = 0,
) -> Any:
    """Turn anticlockwise by `angle` degrees about `center`, on a canvas that grows to fit if `expand`."""
    fill = tuple(fill) if isinstance(fill, list) else fill
    return _kind(img).rotate(img, angle, _point(center), expand, interpolation, fill)


def perspective(
    img: Any, startpoints: Sequence[Pair], endpoints: Sequence[Pair], interpolation: str = "nearest", fill: Any = 0
) -> Any:
    """Warp so that four points (x, y) move from `startpoints` to `endpoints`."""
    if not np.shape(startpoints) == np.shape(endpoints) == (4, 2):
        raise invalid(f"perspective: it takes four points (x, y) twice, but got {startpoints} and {endpoints}")
    return _kind(img).perspective(img, startpoints, endpoints, interpolation, fill)


def to_grayscale(img: Any, num_output_channels: int = 1) -> Any:
    """Return the luma, in one channel or in three equal ones."""
    if num_output_channels not in (1, 3):
        raise invalid(f"num_output_channels must be 1 or 3, but got {num_output_channels}")
    return _kind(img).grayscale(img, num_output_channels)


def normalize(img: Any, mean: Any, std: Any, data_format: str = "CHW", to_rgb: bool = False) -> Any:
    """Return (img - mean) / std by channel, after reversing the channels if `to_rgb`. Pillow's images give arrays."""
    shape, axis = ([-1, 1, 1], -3) if _channels_first(data_format) else ([1, 1, -1], -1)
    if _is_tensor_image(img):
        img = _tensor._real(img.flip(axis) if to_rgb else img)
        mean, std = (sampan.to_tensor(values, img.dtype).reshape(shape) for values in (mean, std))
    else:
        img = np.asarray(img, np.float32 if _is_pil_image(img) else None)
        img = np.flip(img, axis) if to_rgb else img
        mean, std = (np.asarray(values, np.float32).reshape(shape) for values in (mean, std))
    return (img - mean) / std


def erase(img: Any, i: int, j: int, h: int, w: int, v: Any, inplace: bool = False) -> Any:
    """Write `v` over `h` rows from `i` and `w` columns from `j`. Pillow's images are always copied."""
    return _kind(img).erase(img, slice(i, i + h), slice(j, j + w), v, inplace)
