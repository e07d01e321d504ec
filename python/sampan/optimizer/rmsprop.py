"""RMSProp (Hinton, 2012; centred by Graves, 2013)."""

from __future__ import annotations

from collections.abc import Sequence

from sampan._C import Tensor, ops
from sampan.nn.clip import ClipGradBase
from sampan.optimizer._checkpoint import State
from sampan.optimizer._composed import Composed, blend, store
from sampan.optimizer.lr import LRScheduler
from sampan.optimizer.optimizer import _Parameters, _WeightDecay


class RMSProp(Composed):
    """Divide the gradient by the root of its running mean square, or if `centered` of its running variance."""

    def __init__(
        self,
        learning_rate: float | LRScheduler,
        rho: float = 0.95,
        epsilon: float = 1e-6,
        momentum: float = 0.0,
        centered: bool = False,
        parameters: _Parameters | None = None,
        weight_decay: _WeightDecay | None = None,
        grad_clip: ClipGradBase | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)
        self._set_options(rho=rho, epsilon=epsilon, momentum=momentum, centered=centered)

    def _create_accumulators(self, block: object, parameters: Sequence[Tensor]) -> None:
        for param in parameters:
            self._add_state(param, "momentum", "mean_square", "mean_grad")

    def _descent(self, param: Tensor, weight: Tensor, grad: Tensor, state: State, rate: float) -> tuple[Tensor, float]:
        spread = blend(state["mean_square"], ops.square(grad), self._rho)
        if self._centered:
            # Rounding can take the variance of a steady gradient below 0.
            spread = ops.relu(spread - ops.square(blend(state["mean_grad"], grad, self._rho)))
        step = grad * ops.rsqrt(spread + self._epsilon) * rate
        return store(state["momentum"], state["momentum"] * self._momentum + step), 1.0
