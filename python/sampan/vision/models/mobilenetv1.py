"""MobileNet (Howard et al., 2017)."""

from __future__ import annotations

from typing import Any

from sampan import nn
from sampan._C import Tensor
from sampan.vision.models._pretrained import model_urls as model_urls
from sampan.vision.models._pretrained import with_weights
from sampan.vision.models._utils import Chain
from sampan.vision.ops import ConvNormActivation

# The width and the stride of each block.
_BLOCKS = {
    "conv2_1": (64, 1), "conv2_2": (128, 2), "conv3_1": (128, 1), "conv3_2": (256, 2), "conv4_1": (256, 1),
    "conv4_2": (512, 2), **{f"conv5_{i}": (512, 1) for i in range(1, 6)}, "conv5_6": (1024, 2), "conv6": (1024, 1),
}  # fmt: skip


class DepthwiseSeparable(Chain):
    """A convolution of each channel alone, then a pointwise one. `scale` multiplies all widths but the first."""

    def __init__(
        self, in_channels: int, out_channels1: int, out_channels2: int, num_groups: int, stride: int, scale: float
    ) -> None:
        super().__init__()
        middle = int(out_channels1 * scale)
        self._depthwise_conv = ConvNormActivation(in_channels, middle, 3, stride, groups=int(num_groups * scale))
        self._pointwise_conv = ConvNormActivation(middle, int(out_channels2 * scale), 1)


class MobileNetV1(nn.Layer):
    """Separable convolutions, `scale` times as wide as the paper's, then optional pooling and a classifier."""

    def __init__(self, scale: float = 1.0, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__()
        self.scale, self.num_classes, self.with_pool = scale, num_classes, with_pool
        width = 32
        self.conv1 = ConvNormActivation(3, int(width * scale), 3, 2)
        self.dwsl: list[Any] = []
        for name, (outputs, stride) in _BLOCKS.items():
            block = DepthwiseSeparable(int(width * scale), width, outputs, width, stride, scale)
            self.dwsl.append(self.add_sublayer(name, block))
            width = outputs
        if with_pool:
            self.pool2d_avg = nn.AdaptiveAvgPool2D(1)
        if num_classes > 0:
            self.fc = nn.Linear(int(width * scale), num_classes)

    def forward(self, x: Tensor) -> Tensor:
        """Return logits or features."""
        for layer in self.conv1, *self.dwsl:
            x = layer(x)
        x = self.pool2d_avg(x) if self.with_pool else x
        return self.fc(x.flatten(1)) if self.num_classes > 0 else x


def mobilenet_v1(pretrained: bool = False, scale: float = 1.0, **kwargs: Any) -> MobileNetV1:
    """Return a MobileNetV1, trained on ImageNet if `pretrained`."""
    return with_weights(MobileNetV1(scale, **kwargs), f"mobilenetv1_{float(scale)}", pretrained)
