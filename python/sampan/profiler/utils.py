"""Ranges that a program marks in its profile, and reading a trace back."""

from __future__ import annotations

import contextlib
import enum
import time

from sampan import _C
from sampan._compat import attributes_of
from sampan.profiler import _recording

__getattr__ = attributes_of(__name__)


class TracerEventType(enum.IntEnum):
    """The category of an event in a trace."""

    Operator, Dataloader, ProfileStep, CudaRuntime, Kernel, Memcpy, Memset, UserDefined, OperatorInner = range(9)
    Forward, Backward, Optimization, Communication, PythonOp, PythonUserDefined = range(9, 15)
    DygraphKernelLaunch, StaticKernelLaunch = range(15, 17)


class RecordEvent(contextlib.ContextDecorator):
    """A named range of time: a `with` block, a decorated function, or from `begin` to `end`."""

    # The nanoseconds of all `Dataloader` ranges so far, recorded or not: they are a step's `reader_cost`.
    _loading = 0

    def __init__(self, name: str, event_type: TracerEventType = TracerEventType.PythonUserDefined) -> None:
        self.name, self.event_type = name, TracerEventType(event_type)
        self._start: int | None = None

    def begin(self) -> None:
        """Start the range, unless a graph is being traced: its kernels run later."""
        if not _C.is_tracing():
            self._start = time.monotonic_ns()

    def end(self) -> None:
        """End the range."""
        if self._start is None or _C.is_tracing():
            return
        start, end, self._start = self._start, time.monotonic_ns(), None
        if self.event_type is TracerEventType.Dataloader:
            RecordEvent._loading += end - start
        if _recording.opened:
            # A range holds kernels, so it must not be counted as one.
            kind = TracerEventType.PythonOp if self.event_type is TracerEventType.Operator else self.event_type
            _recording.add_range(kind.name, str(self.name), start, end)

    def __enter__(self) -> RecordEvent:
        self.begin()
        return self

    def __exit__(self, *error: object) -> None:
        self.end()

    def _recreate_cm(self) -> RecordEvent:
        # Each call of a decorated function has its own range, so it may recurse, or run on several threads.
        return RecordEvent(self.name, self.event_type)


def in_profiler_mode() -> bool:
    """Tell whether a profiler is recording."""
    return bool(_recording.opened)


def load_profiler_result(filename: str) -> _recording.Recording:
    """Read a trace that Sampan exported. Make it a profiler's `profiler_result` to print its summary."""
    return _recording.Recording.load(filename)
