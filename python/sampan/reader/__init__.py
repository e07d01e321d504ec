"""Paddle's older input pipelines. A reader is a function of no arguments that returns an iterable of samples."""

from __future__ import annotations

import collections
import itertools
import random
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from sampan._compat import attributes_of

__all__ = ["buffered", "cache", "chain", "compose", "firstn", "map_readers", "shuffle", "xmap_readers"]

__getattr__ = attributes_of(__name__)

Reader = Callable[[], Iterable[Any]]

_END = object()


class ComposeNotAligned(ValueError):
    """The readers given to `compose` differ in length."""


def batch(reader: Reader, batch_size: int, drop_last: bool = False) -> Reader:
    """Read lists of `batch_size` samples."""
    if (size := int(batch_size)) <= 0:
        raise ValueError(f"(InvalidArgument) batch: batch_size must be positive, but got {batch_size}")

    def read() -> Iterator[list[Any]]:
        samples = iter(reader())
        while len(items := list(itertools.islice(samples, size))) >= (size if drop_last else 1):
            yield items

    return read


def cache(reader: Reader) -> Reader:
    """Read everything now, and from memory afterwards."""
    return tuple(reader()).__iter__


def map_readers(func: Callable[..., Any], *readers: Reader) -> Reader:
    """Read `func` of one sample from each reader."""
    return lambda: map(func, *(reader() for reader in readers))


def chain(*readers: Reader) -> Reader:
    """Read each reader in turn."""
    return lambda: itertools.chain(*(reader() for reader in readers))


def firstn(reader: Reader, n: int) -> Reader:
    """Read the first `n` samples."""
    return lambda: itertools.islice(reader(), n)


def shuffle(reader: Reader, buf_size: int) -> Reader:
    """Shuffle each run of `buf_size` samples, with Python's `random`."""

    def read() -> Iterator[Any]:
        for run in batch(reader, max(buf_size, 1))():
            random.shuffle(run)
            yield from run

    return read


def compose(*readers: Reader, check_alignment: bool = True) -> Reader:
    """Read tuples that join one sample from each reader. Without `check_alignment`, stop with the shortest."""

    def read() -> Iterator[tuple[Any, ...]]:
        for samples in itertools.zip_longest(*(reader() for reader in readers), fillvalue=_END):
            if any(sample is _END for sample in samples):
                if check_alignment:
                    raise ComposeNotAligned("(InvalidArgument) compose: the readers differ in length")
                return
            yield tuple(item for sample in samples for item in (sample if isinstance(sample, tuple) else [sample]))

    return read


def _ahead(function: Callable[[Any], Any], items: Iterable[Any], threads: int, size: int) -> Iterator[Any]:
    """Map in order, in threads that run up to `size` items ahead."""
    pending: collections.deque[Future[Any]] = collections.deque()
    pool = ThreadPoolExecutor(threads)
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > max(size, threads):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def buffered(reader: Reader, size: int) -> Reader:
    """Read in a thread, up to `size` samples ahead."""

    def read() -> Iterator[Any]:
        samples = _ahead(lambda source: next(source, _END), itertools.repeat(iter(reader())), 1, size)
        return itertools.takewhile(lambda sample: sample is not _END, samples)

    return read


def xmap_readers(
    mapper: Callable[[Any], Any], reader: Reader, process_num: int, buffer_size: int, order: bool = False
) -> Reader:
    """Read `mapper` of each sample, computed in `process_num` threads. The order is always kept."""
    return lambda: _ahead(mapper, reader(), process_num, buffer_size)
