"""Reading image files into tensors."""

from __future__ import annotations

import io
import os

from sampan._C import Tensor
from sampan._errors import invalid
from sampan._numpy import np
from sampan._types import dtype
from sampan.tensor.creation import to_tensor
from sampan.vision.image import _pillow
from sampan.vision.ops._boxes import expect


def read_file(filename: str | os.PathLike[str], name: str | None = None) -> Tensor:
    """Return the bytes of a file as a uint8 vector."""
    return to_tensor(np.fromfile(filename, "uint8"))


def decode_jpeg(x: Tensor, mode: str = "unchanged", name: str | None = None) -> Tensor:
    """Decode the bytes of a JPEG file into uint8 [channels, height, width], in `mode` unchanged, gray or rgb."""
    pillow = _pillow()
    expect(x, "x", None)
    if x.dtype is not dtype.UINT8 or mode not in ("unchanged", "gray", "rgb"):
        raise invalid(f"it takes uint8 and the mode unchanged, gray or rgb, not {x.dtype} and {mode!r}")
    try:
        with pillow.open(io.BytesIO(x.numpy().tobytes()), formats=["JPEG"]) as image:
            gray = mode == "gray" or (mode == "unchanged" and image.mode == "L")
            pixels = np.atleast_3d(np.asarray(image.convert("L" if gray else "RGB")))
    except (OSError, pillow.DecompressionBombError) as error:
        raise invalid(f"the {len(x)} bytes cannot be read as a JPEG image: {error}") from None
    return to_tensor(pixels.transpose(2, 0, 1).copy())
