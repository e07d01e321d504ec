"""Which functions of Python's and NumPy's a graph can leave out, as they give the same result and do no more."""

from __future__ import annotations

import functools
import importlib
import sys
from collections.abc import Container
from types import ModuleType
from typing import Any

from sampan._graph.places import is_a


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Modules of Python's and NumPy's, or their C halves, whose functions give the same result every time and do no more.
_PURE_PACKAGES = _words(
    """abc array ast bisect builtins cmath codecs collections collections_abc contextlib copy copyreg dataclasses
    decimal enum fnmatch fractions functools heapq inspect itertools json keyword math numbers numpy operator re reprlib
    sre statistics string struct textwrap types typing unicodedata warnings weakref weakrefset"""
)
# The exceptions to that, and the pure functions of other modules.
_IMPURE_NAMES = _words(
    """breakpoint dump eval exec fromfile genfromtxt input load loadtxt open print save savetxt savez savez_compressed
    seterr set_printoptions tofile"""
)
_PURE_FUNCTIONS = frozenset(
    {
        *(("sys", name) for name in ("_getframe", "exc_info", "exception", "getrecursionlimit", "intern")),
        *(("thread", name) for name in ("acquire", "release", "__enter__", "__exit__", "allocate_lock")),
        ("threading", "RLock"),
        # A snapshot guards the environment.
        ("os", "getenv"),
        ("os", "__getitem__"),
    }
)
_RANDOM = frozenset({"random", "secrets", "uuid"})
_CLOCKS = frozenset({"now", "today", "utcnow"})
_NOT_CLOCKS = frozenset({"sleep", "strptime"})
# The parts of Sampan that act on the world, and not on tensors.
_WORLDLY = frozenset({"sampan.framework.random", "sampan.framework.io"})
_SETTERS = frozenset({"set_default_dtype", "set_flags", "set_printoptions", "set_device"})

DRAW_OUTSIDE = "draw it outside and pass it in as a tensor, or use a random op such as paddle.rand"


def _package(module: str | None) -> str:
    return (module or "builtins").partition(".")[0].lstrip("_")


@functools.lru_cache(maxsize=1024)
def objection_to(module: str | None, name: str, full: bool) -> str | None:
    """Say why a library's function cannot be called in a trace, if it cannot."""
    package = _package(module)
    call = f"{name}()" if package == "builtins" else f"{package}.{name}()"
    if package in _RANDOM or name == "urandom":
        return f"{call} would give the same random number on every call; {DRAW_OUTSIDE}"
    if (package == "time" and name not in _NOT_CLOCKS) or (package == "datetime" and name in _CLOCKS):
        return f"{call} would give the same time on every call; read the clock outside the function"
    if full or (package in _PURE_PACKAGES and name not in _IMPURE_NAMES) or (package, name) in _PURE_FUNCTIONS:
        return None
    if package == "sampan" and module not in _WORLDLY and name not in _SETTERS:
        return None
    return f"{call} may have an effect, or a result, that a graph cannot repeat; move it out of the function"


def module_of_builtin(function: Any) -> str | None:
    """Return the module that defines a built-in function or method."""
    owner = function.__self__
    if owner is None or is_a(owner, ModuleType):
        return function.__module__
    classes = (*(owner.__mro__ if is_a(owner, type) else ()), *type(owner).__mro__)
    inherited = (cls for cls in classes if callable(member := vars(cls).get(function.__name__)) and _is_c(member))
    return next(inherited, type(owner)).__module__


def _is_c(member: object) -> bool:
    return not hasattr(member, "__code__")


class NumpyRandom:
    """The state of NumPy's generators. They are compiled code, whose calls can be seen only by their effect."""

    def __init__(self) -> None:
        self.generators: list[Any] = []
        self.states: list[Any] = []

    def look_in(self, objects: list[Any], names: Container[str]) -> None:
        """Watch the generators among some objects too, and the global one if code names it."""
        if "numpy.random" in sys.modules or ("numpy" in sys.modules and "random" in names):
            random = importlib.import_module("numpy.random")
            owners = [value for value in objects if is_a(value, (random.Generator, random.RandomState))]
            if "random" in names or any(value is random for value in objects):
                owners.append(random.random.__self__)
            for generator in (getattr(owner, "bit_generator", owner) for owner in owners):
                if generator not in self.generators:
                    self.generators.append(generator)
                    self.states.append(_state_of(generator))

    def undo(self) -> bool:
        """Put back the state, and tell whether it had changed."""
        if _same(list(map(_state_of, self.generators)), self.states):
            return False
        for generator, state in zip(self.generators, self.states, strict=True):
            if hasattr(generator, "get_state"):
                generator.set_state(state)
            else:
                generator.state = state
        return True


def _state_of(generator: Any) -> Any:
    return generator.get_state(False) if hasattr(generator, "get_state") else generator.state


def _same(a: Any, b: Any) -> bool:
    if isinstance(a, (list, dict)):
        return all(map(_same, a, b) if isinstance(a, list) else map(_same, a.values(), b.values()))
    return bool(a.tobytes() == b.tobytes() if hasattr(a, "tobytes") else a == b)
