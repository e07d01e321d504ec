"""Prices of houses in Boston."""

from __future__ import annotations

from typing import Any

import numpy as np

import sampan
from sampan.dataset._files import Path, locate, one_of, reading
from sampan.text.datasets._rows import Rows

URL, MD5 = "http://paddlemodels.bj.bcebos.com/uci_housing/housing.data", "d4accdce7a25600298819f8e28e8d593"
feature_names = ["CRIM", "ZN", "INDUS", "CHAS", "NOX", "RM", "AGE", "DIS", "RAD", "TAX", "PTRATIO", "B", "LSTAT"]


class UCIHousing(Rows):
    """13 features, centred and divided by their ranges, and a price. The last fifth is "test", and the rest "train"."""

    def __init__(self, data_file: Path | None = None, mode: str = "train", download: bool = True) -> None:
        self.mode, self.dtype = one_of(mode, ("train", "test")), sampan.get_default_dtype()
        self.data_file = locate(data_file, download, URL, MD5, "uci_housing")
        with reading(self.data_file), open(self.data_file, encoding="utf-8-sig") as file:
            numbers, width = np.array(file.read().split(), float), len(feature_names) + 1
            if not numbers.size or numbers.size % width:
                raise ValueError(f"its {numbers.size} numbers do not make rows of {width}")
        table = numbers.reshape(-1, width)
        features = table[:, :-1]
        features[:] = (features - features.mean(0)) / np.ptp(features, axis=0)
        self.data = np.split(table, [int(len(table) * 0.8)])[self.mode == "test"]

    def __getitem__(self, idx: int) -> tuple[Any, Any]:
        row = self.data[idx].astype(self.dtype)
        return row[:-1], row[-1:]
