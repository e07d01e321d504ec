"""Advancing an iterator cannot be undone, so code that a graph repeats or skips must not use one from before it."""

from __future__ import annotations

import contextlib
import io
import itertools
import threading
from collections.abc import Iterator
from typing import Any

from sampan import _C
from sampan._graph.names import is_library
from sampan._graph.places import Place, is_a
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


def _is_opaque(cls: type) -> bool:
    """Tell an iterator that is not of the user's own making. A snapshot cannot see into it."""
    owner = next((base for base in cls.__mro__ if "__next__" in vars(base)), Tripwire)
    return owner is not Tripwire and is_library(owner.__module__)


@contextlib.contextmanager
def barred(snapshot: Snapshot, fault: str, outer: Snapshot | None = None, spare_files: bool = False) -> Iterator[None]:
    """Refuse, in a `with` block, any use of an iterator that a snapshot reaches and the `outer` one did not."""
    wires: dict[int, Tripwire] = {}
    seen = len(outer.objects) if outer else 0

    def bar(innermost: Snapshot) -> None:
        nonlocal seen
        found = [x for x in itertools.islice(snapshot.objects.values(), seen, None) if _is_opaque(type(x))]
        seen = len(snapshot.objects)
        for iterator in found:
            is_file = is_a(iterator, io.IOBase)
            place = next((place for place, _ in snapshot.holders({id(iterator)})), None)
            if place and not (is_file and spare_files):
                wires[id(iterator)] = Tripwire(iterator, place, fault)
            elif not is_file and fault is FROM_OUTSIDE:
                refuse(f"a {type(iterator).__name__} that the function can reach {fault}")
        if wires:
            innermost.exchange(wires)

    try:
        with snapshot.observed_by(bar):
            yield
    finally:
        if wires:
            snapshot.exchange({id(wire): wire._iterator for wire in wires.values()})
