"""Gathers the core's timings of kernels, and Python's of ranges, into every recording that is open."""

from __future__ import annotations

import itertools
import math
import operator
import os
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Sequence

from sampan import _C
from sampan._errors import invalid

Shapes = tuple[tuple[int, ...], ...]
# A name, a start and an end in nanoseconds, a thread, and the shapes of the inputs.
Event = tuple[str, int, int, int, Shapes]
KERNEL, STEP = "Operator", "ProfileStep"
_GENERATOR = "sampan.profiler"


class Times:
    """The statistics of some durations."""

    def __init__(self, durations: Sequence[float] = ()) -> None:
        self.calls, self.total = len(durations), sum(durations)
        self.max, self.min = max(durations, default=0), min(durations, default=math.inf)

    def __iadd__(self, other: Times) -> Times:
        self.calls, self.total = self.calls + other.calls, self.total + other.total
        self.max, self.min = max(self.max, other.max), min(self.min, other.min)
        return self

    @property
    def mean(self) -> float:
        return self.total / self.calls


class Recording:
    """A period of a program: the times of all its events, and the first `limit` events themselves."""

    def __init__(self, by_shapes: bool = False, limit: int = sys.maxsize) -> None:
        self.by_shapes, self.limit = by_shapes, limit
        self.start = self.end = 0
        self.events: list[tuple[str, Event]] = []
        # By category, name, thread and shapes.
        self.times: defaultdict[tuple[str, str, int, Shapes], Times] = defaultdict(Times)

    def open(self) -> Recording:
        with _lock:
            collect()
            opened.append(self)
            _C.set_profiling(True)
            self.start = time.monotonic_ns()
        return self

    def close(self) -> None:
        with _lock:
            self.end = time.monotonic_ns()
            if self in opened:
                _C.set_profiling(len(opened) > 1)
                collect()
                opened.remove(self)

    def add(self, category: str, events: list[Event]) -> None:
        # Built-in functions do the looping, and keep the GIL: however fast a program is, it cannot outrun this.
        self.events += zip(itertools.repeat(category), events[: self.limit - len(self.events)])
        key = operator.itemgetter(0, 3, 4) if self.by_shapes else operator.itemgetter(0, 3)
        for (name, thread, *shapes), group in itertools.groupby(sorted(events, key=key), key):
            alike = list(group)
            starts, ends = map(operator.itemgetter(1), alike), map(operator.itemgetter(2), alike)
            durations = list(map(operator.sub, ends, starts))
            self.times[category, name, thread, shapes[0] if shapes else ()] += Times(durations)

    def save(self, path: str | os.PathLike[str], format: str = "json") -> None:
        """Write the events in Chrome's trace format."""
        import json

        from sampan.framework.io import _replacing

        if format != "json":
            raise invalid(f"export: Sampan writes traces as 'json', not as {format!r}", NotImplementedError)
        about = {"generator": _GENERATOR, "nanoseconds": self.end - self.start, "by_shapes": self.by_shapes}
        with _replacing(path) as file:
            file.write(f'{{"otherData": {json.dumps(about)}, "traceEvents": ['.encode())
            for index, (category, (name, start, end, thread, shapes)) in enumerate(self.events):
                event = {"name": name, "cat": category, "ph": "X", "pid": os.getpid(), "tid": thread}
                event |= {"ts": (start - self.start) / 1e3, "dur": (end - start) / 1e3, "args": {"shapes": shapes}}
                file.write(f"{',' if index else ''}\n{json.dumps(event)}".encode())
            file.write(b"\n]}\n")

    @staticmethod
    def load(path: str | os.PathLike[str]) -> Recording:
        import json

        try:
            with open(path, "rb") as file:
                trace = json.load(file)
            if (about := trace["otherData"])["generator"] != _GENERATOR:
                raise ValueError(about["generator"])
            recording = Recording(about["by_shapes"])
            recording.end = int(about["nanoseconds"])
            for event in trace["traceEvents"]:
                start, length = round(event["ts"] * 1e3), round(event["dur"] * 1e3)
                shapes = tuple(map(tuple, event["args"]["shapes"]))
                recording.add(event["cat"], [(str(event["name"]), start, start + length, int(event["tid"]), shapes)])
        except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
            raise invalid(f"load_profiler_result: {os.fspath(path)!r} is not a JSON trace that Sampan wrote") from error
        return recording


opened: list[Recording] = []
_lock = threading.RLock()


def collect() -> None:
    """Empty the core's list of kernels into the open recordings."""
    with _lock:
        kernels = _C.take_profile()
        for recording in opened:
            recording.add(KERNEL, kernels)


def add_range(category: str, name: str, start: int, end: int) -> None:
    """Give the open recordings the part of a range that they saw."""
    with _lock:
        for recording in opened:
            if end >= recording.start:
                recording.add(category, [(name, max(start, recording.start), end, threading.get_ident(), ())])


def _leave_to_parent() -> None:
    """Stop recording in a forked child, such as a data loader's worker, where nobody would collect."""
    global _lock
    _lock = threading.RLock()
    _C.set_profiling(False)
    opened.clear()


os.register_at_fork(after_in_child=_leave_to_parent)
