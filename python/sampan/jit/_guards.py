"""Tells whether the Python state that a trace could read is still as it was."""

from __future__ import annotations

import gc
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, compress, repeat, starmap
from operator import is_not
from types import BuiltinMethodType, FunctionType, MethodType
from typing import Any

from sampan._C import Tensor, contents_of, still_hold
from sampan._graph.places import MISSING, Cell, Elements, Entry, Global, Items, Member, Place, Slot, is_a
from sampan._graph.state import Snapshot
from sampan._graph.stores import ATOMS, Store
from sampan._graph.trace import is_symbolic
from sampan._types import Size

Swaps = dict[int, Any]  # What has taken the place of a tensor or a container, by the id of the old one.

_NO_SWAPS: Swaps = {}
LISTS_BUFFERS = frozenset({"_buffers", "buffers", "named_buffers", "state_dict", "to_static_state_dict"})


def form_of(x: Tensor) -> tuple[Any, ...]:
    """Return all that a trace can learn of a tensor."""
    return type(x), x.shape, x.dtype, x.stop_gradient


class Guards:
    """The places of a snapshot, to be compared with what they held.

    `free` has the places that may change, and `private` the ids of the containers that nobody else can reach.
    Nothing can take the place of the objects that are `pinned`. Any empty container can take that of one in `scratch`.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        free: Collection[Place],
        private: Collection[int],
        pinned: Iterable[Any],
        scratch: Collection[int],
    ) -> None:
        self._scratch = scratch
        # Single entries of dicts.
        self._tables: list[dict[Any, Any]] = []
        self._keys: list[Any] = []
        self._values: list[Any] = []
        # Dicts in which the absence of a name counts, each with its store and the keys that are accounted for.
        self._open: list[tuple[Store, frozenset[Any]]] = []
        # Containers that count whole.
        self._views: list[Collection[Any]] = []
        # While these hold the very objects that were last seen in them, nothing needs a closer look. Dicts with other
        # entries that change all the time, as a module's and those that each call stores into, go entry by entry.
        self._watched: list[Any] = []
        self._seen: list[Any] = []
        self._entries: list[tuple[dict[str, Any], str, Any]] = []
        self._open_entries: list[tuple[Store, frozenset[Any]]] = []
        self._names, self._reflects = frozenset(snapshot.names), snapshot.reflects

        free_holders = {id(place.holder) for place in free}
        self._free_containers = {id(place.holder) for place in free if type(place) in (Entry, Items)}
        for store in snapshot.stores.values():
            if id(store.holder) in private or id(store.holder) in scratch or (store.kind is Items and not store.label):
                continue
            if _is_buffers(store) and not LISTS_BUFFERS & snapshot.names:
                continue  # Those that the code names are among the layer's attributes.
            if store.wanted is not None or store.named:
                self._add_entries(snapshot, store, free if id(store.holder) in free_holders else ())
            elif store.kind not in (Entry, Items) or id(store.holder) not in free_holders:
                views = snapshot.views[store.position : store.position + (1 if store.kind is Items else 2)]
                self._views += views
                # Only its views show the order of an OrderedDict.
                self._watched += [store.contents] if store.kind is Member or type(store.contents) is dict else views
        self._items = list(chain.from_iterable(self._views))
        self._lengths = list(map(len, self._views))
        singles = [
            pair for pair in snapshot.singles.items() if pair[0] not in free and id(pair[0].holder) not in private
        ]
        self._arrays = [(place, value) for place, value in singles if isinstance(place, Elements)]
        self._singles = [(place.read, value) for place, value in singles if not isinstance(place, Elements)]
        self._slots = [(place, value) for place, value in singles if type(place) is Slot]
        self._watched += [place.holder for place, _ in singles if type(place) is Cell]

        held = [*self._values, *self._items, *(value for _, value in self._singles), *_held_for_good(snapshot), *pinned]
        self._uses = Counter(id(value) for value in held if type(value) not in ATOMS)

    def _add_entries(self, snapshot: Snapshot, store: Store, free: Collection[Place]) -> None:
        table = store.contents
        absent = (store.wanted or ()) if store.kind is Global else ()
        keys = [
            key
            for key in dict.fromkeys([*table, *absent])
            if snapshot.counts(store, key) and not (free and store.place(key) in free)
        ]
        self._tables += [table] * len(keys)
        self._keys += keys
        self._values += [table.get(key, MISSING) for key in keys]
        if store.named:
            known = frozenset(table) | {place.name for place in free if place.holder is store.holder}
            self._open.append((store, known))
        if free or (store.kind is Global and not store.named):
            self._entries += [(table, key, table.get(key, MISSING)) for key in keys]
            self._open_entries += self._open[-1:] if store.named else []
        else:
            self._watched.append(table)

    def check(self) -> Swaps | None:
        """Return None if the trace no longer holds, and otherwise what it must use in place of what."""
        for place, value in self._arrays:
            if not place.holds(value):
                return None
        if not self._scratch and self._is_untouched():
            return _NO_SWAPS
        if list(map(len, self._views)) != self._lengths or any(starmap(self._has_gained, self._open)):
            return None
        if (swaps := self._compare()) == _NO_SWAPS:
            self._seen = contents_of(self._watched)
        return swaps

    def _is_untouched(self) -> bool:
        for table, key, value in self._entries:
            if table.get(key, MISSING) is not value:
                return False
        if self._open_entries and any(starmap(self._has_gained, self._open_entries)):
            return False
        if self._slots and any(place.read() is not value for place, value in self._slots):
            return False
        return still_hold(self._watched, self._seen)

    def _has_gained(self, store: Store, known: frozenset[Any]) -> bool:
        return any(store.counts(key, self._names, self._reflects) for key in store.contents.keys() - known)

    def _compare(self) -> Swaps | None:
        """Accept equal plain values, and tensors of the same form that are shared in the same way."""
        before = [*self._values, *self._items, *(value for _, value in self._singles)]
        now: list[Any] = [
            *map(dict.get, self._tables, self._keys, repeat(MISSING)),
            *chain.from_iterable(self._views),
            *(read() for read, _ in self._singles),
        ]
        pending = list(compress(zip(before, now, strict=False), map(is_not, before, now)))
        if self._scratch and any(
            new for old, new in zip(before, now, strict=False) if old is new and id(old) in self._scratch
        ):
            return None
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
            if id(old) in self._scratch:
                if new:
                    return None
            elif id(old) in self._free_containers:
                continue
            elif isinstance(old, Tensor):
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
