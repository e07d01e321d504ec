"""Pooling, as layers. The functions of the same names explain the options."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar

from sampan._C import Tensor
from sampan.nn import functional as F
from sampan.nn.functional._window import Ints, Padding
from sampan.nn.functional.pooling import Sizes
from sampan.nn.layer._family import spatial, synonym
from sampan.nn.layer.layers import Layer
from sampan.tensor._define import aliases

__all__ = [
    "AdaptiveAvgPool1D", "AdaptiveAvgPool1d", "AdaptiveAvgPool2D", "AdaptiveAvgPool2d", "AdaptiveAvgPool3D",
    "AdaptiveAvgPool3d", "AdaptiveMaxPool1D", "AdaptiveMaxPool1d", "AdaptiveMaxPool2D", "AdaptiveMaxPool2d",
    "AdaptiveMaxPool3D", "AdaptiveMaxPool3d", "AvgPool1D", "AvgPool2D", "AvgPool3D", "FractionalMaxPool2D",
    "FractionalMaxPool3D", "LPPool1D", "LPPool1d", "LPPool2D", "LPPool2d", "MaxPool1D", "MaxPool2D", "MaxPool3D",
    "MaxUnPool1D", "MaxUnPool2D", "MaxUnPool3D", "MaxUnpool1d", "MaxUnpool2d", "MaxUnpool3d",
]  # fmt: skip


class _Pool(Layer):
    """Keeps its settings as attributes, and passes them to `_function` in the order in which they were given."""

    _function: ClassVar[Callable[..., Any]]
    _shown: ClassVar[tuple[str, ...]] = ("kernel_size", "stride", "padding")
    kernel_size = synonym("ksize")

    def __init__(self, name: str | None, **settings: Any) -> None:
        super().__init__()
        vars(self).update(settings, name=name, _name=name, _setting_names=tuple(settings))

    @aliases(x="input")
    def forward(self, x: Tensor) -> Any:
        return type(self)._function(x, *[getattr(self, key) for key in self._setting_names])

    def extra_repr(self) -> str:
        return ", ".join(f"{key}={getattr(self, key)}" for key in self._shown)


class _Resizing(_Pool):
    _shown: ClassVar[tuple[str, ...]] = ("output_size", "return_mask")
    output_size = synonym("_output_size")
    return_mask = return_indices = synonym("_return_mask")


class _MaxPool(_Pool):
    def __init__(
        self,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Padding = 0,
        return_mask: bool = False,
        ceil_mode: bool = False,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        options = {"return_mask": return_mask, "ceil_mode": ceil_mode, "data_format": data_format}
        super().__init__(name, ksize=kernel_size, stride=stride, padding=padding, **options)


class _AvgPool(_Pool):
    def __init__(
        self,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Padding = 0,
        ceil_mode: bool = False,
        exclusive: bool = True,
        divisor_override: float | None = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        options = {"ceil_mode": ceil_mode, "exclusive": exclusive, "divisor": divisor_override}
        super().__init__(name, ksize=kernel_size, stride=stride, padding=padding, **options, data_format=data_format)


class _LPPool(_Pool):
    _shown = ("norm_type", *_Pool._shown)

    def __init__(
        self,
        norm_type: float,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Padding = 0,
        ceil_mode: bool = False,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        window = {"ksize": kernel_size, "stride": stride, "padding": padding, "ceil_mode": ceil_mode}
        super().__init__(name, norm_type=float(norm_type), **window, data_format=data_format)


class _AdaptiveAvgPool(_Resizing):
    _shown = ("output_size",)

    def __init__(self, output_size: Sizes, data_format: str = "NCHW", name: str | None = None) -> None:
        super().__init__(name, _output_size=output_size, _data_format=data_format)


class _AdaptiveMaxPool(_Resizing):
    @aliases(return_mask="return_indices")
    def __init__(self, output_size: Sizes, return_mask: bool = False, name: str | None = None) -> None:
        super().__init__(name, _output_size=output_size, _return_mask=return_mask)


class _FractionalMaxPool(_Resizing):
    def __init__(
        self,
        output_size: Sizes,
        kernel_size: Ints | None = None,
        random_u: float | None = None,
        return_mask: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(
            name, _output_size=output_size, _kernel_size=kernel_size, _random_u=random_u, _return_mask=return_mask
        )


class _MaxUnPool(_Pool):
    _shown = ("output_size",)

    def __init__(
        self,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Ints = 0,
        data_format: str = "NCHW",
        output_size: Ints | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(name, ksize=kernel_size, stride=stride, padding=padding, data_format=data_format)
        self.output_size = output_size

    @aliases(x="input")
    def forward(self, x: Tensor, indices: Tensor, output_size: Ints | None = None) -> Tensor:  # type: ignore[override]
        size = self.output_size if output_size is None else output_size
        return type(self)._function(x, indices, self.ksize, self.stride, self.padding, self.data_format, size)


class MaxPool1D(_Pool):
    """Keeps the largest element of each window of a sequence."""

    _function = F.max_pool1d

    def __init__(
        self,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Padding = 0,
        return_mask: bool = False,
        ceil_mode: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(
            name, ksize=kernel_size, stride=stride, padding=padding, return_mask=return_mask, ceil_mode=ceil_mode
        )


class AvgPool1D(_Pool):
    """Averages each window of a sequence."""

    _function = F.avg_pool1d

    def __init__(
        self,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Padding = 0,
        exclusive: bool = True,
        ceil_mode: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(
            name, ksize=kernel_size, stride=stride, padding=padding, exclusive=exclusive, ceil_mode=ceil_mode
        )


class AdaptiveAvgPool1D(_Resizing):
    """Averages a sequence down to a given length."""

    _function = F.adaptive_avg_pool1d
    _shown = ("output_size",)

    def __init__(self, output_size: Sizes, name: str | None = None) -> None:
        super().__init__(name, _output_size=output_size)


class MaxPool2D(_MaxPool):
    """Keeps the largest element of each window of an image."""

    _function = F.max_pool2d


@spatial(3)
class MaxPool3D(_MaxPool):
    """Keeps the largest element of each window of a volume."""

    _function = F.max_pool3d


class AvgPool2D(_AvgPool):
    """Averages each window of an image."""

    _function = F.avg_pool2d


@spatial(3)
class AvgPool3D(_AvgPool):
    """Averages each window of a volume."""

    _function = F.avg_pool3d


@spatial(1)
class LPPool1D(_LPPool):
    """Takes the norm of each window of a sequence."""

    _function = F.lp_pool1d


class LPPool2D(_LPPool):
    """Takes the norm of each window of an image."""

    _function = F.lp_pool2d


class AdaptiveAvgPool2D(_AdaptiveAvgPool):
    """Averages an image down to a given size."""

    _function = F.adaptive_avg_pool2d


@spatial(3)
class AdaptiveAvgPool3D(_AdaptiveAvgPool):
    """Averages a volume down to a given size."""

    _function = F.adaptive_avg_pool3d


class AdaptiveMaxPool1D(_AdaptiveMaxPool):
    """Reduces a sequence to a given size, by maxima."""

    _function = F.adaptive_max_pool1d


class AdaptiveMaxPool2D(_AdaptiveMaxPool):
    """Reduces an image to a given size, by maxima."""

    _function = F.adaptive_max_pool2d


class AdaptiveMaxPool3D(_AdaptiveMaxPool):
    """Reduces a volume to a given size, by maxima."""

    _function = F.adaptive_max_pool3d


class FractionalMaxPool2D(_FractionalMaxPool):
    """Reduces an image to a given size, by the maxima of uneven windows."""

    _function = F.fractional_max_pool2d


class FractionalMaxPool3D(_FractionalMaxPool):
    """Reduces a volume to a given size, by the maxima of uneven windows."""

    _function = F.fractional_max_pool3d


@spatial(1)
class MaxUnPool1D(_MaxUnPool):
    """Puts the maxima of a sequence back where they were."""

    _function = F.max_unpool1d


class MaxUnPool2D(_MaxUnPool):
    """Puts the maxima of an image back where they were."""

    _function = F.max_unpool2d


@spatial(3)
class MaxUnPool3D(_MaxUnPool):
    """Puts the maxima of a volume back where they were."""

    _function = F.max_unpool3d


AdaptiveAvgPool1d, AdaptiveAvgPool2d, AdaptiveAvgPool3d = AdaptiveAvgPool1D, AdaptiveAvgPool2D, AdaptiveAvgPool3D
AdaptiveMaxPool1d, AdaptiveMaxPool2d, AdaptiveMaxPool3d = AdaptiveMaxPool1D, AdaptiveMaxPool2D, AdaptiveMaxPool3D
MaxUnpool1d, MaxUnpool2d, MaxUnpool3d = MaxUnPool1D, MaxUnPool2D, MaxUnPool3D
LPPool1d, LPPool2d = LPPool1D, LPPool2D
