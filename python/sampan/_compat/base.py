"""The few definitions that the inner paths need, and that are not Sampan's own under another name."""

from __future__ import annotations

import abc
import contextlib
import enum
from collections.abc import Iterator
from typing import TYPE_CHECKING

import sampan
from sampan._C import Tensor
from sampan._placeholder import placeholder
from sampan._types import dtype, parse_dtype
from sampan.device import Place, _resolve
from sampan.tensor._define import F, into

if TYPE_CHECKING:
    from sampan._typing import DTypeLike, PlaceLike


class Variable(placeholder("paddle.static.Variable"), abc.ABC):  # type: ignore[misc]
    """A value in a graph. As in Paddle, a Tensor counts as an instance."""


Variable.register(Tensor)


class _Kind(enum.Enum):
    DENSE_TENSOR = 7
    SELECTED_ROWS = 8

    def __str__(self) -> str:
        return f"VarType.{self.name}"


class VarDesc:
    """Holds the older names of the dtypes."""

    class VarType:
        """The older names of the dtypes, and the kinds of tensor."""

        BOOL, UINT8, INT8, INT16, INT32, INT64, FP32, FP64, COMPLEX64, COMPLEX128, FP16, BF16 = dtype
        DENSE_TENSOR = LOD_TENSOR = _Kind.DENSE_TENSOR
        SELECTED_ROWS = _Kind.SELECTED_ROWS


def convert_np_dtype_to_dtype_(np_dtype: DTypeLike) -> dtype:
    """Return the dtype for a name or for NumPy's."""
    return parse_dtype(np_dtype)


def in_dynamic_or_pir_mode() -> bool:
    """Return whether ops run at once or build a graph in Paddle 3's format."""
    return True


def in_pir_mode() -> bool:
    """Return whether ops build a graph in Paddle 3's format."""
    return False


def in_declarative_mode() -> bool:
    """Return whether a function is being turned into a graph."""
    return False


def _no_check_dy2st_diff() -> contextlib.nullcontext[None]:
    return contextlib.nullcontext()


def use_pir_api() -> bool:
    """Return whether this is Paddle 3's API, and not the older one."""
    return True


def dygraph_only(func: F) -> F:
    """Mark a function that needs ops to run at once, as they always do."""
    return func


@contextlib.contextmanager
def guard(place: PlaceLike | None = None) -> Iterator[None]:
    """Make ops run at once, on `place`, inside a block."""
    _resolve(place)
    yield


def _current_expected_place() -> Place:
    return _resolve(None)


def cpu_places(device_count: int | None = None) -> list[Place]:
    """Return the CPU's place, `device_count` times."""
    return [_resolve(None)] * (1 if device_count is None else device_count)


def argsort(x: Tensor, axis: int, descending: bool, stable: bool) -> tuple[Tensor, Tensor]:
    """Return the sorted values, and the positions that they came from."""
    order = sampan.argsort(x, axis, descending, stable)
    return sampan.take_along_axis(x, order, axis), order


def softmax(
    input: Tensor, dim: int | None = None, dtype: DTypeLike | None = None, *, out: Tensor | None = None
) -> Tensor:
    """Softmax in PyTorch's form: the axis defaults to the first at rank 0, 1 or 3, and otherwise to the second."""
    from sampan.nn import functional

    return into(out, functional.softmax(input, int(input.ndim not in (0, 1, 3)) if dim is None else dim, dtype))
