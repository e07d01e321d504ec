"""Advancing an iterator cannot be undone, so code that a graph repeats or skips must not use one from before it."""

from __future__ import annotations

import contextlib
import io
import threading
from collections.abc import Iterable, Iterator
from typing import Any

from sampan import _C
from sampan._graph.names import is_library
from sampan._graph.places import Items, Place, is_a
from sampan._graph.state import Snapshot
from sampan._graph.trace import refuse

FROM_OUTSIDE = "would give the same item on every call; advance it outside the function, and pass the item in"
ON_SOME_PATHS = "is advanced depending on a tensor; make it a list, and index that with a counter"


class Tripwire:
    """Takes the place of an iterator, and refuses to advance it in this thread's trace."""

    __slots__ = ("_fault", "_iterator", "_place", "_thread")

    def __init__(self, iterator: Any, place: Place, fault: str) -> None:
        self._iterator, self._place, self._fault, self._thread = iterator, place, fault, threading.get_ident()

    def __iter__(self) -> Tripwire:
        return self

    def __next__(self) -> Any:
        return self.__getattr__("__next__")()

    def __getattr__(self, name: str) -> Any:
        advances = name == "__next__" or not is_a(self._iterator, io.IOBase)
        if advances and _C.is_tracing() and threading.get_ident() == self._thread:
            refuse(f"the iterator in {self._place} {self._fault}")
        return getattr(self._iterator, name)


def opaque_iterators(objects: Iterable[Any]) -> dict[int, Any]:
    """Pick, by id, the iterators that are not of the user's own making. A snapshot cannot see into them."""

    def is_opaque(cls: type) -> bool:
        owner = next((base for base in cls.__mro__ if "__next__" in vars(base)), Tripwire)
        return owner is not Tripwire and is_library(owner.__module__)

    return {id(value): value for value in objects if is_opaque(type(value))}


@contextlib.contextmanager
def barred(holders: Iterable[tuple[Place, Any]], fault: str) -> Iterator[None]:
    """Put tripwires in the places of some iterators, for the length of a `with` block."""
    wires = [(place, value, Tripwire(value, place, fault)) for place, value in holders]
    for place, value, wire in wires:
        _exchange(place, value, wire)
    try:
        yield
    finally:
        for place, value, wire in wires:
            _exchange(place, wire, value)


def iterators_barred(snapshot: Snapshot, full: bool) -> contextlib.AbstractContextManager[None]:
    """Refuse, in a `with` block, any use of an iterator that was made before the trace."""
    iterators = opaque_iterators(snapshot.objects.values())
    # A file has other uses, which a full graph allows.
    files = {key for key, value in iterators.items() if is_a(value, io.IOBase)}
    holders = list(snapshot.holders(iterators.keys() - files if full else iterators)) if iterators else []
    for key in iterators.keys() - files - {id(value) for _, value in holders}:
        refuse(f"a {type(iterators[key]).__name__} that the function can reach {FROM_OUTSIDE}")
    return barred(holders, FROM_OUTSIDE)


def _exchange(place: Place, old: object, new: object) -> None:
    if isinstance(place, Items):
        place.write([new if item is old else item for item in place.read()])
    elif place.read() is old:
        place.write(new)
