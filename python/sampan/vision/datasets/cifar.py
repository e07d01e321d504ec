"""CIFAR-10 and CIFAR-100."""

from __future__ import annotations

import io
import pickle
from typing import Any

import numpy as np

from sampan.dataset._files import Path, locate, members, reading
from sampan.framework._unpickler import Source, Unpickler
from sampan.vision.datasets._images import Images, Transform

URL_PREFIX = "https://dataset.bj.bcebos.com/cifar/"
CIFAR10_URL, CIFAR10_MD5 = URL_PREFIX + "cifar-10-python.tar.gz", "c58f30108f718f92721af3b95e74349a"
CIFAR100_URL, CIFAR100_MD5 = URL_PREFIX + "cifar-100-python.tar.gz", "eb9058c3a382ffc7106e4002c42a8d85"
MODE_FLAG_MAP = {"train10": "data_batch", "test10": "test_batch", "train100": "train", "test100": "test"}


def _samples(name: str, data: bytes) -> list[tuple[Any, int]]:
    try:
        batch = Unpickler(Source(io.BytesIO(data)), ()).load()
        batch = {key.decode() if isinstance(key, bytes) else key: value for key, value in batch.items()}
        labels = batch["fine_labels" if "fine_labels" in batch else "labels"]
        return list(zip(batch["data"].reshape(-1, 3 * 32 * 32), labels, strict=True))
    except (pickle.UnpicklingError, TypeError, AttributeError) as error:
        # The unpickler's advice is about an argument of `load`.
        raise ValueError(f"{name} is not a batch of images: {str(error).partition('. If you')[0]}") from error


class Cifar10(Images):
    """Colour images, 32 by 32, in ten classes. The modes are "train" and "test"."""

    def __init__(
        self,
        data_file: Path | None = None,
        mode: str = "train",
        transform: Transform = None,
        download: bool = True,
        backend: str | None = None,
    ) -> None:
        super().__init__(mode, ("train", "test"), transform, backend)
        self._init_url_md5_flag()
        self.data_file = locate(data_file, download, self.data_url, self.data_md5, "cifar")
        with reading(self.data_file):
            batches = sorted(members(self.data_file, f"{self.flag}[^/]*"))
            self.data = [sample for batch in batches for sample in _samples(*batch)]

    def _init_url_md5_flag(self) -> None:
        self.data_url, self.data_md5, self.flag = CIFAR10_URL, CIFAR10_MD5, MODE_FLAG_MAP[f"{self.mode}10"]

    def __getitem__(self, idx: int) -> tuple[Any, Any]:
        pixels, label = self.data[idx]
        return self._finished(np.reshape(pixels, (3, 32, 32)).transpose(1, 2, 0).copy()), np.array(label, np.int64)

    def __len__(self) -> int:
        return len(self.data)


class Cifar100(Cifar10):
    """Colour images, 32 by 32, in a hundred classes. The modes are "train" and "test"."""

    def _init_url_md5_flag(self) -> None:
        self.data_url, self.data_md5, self.flag = CIFAR100_URL, CIFAR100_MD5, MODE_FLAG_MAP[f"{self.mode}100"]
