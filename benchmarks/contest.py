"""Runs contenders on a workload. Each has its own process and every core.

They take turns in short rounds, so that noise hits all alike, and the best round's median counts.
"""

import contextlib
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from workloads import Workload

HERE = Path(__file__).parent
CORES = len(os.sched_getaffinity(0))
ENVIRONMENT = os.environ | {"OMP_NUM_THREADS": str(CORES), "MKL_NUM_THREADS": str(CORES)}
SAMPAN = [sys.executable, "-m", "sampan", "run"]
EAGER, GRAPH = "Sampan", "Sampan `to_static`"


@dataclass
class Contender:
    """One framework in one mode, and what was measured of it."""

    label: str
    python: list[str]
    module: str
    mode: str
    ms: float = math.inf
    mb: float = math.nan
    first: float = math.nan
    value: float = math.nan
    change: float = math.nan
    error: str = ""


def sampans() -> list[Contender]:
    """Return Sampan's two modes."""
    return [Contender(EAGER, SAMPAN, "on_paddle", "eager"), Contender(GRAPH, SAMPAN, "on_paddle", "graph")]


def _turns(contender: Contender, workload: Workload, seconds: float) -> Iterator[None]:
    """Start the contender's process, then time one round each time that this is resumed."""
    command = [*contender.python, HERE / "worker.py", contender.module, contender.mode, workload.text]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with tempfile.TemporaryFile("w+") as log, subprocess.Popen(command, stderr=log, env=ENVIRONMENT, **pipes) as worker:
        for line in worker.stdout:
            if line.startswith("@"):
                fields = json.loads(line[1:])
                vars(contender).update(fields, ms=min(contender.ms, fields.get("ms", math.inf)))
                yield
                time.sleep(0.25)  # the previous contender's threads spin for up to 200 ms
                with contextlib.suppress(BrokenPipeError):
                    os.write(worker.stdin.fileno(), f"{seconds}\n".encode())
        log.seek(0)
        contender.error = f"exit status {worker.wait()}: {log.read()[-1000:].strip()}"


def measure(workload: Workload, contenders: list[Contender], rounds: int, seconds: float) -> None:
    """Fill in each contender's figures, or its error."""
    with contextlib.ExitStack() as stack:
        turns = [stack.enter_context(contextlib.closing(_turns(each, workload, seconds))) for each in contenders]
        for turn in turns * (1 + rounds):
            next(turn, None)
