"""The division of a job along the axes of data, model, pipeline, sharding and sequence."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sampan.distributed._group import Group, _get_global_group, get_rank, get_world_size, require_one

_HYBRID_PARALLEL_GROUP = None


class CommunicateTopology:
    """The names and the lengths of the axes."""

    def __init__(
        self,
        hybrid_group_names: Sequence[str] = ("data", "pipe", "sharding", "sep", "context", "model"),
        dims: Sequence[int] = (1, 1, 1, 1, 1, 1),
    ) -> None:
        self._lengths = dict(zip(hybrid_group_names, dims, strict=False))
        for name, length in self._lengths.items():
            require_one(length, f"the length of the axis {name!r}")

    def get_hybrid_group_names(self) -> list[str]:
        """Return the names of the axes."""
        return list(self._lengths)

    def get_dim(self, axis_name: str) -> int:
        """Return the length of an axis."""
        return self._lengths[axis_name]

    get_dim_size = get_dim

    def world_size(self) -> int:
        """Return the number of processes."""
        return get_world_size()


class HybridCommunicateGroup:
    """This process's group, and its rank there, along each axis. In a job of one process all axes are alike."""

    global_rank = stage_id = 0
    nranks = 1

    def __init__(self, topology: CommunicateTopology, hybrid_configs: Any = None) -> None:
        self._topo = topology

    def topology(self) -> CommunicateTopology:
        """Return the axes."""
        return self._topo

    def _group(self) -> Group:
        return _get_global_group()

    def _rank(self) -> int:
        return get_rank()

    def _size(self) -> int:
        return get_world_size()

    get_data_parallel_group = get_model_parallel_group = get_pipe_parallel_group = _group
    get_sharding_parallel_group = get_sep_parallel_group = _group
    get_data_parallel_rank = get_model_parallel_rank = get_stage_id = _rank
    get_sharding_parallel_rank = get_sep_parallel_rank = get_global_rank = _rank
    get_data_parallel_group_src_rank = get_model_parallel_group_src_rank = get_sharding_parallel_group_src_rank = _rank
    get_data_parallel_world_size = get_model_parallel_world_size = get_pipe_parallel_world_size = _size
    get_sharding_parallel_world_size = get_sep_parallel_world_size = _size
