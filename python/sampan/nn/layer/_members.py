"""A layer's tables of parameters, sublayers and buffers."""

from __future__ import annotations

import weakref
from collections import OrderedDict
from typing import Any


class Members(OrderedDict[str, Any]):
    """A table that repeats its entries in its owner's `__dict__`, so that `self.weight` is a plain look-up.

    Programs edit these tables directly, so every way of writing keeps the two alike.
    """

    def __init__(self, owner: object, entries: Any = ()) -> None:
        # Weak, so that dropping a model frees its memory at once.
        self._owner = weakref.ref(owner)
        super().__init__(entries)

    def hide(self, name: str) -> None:
        """Take one entry out of the owner's `__dict__`."""
        owner = self._owner()
        if owner is not None and name in self and vars(owner).get(name, self) is self[name]:
            del vars(owner)[name]

    def __setitem__(self, name: str, value: Any) -> None:
        self.hide(name)
        super().__setitem__(name, value)
        # A member called "train" or "training" must not displace the method or the flag.
        if (owner := self._owner()) is not None and isinstance(name, str) and not hasattr(type(owner), name):
            vars(owner).setdefault(name, value)

    def __delitem__(self, name: str) -> None:
        self.hide(name)
        super().__delitem__(name)

    def pop(self, key: str, *default: Any) -> Any:
        self.hide(key)
        return super().pop(key, *default)

    def popitem(self, last: bool = True) -> tuple[str, Any]:
        self.hide(next(reversed(self) if last else iter(self), ""))
        return super().popitem(last)

    def clear(self) -> None:
        for name in self:
            self.hide(name)
        super().clear()

    def copy(self) -> Any:
        return OrderedDict(self)

    def __or__(self, other: Any) -> Any:
        return OrderedDict(self) | other

    def __ror__(self, other: Any) -> Any:
        return other | OrderedDict(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return OrderedDict, (), None, None, iter(self.items())
