"""The simple layers."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from sampan import nn
from sampan._C import Tensor
from sampan.compat.nn import functional
from sampan.nn import functional as F
from sampan.nn import init

if TYPE_CHECKING:
    from sampan._typing import DTypeLike, IntsLike, PlaceLike


class Linear(nn.Layer):
    """Gives `input @ weight.T + bias`, with a weight of shape `[out_features, in_features]`."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        device: PlaceLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        super().__init__()
        self.in_features, self.out_features = in_features, out_features
        self.weight = self.create_parameter([out_features, in_features], dtype=dtype, device=device)
        self.bias = self.create_parameter([out_features], None if bias else False, dtype, True, device=device)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw the parameters afresh."""
        if self.in_features and self.out_features:
            init.kaiming_uniform_(self.weight, 5**0.5)
            if self.bias is not None:
                init.uniform_(self.bias, -(self.in_features**-0.5), self.in_features**-0.5)

    def forward(self, input: Tensor) -> Tensor:
        """Map the last axis."""
        return functional.linear(input, self.weight, self.bias)

    def extra_repr(self) -> str:
        """Describe the sizes."""
        return f"in_features={self.in_features}, out_features={self.out_features}, bias={self.bias is not None}"


class Softmax(nn.Layer):
    """Turns scores along `dim` into probabilities."""

    def __init__(self, dim: int | None = None) -> None:
        super().__init__()
        self._dim = dim

    def forward(self, input: Tensor) -> Tensor:
        """Return the probabilities."""
        return functional.softmax(input, self._dim)

    def extra_repr(self) -> str:
        """Describe the axis."""
        return f"dim={self._dim}"


class Unfold(nn.Unfold):
    """Copies each sliding window of images into a column."""

    def __init__(
        self, kernel_size: IntsLike, dilation: IntsLike = 1, padding: IntsLike = 0, stride: IntsLike = 1
    ) -> None:
        super().__init__(kernel_size, dilation, padding, stride)


class _AvgPool(nn.Layer):
    _pool: Any

    def __init__(
        self,
        kernel_size: IntsLike,
        stride: IntsLike | None = None,
        padding: IntsLike = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
    ) -> None:
        super().__init__()
        self.kernel_size, self.stride, self.padding = kernel_size, kernel_size if stride is None else stride, padding
        self.ceil_mode, self.count_include_pad, self.divisor_override = ceil_mode, count_include_pad, divisor_override

    def forward(self, input: Tensor) -> Tensor:
        """Return the mean of each window."""
        options = {} if self.divisor_override is None else {"divisor_override": self.divisor_override}
        windows = self.kernel_size, self.stride, self.padding
        return type(self)._pool(
            input, *windows, ceil_mode=self.ceil_mode, exclusive=not self.count_include_pad, **options
        )

    def extra_repr(self) -> str:
        """Describe the windows."""
        return f"kernel_size={self.kernel_size}, stride={self.stride}, padding={self.padding}"


class AvgPool1D(_AvgPool):
    """Averages windows of sequences."""

    _pool = F.avg_pool1d

    def __init__(
        self,
        kernel_size: IntsLike,
        stride: IntsLike | None = None,
        padding: IntsLike = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
    ) -> None:
        windows: list[Any] = [(item,) if isinstance(item, int) else item for item in (kernel_size, stride, padding)]
        super().__init__(windows[0], windows[1], windows[2], ceil_mode, count_include_pad)


class AvgPool2D(_AvgPool):
    """Averages windows of images."""

    _pool = F.avg_pool2d


class AvgPool3D(_AvgPool):
    """Averages windows of volumes."""

    _pool = F.avg_pool3d
