"""Lends tensors' memory to MPI, in eager mode and in graphs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from sampan import _C
from sampan._C import Tensor, ops
from sampan._errors import describe, invalid
from sampan._tracing import hooks, is_tracing
from sampan._types import HALVES, INEXACT, dtype_name
from sampan._types import dtype as DType
from sampan.device import _CPU
from sampan.distributed._group import Group
from sampan.distributed._mpi import Channel, Task, pending

# It takes the buffers to read, those to write, and the task that must end first.
Begin = Callable[[Channel, list[memoryview], list[memoryview], Task | None], Task]


class ReduceOp:
    """The ways to combine the tensors of a group."""

    SUM, MAX, MIN, PROD, AVG = range(5)


_OPS = ["SUM", "MAX", "MIN", "PROD", "AVG"]
_LOGICAL = {"SUM": "LOR", "MAX": "LOR", "MIN": "LAND", "PROD": "LAND"}
_COMPLEX = {DType.COMPLEX64: "C_FLOAT_COMPLEX", DType.COMPLEX128: "C_DOUBLE_COMPLEX"}
_TYPES = {DType.BOOL: "C_BOOL", DType.FLOAT32: "FLOAT", DType.FLOAT64: "DOUBLE", **_COMPLEX}


class Reduction:
    """One of the `ReduceOp`s on one dtype, in MPI's terms."""

    def __init__(self, op: int, dtype: DType, count: int) -> None:
        if op not in range(len(_OPS)):
            raise invalid(f"expected a ReduceOp, but got {describe(op)}")
        self.name, self.count = _OPS[op], count
        undefined = ("MAX", "MIN") if dtype in _COMPLEX else ("AVG",) if dtype == DType.BOOL else ()
        if self.name in undefined and count > 1:
            raise invalid(f"ReduceOp.{self.name} has no meaning for {dtype_name(dtype)}")
        # MPI has no halves, and the sum on the way to a mean must not wrap.
        is_whole_mean = self.name == "AVG" and dtype not in INEXACT
        self.dtype = DType.FLOAT32 if dtype in HALVES else DType.INT64 if is_whole_mean else dtype

    def typed(self, channel: Channel, buffer: memoryview) -> list[Any]:
        """Return a buffer with the type of its elements."""
        return [buffer, getattr(channel.MPI, _TYPES.get(self.dtype) or f"{dtype_name(self.dtype).upper()}_T")]

    def op(self, channel: Channel) -> Any:
        """Return MPI's operation."""
        name = "SUM" if self.name == "AVG" else self.name
        return getattr(channel.MPI, _LOGICAL[name] if self.dtype == DType.BOOL else name)

    def finish(self, result: Tensor) -> None:
        """Do what MPI's operation has left undone."""
        if self.name == "AVG" and self.dtype in INEXACT:
            ops.scale_(result, 1 / self.count, 0)
        elif self.name == "AVG":
            ops.copy_(result, abs(result) // self.count * result.sign())


def _as(x: Tensor, dtype: DType) -> Tensor:
    return x if x.dtype == dtype else ops.cast(x, dtype)


def transfer(
    group: Group,
    begin: Begin,
    sources: Sequence[Tensor] = (),
    targets: Sequence[Tensor] = (),
    step: Callable[[list[Tensor]], str] | None = None,
    sync: bool = False,
    reduction: Reduction | None = None,
) -> Task:
    """Let `begin` read `sources` and update `targets`, where they lie unless they are strided, on a GPU or too narrow.

    For a collective, `step` says what the ranks must agree on, given all the tensors.
    """
    sources, targets = [x.detach() for x in sources], [x.detach() for x in targets]
    if is_tracing():

        def communicate(given: list[Tensor], old: list[Tensor]) -> list[Tensor]:
            new = [ops.assign(x) for x in old]
            transfer(group, begin, given, new, step, True, reduction)
            return new

        for target, result in zip(targets, hooks.host(communicate, sources, targets, like=targets), strict=True):
            ops.copy_(target, result)
        return Task()

    channel, tensors, agreement = group._channel(), [*sources, *targets], None
    if step is not None:
        for x in tensors:
            wait_for(x)
        agreement = channel.agree(step(tensors))
        if sync:
            agreement.wait()

    def plain(x: Tensor) -> Tensor:
        return ops.contiguous(_as(x if x._device == _CPU else x.cpu(), reduction.dtype if reduction else x.dtype))

    def store() -> None:
        for target, result in zip(targets, written, strict=True):
            _C.count_write(result)
            if reduction is not None:
                reduction.finish(result)
            if not result._shares_storage(target):
                ops.copy_(target, _as(result, target.dtype))

    written = [plain(x) for x in targets]
    # MPI may not read what it writes.
    read = [plain(ops.assign(x) if any(map(x._shares_storage, written)) else x) for x in sources]
    task = begin(channel, list(map(_C.lend_bytes, read)), list(map(_C.lend_bytes, written)), agreement)
    task._tensors, task._is_collective = tensors, step is not None
    task._then(store)
    if sync:
        task.wait()
    return task


def wait_for(x: Tensor, messages_too: bool = False) -> None:
    """Finish the collectives that are under way on the memory of `x`."""
    for task in pending.copy():
        if (messages_too or task._is_collective) and any(map(x._shares_storage, task._tensors)):
            task.wait()


def all_reducing(reduction: Reduction) -> Begin:
    """Return the start of a reduction in place, whose result every rank gets."""

    def begin(channel: Channel, _: list[memoryview], written: list[memoryview], after: Task | None) -> Task:
        buffer = reduction.typed(channel, *written)
        return Task([channel.comm.Iallreduce(channel.MPI.IN_PLACE, buffer, reduction.op(channel))], after=after)

    return begin
