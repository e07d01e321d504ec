"""MobileNetV2 (Sandler et al., 2018)."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from sampan import nn
from sampan._C import Tensor
from sampan.vision.models._pretrained import model_urls as model_urls
from sampan.vision.models._pretrained import with_weights
from sampan.vision.models._utils import _make_divisible
from sampan.vision.ops import ConvNormActivation

# Expansion, width, blocks, and the stride of the first block.
_STAGES = (1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2), (6, 96, 3, 1), (6, 160, 3, 2), (6, 320, 1, 1)

_unit = functools.partial(ConvNormActivation, activation_layer=nn.ReLU6)


class InvertedResidual(nn.Layer):
    """Expands, filters each channel and projects, beside a shortcut where the shape allows one."""

    def __init__(
        self,
        inp: int,
        oup: int,
        stride: int,
        expand_ratio: float,
        norm_layer: Callable[..., nn.Layer] = nn.BatchNorm2D,
    ) -> None:
        super().__init__()
        self.stride, self.use_res_connect = stride, stride == 1 and inp == oup
        hidden = round(inp * expand_ratio)
        self.conv = nn.Sequential(
            *([] if expand_ratio == 1 else [_unit(inp, hidden, 1, norm_layer=norm_layer)]),
            _unit(hidden, hidden, 3, stride, groups=hidden, norm_layer=norm_layer),
            nn.Conv2D(hidden, oup, 1, bias_attr=False),
            norm_layer(oup),
        )

    def forward(self, x: Tensor) -> Tensor:
        """Return the block's output."""
        return x + self.conv(x) if self.use_res_connect else self.conv(x)


class MobileNetV2(nn.Layer):
    """Inverted residuals, `scale` times as wide as the paper's, then optional pooling and a classifier."""

    def __init__(self, scale: float = 1.0, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__()
        self.num_classes, self.with_pool = num_classes, with_pool
        self.last_channel = _make_divisible(1280 * max(1.0, scale))
        inputs = _make_divisible(32 * scale)
        layers: list[nn.Layer] = [_unit(3, inputs, 3, 2)]
        for expansion, width, blocks, stride in _STAGES:
            outputs = _make_divisible(width * scale)
            layers.append(InvertedResidual(inputs, outputs, stride, expansion))
            layers += (InvertedResidual(outputs, outputs, 1, expansion) for _ in range(1, blocks))
            inputs = outputs
        self.features = nn.Sequential(*layers, _unit(inputs, self.last_channel, 1))
        if with_pool:
            self.pool2d_avg = nn.AdaptiveAvgPool2D(1)
        if num_classes > 0:
            self.classifier = nn.Sequential(nn.Dropout(0.2), nn.Linear(self.last_channel, num_classes))

    def forward(self, x: Tensor) -> Tensor:
        """Return logits or features."""
        x = self.features(x)
        x = self.pool2d_avg(x) if self.with_pool else x
        return self.classifier(x.flatten(1)) if self.num_classes > 0 else x


def mobilenet_v2(pretrained: bool = False, scale: float = 1.0, **kwargs: Any) -> MobileNetV2:
    """Return a MobileNetV2, trained on ImageNet if `pretrained`."""
    return with_weights(MobileNetV2(scale, **kwargs), f"mobilenetv2_{float(scale)}", pretrained)
