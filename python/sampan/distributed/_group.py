"""The processes of a job, and groups of them."""

from __future__ import annotations

import os
import warnings
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

__all__ = [
    "ParallelEnv",
    "ParallelMode",
    "create_nccl_config",
    "destroy_process_group",
    "get_backend",
    "get_group",
    "get_rank",
    "get_world_size",
    "gloo_barrier",
    "gloo_init_parallel_env",
    "gloo_release",
    "init_parallel_env",
    "is_available",
    "is_initialized",
    "new_group",
    "restart_process_group",
    "shutdown_process_group",
]


def require_one(count: int | str, what: str) -> None:
    """Refuse a job of several processes, each of which would otherwise train alone and believe that it is the first."""
    if int(count) > 1:
        raise NotImplementedError(f"(Unimplemented) {what} is {count}, but Sampan trains in a single process")


def _require_alone() -> None:
    require_one(os.environ.get("PADDLE_TRAINERS_NUM") or 1, "PADDLE_TRAINERS_NUM")


class ParallelMode:
    """The ways to divide work among processes."""

    DATA_PARALLEL, TENSOR_PARALLEL, PIPELINE_PARALLEL, SHARDING_PARALLEL, SEGMENT_PARALLEL = range(5)


class ParallelEnv:
    """This process's place in the job."""

    rank = local_rank = device_id = dev_id = 0
    world_size = nranks = nrings = 1
    device_type = ""

    def __init__(self) -> None:
        _require_alone()
        self.current_endpoint = os.environ.get("PADDLE_CURRENT_ENDPOINT", "")
        self.trainer_endpoints = os.environ.get("PADDLE_TRAINER_ENDPOINTS", "").split(",")


class Group:
    """Processes that take part in a collective together."""

    rank = 0
    nranks = world_size = 1
    backend = "GLOO"

    def __init__(self, id: int) -> None:
        self.id, self.name, self.ranks = id, f"_default_pg{id or ''}", [0]

    def is_member(self) -> bool:
        """Return whether this process belongs to the group."""
        return True

    def get_group_rank(self, rank: int) -> int:
        """Return the rank in this group for a rank in the job, or -1."""
        return self.ranks.index(rank) if rank in self.ranks else -1

    def __repr__(self) -> str:
        return f"rank: {self.rank}, nranks: {self.nranks}, id: {self.id}, ranks: 0; name: {self.name}"


_groups = [Group(0)]


def _get_global_group() -> Group:
    _require_alone()
    return _groups[0]


def get_group(id: int = 0) -> Group | None:
    """Return the group with this number, if there is one. The first is the whole job."""
    _require_alone()
    return _groups[id] if 0 <= id < len(_groups) else None


def new_group(
    ranks: Sequence[int] | None = None,
    backend: str | None = None,
    timeout: timedelta = timedelta(minutes=30),
    nccl_comm_init_option: int = 0,
    nccl_config: Any = None,
) -> Group:
    """Return a group of the given processes, or of all."""
    if ranks is not None and list(ranks) != _get_global_group().ranks:
        raise ValueError(f"(InvalidArgument) new_group: the job has only rank 0, but got the ranks {list(ranks)}")
    _groups.append(Group(len(_groups)))
    return _groups[-1]


def destroy_process_group(group: Group | None = None) -> None:
    """Close a group's connections. A group of one has none."""


def restart_process_group(group: Group | None = None) -> None:
    """Open again the connections that `shutdown_process_group` closed. A group of one has none."""


shutdown_process_group = destroy_process_group


def create_nccl_config(nccl_config: dict[str, int | str] | None = None) -> None:
    """Return options for the library through which GPUs communicate. Without that library there are none."""


def get_rank(group: Group | None = None) -> int:
    """Return this process's number in a group, or in the job."""
    return (group or _get_global_group()).rank


def get_world_size(group: Group | None = None) -> int:
    """Return the number of processes in a group, or in the job."""
    return (group or _get_global_group()).world_size


def get_backend(group: Group | None = None) -> str:
    """Return Paddle's name for the library through which CPUs communicate."""
    return (group or _get_global_group()).backend


def is_available() -> bool:
    """Return whether this package can be used."""
    return True


def is_initialized() -> bool:
    """Return whether this process is connected to others."""
    return False


def init_parallel_env(nccl_config: Any = None) -> None:
    """Connect to the job's other processes, and warn that there are none."""
    _require_alone()
    warnings.warn("this job has a single process, so init_parallel_env does nothing", stacklevel=2)


def gloo_init_parallel_env(rank_id: int, rank_num: int, server_endpoint: str) -> None:
    """Connect `rank_num` processes through a server. One alone does not contact it."""
    require_one(rank_num, "rank_num")
    if rank_id != get_rank():
        raise ValueError(f"(InvalidArgument) gloo_init_parallel_env: the job has only rank 0, and no rank {rank_id}")


def gloo_barrier() -> None:
    """Wait for the processes that `gloo_init_parallel_env` connected."""
    _require_alone()


def gloo_release() -> None:
    """Close what `gloo_init_parallel_env` opened. One process has no connections."""
