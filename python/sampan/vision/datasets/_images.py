"""What the data sets of images have in common."""

from __future__ import annotations

import io
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

import sampan
from sampan.dataset._files import one_of, reading
from sampan.io import Dataset
from sampan.vision.image import _chosen, _pillow

Transform = Callable[[Any], Any] | None


class Images(Dataset[Any]):
    """Gives Pillow's images for the backend "pil", and arrays of the default dtype for "cv2"."""

    def __init__(self, mode: str, modes: Collection[str], transform: Transform, backend: str | None) -> None:
        self.mode, self.transform, self.backend = one_of(mode, modes), transform, _chosen(backend)
        self.dtype = sampan.get_default_dtype()

    def _decoded(self, data: bytes, name: str) -> Any:
        with reading(name):
            (image := _pillow().open(io.BytesIO(data))).load()
        return image if self.backend == "pil" else np.array(image)

    def _finished(self, image: Any) -> Any:
        if self.backend == "pil" and isinstance(image, np.ndarray):
            image = _pillow().fromarray(image.astype(np.uint8))
        image = image if self.transform is None else self.transform(image)
        return image if self.backend == "pil" else image.astype(self.dtype)
