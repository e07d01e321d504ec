"""The segmentation task of PASCAL VOC 2012."""

from __future__ import annotations

import tarfile
from typing import Any

from sampan.dataset._files import Path, lines, locate, reading
from sampan.vision.datasets._images import Images, Transform

VOC_URL, VOC_MD5 = "https://dataset.bj.bcebos.com/voc/VOCtrainval_11-May-2012.tar", "6cd6e144f989b92b3379bac3b3de84fd"
SET_FILE = "VOCdevkit/VOC2012/ImageSets/Segmentation/{}.txt"
DATA_FILE = "VOCdevkit/VOC2012/JPEGImages/{}.jpg"
LABEL_FILE = "VOCdevkit/VOC2012/SegmentationClass/{}.png"
CACHE_DIR = "voc2012"
MODE_FLAG_MAP = {"train": "trainval", "test": "train", "valid": "val"}


class VOC2012(Images):
    """Photographs with a class for each pixel. The modes are "train", "valid" and "test"."""

    def __init__(
        self,
        data_file: Path | None = None,
        mode: str = "train",
        transform: Transform = None,
        download: bool = True,
        backend: str | None = None,
    ) -> None:
        super().__init__(mode, MODE_FLAG_MAP, transform, backend)
        self.flag = MODE_FLAG_MAP[self.mode]
        self.data_file = locate(data_file, download, VOC_URL, VOC_MD5, CACHE_DIR)
        with reading(self.data_file), tarfile.open(self.data_file) as archive:
            files = {member.name.removeprefix("./"): member for member in archive if member.isfile()}
            names = lines(_read(archive, files[SET_FILE.format(self.flag)]))
            self.data, self.labels = ([*map(pattern.format, names)] for pattern in (DATA_FILE, LABEL_FILE))
            self._members = {name: files[name] for name in self.data + self.labels}

    def __getitem__(self, idx: int) -> tuple[Any, Any]:
        names = self.data[idx], self.labels[idx]
        # Opened anew, since workers that shared an open file would move each other's position in it.
        with reading(self.data_file), tarfile.open(self.data_file) as archive:
            contents = {f"{name} in {self.data_file}": _read(archive, self._members[name]) for name in names}
        image, label = (self._decoded(data, name) for name, data in contents.items())
        return self._finished(image), label if self.backend == "pil" else label.astype(self.dtype)

    def __len__(self) -> int:
        return len(self.data)


def _read(archive: Any, member: tarfile.TarInfo) -> bytes:
    return archive.extractfile(member).read()
