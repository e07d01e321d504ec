"""The job as a whole."""

from __future__ import annotations

import logging
from typing import Any, TypeVar

from sampan.distributed import barrier, get_rank, get_world_size
from sampan.distributed._group import require_one
from sampan.distributed.fleet._strategy import DistributedStrategy
from sampan.distributed.fleet._topology import CommunicateTopology, HybridCommunicateGroup

T = TypeVar("T")

logger = logging.getLogger(__package__)


class Role:
    """What a process can be in a job."""

    WORKER, SERVER, HETER_WORKER, ALL, COORDINATOR = range(1, 6)


class PaddleCloudRoleMaker:
    """Finds this process's role from the environment. In a collective job every process is a worker."""

    def __init__(self, is_collective: bool = False, **kwargs: Any) -> None:
        if not is_collective:
            raise NotImplementedError("(Unimplemented) Sampan has no parameter servers, so is_collective must be True")
        self._is_collective = True

    _worker_index, _worker_num = staticmethod(get_rank), staticmethod(get_world_size)


class UtilBase:
    """Collectives for plain values, and the sharing out of files."""

    def all_reduce(self, input: T, mode: str = "sum", comm_world: str = "worker") -> T:
        """Combine every process's number or array."""
        if mode not in ("sum", "max", "min"):
            raise ValueError(f"(InvalidArgument) all_reduce: mode must be 'sum', 'max' or 'min', not {mode!r}")
        barrier()
        return input

    def all_gather(self, input: T, comm_world: str = "worker") -> T:
        """Return every process's value. As in Paddle, that of a single process is not put in a list."""
        barrier()
        return input

    def barrier(self, comm_world: str = "worker") -> None:
        """Wait until every process has come this far."""
        barrier()

    def get_file_shard(self, files: list[str]) -> list[str]:
        """Return this process's share of a list of files."""
        if not isinstance(files, list):
            raise TypeError(f"(InvalidType) get_file_shard: files must be a list, not {type(files).__name__}")
        return files[get_rank() :: get_world_size()]

    def print_on_rank(self, message: str, rank_id: int) -> None:
        """Print in one process only."""
        if get_rank() == rank_id:
            print(message)


class Fleet:
    """Prepares models and optimizers for a job. In a job of one process they need no change."""

    # Programs test for this attribute to learn whether `init` was called.
    _hcg: HybridCommunicateGroup
    util = UtilBase()

    def init(
        self,
        role_maker: Any = None,
        is_collective: bool = False,
        strategy: DistributedStrategy | None = None,
        log_level: int | str = "INFO",
    ) -> Fleet:
        """Join the job, and divide it as `strategy` says."""
        require_one(get_world_size(), "the number of processes")
        self._user_defined_strategy = strategy or DistributedStrategy()
        for name, degree in self._user_defined_strategy.hybrid_configs.items():
            if name.endswith("_degree"):
                require_one(degree, name)
        logger.setLevel(log_level)
        self._hcg = HybridCommunicateGroup(CommunicateTopology())
        return self

    def get_hybrid_communicate_group(self) -> HybridCommunicateGroup:
        """Return the groups that `init` made."""
        return self._hcg

    def distributed_model(self, model: T) -> T:
        """Return the model to train in this process."""
        return model

    def distributed_optimizer(self, optimizer: T, strategy: DistributedStrategy | None = None) -> T:
        """Return the optimizer to use in this process."""
        return optimizer

    def distributed_scaler(self, scaler: T) -> T:
        """Return the `GradScaler` to use in this process."""
        return scaler

    def worker_index(self) -> int:
        """Return this process's number."""
        return get_rank()

    def worker_num(self) -> int:
        """Return the number of processes."""
        return get_world_size()

    rank = local_rank = rank_in_node = worker_index
    nranks = world_size = node_num = worker_num

    def is_first_worker(self) -> bool:
        """Return whether this process's number is 0."""
        return get_rank() == 0

    def is_worker(self) -> bool:
        """Return whether this process trains."""
        return True

    def is_server(self) -> bool:
        """Return whether this process is a parameter server."""
        return False

    is_coordinator = is_server

    def all_reduce(self, input: T, mode: str = "sum") -> T:
        """Combine every process's number or array."""
        return UtilBase().all_reduce(input, mode)

    def barrier_worker(self) -> None:
        """Wait until every process has come this far."""
        barrier()
