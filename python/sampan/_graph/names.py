"""What can be told about code without running it: whose it is, and which names it uses."""

from __future__ import annotations

import dis
import functools
import os
import sys
import traceback
from collections.abc import Iterator
from types import CodeType, FrameType, FunctionType
from typing import NamedTuple

from sampan._graph.places import class_dict

_STANDARD = os.path.dirname(os.__file__)
CONSTRUCTORS = frozenset({"__init__", "__new__", "__post_init__"})
_REFLECTION = frozenset({"getattr", "hasattr", "setattr", "delattr", "vars", "attrgetter", "methodcaller"})


def _file_of(module: object) -> str:
    found = sys.modules.get(module) if isinstance(module, str) else None
    return getattr(found, "__dict__", {}).get("__file__") or ""


@functools.cache
def is_library(module: str | None) -> bool:
    """Tell whether the module of this name is part of Sampan, NumPy or Python. The demo is a program like any other."""
    package = str(module).partition(".")[0]
    if package in sys.stdlib_module_names:
        file = _file_of(module)
        return not file.endswith(".py") or file.startswith(_STANDARD)
    return package in ("sampan", "numpy") and not str(module).startswith("sampan._demo")


def is_sampans(module: str | None) -> bool:
    """Tell whether the module of this name is part of Sampan."""
    return is_library(module) and str(module).startswith("sampan.")


def module_of(frame: FrameType) -> str | None:
    """Name the module whose code a frame runs."""
    return frame.f_globals.get("__name__")


def users_frames() -> Iterator[FrameType]:
    """Go through the frames on the stack that are no library's, from the innermost."""
    return (frame for frame, _ in traceback.walk_stack(sys._getframe(1)) if not is_library(module_of(frame)))


def is_installed(module: str | None) -> bool:
    """Tell whether the module of this name came from a package manager."""
    return any(f"{os.sep}{kind}-packages{os.sep}" in _file_of(module) for kind in ("site", "dist"))


class Names(NamedTuple):
    """The names in a piece of code and in the code nested in it."""

    variables: frozenset[str]  # The globals.
    attributes: frozenset[str]
    imports: frozenset[str]
    reflects: bool  # It may use attributes that it does not spell out.


@functools.lru_cache(maxsize=8192)
def names_in(code: CodeType) -> Names:
    """List the names that code uses."""
    variables, attributes, imports, reflects = set[str](), set[str](), set[str](), False
    for instruction in dis.get_instructions(code):
        reflects |= instruction.opname == "MATCH_CLASS"
        if instruction.opcode not in dis.hasname:
            continue
        if instruction.opname == "IMPORT_NAME":
            imports.add(instruction.argval)
        elif instruction.opname.endswith(("_GLOBAL", "_NAME", "_GLOBALS")):
            # pytest's rewritten asserts have globals that are not identifiers, and lead to all of pytest.
            variables.update(filter(str.isidentifier, [instruction.argval]))
        # A constructor sets the attributes of a new object only.
        elif instruction.opname != "STORE_ATTR" or code.co_name not in CONSTRUCTORS:
            attributes.add(instruction.argval)
    reflects |= bool(_REFLECTION & variables or {"__dict__", "__getattribute__", "attrgetter"} & attributes)
    if reflects:
        attributes.update(text for text in code.co_consts if isinstance(text, str))
    for inner in (names_in(constant) for constant in code.co_consts if isinstance(constant, CodeType)):
        variables |= inner.variables
        attributes |= inner.attributes
        imports |= inner.imports
        reflects |= inner.reflects
    return Names(frozenset(variables), frozenset(attributes), frozenset(imports), reflects)


@functools.cache
def attributes_used_by(cls: type) -> frozenset[str]:
    """List what the methods of a library's class may ask of a subclass or its instances."""
    methods = (getattr(member, "fget", member) for name, member in class_dict(cls).items() if name != "__init__")
    return frozenset().union(*(method.__code__.co_names for method in methods if type(method) is FunctionType))
