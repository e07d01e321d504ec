"""This process as one rank of a job that `mpiexec` or `srun` has started: its variables, and how it fails.

The other ranks would wait for ever for one that has failed, so a failure is named and then ends them all.
"""

from __future__ import annotations

import atexit
import contextlib
import io
import os
import re
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NoReturn

# Where each launcher puts the rank and the size of the job. Slurm comes last, as the others can run inside it.
_PLACES = [
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
]
_LOCAL_RANKS = ["OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID"]
LOG_VARIABLE = "_SAMPAN_LOG_DIR"
_FIRST_PORT = 6170
_GRACE_SECONDS = 3.0
_PR_SET_PDEATHSIG = 1

# The process that is the rank. Its children have the same variables, and are not.
_pid: int | None = None
_has_supervisor = False
_failure: tuple[str, int] | None = None
_copiers: list[object] = []
# Ends the whole job with an exit status, once MPI is connected.
abort: Callable[[int], object] | None = None
# A file that gets the report of a failure too.
report_path: str | None = None


def set_variables(rank: int, size: int, local_rank: int, local_size: int | None) -> None:
    """Describe this process's place in Paddle's variables."""
    values = {
        "TRAINER_ID GLOBAL_RANK": rank,
        "TRAINERS_NUM GLOBAL_SIZE": size,
        "RANK_IN_NODE LOCAL_RANK": local_rank,
        "LOCAL_SIZE": local_size,
    }
    for names, value in values.items():
        os.environ.update({f"PADDLE_{name}": str(value) for name in names.split() if value is not None})
    if local_size == size:
        set_endpoints(["127.0.0.1"] * size, rank)


def set_endpoints(hosts: Iterable[str], rank: int) -> None:
    """Give each rank the `host:port` by which Paddle's programs know it. Nothing listens there."""
    counts: dict[str, int] = {}
    endpoints = []
    for host in hosts:
        endpoints.append(f"{host}:{_FIRST_PORT + counts.get(host, 0)}")
        counts[host] = counts.get(host, 0) + 1
    os.environ.update(
        PADDLE_TRAINER_ENDPOINTS=",".join(endpoints),
        PADDLE_CURRENT_ENDPOINT=endpoints[rank],
        PADDLE_NNODES=str(len(counts)),
    )


def _local_size() -> int | None:
    if count := os.environ.get("OMPI_COMM_WORLD_LOCAL_SIZE") or os.environ.get("MPI_LOCALNRANKS"):
        return int(count)
    # As in "4(x2),3".
    runs = re.findall(r"(\d+)(?:\(x(\d+)\))?", os.environ.get("SLURM_STEP_TASKS_PER_NODE", ""))
    counts = [int(count) for count, repeats in runs for _ in range(int(repeats or 1))]
    return counts[int(os.environ.get("SLURM_NODEID", 0))] if counts else None


def _buffer(stream: object, by_line: bool) -> None:
    if isinstance(stream, io.TextIOWrapper) and not stream.closed:
        stream.reconfigure(line_buffering=by_line, write_through=False)


def enter() -> None:
    """If a launcher has started several processes, become one of them."""
    global _pid
    place = next((names for names in _PLACES if all(name in os.environ for name in names)), ())
    rank, size = [int(os.environ[name]) for name in place] or (0, 1)
    if size == 1 or os.environ.get("_SAMPAN_RANK") == f"{rank}/{size}":
        return
    os.environ["_SAMPAN_RANK"] = f"{rank}/{size}"
    local_rank = next((int(os.environ[name]) for name in _LOCAL_RANKS if name in os.environ), 0)
    set_variables(rank, size, local_rank, _local_size())
    start_log()
    _pid, show = os.getpid(), sys.excepthook

    def excepthook(kind: type[BaseException], error: BaseException, frames: Any) -> None:
        _buffer(sys.stderr, by_line=False)  # Several ranks may be failing at once.
        show(kind, error, frames)
        _buffer(sys.stderr, by_line=True)
        _fail(error)

    _buffer(sys.stdout, by_line=True)  # It is a pipe, and the launcher may end this process at any time.
    sys.excepthook = excepthook
    atexit.register(_end_job)


def is_running() -> bool:
    """Tell whether this process is a rank, and has not failed."""
    return _pid == os.getpid() and _failure is None


def _fail(error: BaseException) -> None:
    global _failure
    if not is_running():
        return
    if not isinstance(error, SystemExit):
        _failure = f"raised {type(error).__name__}: {error}".removesuffix(": "), 1
    elif error.code not in (None, 0):
        status = error.code if isinstance(error.code, int) else 1
        _failure = f"exited with status {status}", status % 256 or 1
    else:
        return
    # Python first waits for its threads and runs its exit handlers, which may in turn be waiting for the other ranks.
    timer = threading.Timer(_GRACE_SECONDS, _end_job)
    timer.daemon = True
    timer.start()


def _end_job() -> None:
    if _failure is not None and _pid == os.getpid():
        _end(*_failure)


def _end(event: str, status: int) -> NoReturn:
    rank, size = os.environ["_SAMPAN_RANK"].split("/")
    report = f"rank {rank} of {size}, on {os.uname().nodename}, {event}"
    with contextlib.suppress(OSError, ValueError):
        if report_path:
            with open(report_path, "a", encoding="utf-8", errors="backslashreplace") as file:
                file.write(f"{report}\0")
        sys.stdout.flush()
        sys.stderr.write(f"sampan: {report}\n")
        sys.stderr.flush()
    time.sleep(0.2)  # A launcher drops the output that it has not yet passed on.
    if abort is not None:
        abort(status)
    if "MPI_LOCALRANKID" in os.environ and not _has_supervisor:
        # MPICH's launcher ends the job for an unconnected rank only if a signal has killed it, and then it
        # misses that rank's children.
        (os.killpg if os.getpgrp() == os.getpid() else os.kill)(os.getpid(), signal.SIGKILL)
    os._exit(status)


def start_log() -> None:
    """Copy all that this process and its children print to its file, if `launch` was given a folder for that."""
    if (folder := os.environ.pop(LOG_VARIABLE, None)) is not None:
        import subprocess

        path = os.path.join(folder, f"workerlog.{os.environ['PADDLE_TRAINER_ID']}")
        for descriptor in (1, 2):
            reading, writing = os.pipe()
            _copiers.append(subprocess.Popen(["tee", "-ai", "--", path], stdin=reading, stdout=descriptor))
            os.dup2(writing, descriptor)
            os.close(reading)
            os.close(writing)


@contextlib.contextmanager
def supervised() -> Iterator[None]:
    """Run a rank's program in a child process, so that one is left to report a crash or a kill."""
    global _pid, _has_supervisor
    if is_running() and not _has_supervisor:
        import ctypes

        if child := os.fork():
            _supervise(child)
        _pid, _has_supervisor = os.getpid(), True
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    try:
        yield
    except BaseException as error:
        _fail(error)
        raise


def _supervise(child: int) -> NoReturn:
    # Launchers send these to both processes.
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGUSR1, signal.SIGUSR2):
        signal.signal(number, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda number, _: os.kill(child, number))
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if status < 0:
        _end(f"was killed by signal {-status} ({signal.strsignal(-status)})", 128 - status)
    if status > 0:
        _end(f"exited with status {status}", status)
    os._exit(0)
