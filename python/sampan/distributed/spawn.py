"""Starting a job from Python."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from sampan.distributed._group import require_one

if TYPE_CHECKING:
    from multiprocessing.process import BaseProcess

_OPTIONS = {"backend", "gpus", "ips", "start_method", "xpus"}


class _Job:
    """The processes that `spawn` started."""

    def __init__(self, process: BaseProcess) -> None:
        self.processes = [process]

    def join(self, timeout: float | None = None) -> bool:
        """Wait for the job, raise if it failed, and return whether it has ended."""
        (process,) = self.processes
        process.join(timeout)
        if process.exitcode:
            raise RuntimeError(f"spawn: process 0 ended with exit status {process.exitcode}")
        return process.exitcode is not None


def spawn(
    func: Callable[..., Any],
    args: Iterable[Any] = (),
    nprocs: int = -1,
    join: bool = True,
    daemon: bool = False,
    **options: Any,
) -> _Job:
    """Run `func(*args)` in a new process, which is the whole job."""
    import multiprocessing

    if unknown := options.keys() - _OPTIONS:
        raise ValueError(f"(InvalidArgument) spawn: the options are {sorted(_OPTIONS)}, but got {sorted(unknown)}")
    require_one(nprocs, "nprocs")
    require_one(len((options.get("ips") or "").split(",")), "the number of ips")
    context: Any = multiprocessing.get_context(options.get("start_method") or "spawn")
    process = context.Process(target=func, args=args, daemon=daemon)
    process.start()
    job = _Job(process)
    if join:
        job.join()
    return job
