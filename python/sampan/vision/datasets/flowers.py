"""Oxford's 102 flowers."""

from __future__ import annotations

from typing import Any

import numpy as np

from sampan.dataset._files import Path, locate, members, reading
from sampan.utils import try_import
from sampan.vision.datasets._images import Images, Transform

_HOME = "http://paddlemodels.bj.bcebos.com/flowers/"
DATA_URL, DATA_MD5 = _HOME + "102flowers.tgz", "52808999861908f626f3c1f4e79d11fa"
LABEL_URL, LABEL_MD5 = _HOME + "imagelabels.mat", "e0620be6f572b9609742df49c70aed4d"
SETID_URL, SETID_MD5 = _HOME + "setid.mat", "a5357ecc9cb78c4bef273ce3793fc85c"
# Paddle trains on the largest split, which the authors test on.
MODE_FLAG_MAP = {"train": "tstid", "test": "trnid", "valid": "valid"}


def _matlab_row(path: str, name: str) -> Any:
    scipy = try_import("scipy.io")
    with reading(path), open(path, "rb") as file:
        try:
            return scipy.loadmat(file)[name][0]
        except (scipy.matlab.MatReadError, TypeError) as error:
            raise ValueError(error) from error


class Flowers(Images):
    """Photographs with labels from 1 to 102, of shape [1]. The modes are "train", "valid" and "test". Needs SciPy."""

    def __init__(
        self,
        data_file: Path | None = None,
        label_file: Path | None = None,
        setid_file: Path | None = None,
        mode: str = "train",
        transform: Transform = None,
        download: bool = True,
        backend: str | None = None,
    ) -> None:
        super().__init__(mode, MODE_FLAG_MAP, transform, backend)
        self.labels = _matlab_row(locate(label_file, download, LABEL_URL, LABEL_MD5, "flowers"), "labels")
        splits = locate(setid_file, download, SETID_URL, SETID_MD5, "flowers")
        self.indexes = _matlab_row(splits, MODE_FLAG_MAP[self.mode])
        self.data_file = locate(data_file, download, DATA_URL, DATA_MD5, "flowers")
        with reading(self.data_file):
            files = dict(members(self.data_file, r"\.jpg"))
            self._files = {index: files[f"jpg/image_{index:05}.jpg"] for index in self.indexes}

    def __getitem__(self, idx: int) -> tuple[Any, Any]:
        index = self.indexes[idx]
        image = self._decoded(self._files[index], f"image {index} of {self.data_file}")
        return self._finished(image), np.array([self.labels[index - 1]], np.int64)

    def __len__(self) -> int:
        return len(self.indexes)
