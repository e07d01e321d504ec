"""Random changes of geometry. Each draws from `random` or from NumPy, and in Paddle's order, so that seeds agree."""

from __future__ import annotations

import math
import numbers
import random
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar

import numpy as np

import sampan
from sampan._errors import invalid
from sampan.vision.transforms import _tensor
from sampan.vision.transforms import functional as F
from sampan.vision.transforms._fixed import BaseTransform, Keys, square
from sampan.vision.transforms._geometry import Pair

_ATTEMPTS = 10


def _fraction(value: float, name: str, kind: type[Exception] = AssertionError) -> float:
    if not 0 <= value <= 1:
        raise invalid(f"{name} must be from 0 to 1, but got {value}", kind)
    return value


def _range(value: Pair, name: str) -> Pair:
    low, high = F._numbers(value, name, 2, kind=AssertionError)
    if not 0 <= low <= high:
        raise invalid(f"{name} must be a range of numbers that are not negative, but got {value}", AssertionError)
    return value


def _angles(value: Any, name: str, *counts: int) -> list[float]:
    if not isinstance(value, numbers.Real):
        return [float(angle) for angle in F._numbers(value, name, *counts)]
    if value < 0:
        raise invalid(f"{name} must not be negative if it is one number, but got {value}")
    return [-float(value), float(value)]


def _rectangles(area: int, scale: Pair, ratio: Pair) -> Iterator[tuple[int, int]]:
    """Propose pairs of sides that cover a part of `area` in the range `scale`, with a quotient in the range `ratio`."""
    if ratio[0] <= 0:
        raise invalid(f"ratio must be positive, but got {ratio}")
    for _ in range(_ATTEMPTS):
        covered = np.random.uniform(scale[0], scale[1]) * area
        quotient = math.exp(np.random.uniform(math.log(ratio[0]), math.log(ratio[1])))
        yield round(math.sqrt(covered * quotient)), round(math.sqrt(covered / quotient))


class _RandomFlip(BaseTransform):
    _flip: ClassVar[Callable[[Any], Any]]

    def __init__(self, prob: float = 0.5, keys: Keys = None) -> None:
        super().__init__(keys)
        self.prob = _fraction(prob, "prob")

    def _apply_image(self, img: Any) -> Any:
        return type(self)._flip(img) if random.random() < self.prob else img


class RandomHorizontalFlip(_RandomFlip):
    """Swaps left and right with the probability `prob`."""

    _flip = F.hflip


class RandomVerticalFlip(_RandomFlip):
    """Swaps top and bottom with the probability `prob`."""

    _flip = F.vflip


