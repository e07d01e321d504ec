"""The processes of a job, and groups of them."""

from __future__ import annotations

import functools
import math
import os
import warnings
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from sampan._errors import describe, invalid
from sampan.device import _HAS_CUDA, _own_gpu
from sampan.distributed._mpi import Channel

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
    """Refuse to divide anything but the data among processes."""
    if int(count) > 1:
        raise NotImplementedError(
            f"(Unimplemented) {what} is {count}, but this works only in a single process: Sampan divides the data of a "
            "job, and not its model"
        )


def require_backend(backend: str | None) -> None:
    """Refuse a library that is for devices which this build lacks. Any other means MPI, with NCCL for gradients."""
    if str(backend or "auto").lower() not in ("auto", "gloo", "mpi", *["nccl"] * _HAS_CUDA):
        raise NotImplementedError(f"(Unimplemented) the backend {backend!r} is not for the CPU; use 'gloo' or 'mpi'")


def _variable(name: str, default: int) -> int:
    return int(os.environ.get(f"PADDLE_{name}") or default)


class ParallelMode:
    """The ways to divide work among processes."""

    DATA_PARALLEL, TENSOR_PARALLEL, PIPELINE_PARALLEL, SHARDING_PARALLEL, SEGMENT_PARALLEL = range(5)


class ParallelEnv:
    """This process's place in the job. As in Paddle, `local_rank` is another name for `rank`."""

    nrings = 1
    device_type = ""

    def __init__(self) -> None:
        self.rank = self.local_rank = get_rank()
        self.world_size = self.nranks = get_world_size()
        self.device_id = self.dev_id = _own_gpu()
        self.current_endpoint = os.environ.get("PADDLE_CURRENT_ENDPOINT", "")
        self.trainer_endpoints = os.environ.get("PADDLE_TRAINER_ENDPOINTS", "").split(",")


class Group:
    """Processes that take part in a collective together. In any other, its `rank` and `nranks` are -1."""

    backend = "GLOO"

    def __init__(self, id: int, ranks: Sequence[int] = (0,), timeout: float = math.inf) -> None:
        self.id, self.name, self.ranks = id, f"_default_pg{id or ''}", list(ranks)
        self.rank = self.get_group_rank(get_rank())
        self.nranks = self.world_size = len(self.ranks) if self.is_member() else -1
        self._timeout = timeout
        self._open: Channel | None = None

    def is_member(self) -> bool:
        """Return whether this process belongs to the group."""
        return self.rank >= 0

    def get_group_rank(self, rank: int) -> int:
        """Return the rank in this group for a rank in the job, or -1."""
        return self.ranks.index(rank) if rank in self.ranks else -1

    def get_global_rank(self, rank: int) -> int:
        """Return the rank in the job for a rank in this group, or -1."""
        return self.ranks[rank] if self.is_member() and rank in range(self.nranks) else -1

    def _channel(self) -> Channel:
        """Connect the members, the first time."""
        if self._open is None:
            self._open = Channel(self.ranks, self._timeout)
        return self._open

    def __deepcopy__(self, memo: Any) -> Group:
        return self

    def __repr__(self) -> str:
        ranks = ", ".join(map(str, self.ranks))
        return f"rank: {self.rank}, nranks: {self.nranks}, id: {self.id}, ranks: {ranks}; name: {self.name}"


_subgroups: list[Group] = []


@functools.cache
def _standing_group(ranks: range) -> Group:
    return Group(0, ranks)


def _get_global_group() -> Group:
    return _standing_group(range(get_world_size()))


def own_group() -> Group:
    """Return the group of this process alone."""
    return _standing_group(range(get_rank(), get_rank() + 1))


def get_group(id: int = 0) -> Group | None:
    """Return the group with this number, if there is one. The first is the whole job."""
    return [_get_global_group(), *_subgroups][id] if 0 <= id <= len(_subgroups) else None


def new_group(
    ranks: Sequence[int] | None = None,
    backend: str | None = None,
    timeout: timedelta = timedelta(minutes=30),
    nccl_comm_init_option: int = 0,
    nccl_config: Any = None,
) -> Group:
    """Return a group of the given processes, or of all. Its collectives wait for `timeout` at most."""
    every = _get_global_group().ranks
    chosen = every if ranks is None else sorted(ranks)
    if not chosen or len(set(chosen).intersection(every)) < len(chosen):
        raise invalid(f"new_group: expected different ranks below {len(every)}, but got {describe(ranks)}")
    if len(every) > 1:
        require_backend(backend)
        _get_global_group()._channel()
    _subgroups.append(group := Group(len(_subgroups) + 1, chosen, timeout.total_seconds()))
    if group.nranks > 1:
        group._channel()
    return group


def destroy_process_group(group: Group | None = None) -> None:
    """Close a group's connections, or those of all groups. A later collective opens them again."""
    for each in [_get_global_group(), *_subgroups] if group is None else [group]:
        each._open = None


def restart_process_group(group: Group | None = None) -> None:
    """Open again the connections that `shutdown_process_group` closed."""
    for each in [_get_global_group(), *_subgroups] if group is None else [group]:
        if each.nranks > 1:
            each._channel()


shutdown_process_group = destroy_process_group


def create_nccl_config(nccl_config: dict[str, int | str] | None = None) -> None:
    """Return options for the library through which GPUs communicate. Without that library there are none."""


def get_rank(group: Group | None = None) -> int:
    """Return this process's number in a group, or in the job."""
    if group is not None:
        return group.rank
    return _variable("TRAINER_ID", 0) if get_world_size() > 1 else 0


def get_world_size(group: Group | None = None) -> int:
    """Return the number of processes in a group, or in the job."""
    return _variable("TRAINERS_NUM", 1) if group is None else group.world_size


def get_backend(group: Group | None = None) -> str:
    """Return Paddle's name for the library through which CPUs communicate."""
    return (group or _get_global_group()).backend


def is_available() -> bool:
    """Return whether this package can be used."""
    return True


def is_initialized() -> bool:
    """Return whether this process is connected to others."""
    return _get_global_group()._open is not None


def init_parallel_env(nccl_config: Any = None) -> Group | None:
    """Connect to the job's other processes and return the group of all, or warn that there are none."""
    if (group := _get_global_group()).nranks == 1:
        warnings.warn("this job has a single process, so init_parallel_env does nothing", stacklevel=2)
        return None
    group._channel()
    return group


def gloo_init_parallel_env(rank_id: int, rank_num: int, server_endpoint: str) -> None:
    """Connect the job's processes. It is the launcher that brings them together, so no server is contacted."""
    if rank_num != get_world_size():
        raise NotImplementedError(
            f"(Unimplemented) rank_num is {rank_num}, but the launcher has started {get_world_size()}; Sampan's "
            "processes meet through MPI, and not through a server"
        )
    if rank_id != get_rank():
        raise invalid(f"gloo_init_parallel_env: this process has the rank {get_rank()}, and not {rank_id}")
    restart_process_group(_get_global_group())


def gloo_barrier() -> None:
    """Wait for the processes that `gloo_init_parallel_env` connected."""
    if (group := _get_global_group()).nranks > 1:
        group._channel().agree("barrier").wait()


def gloo_release() -> None:
    """Close what `gloo_init_parallel_env` opened."""
    destroy_process_group(_get_global_group())
