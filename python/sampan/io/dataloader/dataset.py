"""Collections of samples, and ways to combine and divide them."""

from __future__ import annotations

import bisect
import itertools
import math
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Generic, NoReturn, TypeVar

from sampan._C import Tensor
from sampan._errors import invalid
from sampan.io.dataloader._checks import NoLengthError, require
from sampan.tensor.random import randperm

T = TypeVar("T")


class Dataset(Generic[T]):
    """Samples that are read by index. A subclass defines `__getitem__` and `__len__`."""

    def __init__(self) -> None:
        pass

    def __getitem__(self, idx: int) -> T:
        raise NotImplementedError(f"{type(self).__name__} does not define __getitem__")

    def __len__(self) -> int:
        raise NotImplementedError(f"{type(self).__name__} does not define __len__")


class IterableDataset(Dataset[T]):
    """A stream of samples. A subclass defines `__iter__`, which every worker runs: see `get_worker_info`."""

    def __iter__(self) -> Iterator[T]:
        raise NotImplementedError(f"{type(self).__name__} does not define __iter__")

    def __getitem__(self, idx: int) -> NoReturn:
        raise RuntimeError(f"{type(self).__name__} is an IterableDataset, so it cannot be indexed")

    def __len__(self) -> NoReturn:
        raise NoLengthError(f"{type(self).__name__} is an IterableDataset, so it has no length")


def _indexable(datasets: Iterable[Dataset[T]]) -> list[Dataset[T]]:
    parts = list(datasets)
    require(parts, "at least one dataset is needed")
    require(not any(isinstance(part, IterableDataset) for part in parts), "an IterableDataset cannot be indexed")
    return parts


class TensorDataset(Dataset[tuple[Tensor, ...]]):
    """Sample `i` is row `i` of each tensor."""

    def __init__(self, tensors: Sequence[Tensor]) -> None:
        lengths = [tensor.shape[0] for tensor in tensors]
        require(len(set(lengths)) <= 1, f"the tensors must have one number of rows, but they have {lengths}")
        self.tensors = tensors

    def __getitem__(self, index: int) -> tuple[Tensor, ...]:
        return tuple([tensor[index] for tensor in self.tensors])

    def __len__(self) -> int:
        return self.tensors[0].shape[0]


class ComposeDataset(Dataset[tuple[Any, ...]]):
    """Datasets side by side: a sample has the fields of them all."""

    def __init__(self, datasets: Iterable[Dataset[Any]]) -> None:
        self.datasets = _indexable(datasets)
        lengths = [len(part) for part in self.datasets]
        require(len(set(lengths)) == 1, f"the datasets must have one length, but they have {lengths}")

    def __getitem__(self, idx: int) -> tuple[Any, ...]:
        samples = (part[idx] for part in self.datasets)
        return tuple(field for item in samples for field in (item if isinstance(item, (list, tuple)) else [item]))

    def __len__(self) -> int:
        return len(self.datasets[0])


class ChainDataset(IterableDataset[Any]):
    """Streams, one after another."""

    def __init__(self, datasets: Iterable[IterableDataset[Any]]) -> None:
        self.datasets = list(datasets)
        require(self.datasets, "at least one dataset is needed")
        require(all(isinstance(part, IterableDataset) for part in self.datasets), "each must be an IterableDataset")

    def __iter__(self) -> Iterator[Any]:
        return itertools.chain.from_iterable(self.datasets)


class ConcatDataset(Dataset[T]):
    """Datasets, one after another."""

    def __init__(self, datasets: Iterable[Dataset[T]]) -> None:
        self.datasets = _indexable(datasets)
        self.cumulative_sizes = self.cumsum(self.datasets)

    @staticmethod
    def cumsum(sequence: Sequence[Any]) -> list[int]:
        """Return the running total of the lengths."""
        return list(itertools.accumulate(map(len, sequence)))

    def __getitem__(self, idx: int) -> T:
        if not -len(self) <= idx < len(self):
            raise invalid(f"index {idx} is out of range for {len(self)} samples", ValueError if idx < 0 else IndexError)
        position = idx % len(self)
        part = bisect.bisect_right(self.cumulative_sizes, position)
        return self.datasets[part][position - (self.cumulative_sizes[part - 1] if part else 0)]

    def __len__(self) -> int:
        return self.cumulative_sizes[-1]


class Subset(Dataset[T]):
    """The samples of `dataset` at `indices`."""

    def __init__(self, dataset: Dataset[T], indices: Sequence[int]) -> None:
        self.dataset = dataset
        self.indices = indices

    def __getitem__(self, idx: int) -> T:
        return self.dataset[self.indices[idx]]

    def __len__(self) -> int:
        return len(self.indices)


def random_split(dataset: Dataset[T], lengths: Sequence[float], generator: object = None) -> list[Subset[T]]:
    """Deal the samples at random into subsets. `lengths` are counts, or fractions that add up to 1."""
    if generator is not None:
        warnings.warn("random_split draws from the generator that `seed` sets, whichever is given", stacklevel=2)
    total = len(dataset)
    counts = [int(length) for length in lengths]
    if math.isclose(sum(lengths), 1):
        counts = [math.floor(total * fraction) for fraction in lengths]
        for extra in range(total - sum(counts)):
            counts[extra % len(counts)] += 1
    holds = sum(counts) == total and all(length >= 0 for length in lengths)
    require(holds, f"the lengths {list(lengths)} do not divide up {total} samples", ValueError)
    order = randperm(total).tolist()
    ends = itertools.accumulate(counts)
    return [Subset(dataset, order[end - count : end]) for count, end in zip(counts, ends, strict=True)]
