"""Dividing an optimizer's state, the gradients and the parameters among processes. One process keeps them all."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from sampan._errors import invalid
from sampan.distributed._group import Group, get_world_size, require_one
from sampan.distributed._mesh import ProcessMesh, require_local

if TYPE_CHECKING:
    from sampan.nn import Layer

__all__ = ["group_sharded_parallel", "save_group_sharded_model"]

T = TypeVar("T")


class _Stage:
    def __init__(self, sharding_mesh_dim: int | str, mesh: ProcessMesh | None = None) -> None:
        if mesh is not None:
            require_local(mesh)
        self._sharding_mesh_dim, self._mesh = sharding_mesh_dim, mesh

    def __call__(self, key: str, param: Any, accumulator: T) -> T:
        return accumulator


class ShardingStage1(_Stage):
    """For `shard_optimizer`: split the optimizer's state."""


class ShardingStage2(_Stage):
    """For `shard_optimizer`: split the gradients too."""


class ShardingStage3(_Stage):
    """For `shard_optimizer`: split the parameters too."""


def shard_optimizer(
    optimizer: T, shard_fn: Callable[..., Any] | None = None, gradient_accumulation_steps: int = 1
) -> T:
    """Return the optimizer for parameters on a grid. `shard_fn` would only choose where its state lies."""
    require_one(get_world_size(), "the number of processes")
    return optimizer


def shard_scaler(scaler: T) -> T:
    """Return the `GradScaler` for parameters on a grid."""
    require_one(get_world_size(), "the number of processes")
    return scaler


def group_sharded_parallel(
    model: Layer,
    optimizer: Any,
    level: str,
    scaler: Any = None,
    group: Group | None = None,
    offload: bool = False,
    sync_buffers: bool = False,
    buffer_max_size: int = 2**23,
    segment_size: int = 2**20,
    sync_comm: bool = False,
    dp_group: Group | None = None,
    exclude_layer: Sequence[Any] | None = None,
) -> tuple[Layer, Any, Any]:
    """Return the model, the optimizer and the scaler to use in this process."""
    if level not in ("os", "os_g", "p_g_os"):
        raise invalid(f"group_sharded_parallel: level must be 'os', 'os_g' or 'p_g_os', not {level!r}", AssertionError)
    require_one(get_world_size(group), "the number of processes")
    return model, optimizer, scaler


def save_group_sharded_model(model: Layer, output: str, optimizer: Any = None) -> None:
    """Write model.pdmodel, which is the model's state dict, and model.pdopt, in the folder `output`."""
    from sampan.framework.io import save

    save(model.state_dict(), os.path.join(output, "model.pdmodel"))
    if optimizer is not None:
        save(optimizer.state_dict(), os.path.join(output, "model.pdopt"))
