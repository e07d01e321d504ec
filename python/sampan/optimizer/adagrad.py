"""Adagrad (Duchi et al., 2011)."""

from __future__ import annotations

from collections.abc import Sequence

from sampan._C import Tensor, ops
from sampan.nn.clip import ClipGradBase
from sampan.optimizer._checkpoint import State
from sampan.optimizer._composed import Composed, store
from sampan.optimizer.lr import LRScheduler
from sampan.optimizer.optimizer import _Parameters, _WeightDecay


class Adagrad(Composed):
    """Divide the gradient by the root of the sum of its squares so far."""

    def __init__(
        self,
        learning_rate: float | LRScheduler,
        epsilon: float = 1e-6,
        parameters: _Parameters | None = None,
        weight_decay: _WeightDecay | None = None,
        grad_clip: ClipGradBase | None = None,
        name: str | None = None,
        initial_accumulator_value: float = 0.0,
    ) -> None:
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)
        self._set_options(epsilon=epsilon, initial_accumulator_value=initial_accumulator_value)

    @property
    def initial_accumulator_value(self) -> float:
        """What the sums start from."""
        return self._initial_accumulator_value

    def _create_accumulators(self, block: object, parameters: Sequence[Tensor]) -> None:
        for param in parameters:
            self._add_state(param, "moment", value=self._initial_accumulator_value)

    def _descent(self, param: Tensor, weight: Tensor, grad: Tensor, state: State, rate: float) -> tuple[Tensor, float]:
        squares = store(state["moment"], state["moment"] + ops.square(grad))
        return grad / (ops.sqrt(squares) + self._epsilon), rate
