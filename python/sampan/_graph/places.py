"""The places in which Python keeps a value. Reading or writing one runs no code of the user's."""

from __future__ import annotations

import contextlib
import gc
import reprlib
import sys
import threading
from collections import OrderedDict, deque
from types import MemberDescriptorType
from typing import Any

from sampan._C import Tensor
from sampan.framework.parameter import Parameter
from sampan.nn.layer._tree import _TABLES, Tree


class _Missing:
    def __repr__(self) -> str:
        return "MISSING"


MISSING: Any = _Missing()
# Where a Layer lists the buffers that it does not save.
TRANSIENT = "_non_persistable_buffer_names_set"


def is_a(value: object, kinds: type | tuple[type, ...]) -> bool:
    """Do `isinstance` without asking the value, which may fake its `__class__`."""
    return issubclass(type(value), kinds)


def is_array(value: object) -> bool:
    """Tell a plain NumPy array, without loading NumPy."""
    return type(value) is getattr(sys.modules.get("numpy"), "ndarray", None)


def is_traced_value(value: object) -> bool:
    """Tell whether a value is a Number, a Choice or a Splice."""
    return hasattr(type(value), "_is_traced_value")


def class_dict(cls: type) -> dict[str, Any]:
    """Return the dict behind `vars(cls)`, to be read only."""
    return gc.get_referents(type.__dict__["__dict__"].__get__(cls))[0]


def base_of(container: object) -> Any:
    """Return the built-in class whose methods reach a container's items, past any overrides."""
    return next(base for base in (OrderedDict, dict, list, set, deque, bytearray) if is_a(container, base))


def put(table: dict[Any, Any], key: Any, value: object) -> None:
    """Set an entry, or remove it."""
    if value is not MISSING:
        base_of(table).__setitem__(table, key, value)
    elif dict.__contains__(table, key):
        base_of(table).__delitem__(table, key)


class Place:
    """Where a value is kept. `label` is how the user's code spells the holder. MISSING is the value of nothing."""

    __slots__ = ("holder", "label", "name")

    def __init__(self, holder: Any, name: Any = None, label: str = "") -> None:
        self.holder, self.name, self.label = holder, name, label

    def read(self) -> Any:
        """Return the present value."""
        raise NotImplementedError

    def write(self, value: Any) -> None:
        """Replace the value."""
        raise NotImplementedError

    def _identity(self) -> tuple[Any, ...]:
        return type(self), id(self.holder), self.name

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Place) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def __str__(self) -> str:
        return f"{self.label}.{self.name}"

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self}>"


class Cell(Place):
    """A variable that functions share."""

    def read(self) -> Any:
        """Return the variable's value."""
        try:
            return self.holder.cell_contents
        except ValueError:
            return MISSING

    def write(self, value: Any) -> None:
        """Bind or unbind the variable."""
        if value is MISSING:
            del self.holder.cell_contents
        else:
            self.holder.cell_contents = value

    def _identity(self) -> tuple[Any, ...]:
        return Cell, id(self.holder)

    def __str__(self) -> str:
        return self.name or "a variable"


class Entry(Place):
    """A key of a dict."""

    @property
    def table(self) -> dict[Any, Any]:
        """The dict that has the value."""
        return self.holder

    def read(self) -> Any:
        """Return the key's value."""
        return dict.get(self.table, self.name, MISSING)

    def write(self, value: Any) -> None:
        """Set or remove the key."""
        put(self.table, self.name, value)

    def __str__(self) -> str:
        is_plain = {*map(type, self.name if type(self.name) is tuple else [self.name])} <= {str, int}
        return f"{self.label}[{reprlib.repr(self.name) if is_plain else '...'}]"


class Global(Entry):
    """A variable of a module, whose `__dict__` is the holder."""

    def __str__(self) -> str:
        return f"the global {self.name}"


class Attribute(Entry):
    """An attribute in an object's `__dict__`."""

    @property
    def table(self) -> dict[Any, Any]:
        """The object's `__dict__`."""
        return object.__getattribute__(self.holder, "__dict__")

    __str__ = Place.__str__


class ClassAttribute(Attribute):
    """An attribute of a class."""

    @property
    def table(self) -> dict[Any, Any]:
        """The class's `__dict__`."""
        return class_dict(self.holder)

    def write(self, value: Any) -> None:
        """Set or delete the attribute, in the way that tells the interpreter's caches."""
        if value is not MISSING:
            type.__setattr__(self.holder, self.name, value)
        elif self.name in self.table:
            type.__delattr__(self.holder, self.name)


class Member(Attribute):
    """An attribute of a Layer, which may be a parameter, a sublayer or a buffer."""

    def _home(self) -> Any:
        state = self.table
        return next((state[table] for table in _TABLES if self.name in state.get(table, ())), None)

    def read(self) -> Any:
        """Return the attribute, from whichever table has it."""
        home = self._home()
        return super().read() if home is None else home[self.name]

    def write(self, value: Any) -> None:
        """Put the value in the table for its type. One that may stand for a member stays in the member's table."""
        state, name, home = self.table, self.name, self._home()
        transient = state.get(TRANSIENT, set())
        if is_a(value, (Parameter, Tree)):
            table = state["_sub_layers" if is_a(value, Tree) else "_parameters"]
        elif is_a(value, Tensor) and (home is None or home is state["_sub_layers"]):
            table = state["_buffers"]
            transient.add(name)
        elif value is None or is_a(value, Tensor) or is_traced_value(value):
            table = home
        else:
            table = None
        if home is not None and home is not table:
            del home[name]
            if home is state["_buffers"]:
                transient.discard(name)
        if table is None:
            put(state, name, value)
            return
        if home is None:
            state.pop(name, None)
        table[name] = value


class Slot(Place):
    """An attribute in `__slots__`."""

    def _descriptor(self) -> Any:
        tables = map(class_dict, type(self.holder).__mro__)
        return next(found for table in tables if is_a(found := table.get(self.name), MemberDescriptorType))

    def read(self) -> Any:
        """Return the attribute."""
        try:
            return self._descriptor().__get__(self.holder)
        except AttributeError:
            return MISSING

    def write(self, value: Any) -> None:
        """Set or delete the attribute."""
        if value is not MISSING:
            self._descriptor().__set__(self.holder, value)
        else:
            with contextlib.suppress(AttributeError):
                self._descriptor().__delete__(self.holder)


class PerThread(Place):
    """The dict in which a `threading.local` keeps this thread's attributes. Only its entries ever change."""

    def read(self) -> Any:
        """Return the dict."""
        return threading.local.__getattribute__(self.holder, "__dict__")

    def __str__(self) -> str:
        return f"vars({self.label})"


class Items(Place):
    """All that a list, deque, bytearray or set holds. The value is a new list, or for a set a new set."""

    def read(self) -> Any:
        """Return a copy of the items."""
        base = base_of(self.holder)
        return (set if base is set else list)(base.__iter__(self.holder))

    def write(self, value: Any) -> None:
        """Replace the items."""
        base, items = base_of(self.holder), list(value)
        base.clear(self.holder)
        (base.update if base is set else base.extend)(self.holder, items)

    def __str__(self) -> str:
        return self.label


class Elements(Place):
    """All that a NumPy array holds. The value is a new array."""

    def read(self) -> Any:
        """Return a copy of the array."""
        return self.holder.copy()

    def write(self, value: Any) -> None:
        """Replace the elements."""
        self.holder[...] = value

    def holds(self, value: Any) -> bool:
        """Tell whether the array has these very bits."""
        return self.holder.shape == value.shape and self.holder.tobytes() == value.tobytes()

    def __str__(self) -> str:
        return self.label
