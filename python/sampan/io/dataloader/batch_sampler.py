"""Samplers that yield the indices of a batch at a time."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sized
from typing import Any, TypeVar

from sampan._numpy import np
from sampan.io.dataloader._checks import require, require_count, require_flag
from sampan.io.dataloader.dataset import IterableDataset
from sampan.io.dataloader.sampler import RandomSampler, Sampler, SequenceSampler

T = TypeVar("T")


def _batched(items: Iterable[T], size: int, drop_last: bool) -> Iterator[list[T]]:
    rest = iter(items)
    while len(batch := list(itertools.islice(rest, size))) == size:
        yield batch
    if batch and not drop_last:
        yield batch


def _count_batches(count: int, size: int, drop_last: bool) -> int:
    return (count if drop_last else count + size - 1) // size


class BatchSampler(Sampler[list[int]]):
    """Groups the indices of `dataset`, or those that `sampler` yields, into batches."""

    def __init__(
        self,
        dataset: Sized | None = None,
        sampler: Iterable[int] | None = None,
        shuffle: bool = False,
        batch_size: int = 1,
        drop_last: bool = False,
    ) -> None:
        require((dataset is None) != (sampler is None), "give either a dataset or a sampler")
        require_count(1, batch_size=batch_size)
        require_flag(shuffle=shuffle, drop_last=drop_last)
        if dataset is None:
            require(isinstance(sampler, Iterable), f"a sampler must be iterable, and {type(sampler).__name__} is not")
            require(not shuffle, "the sampler decides the order, so shuffle must be False")
        else:
            require(not isinstance(dataset, IterableDataset), "an IterableDataset has no indices to sample")
            sampler = RandomSampler(dataset) if shuffle else SequenceSampler(dataset)
        self.sampler: Any = sampler
        self.batch_size = batch_size
        self.shuffle = shuffle
        self.drop_last = drop_last

    def __iter__(self) -> Iterator[list[int]]:
        return _batched(self.sampler, self.batch_size, self.drop_last)

    def __len__(self) -> int:
        return _count_batches(len(self.sampler), self.batch_size, self.drop_last)


class DistributedBatchSampler(BatchSampler):
    """One process's share of the batches. Samples are repeated to make the shares equal.

    The shuffled order depends only on the epoch's number, so all processes agree on it.
    """

    def __init__(
        self,
        dataset: Sized,
        batch_size: int,
        num_replicas: int | None = None,
        rank: int | None = None,
        shuffle: bool = False,
        drop_last: bool = False,
    ) -> None:
        from sampan.distributed import ParallelEnv

        self.nranks: int = ParallelEnv().world_size if num_replicas is None else num_replicas
        self.local_rank: int = ParallelEnv().rank if rank is None else rank
        require_count(1, batch_size=batch_size, num_replicas=self.nranks)
        require_count(0, rank=self.local_rank)
        require(self.local_rank < self.nranks, f"rank {self.local_rank} is not among {self.nranks} replicas")
        require_flag(shuffle=shuffle, drop_last=drop_last)
        self.dataset = dataset
        self.batch_size = batch_size
        self.shuffle = shuffle
        self.drop_last = drop_last
        self.epoch = 0
        self.num_samples = -(-len(dataset) // self.nranks)
        self.total_size = self.num_samples * self.nranks

    def __iter__(self) -> Iterator[list[int]]:
        indices = np.resize(np.arange(len(self.dataset)), self.total_size)
        if self.shuffle:
            np.random.RandomState(self.epoch).shuffle(indices)
            self.epoch += 1
        # The processes take a batch each in turn, and divide the last, short round equally.
        round_size = self.batch_size * self.nranks
        for start in range(0, self.total_size, round_size):
            batch = indices[start : start + round_size].reshape(self.nranks, -1)[self.local_rank]
            if len(batch) == self.batch_size or not self.drop_last:
                yield batch.tolist()

    def __len__(self) -> int:
        return _count_batches(self.num_samples, self.batch_size, self.drop_last)

    def set_epoch(self, epoch: int) -> None:
        """Set the number that seeds the next shuffle. Left alone, it rises by one each epoch."""
        self.epoch = epoch
