"""Random changes of colour."""

from __future__ import annotations

import math
import numbers
import random
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from sampan._errors import invalid
from sampan.vision.transforms import functional as F
from sampan.vision.transforms._fixed import BaseTransform, Compose, Keys

Reach = float | Sequence[float]


def _check_input(
    value: Any, name: str, center: float = 1, bound: Sequence[float] = (0, math.inf), clip_first_on_zero: bool = True
) -> Any:
    """Return the range that a pair, or a distance from `center`, stands for, or None if it is `center` alone."""
    if isinstance(value, numbers.Real):
        if (reach := float(value)) < 0:
            raise invalid(f"{name} must not be negative, but got {value}")
        value = [max(center - reach, 0) if clip_first_on_zero else center - reach, center + reach]
    else:
        low, high = F._numbers(value, name, 2, kind=TypeError)
        if not bound[0] <= low <= high <= bound[1]:
            raise invalid(f"{name} must be a range within {bound}, but got {value}")
    return None if value[0] == value[1] == center else value


class _Jitter(BaseTransform):
    _adjust: ClassVar[Callable[[Any, float], Any]]
    _limits: ClassVar[tuple[Any, ...]] = ()

    def __init__(self, value: Reach, keys: Keys = None) -> None:
        super().__init__(keys)
        self.value = _check_input(value, f"the value of {type(self).__name__}", *self._limits)

    def _apply_image(self, img: Any) -> Any:
        return img if self.value is None else type(self)._adjust(img, random.uniform(*self.value))


class BrightnessTransform(_Jitter):
    """Scales the brightness by a random factor, within `value` of 1 or in the range `value`."""

    _adjust = F.adjust_brightness


class ContrastTransform(_Jitter):
    """Scales the contrast by a random factor, within `value` of 1 or in the range `value`."""

    _adjust = F.adjust_contrast


class SaturationTransform(_Jitter):
    """Scales the saturation by a random factor, within `value` of 1 or in the range `value`."""

    _adjust = F.adjust_saturation


class HueTransform(_Jitter):
    """Turns the hue by a random part of a turn, within `value` of 0 or in the range `value`."""

    _adjust, _limits = F.adjust_hue, (0, (-0.5, 0.5), False)


class ColorJitter(BaseTransform):
    """Changes brightness, contrast, saturation and hue at random, and in a random order."""

    def __init__(
        self, brightness: Reach = 0, contrast: Reach = 0, saturation: Reach = 0, hue: Reach = 0, keys: Keys = None
    ) -> None:
        super().__init__(keys)
        self.brightness, self.contrast, self.saturation, self.hue = brightness, contrast, saturation, hue

    def _get_param(self, *reaches: Reach | None) -> Compose:
        kinds = BrightnessTransform, ContrastTransform, SaturationTransform, HueTransform
        steps = [kind(reach) for kind, reach in zip(kinds, reaches, strict=True) if reach is not None]
        random.shuffle(steps)
        return Compose(steps)

    def _apply_image(self, img: Any) -> Any:
        return self._get_param(self.brightness, self.contrast, self.saturation, self.hue)(img)
