"""The division of a job along the axes of data, model, pipeline, sharding and sequence."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from sampan._errors import invalid
from sampan.distributed._group import (
    Group,
    ParallelMode,
    _get_global_group,
    get_rank,
    get_world_size,
    own_group,
    require_one,
)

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
            if name != "data":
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
        return math.prod(self._lengths.values())


class HybridCommunicateGroup:
    """This process's group, and its rank there, along each axis. The axis of data has the whole job."""

    stage_id = 0

    def __init__(self, topology: CommunicateTopology, hybrid_configs: Any = None) -> None:
        self._topo, self.global_rank, self.nranks = topology, get_rank(), get_world_size()
        if topology.world_size() != self.nranks:
            raise invalid(f"the degree of data parallelism is {topology.world_size()}, but the job has {self.nranks}")

    def topology(self) -> CommunicateTopology:
        """Return the axes."""
        return self._topo

    def get_parallel_mode(self) -> int:
        """Return how the work is divided."""
        return ParallelMode.DATA_PARALLEL

    def get_data_parallel_group(self) -> Group:
        """Return the group of the whole job."""
        return _get_global_group()

    def get_global_rank(self) -> int:
        """Return this process's number in the job."""
        return self.global_rank

    def get_data_parallel_world_size(self) -> int:
        """Return the number of processes."""
        return self.nranks

    def _alone(self) -> Group:
        return own_group()

    def _zero(self) -> int:
        return 0

    def _one(self) -> int:
        return 1

    get_model_parallel_group = get_pipe_parallel_group = get_sharding_parallel_group = get_sep_parallel_group = _alone
    get_model_parallel_rank = get_stage_id = get_sharding_parallel_rank = get_sep_parallel_rank = _zero
    get_data_parallel_group_src_rank = _zero
    get_data_parallel_rank = get_model_parallel_group_src_rank = get_sharding_parallel_group_src_rank = get_global_rank
    get_model_parallel_world_size = get_pipe_parallel_world_size = _one
    get_sharding_parallel_world_size = get_sep_parallel_world_size = _one
