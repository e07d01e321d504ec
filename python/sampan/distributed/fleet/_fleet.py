"""The job as a whole."""

from __future__ import annotations

import logging
from typing import Any, TypeVar

from sampan.distributed import barrier, get_rank, get_world_size
from sampan.distributed._group import require_one
from sampan.distributed.fleet._strategy import DistributedStrategy
from sampan.distributed.fleet._topology import HybridCommunicateGroup

T = TypeVar("T")

logger = logging.getLogger(__package__)


class Fleet:
    """Prepares models and optimizers for a job. In a job of one process they need no change."""

    # Programs test for this attribute to learn whether `init` was called.
    _hcg: HybridCommunicateGroup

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
        self._hcg = HybridCommunicateGroup()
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

    def barrier_worker(self) -> None:
        """Wait until every process has come this far."""
        barrier()
