"""A part of WMT 2014, English and French."""

from __future__ import annotations

from typing import Any

from sampan.dataset._files import Path, lines, locate, members, one_of, reading
from sampan.text.datasets._rows import numbered
from sampan.text.datasets._translation import Translations, oriented, sentence_pairs

URL_TRAIN, MD5_TRAIN = "http://paddlemodels.bj.bcebos.com/wmt/wmt14.tgz", "0791583d57d5beb693b9414c5b36798c"
_LONGEST = 80


class WMT14(Translations):
    """Pairs of up to 80 words, numbered by the first `dict_size` of each vocabulary. Modes: "train", "test", "gen"."""

    def __init__(
        self, data_file: Path | None = None, mode: str = "train", dict_size: int = -1, download: bool = True
    ) -> None:
        if dict_size <= 0:
            raise AssertionError(f"(InvalidArgument) dict_size must be positive, but got {dict_size}")
        self.mode, self.dict_size = one_of(mode, ("train", "test", "gen")), dict_size
        self.data_file = locate(data_file, download, URL_TRAIN, MD5_TRAIN, "wmt14")
        with reading(self.data_file):
            found = members(self.data_file, rf"src\.dict|trg\.dict|{self.mode}/{self.mode}")
            files = {name.rpartition("/")[2]: data for name, data in found}
            self.src_dict, self.trg_dict = (
                numbered(lines(files[f"{side}.dict"])[:dict_size]) for side in ("src", "trg")
            )
            pairs = sentence_pairs(files[self.mode])
        self._number(pair for pair in pairs if max(len(pair[0]) + 2, len(pair[1])) <= _LONGEST)

    def get_dict(self, reverse: bool = False) -> tuple[dict[Any, Any], dict[Any, Any]]:
        """Return the vocabularies of source and target, from numbers to words if `reverse`."""
        return oriented(self.src_dict, reverse), oriented(self.trg_dict, reverse)
