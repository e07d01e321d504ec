"""Holds one workload in one framework, and times it on request: worker.py MODULE NAME[:key=int,...].

It prints a JSON line when ready, then one for each line of standard input, which gives the seconds to time for.
"""

import importlib
import json
import resource
import statistics
import sys
import time


def _reply(**fields: float) -> None:
    print("\n@" + json.dumps(fields), flush=True)


def main(module: str, workload: str) -> None:
    """Build the workload, report its value after three steps, then answer requests."""
    name, _, options = workload.partition(":")
    sizes = {key: int(value) for key, value in (item.split("=") for item in options.split(",") if item)}
    step = getattr(importlib.import_module(module), name)(**sizes)
    _reply(value=[step() for _ in range(3)][-1])
    for seconds in sys.stdin:
        times, end = [], time.perf_counter() + float(seconds)
        while len(times) < 2 or time.perf_counter() < end:
            start = time.perf_counter()
            step()
            times.append(time.perf_counter() - start)
        _reply(ms=statistics.median(times) * 1e3, mb=resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)


if __name__ == "__main__":
    main(*sys.argv[1:])
