"""What a tensor is: its shape, rank and kind of dtype."""

from __future__ import annotations

import itertools
import operator
from typing import TYPE_CHECKING

from sampan import _C
from sampan._C import Tensor, ops
from sampan._errors import describe, invalid
from sampan._numpy import np
from sampan._tracing import is_symbolic
from sampan._types import COMPLEXES, FLOATS, INEXACT, INTEGERS, dtype_name, parse_dtype
from sampan._types import dtype as DType
from sampan.tensor._define import aliases, method
from sampan.tensor._symbolic import common_shape

if TYPE_CHECKING:
    from collections.abc import Sequence

    from sampan._typing import DTypeLike

__all__ = [
    "broadcast_shape",
    "broadcast_shapes",
    "finfo",
    "iinfo",
    "is_complex",
    "is_floating_point",
    "is_integer",
    "numel",
    "rank",
    "shape",
]


def _tensor(x: object, error: type[Exception] = ValueError) -> Tensor:
    """Check an argument that is inspected before any op sees it."""
    if not isinstance(x, Tensor):
        raise invalid(f"takes a Tensor, not {describe(x)}", error)
    return x


def shape(input: Tensor) -> Tensor:
    """Return the length of each axis, as an int64 tensor."""
    return _C.shape(_tensor(input))


@method
def rank(input: Tensor) -> Tensor:
    """Return the number of axes, as an int32 tensor."""
    return ops.full((), _tensor(input, TypeError).ndim, DType.INT32)


@method
def numel(x: Tensor, name: str | None = None) -> Tensor:
    """Return the number of elements, as an int64 tensor."""
    return ops.full((), _tensor(x)._count, DType.INT64)


@method
@aliases(x="input")
def is_complex(x: Tensor) -> bool:
    """Return whether the elements are complex."""
    return _tensor(x, TypeError).dtype in COMPLEXES


@method
@aliases(x="input")
def is_floating_point(x: Tensor) -> bool:
    """Return whether the elements are real floating-point numbers."""
    return _tensor(x, TypeError).dtype in FLOATS


@method
def is_integer(x: Tensor) -> bool:
    """Return whether the elements are integers, which bools are not."""
    return _tensor(x, TypeError).dtype in INTEGERS


class iinfo:
    """The range of an integer dtype."""

    def __init__(self, dtype: DTypeLike) -> None:
        if parse_dtype(dtype) not in INTEGERS:
            raise invalid(f"iinfo: {dtype_name(dtype)} is not an integer dtype")
        self.dtype = dtype_name(dtype)
        limits = np.iinfo(self.dtype)
        self.min, self.max, self.bits = limits.min, limits.max, limits.bits

    def __repr__(self) -> str:
        return f"paddle.iinfo(min={self.min}, max={self.max}, bits={self.bits}, dtype={self.dtype})"


_EXPONENT_AND_FRACTION_BITS = {"float16": (5, 10), "bfloat16": (8, 7), "float32": (8, 23), "float64": (11, 52)}
_PARTS = {"complex64": "float32", "complex128": "float64"}


class finfo:
    """The range and precision of a floating-point dtype, or of the parts of a complex one."""

    @aliases(dtype="type")
    def __init__(self, dtype: DTypeLike) -> None:
        name = dtype_name(dtype)
        if parse_dtype(dtype) not in INEXACT:
            raise invalid(f"finfo: {name} is not a floating-point or complex dtype")
        self.dtype = _PARTS.get(name, name)
        exponent, fraction = _EXPONENT_AND_FRACTION_BITS[self.dtype]
        bias = 2 ** (exponent - 1) - 1
        self.bits = 1 + exponent + fraction
        self.eps = 2.0**-fraction
        self.max = (2 - self.eps) * 2.0**bias
        self.min = -self.max
        self.tiny = self.smallest_normal = 2.0 ** (1 - bias)
        self.resolution = 10.0 ** -int(-np.log10(self.eps))

    def __repr__(self) -> str:
        fields = ("min", "max", "eps", "resolution", "smallest_normal", "tiny", "bits")
        return f"paddle.finfo({''.join(f'{field}={getattr(self, field):g}, ' for field in fields)}dtype={self.dtype})"


@method
def broadcast_shapes(*shapes: Sequence[int]) -> list[int]:
    """Return the shape to which all of `shapes` broadcast. -1 stands for an unknown length."""
    if is_symbolic(shapes):
        return common_shape(*shapes)
    result = []
    for axis in itertools.zip_longest(*(list(shape)[::-1] for shape in shapes), fillvalue=1):
        lengths = set(map(operator.index, axis)) - {1}
        if len(lengths - {-1}) > 1 or min(lengths, default=1) < -1:
            raise invalid(f"shapes {' and '.join(str(list(shape)) for shape in shapes)} do not broadcast")
        result.append(max(lengths, default=1))
    return result[::-1]


@method
def broadcast_shape(x_shape: Sequence[int], y_shape: Sequence[int]) -> list[int]:
    """Return the shape to which two shapes broadcast. -1 stands for an unknown length."""
    return broadcast_shapes(x_shape, y_shape)
