"""A model as a list of steps, to be cut into stages. One process has the only stage."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any

from sampan._errors import describe, invalid
from sampan.distributed._group import require_one
from sampan.distributed.fleet._random import drawing_from
from sampan.distributed.fleet._recompute import recompute
from sampan.framework.random import Generator
from sampan.nn import Layer, LayerDict

_FIRST_SEED = 1234


class LayerDesc:
    """A layer's class and arguments, so that only the stage that runs it builds it."""

    def __init__(self, layer_func_or_spec: type[Layer], *inputs: Any, **kwargs: Any) -> None:
        if not (isinstance(layer_func_or_spec, type) and issubclass(layer_func_or_spec, Layer)):
            raise invalid(f"LayerDesc: needs a subclass of Layer, not {describe(layer_func_or_spec)}", TypeError)
        self.layer_func, self.inputs, self.kwargs = layer_func_or_spec, inputs, kwargs

    def build_layer(self, **extra_kwargs: Any) -> Layer:
        """Return a new layer."""
        return self.layer_func(*self.inputs, **self.kwargs | extra_kwargs)


class SharedLayerDesc(LayerDesc):
    """Steps with the same `key` use one layer, each through `forward_func(layer, input)` if it has that."""

    def __init__(
        self,
        key: str,
        layer_func: type[Layer],
        forward_func: Callable[..., Any] | None = None,
        shared_weight_attr: str | list[str] = "weight",
        *inputs: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(layer_func, *inputs, **kwargs)
        self.layer_name, self.forward_func, self.shared_weight_attr = key, forward_func, shared_weight_attr


class PipelineLayer(Layer):
    """Runs layers, descriptions of layers and functions in turn, each on the result of the one before."""

    _stage_id = _start_pos = 0
    _num_stages = _num_virtual_pipeline_stages = 1

    def __init__(
        self,
        layers: Iterable[Any],
        num_stages: int | None = None,
        topology: Any = None,
        loss_fn: Any = None,
        seg_method: Any = "uniform",
        recompute_interval: int = 0,
        recompute_ctx: Any = None,
        num_virtual_pipeline_stages: int | None = None,
        use_cudagraph: bool = False,
        use_dualpipev: bool = False,
    ) -> None:
        super().__init__()
        require_one(num_stages or 1, "num_stages")
        require_one(num_virtual_pipeline_stages or 1, "num_virtual_pipeline_stages")
        self._layers_desc, self._topo, self._recompute_interval = list(layers), topology, recompute_interval
        self._loss_fn = loss_fn if isinstance(loss_fn, list) else [loss_fn]
        self.shared_layers = LayerDict()
        self.run_function = [self._build(index, step) for index, step in enumerate(self._layers_desc)]

    def _build(self, index: int, step: Any) -> Any:
        # A seed for each step makes its first weights the same however the stages are cut.
        with drawing_from(Generator().get_state()):
            Generator().manual_seed(_FIRST_SEED + index)
            return self._add(index, step)

    def _add(self, index: int, step: Any) -> Any:
        if isinstance(step, SharedLayerDesc):
            if step.layer_name not in self.shared_layers:
                self.shared_layers[step.layer_name] = step.build_layer()
            layer = self.shared_layers[step.layer_name]
            return functools.partial(step.forward_func, layer) if step.forward_func else layer
        step = step.build_layer() if isinstance(step, LayerDesc) else step
        return self.add_sublayer(str(index), step) if isinstance(step, Layer) else step

    def get_stage_from_index(self, layer_idx: int) -> int:
        """Return the stage that runs a step."""
        return self._stage_id

    def get_num_virtual_stages(self) -> int:
        """Return the number of stages in this process."""
        return self._num_virtual_pipeline_stages

    def forward_function(self, start: int, end: int) -> Callable[[Any], Any]:
        """Return the function that runs a range of the steps."""
        return lambda input: functools.reduce(lambda x, step: step(x), self.run_function[start:end], input)

    def forward(self, input: Any, chunk_id: int | None = None) -> Any:
        """Run the steps. With a `recompute_interval`, keep only the input of each run of that many."""
        count, interval = len(self.run_function), self._recompute_interval
        if interval <= 0:
            return self.forward_function(0, count)(input)
        for start in range(0, count, interval):
            input = recompute(self.forward_function(start, start + interval), input)
        return input
