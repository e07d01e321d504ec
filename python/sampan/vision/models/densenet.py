"""DenseNet (Huang et al., 2016)."""

from typing import Any

from sampan import concat, nn
from sampan._C import Tensor
from sampan.vision.models._pretrained import model_urls as model_urls
from sampan.vision.models._pretrained import named
from sampan.vision.models._utils import Chain, choose, uniform

# The growth rate, and the number of layers in each block.
_DEPTHS = {
    121: (32, [6, 12, 24, 16]),
    161: (48, [6, 12, 36, 24]),
    169: (32, [6, 12, 32, 32]),
    201: (32, [6, 12, 48, 32]),
    264: (32, [6, 12, 64, 48]),
}


class ConvBNLayer(Chain):
    """A convolution, then a norm and an activation."""

    def __init__(
        self,
        num_channels: int,
        num_filters: int,
        filter_size: int,
        stride: int = 1,
        pad: int = 0,
        groups: int = 1,
        act: str | None = "relu",
    ) -> None:
        super().__init__()
        self._conv = nn.Conv2D(num_channels, num_filters, filter_size, stride, pad, groups=groups, bias_attr=False)
        self._batch_norm = nn.BatchNorm(num_filters, act=act)


class BNACConvLayer(Chain):
    """A convolution that comes after its norm and activation."""

    def __init__(
        self,
        num_channels: int,
        num_filters: int,
        filter_size: int,
        stride: int = 1,
        pad: int = 0,
        groups: int = 1,
        act: str | None = "relu",
    ) -> None:
        super().__init__()
        self._batch_norm = nn.BatchNorm(num_channels, act=act)
        self._conv = nn.Conv2D(num_channels, num_filters, filter_size, stride, pad, groups=groups, bias_attr=False)


class DenseLayer(Chain):
    """Appends `growth_rate` channels to its input, through a bottleneck `bn_size` times as wide."""

    def __init__(self, num_channels: int, growth_rate: int, bn_size: int, dropout: float) -> None:
        super().__init__()
        self.bn_ac_func1 = BNACConvLayer(num_channels, bn_size * growth_rate, 1)
        self.bn_ac_func2 = BNACConvLayer(bn_size * growth_rate, growth_rate, 3, pad=1)
        if dropout:
            self.dropout_func = nn.Dropout(dropout, mode="downscale_in_infer")

    def forward(self, x: Tensor) -> Tensor:
        """Return the old channels and the new."""
        return concat([x, super().forward(x)], 1)


class DenseBlock(Chain):
    """Layers that each see the outputs of all before them."""

    def __init__(
        self,
        num_channels: int,
        num_layers: int,
        bn_size: int,
        growth_rate: int,
        dropout: float,
        name: str | None = None,
    ) -> None:
        super().__init__()
        for i in range(num_layers):
            layer = DenseLayer(num_channels + i * growth_rate, growth_rate, bn_size, dropout)
            self.add_sublayer(f"{name}_{i + 1}", layer)


class TransitionLayer(Chain):
    """Changes the number of channels, and halves the height and the width."""

    def __init__(self, num_channels: int, num_output_features: int) -> None:
        super().__init__()
        self.conv_ac_func = BNACConvLayer(num_channels, num_output_features, 1)
        self.pool2d_avg = nn.AvgPool2D(2, 2)


class DenseNet(nn.Layer):
    """Four dense blocks, then global pooling if `with_pool`, and a linear layer if there are classes."""

    def __init__(
        self, layers: int = 121, bn_size: int = 4, dropout: float = 0.0, num_classes: int = 1000, with_pool: bool = True
    ) -> None:
        super().__init__()
        self.num_classes, self.with_pool = num_classes, with_pool
        growth, self.block_config = choose(_DEPTHS, layers, "layers")
        self.conv1_func = ConvBNLayer(3, width := 2 * growth, 7, 2, 3)
        self.pool2d_max = nn.MaxPool2D(3, 2, 1)
        self.dense_block_func_list: list[Any] = []
        self.transition_func_list: list[Any] = []
        for stage, count in enumerate(self.block_config, 2):
            block = DenseBlock(width, count, bn_size, growth, dropout, f"conv{stage}")
            self.dense_block_func_list.append(self.add_sublayer(f"db_conv_{stage}", block))
            width += count * growth
            if stage < 5:
                transition = TransitionLayer(width, width // 2)
                self.transition_func_list.append(self.add_sublayer(f"tr_conv{stage}_blk", transition))
                width //= 2
        self.batch_norm = nn.BatchNorm(width, act="relu")
        if with_pool:
            self.pool2d_avg = nn.AdaptiveAvgPool2D(1)
        if num_classes > 0:
            self.out = nn.Linear(width, num_classes, uniform(width))

    def forward(self, input: Tensor) -> Tensor:
        """Return logits or features."""
        x = self.pool2d_max(self.conv1_func(input))
        for block, after in zip(self.dense_block_func_list, [*self.transition_func_list, self.batch_norm], strict=True):
            x = after(block(x))
        x = self.pool2d_avg(x) if self.with_pool else x
        return self.out(x.flatten(1)) if self.num_classes > 0 else x


densenet121, densenet161, densenet169, densenet201, densenet264 = (
    named(f"densenet{layers}", DenseNet, layers) for layers in _DEPTHS
)
