"""LAMB (You et al., 2020)."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from sampan._C import Tensor, ops
from sampan.nn.clip import ClipGradBase
from sampan.optimizer._checkpoint import State
from sampan.optimizer._composed import Composed, blend, multiply
from sampan.optimizer.lr import LRScheduler
from sampan.optimizer.optimizer import _Parameters


class Lamb(Composed):
    """Take AdamW's step, rescaled so that its length is `learning_rate` times that of the parameter.

    A parameter that does not decay, as when `exclude_from_weight_decay_fn(parameter)` holds, takes the step as it is,
    unless `always_adapt`.
    """

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        lamb_weight_decay: float = 0.01,
        beta1: float | Tensor = 0.9,
        beta2: float | Tensor = 0.999,
        epsilon: float | Tensor = 1e-6,
        parameters: _Parameters | None = None,
        grad_clip: ClipGradBase | None = None,
        exclude_from_weight_decay_fn: Callable[[Tensor], bool] | None = None,
        multi_precision: bool = False,
        always_adapt: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameters, None, grad_clip, name)
        self._set_options(beta1=beta1, beta2=beta2, epsilon=epsilon, lamb_weight_decay=lamb_weight_decay)
        self._exclude_from_weight_decay_fn = exclude_from_weight_decay_fn
        self._default_dict["exclude_from_weight_decay_fn"] = exclude_from_weight_decay_fn
        self._multi_precision, self.always_adapt = multi_precision, always_adapt

    def _create_accumulators(self, block: object, parameters: Sequence[Tensor]) -> None:
        for param in parameters:
            self._add_state(param, "moment1", "moment2")
            self._add_state(param, "beta1_pow_acc", value=float(self._beta1), shape=[1])
            self._add_state(param, "beta2_pow_acc", value=float(self._beta2), shape=[1])

    def _descent(self, param: Tensor, weight: Tensor, grad: Tensor, state: State, rate: float) -> tuple[Tensor, float]:
        power1, _ = multiply(state["beta1_pow_acc"], self._beta1)
        power2, _ = multiply(state["beta2_pow_acc"], self._beta2)
        mean = blend(state["moment1"], grad, self._beta1) / (1 - power1)
        squares = blend(state["moment2"], ops.square(grad), self._beta2) / (1 - power2)
        exclude = self._exclude_from_weight_decay_fn
        decay = 0.0 if exclude is not None and exclude(param) else float(self._lamb_weight_decay)
        step = mean / (ops.sqrt(squares) + float(self._epsilon)) + weight * decay
        if decay > 0 or self.always_adapt:
            weight_length, step_length = (math.sqrt(float(ops.squared_l2_norm(x))) for x in (weight, step))
            if weight_length > 0 and step_length > 0:
                rate *= weight_length / step_length
        return step, rate
