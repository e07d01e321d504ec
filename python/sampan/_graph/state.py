"""The Python state that a function can reach, found before it runs, so that its changes can be listed and undone.

The walk starts from functions and follows what their code names: variables, and of every object that it meets, the
attributes that any reached code spells. That is more than the code will use, and through a large library it is nearly
everything. So a lazy snapshot waits with each function until it is about to run.
"""

from __future__ import annotations

import functools
import gc
import os
import re
import sys
import threading
import types
import weakref
from collections import deque
from collections.abc import Callable, Collection, Container, Iterable, Iterator
from itertools import compress, repeat
from operator import is_, ne, not_, or_
from typing import Any

from sampan._C import Tensor
from sampan._graph.names import attributes_used_by, is_installed, is_library, names_in
from sampan._graph.places import (
    MISSING,
    Attribute,
    Cell,
    ClassAttribute,
    Elements,
    Entry,
    Global,
    Items,
    Member,
    PerThread,
    Place,
    Slot,
    base_of,
    class_dict,
    is_a,
    put,
)
from sampan._graph.stores import ATOMS, TRANSIENT, Overridden, Store, is_bookkeeping, is_graphs
from sampan.nn.layer._members import Members
from sampan.nn.layer._tree import _TABLES, Tree

__all__ = ["MISSING", "Place", "Snapshot"]

_NONE: frozenset[str] = frozenset()
_OF_EVERY_LAYER = frozenset({"training", "_forward_pre_hooks", "_forward_post_hooks", *_TABLES})
# What libraries use of an object on behalf of code that does not name it.
_ALWAYS_NAMED = frozenset({"forward", "backward", "__wrapped__"})
_READ_THROUGH = {"get_lr": "_learning_rate"}
_ENVIRONMENT = frozenset({"environ", "getenv"})
_CONSTRUCTION = frozenset({"__init__", "__new__", "__post_init__"})
_COPYING = frozenset({"__copy__", "__deepcopy__", "__getstate__", "__setstate__", "__reduce__", "__reduce_ex__"})
_NOT_IMPLICIT = _CONSTRUCTION | _COPYING | {"__del__", "__dir__", "__init_subclass__"}
# The modules whose objects are plain data, or settings.
_DATA = re.compile(
    r"types|argparse|collections|functools"
    r"|sampan\.(amp|autograd|distribution|incubate|metric|nn|optimizer\.lr|text|vision).*"
)
_WRAPPERS: dict[type, tuple[str, ...]] = {
    types.MethodType: ("__self__", "__func__"),
    types.BuiltinMethodType: ("__self__",),
    types.MethodWrapperType: ("__self__",),
    functools.partial: ("func", "args", "keywords"),
    property: ("fget", "fset", "fdel"),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
}
_DICT_VIEWS: tuple[type, ...] = (types.MappingProxyType, type({}.keys()), type({}.values()), type({}.items()), slice)
_CONTAINERS = (list, set, deque, bytearray)
_LAYER_MODULES = ("sampan.nn.layer.layers", "sampan.nn.layer._tree")

_Origin = tuple[str, int, str]


def _module_of(cls: type) -> str:
    module = type.__dict__["__module__"].__get__(cls)
    return module if isinstance(module, str) else ""


def _origin(code: types.CodeType) -> _Origin:
    """Identify code, be it converted or not."""
    return code.co_filename, code.co_firstlineno, code.co_name


