"""Convolutions, as layers."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, ClassVar

from sampan._C import Tensor
from sampan._errors import invalid
from sampan.framework.dtype import get_default_dtype
from sampan.nn import functional as F
from sampan.nn.functional._window import Ints, Padding, is_channels_last, per_axis, sides
from sampan.nn.functional.conv import _convolve, _convolve_transposed, _update_padding_nd
from sampan.nn.initializer import Normal
from sampan.nn.layer._family import spatial
from sampan.nn.layer.layers import Layer
from sampan.tensor._define import aliases

if TYPE_CHECKING:
    from sampan._typing import DTypeLike, PlaceLike

__all__ = [
    "Conv1D", "Conv1DTranspose", "Conv1d", "Conv2D", "Conv2DTranspose", "Conv2d", "Conv3D", "Conv3DTranspose", "Conv3d",
]  # fmt: skip

_PADDING_MODES = ("zeros", "reflect", "replicate", "circular")


class _ConvNd(Layer):
    """The settings and parameters of any convolution. Programs read and change these attributes by name."""

    _use_cudnn = False

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Ints,
        transposed: bool,
        dims: int,
        stride: Ints = 1,
        padding: Padding = 0,
        padding_mode: str = "zeros",
        output_padding: Ints = 0,
        dilation: Ints = 1,
        groups: int = 1,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCHW",
        device: PlaceLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        super().__init__(dtype=get_default_dtype() if dtype is None else dtype)
        title = type(self).__name__
        if weight_attr is False:
            raise invalid(f"{title}: weight_attr cannot be False", AssertionError)
        if padding_mode not in _PADDING_MODES:
            raise invalid(f"{title}: padding_mode must be one of {_PADDING_MODES}, not {padding_mode!r}")
        if groups < 1 or in_channels % groups or out_channels % groups:
            raise invalid(f"{title}: {in_channels} and {out_channels} channels must be divisible by groups, {groups}")
        last = is_channels_last(data_format)
        self._in_channels, self._out_channels, self._groups = in_channels, out_channels, groups
        self._kernel_size = per_axis(kernel_size, dims, "kernel_size")
        self._stride, self._dilation = per_axis(stride, dims, "stride"), per_axis(dilation, dims, "dilation")
        self._padding, self._padding_mode, self.output_padding = padding, padding_mode, output_padding
        self._data_format, self._channel_dim = data_format, dims + 1 if last else 1
        self._param_attr, self._bias_attr, self._device, self._op_type = weight_attr, bias_attr, device, f"conv{dims}d"
        self._updated_padding, self._padding_algorithm = _update_padding_nd(padding, last, dims)
        if padding_mode != "zeros":
            if (both := sides(padding, dims, last)) is None:
                raise invalid(f"{title}: padding_mode {padding_mode!r} needs numbers, not {padding!r}", TypeError)
            self._reversed_padding_repeated_twice = [n for i in reversed(range(dims)) for n in both[2 * i : 2 * i + 2]]
            self._updated_padding = [0] * dims

        channels = [in_channels, out_channels // groups] if transposed else [out_channels, in_channels // groups]
        fan = max(in_channels * math.prod(self._kernel_size), 1)
        initializer = None if transposed else Normal(0.0, math.sqrt(2 / fan))
        self.weight = self.create_parameter(
            channels + self._kernel_size, weight_attr, dtype, False, initializer, device
        )
        self.bias = self.create_parameter([out_channels], bias_attr, dtype, True, None, device)

    def extra_repr(self) -> str:
        ones = [1] * len(self._kernel_size)
        usual = {"_stride": ones, "_padding": 0, "_padding_mode": "zeros", "output_padding": 0, "_dilation": ones}
        options = [key for key, value in (usual | {"_groups": 1}).items() if getattr(self, key) != value]
        shown = (f"{key.lstrip('_')}={getattr(self, key)}" for key in ("_kernel_size", *options, "_data_format"))
        return f"{self._in_channels}, {self._out_channels}, {', '.join(shown)}"


class _Conv(_ConvNd):
    _rank: ClassVar[int]

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Ints,
        stride: Ints = 1,
        padding: Padding = 0,
        dilation: Ints = 1,
        groups: int = 1,
        *,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: PlaceLike | None = None,
        dtype: DTypeLike | None = None,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCHW",
    ) -> None:
        super().__init__(
            in_channels, out_channels, kernel_size, False, self._rank, stride, padding, padding_mode, 0, dilation,
            groups, weight_attr, False if bias is False else bias_attr, data_format, device, dtype,
        )  # fmt: skip

    @aliases(x="input")
    def forward(self, x: Tensor) -> Tensor:
        rank = self._rank
        # Which attribute counts, if a program changes one, is as in Paddle.
        padding = self._padding if rank == 1 or self._padding_algorithm == "SAME" else self._updated_padding
        if self._padding_mode != "zeros":
            x = F.pad(x, self._reversed_padding_repeated_twice, self._padding_mode, data_format=self._data_format)
            padding = 0
        last = self._channel_dim != 1
        return _convolve(rank, x, self.weight, self.bias, self._stride, padding, self._dilation, self._groups, last)


class _ConvTranspose(_ConvNd):
    _rank: ClassVar[int]

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Ints,
        stride: Ints = 1,
        padding: Padding = 0,
        output_padding: Ints = 0,
        dilation: Ints = 1,
        groups: int = 1,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCHW",
    ) -> None:
        super().__init__(
            in_channels, out_channels, kernel_size, True, self._rank, stride, padding, "zeros", output_padding,
            dilation, groups, weight_attr, bias_attr, data_format,
        )  # fmt: skip

    def forward(self, x: Tensor, output_size: Ints | None = None) -> Tensor:
        extra = self.output_padding if output_size is None else 0
        return _convolve_transposed(
            self._rank, x, self.weight, self.bias, self._stride, self._padding, extra, self._dilation, self._groups,
            output_size, self._data_format,
        )  # fmt: skip


@spatial(1)
class Conv1D(_Conv):
    """Learned filters over sequences. `functional.conv1d` explains the options."""


@spatial(2)
class Conv2D(_Conv):
    """Learned filters over images. `functional.conv2d` explains the options."""


@spatial(3)
class Conv3D(_Conv):
    """Learned filters over volumes. `functional.conv3d` explains the options."""


@spatial(1)
class Conv1DTranspose(_ConvTranspose):
    """The transpose of `Conv1D`, which lengthens sequences. Here `groups` comes before `dilation`."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Ints,
        stride: Ints = 1,
        padding: Padding = 0,
        output_padding: Ints = 0,
        groups: int = 1,
        dilation: Ints = 1,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCL",
    ) -> None:
        super().__init__(
            in_channels, out_channels, kernel_size, stride, padding, output_padding, dilation, groups, weight_attr,
            bias_attr, data_format,
        )  # fmt: skip


@spatial(2)
class Conv2DTranspose(_ConvTranspose):
    """The transpose of `Conv2D`, which enlarges images."""


@spatial(3)
class Conv3DTranspose(_ConvTranspose):
    """The transpose of `Conv3D`, which enlarges volumes."""


Conv1d, Conv2d, Conv3d = Conv1D, Conv2D, Conv3D
