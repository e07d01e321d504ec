"""AlexNet (Krizhevsky et al., 2012)."""

from sampan import nn
from sampan._C import Tensor, ops
from sampan.vision.models._pretrained import model_urls as model_urls
from sampan.vision.models._pretrained import named
from sampan.vision.models._utils import uniform


def _conv(inputs: int, outputs: int, kernel: int, stride: int = 1, padding: int = 1) -> nn.Conv2D:
    start = uniform(inputs * kernel**2)
    return nn.Conv2D(inputs, outputs, kernel, stride, padding, weight_attr=start, bias_attr=start)


class ConvPoolLayer(nn.Layer):
    """A convolution, ReLU and overlapping pooling."""

    def __init__(self, conv: nn.Conv2D) -> None:
        super().__init__()
        self.relu, self._conv, self._pool = nn.ReLU(), conv, nn.MaxPool2D(3, 2)

    def forward(self, inputs: Tensor) -> Tensor:
        """Return the pooled features."""
        return self._pool(self.relu(self._conv(inputs)))


class AlexNet(nn.Layer):
    """Classifies images of 224 by 224 pixels. With no classes, it gives features."""

    def __init__(self, num_classes: int = 1000) -> None:
        super().__init__()
        self.num_classes = num_classes
        self._conv1 = ConvPoolLayer(_conv(3, 64, 11, 4, 2))
        self._conv2 = ConvPoolLayer(_conv(64, 192, 5, 1, 2))
        self._conv3 = _conv(192, 384, 3)
        self._conv4 = _conv(384, 256, 3)
        self._conv5 = ConvPoolLayer(_conv(256, 256, 3))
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
