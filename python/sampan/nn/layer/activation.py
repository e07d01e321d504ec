"""Activations, as layers."""

from __future__ import annotations

from sampan._C import Tensor, ops
from sampan.nn.layer.layers import Layer, _settings

__all__ = ["LogSoftmax", "ReLU", "Sigmoid", "Softmax", "Tanh"]


class _Elementwise(Layer):
    def __init__(self, name: str | None = None) -> None:
        super().__init__()
        self._name = name

    def extra_repr(self) -> str:
        return _settings(name=self._name)


class _AlongAxis(Layer):
    def __init__(self, axis: int = -1, name: str | None = None) -> None:
        super().__init__()
        self._axis = axis
        self._name = name

    def extra_repr(self) -> str:
        return _settings(f"axis={self._axis}", name=self._name)


class ReLU(_Elementwise):
    """Replaces negative elements with 0."""

    def forward(self, x: Tensor) -> Tensor:
        """Return `max(x, 0)`."""
        return ops.relu(x)


class Sigmoid(_Elementwise):
    """Squeezes elements into the range from 0 to 1."""

    def forward(self, x: Tensor) -> Tensor:
        """Return `1 / (1 + exp(-x))`."""
        return ops.sigmoid(x)


class Tanh(_Elementwise):
    """Squeezes elements into the range from -1 to 1."""

    def forward(self, x: Tensor) -> Tensor:
        """Return the hyperbolic tangent of `x`."""
        return ops.tanh(x)


class Softmax(_AlongAxis):
    """Turns scores along `axis` into probabilities."""

    def forward(self, x: Tensor) -> Tensor:
        """Return `exp(x) / sum(exp(x))`."""
        return ops.softmax(x, self._axis)


class LogSoftmax(_AlongAxis):
    """Turns scores along `axis` into the logarithms of probabilities."""

    def forward(self, x: Tensor) -> Tensor:
        """Return `x - log(sum(exp(x)))`."""
        return ops.log_softmax(x, self._axis)
