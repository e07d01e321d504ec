"""What the networks have in common."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Mapping
from typing import Any, TypeVar

from sampan import nn
from sampan._C import Tensor

T = TypeVar("T")


def _make_divisible(v: float, divisor: int = 8, min_value: int | None = None) -> int:
    """Round a number of channels to a multiple of `divisor`, losing at most a tenth."""
    rounded = max(divisor if min_value is None else min_value, int(v + divisor / 2) // divisor * divisor)
    return rounded + divisor if rounded < 0.9 * v else rounded


def uniform(fan_in: float) -> Any:
    """Return the initializer that draws from within 1 / sqrt(fan_in) of zero."""
    return nn.initializer.Uniform(-(fan_in**-0.5), fan_in**-0.5)


def choose(table: Mapping[Any, T], key: object, what: str, kind: type[Exception] = AssertionError) -> T:
    """Return the configuration that an argument selects."""
    if key not in table:
        raise kind(f"(InvalidArgument) {what} must be one of {list(table)}, but got {key!r}")
    return table[key]


class Chain(nn.Layer):
    """Applies its sublayers in the order in which they were set."""

    def forward(self, x: Tensor) -> Tensor:
        """Return the output of the last sublayer."""
        for layer in self._sub_layers.values():
            x = layer(x)
        return x


class IntermediateLayerGetter(nn.LayerDict):
    """Applies a model's children in order, and collects the outputs of those that `return_layers` renames."""

    def __init__(self, model: nn.Layer, return_layers: Mapping[str, str]) -> None:
        children = list(model.named_children())
        names = [name for name, _ in children]
        if missing := set(return_layers) - set(names):
            raise ValueError(f"(InvalidArgument) the model has no children called {sorted(missing)}")
        super().__init__(children[: max(map(names.index, return_layers), default=0) + 1])
        self.return_layers = return_layers

    def forward(self, x: Tensor) -> OrderedDict[str, Tensor]:
        """Return the chosen outputs under their new names."""
        outputs = OrderedDict()
        for name, layer in self.items():
            x = layer(x.flatten(1) if name == "fc" or (name == "classifier" and x.ndim == 4) else x)
            if name in self.return_layers:
                outputs[self.return_layers[name]] = x
        return outputs
