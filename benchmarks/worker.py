"""Holds one workload in one framework, and times it on request: worker.py MODULE MODE NAME[:key=int,...].

It prints a JSON line when ready, then one for each line of standard input, which gives the seconds to time for.
"""

import importlib
import json
import resource
import statistics
import sys
import time

from workloads import Workload


def _reply(**fields: float) -> None:
    print("\n@" + json.dumps(fields), flush=True)


def _peak_mb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main(module: str, mode: str, text: str) -> None:
    """Build the workload, report its first value and how two more steps change it, then answer requests."""
    workload = Workload(text)
    step = getattr(importlib.import_module(module), workload.name)(mode, **workload.sizes)
    start = time.perf_counter()
    value = step()
    first = time.perf_counter() - start
    step()
    _reply(first=first, value=value, change=step() - value)
    for seconds in sys.stdin:
        times, end = [], time.perf_counter() + float(seconds)
        while len(times) < 2 or time.perf_counter() < end:
            start = time.perf_counter()
            step()
            times.append(time.perf_counter() - start)
        _reply(ms=statistics.median(times) * 1e3, mb=_peak_mb())


if __name__ == "__main__":
    main(*sys.argv[1:])
