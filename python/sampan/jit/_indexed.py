"""Sequences whose length or index is known only when the graph runs."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterator
from typing import Any

import sampan
from sampan._C import Tensor
from sampan._graph import control
from sampan._graph.lists import Varying, varies
from sampan._graph.number import combine, kind_of
from sampan._graph.places import is_a
from sampan._graph.trace import is_symbolic, refuse


def plain(value: Any) -> Any:
    """Return a tensor's only element, and anything else as it is."""
    return value.item() if is_a(value, Tensor) and is_symbolic(value) else value


def extreme(choose: Callable[[Any, Any], Any], a: Any, b: Any) -> Any:
    """Do `min` or `max` for two numbers or tensors. The first wins if either is NaN."""
    beats = operator.gt if choose is max else operator.lt
    if kind_of(a) is None or kind_of(a) is not kind_of(b):
        return control.branch(beats(b, a), lambda: b, lambda: a, ())
    if not (is_symbolic(a) or is_symbolic(b)):
        return choose(a, b)
    return combine(choose, a, b, bool, lambda x, y: sampan.where(beats(y, x), y, x))


class Indexed:
    """A sequence as its length, which may be a Number, and a function from positions to items."""

    def __init__(self, length: Any, item: Callable[[Any], Any]) -> None:
        self.length, self.item = length, item

    def __iter__(self) -> Iterator[Any]:
        refuse("only a `for` statement can loop over something whose length depends on a tensor; use one")


def range_(start: Any, stop: Any, step: Any) -> Indexed:
    """Do `range` for Numbers."""
    return Indexed(extreme(max, -((start - stop) // step), 0), lambda i: start + i * step)


def as_indexed(items: Any) -> Indexed | None:
    """Describe something that a graph's loop can go through."""
    if type(items) is range:
        return range_(items.start, items.stop, items.step)
    if is_a(items, Tensor) and items.ndim > 0:
        return Indexed(items.shape[0], items.__getitem__)
    if varies(items):
        return Indexed(Varying(items).length(), Varying(list(items)).__getitem__)
    return items if type(items) is Indexed else None


def has_unknown_length(items: Any) -> bool:
    """Tell whether only a graph's loop can go through something."""
    return type(items) is Indexed or varies(items) or (is_a(items, Tensor) and items._traced_shape[:1] == [-1])


def to_indexed(items: Any) -> Indexed:
    """Do `as_indexed` for any iterable."""
    if (indexed := as_indexed(items)) is not None:
        return indexed
    listed = list(items)
    return Indexed(len(listed), functools.partial(pick, listed))


def pick(items: Any, index: Any) -> Any:
    """Do `items[index]` for a sequence of Python's and an index that is a Number."""
    options = [items[i] for i in range(len(items))]
    position = index + (index < 0) * len(options)
    # The positions just outside stand for all that raise IndexError.
    clamped = extreme(min, extreme(max, position, -1), len(options))
    return control.switch(clamped + 1, [len(options), *range(len(options) + 1)], options.__getitem__, [options])
