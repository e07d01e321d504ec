"""SqueezeNet (Iandola et al., 2016)."""

from sampan import concat, nn
from sampan._C import Tensor, ops
from sampan.vision.models._pretrained import model_urls as model_urls
from sampan.vision.models._pretrained import named
from sampan.vision.models._utils import choose

# The width, kernel and padding of the first convolution, and the modules that pooling follows.
_VERSIONS = {"1.0": (96, 7, 0, (3, 7)), "1.1": (64, 3, 1, (2, 4))}
_SQUEEZED = 16, 16, 32, 32, 48, 48, 64, 64


class MakeFireConv(nn.Layer):
    """A convolution and ReLU."""

    def __init__(self, input_channels: int, output_channels: int, filter_size: int, padding: int = 0) -> None:
        super().__init__()
        self._conv = nn.Conv2D(input_channels, output_channels, filter_size, padding=padding)

    def forward(self, x: Tensor) -> Tensor:
        """Return the rectified convolution."""
        return ops.relu(self._conv(x))


class MakeFire(nn.Layer):
    """Squeezes the channels, and expands them along two paths."""

    def __init__(
        self, input_channels: int, squeeze_channels: int, expand1x1_channels: int, expand3x3_channels: int
    ) -> None:
        super().__init__()
        self._conv = MakeFireConv(input_channels, squeeze_channels, 1)
        self._conv_path1 = MakeFireConv(squeeze_channels, expand1x1_channels, 1)
        self._conv_path2 = MakeFireConv(squeeze_channels, expand3x3_channels, 3, 1)

    def forward(self, inputs: Tensor) -> Tensor:
        """Return the channels of both paths."""
        x = self._conv(inputs)
        return concat([self._conv_path1(x), self._conv_path2(x)], 1)


class SqueezeNet(nn.Layer):
    """Eight fire modules, then a convolution to the classes if there are any, and global pooling if `with_pool`."""

    def __init__(self, version: str, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__()
        self.version, self.num_classes, self.with_pool = version, num_classes, with_pool
        width, kernel, padding, self._pooled = choose(_VERSIONS, version, "version")
        self._conv, self._pool = nn.Conv2D(3, width, kernel, 2, padding), nn.MaxPool2D(3, 2)
        for i, squeezed in enumerate(_SQUEEZED, 1):
            self.add_sublayer(f"_conv{i}", MakeFire(width, squeezed, 4 * squeezed, 4 * squeezed))
            width = 8 * squeezed
        self._drop = nn.Dropout(0.5, mode="downscale_in_infer")
        self._conv9 = nn.Conv2D(width, max(num_classes, 0), 1)
        if with_pool:
            self._avg_pool = nn.AdaptiveAvgPool2D(1)

    def forward(self, inputs: Tensor) -> Tensor:
        """Return scores or features."""
        x = self._pool(ops.relu(self._conv(inputs)))
        for i in range(1, len(_SQUEEZED) + 1):
            x = self._sub_layers[f"_conv{i}"](x)
            x = self._pool(x) if i in self._pooled else x
        x = self._conv9(self._drop(x)) if self.num_classes > 0 else x
        return self._avg_pool(ops.relu(x)).flatten(1) if self.with_pool else x


squeezenet1_0 = named("squeezenet1_0", SqueezeNet, "1.0")
squeezenet1_1 = named("squeezenet1_1", SqueezeNet, "1.1")
