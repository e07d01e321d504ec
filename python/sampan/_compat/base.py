"""The few definitions that the inner paths need, and that are not Sampan's own under another name."""

from __future__ import annotations

import abc
import contextlib
import enum
import functools
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, cast

import sampan
from sampan._C import Tensor
from sampan._types import dtype, parse_dtype
from sampan.device import Place, _resolve
from sampan.device._runtime import device_guard
from sampan.framework.mode import building_program, in_dynamic_mode, untraced
from sampan.tensor._define import F, into

if TYPE_CHECKING:
    from sampan._typing import DTypeLike, PlaceLike


class Variable(abc.ABC):  # noqa: B024
    """A value in a graph, which is a Tensor. As in Paddle, any other Tensor counts as an instance too."""

    def __new__(
        cls,
        block: Any,
        type: object = None,
        name: str | None = None,
        shape: Sequence[int | None] | None = None,
        dtype: DTypeLike | None = None,
        lod_level: int | None = None,
        capacity: int | None = None,
        persistable: bool | None = None,
        error_clip: object = None,
        stop_gradient: bool = False,
        is_data: bool = False,
        need_check_feed: bool = False,
        belong_to_optimizer: bool = False,
    ) -> Any:
        if error_clip is not None:
            raise NotImplementedError("(Unimplemented) Variable: error_clip is not supported")
        return block.create_var(name, shape or (), dtype, bool(persistable), stop_gradient, type, lod_level)


Variable.register(Tensor)


class _InGraph(type):
    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, Tensor) and (not in_dynamic_mode() or value.block is not None)


class Value(metaclass=_InGraph):
    """What a Tensor is an instance of if it is a program's, or while `in_dynamic_mode()` is False."""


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
    return not in_dynamic_mode()


def _no_check_dy2st_diff() -> contextlib.nullcontext[None]:
    return contextlib.nullcontext()


def use_pir_api() -> bool:
    """Return whether this is Paddle 3's API, and not the older one."""
    return True


def dygraph_only(func: F) -> F:
    """Make a function refuse static mode."""

    @functools.wraps(func)
    def call(*args: Any, **kwargs: Any) -> Any:
        if building_program():
            raise AssertionError(f"{func.__name__} is for dynamic mode; call disable_static() first")
        return func(*args, **kwargs)

    return cast("F", call)


@contextlib.contextmanager
def guard(place: PlaceLike | None = None) -> Iterator[None]:
    """Make ops run at once, on `place`, inside a block."""
    with device_guard(place), untraced() if building_program() else contextlib.nullcontext():
        yield


def _current_expected_place() -> Place:
    return _resolve(None)


def cpu_places(device_count: int | None = None) -> list[Place]:
    """Return the CPU's place, `device_count` times."""
    return [_resolve("cpu")] * (1 if device_count is None else device_count)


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
