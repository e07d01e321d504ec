"""Reads one batch at a time from a dataset, in the main process or in a worker."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from sampan.io.dataloader.batch_sampler import _batched
from sampan.io.dataloader.collate import default_collate_fn, default_convert_fn
from sampan.io.dataloader.dataset import IterableDataset

# Stands for the batch after a stream's last. It keeps its identity through a pickle.
END: Any = StopIteration


class Fetcher:
    """Turns a request into a batch. A request is a list of indices, one index, or for a stream the epoch's number."""

    def __init__(
        self, dataset: Any, collate: Callable[[Any], Any] | None, batched: bool, batch_size: int, drop_last: bool
    ) -> None:
        self.dataset = dataset
        self.collate = collate or (default_collate_fn if batched else default_convert_fn)
        self.batched, self.batch_size, self.drop_last = batched, batch_size, drop_last
        self.is_stream = isinstance(dataset, IterableDataset)
        # Any other function may return arrays that it will use again.
        self.owns_batches = self.collate is default_collate_fn and batched
        self.epoch = None
        self.stream: Iterator[Any] = iter(())

    def fetch(self, request: Any) -> Any:
        """Return the batch, or END."""
        if not self.is_stream:
            dataset = self.dataset
            return self.collate([dataset[index] for index in request] if self.batched else dataset[request])
        if request != self.epoch:
            self.epoch, self.stream = request, iter(self.dataset)
            if self.batched:
                self.stream = _batched(self.stream, self.batch_size, self.drop_last)
        if (samples := next(self.stream, END)) is END:
            self.stream = iter(())
            return END
        return self.collate(samples)
