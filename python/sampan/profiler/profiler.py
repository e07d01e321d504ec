"""`Profiler`, which records the steps of a loop that its schedule picks."""

from __future__ import annotations

import datetime
import enum
import os
import warnings
from collections.abc import Callable, Iterable
from typing import Any

from sampan._errors import describe, invalid
from sampan.profiler._recording import Recording
from sampan.profiler._stopwatch import Stopwatch
from sampan.profiler._table import SortedKeys, SummaryView, summarize
from sampan.profiler.utils import RecordEvent, TracerEventType


class ProfilerState(enum.Enum):
    """What a profiler does during a step. It needs no warming up, so READY is like CLOSED."""

    CLOSED, READY, RECORD, RECORD_AND_RETURN = range(4)


class ProfilerTarget(enum.Enum):
    """A kind of device to profile."""

    CPU, GPU, XPU, CUSTOM_DEVICE = range(4)


Scheduler = Callable[[int], ProfilerState]
_RECORDING = (ProfilerState.RECORD, ProfilerState.RECORD_AND_RETURN)


def make_scheduler(*, closed: int, ready: int, record: int, repeat: int = 0, skip_first: int = 0) -> Scheduler:
    """Return a schedule that skips some steps, then goes through the states `repeat` times, or for ever if it is 0."""
    if min(closed, ready, repeat, skip_first) < 0 or record < 1:
        given = f"{closed=}, {ready=}, {record=}, {repeat=}, {skip_first=}"
        raise invalid(f"make_scheduler: record must be positive, and no count negative: {given}", AssertionError)
    period = closed + ready + record

    def schedule(step: int) -> ProfilerState:
        cycle, place = divmod(step - skip_first, period)
        if cycle < 0 or 0 < repeat <= cycle or place < closed:
            return ProfilerState.CLOSED
        if place < closed + ready:
            return ProfilerState.READY
        return ProfilerState.RECORD if place < period - 1 else ProfilerState.RECORD_AND_RETURN

    return schedule


def _as_scheduler(scheduler: Any) -> Scheduler:
    match scheduler:
        case None:
            return lambda step: ProfilerState.RECORD
        case [start, end]:
            if end <= (start := max(start, 0)):
                raise invalid(f"Profiler: the range {scheduler} holds no step", AssertionError)
            return make_scheduler(closed=max(start - 1, 0), ready=min(start, 1), record=end - start, repeat=1)
    if not callable(scheduler):
        raise invalid(f"Profiler: scheduler is a function or (start, end), not {describe(scheduler)}", TypeError)
    return scheduler


def export_chrome_tracing(dir_name: str, worker_name: str | None = None) -> Callable[[Profiler], None]:
    """Return an `on_trace_ready` that writes each trace to a new file in `dir_name`."""

    def export(profiler: Profiler) -> None:
        worker = worker_name or f"host_{os.uname().nodename}pid_{os.getpid()}"
        name = f"{worker}_time_{datetime.datetime.now():%Y_%m_%d_%H_%M_%S_%f}.paddle_trace.json"
        profiler.export(os.path.join(dir_name, name))

    return export


class Profiler:
    """Times every kernel between `start` and `stop`, in the steps that `scheduler` picks, or with `timer_only` none.

    `on_trace_ready` is called after each run of recorded steps. By default it writes a trace into ./profiler_log.
    """

    def __init__(
        self,
        *,
        targets: Iterable[ProfilerTarget] | None = None,
        scheduler: Scheduler | tuple[int, int] | None = None,
        on_trace_ready: Callable[[Profiler], None] | None = None,
        record_shapes: bool = False,
        profile_memory: bool = False,
        timer_only: bool = False,
        emit_nvtx: bool = False,
        custom_device_types: list[str] = [],  # noqa: B006
        with_flops: bool = False,
    ) -> None:
        unsupported = {"profile_memory": profile_memory, "emit_nvtx": emit_nvtx, "with_flops": with_flops}
        for name, wanted in unsupported.items():
            if wanted and not timer_only:
                raise NotImplementedError(f"(Unimplemented) Profiler: Sampan records only times, so not {name}=True")
        self.targets = {ProfilerTarget.CPU}
        asked = set(map(ProfilerTarget, targets or ()))
        if others := ", ".join(sorted(target.name for target in asked - self.targets)):
            if ProfilerTarget.CPU not in asked:
                raise NotImplementedError(f"(Unimplemented) Profiler: Sampan has no {others}; use ProfilerTarget.CPU")
            warnings.warn(f"Profiler: Sampan has no {others}, and profiles only the CPU", stacklevel=2)
        self.scheduler = _as_scheduler(scheduler)
        self.on_trace_ready = on_trace_ready or export_chrome_tracing("profiler_log")
        self.record_shapes, self.timer_only = record_shapes, timer_only
        self.step_num = 0
        self.current_state = self.scheduler(0)
        self.profiler_result: Recording | None = None
        self._recording: Recording | None = None
        self._step: RecordEvent | None = None
        self._stopwatch = Stopwatch()

    def __enter__(self) -> Profiler:
        self.start()
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()

    def start(self) -> None:
        """Begin a step."""
        self.current_state = ProfilerState(self.scheduler(self.step_num))
        if self.current_state in _RECORDING and not self.timer_only:
            self._recording = self._recording or Recording(self.record_shapes).open()
        self._step = RecordEvent(f"ProfileStep#{self.step_num}", TracerEventType.ProfileStep)
        if self._recording:
            self._step.begin()
        self._stopwatch.restart()

    def step(self, num_samples: int | None = None) -> None:
        """End a step, which worked on `num_samples` samples, and begin the next."""
        if self._step is None:
            return
        self._step.end()
        self._stopwatch.lap(num_samples)
        self.step_num += 1
        if self.current_state is ProfilerState.RECORD_AND_RETURN or self.scheduler(self.step_num) not in _RECORDING:
            self._finish()
        self.start()

    def stop(self) -> None:
        """End the last step. With `timer_only`, print what the steps cost."""
        if self._step is None:
            return
        self._step.end()
        self._step = None
        self._finish()
        if self.timer_only and self.step_num:
            print(self._stopwatch.overall())

    def _finish(self) -> None:
        if self._recording:
            self._recording.close()
            self.profiler_result, self._recording = self._recording, None
            self.on_trace_ready(self)

    def step_info(self, unit: str | None = None) -> str:
        """Describe the mean cost and the throughput of the steps since the last call."""
        return self._stopwatch.recent(unit)

    def export(self, path: str = "", format: str = "json") -> None:
        """Write the latest finished recording, if there is one, as a Chrome trace."""
        if self.profiler_result:
            self.profiler_result.save(path, format)

    def summary(
        self,
        sorted_by: SortedKeys = SortedKeys.CPUTotal,
        op_detail: bool = True,
        thread_sep: bool = False,
        time_unit: str = "ms",
        views: SummaryView | list[SummaryView] | None = None,
    ) -> None:
        """Print the latest finished recording's time by op: with `op_detail` and `record_shapes`, by shapes too."""
        if self.profiler_result:
            shown = [views] if isinstance(views, SummaryView) else list(SummaryView) if views is None else views
            print(summarize(self.profiler_result, sorted_by, op_detail, thread_sep, time_unit, shown))
