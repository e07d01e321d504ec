"""The transforms of tensors, [channels, height, width] or batches of them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import sampan
from sampan._C import Tensor
from sampan.nn import functional as F
from sampan.vision.transforms._geometry import Pair, affine_matrix, perspective_matrix, turned_size

_LUMA = 0.2989, 0.587, 0.114


def _batched(function: Callable[[Tensor], Tensor], img: Tensor) -> Tensor:
    """Apply a function of floating-point batches."""
    batch = img.unsqueeze(0) if img.ndim == 3 else img
    result = function(batch) if img.is_floating_point() else function(batch.astype("float32")).round()
    result = result.clip(0, 255) if img.dtype is sampan.uint8 else result
    return (result.squeeze(0) if img.ndim == 3 else result).astype(img.dtype)


def _channels(img: Tensor) -> int:
    if img.shape[-3] not in (1, 3):
        raise ValueError(f"(InvalidArgument) an image must have 1 or 3 channels, but its shape is {list(img.shape)}")
    return img.shape[-3]


def per_channel(values: Any, img: Tensor) -> Tensor:
    return sampan.to_tensor(values, img.dtype).reshape([-1, 1, 1])


def size(img: Tensor) -> tuple[int, int]:
    return img.shape[-1], img.shape[-2]


def resize(img: Tensor, width: int, height: int, interpolation: str) -> Tensor:
    return _batched(lambda batch: F.interpolate(batch, (height, width), mode=interpolation.lower()), img)


def pad(img: Tensor, sides: Sequence[int], fill: Any, mode: str) -> Tensor:
    left, top, right, bottom = sides
    if mode == "symmetric":
        for axis, before, after in (-1, left, right), (-2, top, bottom):
            places = sampan.arange(-before, img.shape[axis] + after) % (period := 2 * img.shape[axis])
            img = img.index_select(places.minimum(period - 1 - places), axis)
        return img

    def padded(x: Tensor, value: float) -> Tensor:
        kind = "replicate" if mode == "edge" else mode
        return _batched(lambda batch: F.pad(batch, [left, right, top, bottom], kind, value), x)

    if isinstance(fill, Sequence):
        return sampan.concat([padded(*pair) for pair in zip(img.split(len(fill), -3), fill, strict=True)], -3)
    return padded(img, fill)


def crop(img: Tensor, top: int, left: int, height: int, width: int) -> Tensor:
    return img[..., top : top + height, left : left + width]


def hflip(img: Tensor) -> Tensor:
    return img.flip(-1)


def vflip(img: Tensor) -> Tensor:
    return img.flip(-2)


def _real(img: Tensor) -> Tensor:
    return img if img.is_floating_point() else img.astype("float32")


def _gray(img: Tensor) -> Tensor:
    real = _real(img)
    return real if _channels(img) == 1 else (real * per_channel(_LUMA, real)).sum(-3, keepdim=True)


def _blend(img: Tensor, other: Tensor | float, factor: float) -> Tensor:
    if factor < 0:
        raise AssertionError(f"(InvalidArgument) a factor must not be negative, but got {factor}")
    return ((_real(img) - other) * factor + other).clip(0, 1 if img.is_floating_point() else 255).astype(img.dtype)


def brightness(img: Tensor, factor: float) -> Tensor:
    _channels(img)
    return _blend(img, 0.0, factor)


def contrast(img: Tensor, factor: float) -> Tensor:
    return _blend(img, _gray(img).mean([-3, -2, -1], keepdim=True), factor)


def saturation(img: Tensor, factor: float) -> Tensor:
    return _blend(img, _gray(img), factor)


def hue(img: Tensor, turn: float) -> Tensor:
    if _channels(img) == 1:
        return img
    red, green, blue = (real := _real(img)).split(3, -3)
    value = real.max(-3, keepdim=True)
    chroma = value - real.min(-3, keepdim=True)
    # The hue, in sixths of a turn, times the chroma.
    angle = sampan.where(green == value, blue - red + 2 * chroma, red - green + 4 * chroma)
    angle = sampan.where(red == value, green - blue, angle)
    sixths = (angle / chroma.masked_fill(chroma == 0, 1) + 6 * turn + per_channel([5, 3, 1], real)) % 6
    return (value - chroma * sixths.minimum(4 - sixths).clip(0, 1)).astype(img.dtype)


def grayscale(img: Tensor, channels: int) -> Tensor:
    return _gray(img).astype(img.dtype).tile([channels, 1, 1])


def _warp(img: Tensor, matrix: list[float], shape: Sequence[int], interpolation: str, fill: Any) -> Tensor:
    a, b, c, d, e, f, g, h = [*matrix, 0.0, 0.0][:8]
    x, y = (sampan.arange(length, dtype="float64") + 0.5 for length in shape)
    y = y.unsqueeze(1)
    points = sampan.stack([a * x + b * y + c, d * x + e * y + f], -1) / (g * x + h * y + 1).unsqueeze(-1)
    grid = points * 2 / sampan.to_tensor(size(img), "float64") - 1

    def sample(batch: Tensor) -> Tensor:
        # An extra channel of ones tells how much of each pixel comes from inside the image.
        marked = sampan.concat([batch, sampan.ones_like(batch[:, :1])], 1)
        grids = grid.astype(batch.dtype).expand([batch.shape[0], -1, -1, -1])
        sampled = F.grid_sample(marked, grids, interpolation, align_corners=False)
        pixels, inside = sampled[:, :-1], sampled[:, -1:]
        return pixels if fill is None else pixels * inside + per_channel(fill, batch) * (1 - inside)

    return _batched(sample, img)


def affine(img: Tensor, motion: tuple[Any, ...], center: Pair | None, interpolation: str, fill: Any) -> Tensor:
    width, height = size(img)
    return _warp(img, affine_matrix(center or (width / 2, height / 2), *motion), (width, height), interpolation, fill)


def rotate(img: Tensor, angle: float, center: Pair | None, expand: bool, interpolation: str, fill: Any) -> Tensor:
    width, height = size(img)
    middle = width / 2, height / 2
    shape = turned_size(center or middle, angle, (width, height), middle) if expand else (width, height)
    matrix = affine_matrix(center or middle, -angle, ((shape[0] - width) / 2, (shape[1] - height) / 2), 1, (0, 0))
    return _warp(img, matrix, shape, interpolation, fill)


def perspective(img: Tensor, start: Sequence[Pair], end: Sequence[Pair], interpolation: str, fill: Any) -> Tensor:
    return _warp(img, perspective_matrix(start, end), size(img), interpolation, fill)


def erase(img: Tensor, rows: slice, columns: slice, value: Any, inplace: bool) -> Tensor:
    result = img if inplace else img.clone()
    result[..., rows, columns] = value
    return result
