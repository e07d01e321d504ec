"""Penalties on the size of weights, which an optimizer adds to their gradients."""

# ruff: noqa: D102 (each class's docstring describes its overrides)

from __future__ import annotations

from sampan._C import Tensor, ops

__all__ = ["L1Decay", "L2Decay"]


class WeightDecayRegularizer:
    """The base of regularizers."""

    def __call__(self, param: Tensor, grad: Tensor, block: object = None) -> Tensor:
        """Return what to add to the gradient of `param`."""
        raise NotImplementedError(f"{type(self).__name__} must define __call__")


class _Decay(WeightDecayRegularizer):
    def __init__(self, coeff: float = 0.0) -> None:
        self._coeff = float(coeff)

    def __str__(self) -> str:
        return f"{type(self).__name__}, coeff={self._coeff:f}"


class L1Decay(_Decay):
    """The penalty `coeff * sum(abs(w))`."""

    def __call__(self, param: Tensor, grad: Tensor, block: object = None) -> Tensor:
        return ops.sign(param) * self._coeff


class L2Decay(_Decay):
    """The penalty `coeff / 2 * sum(w ** 2)`."""

    def __call__(self, param: Tensor, grad: Tensor, block: object = None) -> Tensor:
        return param * self._coeff
