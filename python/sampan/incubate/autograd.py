"""Derivatives of functions, rather than of tensors."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import sampan
from sampan._C import Tensor, ops
from sampan._compat import attributes_of
from sampan._errors import invalid
from sampan.utils import to_sequence

__all__ = ["Hessian", "Jacobian", "jvp", "vjp"]

__getattr__ = attributes_of(__name__)


def _separate(xs: Any) -> list[Tensor]:
    """Give each argument its own gradient, even if it has none or is passed twice."""
    return [x.detach().requires_grad_() if x.stop_gradient else x.clone() for x in to_sequence(xs)]


def _like(nest: Any, tensors: Sequence[Tensor]) -> Any:
    return tensors[0] if isinstance(nest, Tensor) else tuple(tensors)


def _weights(v: Any, tensors: Sequence[Tensor]) -> Sequence[Tensor]:
    weights = [sampan.ones_like(x) for x in tensors] if v is None else to_sequence(v)
    if (found := [list(x.shape) for x in weights]) != (wanted := [list(x.shape) for x in tensors]):
        raise invalid(f"v has the shapes {found}, and must have {wanted}", RuntimeError)
    return weights


def _pull(ys: Sequence[Tensor], xs: Sequence[Tensor], weights: Sequence[Tensor]) -> list[Tensor]:
    """Return gradients that can be differentiated, with zeros where there are none."""
    live = [(y, weight) for y, weight in zip(ys, weights, strict=True) if not y.stop_gradient]
    found = [None] * len(xs)
    if live:
        found = sampan.grad([y for y, _ in live], xs, [w for _, w in live], create_graph=True, allow_unused=True)
    return [sampan.zeros_like(x) if gradient is None else gradient for x, gradient in zip(xs, found, strict=True)]


@sampan.enable_grad()
def vjp(func: Callable[..., Any], xs: Any, v: Any = None) -> tuple[Any, Any]:
    """Return `func(*xs)`, and the product of `v`, or of ones, with its Jacobian."""
    inputs = _separate(xs)
    outputs = to_sequence(ys := func(*inputs))
    return ys, _like(xs, _pull(outputs, inputs, _weights(v, outputs)))


@sampan.enable_grad()
def jvp(func: Callable[..., Any], xs: Any, v: Any = None) -> tuple[Any, Any]:
    """Return `func(*xs)`, and the product of its Jacobian with `v`, or with ones."""
    inputs = _separate(xs)
    outputs = to_sequence(ys := func(*inputs))
    # A backward pass is linear in its weights, and its own backward pass is the forward product.
    probes = _separate([sampan.zeros_like(y) for y in outputs])
    return ys, _like(ys, _pull(_pull(outputs, inputs, probes), probes, _weights(v, inputs)))


class Jacobian:
    """The derivatives of all outputs of `func` by all inputs, `[outputs, inputs]`, or a batch of such matrices.

    Subscript it as a tensor. A row is computed when it is first needed.
    """

    @sampan.enable_grad()
    def __init__(self, func: Callable[..., Any], xs: Any, is_batched: bool = False) -> None:
        self._axis, self._xs = int(is_batched), _separate(xs)
        self._ys = self._joined(to_sequence(func(*self._xs)))
        self._rows: dict[int, Tensor] = {}

    def _joined(self, tensors: Sequence[Tensor]) -> Tensor:
        return ops.concat([ops.reshape(x, [*x.shape[: self._axis], -1]) for x in tensors], -1)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the whole."""
        return (*self._ys.shape, self._joined(self._xs).shape[-1])

    def _row(self, index: int) -> Tensor:
        if index not in self._rows:
            y = self._ys[..., index]
            self._rows[index] = self._joined(_pull([y], self._xs, _weights(None, [y])))
        return self._rows[index]

    @sampan.enable_grad()
    def __getitem__(self, indexes: Any) -> Tensor:
        parts = list(indexes) if isinstance(indexes, tuple) else [indexes]
        if not all(isinstance(part, (int, slice)) for part in parts):
            raise IndexError(f"{type(self).__name__} takes only integers and slices as subscripts, not {indexes!r}")
        parts += [slice(None)] * (self._axis + 1 - len(parts))
        rows = range(self._ys.shape[-1])[parts[self._axis]]
        parts[self._axis], rows = (0, [rows]) if isinstance(rows, int) else (slice(None), rows)
        return ops.stack([self._row(row) for row in rows], self._axis)[tuple(parts)]


class Hessian(Jacobian):
    """The second derivatives of a `func` that gives one number, or one for each sample of a batch."""

    def __init__(self, func: Callable[..., Any], xs: Any, is_batched: bool = False) -> None:
        def gradient(*inputs: Tensor) -> Tensor:
            first = Jacobian(func, inputs, is_batched)
            if first.shape[-2] != 1:
                raise invalid(f"Hessian: func must give one number, not {first.shape[-2]}", RuntimeError)
            return first[:]

        super().__init__(gradient, xs, is_batched)
