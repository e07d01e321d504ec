"""Tensors from raw bytes, through which the `safetensors` package reads its files."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from sampan._C import Tensor, ops
from sampan._numpy import np
from sampan._types import parse_dtype
from sampan.tensor import to_tensor, view

if TYPE_CHECKING:
    from sampan._typing import DTypeLike


def frombuffer(buffer: Any, dtype: DTypeLike, count: int = -1, offset: int = 0) -> Tensor:
    """Copy `count` elements, or all, that start `offset` bytes into a buffer."""
    size = ops.full([], 0, parse_dtype(dtype)).itemsize
    return view(to_tensor(np.frombuffer(buffer, np.uint8, count * size if count >= 0 else -1, offset)), dtype)


class MmapStorage:
    """The first `nbytes` of a file, which are read as they are needed."""

    def __init__(self, filename: str | os.PathLike[str], nbytes: int) -> None:
        self._bytes = np.memmap(filename, mode="r", shape=nbytes)

    def get_slice(self, dtype: DTypeLike | None = "uint8", start: int = 0, stop: int = -1, step: int = 1) -> Tensor:
        """Copy every `step`-th of `stop - start` elements, or of all. As in Paddle, they start at the byte `start`."""
        return frombuffer(self._bytes, dtype or "uint8", -1 if stop == -1 else max(stop - start, 0), start)[::step]
