"""RAdam (Liu et al., 2020)."""

from __future__ import annotations

import math
from collections.abc import Sequence

from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan._types import dtype
from sampan.nn.clip import ClipGradBase
from sampan.optimizer._checkpoint import State
from sampan.optimizer._composed import Composed, blend, multiply, store
from sampan.optimizer.lr import LRScheduler
from sampan.optimizer.optimizer import _Parameters, _WeightDecay


class RAdam(Composed):
    """Adam that trusts the mean square of the gradient only as far as it rests on enough steps."""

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
        if self.get_lr() < 0:
            raise invalid(f"RAdam: learning_rate must be at least 0, but is {self.get_lr()}")
        self._set_options(beta1=beta1, beta2=beta2, epsilon=epsilon)

    def _create_accumulators(self, block: object, parameters: Sequence[Tensor]) -> None:
        for param in parameters:
            self._add_state(param, "beta1_pow", "beta2_pow", "rho", value=1.0)
            self._add_state(param, "moment1", "moment2")

    def _descent(self, param: Tensor, weight: Tensor, grad: Tensor, state: State, rate: float) -> tuple[Tensor, float]:
        beta2 = float(self._beta2)
        _, power1 = multiply(state["beta1_pow"], self._beta1)
        _, power2 = multiply(state["beta2_pow"], beta2)
        mean = blend(state["moment1"], grad, self._beta1)
        squares = blend(state["moment2"], ops.square(grad), beta2)
        # The number of steps comes from the power, so that its rounding cancels in the difference below.
        shortfall = math.log(power2, beta2) * power2 / (1 - power2) if power2 > 0 else 0.0
        store(state["rho"], ops.full((), shortfall, dtype.FLOAT64))
        limit = 2 / (1 - beta2) - 1
        length = limit - 2 * shortfall
        rate /= 1 - power1
        if length <= 5:
            return mean, rate
        trust = (length - 4) * (length - 2) * limit / ((limit - 4) * (limit - 2) * length)
        return mean / (ops.sqrt(squares) + float(self._epsilon)), rate * math.sqrt(trust * (1 - power2))
