"""What the data sets of translations have in common."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from sampan.io import Dataset

START, END, UNK = MARKS = "<s>", "<e>", "<unk>"
UNK_IDX = 2


def sentence_pairs(text: bytes) -> list[list[list[str]]]:
    """Return the words on both sides of each line that has one tab."""
    rows = (line.strip().split("\t") for line in text.decode("utf-8-sig").split("\n"))
    return [[side.split() for side in row] for row in rows if len(row) == 2]


def oriented(words: dict[str, int], reverse: bool) -> dict[Any, Any]:
    """Return a vocabulary, from numbers to words if `reverse`."""
    return {index: word for word, index in words.items()} if reverse else words


class Translations(Dataset[Any]):
    """A source between marks, its target after a start mark, and the same before an end mark."""

    src_dict: dict[str, int]
    trg_dict: dict[str, int]

    def _number(self, pairs: Iterable[list[list[str]]]) -> None:
        self.src_ids, self.trg_ids, self.trg_ids_next = [], [], []
        for source, target in pairs:
            self.src_ids.append([self.src_dict.get(word, UNK_IDX) for word in (START, *source, END)])
            ids = [self.trg_dict.get(word, UNK_IDX) for word in (START, *target, END)]
            self.trg_ids.append(ids[:-1])
            self.trg_ids_next.append(ids[1:])

    def __getitem__(self, idx: int) -> tuple[Any, Any, Any]:
        return np.array(self.src_ids[idx]), np.array(self.trg_ids[idx]), np.array(self.trg_ids_next[idx])

    def __len__(self) -> int:
        return len(self.src_ids)
