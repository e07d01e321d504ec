"""Reading the arguments that shapes and new tensors come with."""

from __future__ import annotations

import functools
import numbers
import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, cast

from sampan._C import Tensor
from sampan._errors import describe, invalid
from sampan._numpy import np
from sampan._tracing import hooks, is_symbolic, is_tracing
from sampan._types import HALVES, OutOfRangeError, parse_dtype
from sampan._types import dtype as DType
from sampan.device import _HAS_CUDA, _resolve
from sampan.framework.mode import _precision
from sampan.tensor._define import F, aliases, into
from sampan.tensor._places import made_in

if TYPE_CHECKING:
    from sampan._typing import DTypeLike, PlaceLike

_INTEGERS = (int, Tensor, numbers.Integral)


def spread(position: int, **names: str) -> Callable[[F], F]:
    """As `aliases`, and accept the list at `position` as separate arguments too: `zeros(2, 3)`."""
    following = position + 1

    def decorate(function: F) -> F:
        renaming = aliases(**names)(function)

        @functools.wraps(function)
        def gathering(*args: Any, **kwargs: Any) -> Any:
            if len(args) > following and isinstance(args[following], _INTEGERS):
                args = (*args[:position], args[position:])
            return renaming(*args, **kwargs) if kwargs else function(*args)

        return cast(F, gathering)

    return decorate


def live(value: Any) -> Any:
    """Leave a persistable variable to be read whenever a program runs, and not while it is built."""
    return value.detach() if is_tracing() and isinstance(value, Tensor) and value.persistable else value


def integer(value: Any) -> int:
    """Return a whole number, which may be given as a tensor, as Python's."""
    if is_tracing() and is_symbolic(value := live(value)):
        return hooks.integer(value)
    try:
        return operator.index(value)
    except TypeError:
        raise invalid(f"expected an integer, but got {describe(value)}", TypeError) from None


def fixed(value: Any, what: str) -> int:
    """As `integer`, for a number that settles which ops there are, so that a graph cannot wait for it."""
    if is_symbolic(number := integer(value)):
        hooks.refuse(f"{what} must be known while a graph is built; give an int, or give the input a fixed shape")
    return number


def integers(values: Any) -> list[int]:
    """Return one or several whole numbers as a new list."""
    if isinstance(values, (Tensor, np.ndarray)):
        values = live(values).tolist()
    if isinstance(values, (list, tuple, range)):
        return [value if type(value) is int else integer(value) for value in values]
    return [integer(values)]


def shape_of(x: Tensor) -> list[int]:
    """Return the shape of an argument that must be a tensor, as a new list."""
    if not isinstance(x, Tensor):
        raise invalid(f"expected a Tensor, but got {describe(x)}")
    return x.shape


def axis_of(axis: Any, shape: list[int], error: type[Exception] = OutOfRangeError) -> int:
    """Return an axis of `shape`, counted from the front."""
    index = axis if type(axis) is int else fixed(axis, "the axis")
    if not -len(shape) <= index < len(shape):
        raise invalid(f"shape {list(shape)} has no axis {index}", error)
    return index % len(shape)


def index_dtype(dtype: DTypeLike | None) -> DType:
    """Return the dtype in which positions are wanted."""
    if dtype is None or (dtype := parse_dtype(dtype)) not in (DType.INT64, DType.INT32):
        raise invalid(f"dtype must be int32 or int64, not {dtype}")
    return dtype


def widened_by_autocast(x: Tensor) -> Tensor:
    """Under `auto_cast`, make a half on a GPU float32, as the dispatcher does for an op that needs that."""
    return x.astype(DType.FLOAT32) if _precision.state and x.dtype in HALVES and x.is_cuda else x


def alike_by_autocast(tensors: Sequence[Tensor]) -> Sequence[Tensor]:
    """Do that to tensors that must have one dtype, unless they have."""
    is_mixed = _precision.state and len({x.dtype for x in tensors}) > 1
    return [widened_by_autocast(x) for x in tensors] if is_mixed else tensors


def created(
    make: Callable[[], Tensor],
    out: Tensor | None,
    device: PlaceLike | None,
    requires_grad: bool,
    pin_memory: bool = False,
    beside: Tensor | None = None,
) -> Tensor:
    """Honour the options that every function that makes a tensor has."""
    if pin_memory:
        _resolve(device)
        if not _HAS_CUDA:
            raise invalid("Pinning memory is not supported for Place(cpu)", RuntimeError)
        device = "gpu_pinned"
    result = made_in(device, make, beside) if _HAS_CUDA or device is not None else make()
    if out is not None:
        if device is not None and isinstance(out, Tensor) and out.place != result.place:
            raise invalid(f"out is on {out.place}, and the device that was asked for is {result.place}")
        result = into(out, result)
    if requires_grad:
        result.stop_gradient = False
    return result
