"""ShuffleNet V2 (Ma et al., 2018)."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sampan import concat, nn
from sampan._C import Tensor
from sampan.nn.functional import channel_shuffle
from sampan.vision.models._pretrained import model_urls as model_urls
from sampan.vision.models._pretrained import named
from sampan.vision.models._utils import choose
from sampan.vision.ops import ConvNormActivation

Activation = Callable[[], nn.Layer] | None
_ACTIVATIONS: dict[str | None, Activation] = {"relu": nn.ReLU, "swish": nn.Swish, None: None}

# By scale, the widths of the three stages and of the last convolution.
_WIDTHS = {
    0.25: (24, 48, 96, 512),
    0.33: (32, 64, 128, 512),
    0.5: (48, 96, 192, 1024),
    1.0: (116, 232, 464, 1024),
    1.5: (176, 352, 704, 1024),
    2.0: (224, 488, 976, 2048),
}


def _pointwise(inputs: int, outputs: int, activation: Activation) -> nn.Layer:
    return ConvNormActivation(inputs, outputs, 1, activation_layer=activation)


def _depthwise(width: int, stride: int) -> nn.Layer:
    return ConvNormActivation(width, width, 3, stride, groups=width, activation_layer=None)


class InvertedResidual(nn.Layer):
    """Transforms half of the channels, and interleaves them with the rest."""

    def __init__(
        self, in_channels: int, out_channels: int, stride: int, activation_layer: Activation = nn.ReLU
    ) -> None:
        super().__init__()
        half = out_channels // 2
        self._conv_pw = _pointwise(in_channels // 2, half, activation_layer)
        self._conv_dw = _depthwise(half, stride)
        self._conv_linear = _pointwise(half, half, activation_layer)

    def forward(self, inputs: Tensor) -> Tensor:
        """Return the shuffled channels."""
        kept, x = inputs.split(2, axis=1)
        return channel_shuffle(concat([kept, self._conv_linear(self._conv_dw(self._conv_pw(x)))], 1), 2)


class InvertedResidualDS(nn.Layer):
    """Downsamples along two paths, and interleaves their channels."""

    def __init__(
        self, in_channels: int, out_channels: int, stride: int, activation_layer: Activation = nn.ReLU
    ) -> None:
        super().__init__()
        half = out_channels // 2
        self._conv_dw_1 = _depthwise(in_channels, stride)
        self._conv_linear_1 = _pointwise(in_channels, half, activation_layer)
        self._conv_pw_2 = _pointwise(in_channels, half, activation_layer)
        self._conv_dw_2 = _depthwise(half, stride)
        self._conv_linear_2 = _pointwise(half, half, activation_layer)

    def forward(self, inputs: Tensor) -> Tensor:
        """Return the shuffled channels."""
        short = self._conv_linear_1(self._conv_dw_1(inputs))
        return channel_shuffle(concat([short, self._conv_linear_2(self._conv_dw_2(self._conv_pw_2(inputs)))], 1), 2)


class ShuffleNetV2(nn.Layer):
    """Three stages of shuffling blocks, then global pooling if `with_pool`, and a linear layer if there are classes."""

    def __init__(
        self, scale: float = 1.0, act: str | None = "relu", num_classes: int = 1000, with_pool: bool = True
    ) -> None:
        super().__init__()
        self.scale, self.num_classes, self.with_pool = scale, num_classes, with_pool
        activation = choose(_ACTIVATIONS, act, "act", RuntimeError)
        *widths, features = choose(_WIDTHS, scale, "scale", NotImplementedError)
        self._conv1 = ConvNormActivation(3, inputs := 24, 3, 2, activation_layer=activation)
        self._max_pool = nn.MaxPool2D(3, 2, 1)
        self._block_list: list[Any] = []
        for stage, width, count in zip((2, 3, 4), widths, (4, 8, 4), strict=True):
            blocks: list[nn.Layer] = [InvertedResidualDS(inputs, width, 2, activation)]
            blocks += (InvertedResidual(width, width, 1, activation) for _ in range(1, count))
            self._block_list += [self.add_sublayer(f"{stage}_{i}", block) for i, block in enumerate(blocks, 1)]
            inputs = width
        self._last_conv = _pointwise(inputs, features, activation)
        if with_pool:
            self._pool2d_avg = nn.AdaptiveAvgPool2D(1)
        if num_classes > 0:
            self._out_c, self._fc = features, nn.Linear(features, num_classes)

    def forward(self, inputs: Tensor) -> Tensor:
        """Return logits or features."""
        x = self._max_pool(self._conv1(inputs))
        for layer in *self._block_list, self._last_conv:
            x = layer(x)
        x = self._pool2d_avg(x) if self.with_pool else x
        return self._fc(x.flatten(1)) if self.num_classes > 0 else x


(
    shufflenet_v2_x0_25,
    shufflenet_v2_x0_33,
    shufflenet_v2_x0_5,
    shufflenet_v2_x1_0,
    shufflenet_v2_x1_5,
    shufflenet_v2_x2_0,
) = (named(f"shufflenet_v2_x{scale}".replace(".", "_"), ShuffleNetV2, scale) for scale in _WIDTHS)
shufflenet_v2_swish = named("shufflenet_v2_swish", ShuffleNetV2, 1.0, "swish")
