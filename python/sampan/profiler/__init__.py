"""Where a program's time goes: a table by op, and a trace for Perfetto or chrome://tracing."""

from sampan._compat import attributes_of
from sampan.profiler._table import SortedKeys, SummaryView
from sampan.profiler.profiler import Profiler, ProfilerState, ProfilerTarget, export_chrome_tracing, make_scheduler
from sampan.profiler.utils import RecordEvent, TracerEventType, load_profiler_result

__all__ = [
    "Profiler",
    "ProfilerState",
    "ProfilerTarget",
    "RecordEvent",
    "SortedKeys",
    "SummaryView",
    "export_chrome_tracing",
    "load_profiler_result",
    "make_scheduler",
]
__getattr__ = attributes_of(__name__)