class Snapshot:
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
        self._lineage: tuple[Snapshot, ...] = (*parent._lineage, parent) if parent else ()
        self._entered: set[_Origin] | None = parent._entered if parent else set() if lazy else None
        self._waiting: dict[_Origin, tuple[types.FunctionType, ...]] = dict(parent._waiting) if parent else {}
        # The places that a branch or a loop has changed. Where paths join, they may keep their old values.
        self.merged: set[Place] = parent.merged if parent else set()
        # Each is called when the snapshot may have grown, with the innermost one.
        self.observers: list[Callable[[Snapshot], None]] = []
        self.objects: dict[int, Any] = dict(parent.objects) if parent else {}
        self.codes: set[types.CodeType] = set(parent.codes) if parent else set()
        self.names: set[str] = set(parent.names if parent else _ALWAYS_NAMED)
        self.reflects: bool = parent.reflects if parent else False
        self.stores: dict[int, Store] = dict(parent.stores) if parent else {}
        # Live views of the stores, what each showed, and the id of its store: compared without a Python loop.
        self.views: list[Collection[Any]] = list(parent.views) if parent else []
        self.saved: list[tuple[Any, ...]] = list(parent.saved) if parent else []
        self._viewed: list[int] = list(parent._viewed) if parent else []
        # Cells, slots and arrays.
        self.singles: dict[Place, Any] = dict(parent.singles) if parent else {}
        self._unnamed_slots: list[Slot] = list(parent._unnamed_slots) if parent else []
        self._classes: dict[int, tuple[bool, frozenset[str] | None]] = dict(parent._classes) if parent else {}

        self._queue: deque[tuple[Any, str]] = deque()
        self._new_names: set[str] = set()
        self._reflected = self.reflects
        self.objects.update((id(leaf), leaf) for leaf in leaves)
        labels = iter(labels)
        for root in roots:
            self._reach(root, next(labels, ""))
        if parent:
            for store in self._changed_stores():
                for position in range(store.position, store.position + (1 if store.kind is Items else 2)):
                    self.saved[position] = tuple(self.views[position])
                self._follow(store)
            for place in self._changed_singles():
                self._take(place)
        self._walk()

    def enter(self, code: types.CodeType) -> None:
        """Extend this snapshot and those around it to what some code names. No code has changed any of that yet."""
        if self._entered is None or (origin := _origin(code)) in self._entered:
            return
        self._entered.add(origin)
        grown = [snapshot for snapshot in (*self._lineage, self) if origin in snapshot._waiting]
        for snapshot in grown:
            for function in snapshot._waiting.pop(origin):
                snapshot._visit_code(function)
            snapshot._walk()
        for observer in [observer for snapshot in grown for observer in snapshot.observers]:
            observer(self)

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
                continue
            entries, shared = self.entries(store), store.kind in (Global, ClassAttribute)
            for key in self._changed_keys(store):
                if shared:
                    store.place(key).write(entries.get(key, MISSING))
                elif not is_graphs(key):
                    put(store.contents, key, entries.get(key, MISSING))
            if not shared and not all(map(is_, self.views[store.position], entries)):
                for key, value in entries.items():
                    put(store.contents, key, MISSING)
                    put(store.contents, key, value)

    def entries(self, store: Store) -> dict[Any, Any]:
        """Return what a dict held."""
        return dict(zip(self.saved[store.position], self.saved[store.position + 1], strict=True))

    def counts(self, store: Store, key: Any) -> bool:
        """Tell whether the reached code may use a key of a dict, be it there or not."""
        return store.counts(key, self.names, self.reflects)

    def holders(self, ids: Container[int], counted: bool = True) -> Iterator[tuple[Place, Any]]:
        """Yield each place that counts and held one of some objects, or had one among its items, with that object."""
        yield from ((place, value) for place, value in self.singles.items() if id(value) in ids)
        for store in self.stores.values():
            if store.kind is Items:
                yield from ((store.place(), item) for item in self.saved[store.position] if id(item) in ids)
                continue
            for key, value in zip(self.saved[store.position], self.saved[store.position + 1], strict=True):
                if id(value) in ids and (not counted or self.counts(store, key)):
                    yield store.place(key), value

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

    # Walking

    def _reach(self, value: Any, label: str) -> None:
        if type(value) not in ATOMS and id(value) not in self.objects:
            self.objects[id(value)] = value
            self._queue.append((value, label[-80:]))

    def _reach_all(self, values: Iterable[Any], label: str) -> None:
        for position, value in enumerate(values):
            if type(value) not in ATOMS:
                self._reach(value, f"{label}[{position}]")

    def _walk(self) -> None:
        reflected = self._reflected
        while True:
            while self._queue:
                self._visit(*self._queue.popleft())
            names, self._new_names = self._new_names, set()
            if not names and self.reflects == reflected:
                self._reflected = reflected
                return
            for store in [store for store in self.stores.values() if store.named]:
                if self.reflects != reflected:
                    self._follow(store)
                elif keys := dict.keys(store.contents) & names:
                    self._follow(store, keys)
            slots, self._unnamed_slots, reflected = self._unnamed_slots, [], self.reflects
            for slot in slots:
                self._offer(slot)

    def _visit(self, value: Any, label: str) -> None:
        cls = type(value)
        if issubclass(cls, Tensor) or any("_is_traced_value" in class_dict(base) for base in cls.__mro__):
            return
        if cls is types.FunctionType:
            self._visit_function(value)
        elif cls is types.CellType:
            if (place := Cell(value, label)) not in self.singles:
                self._take(place)
        elif issubclass(cls, types.ModuleType):
            variables = object.__getattribute__(value, "__dict__")
            if not is_library(variables.get("__name__")):
                self._add(variables, Global, variables, "", _NONE, named=True)
        elif issubclass(cls, type):
            self._visit_class(value, constructed=True)
            self._visit_class(cls)
        elif cls is Members:
            self._reach(value._owner(), label)
        else:
            self._visit_contents(value, label or cls.__name__, label)
            self._visit_attributes(value, label or cls.__name__)

    def _visit_function(self, function: types.FunctionType) -> None:
        if is_library(function.__globals__.get("__name__")):
            # It may be a decorator's wrapper around the user's code.
            for value in filter(callable, gc.get_referents(*function.__closure__ or ())):
                self._reach(value, "")
            return
        self._add(function.__dict__, Attribute, function, function.__code__.co_name, _NONE, named=True)
        if self._entered is None or (origin := _origin(function.__code__)) in self._entered:
            self._visit_code(function)
        else:
            self._waiting[origin] = (*self._waiting.get(origin, ()), function)

    def _visit_code(self, function: types.FunctionType) -> None:
        code, variables = function.__code__, function.__globals__
        cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
        names = names_in(code)
        self.codes.add(code)
        self.reflects |= names.reflects
        new = (
            names.attributes | {_READ_THROUGH[name] for name in _READ_THROUGH.keys() & names.attributes}
        ) - self.names
        self.names |= new
        self._new_names |= new
        for name, cell in cells.items():
            # A method has this cell for the sake of super(), and not to make instances.
            if name != "__class__":
                self.objects[id(cell)] = cell
                if (place := Cell(cell, name)) not in self.singles:
                    self._take(place)
        self._add(variables, Global, variables, "", None if "globals" in names.variables else names.variables)
        for default in (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()):
            self._reach(default, f"a default argument of {code.co_name}")
        if _ENVIRONMENT & (names.attributes | names.variables):
            self._reach(vars(os.environ).get("_data"), "os.environ")
        for name in names.imports:
            for module in (name, name.partition(".")[0], f"{variables.get('__package__')}.{name}".rstrip(".")):
                self._reach(sys.modules.get(module), "")

    def _visit_class(self, cls: type, constructed: bool = False) -> tuple[bool, frozenset[str] | None]:
        """Return whether to look into instances, and which of their attributes libraries may read."""
        if not constructed and id(cls) in self._classes:
            return self._classes[id(cls)]
        own = [base for base in cls.__mro__ if not is_library(_module_of(base))]
        library = [base for base in cls.__mro__[:-1] if is_library(_module_of(base))]
        is_layer = issubclass(cls, Tree)
        # The bases of every layer are too large to go by: they name nearly everything.
        bases = [base for base in library if _module_of(base) not in ("builtins", *_LAYER_MODULES)]
        used = frozenset().union(*map(attributes_used_by, bases), _OF_EVERY_LAYER if is_layer else ())
        for base in own:
            table = class_dict(base)
            implicit = {name for name, member in table.items() if str(name)[:2] == str(name)[-2:] == "__"}
            implicit = {
                name for name in implicit - _NOT_IMPLICIT if callable(table[name]) or is_a(table[name], classmethod)
            }
            # A trace hooks this while it runs.
            if is_library(getattr(table.get("__getattribute__"), "__module__", "builtins")):
                implicit.discard("__getattribute__")
            wanted = (used - _CONSTRUCTION) | implicit | (_CONSTRUCTION if constructed else _NONE)
            self._add(table, ClassAttribute, base, base.__name__, wanted, named=True)
        whole = not own and (is_layer or bool(_DATA.fullmatch(_module_of(cls))))
        entered = bool(own) or whole or _module_of(cls).startswith(("sampan.optimizer", "sampan.jit"))
        self._classes[id(cls)] = result = (entered, None if whole else used if own else _NONE)
        return result

    def _visit_contents(self, value: Any, label: str, given: str) -> None:
        cls = type(value)
        if issubclass(cls, dict):
            self._add(value, Entry, value, label, None)
        elif issubclass(cls, _CONTAINERS):
            self._add(value, Items, value, label, None)
        elif issubclass(cls, (tuple, frozenset)):
            self._reach_all((tuple if issubclass(cls, tuple) else frozenset).__iter__(value), label)
        elif cls in _DICT_VIEWS:
            for inner in gc.get_referents(value):
                self._reach(inner, label)
        elif issubclass(cls, threading.local):
            self._take(PerThread(value, None, label))
        elif cls is weakref.ref:
            self._reach(value(), label)
        elif cls is getattr(sys.modules.get("numpy"), "ndarray", None):
            self._take(Elements(value, None, label))
        for wrapper in _WRAPPERS.keys() & cls.__mro__:
            for name in _WRAPPERS[wrapper]:
                self._reach(vars(wrapper)[name].__get__(value), given or "self")

    def _visit_attributes(self, value: Any, label: str) -> None:
        cls = type(value)
        entered, wanted = self._visit_class(cls)
        if (
            not entered
            or issubclass(cls, threading.local)
            or (issubclass(cls, (functools.partial, *_CONTAINERS, dict)) and wanted is None)
        ):
            return
        tables = [class_dict(base) for base in cls.__mro__]
        getter = next((table["__dict__"] for table in tables if "__dict__" in table), None)
        if is_a(getter, (types.GetSetDescriptorType, types.MemberDescriptorType)):
            state = getter.__get__(value)  # type: ignore[union-attr]
            if state is not value:
                self._add(state, Member if issubclass(cls, Tree) else Attribute, value, label, wanted, named=True)
        for table in tables:
            for name, member in table.items() if "__slots__" in table and not is_library(table["__module__"]) else ():
                if type(member) is types.MemberDescriptorType:
                    self._offer(Slot(value, name, label))

    def _offer(self, slot: Slot) -> None:
        if self.reflects or slot.name in self.names:
            self._take(slot)
        else:
            self._unnamed_slots.append(slot)

    def _take(self, place: Place) -> None:
        self.singles[place] = value = place.read()
        if type(place) is not Elements:
            self._reach(value, str(place))

    def _add(
        self,
        contents: Any,
        kind: type[Place],
        holder: Any,
        label: str,
        wanted: frozenset[str] | None,
        named: bool = False,
    ) -> None:
        """Record a store, or widen what counts in it."""
        if (store := self.stores.get(id(contents))) is None:
            store = Store(contents, kind, holder, label, len(self.views), wanted, named)
            if kind is Items:
                views: list[Any] = [contents if type(contents) in _CONTAINERS else Overridden(contents)]
            else:
                views = [base_of(contents).keys(contents), base_of(contents).values(contents)]
            self.views += views
            self.saved += map(tuple, views)
            self._viewed += [id(contents)] * len(views)
        elif store.wanted is None or (wanted is not None and wanted <= store.wanted and named <= store.named):
            return
        else:
            store = store._replace(wanted=None if wanted is None else wanted | store.wanted, named=named or store.named)
        self.stores[id(contents)] = store
        self._follow(store)

    def _follow(self, store: Store, keys: Iterable[Any] | None = None) -> None:
        """Reach the values that count in a store, or those under some keys."""
        contents, label = store.contents, store.label
        if store.kind is Items:
            return self._reach_all(self.saved[store.position], label)
        if store.kind is Member and keys is None and store.named:
            for table in (contents[name] for name in _TABLES if name in contents):
                self.objects[id(table)] = table
                self._add(table, Member, store.holder, label, None)
            # This is restored, but has no label and so is never reported.
            if TRANSIENT in contents:
                self._add(contents[TRANSIENT], Items, contents[TRANSIENT], "", None)
        entries = self.entries(store)
        for key in entries if keys is None else keys:
            if store.kind is Entry:
                self._reach(key, f"a key of {label}")
            value = entries.get(key)
            if type(value) in ATOMS or id(value) in self.objects or not self.counts(store, key):
                continue
            if store.kind is ClassAttribute and key in _NOT_IMPLICIT and key not in (store.wanted or ()):
                continue
            if store.kind is not Global:
                self._reach(value, str(store.place(key)))
            elif not _is_private_cache(contents, key):
                self._reach(value, key)


def _is_private_cache(variables: dict[str, Any], name: str) -> bool:
    """Tell a table such as einops has of its back ends, which it fills on first use."""
    return name[0] == "_" and is_a(variables[name], (dict, set)) and is_installed(variables.get("__name__"))
