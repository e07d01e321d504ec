"""Finds what a value holds, however it is hidden, so that no symbolic tensor outlives its trace."""

from __future__ import annotations

import enum
import gc
from collections.abc import Iterator
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from sampan._C import Tensor
from sampan._graph.lists import varies
from sampan._graph.nest import Template, flatten
from sampan._graph.places import is_a, is_traced_value
from sampan._graph.state import Snapshot
from sampan._graph.stores import ATOMS
from sampan._graph.trace import refuse
from sampan._types import Size


class Contents(NamedTuple):
    """The ends of a walk through what was made during a trace."""

    traced: list[Any]  # Tensors, and stand-ins for Python's values.
    old: list[Any]  # Objects that were there before.
    hidden: list[Any]  # The closures and iterators that a graph would have to make anew.
    made: list[Any]  # The other new objects that can change.


def contents_of(value: object, snapshot: Snapshot) -> Contents:
    """Look into a value as the garbage collector does."""
    contents = Contents([], [], [], [])
    pending: list[tuple[Any, Any]] = [(value, None)]
    seen = set()
    while pending:
        item, closure = pending.pop()
        if type(item) in ATOMS or (key := (id(item), closure)) in seen or is_a(item, (type, ModuleType, enum.Enum)):
            continue
        seen.add(key)
        if is_a(item, Tensor) or is_traced_value(item):
            contents.traced.append(item)
            contents.hidden.extend(filter(None, [closure]))
        elif snapshot.reached(item) and not is_a(item, tuple):
            contents.old.append(item)
        elif varies(item):  # Its items leave the graph as one list.
            pending += [(part, closure) for part in item if is_traced_value(part)]
        elif is_a(item, Iterator):
            contents.hidden.append(item)
        elif type(item) is FunctionType:
            pending += [(part, closure or item) for part in (item.__closure__, item.__defaults__)]
        else:
            contents.made.extend(() if is_a(item, (tuple, frozenset, Size)) else [item])
            pending += [(part, closure) for part in gc.get_referents(item)]
    return contents


def exported(value: object, snapshot: Snapshot, role: str) -> tuple[list[Any], Template, list[Any]]:
    """Flatten what a function returns or stores. Also return the objects from outside that are part of it."""
    leaves, template = flatten(value)
    traced, old, hidden, _ = contents_of(value, snapshot)
    found = set(map(id, leaves))
    if hidden or any(is_a(x, Tensor) and id(x) not in found for x in traced):
        what = f"a {type(hidden[0]).__name__}" if hidden else "an object that holds tensors"
        refuse(f"{role} {what}, which a graph cannot make; use tensors, tuples, lists and dicts")
    return leaves, template, old
