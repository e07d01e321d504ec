"""Dividing a model that was written for one device, by a plan for each of its layers."""

from __future__ import annotations

import dataclasses
import enum
import re
import types
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from sampan._C import Tensor
from sampan._errors import invalid
from sampan.distributed._group import require_one
from sampan.distributed._mesh import ProcessMesh, Replicate, Shard, get_mesh, require_local
from sampan.distributed._placed import lay
from sampan.nn import Layer


class PlanBase:
    """What to do to a layer. A plan that only splits its activations leaves one process nothing to do."""

    def apply(self, layer: Layer, process_mesh: ProcessMesh, shard_param_list: Sequence[str] | None = None) -> None:
        """Change `layer`, or only the parameters that are named."""


class _WeightPlan(PlanBase):
    _axes: Mapping[str, int]

    def apply(self, layer: Layer, process_mesh: ProcessMesh, shard_param_list: Sequence[str] | None = None) -> None:
        for name in shard_param_list or self._axes:
            if name in self._axes and (parameter := getattr(layer, name, None)) is not None:
                split = Shard(self._axes[name])
                lay(parameter, process_mesh, [split if dim == "mp" else Replicate() for dim in process_mesh.dim_names])


@dataclasses.dataclass
class ColWiseParallel(_WeightPlan):
    """Split the columns of a weight, and the bias."""

    gather_output: bool = False
    _axes = types.MappingProxyType({"weight": 1, "bias": 0})


@dataclasses.dataclass
class RowWiseParallel(_WeightPlan):
    """Split the rows of a weight."""

    is_input_parallel: bool = True
    _axes = types.MappingProxyType({"weight": 0})


@dataclasses.dataclass
class PrepareLayerInput(PlanBase):
    """Give the layer the hook that `fn(process_mesh=...)` returns, to run before it."""

    fn: Callable[..., Any] | None = None
    _register = staticmethod(Layer.register_forward_pre_hook)

    def apply(self, layer: Layer, process_mesh: ProcessMesh, shard_param_list: Sequence[str] | None = None) -> None:
        """Register the hook."""
        if self.fn:
            self._register(layer, self.fn(process_mesh=process_mesh))


class PrepareLayerOutput(PrepareLayerInput):
    """As `PrepareLayerInput`, to run after the layer."""

    _register = staticmethod(Layer.register_forward_post_hook)


def _swapped(value: Any) -> Any:
    """Swap the axes of batch and sequence, in a tensor or in the first of several."""
    return value.swapaxes(0, 1) if isinstance(value, Tensor) else (_swapped(value[0]), *value[1:])


@dataclasses.dataclass
class _Boundary(PlanBase):
    need_transpose: bool = True
    _before = _after = False

    def apply(self, layer: Layer, process_mesh: ProcessMesh, shard_param_list: Sequence[str] | None = None) -> None:
        if self.need_transpose and self._before:
            layer.register_forward_pre_hook(lambda _, inputs: _swapped(inputs))
        if self.need_transpose and self._after:
            layer.register_forward_post_hook(lambda _, inputs, outputs: _swapped(outputs))


class SequenceParallelBegin(_Boundary):
    """Split the sequence from this layer's output on. `need_transpose` moves that axis to the front."""

    _after = True


class SequenceParallelEnd(_Boundary):
    """Join the sequence again at this layer's input. `need_transpose` moves that axis back."""

    _before = True


class SequenceParallelDisable(_Boundary):
    """Join the sequence for this layer alone."""

    _before = _after = True


class SequenceParallelEnable(PlanBase):
    """Split the sequence for this layer alone."""


class ConvParallel(PlanBase):
    """Split the width of a convolution's input."""


@dataclasses.dataclass
class ContextParallel(PlanBase):
    """Attend over a sequence that is split."""

    backend: str = "p2p"

    def __post_init__(self) -> None:
        if self.backend not in ("p2p", "all2all"):
            raise invalid(f"{type(self).__name__}: backend must be 'p2p' or 'all2all', not {self.backend!r}")


class PrepareContextParallel(ContextParallel):
    """Split the sequence of a layer's input, for `ContextParallel`."""


class SplitPoint(enum.Enum):
    """The side of a layer at which a pipeline's stage ends."""

    BEGINNING, END = range(2)


def parallelize(
    model: Layer, optimizer: Any = None, mesh: ProcessMesh | None = None, config: Mapping[str, Any] | None = None
) -> tuple[Layer, Any]:
    """Apply `config["mp_config"]["parallelize_plan"]`, whose keys are patterns of layers' or parameters' names."""
    config = config or {}
    if unknown := config.keys() - {"dp_config", "mp_config", "pp_config", "cp_config"}:
        raise invalid(f"parallelize: config has no section {sorted(unknown)}")
    if config:
        require_local(grid := mesh or get_mesh())  # type: ignore[arg-type]
    for key, plans in ((config.get("mp_config") or {}).get("parallelize_plan") or {}).items():
        owner, _, last = key.rpartition(".")
        pattern, only = (owner, [last]) if last in ("weight", "bias") else (key, [])
        for name, layer in model.named_sublayers():
            if name == pattern or re.fullmatch(pattern, name):
                for plan in plans if isinstance(plans, list) else [plans]:
                    plan.apply(layer, grid, only)
    return model, optimizer


def to_distributed(
    model: Layer, optimizer: Any, dataloader: Any, device_num: int, node_num: int | None = 1, config: Any = None
) -> tuple[Layer, Any, Any]:
    """Return the model, the optimizer and the loader as the devices need them, which for one is as they are."""
    require_one(device_num * (node_num or 1), "the number of devices")
    return model, optimizer, dataloader


_SECTIONS: dict[str, dict[str, Any]] = {
    "amp": {
        **{"dtype": "float16", "level": "o1", "init_loss_scaling": 32768.0, "use_master_grad": False},
        **{"use_promote": True, "custom_white_list": (), "custom_black_list": ()},
    },
    "fused_passes": {"gemm_epilogue": False, "dropout_add": False},
    "gradient_merge": {"k_steps": 1, "avg": True},
    "pipeline": {"schedule_mode": "1F1B", "micro_batch_size": 1, "accumulate_steps": 1, "vpp_degree": 1},
    "sharding": {"stage": 1, "degree": 8},
}


class Strategy:
    """Options for turning a divided model into a graph, in sections that each have `enable`."""

    def __init__(self, config: Mapping[str, Any] | None = None) -> None:
        config = config or {}
        self.full_graph = config.get("full_graph", True)
        for name, defaults in _SECTIONS.items():
            setattr(self, name, types.SimpleNamespace(**{"enable": False, **defaults, **config.get(name, {})}))
