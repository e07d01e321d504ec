"""Stops a trace before it does something that its graph could not do again."""

from __future__ import annotations

import contextlib
import functools
import gc
import importlib
import itertools
import sys
from collections.abc import Callable, Container, Iterator
from types import CodeType, FrameType, ModuleType
from typing import Any

from sampan._graph.names import is_library
from sampan._graph.places import is_a
from sampan._graph.state import Snapshot
from sampan._graph.trace import Trace, refuse
from sampan.jit import _runtime


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Modules of Python's and NumPy's, or their C halves, whose functions give the same result every time and do no more.
_PURE = _words(
    """abc array ast bisect builtins cmath codecs collections collections_abc contextlib copy copyreg dataclasses
    decimal enum fnmatch fractions functools heapq inspect itertools json keyword math numbers numpy operator re reprlib
    sre statistics string struct textwrap types typing unicodedata warnings weakref weakrefset"""
)
_BUT = _words(
    """breakpoint dump eval exec fromfile genfromtxt input load loadtxt open print save savetxt savez savez_compressed
    seterr set_printoptions tofile"""
)
_PURE_TOO = frozenset(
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
_NOT_CLOCKS = frozenset({"sleep", "strptime"})
# The parts of Sampan that act on the world, and not on tensors.
_WORLDLY = frozenset({"sampan.framework.random", "sampan.framework.io"})
_SETTERS = frozenset({"set_default_dtype", "set_flags", "set_printoptions", "set_device"})

_REPLACED = "it has replaced the profile function, by which a trace follows its calls; profile it from outside"
_MEMOIZED = type(functools.cache(len))

_DRAW_OUTSIDE = "draw it outside and pass it in as a tensor, or use a random op such as paddle.rand"


@functools.cache
def _is_watched(module: str | None) -> bool:
    # Image transforms draw from Python's generator.
    return not is_library(module) or str(module).startswith("sampan.vision.transforms")


def _acts_for_user(frame: FrameType) -> bool:
    return _is_watched(frame.f_globals.get("__name__")) or frame.f_code is _runtime._checked.__code__


def _package(module: str | None) -> str:
    return (module or "builtins").partition(".")[0].lstrip("_")


@functools.lru_cache(maxsize=1024)
def _objection(module: str | None, name: str, full: bool) -> str | None:
    """Say why a library's function cannot be called in a trace, if it cannot."""
    package = _package(module)
    call = f"{name}()" if package == "builtins" else f"{package}.{name}()"
    if package in _RANDOM or name == "urandom":
        return f"{call} would give the same random number on every call; {_DRAW_OUTSIDE}"
    if (package == "time" and name not in _NOT_CLOCKS) or (
        package == "datetime" and name in ("now", "today", "utcnow")
    ):
        return f"{call} would give the same time on every call; read the clock outside the function"
    if full or (package in _PURE and name not in _BUT) or (package, name) in _PURE_TOO:
        return None
    if package == "sampan" and module not in _WORLDLY and name not in _SETTERS:
        return None
    return f"{call} may have an effect, or a result, that a graph cannot repeat; move it out of the function"


def _module_of(function: Any) -> str | None:
    """Return the module that defines a built-in function or method."""
    owner = function.__self__
    if owner is None or is_a(owner, ModuleType):
        return function.__module__
    classes = (*(owner.__mro__ if is_a(owner, type) else ()), *type(owner).__mro__)
    inherited = (cls for cls in classes if callable(member := vars(cls).get(function.__name__)) and _is_c(member))
    return next(inherited, type(owner)).__module__


def _is_c(member: object) -> bool:
    return not hasattr(member, "__code__")


class _NumpyRandom:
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
            generator.set_state(state) if hasattr(generator, "get_state") else setattr(generator, "state", state)
        return True


def _state_of(generator: Any) -> Any:
    return generator.get_state(False) if hasattr(generator, "get_state") else generator.state


def _same(a: Any, b: Any) -> bool:
    if isinstance(a, (list, dict)):
        return all(map(_same, a, b) if isinstance(a, list) else map(_same, a.values(), b.values()))
    return bool(a.tobytes() == b.tobytes() if hasattr(a, "tobytes") else a == b)


class Watcher:
    """Sees each call that the user's code makes, as a profiler would, and has the trace's snapshots keep up."""

    def __init__(self, trace: Trace, snapshot: Snapshot) -> None:
        self._trace, self._snapshot, self._seen = trace, snapshot, 0
        self._full = trace.kind == "full"  # Effects may happen, this once.
        self._numpy = _NumpyRandom()
        self.memoized: list[tuple[Any, int]] = []  # The functions with a cache of functools', and their first misses.
        self._importing: FrameType | None = None
        self._latest: tuple[str, int] | None = None
        self._disarm: Callable[[], None] | None = None
        self.blamed: tuple[str, int] | None = None  # The line at fault, if the traceback will show a later one.

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        """Watch the code in a `with` block."""
        try:
            with self._snapshot.observed_by(self._look_around), self._profiling():
                yield
                if sys.getprofile() != self._see:
                    refuse(_REPLACED)
                self._check_numpy()
        finally:
            self._numpy.undo()

    @contextlib.contextmanager
    def _profiling(self) -> Iterator[None]:
        profiler, collecting = sys.getprofile(), gc.isenabled()
        gc.disable()  # A finalizer would look like a call from whatever code it interrupted.
        sys.setprofile(self._see)
        try:
            yield
        finally:
            if self._disarm:
                self._disarm()
            _resume(profiler)
            if collecting:
                gc.enable()

    def _look_around(self, innermost: Snapshot) -> None:
        objects = list(itertools.islice(self._snapshot.objects.values(), self._seen, None))
        self._seen += len(objects)
        self.memoized += [(cache, cache.cache_info().misses) for cache in objects if type(cache) is _MEMOIZED]
        self._numpy.look_in(objects, self._snapshot.names)

    def _see(self, frame: FrameType, event: str, function: Any) -> None:
        if self._importing:
            if frame is self._importing and event == "return":
                self._importing = None
        elif event == "call":
            module = frame.f_globals.get("__name__")
            if module in ("importlib._bootstrap", "_frozen_importlib", "importlib"):
                self._importing = frame
            elif not is_library(module):
                self._judge(frame.f_back or frame, module, None, frame.f_code)
            elif (caller := frame.f_back) and _acts_for_user(caller):
                self._judge(caller, module, frame.f_code.co_name)
        elif event == "c_call" and _acts_for_user(frame):
            self._judge(frame, _module_of(function), function.__name__)

    def _judge(self, caller: FrameType, module: str | None, name: str | None, code: CodeType | None = None) -> None:
        try:
            if self._numpy.generators and not is_library(caller.f_globals.get("__name__")):
                self._check_numpy()
                self._latest = caller.f_code.co_filename, caller.f_lineno
            if name and (objection := _objection(module, name, self._full)):
                refuse(objection)
            if code:
                (self._trace.snapshot or self._snapshot).enter(code)
        except BaseException:
            self._watch_again_in(caller)
            raise

    def _check_numpy(self) -> None:
        if self._numpy.undo():
            self.blamed = self._latest
            refuse(f"NumPy would give the same random number on every call; {_DRAW_OUTSIDE}")

    def _watch_again_in(self, frame: FrameType) -> None:
        """Python drops a profiler that raises. Come back when the exception reaches the frame, before any `finally`."""
        tracer, own = sys.gettrace(), frame.f_trace

        def disarm() -> None:
            frame.f_trace, self._disarm = own, None
            sys.settrace(tracer)

        def rearm(*event: object) -> None:
            disarm()
            sys.setprofile(self._see)

        sys.settrace(lambda *event: None)
        frame.f_trace, self._disarm = rearm, disarm


def _resume(profiler: Any) -> None:
    # What cProfile registers is not callable.
    sys.setprofile(profiler if callable(profiler) else None)
    if hasattr(profiler, "enable") and not callable(profiler):
        profiler.enable()
