"""The plain Python types that the C++ module hands out. It loads this module first."""

from __future__ import annotations

import enum
import math
from collections.abc import Iterable
from typing import Any

from sampan._numpy import np


class dtype(enum.Enum):
    """The type of a tensor's elements."""

    BOOL = 1
    UINT8 = 2
    INT8 = 3
    INT16 = 5
    INT32 = 7
    INT64 = 9
    FLOAT32 = 10
    FLOAT64 = 11
    COMPLEX64 = 12
    COMPLEX128 = 13
    FLOAT16 = 15
    BFLOAT16 = 16

    __hash__ = object.__hash__

    def __repr__(self) -> str:
        return f"<DataType.{self.name}: {self.value}>"

    def __str__(self) -> str:
        return f"paddle.{self.name.lower()}"


HALVES = frozenset({dtype.FLOAT16, dtype.BFLOAT16})
FLOATS = HALVES | {dtype.FLOAT32, dtype.FLOAT64}
COMPLEXES = frozenset({dtype.COMPLEX64, dtype.COMPLEX128})
INEXACT = FLOATS | COMPLEXES
INTEGERS = frozenset(dtype) - INEXACT - {dtype.BOOL}

# NumPy has no bfloat16, so Paddle passes its bits as uint16.
_BY_NAME = {member.name.lower(): member for member in dtype} | {"uint16": dtype.BFLOAT16}


def parse_dtype(given: Any) -> dtype:
    """Return the dtype for a dtype, a name, or anything that NumPy takes for one."""
    if isinstance(given, dtype):
        return given
    if isinstance(given, str) and given in _BY_NAME:
        return _BY_NAME[given]
    name = "None" if given is None else np.dtype(given).name
    if name not in _BY_NAME:
        raise TypeError(f"(InvalidType) {name} is not a dtype of tensors; they are {', '.join(_BY_NAME)}")
    return _BY_NAME[name]


def dtype_name(given: Any) -> str:
    """Return a dtype's bare name, such as 'float32'."""
    return parse_dtype(given).name.lower()


class Size(list[int]):
    """A tensor's shape: a list that also equals the tuple of the same lengths."""

    __slots__ = ()

    def numel(self) -> int:
        """Return the product of the lengths."""
        return math.prod(self)

    def __getitem__(self, key: Any) -> Any:
        item = list.__getitem__(self, key)
        return Size(item) if isinstance(key, slice) else item

    def __add__(self, other: Iterable[Any]) -> Size:  # type: ignore[override]
        return Size([*self, *other]) if isinstance(other, (list, tuple)) else NotImplemented

    def __radd__(self, other: Iterable[Any]) -> Size:
        return Size([*other, *self]) if isinstance(other, (list, tuple)) else NotImplemented

    def __eq__(self, other: object) -> bool:
        return list.__eq__(self, list(other) if isinstance(other, tuple) else other)

    def __ne__(self, other: object) -> bool:
        return list.__ne__(self, list(other) if isinstance(other, tuple) else other)

    __hash__ = None

    def __repr__(self) -> str:
        return f"paddle.Size({list(self)})"


class OutOfRangeError(IndexError, ValueError):
    """An index outside a tensor. Paddle raises one base or the other, depending on the op."""
