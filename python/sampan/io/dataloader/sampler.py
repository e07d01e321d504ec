"""Orders in which to visit a dataset. As in Paddle, most draw from NumPy's global generator."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence, Sized
from typing import Any, Generic, TypeVar

from sampan._numpy import np
from sampan.io.dataloader._checks import require, require_count, require_flag
from sampan.tensor.random import randperm

T = TypeVar("T")


class Sampler(Generic[T]):
    """Yields the indices of one epoch. A subclass defines `__iter__`, and `__len__` if it can."""

    def __init__(self, data_source: Sized | None = None) -> None:
        self.data_source: Any = data_source

    def __iter__(self) -> Iterator[T]:
        raise NotImplementedError(f"{type(self).__name__} does not define __iter__")


class SequenceSampler(Sampler[int]):
    """Every index, in order."""

    def __init__(self, data_source: Sized) -> None:
        self.data_source = data_source

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self.data_source)))

    def __len__(self) -> int:
        return len(self.data_source)


class RandomSampler(Sampler[int]):
    """`num_samples` indices, by default as many as there are, drawn at random or taken from `generator`."""

    def __init__(
        self,
        data_source: Sized,
        replacement: bool = False,
        num_samples: int | None = None,
        generator: Iterable[int] | None = None,
    ) -> None:
        self.data_source = data_source
        self.replacement = replacement
        self._num_samples = num_samples
        self.generator = generator
        require_flag(TypeError, replacement=replacement)
        require_count(1, ValueError, num_samples=self.num_samples)
        holds = replacement or self.num_samples <= len(data_source)
        require(holds, f"{num_samples} samples of {len(data_source)} need replacement=True", ValueError)

    @property
    def num_samples(self) -> int:
        """How many indices an epoch has."""
        return len(self.data_source) if self._num_samples is None else self._num_samples

    def __iter__(self) -> Iterator[int]:
        if self.generator is not None:
            yield from itertools.islice(self.generator, self.num_samples)
        else:
            yield from np.random.choice(len(self.data_source), self.num_samples, self.replacement).tolist()

    def __len__(self) -> int:
        return self.num_samples


class WeightedRandomSampler(Sampler[int]):
    """`num_samples` indices, each as likely as its weight. Each row of a matrix of weights gives that many."""

    def __init__(self, weights: Any, num_samples: int, replacement: bool = True) -> None:
        require_count(1, ValueError, num_samples=num_samples)
        require_flag(ValueError, replacement=replacement)
        self.weights = weights
        self.num_samples = num_samples
        self.replacement = replacement

    def __iter__(self) -> Iterator[int]:
        weights = np.asarray(self.weights, np.float64)
        require(weights.ndim in (1, 2), f"weights must have 1 or 2 dimensions, not {weights.ndim}")
        require((np.isfinite(weights) & (weights >= 0)).all(), "weights must be finite and not negative")
        needed = 1 if self.replacement else self.num_samples
        indices: list[int] = []
        for row in np.atleast_2d(weights):
            require((found := np.count_nonzero(row)) >= needed, f"{needed} weights must be positive, but {found} are")
            indices += np.random.choice(len(row), self.num_samples, self.replacement, row / row.sum()).tolist()
        return iter(indices)

    def __len__(self) -> int:
        return self.num_samples * math.prod(np.shape(self.weights)[:-1])


class SubsetRandomSampler(Sampler[int]):
    """The given indices in a random order, which `seed` decides."""

    def __init__(self, indices: Sequence[int]) -> None:
        require(len(indices), "at least one index is needed", ValueError)
        self.indices = indices

    def __iter__(self) -> Iterator[int]:
        for position in randperm(len(self.indices)).tolist():
            yield self.indices[position]

    def __len__(self) -> int:
        return len(self.indices)
