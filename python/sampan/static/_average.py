"""Moving averages of a program's parameters."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan._graph.host import host
from sampan.framework.mode import building_program, untraced
from sampan.static._program import default_main_program
from sampan.static._scope import global_scope
from sampan.static._variables import create_global_var
from sampan.utils import unique_name


class ExponentialMovingAverage:
    """Averages the parameters that the default program has so far, keeping a share `decay` in each run.

    `thres_steps`, usually the number of steps, lowers that to at most `(1 + thres_steps) / (10 + thres_steps)`.
    """

    def __init__(self, decay: float = 0.999, thres_steps: Tensor | None = None, name: str | None = None) -> None:
        if not building_program():
            raise invalid("ExponentialMovingAverage: it averages a program's parameters, in static mode", RuntimeError)
        if not 0 <= decay < 1:
            raise invalid(f"ExponentialMovingAverage: decay must be at least 0 and below 1, but is {decay}")
        self._decay, self._thres_steps = decay, thres_steps
        self._parameters = [p for p in default_main_program().all_parameters() if p.do_model_average is not False]

        def variable(key: str, shape: list[int], dtype: Any) -> Tensor:
            return create_global_var(shape, 0, dtype, True, name=unique_name.generate(f"{name or ''}{key}"))

        self._averages = [variable(f"{p.name}_ema", p.shape, p.dtype) for p in self._parameters]
        self._steps, self._last_decay = variable("ema_steps", [1], "int64"), variable("ema_decay", [1], "float64")
        self._originals: list[Tensor] = []

    def update(self) -> None:
        """Make each run of the default program end by moving the averages."""
        with default_main_program()._training_only():
            host(self._step, self._thres_steps, self._parameters, values_only=True)

    def _step(self, steps: Tensor | None, parameters: list[Tensor]) -> None:
        decay = self._decay if steps is None else min(self._decay, (1 + float(steps)) / (10 + float(steps)))
        for average, parameter in zip(self._averages, parameters, strict=True):
            ops.copy_(average, average * decay + parameter.detach() * (1 - decay))
        ops.copy_(self._steps, self._steps + 1)
        ops.copy_(self._last_decay, ops.full((), decay, self._last_decay.dtype))

    @contextlib.contextmanager
    def apply(self, executor: Any, need_restore: bool = True) -> Iterator[None]:
        """Give the parameters their averages, corrected for starting at 0, inside a block or until `restore`."""
        global_scope()._bind([*self._parameters, *self._averages, self._steps, self._last_decay])
        with untraced():
            self._originals = [ops.assign(parameter.detach()) for parameter in self._parameters]
            if steps := int(self._steps):
                for parameter, average in zip(self._parameters, self._averages, strict=True):
                    ops.copy_(parameter, average / (1 - float(self._last_decay) ** steps))
        try:
            yield
        finally:
            if need_restore:
                self.restore(executor)

    def restore(self, executor: Any) -> None:
        """Give the parameters the values that they had before the last `apply`."""
        global_scope()._store(dict(zip(self._parameters, self._originals, strict=False)))
