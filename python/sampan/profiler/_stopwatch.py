"""The cost and the throughput of a loop's steps."""

from __future__ import annotations

import time
from collections import defaultdict

from sampan.profiler._recording import Times
from sampan.profiler._table import aligned
from sampan.profiler.utils import RecordEvent


class Stopwatch:
    """Keeps the seconds and the samples of each step: of all, and of those since the last report."""

    def __init__(self) -> None:
        self._all: defaultdict[str, Times] = defaultdict(Times)
        self._recent: defaultdict[str, Times] = defaultdict(Times)
        self._unit = "samples"
        self.restart()

    def restart(self) -> None:
        self._start, self._loading = time.monotonic_ns(), RecordEvent._loading

    def lap(self, samples: int | None) -> None:
        step = {
            "reader_cost": (RecordEvent._loading - self._loading) / 1e9,
            "batch_cost": (time.monotonic_ns() - self._start) / 1e9,
            "samples": float(samples or 0),
        }
        for name, value in step.items():
            self._all[name] += Times([value])
            self._recent[name] += Times([value])

    def recent(self, unit: str | None) -> str:
        steps, self._recent, self._unit = self._recent, defaultdict(Times), unit or "samples"
        if not steps:
            return ""
        return "".join(f" {name}: {steps[name].mean:.5f} s" for name in _costs(steps)) + f" {self._rate(steps)}"

    def overall(self) -> str:
        rows = [["Seconds a step", "Mean", "Max", "Min"]]
        for name in _costs(self._all):
            rows.append([name, *(f"{getattr(self._all[name], each):.5f}" for each in ("mean", "max", "min"))])
        return f"{aligned(rows)}\n{self._rate(self._all)}"

    def _rate(self, steps: dict[str, Times]) -> str:
        samples, seconds = steps["samples"], steps["batch_cost"].total
        count, unit = (samples.total, self._unit) if samples.total else (samples.calls, "steps")
        return f"ips: {count / seconds:.3f} {unit}/s"


def _costs(steps: dict[str, Times]) -> list[str]:
    return [name for name in ("reader_cost", "batch_cost") if steps[name].total]
