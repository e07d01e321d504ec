"""The arguments of a converted call: the key that picks their graph, and the stand-ins that it is traced with."""

from __future__ import annotations

import inspect
import sys
from collections import UserDict, defaultdict, deque
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

from sampan import _C
from sampan._C import Tensor
from sampan._graph.names import is_library
from sampan._graph.places import Items, base_of, put
from sampan._graph.stores import GRAPHS
from sampan.framework import dtype as dtypes
from sampan.framework.mode import _precision
from sampan.nn.layer._tree import Tree
from sampan.tensor.creation import to_tensor

Shapes = dict[int, tuple[int, ...]]  # What specs say of the lengths, by the id of the tensor.

_EXACT = frozenset({type(None), bool, int, str, bytes})
_SEQUENCES: tuple[Any, ...] = (tuple, list, deque, set, frozenset)
_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


def _is_numpy(value: object, name: str) -> bool:
    return "numpy" in sys.modules and isinstance(value, getattr(sys.modules["numpy"], name))


def is_numeric_array(value: Any) -> bool:
    """Tell a NumPy array that could be a tensor."""
    return _is_numpy(value, "ndarray") and value.dtype.kind in "biufc"


def _is_nest(value: object) -> bool:
    """Tell whether an object is no more than what it holds."""
    if isinstance(value, (*_SEQUENCES, dict, UserDict, SimpleNamespace, slice)):
        return True
    return hasattr(type(value), "__dataclass_fields__") and not isinstance(value, Tree)


def _items(nest: Any) -> list[Any]:
    if isinstance(nest, dict):
        return [part for pair in base_of(nest).items(nest) for part in pair]
    if isinstance(nest, slice):
        return [nest.start, nest.stop, nest.step]
    return next((list(base.__iter__(nest)) for base in _SEQUENCES if isinstance(nest, base)), [])


def _attributes(nest: Any) -> dict[str, Any]:
    if type(nest).__dictoffset__:
        return {} if vars(nest) is nest else {name: value for name, value in vars(nest).items() if name != GRAPHS}
    return {name: getattr(nest, name) for name in getattr(type(nest), "__dataclass_fields__", ())}


class Parameters:
    """A function's positional parameters. They give all ways of writing a call the same key."""

    def __init__(self, function: Callable[..., Any], follow_wrapped: bool) -> None:
        try:
            parameters = list(inspect.signature(function, follow_wrapped=follow_wrapped).parameters.values())
        except ValueError:  # A built-in function.
            parameters = []
        self.positional = [parameter for parameter in parameters if parameter.kind in _POSITIONAL]
        self.names = [parameter.name for parameter in self.positional]

    def bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """Pass by position all that can be, defaults included. A wrong call stays wrong, for Python to report."""
        kwargs = dict(kwargs)
        for parameter in self.positional[len(args) :]:
            if parameter.name in kwargs and parameter.kind is not parameter.POSITIONAL_ONLY:
                args += (kwargs.pop(parameter.name),)
            elif parameter.default is not parameter.empty:
                args += (parameter.default,)
            else:
                break
        return args, kwargs


