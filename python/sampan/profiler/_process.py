"""`sampan run --profile`: a recording that lasts as long as the process."""

from __future__ import annotations

import atexit
import os
import sys
import threading
import time

from sampan.profiler._recording import Recording, collect, opened
from sampan.profiler._table import summarize

_MAX_TRACE_EVENTS = 200_000
_COLLECTION_SECONDS = 0.01


def profile_until_exit(trace: str | None) -> None:
    """Print the time by op when Python ends, and write the first events to the file `trace`."""
    # If the file's name were forgotten, the script would be taken for it, and overwritten.
    if trace is not None and (not trace.endswith(".json") or os.path.isdir(trace)):
        print(f"sampan run: --trace takes the name of a file that ends in .json, not {trace!r}", file=sys.stderr)
        sys.exit(2)
    # The program may change the folder and the stream.
    path, stream = trace and os.path.abspath(trace), sys.stderr
    recording = Recording(limit=_MAX_TRACE_EVENTS if path else 0).open()
    overhead = 0.0

    def keep_collecting() -> None:
        nonlocal overhead
        while recording in opened:
            time.sleep(_COLLECTION_SECONDS)
            collect()
            overhead = time.thread_time()

    def report() -> None:
        if recording not in opened:  # this is a forked child
            return
        recording.close()
        print(f"\n{summarize(recording)}\n", file=stream)
        print(f"The profiler itself took {overhead * 1e3:.0f} ms of this time.", file=stream)
        if not path:
            return
        try:
            recording.save(path)
        except OSError as error:
            print(f"sampan run: can't write the trace to {path!r}: {error.strerror}", file=stream)
        else:
            total = sum(times.calls for times in recording.times.values())
            print(f"{path} holds the first {len(recording.events):,} of {total:,} events.", file=stream)

    threading.Thread(target=keep_collecting, name="sampan profiler", daemon=True).start()
    atexit.register(report)
