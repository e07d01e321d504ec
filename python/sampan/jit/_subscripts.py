"""Subscripts in converted code, where the container or the index may be known only when the graph runs."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from typing import Any

from sampan._C import Tensor
from sampan._graph import control
from sampan._graph.choice import Choice, distribute
from sampan._graph.lists import Varying, varies
from sampan._graph.number import Number, kind_of
from sampan._graph.places import is_a
from sampan._graph.trace import current, holds_symbolic, is_symbolic, refuse
from sampan.jit._indexed import pick, plain


class _Subscripted:
    """A sequence of Python's, whose index may be known only when the graph runs."""

    def __init__(self, items: Any) -> None:
        self.items = items

    def __iter__(self) -> Iterator[Any]:
        return iter(self.items)

    def __getitem__(self, index: Any) -> Any:
        if type(index) is Choice:
            return distribute(self.__getitem__, index)
        if type(index) is slice and holds_symbolic([index.start, index.stop, index.step]):
            return Varying(self.items)[index]
        return pick(self.items, index) if is_a(index := plain(index), Number) else self.items[index]

    def __setitem__(self, index: Any, value: Any) -> None:
        if not is_a(index := plain(index), Number):
            self.items[index] = value
            return
        positions = range(len(self.items))
        control.switch(pick(positions, index), positions, lambda i: self.__setitem__(i, value), [self.items])

    def __delitem__(self, index: Any) -> None:
        del (Varying(self.items) if is_symbolic(index) else self.items)[plain(index)]


class _Applying(_Subscripted):
    """The base of views that treat reading, writing and deleting alike."""

    def _apply(self, operation: Callable[..., Any], key: Any, /, *value: Any) -> Any:
        raise NotImplementedError

    def __getitem__(self, key: Any) -> Any:
        return self._apply(operator.getitem, key)

    def __setitem__(self, key: Any, value: Any) -> None:
        self._apply(operator.setitem, key, value)

    def __delitem__(self, key: Any) -> None:
        self._apply(operator.delitem, key)


class _Keyed(_Applying):
    """A dict, whose key may be known only when the graph runs."""

    def _apply(self, operation: Callable[..., Any], key: Any, *value: Any) -> Any:
        if type(key) is Choice:
            return distribute(
                lambda option, table, _: _Keyed(table)._apply(operation, option, *value), key, self.items, [value]
            )
        if not is_a(key, Number):
            return operation(self.items, key, *value)
        if operation is not operator.getitem or type(self.items) is not dict:
            refuse("a dict's keys cannot depend on a tensor; use a list, or a tensor")

        def look_up(option: Any) -> Any:
            if option is None:
                raise KeyError(key)
            return self.items[option]

        keys = [each for each in self.items if kind_of(each)]
        position = sum(i * (key == each) for i, each in enumerate(keys, 1))
        return control.switch(position, [None, *keys], look_up, [self.items])


class _Chosen(_Applying):
    """A Choice or a tensor. It, its index and the new value are each taken one option at a time."""

    def _apply(self, operation: Callable[..., Any], index: Any, *value: Any) -> Any:
        parts = index if type(index) is tuple else (index,)
        bounds = [(part.start, part.stop, part.step) if type(part) is slice else part for part in parts]

        def apply(items: Any, *rest: Any) -> Any:
            at = [slice(*new) if type(old) is slice else new for old, new in zip(parts, rest, strict=False)]
            target = items if is_a(items, Tensor) else view(items)
            return operation(target, tuple(at) if parts is index else at[0], *rest[len(parts) :])

        return distribute(apply, self.items, *bounds, *value)


def view(value: Any) -> Any:
    """Return what to subscript or unpack in the place of `value`."""
    if (trace := current()) is None:
        return value
    if trace.has_splices and varies(value):
        return Varying(value)
    if type(value) is Choice or (trace.has_choices and is_a(value, Tensor)):
        return _Chosen(value)
    if is_a(value, dict) or type(value).__name__ == "LayerDict":
        return _Keyed(value)
    is_sequence = type(value) in (list, tuple) or type(value).__name__ in ("LayerList", "ParameterList", "Size")
    return _Subscripted(value) if is_sequence else value
