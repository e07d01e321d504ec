"""MobileNetV3 (Howard et al., 2019)."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from sampan import nn
from sampan._C import Tensor
from sampan.vision.models._pretrained import model_urls as model_urls
from sampan.vision.models._pretrained import with_weights
from sampan.vision.models._utils import Chain, _make_divisible
from sampan.vision.ops import ConvNormActivation

Maker = Callable[..., nn.Layer]
Row = tuple[int, int, int, bool, Maker, int]
RE, HS = nn.ReLU, nn.Hardswish

# The paper's tables: kernel, expanded width, width, squeeze-and-excite, activation, stride.
_SMALL: list[Row] = [
    (3, 16, 16, True, RE, 2), (3, 72, 24, False, RE, 2), (3, 88, 24, False, RE, 1), (5, 96, 40, True, HS, 2),
    (5, 240, 40, True, HS, 1), (5, 240, 40, True, HS, 1), (5, 120, 48, True, HS, 1), (5, 144, 48, True, HS, 1),
    (5, 288, 96, True, HS, 2), (5, 576, 96, True, HS, 1), (5, 576, 96, True, HS, 1),
]  # fmt: skip
_LARGE: list[Row] = [
    (3, 16, 16, False, RE, 1), (3, 64, 24, False, RE, 2), (3, 72, 24, False, RE, 1), (5, 72, 40, True, RE, 2),
    (5, 120, 40, True, RE, 1), (5, 120, 40, True, RE, 1), (3, 240, 80, False, HS, 2), (3, 200, 80, False, HS, 1),
    (3, 184, 80, False, HS, 1), (3, 184, 80, False, HS, 1), (3, 480, 112, True, HS, 1), (3, 672, 112, True, HS, 1),
    (5, 672, 160, True, HS, 2), (5, 960, 160, True, HS, 1), (5, 960, 160, True, HS, 1),
]  # fmt: skip

_norm = functools.partial(nn.BatchNorm2D, epsilon=0.001, momentum=0.99)
_unit = functools.partial(ConvNormActivation, norm_layer=_norm)


class SqueezeExcitation(nn.Layer):
    """Scales each channel by a gate that sees the means of all channels."""

    def __init__(
        self, input_channels: int, squeeze_channels: int, activation: Maker = RE, scale_activation: Maker = nn.Sigmoid
    ) -> None:
        super().__init__()
        self.avgpool = nn.AdaptiveAvgPool2D(1)
        self.fc1 = nn.Conv2D(input_channels, squeeze_channels, 1)
        self.fc2 = nn.Conv2D(squeeze_channels, input_channels, 1)
        self.activation, self.scale_activation = activation(), scale_activation()

    def forward(self, input: Tensor) -> Tensor:
        """Return the scaled input."""
        return input * self.scale_activation(self.fc2(self.activation(self.fc1(self.avgpool(input)))))


class InvertedResidual(Chain):
    """Expands, filters each channel, gates and projects, beside a shortcut where the shape allows one."""

    def __init__(
        self, inputs: int, hidden: int, outputs: int, kernel: int, stride: int, gated: bool, activation: Maker
    ) -> None:
        super().__init__()
        self.use_res_connect = stride == 1 and inputs == outputs
        if hidden != inputs:
            self.expand_conv = _unit(inputs, hidden, 1, activation_layer=activation)
        self.bottleneck_conv = _unit(hidden, hidden, kernel, stride, groups=hidden, activation_layer=activation)
        if gated:
            self.mid_se = SqueezeExcitation(hidden, _make_divisible(hidden // 4), scale_activation=nn.Hardsigmoid)
        self.linear_conv = _unit(hidden, outputs, 1, activation_layer=None)

    def forward(self, x: Tensor) -> Tensor:
        """Return the block's output."""
        return x + super().forward(x) if self.use_res_connect else super().forward(x)


class MobileNetV3(nn.Layer):
    """The blocks of one of the paper's tables, `scale` times as wide, then optional pooling and a classifier."""

    def __init__(self, rows: Sequence[Row], head: int, scale: float, num_classes: int, with_pool: bool) -> None:
        super().__init__()
        self.scale, self.num_classes, self.with_pool = scale, num_classes, with_pool
        self.last_channel = head = _make_divisible(head * scale)
        self.firstconv_in_channels = inputs = _make_divisible(16 * scale)
        self.conv = _unit(3, inputs, 3, 2, activation_layer=HS)
        blocks = []
        for kernel, expanded, width, gated, activation, stride in rows:
            hidden, outputs = _make_divisible(expanded * scale), _make_divisible(width * scale)
            blocks.append(InvertedResidual(inputs, hidden, outputs, kernel, stride, gated, activation))
            inputs = outputs
        self.blocks = nn.Sequential(*blocks)
        self.lastconv_in_channels, self.lastconv_out_channels = inputs, 6 * inputs
        self.lastconv = _unit(inputs, 6 * inputs, 1, activation_layer=HS)
        if with_pool:
            self.avgpool = nn.AdaptiveAvgPool2D(1)
        if num_classes > 0:
            self.classifier = nn.Sequential(
                nn.Linear(6 * inputs, head), HS(), nn.Dropout(0.2), nn.Linear(head, num_classes)
            )

    def forward(self, x: Tensor) -> Tensor:
        """Return logits or features."""
        x = self.lastconv(self.blocks(self.conv(x)))
        x = self.avgpool(x) if self.with_pool else x
        return self.classifier(x.flatten(1)) if self.num_classes > 0 else x


class MobileNetV3Small(MobileNetV3):
    """The smaller of the paper's two networks."""

    def __init__(self, scale: float = 1.0, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__(_SMALL, 1024, scale, num_classes, with_pool)


class MobileNetV3Large(MobileNetV3):
    """The larger of the paper's two networks."""

    def __init__(self, scale: float = 1.0, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__(_LARGE, 1280, scale, num_classes, with_pool)


def mobilenet_v3_small(pretrained: bool = False, scale: float = 1.0, **kwargs: Any) -> MobileNetV3Small:
    """Return a MobileNetV3Small, trained on ImageNet if `pretrained`."""
    return with_weights(MobileNetV3Small(scale, **kwargs), f"mobilenet_v3_small_x{float(scale)}", pretrained)


def mobilenet_v3_large(pretrained: bool = False, scale: float = 1.0, **kwargs: Any) -> MobileNetV3Large:
    """Return a MobileNetV3Large, trained on ImageNet if `pretrained`."""
    return with_weights(MobileNetV3Large(scale, **kwargs), f"mobilenet_v3_large_x{float(scale)}", pretrained)
