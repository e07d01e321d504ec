"""The command that starts a job on this machine."""

from __future__ import annotations

import importlib.util
import json
import os
import shutil
import sys
import sysconfig

from sampan import _C
from sampan.distributed._mpi import NEEDS_EXTRA

_MOST_PROCESSES = 1024
# The command goes round mpiexec, which would take an argument ":" as the start of another.
_RELAY = "import json, os; command = json.loads(os.environ.pop('_SAMPAN_RUN')); os.execv(command[0], command)"

# One machine needs no network, whichever library MPI was built on.
_LOCAL = {
    "HYDRA_IFACE": "lo",
    "HYDRA_LAUNCHER": "fork",
    "UCX_TLS": "self,sm",
    "FI_TCP_IFACE": "lo",
    "FI_SOCKETS_IFACE": "lo",
    "OMPI_MCA_btl_tcp_if_include": "lo",
}


def find_command(name: str) -> str | None:
    """Look first among this Python's commands, which need not be on PATH. mpi4py too prefers an MPI from a wheel."""
    return shutil.which(name, path=os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()]))


def local_job(count: int, command: list[str]) -> tuple[list[str], dict[str, str]]:
    """Return the command and the environment that run `command` in `count` ranks."""
    if not 1 <= count <= _MOST_PROCESSES:
        raise ValueError(f"(InvalidArgument) the number of processes must be from 1 to {_MOST_PROCESSES}, not {count}")
    if (mpiexec := find_command("mpiexec")) is None or importlib.util.find_spec("mpi4py") is None:
        raise ImportError(NEEDS_EXTRA)
    words = [mpiexec, "--host", f"localhost:{count}", "--bind-to", "none", "-n", str(count)]
    defaults = _LOCAL | {"OMP_NUM_THREADS": str(max(_C.num_threads() // count, 1))}
    return [*words, sys.executable, "-IS", "-c", _RELAY], {**defaults, **os.environ, "_SAMPAN_RUN": json.dumps(command)}
