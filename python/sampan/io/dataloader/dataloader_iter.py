"""One pass over a `DataLoader`, in this process or with workers."""

from __future__ import annotations

import contextlib
import itertools
import multiprocessing.util
import signal
import sys
import time
from collections import deque
from collections.abc import Iterator
from multiprocessing.process import BaseProcess
from socket import socket
from typing import TYPE_CHECKING, Any, NamedTuple

from sampan._numpy import np
from sampan.framework.mode import eager
from sampan.io.dataloader import _channel
from sampan.io.dataloader._checks import NoLengthError, require
from sampan.io.dataloader._fetcher import END, Fetcher
from sampan.io.dataloader.collate import _to_tensors
from sampan.io.dataloader.worker import _GRACE_SECONDS, WorkerInfo, _Failure, _serve
from sampan.profiler.utils import RecordEvent, TracerEventType
from sampan.utils import flatten

if TYPE_CHECKING:
    from sampan.io.reader import DataLoader


class _DataLoaderIterBase:
    """It keeps no reference to the loader, so that each is freed, with its workers, as soon as it is dropped."""

    def __init__(self, loader: DataLoader) -> None:
        self._fetcher = Fetcher(
            loader.dataset, loader.collate_fn, loader.auto_collate_batch, loader.batch_size or 1, loader.drop_last
        )
        self._epoch = 0
        self._names = loader._feed_names
        self._device = loader.places[0]._device

    def _begin(self, loader: DataLoader) -> None:
        self._epoch += 1
        self._sampler: Any = itertools.repeat(self._epoch) if self._fetcher.is_stream else loader._index_sampler
        self._requests: Iterator[Any] = iter(self._sampler)

    def __iter__(self) -> _DataLoaderIterBase:
        return self

    @eager
    def __next__(self) -> Any:
        with RecordEvent("Dataloader", TracerEventType.Dataloader):
            batch = self._next_batch()
        if self._names is None:
            return batch
        fields = flatten(batch)
        require(len(fields) == len(self._names), f"feed_list is {self._names}, but a batch has {len(fields)} fields")
        return [dict(zip(self._names, fields, strict=True))]

    def _next_batch(self) -> Any:
        raise NotImplementedError

    def __len__(self) -> int:
        if self._fetcher.is_stream:
            raise NoLengthError("a DataLoader of an IterableDataset has no length")
        return len(self._sampler)


class _DataLoaderIterSingleProcess(_DataLoaderIterBase):
    def _next_batch(self) -> Any:
        request = next(self._requests)
        try:
            batch = self._fetcher.fetch(request)
        except StopIteration as error:
            raise RuntimeError("the dataset raised StopIteration") from error
        if batch is END:
            raise StopIteration
        return _to_tensors(batch, self._fetcher.owns_batches, self._device)


class _Worker(NamedTuple):
    process: BaseProcess
    end: socket


def _dismiss(workers: list[_Worker]) -> None:
    for worker in workers:
        worker.end.close()
    deadline = time.monotonic() + _GRACE_SECONDS
    try:
        for worker in workers:
            worker.process.join(max(deadline - time.monotonic(), 0))
    finally:
        for worker in workers:
            worker.process.kill()
            worker.process.join()
        workers.clear()


class _DataLoaderIterMultiProcess(_DataLoaderIterBase):
    """Workers take requests in turn and each answers in order, so batches need no sorting."""

    def __init__(self, loader: DataLoader) -> None:
        super().__init__(loader)
        self._timeout = loader.timeout
        self._persistent = loader._persistent_workers
        self._workers: list[_Worker] = []
        self._awaited: deque[int] = deque()  # Which worker has each batch that has been asked for.
        self._turn = 0
        # Unlike `weakref.finalize`, this does nothing in a forked copy, and runs when a child process exits.
        self._close = multiprocessing.util.Finalize(self, _dismiss, [self._workers], exitpriority=0)
        seed = int(np.random.randint(sys.maxsize))
        with self._closing_on_error():
            for number in range(loader.num_workers):
                info = WorkerInfo(number, loader.num_workers, loader.dataset, seed)
                main_end, worker_end = _channel.connect()
                # Forked, because programs written for Paddle have datasets that cannot be pickled.
                process = multiprocessing.get_context("fork").Process(
                    target=_serve, args=(worker_end, self._fetcher, info, loader.worker_init_fn), daemon=True
                )
                with worker_end:
                    process.start()
                self._workers.append(_Worker(process, main_end))

    def _begin(self, loader: DataLoader) -> None:
        with self._closing_on_error():
            while self._awaited:
                self._receive(self._awaited.popleft())
            super()._begin(loader)
            first, count = 0 if self._fetcher.is_stream else self._turn, len(self._workers)
            for turn in range(first, first + loader.prefetch_factor * count):
                if not self._ask(turn % count):
                    break

    def _next_batch(self) -> Any:
        batch = END
        with self._closing_on_error():
            while batch is END and self._awaited:
                number = self._awaited.popleft()
                batch = self._receive(number)
                if isinstance(batch, _Failure):
                    batch.throw()
                if batch is not END:
                    self._ask(number)
        if not (self._awaited or self._persistent):
            self._close()
        if batch is END:
            raise StopIteration
        return _to_tensors(batch, True, self._device)

    @contextlib.contextmanager
    def _closing_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self._awaited.clear()
            self._close()
            raise

    def _ask(self, number: int) -> bool:
        """Send a worker the next request, if there is one."""
        if (request := next(self._requests, END)) is END:
            return False
        with contextlib.suppress(ConnectionError):  # A death is reported when the answer is due.
            _channel.send(self._workers[number].end, _channel.pack(request), self._check_alive)
        self._awaited.append(number)
        self._turn = number + 1
        return True

    def _receive(self, number: int) -> Any:
        start = time.monotonic()

        def on_idle() -> None:
            self._check_alive()
            if self._timeout and time.monotonic() - start > self._timeout:
                raise RuntimeError(f"DataLoader worker {number} timed out: no batch came in {self._timeout} seconds")

        try:
            return _channel.receive(self._workers[number].end, on_idle)
        except ConnectionError:
            self._workers[number].process.join(_GRACE_SECONDS)
        self._check_alive()
        raise RuntimeError(f"DataLoader worker {number} closed its connection")

    def _check_alive(self) -> None:
        for number, (process, _) in enumerate(self._workers):
            if (code := process.exitcode) is not None:
                fate = (
                    f"exited with status {code}" if code >= 0 else f"died of signal {-code}, {signal.strsignal(-code)}"
                )
                hint = "; the machine may be out of memory" if code == -signal.SIGKILL else ""
                raise RuntimeError(f"DataLoader worker {number} (pid {process.pid}) {fate}{hint}")
