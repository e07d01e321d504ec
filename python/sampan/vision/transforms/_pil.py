"""The transforms of Pillow's images."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from sampan.vision.image import _pillow
from sampan.vision.transforms import _array
from sampan.vision.transforms._geometry import Pair, affine_matrix, method, perspective_matrix

Image, ImageEnhance, ImageOps = map(_pillow, ("Image", "ImageEnhance", "ImageOps"))
_METHODS = {member.name.lower(): member for member in Image.Resampling}


def _colour(img: Any, fill: Any) -> Any:
    if fill is None or isinstance(fill, str) or img.mode == "F":
        return fill
    return tuple(map(int, np.full(len(img.getbands()), fill) if np.isscalar(fill) else fill))


def _like(img: Any, pixels: Any) -> Any:
    result = img.resize(pixels.shape[1::-1], Image.Resampling.NEAREST)
    result.frombytes((np.packbits(pixels, 1) if img.mode == "1" else pixels).tobytes())
    return result


def size(img: Any) -> tuple[int, int]:
    return img.size


def resize(img: Any, width: int, height: int, interpolation: str) -> Any:
    return img.resize((width, height), method(_METHODS, interpolation))


def pad(img: Any, sides: Sequence[int], fill: Any, mode: str) -> Any:
    if mode == "constant":
        return ImageOps.expand(img, tuple(sides), tuple(fill) if isinstance(fill, list) else fill)
    return _like(img, _array.pad(np.asarray(img), sides, fill, mode))


def crop(img: Any, top: int, left: int, height: int, width: int) -> Any:
    return img.crop((left, top, left + width, top + height))


hflip, vflip = ImageOps.mirror, ImageOps.flip


def brightness(img: Any, factor: float) -> Any:
    return ImageEnhance.Brightness(img).enhance(factor)


def contrast(img: Any, factor: float) -> Any:
    return ImageEnhance.Contrast(img).enhance(factor)


def saturation(img: Any, factor: float) -> Any:
    return ImageEnhance.Color(img).enhance(factor)


def hue(img: Any, turn: float) -> Any:
    if img.mode in ("L", "1", "I", "F"):
        return img
    hues, *rest = img.convert("HSV").split()
    return Image.merge("HSV", [hues.point(_array.turned_hues(turn).tolist()), *rest]).convert(img.mode)


def grayscale(img: Any, channels: int) -> Any:
    return img.convert("L").convert("L" if channels == 1 else "RGB")


def _warp(img: Any, kind: int, matrix: list[float], interpolation: str, fill: Any) -> Any:
    return img.transform(img.size, kind, matrix, method(_METHODS, interpolation), fillcolor=_colour(img, fill))


def affine(img: Any, motion: tuple[Any, ...], center: Pair | None, interpolation: str, fill: Any) -> Any:
    matrix = affine_matrix(center or (img.width / 2, img.height / 2), *motion)
    return _warp(img, Image.Transform.AFFINE, matrix, interpolation, fill)


def rotate(img: Any, angle: float, center: Pair | None, expand: bool, interpolation: str, fill: Any) -> Any:
    return img.rotate(angle, method(_METHODS, interpolation), expand, center, fillcolor=_colour(img, fill))


def perspective(img: Any, start: Sequence[Pair], end: Sequence[Pair], interpolation: str, fill: Any) -> Any:
    return _warp(img, Image.Transform.PERSPECTIVE, perspective_matrix(start, end), interpolation, fill)


def erase(img: Any, rows: slice, columns: slice, value: Any, inplace: bool) -> Any:
    return _like(img, _array.erase(np.array(img), rows, columns, value, True))
