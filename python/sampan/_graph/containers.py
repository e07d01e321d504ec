"""Taking apart the Python objects that may hold tensors, and making others like them."""

from __future__ import annotations

import dataclasses
import types
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from sampan._C import Tensor
from sampan._graph.places import base_of, is_a, is_traced_value
from sampan.nn.layer._tree import Tree

BUILT_IN = (tuple, list, dict)
_OPAQUE = (Tensor, Tree, type, types.ModuleType, types.FunctionType, types.MethodType, BaseException)


class Skeleton(NamedTuple):
    """All of a container but its parts, which are its items and then its attributes."""

    cls: type[Any]
    keys: Sequence[Any]
    attributes: tuple[str, ...]
    default_factory: Any = None

    def build(self, parts: Sequence[Any]) -> Any:
        """Make a container of these parts, with no call of its constructor."""
        cls: Any = self.cls
        items = parts[: len(self.keys)]
        made = tuple.__new__(cls, items) if issubclass(cls, tuple) else cls.__new__(cls)
        if isinstance(made, list):
            list.extend(made, items)
        elif isinstance(made, dict):
            for key, item in zip(self.keys, items, strict=True):
                base_of(made).__setitem__(made, key, item)
        if isinstance(made, defaultdict):
            made.default_factory = self.default_factory
        for name, value in zip(self.attributes, parts[len(items) :], strict=True):
            if hasattr(made, "__dict__"):
                vars(made)[name] = value
            else:
                object.__setattr__(made, name, value)
        return made


def take_apart(value: Any) -> tuple[Skeleton, list[Any]] | None:
    """Return the skeleton and the parts of a tuple, a list, a dict or a plain object, and None for anything else."""
    cls = type(value)
    if cls is tuple or cls is list:
        return Skeleton(cls, range(len(value)), ()), list(value)
    if is_a(value, _OPAQUE) or is_traced_value(value):
        return None
    if cls.__dictoffset__:
        attributes = object.__getattribute__(value, "__dict__")
    elif dataclasses.is_dataclass(cls):
        attributes = {field.name: getattr(value, field.name) for field in dataclasses.fields(cls)}
    elif is_a(value, BUILT_IN):
        attributes = {}
    else:
        return None
    keys: Sequence[Any]
    if is_a(value, dict):
        keys, items = tuple(base_of(value).keys(value)), list(base_of(value).values(value))
    else:
        items = list((tuple if is_a(value, tuple) else list).__iter__(value)) if is_a(value, BUILT_IN) else []
        keys = range(len(items))
    factory = value.default_factory if is_a(value, defaultdict) else None
    return Skeleton(cls, keys, tuple(attributes), factory), [*items, *attributes.values()]


def parts_of(value: Any) -> list[Any]:
    """Return the parts of a container. Anything else has none."""
    return found[1] if (found := take_apart(value)) else []
