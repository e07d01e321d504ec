"""Tells whether the Python state that a trace could read is still as it was."""

from __future__ import annotations

import gc
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, compress, repeat, starmap
from operator import is_, is_not
from types import BuiltinMethodType, FunctionType, MethodType
from typing import Any

from sampan._C import Tensor
from sampan._graph.places import MISSING, Elements, Entry, Global, Items, Member, Place, is_a
from sampan._graph.state import ATOMS, Snapshot, Store
from sampan._graph.trace import is_symbolic
from sampan._types import Size

Swaps = dict[int, Any]  # What has taken the place of a tensor or a container, by the id of the old one.

_NO_SWAPS: Swaps = {}
_NONES, _MISSINGS = repeat(None), repeat(MISSING)
_LISTS_BUFFERS = frozenset({"_buffers", "buffers", "named_buffers", "state_dict", "to_static_state_dict"})


def form_of(x: Tensor) -> tuple[Any, ...]:
    """Return all that a trace can learn of a tensor."""
    return type(x), x.shape, x.dtype, x.stop_gradient


class Guards:
    """The places of a snapshot, laid out so that C loops can compare them all by identity.

    `free` has the places that may change, and `private` the ids of the containers that nobody else can reach.
    Nothing can take the place of the objects that are `pinned`.
    """

    def __init__(
        self, snapshot: Snapshot, free: Collection[Place], private: Collection[int], pinned: Iterable[Any]
    ) -> None:
        # Single entries of dicts.
        self._tables: list[dict[Any, Any]] = []
        self._keys: list[Any] = []
        self._values: list[Any] = []
        # Dicts in which the absence of a name counts, each with its store and the keys that are accounted for.
        self._open: list[tuple[Store, frozenset[Any]]] = []
        # Containers that count whole.
        self._empty: list[Collection[Any]] = []
        self._sized: list[Collection[Any]] = []
        self._views: list[Collection[Any]] = []
        self._names, self._reflects = frozenset(snapshot.names), snapshot.reflects

        free_holders = {id(place.holder) for place in free}
        self._free_containers = {id(place.holder) for place in free if type(place) in (Entry, Items)}
        for store in snapshot.stores.values():
            if id(store.holder) in private or (store.kind is Items and not store.label):
                continue
            if _is_buffers(store) and not (snapshot.reflects or _LISTS_BUFFERS & snapshot.names):
                continue  # Those that the code names are among the layer's attributes.
            if store.wanted is not None or store.named:
                self._add_entries(snapshot, store, free if id(store.holder) in free_holders else ())
            elif store.kind not in (Entry, Items) or id(store.holder) not in free_holders:
                views = snapshot.views[store.position : store.position + (1 if store.kind is Items else 2)]
                (self._sized if views[0] else self._empty).append(views[0])
                self._views += views if views[0] else ()
        self._items = list(chain.from_iterable(self._views))
        self._growing = [store.contents for store, _ in self._open]
        self._closed = len(self._sized)
        self._sized += self._growing
        self._sizes = self._measure()
        singles = [
            pair for pair in snapshot.singles.items() if pair[0] not in free and id(pair[0].holder) not in private
        ]
        self._arrays = [(place, value) for place, value in singles if isinstance(place, Elements)]
        self._singles = [(place.read, value) for place, value in singles if not isinstance(place, Elements)]

        held = [*self._values, *self._items, *(value for _, value in self._singles), *_held_for_good(snapshot), *pinned]
        self._uses = Counter(id(value) for value in held if type(value) not in ATOMS)

    def _add_entries(self, snapshot: Snapshot, store: Store, free: Collection[Place]) -> None:
        table = store.contents
        absent = (store.wanted or ()) if store.kind is Global else ()
        for key in dict.fromkeys([*table, *absent]):
            if snapshot.counts(store, key) and not (free and store.place(key) in free):
                self._tables.append(table)
                self._keys.append(key)
                self._values.append(table.get(key, MISSING))
        # Code that asks a function for an attribute that it lacks is rare, and functions are many.
        if store.named and (table or type(store.holder) is not FunctionType or self._reflects):
            known = frozenset(table) | {place.name for place in free if place.holder is store.holder}
            self._open.append((store, known))

    def _measure(self) -> list[Any]:
        """Return what changes when a container changes its length, or a dict gains a key and loses another."""
        return [*map(len, self._sized), *map(next, map(reversed, self._growing), _NONES)]

    def check(self) -> Swaps | None:
        """Return None if the trace no longer holds, and otherwise what it must use in place of what."""
        if any(self._empty):
            return None
        if self._sized and (sizes := self._measure()) != self._sizes:
            if sizes[: self._closed] != self._sizes[: self._closed] or any(starmap(self._has_gained, self._open)):
                return None
            self._sizes = sizes
        for place, value in self._arrays:
            if not place.holds(value):
                return None
        for read, value in self._singles:
            if read() is not value:
                return self._compare()
        if self._keys and not all(map(is_, map(dict.get, self._tables, self._keys, _MISSINGS), self._values)):
            return self._compare()
        if self._items and not all(map(is_, chain.from_iterable(self._views), self._items)):
            return self._compare()
        return _NO_SWAPS

    def _has_gained(self, store: Store, known: frozenset[Any]) -> bool:
        return any(store.counts(key, self._names, self._reflects) for key in store.contents.keys() - known)

    def _compare(self) -> Swaps | None:
        """Accept equal plain values, and tensors of the same form that are shared in the same way."""
        before = [*self._values, *self._items, *(value for _, value in self._singles)]
        now: list[Any] = [
            *map(dict.get, self._tables, self._keys, _MISSINGS),
            *chain.from_iterable(self._views),
            *(read() for read, _ in self._singles),
        ]
        pending = list(compress(zip(before, now, strict=False), map(is_not, before, now)))
        swaps: Swaps = {}
        replaced: dict[int, int] = {}
        while pending:
            old, new = pending.pop()
            cls = type(old)
            if old is new:
                continue
            if cls is not type(new):
                return None
            if cls in ATOMS or cls is MethodType or cls is BuiltinMethodType:
                if old != new or (cls in (float, complex) and repr(old) != repr(new)):
                    return None
                continue
            if cls.__module__ == "numpy" and cls.__name__ != "ndarray" and hasattr(old, "tobytes"):
                if old.tobytes() != new.tobytes():
                    return None
                continue
            if not (isinstance(old, tuple) and ATOMS.issuperset(map(type, old))):
                replaced[id(old)] = replaced.get(id(old), 0) + 1
                if id(old) in swaps:
                    if swaps[id(old)] is not new:
                        return None
                    continue
                swaps[id(old)] = new
            if id(old) in self._free_containers:
                continue
            if isinstance(old, Tensor):
                if form_of(old) != form_of(new) or is_symbolic(new):
                    return None
            elif (cls in (list, dict, Size) or isinstance(old, tuple)) and len(old) == len(new):
                pending += zip(old, new, strict=True)
                pending += zip(old.values(), new.values(), strict=True) if cls is dict else ()
            else:
                return None
        arrivals = set(map(id, swaps.values()))
        if len(arrivals) < len(swaps) or any(key in self._uses for key in arrivals - swaps.keys()):
            return None
        return swaps if all(self._uses[key] == count for key, count in replaced.items()) else None


def _is_buffers(store: Store) -> bool:
    return store.kind is Member and store.contents is vars(store.holder).get("_buffers")


def _held_for_good(snapshot: Snapshot) -> Iterator[Any]:
    """Yield what is held where nothing else can be put."""
    for holder in snapshot.objects.values():
        if is_a(holder, (tuple, frozenset, MethodType, BuiltinMethodType)):
            yield from gc.get_referents(holder)
        elif type(holder) is FunctionType:
            yield from (*(holder.__defaults__ or ()), *(holder.__kwdefaults__ or {}).values())
