"""The way from Sampan's functions to the graph package, which is loaded only once something is traced."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from sampan._C import is_tracing

if TYPE_CHECKING:
    from sampan._graph import hooks
else:

    class _OnFirstUse:
        def __getattr__(self, name: str) -> Any:
            return getattr(importlib.import_module("sampan._graph.hooks"), name)

    hooks = _OnFirstUse()

__all__ = ["hooks", "is_symbolic", "is_tracing"]


def is_symbolic(value: object) -> bool:
    """Tell whether a tensor, a number or a list of them is known only when a graph runs."""
    return is_tracing() and hooks.holds_symbolic(value)
