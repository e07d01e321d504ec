"""The libraries that decode images. Both are optional, and imported on use."""

from __future__ import annotations

import os
from typing import Any

from sampan._numpy import np
from sampan.utils import try_import

_backend = "pil"


def _pillow(module: str = "Image") -> Any:
    return try_import(f"PIL.{module}", "this needs Pillow: try `pip install 'sampan[vision]'`")


def _opencv() -> Any:
    return try_import("cv2", "this needs OpenCV, for images that are arrays: try `pip install opencv-python-headless`")


def _chosen(backend: str | None, known: tuple[str, ...] = ("pil", "cv2")) -> str:
    if (backend := _backend if backend is None else backend) not in known:
        raise ValueError(f"(InvalidArgument) the image backend must be one of {known}, but got {backend!r}")
    return backend


def set_image_backend(backend: str) -> None:
    """Choose whether images are loaded as Pillow's ("pil") or as arrays ("cv2")."""
    global _backend
    _backend = _chosen(str(backend), ("pil", "cv2", "tensor"))


def get_image_backend() -> str:
    """Return the name of the library that loads images."""
    return _backend


def image_load(path: str | os.PathLike[str], backend: str | None = None) -> Any:
    """Return the image in a file: Pillow's for "pil", and an array in BGR order for "cv2"."""
    if _chosen(backend) == "pil":
        return _pillow().open(path)
    cv2, data = _opencv(), np.fromfile(path, "uint8")
    if not data.size or (image := cv2.imdecode(data, cv2.IMREAD_COLOR)) is None:
        raise ValueError(f"(InvalidArgument) {path} is not an image that OpenCV can read")
    return image
