"""Filters that turn lines of text into samples, written as each slot's length and then its values."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from sampan._errors import describe, invalid

_Sample = Iterable[tuple[str, Sequence[Any]]]
_Source = Callable[[], Iterator[_Sample | None]]


class MultiSlotStringDataGenerator:
    """A subclass defines `generate_sample`. A sample is a list of `(name, values)`."""

    batch_size_ = 32

    def set_batch(self, batch_size: int) -> None:
        """Set how many samples `generate_batch` gets at a time."""
        self.batch_size_ = batch_size

    def generate_sample(self, line: str | None) -> _Source:
        """Return a generator function of the samples in a line."""
        raise NotImplementedError(f"{type(self).__name__} must define generate_sample")

    def generate_batch(self, samples: list[_Sample]) -> _Source:
        """Return a generator function of what to write for a batch of samples."""
        return lambda: iter(samples)

    def run_from_stdin(self) -> None:
        """Write the samples of each line of the standard input."""
        self._run(sys.stdin)

    def run_from_memory(self) -> None:
        """Write the samples of `generate_sample(None)`."""
        self._run([None])

    def _run(self, lines: Iterable[str | None]) -> None:
        samples = (sample for line in lines for sample in self.generate_sample(line)() if sample is not None)
        while batch := list(itertools.islice(samples, self.batch_size_)):
            sys.stdout.writelines(self._gen_str(sample) for sample in self.generate_batch(batch)() if sample)

    def _gen_str(self, line: _Sample) -> str:
        return " ".join(str(item) for _, values in line for item in (len(values), *values)) + "\n"


class MultiSlotDataGenerator(MultiSlotStringDataGenerator):
    """As `MultiSlotStringDataGenerator`, but every sample has the same slots, each with at least one number."""

    _names: list[str] | None = None

    def _gen_str(self, line: _Sample) -> str:
        slots = list(line)
        names = [name for name, _ in slots]
        self._names = self._names or names
        if names != self._names:
            raise invalid(f"the first sample has the slots {self._names}, but a later one has {names}")
        for name, values in slots:
            if not values or not all(isinstance(value, (int, float)) for value in values):
                raise invalid(f"the slot {name!r} needs a list of at least one number, but has {describe(values)}")
        return super()._gen_str(slots)
