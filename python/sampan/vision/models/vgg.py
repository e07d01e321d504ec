"""VGG (Simonyan and Zisserman, 2014)."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from sampan import nn
from sampan._C import Tensor
from sampan.vision.models._pretrained import model_urls as model_urls
from sampan.vision.models._pretrained import with_weights

_WIDTHS = 64, 128, 256, 512, 512
_DEPTHS = {"A": (1, 1, 2, 2, 2), "B": (2, 2, 2, 2, 2), "D": (2, 2, 3, 3, 3), "E": (2, 2, 4, 4, 4)}

# The paper's columns: a number is the width of a convolution, and "M" is pooling.
cfgs: dict[str, list[Any]] = {
    column: [step for width, depth in zip(_WIDTHS, depths, strict=True) for step in (*[width] * depth, "M")]
    for column, depths in _DEPTHS.items()
}


def make_layers(cfg: Sequence[Any], batch_norm: bool = False) -> nn.Sequential:
    """Return the convolutional part that a list such as those in `cfgs` describes."""
    layers: list[nn.Layer] = []
    channels = 3
    for step in cfg:
        if step == "M":
            layers.append(nn.MaxPool2D(2, 2))
        else:
            layers += (
                nn.Conv2D(channels, step, 3, padding=1),
                *([nn.BatchNorm2D(step)] if batch_norm else []),
                nn.ReLU(),
            )
            channels = step
    return nn.Sequential(*layers)


class VGG(nn.Layer):
    """`features`, pooling to 7 by 7 if `with_pool`, and three linear layers if there are classes."""

    def __init__(self, features: nn.Layer, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__()
        self.features, self.num_classes, self.with_pool = features, num_classes, with_pool
        if with_pool:
            self.avgpool = nn.AdaptiveAvgPool2D((7, 7))
        if num_classes > 0:
            self.classifier = nn.Sequential(
                nn.Linear(512 * 7 * 7, 4096), nn.ReLU(), nn.Dropout(),
                nn.Linear(4096, 4096), nn.ReLU(), nn.Dropout(),
                nn.Linear(4096, num_classes),
            )  # fmt: skip

    def forward(self, x: Tensor) -> Tensor:
        """Return logits or features."""
        x = self.features(x)
        x = self.avgpool(x) if self.with_pool else x
        return self.classifier(x.flatten(1)) if self.num_classes > 0 else x


def _named(name: str, column: str) -> Callable[..., VGG]:
    def make(pretrained: bool = False, batch_norm: bool = False, **kwargs: Any) -> VGG:
        """Return a VGG, trained on ImageNet if `pretrained`. `kwargs` go to the class."""
        network = VGG(make_layers(cfgs[column], batch_norm), **kwargs)
        return with_weights(network, f"{name}_bn" if batch_norm else name, pretrained)

    make.__name__ = make.__qualname__ = name
    return make


vgg11, vgg13, vgg16, vgg19 = map(_named, ("vgg11", "vgg13", "vgg16", "vgg19"), "ABDE")
