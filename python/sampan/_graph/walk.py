"""Finds the Python state that a function can reach, before it runs.

The walk starts from functions and follows what their code names: variables, and of every object that it meets, the
attributes that any reached code spells. That is more than the code will use, and through a large library it is nearly
everything. So a lazy walk waits with each function until it is about to run.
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
from collections.abc import Collection, Iterable
from typing import Any

from sampan._C import Tensor
from sampan._graph.names import CONSTRUCTORS, attributes_used_by, is_installed, is_library, names_in
from sampan._graph.places import (
    TRANSIENT,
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
    is_array,
)
from sampan._graph.stores import ATOMS, Overridden, Store, is_special
from sampan.nn.layer._members import Members
from sampan.nn.layer._tree import _TABLES, Tree

_NONE: frozenset[str] = frozenset()
_OF_EVERY_LAYER = frozenset({"training", "_forward_pre_hooks", "_forward_post_hooks", *_TABLES})
# What libraries use of an object on behalf of code that does not name it.
_ALWAYS_NAMED = frozenset({"forward", "backward", "__wrapped__"})
# The attribute that a library's method reads for its caller.
_READ_THROUGH = {"get_lr": "_learning_rate"}
_ENVIRONMENT = frozenset({"environ", "getenv"})
_COPYING = frozenset({"__copy__", "__deepcopy__", "__getstate__", "__setstate__", "__reduce__", "__reduce_ex__"})
# The special methods that no operator or statement calls.
_NOT_IMPLICIT = CONSTRUCTORS | _COPYING | {"__del__", "__dir__", "__init_subclass__"}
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


def origin_of(code: types.CodeType) -> _Origin:
    """Identify code, be it converted or not."""
    return code.co_filename, code.co_firstlineno, code.co_name


def _implicit_methods(table: dict[str, Any]) -> set[str]:
    """List the special methods of a class that code may call without naming them."""
    special = set(filter(is_special, table)) - _NOT_IMPLICIT
    # A trace hooks this while it runs.
    if is_library(getattr(table.get("__getattribute__"), "__module__", "builtins")):
        special.discard("__getattribute__")
    return {name for name in special if callable(table[name]) or is_a(table[name], classmethod)}


class Walk:
    """What has been reached so far, and the values that it held. It starts with all that `parent` has."""

    def __init__(self, parent: Walk | None, lazy: bool) -> None:
        # The code that has begun to run, or None if the walk is not lazy; and the functions that wait for theirs to.
        self._entered: set[_Origin] | None = parent._entered if parent else set() if lazy else None
        self._waiting: dict[_Origin, tuple[types.FunctionType, ...]] = dict(parent._waiting) if parent else {}
        self.objects: dict[int, Any] = dict(parent.objects) if parent else {}
        self.codes: set[types.CodeType] = set(parent.codes) if parent else set()
        # The attributes that the reached code spells, and whether it may compute the names of others.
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

    def entries(self, store: Store) -> dict[Any, Any]:
        """Return what a dict held."""
        return dict(zip(*self.saved[store.span], strict=True))

    def counts(self, store: Store, key: Any) -> bool:
        """Tell whether the reached code may use a key of a dict, be it there or not."""
        return store.counts(key, self.names, self.reflects)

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
            self._visit_contents(value, label or cls.__name__)
            self._visit_wrapped(value, label or "self")
            self._visit_attributes(value, label or cls.__name__)

    def _visit_function(self, function: types.FunctionType) -> None:
        if is_library(function.__globals__.get("__name__")):
            # It may be a decorator's wrapper around the user's code.
            for value in filter(callable, gc.get_referents(*function.__closure__ or ())):
                self._reach(value, "")
            return
        self._add(function.__dict__, Attribute, function, function.__code__.co_name, _NONE, named=True)
        if self._entered is None or (origin := origin_of(function.__code__)) in self._entered:
            self._visit_code(function)
        else:
            self._waiting[origin] = (*self._waiting.get(origin, ()), function)

    def _visit_code(self, function: types.FunctionType) -> None:
        code, variables = function.__code__, function.__globals__
        cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
        names = names_in(code)
        self.codes.add(code)
        self.reflects |= names.reflects
        indirect = {_READ_THROUGH[name] for name in _READ_THROUGH.keys() & names.attributes}
        new = (names.attributes | indirect) - self.names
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
            wanted = (used - CONSTRUCTORS) | _implicit_methods(table) | (CONSTRUCTORS if constructed else _NONE)
            self._add(table, ClassAttribute, base, base.__name__, wanted, named=True)
        whole = not own and (is_layer or bool(_DATA.fullmatch(_module_of(cls))))
        entered = bool(own) or whole or _module_of(cls).startswith(("sampan.optimizer", "sampan.jit"))
        self._classes[id(cls)] = result = (entered, None if whole else used if own else _NONE)
        return result

    def _visit_contents(self, value: Any, label: str) -> None:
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
        elif is_array(value):
            self._take(Elements(value, None, label))

    def _visit_wrapped(self, value: Any, label: str) -> None:
        for wrapper in _WRAPPERS.keys() & type(value).__mro__:
            for name in _WRAPPERS[wrapper]:
                self._reach(vars(wrapper)[name].__get__(value), label)

    def _visit_attributes(self, value: Any, label: str) -> None:
        cls = type(value)
        entered, wanted = self._visit_class(cls)
        is_only_contents = wanted is None and issubclass(cls, (functools.partial, *_CONTAINERS, dict))
        if not entered or is_only_contents or issubclass(cls, threading.local):
            return
        tables = [class_dict(base) for base in cls.__mro__]
        getter: Any = next((table["__dict__"] for table in tables if "__dict__" in table), None)
        if is_a(getter, (types.GetSetDescriptorType, types.MemberDescriptorType)):
            state = getter.__get__(value)
            if state is not value:
                self._add(state, Member if issubclass(cls, Tree) else Attribute, value, label, wanted, named=True)
        for table in tables:
            if "__slots__" in table and not is_library(table["__module__"]):
                for name, member in table.items():
                    if type(member) is types.MemberDescriptorType:
                        self._offer(Slot(value, name, label))

    def _offer(self, slot: Slot) -> None:
        """Take a slot if code names it, and else keep it until some does."""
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

    def _add_members(self, layer: Tree, state: dict[str, Any], label: str) -> None:
        for table in (state[name] for name in _TABLES if name in state):
            self.objects[id(table)] = table
            self._add(table, Member, layer, label, None)
        # This is restored, but has no label and so is never reported.
        if TRANSIENT in state:
            self._add(state[TRANSIENT], Items, state[TRANSIENT], "", None)

    def _follow(self, store: Store, keys: Iterable[Any] | None = None) -> None:
        """Reach the values that count in a store, or those under some keys."""
        contents, label = store.contents, store.label
        if store.kind is Items:
            return self._reach_all(self.saved[store.position], label)
        if store.kind is Member and keys is None and store.named:
            self._add_members(store.holder, contents, label)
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
