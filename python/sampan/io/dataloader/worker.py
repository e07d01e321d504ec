"""What runs in a worker process."""

from __future__ import annotations

import contextlib
import os
import pickle
import random
import signal
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from queue import SimpleQueue
from socket import socket
from typing import Any, NoReturn

from sampan import _C
from sampan._numpy import np
from sampan.device import set_device
from sampan.framework.random import seed
from sampan.io.dataloader import _channel
from sampan.io.dataloader._fetcher import Fetcher
from sampan.io.dataloader.collate import _to_arrays

# How long a worker that is no longer wanted may take to finish its batch, which may be writing a file.
_GRACE_SECONDS = 1.0


@dataclass(frozen=True)
class WorkerInfo:
    """A worker's place among the others, its copy of the dataset, and the seed that all of them start from."""

    id: int
    num_workers: int
    dataset: Any
    seed: int


_worker_info: WorkerInfo | None = None


def get_worker_info() -> WorkerInfo | None:
    """Describe the present `DataLoader` worker. In any other process, return None."""
    return _worker_info


class _WorkerTraceback(Exception):
    """Shows where a worker raised, as the cause of the exception in the main process."""


class _Failure:
    """A worker's exception, in a form that is sure to survive a pickle."""

    def __init__(self, error: Exception, worker: int) -> None:
        self.trace = f"in DataLoader worker {worker}:\n{''.join(traceback.format_exception(error)).rstrip()}"
        self.message = str(error)
        self.kind: Any = next(filter(_copy, type(error).__mro__))
        self.error = error if str(_copy(error)) == self.message else None

    def throw(self) -> NoReturn:
        error = self.error
        if error is None:
            # Its constructor takes other arguments than it keeps, or it holds something that cannot travel.
            error = self.kind.__new__(self.kind)
            error.args = (self.message,)
        if isinstance(error, StopIteration):
            error = RuntimeError("the dataset raised StopIteration")
        raise error from _WorkerTraceback(self.trace)


def _copy(value: object) -> Any:
    with contextlib.suppress(Exception):
        return pickle.loads(pickle.dumps(value))
    return None


def _seed_as_paddle_does(info: WorkerInfo) -> None:
    random.seed(info.seed + info.id)
    seed(info.seed + info.id)
    high, low = divmod(info.seed, 2**32)
    np.random.seed(np.random.SeedSequence([info.id, low, high, 0]).generate_state(4))


def _serve(end: socket, fetcher: Fetcher, info: WorkerInfo, init: Callable[[int], object] | None) -> None:
    """Answer each request with a batch or a failure, until the main process closes its end or dies."""
    global _worker_info
    _worker_info = info
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is for the main process to act on.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    _C.set_num_threads(1)
    set_device("cpu")  # A forked process cannot use its parent's GPU.
    _seed_as_paddle_does(info)

    requests: SimpleQueue[Any] = SimpleQueue()
    answers: SimpleQueue[_channel.Packet] = SimpleQueue()
    dismissed = threading.Event()

    def listen() -> None:
        try:
            with contextlib.suppress(ConnectionError):
                while True:
                    requests.put(_channel.receive(end))
        finally:
            dismissed.set()
            requests.put(None)
            time.sleep(_GRACE_SECONDS)
            os._exit(0)

    def reply() -> None:
        with contextlib.suppress(ConnectionError):
            while True:
                _channel.send(end, answers.get())

    # With a thread for each direction, a full socket holds up neither this process nor the main one.
    for job in listen, reply:
        threading.Thread(target=job, daemon=True).start()

    @contextlib.contextmanager
    def reporting() -> Iterator[None]:
        try:
            yield
        except Exception as error:
            answers.put(_channel.pack(_Failure(error, info.id)))

    if init is not None:
        with reporting():
            init(info.id)
    while True:
        request = requests.get()
        if dismissed.is_set():
            return
        with reporting():
            answers.put(_channel.pack(_to_arrays(fetcher.fetch(request), fetcher.owns_batches)))
