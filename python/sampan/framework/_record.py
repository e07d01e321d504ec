"""One tensor in Paddle's binary form: 16 zero bytes, the length of a description in protobuf, that, the elements."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from sampan.framework._unpickler import LoadError, Source

HEADER = bytes(16)

_DTYPES = {
    0: "?",
    1: "i2",
    2: "i4",
    3: "i8",
    4: "f2",
    5: "f4",
    6: "f8",
    20: "u1",
    21: "i1",
    22: "u2",
    23: "c8",
    24: "c16",
}
_DTYPE_TAG, _LENGTH_TAG = 0x08, 0x10


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + _varint(number >> 7)


def _varints(data: bytes) -> Iterator[int]:
    number = shift = 0
    for byte in data:
        number, shift = number | (byte & 0x7F) << shift, shift + 7
        if byte < 0x80:
            yield number
            number = shift = 0


def write(array: NDArray[Any], file: IO[bytes]) -> None:
    code = next(code for code, name in _DTYPES.items() if array.dtype == name)
    description = bytes([_DTYPE_TAG, code]) + b"".join(bytes([_LENGTH_TAG]) + _varint(n) for n in array.shape)
    file.write(HEADER + len(description).to_bytes(4, "little") + description)
    file.write(array.tobytes())


def read(source: Source) -> NDArray[Any]:
    source.read(len(HEADER))
    length = int.from_bytes(source.read(4), "little")
    fields = list(_varints(source.read(length))) if length < 1024 else []
    if len(fields) < 2 or fields[0] != _DTYPE_TAG or fields[1] not in _DTYPES or set(fields[2::2]) - {_LENGTH_TAG}:
        raise LoadError("it is damaged: it begins with zeros, but no tensor follows")
    dtype, shape = np.dtype(_DTYPES[fields[1]]), fields[3::2]
    return np.frombuffer(source.read(math.prod(shape) * dtype.itemsize), dtype).reshape(shape).copy()
