"""Inception v3 (Szegedy et al., 2015)."""

from __future__ import annotations

from typing import Any

from sampan import concat, nn
from sampan._C import Tensor
from sampan.vision.models._pretrained import model_urls as model_urls
from sampan.vision.models._pretrained import named
from sampan.vision.models._utils import uniform
from sampan.vision.ops import ConvNormActivation

# A step is a width, a kernel and optionally a stride. One with two kernels forks, and ends its branch.
Step = tuple[Any, ...]
_ROW, _COLUMN, _FORK = (1, 7), (7, 1), [(1, 3), (3, 1)]


def _unit(inputs: int, outputs: int, kernel: Any, stride: int = 1) -> ConvNormActivation:
    padding = kernel // 2 if isinstance(kernel, int) else (kernel[0] // 2, kernel[1] // 2)
    return ConvNormActivation(inputs, outputs, kernel, stride, padding if stride == 1 else 0)


class InceptionStem(nn.Layer):
    """The plain convolutions at the start."""

    def __init__(self) -> None:
        super().__init__()
        self.conv_1a_3x3 = _unit(3, 32, 3, 2)
        self.conv_2a_3x3 = ConvNormActivation(32, 32, 3, padding=0)
        self.conv_2b_3x3 = _unit(32, 64, 3)
        self.max_pool = nn.MaxPool2D(3, 2)
        self.conv_3b_1x1 = _unit(64, 80, 1)
        self.conv_4a_3x3 = ConvNormActivation(80, 192, 3, padding=0)

    def forward(self, x: Tensor) -> Tensor:
        """Return features at about an eighth of the size."""
        x = self.max_pool(self.conv_2b_3x3(self.conv_2a_3x3(self.conv_1a_3x3(x))))
        return self.max_pool(self.conv_4a_3x3(self.conv_3b_1x1(x)))


class _Module(nn.Layer):
    """Branches side by side. The last averages and projects to `pooled` channels or, if that is 0, halves the size."""

    def __init__(self, inputs: int, pooled: int, **branches: list[Step]) -> None:
        super().__init__()
        self._branches = [self._add_branch(name, inputs, steps) for name, steps in branches.items()]
        self.branch_pool = nn.AvgPool2D(3, 1, 1, exclusive=False) if pooled else nn.MaxPool2D(3, 2)
        if pooled:
            self.branch_pool_conv = _unit(inputs, pooled, 1)
        self._branches.append([["branch_pool"], ["branch_pool_conv"]] if pooled else [["branch_pool"]])

    def _add_branch(self, branch: str, inputs: int, steps: list[Step]) -> list[list[str]]:
        """Return the names of each step's layers."""
        names = []
        for i, (outputs, kernel, *stride) in enumerate(steps, 1):
            name = f"{branch}_{i}" if len(steps) > 1 else branch
            kernels = {f"{name}a": kernel[0], f"{name}b": kernel[1]} if kernel is _FORK else {name: kernel}
            for key, shape in kernels.items():
                self.add_sublayer(key, _unit(inputs, outputs, shape, *stride))
            names.append(list(kernels))
            inputs = outputs
        return names

    def forward(self, x: Tensor) -> Tensor:
        outputs = []
        for branch in self._branches:
            ends = [x]
            for names in branch:
                ends = [self._sub_layers[name](ends[0]) for name in names]
            outputs += ends
        return concat(outputs, 1)


class InceptionA(_Module):
    """The module of the 35 by 35 grid."""

    def __init__(self, num_channels: int, pool_features: int) -> None:
        double: list[Step] = [(64, 1), (96, 3), (96, 3)]
        super().__init__(
            num_channels, pool_features, branch1x1=[(64, 1)], branch5x5=[(48, 1), (64, 5)], branch3x3dbl=double
        )


class InceptionB(_Module):
    """Reduces the grid from 35 to 17."""

    def __init__(self, num_channels: int) -> None:
        super().__init__(num_channels, 0, branch3x3=[(384, 3, 2)], branch3x3dbl=[(64, 1), (96, 3), (96, 3, 2)])


class InceptionC(_Module):
    """The module of the 17 by 17 grid, with 7 by 7 kernels factored into rows and columns."""

    def __init__(self, num_channels: int, channels_7x7: int) -> None:
        width = channels_7x7
        single: list[Step] = [(width, 1), (width, _ROW), (192, _COLUMN)]
        double: list[Step] = [(width, 1), (width, _COLUMN), (width, _ROW), (width, _COLUMN), (192, _ROW)]
        super().__init__(num_channels, 192, branch1x1=[(192, 1)], branch7x7=single, branch7x7dbl=double)


class InceptionD(_Module):
    """Reduces the grid from 17 to 8."""

    def __init__(self, num_channels: int) -> None:
        factored: list[Step] = [(192, 1), (192, _ROW), (192, _COLUMN), (192, 3, 2)]
        super().__init__(num_channels, 0, branch3x3=[(192, 1), (320, 3, 2)], branch7x7x3=factored)


class InceptionE(_Module):
    """The module of the 8 by 8 grid."""

    def __init__(self, num_channels: int) -> None:
        double: list[Step] = [(448, 1), (384, 3), (384, _FORK)]
        super().__init__(
            num_channels, 192, branch1x1=[(320, 1)], branch3x3=[(384, 1), (384, _FORK)], branch3x3dbl=double
        )


class InceptionV3(nn.Layer):
    """Eleven inception modules, then global pooling if `with_pool`, and a linear layer if there are classes."""

    def __init__(self, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__()
        self.num_classes, self.with_pool = num_classes, with_pool
        self.inception_stem = InceptionStem()
        self.inception_block_list = nn.LayerList([
            InceptionA(192, 32), InceptionA(256, 64), InceptionA(288, 64), InceptionB(288),
            *(InceptionC(768, width) for width in (128, 160, 160, 192)), InceptionD(768),
            InceptionE(1280), InceptionE(2048),
        ])  # fmt: skip
        if with_pool:
            self.avg_pool = nn.AdaptiveAvgPool2D(1)
        if num_classes > 0:
            self.dropout = nn.Dropout(0.2, mode="downscale_in_infer")
            self.fc = nn.Linear(2048, num_classes, uniform(2048))

    def forward(self, x: Tensor) -> Tensor:
        """Return logits or features."""
        for layer in self.inception_stem, *self.inception_block_list:
            x = layer(x)
        x = self.avg_pool(x) if self.with_pool else x
        return self.fc(self.dropout(x.reshape([-1, 2048]))) if self.num_classes > 0 else x


inception_v3 = named("inception_v3", InceptionV3)
