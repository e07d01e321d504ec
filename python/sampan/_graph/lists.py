"""Lists whose length is known only when the graph runs.

Such a list stays the Python list that it was, with a `Splice` for a run of its items. So `append`, `+` and `list()`
need no help, and whoever else holds the list sees the change.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

from sampan._C import Tensor
from sampan._graph.number import KINDS, Number, as_tensor, kind_of, wider
from sampan._graph.places import is_a
from sampan._graph.spelling import spell
from sampan._graph.trace import Type, active, refuse
from sampan._types import dtype as DType

_ALLOWED = "append, extend, pop, index, slice, loop over, len(), paddle.concat and paddle.stack"


def refuse_use(use: str) -> NoReturn:
    """Refuse what such a list cannot do."""
    refuse(f"{use} needs the length of a list, which depends on a tensor; such a list allows only {_ALLOWED}")


class Splice:
    """Any number of tensors of one type, or of numbers of one `kind`. It never changes.

    What a `While` block has put in an empty array in earlier rounds has no type until the block writes to it.
    """

    _is_traced_value = True

    def __init__(self, tensor: Tensor, kind: type | None, is_typed: bool = True) -> None:
        self.tensor, self.kind, self.is_typed = tensor, kind, is_typed
        active().has_splices = True

    def _operand(self, *others: object) -> NoReturn:
        refuse_use("this")

    __bool__ = __eq__ = __add__ = __radd__ = __mul__ = __rmul__ = __lt__ = __gt__ = _operand
    __hash__ = object.__hash__

    def __repr__(self) -> str:
        return spell("...")


def varies(value: Any) -> bool:
    """Tell whether a value is a list or a tuple of unknown length."""
    return type(value) in (list, tuple) and Splice in map(type, value)


def common_shape(a: Sequence[int], b: Sequence[int]) -> tuple[int, ...]:
    """Keep the lengths that two shapes of one rank agree on."""
    return tuple(m if m == n else -1 for m, n in zip(a, b, strict=True))


def item_type(items: Sequence[Any]) -> tuple[Type, type | None]:
    """Return what covers one or more items, and their kind if they are numbers."""
    kinds = [item.kind if type(item) is Splice else kind_of(item) for item in items]
    if None not in kinds:
        kind = wider(*filter(None, kinds))
        return Type((), KINDS[kind], True), kind
    tensors = [item.tensor if type(item) is Splice else item for item in items]
    if any(kinds) or not all(is_a(x, Tensor) for x in tensors) or len({(x.dtype, x.ndim) for x in tensors}) > 1:
        refuse("a list whose length depends on a tensor must hold tensors of one dtype and rank, or else numbers")
    shape = functools.reduce(common_shape, [tuple(x._traced_shape) for x in tensors])
    return Type(shape, tensors[0].dtype, True), None


def _operands(items: Sequence[Any], dtype: DType) -> list[Tensor]:
    return [x.tensor if type(x) is Splice else as_tensor(x, dtype) if kind_of(x) else x for x in items]


def pack(items: Sequence[Any], type_: Type) -> Tensor:
    """Return the graph's value for a list."""
    if len(items) == 1 and type(items[0]) is Splice and items[0].tensor.dtype is type_.dtype:
        return items[0].tensor
    if any(type(item) is Splice and item.tensor.dtype is not type_.dtype for item in items):
        refuse("a list whose length depends on a tensor holds both ints and floats; give it one kind")
    return active().emit("list", _operands(items, type_.dtype), result=type_)


class Varying:
    """What converted code uses in the place of such a list."""

    def __init__(self, items: Any) -> None:
        self.items = items
        self.type, self.kind = item_type(items)

    def _emit(self, op: str, *arguments: Any, result: Type) -> Tensor:
        return active().emit(op, pack(self.items, self.type), *arguments, result=result)

    def expect(self, x: Tensor) -> None:
        """Take items that have no type yet to be like `x`."""
        if type(first := self.items[0]) is Splice and not first.is_typed:
            self.type = Type.of(x)._replace(is_list=True)
            self.items[0] = Splice(active().emit("list", [first.tensor], result=self.type), None)

    def length(self) -> Any:
        """Do `len()`."""
        return Number(self._emit("list_length", result=Type((), DType.INT64)))

    def __getitem__(self, index: Any) -> Any:
        if type(index) is slice:
            step = 1 if index.step is None else index.step
            end = sys.maxsize if step > 0 else -sys.maxsize
            bounds = [-end if index.start is None else index.start, end if index.stop is None else index.stop, step]
            return type(self.items)([Splice(self._emit("list_slice", bounds, result=self.type), self.kind)])
        item = self._emit("list_get", index, result=self.type._replace(is_list=False))
        active().aliases.add(item._handle)
        return Number(item) if self.kind else item

    def __setitem__(self, index: Any, value: Any) -> None:
        if type(index) is slice:
            refuse_use("assigning to a slice")
        self.type, self.kind = item_type([*self.items, value])
        (operand,) = _operands([value], self.type.dtype)
        self.items[:] = [Splice(self._emit("list_set", operand, index, result=self.type), self.kind)]

    def __delitem__(self, index: Any) -> None:
        if type(index) is slice:
            refuse_use("deleting a slice")
        self.pop(index)

    def pop(self, index: Any = -1) -> Any:
        """Remove an item, and return it."""
        item = self[index]
        if type(index) is int and index == -1:
            self.items[:] = self[:-1]
        else:
            position = index % self.length()
            self.items[:] = self[:position] + self[position + 1 :]
        return item

    def __iter__(self) -> Iterator[Any]:
        refuse_use("a comprehension or an unpacking")

    def join(self, op: str, axis: int) -> Tensor:
        """Do `concat` or `stack`."""
        shape, grows = list(self.type.shape), op == "stack"
        if not -len(shape) - grows <= axis < len(shape) + grows:
            raise ValueError(f"(InvalidArgument) {op}: items of shape {shape} cannot be joined along axis {axis}")
        position = axis % (len(shape) + grows)
        shape[position : position + (not grows)] = [-1]
        return active().emit(
            op, _operands(self.items, self.type.dtype), axis, result=Type(tuple(shape), self.type.dtype)
        )
