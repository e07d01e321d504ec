"""MNIST, and Fashion-MNIST in its format."""

from __future__ import annotations

import gzip
import math
from typing import Any

import numpy as np

from sampan.dataset._files import Path, locate, reading
from sampan.vision.datasets._images import Images, Transform


def _read_idx(path: str, rank: int) -> Any:
    with reading(path), gzip.open(path) as file:
        data = file.read()
        magic, *shape = np.frombuffer(data, ">u4", 1 + rank).tolist()
        if magic != 0x800 + rank or len(data) != 4 + 4 * rank + math.prod(shape):
            raise ValueError(f"its {len(data)} bytes are not an IDX array of rank {rank}")
    return np.frombuffer(data, np.uint8, offset=4 + 4 * rank).reshape(shape)


class MNIST(Images):
    """Handwritten digits, 28 by 28, with labels of shape [1]. The modes are "train" and "test"."""

    NAME = "mnist"
    URL_PREFIX = "https://dataset.bj.bcebos.com/mnist/"
    TEST_IMAGE_URL, TEST_IMAGE_MD5 = URL_PREFIX + "t10k-images-idx3-ubyte.gz", "9fb629c4189551a2d022fa330f9573f3"
    TEST_LABEL_URL, TEST_LABEL_MD5 = URL_PREFIX + "t10k-labels-idx1-ubyte.gz", "ec29112dd5afa0611ce80d1b7f02629c"
    TRAIN_IMAGE_URL, TRAIN_IMAGE_MD5 = URL_PREFIX + "train-images-idx3-ubyte.gz", "f68b3c2dcbeaaa9fbdd348bbdeb94873"
    TRAIN_LABEL_URL, TRAIN_LABEL_MD5 = URL_PREFIX + "train-labels-idx1-ubyte.gz", "d53e105ee54ea40749a09fcbcd1e9432"

    def __init__(
        self,
        image_path: Path | None = None,
        label_path: Path | None = None,
        mode: str = "train",
        transform: Transform = None,
        download: bool = True,
        backend: str | None = None,
    ) -> None:
        super().__init__(mode, ("train", "test"), transform, backend)
        self.image_path = self._locate(image_path, download, f"{self.mode.upper()}_IMAGE")
        self.label_path = self._locate(label_path, download, f"{self.mode.upper()}_LABEL")
        images, labels = _read_idx(self.image_path, 3), _read_idx(self.label_path, 1)
        if len(images) != len(labels):
            counts = f"{self.image_path} has {len(images)} images, and {self.label_path} {len(labels)} labels"
            raise ValueError(f"(InvalidArgument) {counts}")
        self._shape = images.shape[1:]
        self.images = list(images.reshape(-1, math.prod(self._shape)).astype(np.float32))
        self.labels = list(labels.reshape(-1, 1).astype(np.int64))

    def _locate(self, path: Path | None, download: bool, part: str) -> str:
        return locate(path, download, getattr(self, f"{part}_URL"), getattr(self, f"{part}_MD5"), self.NAME)

    def __getitem__(self, idx: int) -> tuple[Any, Any]:
        return self._finished(np.array(self.images[idx]).reshape(self._shape)), np.array(self.labels[idx], np.int64)

    def __len__(self) -> int:
        return len(self.labels)


class FashionMNIST(MNIST):
    """Ten kinds of clothing, 28 by 28, with labels of shape [1]. The modes are "train" and "test"."""

    NAME = "fashion-mnist"
    URL_PREFIX = "https://dataset.bj.bcebos.com/fashion_mnist/"
    TEST_IMAGE_URL, TEST_IMAGE_MD5 = URL_PREFIX + "t10k-images-idx3-ubyte.gz", "bef4ecab320f06d8554ea6380940ec79"
    TEST_LABEL_URL, TEST_LABEL_MD5 = URL_PREFIX + "t10k-labels-idx1-ubyte.gz", "bb300cfdad3c16e7a12a480ee83cd310"
    TRAIN_IMAGE_URL, TRAIN_IMAGE_MD5 = URL_PREFIX + "train-images-idx3-ubyte.gz", "8d4fb7e6c68d591d4c3dfef9ec88bf0d"
    TRAIN_LABEL_URL, TRAIN_LABEL_MD5 = URL_PREFIX + "train-labels-idx1-ubyte.gz", "25c81989df183df01b3e8a0aad5dffbe"
