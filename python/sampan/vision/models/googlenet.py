"""GoogLeNet (Szegedy et al., 2014). As in Paddle's weights, only the outputs of whole modules are rectified."""

from sampan import concat, nn
from sampan._C import Tensor, ops
from sampan.vision.models._pretrained import model_urls as model_urls
from sampan.vision.models._pretrained import named
from sampan.vision.models._utils import Chain, uniform

# The widths of the 1 by 1 path, of both steps of the 3 by 3 and 5 by 5 paths, and of the pooling path.
_MODULES = {
    "3a": (64, 96, 128, 16, 32, 32),
    "3b": (128, 128, 192, 32, 96, 64),
    "4a": (192, 96, 208, 16, 48, 64),
    "4b": (160, 112, 224, 24, 64, 64),
    "4c": (128, 128, 256, 24, 64, 64),
    "4d": (112, 144, 288, 32, 64, 64),
    "4e": (256, 160, 320, 32, 128, 128),
    "5a": (256, 160, 320, 32, 128, 128),
    "5b": (384, 192, 384, 48, 128, 128),
}


class ConvLayer(Chain):
    """A padded convolution with no bias."""

    def __init__(self, num_channels: int, num_filters: int, filter_size: int, stride: int = 1, groups: int = 1) -> None:
        super().__init__()
        padding = (filter_size - 1) // 2
        self._conv = nn.Conv2D(num_channels, num_filters, filter_size, stride, padding, groups=groups, bias_attr=False)


class Inception(nn.Layer):
    """Four paths side by side. Their widths alone, and not `output_channels`, give that of the result."""

    def __init__(
        self,
        input_channels: int,
        output_channels: int,
        filter1: int,
        filter3R: int,
        filter3: int,
        filter5R: int,
        filter5: int,
        proj: int,
    ) -> None:
        super().__init__()
        self.width = filter1 + filter3 + filter5 + proj
        self._conv1 = ConvLayer(input_channels, filter1, 1)
        self._conv3r, self._conv3 = ConvLayer(input_channels, filter3R, 1), ConvLayer(filter3R, filter3, 3)
        self._conv5r, self._conv5 = ConvLayer(input_channels, filter5R, 1), ConvLayer(filter5R, filter5, 5)
        self._pool, self._convprj = nn.MaxPool2D(3, 1, 1), ConvLayer(input_channels, proj, 1)

    def forward(self, x: Tensor) -> Tensor:
        """Return the channels of all paths."""
        paths = self._conv1(x), self._conv3(self._conv3r(x)), self._conv5(self._conv5r(x)), self._convprj(self._pool(x))
        return ops.relu(concat(paths, 1))


class GoogLeNet(nn.Layer):
    """Nine inception modules, with a main output and two auxiliary ones."""

    def __init__(self, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__()
        self.num_classes, self.with_pool = num_classes, with_pool
        self._conv, self._pool = ConvLayer(3, 64, 7, 2), nn.MaxPool2D(3, 2)
        self._conv_1, self._conv_2 = ConvLayer(64, 64, 1), ConvLayer(64, width := 192, 3)
        for name, widths in _MODULES.items():
            self.add_sublayer(f"_ince{name}", module := Inception(width, width, *widths))
            width = module.width
        if with_pool:
            self._pool_5, self._pool_o1, self._pool_o2 = nn.AdaptiveAvgPool2D(1), nn.AvgPool2D(5, 3), nn.AvgPool2D(5, 3)
        if num_classes > 0:
            self._drop = nn.Dropout(0.4, mode="downscale_in_infer")
            self._fc_out = nn.Linear(1024, num_classes, uniform(1024 / 3))
            for i, inputs in (1, 512), (2, 528):
                self.add_sublayer(f"_conv_o{i}", ConvLayer(inputs, 128, 1))
                self.add_sublayer(f"_fc_o{i}", nn.Linear(1152, 1024, uniform(2048 / 3)))
                self.add_sublayer(f"_drop_o{i}", nn.Dropout(0.7, mode="downscale_in_infer"))
                self.add_sublayer(f"_out{i}", nn.Linear(1024, num_classes, uniform(1024 / 3)))

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the logits or features after the last module, after 4a and after 4d."""
        x = self._pool(self._conv_2(self._conv_1(self._pool(self._conv(inputs)))))
        early = self._ince4a(self._pool(self._ince3b(self._ince3a(x))))
        late = self._ince4d(self._ince4c(self._ince4b(early)))
        x = self._ince5b(self._ince5a(self._pool(self._ince4e(late))))
        if self.with_pool:
            x, early, late = self._pool_5(x), self._pool_o1(early), self._pool_o2(late)
        if self.num_classes > 0:
            x = self._fc_out(self._drop(x).flatten(1))
            early = self._out1(self._drop_o1(ops.relu(self._fc_o1(self._conv_o1(early).flatten(1)))))
            late = self._out2(self._drop_o2(self._fc_o2(self._conv_o2(late).flatten(1))))
        return x, early, late


googlenet = named("googlenet", GoogLeNet)
