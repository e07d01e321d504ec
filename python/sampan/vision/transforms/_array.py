"""The transforms of arrays, [height, width] or [height, width, channels]. Resampling and colours are OpenCV's."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sampan.vision.image import _opencv
from sampan.vision.transforms._geometry import Pair, method, turned_size

_METHODS = {"nearest": 0, "bilinear": 1, "bicubic": 2, "area": 3, "lanczos": 4}
_LEVELS = np.arange(256)
# Paddle stretches an array's contrast about this level, whatever the image's mean.
_PIVOT = 74


def _like(img: Any, result: Any) -> Any:
    """OpenCV drops an axis of one channel."""
    return result[..., None] if result.ndim < img.ndim else result


def _convert(img: Any, conversion: str) -> Any:
    cv2 = _opencv()
    return cv2.cvtColor(img, getattr(cv2, f"COLOR_{conversion}"))


def _is_gray(img: Any) -> bool:
    return img.ndim == 2 or img.shape[2] == 1


def size(img: Any) -> tuple[int, int]:
    return img.shape[1::-1]


def resize(img: Any, width: int, height: int, interpolation: str) -> Any:
    return _like(img, _opencv().resize(img, (width, height), interpolation=method(_METHODS, interpolation)))


def pad(img: Any, sides: Sequence[int], fill: Any, mode: Any) -> Any:
    left, top, right, bottom = sides
    if min(sides) < 0:
        raise ValueError(f"(InvalidArgument) pad: an array's padding must not be negative, but got {sides}")
    if mode != "constant":
        return np.pad(img, [(top, bottom), (left, right), (0, 0)][: img.ndim], mode)
    height, width, *channels = img.shape
    # As in OpenCV and Pillow, the channels that `fill` does not reach are 0.
    colour = [*np.ravel(fill), *[0] * math.prod(channels)][: math.prod(channels)]
    result = np.full((top + height + bottom, left + width + right, *channels), colour, img.dtype)
    result[top : top + height, left : left + width] = img
    return result


def crop(img: Any, top: int, left: int, height: int, width: int) -> Any:
    return img[top : top + height, left : left + width]


def hflip(img: Any) -> Any:
    return img[:, ::-1].copy()


def vflip(img: Any) -> Any:
    return img[::-1].copy()


def _map_levels(img: Any, function: Callable[[Any], Any]) -> Any:
    if img.dtype == np.uint8:
        return function(_LEVELS).clip(0, 255).astype(np.uint8).take(img)
    return function(img).clip(0, 255).astype(img.dtype)


def brightness(img: Any, factor: float) -> Any:
    return _map_levels(img, lambda level: level * factor)


def contrast(img: Any, factor: float) -> Any:
    return _map_levels(img, lambda level: (level - _PIVOT) * factor + _PIVOT)


def saturation(img: Any, factor: float) -> Any:
    # For arrays alone, Paddle takes the factor as the reach of a random one.
    factor = np.random.uniform(max(0, 1 - factor), 1 + factor)
    if _is_gray(img):
        return img
    colours = img.astype(np.float32)
    gray = _convert(colours, "BGR2GRAY")[..., None]
    return (colours * factor + gray * (1 - factor)).clip(0, 255).astype(img.dtype)


def turned_hues(turn: float) -> Any:
    return ((_LEVELS + int(turn * 255)) % 256).astype(np.uint8)


def hue(img: Any, turn: float) -> Any:
    if _is_gray(img):
        return img
    hsv = _convert(img.astype(np.uint8), "BGR2HSV_FULL")
    hsv[..., 0] = turned_hues(turn).take(hsv[..., 0])
    return _convert(hsv, "HSV2BGR_FULL").astype(img.dtype)


def grayscale(img: Any, channels: int) -> Any:
    return np.atleast_3d(img if _is_gray(img) else _convert(img, "RGB2GRAY")).repeat(channels, 2)


def _warp(img: Any, matrix: Any, shape: Sequence[int], interpolation: str, fill: Any) -> Any:
    warp = _opencv().warpAffine if len(matrix) == 2 else _opencv().warpPerspective
    return _like(img, warp(img, matrix, shape, flags=method(_METHODS, interpolation), borderValue=fill))


def affine(img: Any, motion: tuple[Any, ...], center: Pair | None, interpolation: str, fill: Any) -> Any:
    # As in Paddle, an array turns the other way from other images, and by default about its first pixel.
    angle, translate, scale, shear = motion
    along_x, along_y = np.tan(np.radians(shear))
    linear = [[1, along_y], [along_x, 1]] @ _opencv().getRotationMatrix2D((0, 0), angle, scale)[:, :2]
    pivot = np.array(center or (0, 0))
    matrix = np.column_stack([linear, pivot - linear @ pivot + translate])
    return _warp(img, matrix, size(img), interpolation, (fill,) * 3 if isinstance(fill, int) else fill)


def rotate(img: Any, angle: float, center: Pair | None, expand: bool, interpolation: str, fill: Any) -> Any:
    width, height = shape = size(img)
    pivot = center or (width / 2, height / 2)
    matrix = _opencv().getRotationMatrix2D(pivot, angle, 1)
    if expand:
        shape = turned_size(pivot, angle, shape)
        matrix[:, 2] += np.subtract(shape, (width, height)) / 2
    return _warp(img, matrix, shape, interpolation, fill)


def perspective(img: Any, start: Sequence[Pair], end: Sequence[Pair], interpolation: str, fill: Any) -> Any:
    matrix = _opencv().getPerspectiveTransform(np.array(start, np.float32), np.array(end, np.float32))
    return _warp(img, matrix, size(img), interpolation, fill)


def erase(img: Any, rows: slice, columns: slice, value: Any, inplace: bool) -> Any:
    result = img if inplace else img.copy()
    np.atleast_3d(result)[rows, columns] = np.atleast_3d(value) if np.ndim(value) == 2 == img.ndim else value
    return result
