"""The captions of WMT 2016's multimodal task, English and German."""

from __future__ import annotations

from collections import Counter
from typing import Any

from sampan.dataset._files import Path, locate, members, one_of, reading
from sampan.text.datasets._rows import numbered
from sampan.text.datasets._translation import MARKS, Translations, oriented, sentence_pairs

DATA_URL, DATA_MD5 = "http://paddlemodels.bj.bcebos.com/wmt/wmt16.tar.gz", "0c38be43600334966403524a40dcd81e"
TOTAL_EN_WORDS, TOTAL_DE_WORDS = 11250, 19220


class WMT16(Translations):
    """Pairs from `lang`, "en" or "de", numbered by the commonest words of "train". Other modes: "test" and "val"."""

    def __init__(
        self,
        data_file: Path | None = None,
        mode: str = "train",
        src_dict_size: int = -1,
        trg_dict_size: int = -1,
        lang: str = "en",
        download: bool = True,
    ) -> None:
        if min(sizes := (src_dict_size, trg_dict_size)) <= 0:
            raise AssertionError(f"(InvalidArgument) src_dict_size and trg_dict_size must be positive, but got {sizes}")
        self.mode, self.lang = one_of(mode, ("train", "test", "val")), one_of(lang, ("en", "de"), "lang")
        self.data_file = locate(data_file, download, DATA_URL, DATA_MD5, "wmt16")
        order = slice(None, None, 1 if self.lang == "en" else -1)
        with reading(self.data_file):
            files = dict(members(self.data_file, "wmt16/(train|test|val)"))
            train, chosen = (
                [p[order] for p in sentence_pairs(files[f"wmt16/{part}"])] for part in ("train", self.mode)
            )
        self.src_dict_size, self.trg_dict_size = map(min, sizes, [TOTAL_EN_WORDS, TOTAL_DE_WORDS][order])
        self.src_dict = _commonest([source for source, _ in train], self.src_dict_size)
        self.trg_dict = _commonest([target for _, target in train], self.trg_dict_size)
        self._number(chosen)

    def get_dict(self, lang: str, reverse: bool = False) -> dict[Any, Any]:
        """Return the vocabulary of a language, from numbers to words if `reverse`."""
        return oriented(self.src_dict if one_of(lang, ("en", "de"), "lang") == self.lang else self.trg_dict, reverse)


def _commonest(sentences: list[list[str]], size: int) -> dict[str, int]:
    counts = Counter(word for words in sentences for word in words)
    return numbered([*MARKS, *(word for word, _ in counts.most_common(size - len(MARKS)))])
