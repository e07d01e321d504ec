"""Rprop (Riedmiller and Braun, 1993)."""

from __future__ import annotations

from collections.abc import Sequence

from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan.nn.clip import ClipGradBase
from sampan.optimizer._checkpoint import State
from sampan.optimizer._composed import Composed, store
from sampan.optimizer.optimizer import _Parameters
from sampan.tensor.math import _fill_where


class Rprop(Composed):
    """Step against the gradient's sign, by an amount for each element that starts as `learning_rate`. For full batches.

    The amount is multiplied by `etas[1]` while the sign holds and by `etas[0]` when it flips, within the given range.
    """

    def __init__(
        self,
        learning_rate: float = 0.001,
        learning_rate_range: tuple[float, float] = (1e-5, 50),
        parameters: _Parameters | None = None,
        etas: tuple[float, float] = (0.5, 1.2),
        grad_clip: ClipGradBase | None = None,
        multi_precision: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameters, None, grad_clip, name)
        if not 0 < learning_rate_range[0] <= learning_rate <= learning_rate_range[1]:
            raise invalid(f"Rprop: the range {learning_rate_range} must be positive and hold the rate, {learning_rate}")
        if not 0 < etas[0] < 1 < etas[1]:
            raise invalid(f"Rprop: the first of etas must be between 0 and 1 and the second above 1, not {etas}")
        self._initial_learning_rate, self._learning_rate_range, self._etas = learning_rate, learning_rate_range, etas
        self._multi_precision = multi_precision

    def _create_accumulators(self, block: object, parameters: Sequence[Tensor]) -> None:
        for param in parameters:
            self._add_state(param, "prevs")
            self._add_state(param, "learning_rates", value=self._initial_learning_rate)

    def _descent(self, param: Tensor, weight: Tensor, grad: Tensor, state: State, rate: float) -> tuple[Tensor, float]:
        agreement = ops.sign(grad) * ops.sign(state["prevs"])
        flipped, rates = agreement < 0, state["learning_rates"]
        changed = ops.where(flipped, rates * self._etas[0], ops.where(agreement > 0, rates * self._etas[1], rates))
        store(rates, ops.clip(changed, *self._learning_rate_range))
        return ops.sign(store(state["prevs"], _fill_where(flipped, 0, grad))) * rates, 1.0
