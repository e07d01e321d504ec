"""Adadelta (Zeiler, 2012)."""

from __future__ import annotations

from collections.abc import Sequence

from sampan._C import Tensor, ops
from sampan.nn.clip import ClipGradBase
from sampan.optimizer._checkpoint import State
from sampan.optimizer._composed import Composed, blend
from sampan.optimizer.lr import LRScheduler
from sampan.optimizer.optimizer import _Parameters, _WeightDecay


class Adadelta(Composed):
    """Scale the gradient by the running root mean square of past steps over that of past gradients."""

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        epsilon: float = 1e-6,
        rho: float = 0.95,
        parameters: _Parameters | None = None,
        weight_decay: _WeightDecay | None = None,
        grad_clip: ClipGradBase | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)
        self._set_options(epsilon=epsilon, rho=rho)

    def _create_accumulators(self, block: object, parameters: Sequence[Tensor]) -> None:
        for param in parameters:
            self._add_state(param, "_avg_squared_grad", "_avg_squared_update")

    def _descent(self, param: Tensor, weight: Tensor, grad: Tensor, state: State, rate: float) -> tuple[Tensor, float]:
        squares = blend(state["_avg_squared_grad"], ops.square(grad), self._rho)
        step = grad * ops.sqrt((state["_avg_squared_update"] + self._epsilon) / (squares + self._epsilon))
        blend(state["_avg_squared_update"], ops.square(step), self._rho)
        return step, rate
