"""The test set of CoNLL 2005, on semantic roles."""

from __future__ import annotations

import gzip
import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from sampan.dataset._files import Path, lines, locate, members, reading
from sampan.io import Dataset
from sampan.text.datasets._rows import numbered

_HOME = "http://paddlemodels.bj.bcebos.com/conll05st"
DATA_URL, DATA_MD5 = _HOME + "/conll05st-tests.tar.gz", "387719152ae52d60422c016e92a742fc"
WORDDICT_URL, WORDDICT_MD5 = _HOME + "%2FwordDict.txt", "ea7fb7d4c75cc6254716f0177a506baa"
VERBDICT_URL, VERBDICT_MD5 = _HOME + "%2FverbDict.txt", "0d2977293bbb6cbefab5b0f97db1e77c"
TRGDICT_URL, TRGDICT_MD5 = _HOME + "%2FtargetDict.txt", "d8c7f03ceb5fc2e5a0fa7503a4353751"
EMB_URL, EMB_MD5 = _HOME + "%2Femb", "bf436eb0faa1f6f9103017f8be57cdb7"
UNK_IDX = 0


def _entries(path: str) -> list[str]:
    with reading(path), open(path, "rb") as file:
        return lines(file.read())


def _sentences(compressed: bytes) -> list[list[list[str]]]:
    """Return the fields of each line of each paragraph."""
    rows = map(str.split, gzip.decompress(compressed).decode("utf-8-sig").split("\n"))
    return [list(paragraph) for filled, paragraph in itertools.groupby(rows, bool) if filled]


def _tags(brackets: Iterable[str]) -> Iterator[str]:
    """Turn spans such as "(A0*", "*", "*)" into tags that begin a role, are inside one, or are outside all."""
    inside = "O"
    for mark in brackets:
        if mark.startswith("("):
            role = mark[1 : mark.index("*")]
            inside = f"I-{role}"
            yield f"B-{role}"
        else:
            yield inside
        inside = "O" if mark.endswith(")") else inside


class Conll05st(Dataset[Any]):
    """Nine arrays as long as a sentence: its words, the five around a verb, the verb, a mask of those, and roles."""

    def __init__(
        self,
        data_file: Path | None = None,
        word_dict_file: Path | None = None,
        verb_dict_file: Path | None = None,
        target_dict_file: Path | None = None,
        emb_file: Path | None = None,
        download: bool = True,
    ) -> None:
        self.data_file = locate(data_file, download, DATA_URL, DATA_MD5, "conll05st")
        self.word_dict_file = locate(word_dict_file, download, WORDDICT_URL, WORDDICT_MD5, "conll05st")
        self.verb_dict_file = locate(verb_dict_file, download, VERBDICT_URL, VERBDICT_MD5, "conll05st")
        self.target_dict_file = locate(target_dict_file, download, TRGDICT_URL, TRGDICT_MD5, "conll05st")
        self.emb_file = locate(emb_file, download, EMB_URL, EMB_MD5, "conll05st")
        self.word_dict = numbered(_entries(self.word_dict_file))
        self.predicate_dict = numbered(_entries(self.verb_dict_file))
        roles = sorted({tag[2:] for tag in _entries(self.target_dict_file) if tag.startswith(("B-", "I-"))})
        self.label_dict = numbered([*(f"{place}-{role}" for role in roles for place in "BI"), "O"])
        self.sentences, self.predicates, self.labels = [], [], []
        with reading(self.data_file):
            files = {name.split(".")[-2]: data for name, data in members(self.data_file, r"wsj\.(words|props)\.gz")}
            for words, rows in zip(_sentences(files["words"]), _sentences(files["props"]), strict=True):
                sentence, verbs, *columns = zip(*([*a, *b] for a, b in zip(words, rows, strict=True)), strict=True)
                for verb, column in zip([verb for verb in verbs if verb != "-"], columns, strict=True):
                    self.sentences.append(list(sentence))
                    self.predicates.append(verb)
                    self.labels.append(list(_tags(column)))

    def __getitem__(self, idx: int) -> tuple[Any, ...]:
        words, tags = self.sentences[idx], self.labels[idx]
        place = tags.index("B-V")
        ids = [self.word_dict.get(word, UNK_IDX) for word in ("bos", "bos", *words, "eos", "eos")]
        constants = *ids[place : place + 5], self.predicate_dict[self.predicates[idx]]
        near = [int(abs(i - place) <= 2) for i in range(len(words))]
        fields = ids[2:-2], *([value] * len(words) for value in constants), near, [self.label_dict[tag] for tag in tags]
        return tuple(map(np.array, fields))

    def __len__(self) -> int:
        return len(self.sentences)

    def get_dict(self) -> tuple[dict[str, int], dict[str, int], dict[str, int]]:
        """Return the numbers of words, of verbs and of roles."""
        return self.word_dict, self.predicate_dict, self.label_dict

    def get_embedding(self) -> str:
        """Return the path of the file of word vectors."""
        return self.emb_file