class RandomCrop(BaseTransform):
    """Cuts out `size` at a random place, after `padding`, and more of it if `pad_if_needed` and the image is small."""

    def __init__(
        self,
        size: int | Sequence[int],
        padding: int | Sequence[int] | None = None,
        pad_if_needed: bool = False,
        fill: Any = 0,
        padding_mode: str = "constant",
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        self.size, self.padding, self.pad_if_needed = square(size), padding, pad_if_needed
        self.fill, self.padding_mode = fill, padding_mode

    def _get_param(self, img: Any, output_size: Sequence[int]) -> tuple[int, int, int, int]:
        (full_width, full_height), (height, width) = F._get_image_size(img), output_size
        if height > full_height or width > full_width:
            raise invalid(f"RandomCrop: {height} by {width} does not fit in an image of {full_height} by {full_width}")
        if (height, width) == (full_height, full_width):
            return 0, 0, height, width
        return random.randint(0, full_height - height), random.randint(0, full_width - width), height, width

    def _apply_image(self, img: Any) -> Any:
        if self.padding is not None:
            img = F.pad(img, self.padding, self.fill, self.padding_mode)
        width, height = F._get_image_size(img)
        if self.pad_if_needed and any(lack := (max(self.size[1] - width, 0), max(self.size[0] - height, 0))):
            img = F.pad(img, lack, self.fill, self.padding_mode)
        return F.crop(img, *self._get_param(img, self.size))


class RandomResizedCrop(BaseTransform):
    """Cuts out a part of the area in the range `scale`, with width over height in `ratio`, and resizes it to `size`."""

    def __init__(
        self,
        size: int | Sequence[int],
        scale: Pair = (0.08, 1.0),
        ratio: Pair = (3 / 4, 4 / 3),
        interpolation: str = "bilinear",
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        self.size, self.interpolation = square(size), interpolation
        self.scale, self.ratio = _range(scale, "scale"), _range(ratio, "ratio")

    def _dynamic_get_param(self, image: Any) -> tuple[int, int, int, int]:
        full_width, full_height = F._get_image_size(image)
        for width, height in _rectangles(full_width * full_height, self.scale, self.ratio):
            if 0 < width <= full_width and 0 < height <= full_height:
                return random.randint(0, full_height - height), random.randint(0, full_width - width), height, width
        # The largest crop from the middle that has an allowed ratio.
        height = min(full_height, round(full_width / self.ratio[0]))
        width = min(full_width, round(full_height * self.ratio[1]))
        return (full_height - height) // 2, (full_width - width) // 2, height, width

    def _apply_image(self, img: Any) -> Any:
        return F.resize(F.crop(img, *self._dynamic_get_param(img)), self.size, self.interpolation)


class RandomRotation(BaseTransform):
    """Turns by a random angle, within `degrees` of 0 or in the range `degrees`."""

    def __init__(
        self,
        degrees: float | Pair,
        interpolation: str = "nearest",
        expand: bool = False,
        center: Pair | None = None,
        fill: Any = 0,
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        self.degrees, self.interpolation = tuple(_angles(degrees, "degrees", 2)), interpolation
        self.expand, self.center, self.fill = expand, center, fill

    def _get_param(self, degrees: Pair) -> float:
        return random.uniform(*degrees)

    def _apply_image(self, img: Any) -> Any:
        return F.rotate(img, self._get_param(self.degrees), self.interpolation, self.expand, self.center, self.fill)


class RandomAffine(BaseTransform):
    """Turns, shifts, scales and shears at random. `translate` is the greatest shift, in parts of (width, height)."""

    def __init__(
        self,
        degrees: float | Pair,
        translate: Pair | None = None,
        scale: Pair | None = None,
        shear: float | Sequence[float] | None = None,
        interpolation: str = "nearest",
        fill: Any = 0,
        center: Pair | None = None,
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        for part in () if translate is None else F._numbers(translate, "translate", 2):
            _fraction(part, "translate", ValueError)
        if scale is not None and min(F._numbers(scale, "scale", 2)) <= 0:
            raise invalid(f"scale must be positive, but got {scale}")
        self.degrees, self.translate, self.scale = _angles(degrees, "degrees", 2), translate, scale
        self.shear = None if shear is None else _angles(shear, "shear", 2, 4)
        self.interpolation, self.fill, self.center = interpolation, 0 if fill is None else fill, F._point(center)

    def _apply_image(self, img: Any) -> Any:
        angle, shift, shear = random.uniform(*self.degrees), [0, 0], [0.0, 0.0]
        if self.translate is not None:
            shift = [
                int(random.uniform(-reach, reach)) for reach in np.multiply(self.translate, F._get_image_size(img))
            ]
        scale = 1.0 if self.scale is None else random.uniform(*self.scale)
        for axis, limits in enumerate(np.reshape(self.shear or [], (-1, 2)).tolist()):
            shear[axis] = random.uniform(*limits)
        return F.affine(img, angle, shift, scale, shear, self.interpolation, self.fill, self.center)


class RandomPerspective(BaseTransform):
    """With the probability `prob`, moves each corner by up to `distortion_scale` of the way to the middle."""

    def __init__(
        self,
        prob: float = 0.5,
        distortion_scale: float = 0.5,
        interpolation: str = "nearest",
        fill: Any = 0,
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        self.prob, self.distortion_scale = _fraction(prob, "prob"), _fraction(distortion_scale, "distortion_scale")
        self.interpolation, self.fill = interpolation, fill

    def get_params(self, width: int, height: int, distortion_scale: float) -> tuple[list[list[int]], list[list[int]]]:
        """Return the corners, clockwise from the top left, and random places for them."""

        def moved(length: int, far: bool) -> int:
            reach = int(distortion_scale * (length // 2)) + 1
            return int(random.uniform(length - reach, length) if far else random.uniform(0, reach))

        corners = (False, False), (True, False), (True, True), (False, True)
        start = [[right * (width - 1), low * (height - 1)] for right, low in corners]
        return start, [[moved(width, right), moved(height, low)] for right, low in corners]

    def _apply_image(self, img: Any) -> Any:
        if random.random() >= self.prob:
            return img
        start, end = self.get_params(*F._get_image_size(img), self.distortion_scale)
        return F.perspective(img, start, end, self.interpolation, self.fill)


class RandomErasing(BaseTransform):
    """With the probability `prob`, paints a random rectangle with `value`: a number, one a channel, or "random"."""

    def __init__(
        self,
        prob: float = 0.5,
        scale: Pair = (0.02, 0.33),
        ratio: Pair = (0.3, 3.3),
        value: Any = 0,
        inplace: bool = False,
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        if isinstance(value, str) and value != "random":
            raise invalid(f"value must be numbers or 'random', but got {value!r}")
        self.prob, self.scale, self.ratio = _fraction(prob, "prob"), _range(scale, "scale"), _range(ratio, "ratio")
        _fraction(scale[1], "scale")
        self.value, self.inplace = value, inplace

    def _paint(self, img: Any, height: int, width: int) -> Any:
        is_tensor = F._is_tensor_image(img)
        channels = img.shape[-3] if is_tensor else np.atleast_3d(img).shape[2]
        if not isinstance(self.value, str):
            colour = F._numbers(self.value, "value", 1, channels)
            return _tensor.per_channel(colour, img) if is_tensor else np.array(colour)
        if is_tensor:
            return sampan.normal(shape=[channels, height, width]).astype(img.dtype)
        return np.random.normal(size=[height, width, channels]) * 255

    def _apply_image(self, img: Any) -> Any:
        if random.random() >= self.prob:
            return img
        full_width, full_height = F._get_image_size(img)
        for height, width in _rectangles(full_width * full_height, self.scale, self.ratio):
            if height < full_height and width < full_width:
                paint = self._paint(img, height, width)
                top, left = np.random.randint(full_height - height + 1), np.random.randint(full_width - width + 1)
                return F.erase(img, top, left, height, width, paint, self.inplace)
        return img
