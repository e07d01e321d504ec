"""Tells an attribute that a layer writes before it reads it, such as `self.inputs`, from state that it carries on."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator
from typing import Any

from sampan._graph.names import is_library
from sampan._graph.places import MISSING, Member, Place, is_a
from sampan._graph.state import Snapshot
from sampan.framework.parameter import Parameter
from sampan.jit._guards import LISTS_BUFFERS
from sampan.nn.layer._tree import _TABLES, Tree

_READS_ALL = ("__dict__", "__getstate__", "__reduce_ex__")


class Reads:
    """The values that were found in the attributes of layers."""

    def __init__(self) -> None:
        self._found: dict[tuple[int, str], dict[int, Any]] = {}

    @contextlib.contextmanager
    def recording(self) -> Iterator[None]:
        """Note what is read in a `with` block."""
        found, outer = self._found, vars(Tree).get("__getattribute__")

        def __getattribute__(layer: Tree, name: str) -> Any:
            if name != "__dict__" or not _is_sampans(sys._getframe(1).f_globals.get("__name__")):
                value = object.__getattribute__(layer, "__dict__").get(name, MISSING)
                found.setdefault((id(layer), name), {})[id(value)] = value
            return (outer or object.__getattribute__)(layer, name)

        Tree.__getattribute__ = __getattribute__  # type: ignore[method-assign, assignment]
        try:
            yield
        finally:
            setattr(Tree, "__getattribute__", outer) if outer else delattr(Tree, "__getattribute__")

    def missed(self, place: Place, snapshot: Snapshot) -> bool:
        """Tell whether the value that a place had before the trace is sure to have gone unseen."""
        if type(place) is not Member or any((id(place.holder), name) in self._found for name in _READS_ALL):
            return False
        # Sampan reads a layer's tables without asking it.
        old = snapshot.original(place)
        if place.name in _TABLES or is_a(old, (Parameter, Tree)) or LISTS_BUFFERS & snapshot.names:
            return False
        # So may a class that looks up attributes in its own way.
        if any("__getattribute__" in vars(cls) for cls in type(place.holder).__mro__[:-1]):
            return False
        return not {id(old), id(MISSING)} & self._found.get((id(place.holder), place.name), {}).keys()


def _is_sampans(module: Any) -> bool:
    return is_library(module) and str(module).startswith("sampan.")
