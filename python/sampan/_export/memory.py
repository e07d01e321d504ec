"""Which of a graph's tensors share memory, and what each holds at the present point. A write makes a new value.

Where two tensors may or may not share memory, depending on the path taken or on their strides, a write to one spoils
the other. That is an error only if the other is read afterwards.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from sampan._export.expansion import refuse
from sampan._export.program import Value


class View(NamedTuple):
    """`get` takes the parent's value to the view's. `put` takes that and the view's new one to the parent's new one."""

    parent: Handle
    get: Callable[[Value], Value]
    put: Callable[[Value, Value], Value]


class Handle:
    """A tensor: a view, or else a root, which may lie in the memory of any of the roots in `places`."""

    def __init__(self, view: View | None = None, is_contiguous: bool = True) -> None:
        self.view, self.is_contiguous = view, is_contiguous
        self.root: Handle = view.parent.root if view else self
        self.places = {self}


class Contents(NamedTuple):
    """What a root holds. If `spoilt`, which is the line of a write, only the value's shape is right."""

    value: Value
    spoilt: str | None = None


class Memory:
    """The contents of all tensors. A branch works on a copy of `contents` and `views`."""

    def __init__(self) -> None:
        self.contents: dict[Handle, Contents] = {}
        # The value that a view had when its root had another.
        self.views: dict[Handle, tuple[Value, Value]] = {}
        self._doubtful: set[Handle] = set()

    def new(self, value: Value, may_be: Iterable[Handle | None] = (), is_contiguous: bool = True) -> Handle:
        """Return a root, which may be in the memory of some other tensors."""
        others = [other for other in may_be if other]
        handle = Handle(None, is_contiguous and all(other.is_contiguous for other in others))
        self.contents[handle] = Contents(value)
        self.join(handle, {place for other in others for place in other.root.places})
        return handle

    def join(self, root: Handle, places: set[Handle]) -> None:
        """Note more places where a root may lie."""
        if places:
            root.places |= places
            self._doubtful.add(root)

    def read(self, handle: Handle, only_shape: bool = False) -> Value:
        """Return a tensor's present value."""
        whole, spoilt = self.contents[handle.root]
        if spoilt is not None and not only_shape:
            refuse(f"it reads a tensor that the write in place at {spoilt} may or may not have changed; clone() one")
        if handle.view is None:
            return whole
        if handle not in self.views or self.views[handle][0] is not whole:
            self.remember(handle, handle.view.get(self.read(handle.view.parent, only_shape)))
        return self.views[handle][1]

    def write(self, handle: Handle, value: Value, origin: str) -> None:
        """Give a tensor a new value, which its views and the tensor that it views then show."""
        if handle.view is None:
            self.contents[handle] = Contents(value)
            self.spoil_others(handle, origin)
        else:
            self.write(handle.view.parent, handle.view.put(self.read(handle.view.parent), value), origin)
            self.remember(handle, value)

    def remember(self, view: Handle, value: Value) -> None:
        """Note a view's present value, so that it need not be derived."""
        self.views[view] = self.contents[view.root].value, value

    def spoil_others(self, root: Handle, origin: str) -> None:
        """Note that the tensors which may share a root's memory have unknown contents."""
        for other in (root.places | self._doubtful) - {root}:
            if other in self.contents and not other.places.isdisjoint(root.places):
                self.contents[other] = self.contents[other]._replace(spoilt=origin)
