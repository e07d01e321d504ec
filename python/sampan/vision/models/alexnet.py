"""AlexNet (Krizhevsky et al., 2012)."""

from sampan import nn
from sampan._C import Tensor, ops
from sampan.vision.models._pretrained import model_urls as model_urls
from sampan.vision.models._pretrained import named
from sampan.vision.models._utils import uniform


def _conv(inputs: int, outputs: int) -> nn.Conv2D:
    start = uniform(inputs * 9)
    return nn.Conv2D(inputs, outputs, 3, padding=1, weight_attr=start, bias_attr=start)


def _pooled(inputs: int, outputs: int, kernel: int, stride: int, padding: int) -> nn.Layer:
    return ConvPoolLayer(inputs, outputs, kernel, stride, padding, (inputs * kernel**2) ** -0.5, act="relu")


class ConvPoolLayer(nn.Layer):
    """A convolution that starts within `stdv` of zero, ReLU if `act` is "relu", and overlapping pooling."""

    def __init__(
        self,
        input_channels: int,
        output_channels: int,
        filter_size: int,
        stride: int,
        padding: int,
        stdv: float,
        groups: int = 1,
        act: str | None = None,
    ) -> None:
        super().__init__()
        start = nn.initializer.Uniform(-stdv, stdv)
        self.relu = nn.ReLU() if act == "relu" else None
        self._conv = nn.Conv2D(
            input_channels, output_channels, filter_size, stride, padding, 1, groups, weight_attr=start, bias_attr=start
        )
        self._pool = nn.MaxPool2D(3, 2)

    def forward(self, inputs: Tensor) -> Tensor:
        """Return the pooled features."""
        x = self._conv(inputs)
        return self._pool(x if self.relu is None else self.relu(x))


class AlexNet(nn.Layer):
    """Classifies images of 224 by 224 pixels. With no classes, it gives features."""

    def __init__(self, num_classes: int = 1000) -> None:
        super().__init__()
        self.num_classes = num_classes
        self._conv1 = _pooled(3, 64, 11, 4, 2)
        self._conv2 = _pooled(64, 192, 5, 1, 2)
        self._conv3 = _conv(192, 384)
        self._conv4 = _conv(384, 256)
        self._conv5 = _pooled(256, 256, 3, 1, 1)
        if num_classes > 0:
            start = uniform(features := 256 * 6 * 6)
            self._drop1 = nn.Dropout(0.5, mode="downscale_in_infer")
            self._fc6 = nn.Linear(features, 4096, start, start)
            self._drop2 = nn.Dropout(0.5, mode="downscale_in_infer")
            self._fc7 = nn.Linear(4096, 4096, start, start)
            self._fc8 = nn.Linear(4096, num_classes, start, start)

    def forward(self, inputs: Tensor) -> Tensor:
        """Return logits or features."""
        x = self._conv2(self._conv1(inputs))
        x = self._conv5(ops.relu(self._conv4(ops.relu(self._conv3(x)))))
        if self.num_classes <= 0:
            return x
        x = ops.relu(self._fc6(self._drop1(x.flatten(1))))
        return self._fc8(ops.relu(self._fc7(self._drop2(x))))


alexnet = named("alexnet", AlexNet)
