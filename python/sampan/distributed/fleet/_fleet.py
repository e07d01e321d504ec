"""The job as a whole."""

from __future__ import annotations

import logging
import os
from typing import Any, TypeVar

from sampan._numpy import np
from sampan.distributed import DataParallel, ParallelEnv, barrier, get_rank, get_world_size, init_parallel_env
from sampan.distributed._group import require_one
from sampan.distributed._objects import gathered
from sampan.distributed.fleet._strategy import DistributedStrategy
from sampan.distributed.fleet._topology import CommunicateTopology, HybridCommunicateGroup
from sampan.framework.mode import building_program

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

    def all_reduce(self, input: Any, mode: str = "sum", comm_world: str = "worker") -> Any:
        """Combine every process's number or array. As in Paddle, that of a single process is left as it is."""
        if mode not in ("sum", "max", "min"):
            raise ValueError(f"(InvalidArgument) all_reduce: mode must be 'sum', 'max' or 'min', not {mode!r}")
        return input if get_world_size() == 1 else getattr(np, mode)(gathered(input), axis=0)

    def all_gather(self, input: Any, comm_world: str = "worker") -> Any:
        """Return every process's value. As in Paddle, that of a single process is not put in a list."""
        return input if get_world_size() == 1 else gathered(input)

    def barrier(self, comm_world: str = "worker") -> None:
        """Wait until every process has come this far."""
        barrier()

    def get_file_shard(self, files: list[str]) -> list[str]:
        """Return this process's share of a list of files: a run of them, which is longer in the first ranks."""
        if not isinstance(files, list):
            raise TypeError(f"(InvalidType) get_file_shard: files must be a list, not {type(files).__name__}")
        each, extra = divmod(len(files), get_world_size())
        start, stop = (rank * each + min(rank, extra) for rank in (get_rank(), get_rank() + 1))
        return files[start:stop]

    def print_on_rank(self, message: str, rank_id: int) -> None:
        """Print in one process only."""
        if get_rank() == rank_id:
            print(message)


class Fleet:
    """Prepares models and optimizers for a job that divides its data."""

    # Programs test for this attribute to learn whether `init` was called.
    _hcg: HybridCommunicateGroup
    _user_defined_strategy = DistributedStrategy()
    util = UtilBase()

    def init(
        self,
        role_maker: Any = None,
        is_collective: bool = False,
        strategy: DistributedStrategy | None = None,
        log_level: int | str = "INFO",
    ) -> Fleet:
        """Join the job, and divide it as `strategy` says."""
        self._user_defined_strategy = strategy or DistributedStrategy()
        degrees = self._user_defined_strategy.hybrid_configs
        for name, degree in degrees.items():
            if name.endswith("_degree") and name != "dp_degree":
                require_one(degree, name)
        logger.setLevel(log_level)
        # As in Paddle, the data takes the processes that no other axis does, even if its degree is left at 1.
        replicas = degrees["dp_degree"] if degrees["dp_degree"] > 1 else get_world_size()
        self._hcg = HybridCommunicateGroup(CommunicateTopology(dims=(replicas, 1, 1, 1, 1, 1)))
        if replicas > 1:
            init_parallel_env()
        return self

    def get_hybrid_communicate_group(self) -> HybridCommunicateGroup:
        """Return the groups that `init` made."""
        return self._hcg

    def distributed_model(self, model: Any) -> Any:
        """Return the model to train in this process: with several, a `DataParallel`."""
        if get_world_size() == 1:
            return model
        strategy = self._user_defined_strategy
        sizes = strategy.fuse_grad_size_in_MB, strategy.last_comm_group_size_MB
        return DataParallel(model, None, *sizes, strategy.find_unused_parameters)

    def distributed_optimizer(self, optimizer: T, strategy: DistributedStrategy | None = None) -> T:
        """Return the optimizer to use in this process. It needs no change, as the model averages the gradients."""
        if get_world_size() > 1 and building_program():
            raise NotImplementedError("(Unimplemented) a static Program trains in a single process; use to_static")
        self._user_defined_strategy = strategy or self._user_defined_strategy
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

    def local_rank(self) -> int:
        """Return this process's number on its machine."""
        return int(os.environ.get("PADDLE_RANK_IN_NODE") or 0)

    def node_num(self) -> int:
        """Return the number of machines."""
        return len({endpoint.rpartition(":")[0] for endpoint in self.worker_endpoints()})

    def worker_endpoints(self, to_string: bool = False) -> Any:
        """Return each process's `host:port`, in a list or joined by commas."""
        endpoints = ParallelEnv().trainer_endpoints
        return ",".join(endpoints) if to_string else endpoints

    rank, rank_in_node = worker_index, local_rank
    nranks = world_size = worker_num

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

    def all_reduce(self, input: Any, mode: str = "sum") -> Any:
        """Combine every process's number or array."""
        return UtilBase().all_reduce(input, mode)

    def barrier_worker(self) -> None:
        """Wait until every process has come this far."""
        barrier()
