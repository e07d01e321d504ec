"""Activations."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sampan._C import Tensor, ops
from sampan.tensor._define import aliases, in_place, into
from sampan.tensor._generated import sigmoid, tanh, tanh_

if TYPE_CHECKING:
    from sampan._typing import DTypeLike

__all__ = ["log_softmax", "relu", "relu_", "sigmoid", "softmax", "softmax_", "tanh", "tanh_"]


def relu(x: Tensor, name: str | None = None) -> Tensor:
    """Replace negative elements with 0."""
    return ops.relu(x)


def relu_(x: Tensor, name: str | None = None) -> Tensor:
    """Do `relu` in place, and return `x`."""
    ops.relu_(x)
    return x


@aliases(x="input", axis="dim")
def softmax(
    x: Tensor, axis: int = -1, dtype: DTypeLike | None = None, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """Turn scores along `axis` into probabilities, after converting them to `dtype`."""
    return into(out, ops.softmax(x if dtype is None else x.astype(dtype), axis))


softmax_ = in_place(softmax)


def log_softmax(x: Tensor, axis: int = -1, dtype: DTypeLike | None = None, name: str | None = None) -> Tensor:
    """Turn scores along `axis` into the logarithms of probabilities, after converting them to `dtype`."""
    return ops.log_softmax(x if dtype is None else x.astype(dtype), axis)
