"""Tells whether the Python state that a trace could read is still as it was."""

from __future__ import annotations

import gc
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, compress, repeat, starmap
from operator import is_, is_not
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
        # The dicts that must not gain a name which the code uses, each with the keys that are accounted for.
        self._open: list[tuple[Store, frozenset[Any]]] = []
        # Containers that count whole.
        self._views: list[Collection[Any]] = []
        # The quick test: while these hold the very objects that were last seen in them, nothing needs a closer look.
        self._watched: list[Any] = []
        self._seen: list[Any] = []
        # It goes entry by entry where others change all the time: in a module, or a dict that each call stores into.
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
                self._add_whole(snapshot, store)
        self._lengths = list(map(len, self._views))
        singles = [
            pair for pair in snapshot.singles.items() if pair[0] not in free and id(pair[0].holder) not in private
        ]
        self._arrays = [(place, value) for place, value in singles if isinstance(place, Elements)]
        others = [(place, value) for place, value in singles if not isinstance(place, Elements)]
        self._readers = [place.read for place, _ in others]
        self._slots = [(place, value) for place, value in singles if type(place) is Slot]
        self._watched += [place.holder for place, _ in singles if type(place) is Cell]

        self._before = [*self._values, *chain.from_iterable(self._views), *(value for _, value in others)]
        held = [*self._before, *_held_for_good(snapshot), *pinned]
        self._uses = Counter(id(value) for value in held if type(value) not in ATOMS)

    def _add_whole(self, snapshot: Snapshot, store: Store) -> None:
        views = snapshot.views[store.span]
        self._views += views
        # Only its views show the order of an OrderedDict.
        self._watched += [store.contents] if store.kind is Member or type(store.contents) is dict else views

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
        before = self._before
        now: list[Any] = [
            *map(dict.get, self._tables, self._keys, repeat(MISSING)),
            *chain.from_iterable(self._views),
            *(read() for read in self._readers),
        ]
        if self._scratch:
            kept = compress(now, map(is_, before, now))
            if any(container for container in kept if id(container) in self._scratch):
                return None
        return self._swaps_for(list(compress(zip(before, now, strict=False), map(is_not, before, now))))

    def _swaps_for(self, pending: list[tuple[Any, Any]]) -> Swaps | None:
        swaps: Swaps = {}
        replaced: list[int] = []  # An id for each place that has lost its object.
        while pending:
            old, new = pending.pop()
            if old is new:
                continue
            if type(old) is not type(new):
                return None
            if _has_identity(old):
                replaced.append(id(old))
                if id(old) in swaps:
                    if swaps[id(old)] is not new:
                        return None
                    continue
                swaps[id(old)] = new
            if (parts := self._parts_to_compare(old, new)) is None:
                return None
            pending += parts
        return swaps if not swaps or self._keeps_sharing(swaps, replaced) else None

    def _parts_to_compare(self, old: Any, new: Any) -> list[tuple[Any, Any]] | None:
        """Return None if one value cannot stand for another of its type, and else the pairs on which that depends."""
        if _is_plain(old):
            return [] if _are_equal(old, new) else None
        if id(old) in self._scratch:
            return None if new else []
        if id(old) in self._free_containers:
            return []
        if isinstance(old, Tensor):
            return [] if form_of(old) == form_of(new) and not is_symbolic(new) else None
        if not (type(old) in (list, dict, Size) or isinstance(old, tuple)) or len(old) != len(new):
            return None
        values = zip(old.values(), new.values(), strict=True) if type(old) is dict else ()
        return [*zip(old, new, strict=True), *values]

    def _keeps_sharing(self, swaps: Swaps, replaced: list[int]) -> bool:
        """Tell whether each old object has left all its places, for a new one that is in no other."""
        arrivals = set(map(id, swaps.values()))
        if len(arrivals) < len(swaps) or any(key in self._uses for key in arrivals - swaps.keys()):
            return False
        return all(self._uses[key] == count for key, count in Counter(replaced).items())


def _is_numpy_scalar(value: object) -> bool:
    return type(value).__module__ == "numpy" and type(value).__name__ != "ndarray" and hasattr(value, "tobytes")


def _is_plain(value: object) -> bool:
    """Tell a value that any equal one can stand for."""
    return type(value) in ATOMS or type(value) in (MethodType, BuiltinMethodType) or _is_numpy_scalar(value)


def _has_identity(value: object) -> bool:
    """Tell a value for which it matters who else holds it."""
    return not _is_plain(value) and not (isinstance(value, tuple) and ATOMS.issuperset(map(type, value)))


def _are_equal(a: Any, b: Any) -> bool:
    if _is_numpy_scalar(a):
        return a.tobytes() == b.tobytes()
    # 0.0 equals -0.0.
    return a == b and (type(a) not in (float, complex) or repr(a) == repr(b))


def _is_buffers(store: Store) -> bool:
    return store.kind is Member and store.contents is vars(store.holder).get("_buffers")


def _held_for_good(snapshot: Snapshot) -> Iterator[Any]:
    """Yield what is held where nothing else can be put."""
    for holder in snapshot.objects.values():
        if is_a(holder, (tuple, frozenset, MethodType, BuiltinMethodType)):
            yield from gc.get_referents(holder)
        elif type(holder) is FunctionType:
            yield from (*(holder.__defaults__ or ()), *(holder.__kwdefaults__ or {}).values())
