"""Layers that resize and rearrange images."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sampan._C import Tensor
from sampan._errors import describe, invalid
from sampan.nn import functional as F
from sampan.nn.layer.layers import Layer, _settings
from sampan.tensor._define import aliases

if TYPE_CHECKING:
    from sampan._typing import IntsLike
    from sampan.nn.functional.vision import _Scales

__all__ = [
    "ChannelShuffle", "Fold", "PixelShuffle", "PixelUnshuffle", "Unfold", "Upsample", "UpsamplingBilinear2D",
    "UpsamplingBilinear2d", "UpsamplingNearest2D", "UpsamplingNearest2d",
]  # fmt: skip


class _Resize(Layer):
    def __init__(
        self, size: IntsLike | None, scale_factor: _Scales | None, data_format: str | None, name: str | None
    ) -> None:
        super().__init__()
        self.size = size
        self.scale_factor = scale_factor
        self.data_format = data_format
        self.name = name

    def _describe(self, *options: str) -> str:
        target = f"size={self.size}" if self.scale_factor is None else f"scale_factor={self.scale_factor}"
        return _settings(target, *options, f"data_format={self.data_format}", name=self.name)


class Upsample(_Resize):
    """Resizes the spatial axes. `functional.interpolate` explains the options."""

    def __init__(
        self,
        size: IntsLike | None = None,
        scale_factor: _Scales | None = None,
        mode: str = "nearest",
        align_corners: bool = False,
        align_mode: int = 0,
        data_format: str | None = None,
        recompute_scale_factor: bool | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(size, scale_factor, data_format, name)
        self.mode = mode.lower()
        self.align_corners = align_corners
        self.align_mode = align_mode
        self.recompute_scale_factor = recompute_scale_factor

    def forward(self, x: Tensor) -> Tensor:
        """Return `x`, resized."""
        options = self.mode, self.align_corners, self.align_mode, self.data_format, self.recompute_scale_factor
        return F.interpolate(x, self.size, self.scale_factor, *options)

    def extra_repr(self) -> str:
        """Show the settings."""
        return self._describe(f"mode={self.mode}, align_corners={self.align_corners}, align_mode={self.align_mode}")


class _Upsampling2D(_Resize):
    _mode: str

    def __init__(
        self,
        size: IntsLike | None = None,
        scale_factor: _Scales | None = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__([size, size] if isinstance(size, int) else size, scale_factor, data_format, name)

    @aliases(x="input")
    def forward(self, x: Tensor) -> Tensor:
        """Return `x`, resized."""
        return F.interpolate(x, self.size, self.scale_factor, self._mode, self._mode == "bilinear", 0, self.data_format)

    def extra_repr(self) -> str:
        """Show the settings."""
        return self._describe()


class UpsamplingNearest2D(_Upsampling2D):
    """Resizes images by repeating or dropping pixels."""

    _mode = "nearest"


class UpsamplingBilinear2D(_Upsampling2D):
    """Resizes images bilinearly, with their corners aligned."""

    _mode = "bilinear"


UpsamplingNearest2d, UpsamplingBilinear2d = UpsamplingNearest2D, UpsamplingBilinear2D


class _Shuffle(Layer):
    def __init__(self, setting: str, factor: int, data_format: str, name: str | None) -> None:
        super().__init__()
        if not isinstance(factor, int):
            raise invalid(f"{setting} must be an integer, not {describe(factor)}", TypeError)
        if factor <= 0:
            raise invalid(f"{setting} must be positive, not {factor}")
        if data_format not in ("NCHW", "NHWC"):
            raise invalid(f"the data_format must be NCHW or NHWC, not {data_format!r}")
        self._setting = setting
        setattr(self, f"_{setting}", factor)
        self._data_format = data_format
        self._name = name

    def extra_repr(self) -> str:
        """Show the settings."""
        layout = [] if self._data_format == "NCHW" else [f"data_format={self._data_format}"]
        return _settings(f"{self._setting}={getattr(self, '_' + self._setting)}", *layout, name=self._name)


class PixelShuffle(_Shuffle):
    """Turns each run of `upscale_factor` squared channels into a square of pixels."""

    def __init__(self, upscale_factor: int, data_format: str = "NCHW", name: str | None = None) -> None:
        super().__init__("upscale_factor", upscale_factor, data_format, name)

    def forward(self, x: Tensor) -> Tensor:
        """Return larger images of fewer channels."""
        return F.pixel_shuffle(x, self._upscale_factor, self._data_format)


class PixelUnshuffle(_Shuffle):
    """Turns each square of pixels into a run of channels."""

    def __init__(self, downscale_factor: int, data_format: str = "NCHW", name: str | None = None) -> None:
        super().__init__("downscale_factor", downscale_factor, data_format, name)

    def forward(self, x: Tensor) -> Tensor:
        """Return smaller images of more channels."""
        return F.pixel_unshuffle(x, self._downscale_factor, self._data_format)


class ChannelShuffle(_Shuffle):
    """Splits the channels into `groups` runs, and interleaves those."""

    def __init__(self, groups: int, data_format: str = "NCHW", name: str | None = None) -> None:
        super().__init__("groups", groups, data_format, name)

    def forward(self, x: Tensor) -> Tensor:
        """Return `x` with its channels in the new order."""
        return F.channel_shuffle(x, self._groups, self._data_format)


class _Windows(Layer):
    def __init__(
        self,
        kernel_sizes: IntsLike,
        dilations: IntsLike = 1,
        paddings: IntsLike = 0,
        strides: IntsLike = 1,
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.kernel_sizes = kernel_sizes
        self.dilations = dilations
        self.paddings = paddings
        self.strides = strides
        self.name = name

    def extra_repr(self) -> str:
        """Show the settings."""
        kernel = f"kernel_size={self.kernel_sizes}, dilation={self.dilations}"
        return _settings(kernel, f"padding={self.paddings}, stride={self.strides}", name=self.name)


class Unfold(_Windows):
    """Copies each sliding window of images into a column."""

    def forward(self, input: Tensor) -> Tensor:
        """Return [batch, channels times kernel elements, windows]."""
        return F.unfold(input, self.kernel_sizes, self.strides, self.paddings, self.dilations)


class Fold(_Windows):
    """Adds each column to the window from which `Unfold` would read it."""

    @aliases(
        output_sizes="output_size", kernel_sizes="kernel_size", strides="stride", paddings="padding",
        dilations="dilation",
    )  # fmt: skip
    def __init__(
        self,
        output_sizes: IntsLike,
        kernel_sizes: IntsLike,
        dilations: IntsLike = 1,
        paddings: IntsLike = 0,
        strides: IntsLike = 1,
        name: str | None = None,
    ) -> None:
        super().__init__(kernel_sizes, dilations, paddings, strides, name)
        self.output_sizes = output_sizes

    def forward(self, input: Tensor) -> Tensor:
        """Return images of `output_sizes`."""
        return F.fold(input, self.output_sizes, self.kernel_sizes, self.strides, self.paddings, self.dilations)
