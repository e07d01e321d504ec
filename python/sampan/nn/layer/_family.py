"""Tools for defining layers: those that differ only in their number of spatial axes, and second names of options."""

from __future__ import annotations

import types
from collections.abc import Callable
from typing import Any, TypeVar

from sampan.nn.functional._window import CHANNELS_FIRST

C = TypeVar("C", bound=type[Any])


def spatial(rank: int) -> Callable[[C], C]:
    """Give a layer `_rank`, and a copy of its constructor in which the default 'NCHW' suits that rank."""

    def suited(default: Any) -> Any:
        return CHANNELS_FIRST[rank] if default == "NCHW" else default

    def decorate(cls: C) -> C:
        shared = cls.__init__
        defaults = tuple(map(suited, shared.__defaults__ or ()))
        own = types.FunctionType(shared.__code__, shared.__globals__, None, defaults, shared.__closure__)
        own.__kwdefaults__ = {key: suited(value) for key, value in (shared.__kwdefaults__ or {}).items()}
        cls.__init__, cls._rank = own, rank
        return cls

    return decorate


def synonym(attribute: str) -> Any:
    """Return a property that is another name for `attribute`."""
    return property(lambda self: getattr(self, attribute), lambda self, value: setattr(self, attribute, value))
