"""The base of the optimizers whose steps are formulas over ops."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan._types import HALVES, dtype
from sampan.optimizer._checkpoint import State
from sampan.optimizer.optimizer import Optimizer


class Composed(Optimizer):
    """A subclass defines `_descent`."""

    if TYPE_CHECKING:
        # The options.
        def __getattr__(self, name: str) -> Any: ...

    def _set_options(self, **options: Any) -> None:
        """Keep the options that a group may override. Numbers are at least 0, and the betas below 1."""
        for name, value in options.items():
            limit = 1 if name.startswith("beta") else math.inf
            if value is None or not 0 <= float(value) < limit:
                raise invalid(f"{type(self).__name__}: {name} must be in [0, {limit}), but is {value}")
            setattr(self, f"_{name}", value)
        self._default_dict = options

    def _add_state(self, param: Tensor, *names: str, value: float = 0.0, shape: list[int] | None = None) -> None:
        for name in names:
            self._add_accumulator(name, param, dtype.FLOAT32 if param.dtype in HALVES else param.dtype, value, shape)

    def _update(
        self, param: Tensor, weight: Tensor, grad: Tensor, state: State, rate: float, grad_scale: float, l2: float
    ) -> None:
        if not weight._count:
            return
        if grad_scale != 1:
            grad = grad * grad_scale
        if l2:
            grad = grad + weight * l2
        ops.sgd_(weight, *self._descent(param, weight, grad, state, rate), 1.0, 0.0)

    def _descent(self, param: Tensor, weight: Tensor, grad: Tensor, state: State, rate: float) -> tuple[Tensor, float]:
        """Advance `state`, and return the two factors of what to subtract from `weight`."""
        raise NotImplementedError


def store(target: Tensor, value: Tensor) -> Tensor:
    ops.copy_(target, value)
    return target


def blend(mean: Tensor, sample: Tensor, decay: float | Tensor) -> Tensor:
    """Move a running mean towards `sample`."""
    return store(mean, mean * float(decay) + sample * (1 - float(decay)))


def multiply(product: Tensor, factor: float | Tensor) -> tuple[float, float]:
    """Extend a running product, which fills a tensor, and return it as it was and as it is."""
    first = ops.flatten(product, 0, -1)[0]
    before, after = float(first), first * float(factor)
    store(product, after)
    return before, float(after)
