"""The data loader."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from sampan.device import _resolve
from sampan.framework.mode import building_program, eager
from sampan.io.dataloader._checks import NoLengthError, require, require_count
from sampan.io.dataloader.batch_sampler import BatchSampler
from sampan.io.dataloader.dataloader_iter import (
    _DataLoaderIterBase,
    _DataLoaderIterMultiProcess,
    _DataLoaderIterSingleProcess,
)
from sampan.io.dataloader.dataset import IterableDataset

if TYPE_CHECKING:
    from sampan._typing import PlaceLike


class DataLoader:
    """Iterates over a dataset in batches of tensors.

    Args:
        dataset: anything with `__getitem__` and `__len__`, or an `IterableDataset`.
        batch_sampler: yields the indices of each batch, in place of `batch_size`, `shuffle` and `drop_last`.
        batch_size: None if each of the dataset's items is a batch already.
        collate_fn: makes a batch of a list of samples. Its arrays then become tensors.
        num_workers: how many processes read ahead, `prefetch_factor` batches each. With 0, a batch is read when due.
        timeout: the seconds to wait for a worker's batch, or 0 for no limit.
        worker_init_fn: is called in each worker with its number, once it is seeded.
        persistent_workers: keep the workers, and their copies of the dataset, from one epoch to the next.

    In static mode and without `return_list`, a batch is a feed for the variables in `feed_list`: a list of one dict.
    `use_buffer_reader`, `reader_buffer_size` and `use_shared_memory` choose among ways of moving a batch, of which
    Sampan has one.
    """

    def __init__(
        self,
        dataset: Any,
        feed_list: Sequence[Any] | None = None,
        places: PlaceLike | Sequence[PlaceLike] | None = None,
        return_list: bool = True,
        batch_sampler: Iterable[Sequence[Any]] | None = None,
        batch_size: int | None = 1,
        shuffle: bool = False,
        drop_last: bool = False,
        collate_fn: Callable[[Any], Any] | None = None,
        num_workers: int = 0,
        use_buffer_reader: bool = True,
        reader_buffer_size: int = 2,
        prefetch_factor: int = 2,
        use_shared_memory: bool = True,
        timeout: float = 0,
        worker_init_fn: Callable[[int], object] | None = None,
        persistent_workers: bool = False,
    ) -> None:
        require_count(0, num_workers=num_workers)
        require_count(1, prefetch_factor=prefetch_factor, reader_buffer_size=reader_buffer_size)
        require(timeout >= 0, f"timeout must not be negative, but it is {timeout}")
        listed: Sequence[Any] = places if isinstance(places, (list, tuple)) else [places]
        require(len(listed) == 1, f"a process loads for one place, not {len(listed)}")
        is_stream = isinstance(dataset, IterableDataset)
        if is_stream:
            require(not shuffle, "an IterableDataset cannot be shuffled", ValueError)
            require(batch_sampler is None, "an IterableDataset takes no batch_sampler", ValueError)

        if batch_sampler is not None:
            holds = batch_size == 1 and not shuffle and not drop_last
            require(holds, "batch_sampler takes the place of batch_size, shuffle and drop_last")
            batch_size = None
        elif batch_size is not None:
            require_count(1, batch_size=batch_size)
            if not is_stream:
                batch_sampler = BatchSampler(dataset, None, shuffle, batch_size, drop_last)
        elif shuffle:
            warnings.warn("with batch_size=None the dataset is read in order, whatever shuffle says", stacklevel=2)

        self.dataset = dataset
        self.feed_list = feed_list
        self._feed_names = None
        if not return_list and building_program():
            require(feed_list is not None, "with return_list=False, a DataLoader needs a feed_list")
            self._feed_names = [variable.name for variable in feed_list or ()]
        self.places = [_resolve(listed[0])]
        self.return_list = return_list
        self.batch_sampler: Any = batch_sampler
        self.batch_size = batch_size
        self.drop_last = drop_last
        self.auto_collate_batch = batch_sampler is not None or batch_size is not None
        self.collate_fn = collate_fn
        self.num_workers = num_workers
        self.use_buffer_reader = use_buffer_reader
        self.reader_buffer_size = reader_buffer_size
        self.prefetch_factor = prefetch_factor
        self.use_shared_memory = use_shared_memory and num_workers > 0
        self.timeout = timeout
        self.worker_init_fn = worker_init_fn
        self._persistent_workers = persistent_workers
        self._iterator: _DataLoaderIterMultiProcess | None = None

    @property
    def _index_sampler(self) -> Any:
        return self.batch_sampler if self.auto_collate_batch else range(len(self.dataset))

    def __len__(self) -> int:
        if isinstance(self.dataset, IterableDataset):
            raise NoLengthError("a DataLoader of an IterableDataset has no length")
        return len(self._index_sampler)

    @eager
    def __iter__(self) -> _DataLoaderIterBase:
        iterator: _DataLoaderIterBase
        if self.num_workers == 0:
            iterator = _DataLoaderIterSingleProcess(self)
        elif self._iterator is not None and self._iterator._workers:
            iterator = self._iterator
        else:
            iterator = _DataLoaderIterMultiProcess(self)
            self._iterator = iterator if self._persistent_workers else None
        iterator._begin(self)
        return iterator

    def __call__(self) -> _DataLoaderIterBase:
        """Start an epoch, as `iter` does."""
        return self.__iter__()
