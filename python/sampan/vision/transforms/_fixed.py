"""The protocol of transforms, and those that draw nothing at random."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from types import GenericAlias
from typing import Any

import numpy as np

from sampan._errors import describe, invalid
from sampan.vision.transforms import functional as F

Keys = Sequence[str] | None


def square(size: Any) -> Any:
    """Return one length as (height, width)."""
    return (F._numbers(size, "size", 1, 2) * 2)[:2]


class Compose:
    """Applies `transforms` in order."""

    __class_getitem__: Any = classmethod(GenericAlias)

    def __init__(self, transforms: Sequence[Callable[[Any], Any]]) -> None:
        self.transforms = transforms

    def __call__(self, data: Any) -> Any:
        """Return what the last transform gives."""
        for transform in self.transforms:
            data = transform(data)
        return data

    def __repr__(self) -> str:
        return type(self).__name__ + "(" + "".join(f"\n    {transform}" for transform in self.transforms) + "\n)"


class BaseTransform:
    """Transforms an image, or a tuple whose first items `keys` names, such as ("image", "boxes").

    A subclass defines `_apply_KEY` for each key. What they must share, `_get_params` puts in `self.params`.
    """

    __class_getitem__: Any = classmethod(GenericAlias)

    def __init__(self, keys: Keys = None) -> None:
        if not isinstance(keys := ("image",) if keys is None else keys, Sequence):
            raise invalid(f"keys must be a sequence, but got {describe(keys)}")
        for key in keys:
            if self._get_apply(key) is None:
                raise invalid(f"{type(self).__name__} has no _apply_{key} for the key {key!r}", NotImplementedError)
        self.keys = keys
        self.params: Any = None

    def __call__(self, inputs: Any) -> Any:
        """Return the transformed inputs. Those with no key pass unchanged."""
        inputs = inputs if isinstance(inputs, tuple) else (inputs,)
        self.params = self._get_params(inputs)
        outputs = [self._get_apply(key)(item) for key, item in zip(self.keys, inputs, strict=False)]
        outputs += inputs[len(outputs) :]
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def _get_params(self, inputs: tuple[Any, ...]) -> Any:
        return None

    def _get_apply(self, key: str) -> Any:
        return getattr(self, f"_apply_{key}", None)

    def _apply_image(self, img: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} cannot transform one of {self.keys}")

    _apply_boxes = _apply_mask = _apply_coords = _apply_image


class ToTensor(BaseTransform):
    """Makes a tensor of an image, with bytes scaled to float32 from 0 to 1."""

    def __init__(self, data_format: str = "CHW", keys: Keys = None) -> None:
        super().__init__(keys)
        self.data_format = data_format

    def _apply_image(self, img: Any) -> Any:
        return F.to_tensor(img, self.data_format)


class Resize(BaseTransform):
    """Resamples to (height, width), or so that the shorter side has the length `size`."""

    def __init__(self, size: int | Sequence[int], interpolation: str = "bilinear", keys: Keys = None) -> None:
        super().__init__(keys)
        F._numbers(size, "size", 1, 2, kind=AssertionError)
        self.size, self.interpolation = size, interpolation

    def _apply_image(self, img: Any) -> Any:
        return F.resize(img, self.size, self.interpolation)


class CenterCrop(BaseTransform):
    """Cuts out the middle."""

    def __init__(self, size: int | Sequence[int], keys: Keys = None) -> None:
        super().__init__(keys)
        self.size = square(size)

    def _apply_image(self, img: Any) -> Any:
        return F.center_crop(img, self.size)


class Normalize(BaseTransform):
    """Subtracts `mean` and divides by `std`. A single number stands for three channels."""

    def __init__(
        self, mean: Any = 0.0, std: Any = 1.0, data_format: str = "CHW", to_rgb: bool = False, keys: Keys = None
    ) -> None:
        super().__init__(keys)
        self.mean, self.std = ([value] * 3 if np.isscalar(value) else value for value in (mean, std))
        self.data_format, self.to_rgb = data_format, to_rgb

    def _apply_image(self, img: Any) -> Any:
        return F.normalize(img, self.mean, self.std, self.data_format, self.to_rgb)


class Transpose(BaseTransform):
    """Reorders the axes, by default to put channels first. Pillow's images give arrays."""

    def __init__(self, order: Sequence[int] = (2, 0, 1), keys: Keys = None) -> None:
        super().__init__(keys)
        self.order = order

    def _apply_image(self, img: Any) -> Any:
        return (img if F._is_tensor_image(img) else np.atleast_3d(img)).transpose(self.order)


class Pad(BaseTransform):
    """Adds a border: one width, one for (left and right, top and bottom), or (left, top, right, bottom)."""

    def __init__(
        self, padding: int | Sequence[int], fill: Any = 0, padding_mode: str = "constant", keys: Keys = None
    ) -> None:
        super().__init__(keys)
        F._numbers(padding, "padding", 1, 2, 4)
        self.padding, self.fill, self.padding_mode = padding, fill, padding_mode

    def _apply_image(self, img: Any) -> Any:
        return F.pad(img, self.padding, self.fill, self.padding_mode)


class Grayscale(BaseTransform):
    """Keeps the luma, in one channel or in three equal ones."""

    def __init__(self, num_output_channels: int = 1, keys: Keys = None) -> None:
        super().__init__(keys)
        self.num_output_channels = num_output_channels

    def _apply_image(self, img: Any) -> Any:
        return F.to_grayscale(img, self.num_output_channels)
