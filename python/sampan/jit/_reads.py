"""Tells an attribute that is written before it is read, such as `self.inputs`, from state that is carried on."""

from __future__ import annotations

import contextlib
import itertools
import sys
from collections.abc import Iterator
from typing import Any

from sampan._graph.names import is_library, is_sampans, module_of
from sampan._graph.places import MISSING, Attribute, Member, Place, class_dict, is_a
from sampan._graph.state import Snapshot
from sampan.framework.parameter import Parameter
from sampan.jit._guards import LISTS_BUFFERS
from sampan.nn.layer._tree import _TABLES, Tree

_HOOK = "__getattribute__"
_READS_ALL = ("__dict__", "__getstate__", "__reduce_ex__")


class Reads:
    """The values that were found in the attributes of layers, and of the user's plain objects."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._found: dict[tuple[int, str], dict[int, Any]] = {}
        self._hooked: list[type] = []

    @contextlib.contextmanager
    def recording(self) -> Iterator[None]:
        """Note what is read in a `with` block."""
        found, stores, seen = self._found, self._snapshot.stores, 0

        def __getattribute__(holder: object, name: str) -> Any:
            if name != "__dict__" or not is_sampans(module_of(sys._getframe(1))):
                value = object.__getattribute__(holder, "__dict__").get(name, MISSING)
                found.setdefault((id(holder), name), {})[id(value)] = value
            return object.__getattribute__(holder, name)

        def hook_classes(innermost: Snapshot) -> None:
            nonlocal seen
            new = [store for store in itertools.islice(stores.values(), seen, None) if store.kind is Attribute]
            seen = len(stores)
            classes: list[type] = [Tree, *filter(_is_plain, (type(store.holder) for store in new))]
            for cls in classes:
                if not any(_HOOK in class_dict(base) for base in cls.__mro__[:-1]):
                    type.__setattr__(cls, _HOOK, __getattribute__)
                    self._hooked.append(cls)

        try:
            with self._snapshot.observed_by(hook_classes):
                yield
        finally:
            for cls in self._hooked:
                type.__delattr__(cls, _HOOK)

    def missed(self, place: Place) -> bool:
        """Tell whether the value that a place had before the trace is sure to have gone unseen."""
        was_read_whole = any((id(place.holder), name) in self._found for name in _READS_ALL)
        if was_read_whole or type(place) not in (Attribute, Member):
            return False
        bases = type(place.holder).__mro__[:-1]
        if not any(base in self._hooked for base in bases) or any(_HOOK in class_dict(base) for base in bases):
            return False
        # Sampan reads a layer's tables without asking it.
        old = self._snapshot.original(place)
        if place.name in _TABLES or is_a(old, (Parameter, Tree)) or LISTS_BUFFERS & self._snapshot.names:
            return False
        return not {id(old), id(MISSING)} & self._found.get((id(place.holder), place.name), {}).keys()


def _is_plain(cls: type) -> bool:
    """Tell a class that is written in Python and owes nothing to a library."""
    bases = cls.__mro__[:-1]
    is_pythons = type(cls) is type and {"__dict__", "__weakref__"} <= class_dict(bases[-1]).keys()
    return is_pythons and not any(is_library(base.__module__) for base in bases)
