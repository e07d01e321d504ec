"""A recording as text."""

from __future__ import annotations

import enum
from collections import defaultdict
from collections.abc import Collection

from sampan._errors import describe, invalid
from sampan.profiler._recording import KERNEL, STEP, Recording, Shapes, Times


class SortedKeys(enum.Enum):
    """What orders a summary's rows, the greatest first. A GPU key acts as the CPU key of the same name."""

    CPUTotal, CPUAvg, CPUMax, CPUMin, GPUTotal, GPUAvg, GPUMax, GPUMin = range(8)


class SummaryView(enum.Enum):
    """A part of a summary: ops (OverView, KernelView or OperatorView), steps (ModelView) or ranges (UDFView)."""

    DeviceView, OverView, ModelView, DistributedView, KernelView, OperatorView = range(6)
    MemoryView, MemoryManipulationView, UDFView = range(6, 9)


# For each name, the times of all calls under None, and those of each list of shapes.
_Table = dict[str, dict[Shapes | None, Times]]

_STATISTICS = ("total", "mean", "max", "min")
_NANOSECONDS = {"s": 1e9, "ms": 1e6, "us": 1e3, "ns": 1}
_VIEWS = {
    "Op": {SummaryView.OverView, SummaryView.KernelView, SummaryView.OperatorView},
    "Range": {SummaryView.UDFView},
    "Steps": {SummaryView.ModelView},
}


def aligned(rows: list[list[str]]) -> str:
    """Lay out a table whose first column is of names, and the others of numbers."""
    first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join("  ".join([name.ljust(first), *map(str.rjust, cells, others)]) for name, *cells in rows)


def _tables(recording: Recording, by_shapes: bool, by_thread: bool) -> dict[tuple[str, int], _Table]:
    """Add up the times, by title and thread."""
    tables: dict[tuple[str, int], _Table] = defaultdict(lambda: defaultdict(lambda: defaultdict(Times)))
    for (category, name, thread, shapes), times in recording.times.items():
        title = {KERNEL: "Op", STEP: "Steps"}.get(category, "Range")
        entry = tables[title, thread if by_thread else 0][name.partition("#")[0] if category == STEP else name]
        entry[None] += times
        if by_shapes and shapes:
            entry[shapes] += times
    return tables


def summarize(
    recording: Recording,
    sorted_by: SortedKeys = SortedKeys.CPUTotal,
    by_shapes: bool = False,
    by_thread: bool = False,
    unit: str = "ms",
    views: Collection[SummaryView] = tuple(SummaryView),
) -> str:
    """Return the tables of ops, ranges and steps. Shares are of the time that the recording was open."""
    if unit not in _NANOSECONDS:
        raise invalid(f"summary: time_unit is one of {', '.join(_NANOSECONDS)}, not {describe(unit)}")
    statistic = _STATISTICS[SortedKeys(sorted_by).value % 4]
    shown, elapsed = set(map(SummaryView, views)), max(recording.end - recording.start, 1)

    def row(label: str, times: Times) -> list[str]:
        figures = (f"{getattr(times, name) / _NANOSECONDS[unit]:.4f}" for name in _STATISTICS)
        return [label, str(times.calls), *figures, f"{times.total / elapsed:.1%}"]

    texts = [f"Profile of {elapsed / _NANOSECONDS[unit]:.3f} {unit}"]
    for (title, thread), entries in sorted(_tables(recording, by_shapes, by_thread).items()):
        if not _VIEWS[title] & shown:
            continue
        heading = f"{title}, thread {thread}" if by_thread else title
        rows = [[heading, "Calls", *(f"{name.title()} {unit}" for name in _STATISTICS), "Share"]]
        for name, entry in sorted(entries.items(), key=lambda item: -getattr(item[1][None], statistic)):
            rows.append(row(name, entry[None]))
            for listed, times in sorted(entry.items(), key=lambda item: -getattr(item[1], statistic)):
                if listed:
                    rows.append(row("  " + " ".join(str(list(shape)) for shape in listed), times))
        if title == "Op":
            # Kernels on several threads can add up to more than the time that passed.
            outside = max(elapsed - sum(entry[None].total for entry in entries.values()), 0)
            label, _, total, *_, share = row("(outside kernels)", Times([outside]))
            rows.append([label, "", total, "", "", "", share])
        texts.append(aligned(rows))
    return "\n\n".join(texts)
