"""What the data sets of text have in common."""

from __future__ import annotations

import codecs
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from sampan.io import Dataset


class Rows(Dataset[Any]):
    """Gives each field of a row of `data` as an array."""

    data: Any

    def __getitem__(self, idx: int) -> tuple[Any, ...]:
        return tuple(map(np.array, self.data[idx]))

    def __len__(self) -> int:
        return len(self.data)


def numbered(words: Iterable[Any]) -> dict[Any, int]:
    """Map each word to its place."""
    return {word: index for index, word in enumerate(words)}


def byte_words(text: bytes) -> list[bytes]:
    """Split a text without decoding it: some of Paddle's vocabularies have bytes as keys."""
    return text.removeprefix(codecs.BOM_UTF8).split()


def vocabulary(counts: Counter[Any], cutoff: int) -> dict[Any, int]:
    """Number the words that occur more than `cutoff` times, the commonest first, and then "<unk>"."""
    kept = [word for word, count in counts.items() if count > cutoff]
    return numbered([*sorted(kept, key=lambda word: (-counts[word], isinstance(word, bytes), word)), "<unk>"])
