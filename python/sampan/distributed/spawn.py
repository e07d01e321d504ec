"""Starting a job from Python."""

from __future__ import annotations

import atexit
import contextlib
import pickle
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sampan._errors import invalid
from sampan.device import _HAS_CUDA, _count_gpus
from sampan.distributed._group import get_world_size, require_backend

if TYPE_CHECKING:
    from multiprocessing.process import BaseProcess

_OPTIONS = {"backend", "gpus", "ips", "start_method", "xpus"}


class _Process:
    """A job of one process, which needs no MPI."""

    def __init__(self, process: BaseProcess) -> None:
        self.processes = [process]
        process.start()

    def join(self, timeout: float | None = None) -> bool:
        """Wait for the job, raise if it failed, and return whether it has ended."""
        (process,) = self.processes
        process.join(timeout)
        if process.exitcode:
            raise RuntimeError(f"spawn: process 0 ended with exit status {process.exitcode}")
        return process.exitcode is not None


class _Ranks:
    """A job of several processes. The only one in `processes` is the `mpiexec` that runs them."""

    def __init__(self, call: tuple[Any, ...], count: int, daemon: bool, gpus: str | None) -> None:
        from multiprocessing.spawn import get_preparation_data

        from sampan.distributed import _spawned
        from sampan.distributed._mpiexec import local_job

        command, environment = local_job(count, [sys.executable, "-m", _spawned.__name__])
        preparation = get_preparation_data("rank")
        preparation["authkey"] = bytes(preparation["authkey"])
        try:
            pickles = pickle.dumps(preparation) + pickle.dumps(call)
        except (AttributeError, RuntimeError, TypeError, pickle.PicklingError) as error:
            raise invalid(f"spawn: func and args must be picklable: {error}", TypeError) from None
        self._folder = Path(tempfile.mkdtemp(prefix="sampan-"))
        self._report, self._failure = self._folder / _spawned.REPORT_FILE, ""
        (self._folder / _spawned.CALL_FILE).write_bytes(pickles)
        environment[_spawned.FOLDER_VARIABLE] = str(self._folder)
        environment |= {"CUDA_VISIBLE_DEVICES": gpus} if gpus else {}
        self.processes = [subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL)]
        self._at_exit = self._end if daemon else self.join
        atexit.register(self._at_exit)

    def _end(self) -> None:
        """End the job if it is still running, and keep its first failure."""
        self.processes[0].terminate()
        self.processes[0].wait()
        atexit.unregister(self._at_exit)
        with contextlib.suppress(FileNotFoundError):
            self._failure = self._report.read_text(encoding="utf-8").partition("\0")[0]
        shutil.rmtree(self._folder, ignore_errors=True)

    def join(self, timeout: float | None = None) -> bool:
        """Wait for the job, raise if it failed, and return whether it has ended."""
        try:
            status = self.processes[0].wait(timeout)
        except subprocess.TimeoutExpired:
            return False
        except BaseException:
            self._end()
            raise
        self._end()
        if status:
            raise RuntimeError(f"spawn: {self._failure or f'the job ended with exit status {status}'}")
        return True


def spawn(
    func: Callable[..., Any],
    args: Iterable[Any] = (),
    nprocs: int = -1,
    join: bool = True,
    daemon: bool = False,
    **options: Any,
) -> _Process | _Ranks:
    """Run `func(*args)` in `nprocs` new local processes, by default one for each GPU. If one fails, all end."""
    if unknown := options.keys() - _OPTIONS:
        raise invalid(f"spawn: the options are {sorted(_OPTIONS)}, but got {sorted(unknown)}")
    if "," in (options.get("ips") or ""):
        raise NotImplementedError("(Unimplemented) spawn uses one machine; start a job on several with mpiexec or srun")
    method = options.get("start_method") or "spawn"
    job: _Process | _Ranks
    gpus = options.get("gpus")
    if nprocs == -1 and _HAS_CUDA:
        nprocs = len(gpus.split(",")) if gpus else max(_count_gpus(), 1)
    if nprocs in (-1, 1) and not (gpus and _HAS_CUDA):
        import multiprocessing

        context: Any = multiprocessing.get_context(method)
        job = _Process(context.Process(target=func, args=args, daemon=daemon))
    else:
        if get_world_size() > 1:
            raise RuntimeError("spawn: this is already a rank of a job; call it only under `if __name__ == '__main__'`")
        require_backend(options.get("backend"))
        if method != "spawn" or (gpus and not _HAS_CUDA) or options.get("xpus"):
            raise NotImplementedError("(Unimplemented) spawn: MPI starts fresh processes, on the CPU")
        job = _Ranks((func, tuple(args)), nprocs, daemon, gpus)
    if join:
        job.join()
    return job
