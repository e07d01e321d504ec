"""The way from Sampan's functions to the graph package, which is loaded only once something is traced."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from sampan._C import is_tracing

if TYPE_CHECKING:
    from sampan._graph import hooks
else:

    class _OnFirstUse:
        def __getattr__(self, name: str) -> Any:
            return getattr(importlib.import_module("sampan._graph.hooks"), name)

    hooks = _OnFirstUse()

__all__ = ["by_mode", "either", "hooks", "is_symbolic", "is_tracing"]

T = TypeVar("T")


def is_symbolic(value: object) -> bool:
    """Tell whether a tensor, a number or a list of them is known only when a graph runs."""
    return is_tracing() and hooks.holds_symbolic(value)


def either(test: Any, then: Callable[[], T], otherwise: Callable[[], T]) -> T:
    """Do `then() if test else otherwise()`, as a branch of the graph if it must be. Neither may change Python's state."""
    if type(test) is bool or not is_tracing():
        return then() if test else otherwise()
    return hooks.branch(test, then, otherwise, ())


def by_mode(training: bool, train: Callable[[], T], test: Callable[[], T]) -> T:
    """Do `train() if training else test()`, such that a Program's `clone(for_test=True)` does the second."""
    if not training:
        return test()
    return hooks.by_mode(train, test) if is_tracing() else train()
