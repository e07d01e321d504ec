"""The predictor's own names for dtypes, devices and precisions, with Paddle's numbers."""

from __future__ import annotations

import enum

from sampan._C import ops
from sampan._types import dtype


class _Named(enum.IntEnum):
    __str__ = enum.Enum.__str__


class DataType(_Named):
    """The type of a handle's elements."""

    FLOAT32, INT64, INT32, UINT8, INT8, FLOAT16, BOOL, FLOAT64, BFLOAT16 = range(9)


class PlaceType(_Named):
    """A kind of device."""

    UNK, CPU, GPU, XPU, CUSTOM = -1, 0, 1, 2, 4


class PrecisionType(_Named):
    """The precision in which an engine computes."""

    Float32, Int8, Half, Bfloat16 = range(4)


def get_num_bytes_of_data_type(data_type: DataType, /) -> int:
    """Return the size of one element."""
    return ops.full((), 0, dtype[DataType(data_type).name]).itemsize
