"""Matrices of first and second derivatives, whose rows are computed when they are first read."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

from sampan._C import Tensor, ops
from sampan._errors import describe
from sampan.autograd._backward import grad
from sampan.autograd._grad_mode import enable_grad


def _derivative(y: Tensor, x: Tensor) -> Tensor:
    """Return the gradient of the sum of `y`, which is zero if it does not depend on `x`."""
    found = None if y.stop_gradient or x.stop_gradient else grad(y, x, create_graph=True, allow_unused=True)[0]
    return ops.full(x.shape, 0, x.dtype) if found is None else found


class Jacobian:
    """The derivatives of `ys` by `xs`. A subscript computes just the rows that it needs; any other use, all of them.

    The shape is the batch's length, if there is a batch, then the lengths of `ys` and of `xs` if they are vectors.
    """

    def __init__(self, ys: Tensor, xs: Tensor, is_batched: bool = False) -> None:
        self._axis = int(is_batched)
        for name, x in (("ys", ys), ("xs", xs)):
            if not isinstance(x, Tensor) or x.ndim - self._axis not in (0, 1):
                found = f"shape {list(x.shape)}" if isinstance(x, Tensor) else describe(x)
                raise ValueError(f"(InvalidArgument) {name} must have rank {self._axis} or one more, but got {found}")
        if ys.shape[: self._axis] != xs.shape[: self._axis]:
            raise ValueError(f"(InvalidArgument) ys has a batch of {len(ys)}, and xs one of {len(xs)}")
        self._ys, self._xs = ys, xs
        self._rows: dict[int, Tensor] = {}
        self.shape = [*ys.shape, *xs.shape[self._axis :]]

    @enable_grad()
    def _row(self, index: int) -> Tensor:
        if index not in self._rows:
            self._rows[index] = _derivative(self._ys[..., index] if self._has_rows() else self._ys, self._xs)
        return self._rows[index]

    def _has_rows(self) -> bool:
        return self._ys.ndim > self._axis

    def __getitem__(self, key: Any) -> Tensor:
        from sampan.tensor.joining import stack

        if not self._has_rows():
            return self._row(0)[key]
        keys = [*(key if isinstance(key, tuple) else [key])]
        if not all(isinstance(item, (int, slice)) for item in keys):
            return self[:][key]
        keys += [slice(None)] * (self._axis + 1 - len(keys))
        wanted = range(self.shape[self._axis])[keys.pop(self._axis)]
        if isinstance(wanted, int):
            return self._row(wanted)[tuple(keys)]
        keys.insert(self._axis, slice(None))
        if not wanted:
            return ops.full([*self.shape[: self._axis], 0, *self.shape[self._axis + 1 :]], 0, self._xs.dtype)[(*keys,)]
        return stack([self._row(index) for index in wanted], self._axis)[tuple(keys)]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self[...], name)


def _on_whole(function: Callable[[Any, Any], Tensor]) -> Callable[[Jacobian, Any], Tensor]:
    return lambda self, other: function(self[...], other[...] if isinstance(other, Jacobian) else other)


for _name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul", "eq", "ne", "lt", "le", "gt", "ge"):
    setattr(Jacobian, f"__{_name}__", _on_whole(getattr(operator, _name)))


class Hessian(Jacobian):
    """The Jacobian of a gradient."""


def _each(function: Callable[[Tensor], Any], tensors: Tensor | Sequence[Tensor]) -> Any:
    return tuple(map(function, tensors)) if isinstance(tensors, (list, tuple)) else function(tensors)  # type: ignore[arg-type]


def _is_batched(batch_axis: int | None) -> bool:
    if batch_axis not in (None, 0):
        raise ValueError(f"(InvalidArgument) batch_axis must be None or 0, but got {batch_axis}")
    return batch_axis == 0


def jacobian(ys: Tensor | Sequence[Tensor], xs: Tensor | Sequence[Tensor], batch_axis: int | None = None) -> Any:
    """Return the Jacobian of each of `ys` by each of `xs`, in tuples where they are sequences."""
    batched = _is_batched(batch_axis)
    return _each(lambda y: _each(lambda x: Jacobian(y, x, batched), xs), ys)


@enable_grad()
def hessian(ys: Tensor, xs: Tensor | Sequence[Tensor], batch_axis: int | None = None) -> Any:
    """Return the second derivatives of a number, or of one for each sample, by each pair of `xs`."""
    batched = _is_batched(batch_axis)
    if ys.shape.numel() != ys.shape[: int(batched)].numel():
        raise ValueError(f"(InvalidArgument) hessian: ys must have one value for a sample, not shape {list(ys.shape)}")
    gradients = _each(lambda x: _derivative(ys, x), xs)
    return _each(lambda gradient: _each(lambda x: Hessian(gradient, x, batched), xs), gradients)
