"""MobileNetV3 (Howard et al., 2019)."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from sampan import nn
from sampan._C import Tensor
from sampan.vision.models._pretrained import model_urls as model_urls
from sampan.vision.models._pretrained import with_weights
from sampan.vision.models._utils import Chain, _make_divisible, choose
from sampan.vision.ops import ConvNormActivation

_Maker = Callable[..., nn.Layer]
_Row = tuple[int, int, int, bool, str, int]
_RE, _HS = "relu", "hardswish"
_ACTIVATIONS = {None: None, _RE: nn.ReLU, _HS: nn.Hardswish}

# The paper's tables: kernel, expanded width, width, squeeze-and-excite, activation, stride.
_SMALL: list[_Row] = [
    (3, 16, 16, True, _RE, 2), (3, 72, 24, False, _RE, 2), (3, 88, 24, False, _RE, 1), (5, 96, 40, True, _HS, 2),
    (5, 240, 40, True, _HS, 1), (5, 240, 40, True, _HS, 1), (5, 120, 48, True, _HS, 1), (5, 144, 48, True, _HS, 1),
    (5, 288, 96, True, _HS, 2), (5, 576, 96, True, _HS, 1), (5, 576, 96, True, _HS, 1),
]  # fmt: skip
_LARGE: list[_Row] = [
    (3, 16, 16, False, _RE, 1), (3, 64, 24, False, _RE, 2), (3, 72, 24, False, _RE, 1), (5, 72, 40, True, _RE, 2),
    (5, 120, 40, True, _RE, 1), (5, 120, 40, True, _RE, 1), (3, 240, 80, False, _HS, 2), (3, 200, 80, False, _HS, 1),
    (3, 184, 80, False, _HS, 1), (3, 184, 80, False, _HS, 1), (3, 480, 112, True, _HS, 1), (3, 672, 112, True, _HS, 1),
    (5, 672, 160, True, _HS, 2), (5, 960, 160, True, _HS, 1), (5, 960, 160, True, _HS, 1),
]  # fmt: skip

_norm = functools.partial(nn.BatchNorm2D, epsilon=0.001, momentum=0.99)
_unit = functools.partial(ConvNormActivation, norm_layer=_norm, activation_layer=nn.Hardswish)


class SqueezeExcitation(nn.Layer):
    """Scales each channel by a gate that sees the means of all channels."""

    def __init__(
        self,
        input_channels: int,
        squeeze_channels: int,
        activation: _Maker = nn.ReLU,
        scale_activation: _Maker = nn.Sigmoid,
    ) -> None:
        super().__init__()
        self.avgpool = nn.AdaptiveAvgPool2D(1)
        self.fc1 = nn.Conv2D(input_channels, squeeze_channels, 1)
        self.fc2 = nn.Conv2D(squeeze_channels, input_channels, 1)
        self.activation, self.scale_activation = activation(), scale_activation()

    def forward(self, input: Tensor) -> Tensor:
        """Return the scaled input."""
        return input * self.scale_activation(self.fc2(self.activation(self.fc1(self.avgpool(input)))))


class InvertedResidualConfig:
    """The options of one block, with its widths multiplied by `scale`."""

    def __init__(
        self,
        in_channels: int,
        kernel: int,
        expanded_channels: int,
        out_channels: int,
        use_se: bool,
        activation: str | None,
        stride: int,
        scale: float = 1.0,
    ) -> None:
        widths = (_make_divisible(width * scale) for width in (in_channels, expanded_channels, out_channels))
        self.in_channels, self.expanded_channels, self.out_channels = widths
        self.kernel, self.use_se, self.stride = kernel, use_se, stride
        self.activation_layer = choose(_ACTIVATIONS, activation, "activation", RuntimeError)


def _configured(rows: Sequence[_Row], scale: float) -> list[InvertedResidualConfig]:
    inputs = [16, *(row[2] for row in rows[:-1])]
    return [InvertedResidualConfig(width, *row, scale) for width, row in zip(inputs, rows, strict=True)]


class InvertedResidual(Chain):
    """Expands, filters each channel, gates and projects, beside a shortcut where the shape allows one."""

    def __init__(
        self,
        in_channels: int,
        expanded_channels: int,
        out_channels: int,
        filter_size: int,
        stride: int,
        use_se: bool,
        activation_layer: _Maker | None,
        norm_layer: _Maker | None,
    ) -> None:
        super().__init__()
        self.use_res_connect = stride == 1 and in_channels == out_channels
        hidden = expanded_channels
        unit = functools.partial(ConvNormActivation, norm_layer=norm_layer, activation_layer=activation_layer)
        if hidden != in_channels:
            self.expand_conv = unit(in_channels, hidden, 1)
        self.bottleneck_conv = unit(hidden, hidden, filter_size, stride, groups=hidden)
        if use_se:
            self.mid_se = SqueezeExcitation(hidden, _make_divisible(hidden // 4), scale_activation=nn.Hardsigmoid)
        self.linear_conv = unit(hidden, out_channels, 1, activation_layer=None)

    def forward(self, x: Tensor) -> Tensor:
        """Return the block's output."""
        return x + super().forward(x) if self.use_res_connect else super().forward(x)


