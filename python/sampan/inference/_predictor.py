"""A model that is prepared for inference, with its inputs and outputs."""

from __future__ import annotations

import copy
import operator
from collections.abc import Sequence
from typing import Any

from sampan import _C
from sampan._errors import describe, invalid
from sampan._placeholder import placeholder
from sampan.framework._model import as_inputs
from sampan.framework.mode import eager
from sampan.inference._config import Config
from sampan.inference._handle import Tensor
from sampan.tensor._convert import to_tensor


class Predictor:
    """Runs a model without Python's lock. Its handles hold one run's data, so each thread needs its own `clone`."""

    @eager
    def __init__(self, config: Config, /) -> None:
        if not isinstance(config, Config):
            raise invalid(f"a predictor is made from a Config, not from {describe(config)}", TypeError)
        model = config._open()
        summary = model.summary
        self._declared = summary.inputs, summary.outputs
        self._start(_C.Predictor(model, config._threads, config._device))

    def _start(self, core: _C.Predictor) -> None:
        self._core = core
        self._inputs = [Tensor(*variable, is_input=True) for variable in self._declared[0]]
        self._outputs = [Tensor(*variable, is_input=False) for variable in self._declared[1]]

    def clone(self) -> Predictor:
        """Return a predictor that shares this one's weights, and has handles of its own."""
        twin = copy.copy(self)
        twin._start(self._core.clone())
        return twin

    def get_input_names(self) -> list[str]:
        """List the inputs, in the model's order."""
        return [handle._name for handle in self._inputs]

    def get_output_names(self) -> list[str]:
        """List the outputs, in the model's order."""
        return [handle._name for handle in self._outputs]

    def get_input_handle(self, name: str, /) -> Tensor:
        """Return the input of this name."""
        return _find(self._inputs, name, "input")

    def get_output_handle(self, name: str, /) -> Tensor:
        """Return the output of this name."""
        return _find(self._outputs, name, "output")

    @eager
    def run(self, inputs: Sequence[Any] | None = None) -> list[_C.Tensor] | None:
        """Compute the output handles from the input handles. Given a list of the inputs, return a list of results."""
        # Their memory can serve this run, and if it fails, they cannot be taken for its results.
        for handle in self._outputs:
            handle._value = None
        results = self._core.run([each._for_run() for each in self._inputs] if inputs is None else self._own(inputs))
        if len(results) == len(self._outputs):
            for handle, result in zip(self._outputs, results, strict=True):
                handle._value = result
        elif inputs is None:
            raise NotImplementedError("(Unimplemented) run: no handle can hold a tensor array; use run([inputs])")
        return None if inputs is None else results

    def _own(self, inputs: Sequence[Any]) -> list[_C.Tensor]:
        if not isinstance(inputs, (list, tuple)):
            raise invalid(f"run: takes a list of tensors, not {describe(inputs)}", TypeError)
        tensors = as_inputs("run", inputs, self.get_input_names())
        return [to_tensor(handle._checked(x)) for handle, x in zip(self._inputs, tensors, strict=True)]

    def clear_intermediate_tensor(self) -> None:
        """Do nothing, as a run frees what it computes on the way."""

    def try_shrink_memory(self) -> int:
        """Return 0, the bytes freed. What the allocator keeps is bounded, and `device.empty_cache` gives it back."""
        return 0

    register_input_hook = placeholder("paddle.inference.Predictor.register_input_hook")
    register_output_hook = placeholder("paddle.inference.Predictor.register_output_hook")


def _find(handles: list[Tensor], name: str, kind: str) -> Tensor:
    for handle in handles:
        if handle._name == name:
            return handle
    raise RuntimeError(f"(NotFound) the model has no {kind} {name!r}, only {[handle._name for handle in handles]}")


def create_predictor(config: Config, /) -> Predictor:
    """Load a model and prepare it to run."""
    return Predictor(config)


class PredictorPool:
    """Predictors that share one model's weights, one for each thread."""

    def __init__(self, config: Config, size: int = 1, /) -> None:
        if operator.index(size) < 1:
            raise invalid(f"PredictorPool: the size must be at least 1, not {size}")
        first = Predictor(config)
        self._predictors = [first, *(first.clone() for _ in range(size - 1))]

    def retrieve(self, index: int, /) -> Predictor:
        """Return the predictor at a position."""
        if not 0 <= index < len(self._predictors):
            raise invalid(f"retrieve: the pool has {len(self._predictors)} predictors, and none at position {index}")
        return self._predictors[index]

    retrive = retrieve  # As Paddle 2 spells it.
