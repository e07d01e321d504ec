"""ResNet (He et al., 2015), ResNeXt (Xie et al., 2016) and wide ResNet (Zagoruyko and Komodakis, 2016)."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sampan import nn
from sampan._C import Tensor
from sampan.vision.models._pretrained import model_urls as model_urls
from sampan.vision.models._pretrained import named
from sampan.vision.models._utils import choose

_BLOCKS = {18: (2, 2, 2, 2), 34: (3, 4, 6, 3), 50: (3, 4, 6, 3), 101: (3, 4, 23, 3), 152: (3, 8, 36, 3)}


def _conv(inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1, dilation: int = 1) -> nn.Conv2D:
    return nn.Conv2D(inputs, outputs, kernel, stride, kernel // 2 * dilation, dilation, groups, bias_attr=False)


class BasicBlock(nn.Layer):
    """Two 3 by 3 convolutions beside a shortcut."""

    expansion = 1

    def __init__(
        self,
        inplanes: int,
        planes: int,
        stride: int = 1,
        downsample: nn.Layer | None = None,
        groups: int = 1,
        base_width: int = 64,
        dilation: int = 1,
        norm_layer: Callable[[int], nn.Layer] | None = None,
    ) -> None:
        super().__init__()
        if dilation > 1:
            raise NotImplementedError(f"BasicBlock has no dilation, but got {dilation}")
        norm = norm_layer or nn.BatchNorm2D
        self.conv1, self.bn1, self.relu = _conv(inplanes, planes, 3, stride), norm(planes), nn.ReLU()
        self.conv2, self.bn2 = _conv(planes, planes, 3), norm(planes)
        self.downsample, self.stride = downsample, stride

    def forward(self, x: Tensor) -> Tensor:
        """Return the sum of both paths, rectified."""
        y = self.bn2(self.conv2(self.relu(self.bn1(self.conv1(x)))))
        return self.relu(y + (x if self.downsample is None else self.downsample(x)))


class BottleneckBlock(nn.Layer):
    """A 3 by 3 convolution between two pointwise ones, beside a shortcut."""

    expansion = 4

    def __init__(
        self,
        inplanes: int,
        planes: int,
        stride: int = 1,
        downsample: nn.Layer | None = None,
        groups: int = 1,
        base_width: int = 64,
        dilation: int = 1,
        norm_layer: Callable[[int], nn.Layer] | None = None,
    ) -> None:
        super().__init__()
        norm = norm_layer or nn.BatchNorm2D
        width, outputs = int(planes * base_width / 64) * groups, planes * self.expansion
        self.conv1, self.bn1 = _conv(inplanes, width, 1), norm(width)
        self.conv2, self.bn2 = _conv(width, width, 3, stride, groups, dilation), norm(width)
        self.conv3, self.bn3, self.relu = _conv(width, outputs, 1), norm(outputs), nn.ReLU()
        self.downsample, self.stride = downsample, stride

    def forward(self, x: Tensor) -> Tensor:
        """Return the sum of both paths, rectified."""
        y = self.relu(self.bn1(self.conv1(x)))
        y = self.relu(self.bn2(self.conv2(y)))
        y = self.bn3(self.conv3(y))
        return self.relu(y + (x if self.downsample is None else self.downsample(x)))


class ResNet(nn.Layer):
    """Four stages of `block`, then global pooling if `with_pool`, and a linear layer if there are classes."""

    def __init__(
        self,
        block: Any,
        depth: int = 50,
        width: int = 64,
        num_classes: int = 1000,
        with_pool: bool = True,
        groups: int = 1,
    ) -> None:
        super().__init__()
        counts = choose(_BLOCKS, depth, "depth", KeyError)
        self.groups, self.base_width, self.num_classes, self.with_pool = groups, width, num_classes, with_pool
        self._norm_layer, self.inplanes, self.dilation = nn.BatchNorm2D, 64, 1
        self.conv1, self.bn1, self.relu = _conv(3, 64, 7, 2), self._norm_layer(64), nn.ReLU()
        self.maxpool = nn.MaxPool2D(3, 2, 1)
        self.layer1 = self._make_layer(block, 64, counts[0])
        self.layer2 = self._make_layer(block, 128, counts[1], 2)
        self.layer3 = self._make_layer(block, 256, counts[2], 2)
        self.layer4 = self._make_layer(block, 512, counts[3], 2)
        if with_pool:
            self.avgpool = nn.AdaptiveAvgPool2D((1, 1))
        if num_classes > 0:
            self.fc = nn.Linear(512 * block.expansion, num_classes)

    def _make_layer(self, block: Any, planes: int, blocks: int, stride: int = 1, dilate: bool = False) -> nn.Sequential:
        inputs, outputs, dilation, norm = self.inplanes, planes * block.expansion, self.dilation, self._norm_layer
        self.inplanes = outputs
        if dilate:
            self.dilation, stride = dilation * stride, 1
        shortcut = None
        if stride != 1 or inputs != outputs:
            shortcut = nn.Sequential(_conv(inputs, outputs, 1, stride), norm(outputs))
        options = {"groups": self.groups, "base_width": self.base_width, "norm_layer": norm}
        first = block(inputs, planes, stride, shortcut, self.groups, self.base_width, dilation, norm)
        return nn.Sequential(first, *(block(outputs, planes, **options) for _ in range(1, blocks)))

    def forward(self, x: Tensor) -> Tensor:
        """Return logits or features."""
        x = self.maxpool(self.relu(self.bn1(self.conv1(x))))
        x = self.layer4(self.layer3(self.layer2(self.layer1(x))))
        x = self.avgpool(x) if self.with_pool else x
        return self.fc(x.flatten(1)) if self.num_classes > 0 else x


resnet18, resnet34 = (named(f"resnet{depth}", ResNet, BasicBlock, depth) for depth in (18, 34))
resnet50, resnet101, resnet152 = (named(f"resnet{depth}", ResNet, BottleneckBlock, depth) for depth in (50, 101, 152))
resnext50_32x4d, resnext50_64x4d, resnext101_32x4d, resnext101_64x4d, resnext152_32x4d, resnext152_64x4d = (
    named(f"resnext{depth}_{groups}x4d", ResNet, BottleneckBlock, depth, width=4, groups=groups)
    for depth in (50, 101, 152)
    for groups in (32, 64)
)
wide_resnet50_2, wide_resnet101_2 = (
    named(f"wide_resnet{depth}_2", ResNet, BottleneckBlock, depth, width=128) for depth in (50, 101)
)
