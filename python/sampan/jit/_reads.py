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
from sampan.nn.layer._tree import Tree


class Reads:
    """The values that were found in the attributes of layers."""

    def __init__(self) -> None:
        self._found: dict[tuple[int, str], dict[int, Any]] = {}

    @contextlib.contextmanager
    def recording(self) -> Iterator[None]:
        """Note what is read in a `with` block."""
        found = self._found

        def __getattribute__(layer: Tree, name: str) -> Any:
            if name != "__dict__" or not _is_sampans(sys._getframe(1).f_globals.get("__name__")):
                value = object.__getattribute__(layer, "__dict__").get(name, MISSING)
                found.setdefault((id(layer), name), {})[id(value)] = value
            return object.__getattribute__(layer, name)

        Tree.__getattribute__ = __getattribute__  # type: ignore[method-assign, assignment]
        try:
            yield
        finally:
            del Tree.__getattribute__

    def missed(self, place: Place, snapshot: Snapshot) -> bool:
        """Tell whether the value that a place had before the trace is sure to have gone unseen."""
        if type(place) is not Member or (id(place.holder), "__dict__") in self._found:
            return False
        # Sampan reads these without asking the layer.
        wanted, old = snapshot.stores[id(place.table)].wanted, snapshot.original(place)
        if wanted is None or place.name in wanted or is_a(old, (Parameter, Tree)) or LISTS_BUFFERS & snapshot.names:
            return False
        # So may a class that looks up attributes in its own way.
        if type(place.holder).__getattribute__ is not object.__getattribute__:
            return False
        return not {id(old), id(MISSING)} & self._found.get((id(place.holder), place.name), {}).keys()


def _is_sampans(module: Any) -> bool:
    return is_library(module) and str(module).startswith("sampan.")