class MobileNetV3(nn.Layer):
    """The blocks that `config` describes, then optional pooling and a classifier."""

    def __init__(
        self,
        config: Sequence[InvertedResidualConfig],
        last_channel: int,
        scale: float = 1.0,
        num_classes: int = 1000,
        with_pool: bool = True,
    ) -> None:
        super().__init__()
        self.config, self.scale, self.last_channel = config, scale, last_channel
        self.num_classes, self.with_pool = num_classes, with_pool
        self.firstconv_in_channels = config[0].in_channels
        self.conv = _unit(3, config[0].in_channels, 3, 2)
        blocks = []
        for row in config:
            widths = row.in_channels, row.expanded_channels, row.out_channels
            blocks.append(InvertedResidual(*widths, row.kernel, row.stride, row.use_se, row.activation_layer, _norm))
        inputs = config[-1].in_channels
        self.blocks = nn.Sequential(*blocks)
        self.lastconv_in_channels, self.lastconv_out_channels = inputs, 6 * inputs
        self.lastconv = _unit(inputs, 6 * inputs, 1)
        if with_pool:
            self.avgpool = nn.AdaptiveAvgPool2D(1)
        if num_classes > 0:
            self.classifier = nn.Sequential(
                nn.Linear(6 * inputs, last_channel),
                nn.Hardswish(),
                nn.Dropout(0.2),
                nn.Linear(last_channel, num_classes),
            )

    def forward(self, x: Tensor) -> Tensor:
        """Return logits or features."""
        x = self.lastconv(self.blocks(self.conv(x)))
        x = self.avgpool(x) if self.with_pool else x
        return self.classifier(x.flatten(1)) if self.num_classes > 0 else x


class MobileNetV3Small(MobileNetV3):
    """The smaller of the paper's two networks."""

    def __init__(self, scale: float = 1.0, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__(_configured(_SMALL, scale), _make_divisible(1024 * scale), scale, num_classes, with_pool)


class MobileNetV3Large(MobileNetV3):
    """The larger of the paper's two networks."""

    def __init__(self, scale: float = 1.0, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__(_configured(_LARGE, scale), _make_divisible(1280 * scale), scale, num_classes, with_pool)


def mobilenet_v3_small(pretrained: bool = False, scale: float = 1.0, **kwargs: Any) -> MobileNetV3Small:
    """Return a MobileNetV3Small, trained on ImageNet if `pretrained`."""
    return with_weights(MobileNetV3Small(scale, **kwargs), f"mobilenet_v3_small_x{float(scale)}", pretrained)


def mobilenet_v3_large(pretrained: bool = False, scale: float = 1.0, **kwargs: Any) -> MobileNetV3Large:
    """Return a MobileNetV3Large, trained on ImageNet if `pretrained`."""
    return with_weights(MobileNetV3Large(scale, **kwargs), f"mobilenet_v3_large_x{float(scale)}", pretrained)
