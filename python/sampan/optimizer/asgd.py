"""The stochastic average gradient (Schmidt et al., 2017)."""

from __future__ import annotations

from collections.abc import Sequence

from sampan._C import Tensor
from sampan._errors import invalid
from sampan._types import dtype
from sampan.nn.clip import ClipGradBase
from sampan.optimizer._checkpoint import State
from sampan.optimizer._composed import Composed, store
from sampan.optimizer.lr import LRScheduler
from sampan.optimizer.optimizer import _Parameters, _WeightDecay


class ASGD(Composed):
    """Step by the mean of the last `batch_num` gradients, all of which it keeps."""

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        batch_num: int = 1,
        parameters: _Parameters | None = None,
        weight_decay: _WeightDecay | None = None,
        grad_clip: ClipGradBase | None = None,
        multi_precision: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)
        if batch_num is None or batch_num <= 0:
            raise invalid(f"ASGD: batch_num must be positive, but is {batch_num}")
        self._n, self._multi_precision = batch_num, multi_precision

    def _create_accumulators(self, block: object, parameters: Sequence[Tensor]) -> None:
        for param in parameters:
            self._add_state(param, "d")
            self._add_state(param, "y", shape=[self._n, *param.shape])
            self._add_accumulator("m", param, dtype.INT64, 0, [1])

    def _descent(self, param: Tensor, weight: Tensor, grad: Tensor, state: State, rate: float) -> tuple[Tensor, float]:
        steps = int(state["m"])
        oldest = state["y"][steps % self._n]
        total = store(state["d"], state["d"] - oldest + grad)
        store(oldest, grad)
        store(state["m"], state["m"] + 1)
        return total, rate / min(steps + 1, self._n)
