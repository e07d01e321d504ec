"""Stochastic gradient descent, plain and with momentum."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan.nn.clip import ClipGradBase
from sampan.optimizer._checkpoint import MASTER, State
from sampan.optimizer.lr import LRScheduler
from sampan.optimizer.optimizer import Optimizer, _Fused, _Parameters, _WeightDecay


class SGD(Optimizer):
    """Move each parameter by `-learning_rate * gradient`.

    With `multi_precision`, here as in the other optimizers, a float32 copy of each half parameter takes the steps.
    """

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        parameters: _Parameters | None = None,
        weight_decay: _WeightDecay | None = None,
        grad_clip: ClipGradBase | None = None,
        multi_precision: bool = False,
        name: str | None = None,
    ) -> None:
        if learning_rate is None:
            raise invalid("SGD: learning_rate is None")
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)
        self._multi_precision = multi_precision

    def _update(
        self, param: Tensor, weight: Tensor, grad: Tensor, state: State, rate: float, grad_scale: float, l2: float
    ) -> None:
        ops.sgd_(weight, grad, rate, grad_scale, l2)

    def _as_fused(self) -> _Fused:
        return "sgd_", (), (), 1.0, None


class Momentum(Optimizer):
    """Move each parameter against a velocity, `velocity * momentum + gradient * rescale_grad`.

    Updates are always fused, whatever `use_multi_tensor` says.
    """

    _velocity_acc_str = "velocity"

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        momentum: float = 0.9,
        parameters: _Parameters | None = None,
        use_nesterov: bool = False,
        weight_decay: _WeightDecay | None = None,
        grad_clip: ClipGradBase | None = None,
        multi_precision: bool = False,
        rescale_grad: float = 1.0,
        use_multi_tensor: bool = False,
        name: str | None = None,
    ) -> None:
        if learning_rate is None or momentum is None:
            raise invalid(f"Momentum: learning_rate is {learning_rate} and momentum is {momentum}; both must be set")
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)
        self._momentum = momentum
        self._use_nesterov = use_nesterov
        self._rescale_grad = rescale_grad
        self._multi_precision = multi_precision
        self._default_dict = {"momentum": momentum, "use_nesterov": use_nesterov, "rescale_grad": rescale_grad}

    def _add_param_group(self, param_group: dict[str, Any]) -> None:
        # Only for this optimizer does Paddle take a group's None to mean no decay, rather than the default.
        if param_group.get("weight_decay", 0.0) is None:
            param_group["weight_decay"] = 0.0
        super()._add_param_group(param_group)

    def _create_accumulators(self, block: object, parameters: Sequence[Tensor]) -> None:
        for param in parameters:
            self._add_accumulator("velocity", param, self._state[param].get(MASTER, param).dtype)

    def _update(
        self, param: Tensor, weight: Tensor, grad: Tensor, state: State, rate: float, grad_scale: float, l2: float
    ) -> None:
        grad_scale *= self._rescale_grad
        ops.momentum_(weight, grad, state["velocity"], rate, self._momentum, bool(self._use_nesterov), grad_scale, l2)

    def _as_fused(self) -> _Fused:
        return "momentum_", ("velocity",), (self._momentum, bool(self._use_nesterov)), self._rescale_grad, None
