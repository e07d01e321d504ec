"""Adamax (Kingma and Ba, 2015)."""

from __future__ import annotations

from collections.abc import Sequence

from sampan._C import Tensor, ops
from sampan.nn.clip import ClipGradBase
from sampan.optimizer._checkpoint import State
from sampan.optimizer._composed import Composed, blend, multiply, store
from sampan.optimizer.lr import LRScheduler
from sampan.optimizer.optimizer import _Parameters, _WeightDecay


class Adamax(Composed):
    """Step by the running mean of the gradient over a fading maximum of its magnitude."""

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        beta1: float | Tensor = 0.9,
        beta2: float | Tensor = 0.999,
        epsilon: float | Tensor = 1e-8,
        parameters: _Parameters | None = None,
        weight_decay: _WeightDecay | None = None,
        grad_clip: ClipGradBase | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)
        self._set_options(beta1=beta1, beta2=beta2, epsilon=epsilon)

    def _create_accumulators(self, block: object, parameters: Sequence[Tensor]) -> None:
        for param in parameters:
            self._add_state(param, "moment", "inf_norm")
            self._add_state(param, "beta1_pow_acc", value=float(self._beta1), shape=[1])

    def _descent(self, param: Tensor, weight: Tensor, grad: Tensor, state: State, rate: float) -> tuple[Tensor, float]:
        faded = state["inf_norm"] * float(self._beta2) + float(self._epsilon)
        largest = store(state["inf_norm"], ops.maximum(ops.abs(grad), faded))
        power, _ = multiply(state["beta1_pow_acc"], self._beta1)
        return blend(state["moment"], grad, self._beta1) / largest, rate / (1 - power)
