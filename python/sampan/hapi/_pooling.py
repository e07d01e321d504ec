"""Lets every rank of a job evaluate and predict on the batches of all."""

from __future__ import annotations

from typing import Any

from sampan.distributed import get_world_size
from sampan.distributed._objects import gathered
from sampan.io import DistributedBatchSampler


class Pool:
    """Gathers what the ranks make of their shares of a loader, without the samples that were repeated to fill those."""

    def __init__(self, sampler: DistributedBatchSampler) -> None:
        self.left = sampler.total_size if sampler.shuffle else len(sampler.dataset)

    @classmethod
    def of(cls, loader: Any) -> Pool | None:
        """Return a pool, if the loader gives each rank a share."""
        sampler = getattr(loader, "batch_sampler", None)
        is_shared = isinstance(sampler, DistributedBatchSampler) and sampler.nranks == get_world_size() > 1
        return cls(sampler) if is_shared else None  # type: ignore[arg-type]

    def gather(self, values: list[Any], samples: int) -> list[tuple[list[Any], int]]:
        """Return each rank's values for one batch, and the number of its samples that count."""
        batches = []
        for theirs, given in gathered((values, samples)):
            if kept := min(given, self.left):
                batches.append(
                    ([x[:kept] if list(getattr(x, "shape", ()))[:1] == [given] else x for x in theirs], kept)
                )
            self.left -= kept
        return batches
