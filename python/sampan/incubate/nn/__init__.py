"""Layers that Paddle fuses on GPUs."""

from __future__ import annotations

from typing import Any

from sampan._C import Tensor
from sampan._compat import attributes_of
from sampan.incubate.nn import functional
from sampan.nn.layer.layers import Layer, _settings

__all__ = ["FusedDropoutAdd", "FusedLinear"]

__getattr__ = attributes_of(__name__)


class FusedLinear(Layer):
    """As `nn.Linear`, but with `transpose_weight` the weight has the shape `[out_features, in_features]`."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        weight_attr: Any = None,
        bias_attr: Any = None,
        transpose_weight: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__()
        shape = [out_features, in_features] if transpose_weight else [in_features, out_features]
        self.weight = self.create_parameter(shape, attr=weight_attr)
        self.bias = self.create_parameter([out_features], attr=bias_attr, is_bias=True)
        self.transpose_weight, self.name = transpose_weight, name

    def forward(self, input: Tensor) -> Tensor:
        """Return `input @ weight + bias`."""
        return functional.fused_linear(input, self.weight, self.bias, self.transpose_weight)


class FusedDropoutAdd(Layer):
    """A dropout and a residual connection."""

    def __init__(self, p: float = 0.5, mode: str = "upscale_in_train", name: str | None = None) -> None:
        super().__init__()
        self.p, self.mode, self.name = p, mode, name

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        """Return `dropout(x) + y`."""
        return functional.fused_dropout_add(x, y, self.p, self.training, self.mode)

    def extra_repr(self) -> str:
        """Show the options."""
        return _settings(f"p={self.p}, mode={self.mode}", name=self.name)
