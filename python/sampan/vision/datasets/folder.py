"""Data sets that are folders of files."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import sampan
from sampan.dataset._files import Path, reading
from sampan.io import Dataset
from sampan.vision.datasets._images import Transform
from sampan.vision.image import get_image_backend, image_load

IMG_EXTENSIONS = ".jpg", ".jpeg", ".png", ".ppm", ".bmp", ".pgm", ".tif", ".tiff", ".webp"

Extensions = Sequence[str] | None
Filter = Callable[[str], bool] | None


def has_valid_extension(filename: str, extensions: Sequence[str]) -> bool:
    """Return whether a name ends in one of `extensions`, in either case."""
    endings = [extensions] if isinstance(extensions, str) else extensions
    return filename.lower().endswith(tuple(ending.lower() for ending in endings))


def _files(folder: Path, extensions: Extensions, is_valid_file: Filter) -> list[str]:
    walk = sorted(os.walk(os.path.expanduser(folder), followlinks=True))
    paths = [os.path.join(parent, name) for parent, _, names in walk for name in sorted(names)]
    paths = [path for path in paths if extensions is None or has_valid_extension(path, extensions)]
    return list(filter(is_valid_file, paths))


def make_dataset(
    dir: Path, class_to_idx: Mapping[str, int], extensions: Extensions, is_valid_file: Filter = None
) -> list[tuple[str, int]]:
    """Return the path and the class of each file under the folders of the classes."""
    return [
        (path, class_to_idx[name])
        for name in sorted(class_to_idx)
        for path in _files(os.path.join(dir, name), extensions, is_valid_file)
    ]


def pil_loader(path: str) -> Any:
    """Return Pillow's image of a file, in RGB."""
    with reading(path), image_load(path, "pil") as image:
        return image.convert("RGB")


def cv2_loader(path: str) -> Any:
    """Return the image in a file as an array, in RGB."""
    return image_load(path, "cv2")[..., ::-1].copy()


def default_loader(path: str) -> Any:
    """Load an image with the library that `set_image_backend` chose."""
    return cv2_loader(path) if get_image_backend() == "cv2" else pil_loader(path)


class _Folder(Dataset[Any]):
    def __init__(
        self,
        root: Path,
        loader: Callable[[str], Any] | None = None,
        extensions: Extensions = None,
        transform: Transform = None,
        is_valid_file: Filter = None,
    ) -> None:
        self.root, self.loader, self.transform = root, loader or default_loader, transform
        self.extensions = IMG_EXTENSIONS if extensions is None and is_valid_file is None else extensions
        self.dtype = sampan.get_default_dtype()
        self.samples = self._find_samples(is_valid_file)
        if not self.samples:
            raise RuntimeError(f"{type(self).__name__} found no files under {root}, with extensions {self.extensions}")

    def _find_samples(self, is_valid_file: Filter) -> list[Any]:
        return _files(self.root, self.extensions, is_valid_file)

    def _load(self, path: str) -> Any:
        sample = self.loader(path)
        return sample if self.transform is None else self.transform(sample)

    def __len__(self) -> int:
        return len(self.samples)


class ImageFolder(_Folder):
    """The images anywhere under `root`, each in a list of one."""

    def __getitem__(self, index: int) -> list[Any]:
        return [self._load(self.samples[index])]


class DatasetFolder(_Folder):
    """Pairs of a sample and its class. Each folder in `root` is a class, and they are numbered in order of name."""

    def _find_classes(self, dir: Path) -> tuple[list[str], dict[str, int]]:
        classes = sorted(entry.name for entry in os.scandir(os.path.expanduser(dir)) if entry.is_dir())
        return classes, {name: index for index, name in enumerate(classes)}

    def _find_samples(self, is_valid_file: Filter) -> list[Any]:
        self.classes, self.class_to_idx = self._find_classes(self.root)
        samples = make_dataset(self.root, self.class_to_idx, self.extensions, is_valid_file)
        self.targets = [target for _, target in samples]
        return samples

    def __getitem__(self, index: int) -> tuple[Any, int]:
        path, target = self.samples[index]
        return self._load(path), target
