"""Paddle's inner module paths, and the names that Sampan lacks, served from the tables in `exports` and `absent`.

A path in either table can be imported though it has no file. A real module gets the names that the tables list for it,
and its submodules, with `__getattr__ = attributes_of(__name__)`. Nothing is loaded until it is used.
"""

from __future__ import annotations

import functools
import importlib
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_FLUID = (
    "paddle.fluid was Paddle 1.x: run this program with `sampan run --upgrade`, or rewrite it with `sampan upgrade`"
)


@functools.cache
def _tables() -> dict[str, dict[str, Callable[[], Any]]]:
    """Map each listed module, and each package above one, to the makers of its names."""
    from sampan._compat.absent import ABSENT
    from sampan._compat.exports import EXPORTS

    tables: dict[str, dict[str, Callable[[], Any]]] = {}

    def table(path: str) -> dict[str, Callable[[], Any]]:
        if path:
            table(path.rpartition(".")[0])
        return tables.setdefault(_under("sampan", path), {})

    for path, words in ABSENT.items():
        for word in words.split():
            table(path)[word] = functools.partial(_stand_in, path, word)
    for path, sources in EXPORTS.items():
        for source, words in sources.items():
            for word in words.split():
                table(path)[word.partition("=")[0]] = functools.partial(_fetch, source, word.rpartition("=")[2])
    return tables


def _under(root: str, path: str) -> str:
    return f"{root}.{path}" if path else root


def _fetch(source: str, name: str) -> Any:
    return getattr(importlib.import_module(_under("sampan", source)), name)


def _stand_in(path: str, name: str) -> Any:
    from sampan._placeholder import placeholder

    return placeholder(f"{_under('paddle', path)}.{name}")


def attributes_of(module: str) -> Callable[[str], Any]:
    """Return the `__getattr__` of a module."""

    def look_up(name: str) -> Any:
        if name in (table := _tables().get(module, {})):
            return vars(sys.modules[module]).setdefault(name, table[name]())
        if name.isidentifier() and name != "fluid" and (not name.startswith("_") or f"{module}.{name}" in _tables()):
            try:
                return importlib.import_module(f"{module}.{name}")
            except ModuleNotFoundError as error:
                if error.name != f"{module}.{name}":
                    raise
        hint = f". {_FLUID}" if (module, name) == ("sampan", "fluid") else ""
        raise AttributeError(f"module {module!r} has no attribute {name!r}{hint}")

    return look_up


def listed_in(module: str) -> list[str]:
    """Return the names and the submodules that the tables give a module."""
    children = (name for parent, _, name in (path.rpartition(".") for path in _tables()) if parent == module)
    return sorted({*_tables()[module], *children})


class _Listed(ModuleType):
    """A module that has no file."""

    def __getattr__(self, name: str) -> Any:
        if name == "__all__":
            return [name for name in _tables()[self.__name__] if not name.startswith("_")]
        return attributes_of(self.__name__)(name)

    def __setattr__(self, name: str, value: Any) -> None:
        # Importing a submodule must not hide the function of the same name.
        if not (isinstance(value, _Listed) and name in _tables()[self.__name__]):
            super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return sorted({*vars(self), *listed_in(self.__name__)})


class _Finder:
    """Comes last among Python's finders, so that a file always takes precedence."""

    @classmethod
    def find_spec(cls, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name.startswith("sampan.") and name in _tables():
            return ModuleSpec(name, cls, is_package=True)  # type: ignore[arg-type]
        # Only for an import: a program that asks `find_spec` which Paddle it has expects None.
        if name in ("paddle.fluid", "sampan.fluid") and sys._getframe(2).f_code.co_name == "_find_and_load_unlocked":
            raise ModuleNotFoundError(f"No module named 'paddle.fluid'. {_FLUID}")
        return None

    @staticmethod
    def create_module(spec: ModuleSpec) -> ModuleType:
        return _Listed(spec.name)

    @staticmethod
    def exec_module(module: ModuleType) -> None:
        pass


sys.meta_path.append(_Finder)
