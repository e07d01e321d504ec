"""NAdam (Dozat, 2016)."""

from __future__ import annotations

from collections.abc import Sequence

from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan.nn.clip import ClipGradBase
from sampan.optimizer._checkpoint import State
from sampan.optimizer._composed import Composed, blend, multiply
from sampan.optimizer.lr import LRScheduler
from sampan.optimizer.optimizer import _Parameters, _WeightDecay

_FADE = 0.96


class NAdam(Composed):
    """Adam with Nesterov's momentum, which rises from half of `beta1` at a pace that `momentum_decay` sets."""

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.002,
        beta1: float | Tensor = 0.9,
        beta2: float | Tensor = 0.999,
        epsilon: float | Tensor = 1e-8,
        momentum_decay: float = 0.004,
        parameters: _Parameters | None = None,
        weight_decay: _WeightDecay | None = None,
        grad_clip: ClipGradBase | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)
        if self.get_lr() < 0:
            raise invalid(f"NAdam: learning_rate must be at least 0, but is {self.get_lr()}")
        self._set_options(beta1=beta1, beta2=beta2, epsilon=epsilon, momentum_decay=momentum_decay)

    def _create_accumulators(self, block: object, parameters: Sequence[Tensor]) -> None:
        for param in parameters:
            self._add_state(param, "momentum_decay_pow", "beta2_pow", "mu_product", value=1.0)
            self._add_state(param, "moment1", "moment2")

    def _descent(self, param: Tensor, weight: Tensor, grad: Tensor, state: State, rate: float) -> tuple[Tensor, float]:
        _, faded = multiply(state["momentum_decay_pow"], _FADE)
        now, following = (float(self._beta1) * (1 - x**self._momentum_decay / 2) for x in (faded, faded * _FADE))
        _, product = multiply(state["mu_product"], now)
        _, power2 = multiply(state["beta2_pow"], self._beta2)
        mean = blend(state["moment1"], grad, self._beta1)
        ahead = mean * (following / (1 - product * following)) + grad * ((1 - now) / (1 - product))
        squares = blend(state["moment2"], ops.square(grad), self._beta2) / (1 - power2)
        return ahead / (ops.sqrt(squares) + float(self._epsilon)), rate
