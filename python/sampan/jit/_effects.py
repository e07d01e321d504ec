"""Stops a trace before it does something that its graph could not do again."""

from __future__ import annotations

import contextlib
import functools
import gc
import itertools
import sys
from collections.abc import Callable, Iterator
from types import CodeType, FrameType
from typing import Any

from sampan._graph.names import is_library, module_of
from sampan._graph.state import Snapshot
from sampan._graph.trace import Line, Trace, refuse
from sampan.jit._calls import checked_call
from sampan.jit._purity import DRAW_OUTSIDE, NumpyRandom, module_of_builtin, objection_to

_REPLACED = "it has replaced the profile function, by which a trace follows its calls; profile it from outside"
_MEMOIZED = type(functools.cache(len))

_IMPORTERS = ("importlib._bootstrap", "_frozen_importlib", "importlib")


@functools.cache
def _is_watched(module: str | None) -> bool:
    # Image transforms draw from Python's generator.
    return not is_library(module) or str(module).startswith("sampan.vision.transforms")


def _acts_for_user(frame: FrameType) -> bool:
    return _is_watched(module_of(frame)) or frame.f_code is checked_call.__code__


class Watcher:
    """Sees each call that the user's code makes, as a profiler would, and has the trace's snapshots keep up."""

    def __init__(self, trace: Trace, snapshot: Snapshot) -> None:
        self._trace, self._snapshot, self._seen = trace, snapshot, 0
        self._full = trace.kind == "full"  # Effects may happen, this once.
        self._numpy = NumpyRandom()
        self.memoized: list[tuple[Any, int]] = []  # The functions with a cache of functools', and their first misses.
        self._importing: FrameType | None = None
        self._latest: Line | None = None
        self._disarm: Callable[[], None] | None = None
        self.blamed: Line | None = None  # The line at fault, if the traceback will show a later one.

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
            module = module_of(frame)
            if module in _IMPORTERS:
                self._importing = frame
            elif not is_library(module):
                self._judge(frame.f_back or frame, module, None, frame.f_code)
                if sys.version_info < (3, 11):
                    # Python is about to copy this dict into the frame's cells, which may just have got tripwires.
                    frame.f_locals  # noqa: B018
            elif (caller := frame.f_back) and _acts_for_user(caller):
                self._judge(caller, module, frame.f_code.co_name)
        elif event == "c_call" and _acts_for_user(frame):
            self._judge(frame, module_of_builtin(function), function.__name__)

    def _judge(self, caller: FrameType, module: str | None, name: str | None, code: CodeType | None = None) -> None:
        try:
            if self._numpy.generators and not is_library(module_of(caller)):
                self._check_numpy()
                self._latest = caller.f_code.co_filename, caller.f_lineno
            if name and (objection := objection_to(module, name, self._full)):
                refuse(objection)
            if code:
                (self._trace.snapshot or self._snapshot).enter(code)
        except BaseException:
            self._watch_again_in(caller)
            raise

    def _check_numpy(self) -> None:
        if self._numpy.undo():
            self.blamed = self._latest
            refuse(f"NumPy would give the same random number on every call; {DRAW_OUTSIDE}")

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
