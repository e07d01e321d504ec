"""Optimizers that average the weights that another one visits."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from sampan._C import Tensor, is_tracing, ops
from sampan._compat import attributes_of
from sampan._errors import describe, invalid
from sampan._types import dtype
from sampan.autograd import no_grad
from sampan.optimizer import LBFGS, Optimizer
from sampan.optimizer._checkpoint import MASTER, State
from sampan.optimizer._composed import Composed, blend, store
from sampan.optimizer.optimizer import _Parameters, _with_gradients

__all__ = ["LBFGS", "LookAhead", "ModelAverage"]

__getattr__ = attributes_of(__name__)

# How many weights `sum_1` takes before it is emptied into `sum_2`, which keeps rounding small.
_BATCH = 16384
_COUNTS = "num_accumulates", "old_num_accumulates", "num_updates"


class LookAhead(Optimizer):
    """Every `k` steps of `inner_optimizer`, keep only the share `alpha` of the way that they went (Zhang et al., 2019).

    The inner optimizer's state is not part of this one's.
    """

    def __init__(self, inner_optimizer: Optimizer, alpha: float = 0.5, k: int = 5, name: str | None = None) -> None:
        if not (isinstance(inner_optimizer, Optimizer) and 0 <= alpha <= 1 and isinstance(k, int) and k > 0):
            raise invalid(
                "LookAhead: takes an optimizer, alpha from 0 to 1 and a positive integer k, "
                f"not {describe(inner_optimizer)}, {alpha} and {k}",
                AssertionError,
            )
        super().__init__(float(alpha), inner_optimizer._parameters(), None, None, name)
        self.inner_optimizer, self.alpha, self.k = inner_optimizer, alpha, k
        self._steps = 0

    def _create_accumulators(self, block: object, parameters: Sequence[Tensor]) -> None:
        for param in parameters:
            slow = self._add_accumulator("slow", param)
            if not self._restoring:
                store(slow, param)

    def _pull_back(self, params: list[Tensor]) -> None:
        self._steps += 1
        if new := [param for param in params if param not in self._state]:
            self._start(new)
        # A program has its state from the start, but the slow weights begin after the first step.
        for param in params if self._steps == 1 and self.inner_optimizer._rate_variable is not None else ():
            store(self._state[param]["slow"], param)
        for param in params if self._steps % self.k == 0 else ():
            store(param, blend(self._state[param]["slow"], param, 1 - self.alpha))
            if (master := self.inner_optimizer._state.get(param, {}).get(MASTER)) is not None:
                store(master, param)

    @no_grad()
    def step(self) -> None:
        """Let the inner optimizer step, and pull the weights back if it is time."""
        self.inner_optimizer.step()
        self._pull_back([param for param, _ in _with_gradients(self._parameters())])

    @no_grad()
    def apply_gradients(self, params_grads: Iterable[tuple[Tensor, Tensor | None]]) -> list[Any]:
        """Do as `step`, by the gradients given."""
        if is_tracing():
            return self._append_update(params_grads)
        pairs = [(param, grad) for param, grad in params_grads if grad is not None]
        self.inner_optimizer.apply_gradients(pairs)
        self._pull_back([param for param, _ in pairs])
        return []


class ModelAverage(Composed):
    """Keeps the mean of the weights over the present window of steps and the one before it. It trains nothing.

    A window closes at `average_window_rate` times the steps so far, but within the two limits.
    """

    def __init__(
        self,
        average_window_rate: float,
        parameters: _Parameters | None = None,
        min_average_window: int = 10000,
        max_average_window: int = 10000,
        name: str | None = None,
    ) -> None:
        super().__init__(0.0, parameters, None, None, name)
        if min_average_window > max_average_window:
            raise invalid(f"ModelAverage: no window is from {min_average_window} to {max_average_window} steps long")
        self.average_window = average_window_rate
        self.min_average_window, self.max_average_window = min_average_window, max_average_window

    def _create_accumulators(self, block: object, parameters: Sequence[Tensor]) -> None:
        for param in parameters:
            self._add_state(param, "sum_1", "sum_2", "sum_3", "restore")
            for name in _COUNTS:
                self._add_accumulator(name, param, dtype.INT64, 0, [1])

    def _update(
        self, param: Tensor, weight: Tensor, grad: Tensor, state: State, rate: float, grad_scale: float, l2: float
    ) -> None:
        count, closed, steps = (int(state[name]) for name in _COUNTS)
        count, steps = count + 1, steps + 1
        recent, earlier, zero = state["sum_1"] + weight, state["sum_2"], ops.full((), 0, weight.dtype)
        if count >= max(self.min_average_window, min(self.max_average_window, int(steps * self.average_window))):
            store(state["sum_3"], recent + earlier)
            recent, earlier, count, closed = zero, zero, 0, count
        elif steps % _BATCH == 0:
            recent, earlier = zero, recent + earlier
        store(state["sum_1"], recent)
        store(state["sum_2"], earlier)
        for name, value in zip(_COUNTS, (count, closed, steps), strict=True):
            store(state[name], ops.full((), value, dtype.INT64))

    @contextlib.contextmanager
    def apply(self, executor: object = None, need_restore: bool = True) -> Iterator[None]:
        """Give the parameters their mean values, until the block ends or, without `need_restore`, until `restore`."""
        for param, state in self._state.items():
            store(state["restore"], param)
            count = int(state["num_accumulates"]) + int(state["old_num_accumulates"])
            store(param, (state["sum_1"] + state["sum_2"] + state["sum_3"]) / count)
        try:
            yield
        finally:
            if need_restore:
                self.restore()

    def restore(self, executor: object = None) -> None:
        """Give the parameters the values that they had before the last `apply`."""
        for param, state in self._state.items():
            store(param, state["restore"])
