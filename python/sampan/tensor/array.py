"""Lists of tensors that are indexed by tensors. In a graph, the index and the length may be known only when it runs."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from sampan._C import Tensor, ops
from sampan._errors import describe, invalid
from sampan._tracing import hooks, is_symbolic, is_tracing
from sampan._types import dtype as DType
from sampan._types import parse_dtype
from sampan.tensor._arguments import integer
from sampan.tensor._symbolic import pick, require

if TYPE_CHECKING:
    from collections.abc import Sequence

    from sampan._typing import DTypeLike, IntLike

_MAX_GAP = 1 << 16


def _in_program() -> bool:
    return is_tracing() and hooks.active().kind == "program"


def _varies(array: list[Tensor]) -> bool:
    return is_tracing() and hooks.varies(array)


def _watched(array: list[Tensor]) -> list[Tensor]:
    """Check an array. A program's branches and loops carry only the lists that they are told about."""
    if not isinstance(array, list):
        raise invalid(f"the array must be a list, not {describe(array)}", AssertionError)
    if _in_program() and not any(root is array for root, _ in hooks.active().roots):
        hooks.active().roots.append((array, "an array"))
    return array


def _length(array: list[Tensor]) -> Any:
    return hooks.Varying(array).length() if _varies(array) else len(array)


def _entry(x: Tensor) -> Tensor:
    """A program stores the value, and not the variable, which a loop may go on to change."""
    if not isinstance(x, Tensor):
        raise invalid(f"an array holds Tensors, not {describe(x)}", TypeError)
    return ops.assign(x) if _in_program() else x


def create_array(dtype: DTypeLike, initialized_list: Sequence[Tensor] | None = None) -> list[Tensor]:
    """Return a new list for `array_write`, which is empty or has the tensors given."""
    parse_dtype(dtype)
    if not isinstance(initialized_list, (list, tuple, type(None))):
        raise invalid(f"initialized_list must be a list or a tuple, not {describe(initialized_list)}", TypeError)
    return _watched([_entry(x) for x in initialized_list or ()])


def array_length(array: list[Tensor]) -> Any:
    """Return how many tensors there are: as an int, or in static mode as an int64 tensor of shape [1]."""
    length = _length(_watched(array))
    return ops.full([1], length, DType.INT64) if _in_program() else length


def array_read(array: list[Tensor], i: IntLike) -> Tensor:
    """Return the tensor at position `i`."""
    array, index = _watched(array), integer(i)
    if not array:
        raise invalid("the array is empty", IndexError)
    return _entry((hooks.Varying(array) if is_symbolic(index) or _varies(array) else array)[index])


def array_write(x: Tensor, i: IntLike, array: list[Tensor] | None = None) -> list[Tensor]:
    """Put `x` at position `i` of `array` or of a new one, which may be just past its end, and return the array."""
    array, x, index = _watched([] if array is None else array), _entry(x), integer(i)
    length = _length(array)
    is_late = is_symbolic([index, length])
    if _in_program() and not is_late and index <= length + _MAX_GAP:
        # A program may fill its array in any order.
        array += [ops.full(x.shape, 0, x.dtype) for _ in range(length, index)]
        length = len(array)
    require(
        (index >= -length) & (index <= length),
        lambda: invalid(f"position {index} is out of range for {length} tensors", AssertionError),
    )
    position = pick(index < 0, index + length, index)
    if is_late and array:
        items = hooks.Varying(array)
        items.expect(x)
        array[:] = [*items[:position], x, *items[position + 1 :]]
    else:
        array[slice(0, 0) if is_late else slice(position, position + 1)] = [x]
    return array


def _lengths_along(array: list[Tensor], axis: int) -> Tensor:
    def length(x: Tensor) -> Tensor:
        # Stacking has one more axis to choose from.
        return ops.full([1], x.shape[axis] if -x.ndim <= axis < x.ndim else 1, DType.INT64)

    if not _varies(array):
        return ops.concat([length(x) for x in array], 0)
    items = hooks.Varying(array)
    return hooks.while_loop(
        lambda i, _: i < items.length(),
        lambda i, found: (i + 1, ops.concat([found, length(items[i])], 0)),
        [ops.full((), 0, DType.INT64), ops.full([0], 0, DType.INT64)],
    )[1]
