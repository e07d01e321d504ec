"""The connection to the job's other processes. Everything is begun without blocking, and waited for here."""

from __future__ import annotations

import atexit
import collections
import functools
import importlib
import math
import os
import re
import time
import weakref
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from sampan import _C, _rank
from sampan._errors import invalid

NEEDS_EXTRA = "several processes need MPI: pip install 'sampan[mpi]', and also mpich if the machine has no MPI"

# MPI's tags: for `send`, for a piece of a collective, and how many more there are sure to be.
_MESSAGE, _PIECE, _LANES = 0, 1, 32_000
_STEP_BYTES = 96
_SPIN_SECONDS, _NAP_SECONDS = 0.5, 0.0002

# MPI uses a task's memory until it is finished, whether or not the program still has the task.
pending: list[Task] = []
_routines: list[Routine] = []


def _unlink_shared_memory() -> None:
    """MPICH leaves this file behind when a job fails, and a few of them fill a container's /dev/shm."""
    for path in re.findall(rb"/dev/shm/mpich_shm_\w+$", Path("/proc/self/maps").read_bytes(), re.MULTILINE):
        Path(path.decode()).unlink(missing_ok=True)


class _Job:
    """All the ranks. One that ends tells the others how far it came, so that none waits for it in vain."""

    def __init__(self, size: int) -> None:
        if not _rank.is_running():
            raise NotImplementedError(
                f"(Unimplemented) PADDLE_TRAINERS_NUM is {size}, but this is a single process; start a job with "
                "`sampan run -m paddle.distributed.launch`, mpiexec or srun"
            )
        try:
            self.MPI = importlib.import_module("mpi4py.MPI")
        except (ImportError, RuntimeError) as error:
            raise ImportError(NEEDS_EXTRA) from error
        if (seen := self.MPI.COMM_WORLD.size) != size:
            _unlink_shared_memory()
            raise RuntimeError(
                f"the launcher started {size} processes, but {self.MPI.get_vendor()[0]} sees {seen}; use that MPI's "
                "own mpiexec, or give srun an --mpi that it supports"
            )
        _rank.abort = self.MPI.COMM_WORLD.Abort
        self.world = self.MPI.COMM_WORLD.Dup()
        # How many items of each sequence, of collectives or of messages, this rank has begun, and those that ended.
        self.begun: collections.Counter[Hashable] = collections.Counter()
        self.ended: dict[int, collections.Counter[Hashable]] = {}
        self._share_machines()
        _unlink_shared_memory()
        atexit.register(self._leave)

    def _share_machines(self) -> None:
        """Learn where the ranks are, and divide the threads among those that have the same cores."""
        host, cores, rank = os.uname().nodename, os.sched_getaffinity(0), self.world.rank
        places = self.world.allgather((host, cores))
        self.hosts = [where for where, _ in places]
        neighbours = {other: theirs for other, (where, theirs) in enumerate(places) if where == host}
        _rank.set_endpoints(self.hosts, rank)
        _rank.set_variables(rank, len(places), list(neighbours).index(rank), len(neighbours))
        if "OMP_NUM_THREADS" not in os.environ:
            sharers = sum(not cores.isdisjoint(theirs) for theirs in neighbours.values())
            _C.set_num_threads(max(_C.num_threads() // sharers, 1))

    def count(self, sequence: Hashable) -> int:
        """Note that one more item of a sequence is begun, and return its number."""
        self.begun[sequence] += 1
        return self.begun[sequence]

    def hear_farewells(self) -> None:
        """Bring `ended` up to date."""
        while message := self.world.improbe():
            self.ended.update(message.recv())

    def _leave(self) -> None:
        if not _rank.is_running() or self.MPI.Is_finalized():
            return
        sent = [self.world.isend({self.world.rank: self.begun}, rank) for rank in range(self.world.size)]
        while not self.MPI.Request.Testall(sent) or len(self.ended) < self.world.size:
            time.sleep(_NAP_SECONDS)
            self.hear_farewells()


@functools.cache
def job() -> _Job:
    """Connect, the first time."""
    return _Job(int(os.environ["PADDLE_TRAINERS_NUM"]))


class Task:
    """A collective, or a message, under way. Without requests it is finished."""

    def __init__(
        self,
        requests: Sequence[Any] = (),
        what: str = "",
        after: Task | None = None,
        meeting: tuple[Channel, Hashable, Sequence[int]] | None = None,
        sizes: Sequence[int] = (),
    ) -> None:
        """`meeting` is the sequence that this continues, and the ranks that may not yet have come so far.

        The first requests must receive `sizes` bytes.
        """
        self._requests, self._what, self._after, self._meeting, self._sizes = requests, what, after, meeting, sizes
        self._number = job().count(meeting[1]) if meeting else 0
        self._statuses = [job().MPI.Status() for _ in requests] if sizes else None
        self._endings: list[Callable[[], object]] = []
        self._tensors: Sequence[_C.Tensor] = ()
        self._is_collective = False
        if requests:
            pending.append(self)

    def _then(self, ending: Callable[[], object]) -> Task:
        self._endings.append(ending) if self._requests else ending()
        return self

    def is_completed(self) -> bool:
        """Return whether it has ended."""
        if self._after is not None and not self._after.is_completed():
            return False
        if self._requests and self._test():
            pending.remove(self)
            endings, self._requests, self._endings, self._tensors = self._endings, (), [], ()
            for ending in endings:
                ending()
        return not self._requests

    def _test(self) -> bool:
        MPI, statuses = job().MPI, self._statuses
        try:
            if not MPI.Request.Testall(self._requests, statuses):
                return False
        except MPI.Exception as error:
            if statuses and any(MPI.Get_error_class(status.error) == MPI.ERR_TRUNCATE for status in statuses):
                raise invalid(f"{self._what}: more was sent than there is room for") from error
            raise
        for status, size in zip(statuses or (), self._sizes, strict=False):
            if (count := status.Get_count()) != size:
                raise invalid(f"{self._what}: {size} bytes were expected, but {count} were sent")
        return True

    def wait(self) -> bool:
        """Wait for it to end."""
        if self._after is not None:
            self._after.wait()
        start = time.monotonic()
        while not self.is_completed():
            advance()
            # Data moves only while MPI is called, but a rank that is merely early should leave its core to others.
            if self._meeting is None or (waited := time.monotonic() - start) < _SPIN_SECONDS:
                os.sched_yield()
            else:
                self._check_on(*self._meeting, waited)
                time.sleep(_NAP_SECONDS)
        return True

    def _check_on(self, channel: Channel, sequence: Hashable, ranks: Sequence[int], waited: float) -> None:
        job().hear_farewells()
        for rank, begun in job().ended.items():
            if rank in ranks and begun[sequence] < self._number:
                raise RuntimeError(f"rank {rank} has ended, but rank {job().world.rank} waits for it in {self._what}")
        if waited > channel.timeout:
            raise TimeoutError(f"{self._what}: the ranks {list(ranks)} did not all come within {channel.timeout:g} s")


class Routine:
    """Tasks of which each can begin only when the last has ended. Other ranks may need them, so every wait helps."""

    def __init__(self, tasks: Iterator[Task]) -> None:
        self._tasks, self._current = tasks, next(tasks)
        _routines.append(self)

    def _advance(self) -> None:
        while self._current.is_completed():
            if (following := next(self._tasks, None)) is None:
                return _routines.remove(self)
            self._current = following

    def wait(self) -> None:
        """Wait for the last task to end."""
        while self in _routines:
            self._current.wait()
            advance()


def advance() -> None:
    """Take each routine as far as it can go now. MPI moves data only while it is called."""
    for routine in _routines.copy():
        routine._advance()


class Channel:
    """A communicator over some of the job's ranks, which all begin the same collectives on it in the same order."""

    def __init__(self, ranks: Sequence[int], timeout: float = math.inf) -> None:
        self.ranks, self.timeout = tuple(ranks), timeout
        self.MPI, world = job().MPI, job().world
        self.comm = world.Create_group(world.group.Incl(self.ranks))
        self.means_begun = 0
        self.gpu_links: dict[int, Any] = {}
        self.is_on_one_machine = len({job().hosts[rank] for rank in self.ranks}) == 1
        self._name = self.ranks, job().count(self.ranks)
        weakref.finalize(self, self.comm.free).atexit = False

    def agree(self, step: str) -> Task:
        """Begin to check that every rank is at the same step. In MPI a difference means a hang, or nonsense."""
        own, every = step.encode().ljust(_STEP_BYTES)[:_STEP_BYTES], bytearray(_STEP_BYTES * len(self.ranks))

        def compare() -> None:
            if every != own * len(self.ranks):
                steps = [every[at : at + _STEP_BYTES].decode().strip() for at in range(0, len(every), _STEP_BYTES)]
                other = next(index for index, theirs in enumerate(steps) if theirs != steps[0])
                raise invalid(
                    f"the ranks are out of step: rank {self.ranks[0]} is in {steps[0]}, "
                    f"but rank {self.ranks[other]} is in {steps[other]}"
                )

        return Task([self.comm.Iallgather(own, every)], step, meeting=(self, self._name, self.ranks))._then(compare)

    def trade(
        self,
        what: str,
        sent: Mapping[int, Any],
        received: Mapping[int, Any],
        after: Task | None = None,
        lane: int | None = None,
    ) -> Task:
        """Begin to send buffers to members, and to fill others from members. Only trades in one `lane` are in order."""
        tag = _PIECE if lane is None else _PIECE + 1 + lane % _LANES
        requests = [self.comm.Irecv([buffer, self.MPI.BYTE], peer, tag) for peer, buffer in received.items()]
        requests += [self.comm.Isend([buffer, self.MPI.BYTE], peer, tag) for peer, buffer in sent.items()]
        return Task(requests, what, after, sizes=[len(buffer) for buffer in received.values()])

    def send(self, buffer: Any, peer: int) -> Task:
        """Begin to send a message to a member."""
        request = self.comm.Isend([buffer, self.MPI.BYTE], peer, _MESSAGE)
        return Task([request], "send", meeting=(self, (self._name, self.comm.rank, peer), [self.ranks[peer]]))

    def receive(self, buffer: Any, peer: int) -> Task:
        """Begin to fill a buffer with a member's next message."""
        request = self.comm.Irecv([buffer, self.MPI.BYTE], peer, _MESSAGE)
        meeting = self, (self._name, peer, self.comm.rank), [self.ranks[peer]]
        return Task([request], "recv", meeting=meeting, sizes=[len(buffer)])
