"""Snapshots of the Python state that a function can reach, by which its changes are listed and undone."""

from __future__ import annotations

import contextlib
import types
from collections.abc import Callable, Container, Iterable, Iterator
from itertools import compress, repeat
from operator import is_, ne, not_, or_
from typing import Any

from sampan._graph.places import (
    MISSING,
    ClassAttribute,
    Elements,
    Entry,
    Global,
    Items,
    Member,
    Place,
    base_of,
    is_a,
    put,
)
from sampan._graph.stores import Store, is_bookkeeping, is_graphs
from sampan._graph.walk import Walk, origin_of
from sampan.nn.layer._tree import _TABLES


class Snapshot(Walk):
    """The values of all places that can be reached from `roots`, and of all that `parent` covers.

    `labels` says how to call the roots in messages. The walk does not look into the objects in `leaves`.
    One that is `lazy`, as its children then are, must be told to `enter` all code before that runs.
    """

    def __init__(
        self,
        roots: Iterable[Any],
        parent: Snapshot | None = None,
        labels: Iterable[str] = (),
        leaves: Iterable[Any] = (),
        lazy: bool = False,
    ) -> None:
        super().__init__(parent, lazy)
        self._lineage: tuple[Snapshot, ...] = (*parent._lineage, parent) if parent else ()
        # The places that a branch or a loop has changed. Where paths join, they may keep their old values.
        self.merged: set[Place] = parent.merged if parent else set()
        self._observers: list[Callable[[Snapshot], None]] = []
        self.objects.update((id(leaf), leaf) for leaf in leaves)
        labels = iter(labels)
        for root in roots:
            self._reach(root, next(labels, ""))
        if parent:
            for store in self._changed_stores():
                self.saved[store.span] = map(tuple, self.views[store.span])
                self._follow(store)
            for place in self._changed_singles():
                self._take(place)
        self._walk()

    def enter(self, code: types.CodeType) -> None:
        """Extend this snapshot and those around it to what some code names. No code has changed any of that yet."""
        if self._entered is None or (origin := origin_of(code)) in self._entered:
            return
        self._entered.add(origin)
        grown = [snapshot for snapshot in (*self._lineage, self) if origin in snapshot._waiting]
        for snapshot in grown:
            for function in snapshot._waiting.pop(origin):
                snapshot._visit_code(function)
            snapshot._walk()
        for observer in [observer for snapshot in grown for observer in snapshot._observers]:
            observer(self)

    @contextlib.contextmanager
    def observed_by(self, observer: Callable[[Snapshot], None]) -> Iterator[None]:
        """Call a function now, and in a `with` block whenever this snapshot grows. It gets the innermost one."""
        self._observers.append(observer)
        try:
            observer(self)
            yield
        finally:
            self._observers.remove(observer)

    def exchange(self, new_by_id: dict[int, Any]) -> None:
        """Put objects in the places of others, as if they had been there for this snapshot and those around it."""

        def exchanged(values: Iterable[Any]) -> list[Any]:
            return [new_by_id.get(id(value), value) for value in values]

        for snapshot in (*self._lineage, self):
            for place, value in list(snapshot.holders(new_by_id, counted=False)):
                if isinstance(place, Items):
                    place.write(exchanged(place.read()))
                elif place.read() is value:
                    place.write(new_by_id[id(value)])
            snapshot.saved = [tuple(exchanged(values)) for values in snapshot.saved]
            snapshot.singles = dict(zip(snapshot.singles, exchanged(snapshot.singles.values()), strict=True))

    # Asking

    def reached(self, value: object) -> bool:
        """Tell whether an object existed, within reach, when the snapshot was taken."""
        return id(value) in self.objects

    def changes(self) -> dict[Place, Any]:
        """Map each place whose value is another object by now to that value."""
        found = {place: place.read() for place in self._changed_singles()}
        for store in self._changed_stores():
            if store.kind is not Items:
                places = (store.place(key) for key in self._changed_keys(store) if not is_bookkeeping(store, key))
                found.update((place, now) for place in places if (now := place.read()) is not self.original(place))
            elif store.label and not self._is_reordered_set(store):
                found[store.place()] = store.place().read()
        self.merged.update(found if self._lineage else ())
        return found

    def original(self, place: Place) -> Any:
        """Return the value that a place had. It is a KeyError if its holder was not reached."""
        if isinstance(place, Items):
            items = self.saved[self.stores[id(place.holder)].position]
            return set(items) if is_a(place.holder, set) else list(items)
        if not isinstance(place, Entry):
            return self.singles[place].copy() if isinstance(place, Elements) else self.singles[place]
        entries = self.entries(self.stores[id(place.table)])
        for table in _TABLES if isinstance(place, Member) else ():
            if (store := self.stores.get(id(entries.get(table)))) and place.name in (members := self.entries(store)):
                return members[place.name]
        return entries.get(place.name, MISSING)

    def restore(self, spare: Container[int] = ()) -> None:
        """Put everything back, except in the objects whose ids are in `spare`."""
        for place in self._changed_singles():
            if id(place.holder) not in spare:
                place.write(self.singles[place])
        for store in self._changed_stores():
            if id(store.holder) in spare:
                continue
            if store.kind is Items:
                store.place().write(self.saved[store.position])
            else:
                self._restore_entries(store)

    def holders(self, ids: Container[int], counted: bool = True) -> Iterator[tuple[Place, Any]]:
        """Yield each place that counts and held one of some objects, or had one among its items, with that object."""
        yield from ((place, value) for place, value in self.singles.items() if id(value) in ids)
        for store in self.stores.values():
            if store.kind is Items:
                yield from ((store.place(), item) for item in self.saved[store.position] if id(item) in ids)
                continue
            for key, value in zip(*self.saved[store.span], strict=True):
                if id(value) in ids and (not counted or self.counts(store, key)):
                    yield store.place(key), value

    def _restore_entries(self, store: Store) -> None:
        entries, is_shared = self.entries(store), store.kind in (Global, ClassAttribute)
        for key in self._changed_keys(store):
            if is_shared:
                store.place(key).write(entries.get(key, MISSING))
            elif not is_graphs(key):
                put(store.contents, key, entries.get(key, MISSING))
        is_in_order = all(map(is_, self.views[store.position], entries))
        if not is_shared and not is_in_order:
            for key, value in entries.items():
                put(store.contents, key, MISSING)
                put(store.contents, key, value)

    def _changed_stores(self) -> list[Store]:
        resized = map(ne, map(len, self.views), map(len, self.saved))
        alike = map(all, map(map, repeat(is_), self.views, self.saved))
        return [self.stores[key] for key in dict.fromkeys(compress(self._viewed, map(or_, resized, map(not_, alike))))]

    def _changed_singles(self) -> list[Place]:
        return [
            place
            for place, value in self.singles.items()
            if not (place.holds(value) if type(place) is Elements else place.read() is value)
        ]

    def _changed_keys(self, store: Store) -> list[Any]:
        before, now = self.entries(store), store.contents
        keys = [key for key in before if not dict.__contains__(now, key)]
        keys += [key for key, value in base_of(now).items(now) if before.get(key, MISSING) is not value]
        # Python itself writes to modules and classes, as when it imports or warns.
        return [key for key in keys if self.counts(store, key)] if store.kind in (Global, ClassAttribute) else keys

    def _is_reordered_set(self, store: Store) -> bool:
        now, before = self.views[store.position], self.saved[store.position]
        return is_a(store.contents, set) and set(map(id, now)) == set(map(id, before))