class Call:
    """One call's arguments. Calls with equal keys have their `tensors` and `nests` in the same order."""

    __slots__ = ("_arrays", "_parts", "_seen", "args", "key", "kwargs", "nests", "others", "shapes", "tensors")

    def __init__(self, args: tuple[Any, ...], kwargs: dict[str, Any], shapes: Shapes, arrays_as_tensors: bool) -> None:
        self.args, self.kwargs, self.shapes, self._arrays = args, kwargs, shapes, arrays_as_tensors
        self.nests: list[Any] = []  # All that the function could change in place.
        self.others: list[Any] = []  # In the key by their ids, so a graph must keep them alive.
        self._seen: dict[int, int] = {}  # By id, the position among the tensors, or ~position among the nests.
        # Most calls pass tensors and nothing else.
        if not (kwargs or shapes) and (forms := _C.forms_of(args)) is not None:
            self.tensors: list[Tensor] = [*args]
        else:
            self.tensors = []
            self._parts: list[Any] = []
            for value in (*args, kwargs) if kwargs else args:
                self._add(value)
            forms = tuple(self._parts)
        self.key = _C.is_grad_enabled(), id(dtypes._default), _precision.state, len(args), forms

    def concrete(self) -> Call:
        """Return the same call, with no length unknown."""
        return Call(self.args, self.kwargs, {}, self._arrays)

    @property
    def is_general(self) -> bool:
        """Whether any length is unknown."""
        return any(-1 in shape for shape in self.shapes.values())

    def _add(self, value: Any) -> None:
        cls, parts = type(value), self._parts
        if cls in _EXACT:
            parts += (cls, value)
        elif id(value) in self._seen:
            parts += (None, self._seen[id(value)])
        elif isinstance(value, Tensor):
            self._seen[id(value)] = len(self.tensors)
            self._add_tensor(value)
        elif cls is float or cls is complex:
            parts += (cls, repr(value))
        elif _is_nest(value):
            self._add_nest(value)
        elif self._arrays and is_numeric_array(value):
            self._seen[id(value)] = len(self.tensors)
            self._add_tensor(to_tensor(value))
        elif _is_numpy(value, "generic") or (_is_numpy(value, "ndarray") and not value.dtype.hasobject):
            parts += (cls, value.dtype, value.shape, value.tobytes())
            if _is_numpy(value, "ndarray"):
                self._note_mutable(value)
        elif cls.__hash__ is not None and is_library(cls.__module__):
            parts += (cls, value)
        else:
            parts += (cls, id(value))
            self.others.append(value)

    def _add_tensor(self, x: Tensor) -> None:
        cls, shape, flags = _C.forms_of((x,))
        self._parts += (cls, self.shapes.get(id(x)) or shape, flags)
        self.tensors.append(x)

    def _add_nest(self, nest: Any) -> None:
        if not isinstance(nest, (tuple, frozenset, slice)):
            self._note_mutable(nest)
        items, attributes = _items(nest), _attributes(nest)
        self._parts += (type(nest), len(items), *attributes, None)
        for item in (*items, *attributes.values()):
            self._add(item)

    def _note_mutable(self, nest: Any) -> None:
        self._seen[id(nest)] = ~len(self.nests)
        self.nests.append(nest)

    def substituted(self, tensors: Sequence[Tensor]) -> tuple[list[Any], dict[str, Any], list[Any]]:
        """Return copies of the positional arguments, the keywords and the `nests`, that hold other tensors."""
        nests: list[Any] = [None] * len(self.nests)
        seen = self._seen or {id(x): position for position, x in enumerate(self.tensors)}

        def rebuilt(value: Any) -> Any:
            if (position := seen.get(id(value))) is None:
                if not _is_nest(value) or all(map(_EXACT.__contains__, map(type, _items(value)))):
                    return value
                items = list(map(rebuilt, _items(value)))
                base: Any = tuple if isinstance(value, tuple) else frozenset
                return slice(*items) if isinstance(value, slice) else base.__new__(type(value), items)
            if position >= 0:
                return tensors[position]
            if nests[~position] is None:
                nests[~position] = copy = _blank(value)
                if _is_nest(value):  # And not an array.
                    _fill(copy, list(map(rebuilt, _items(value))))
                    for name, item in _attributes(value).items():
                        object.__setattr__(copy, name, rebuilt(item))
            return nests[~position]

        return list(map(rebuilt, self.args)), rebuilt(self.kwargs) if self.kwargs else {}, nests


def _blank(nest: Any) -> Any:
    """Make an empty nest of the same class without its constructor, whose parameters are unknown."""
    if not _is_nest(nest):
        return nest.copy()
    base: Any = base_of(nest) if isinstance(nest, (*_SEQUENCES, dict)) else type(nest)
    copy = base.__new__(type(nest))
    if isinstance(nest, deque):
        deque.__init__(copy, (), nest.maxlen)
    if isinstance(nest, defaultdict):
        copy.default_factory = nest.default_factory
    if isinstance(nest, dict) and type(nest).__dictoffset__ and vars(nest) is nest:
        object.__setattr__(copy, "__dict__", copy)
    return copy


def _fill(nest: Any, items: list[Any]) -> None:
    if isinstance(nest, dict):
        for key, value in zip(items[::2], items[1::2], strict=True):
            put(nest, key, value)
    elif items:
        Items(nest).write(items)
