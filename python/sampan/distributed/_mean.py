"""The mean of a bucket of gradients over the ranks, in place."""

from __future__ import annotations

from collections.abc import Callable

from sampan import _C
from sampan._C import Tensor, ops
from sampan._types import HALVES
from sampan.distributed._group import Group
from sampan.distributed._mpi import Channel, Task
from sampan.distributed._transfer import ReduceOp, Reduction, all_reducing, transfer

_LEAST_PART_BYTES = 2**16
_TILE_BYTES = 2**18  # It stays in the cache from its sum to its division.


def begin_mean(x: Tensor, group: Group, number: int) -> Callable[[], object]:
    """Begin, and return the function that waits. `number` tells apart those that are under way together."""
    channel = group._channel()
    is_plain = x.dtype not in HALVES and x.is_contiguous()
    if channel.is_on_one_machine and is_plain and x._count * x.itemsize >= group.nranks * _LEAST_PART_BYTES:
        return _InParts(x, channel, number).wait
    reduction = Reduction(ReduceOp.AVG, x.dtype, group.nranks)
    return _urgent(transfer(group, all_reducing(reduction), targets=[x], reduction=reduction)).wait


def _urgent(task: Task) -> Task:
    task._is_urgent = True
    return task


class _InParts:
    """Each rank averages one part, and then sends it to the others.

    Within a machine the cost is that of passes over memory. MPI's all-reduce makes more of them, through buffers that
    it allocates anew each time, and leaves the whole sum to be divided.
    """

    def __init__(self, x: Tensor, channel: Channel, number: int) -> None:
        self.channel, self.lane, count, flat = channel, 2 * number + 1, len(channel.ranks), x.flatten()
        parts = {rank: flat[len(flat) * rank // count : len(flat) * (rank + 1) // count] for rank in range(count)}
        self.own = parts.pop(channel.comm.rank)
        self.others = {rank: _C.lend_bytes(part) for rank, part in parts.items()}
        self.terms = {rank: _C.room_like(self.own) for rank in parts}
        room = {rank: _C.lend_bytes(term) for rank, term in self.terms.items()}
        self.sharing = Task()
        self.collecting = _urgent(channel.trade("a gradient", self.others, room, lane=self.lane))._then(self._share)

    def _share(self) -> None:
        length = _TILE_BYTES * _C.num_threads() // self.own.itemsize
        for start in range(0, len(self.own), length):
            tile = self.own[start : start + length]
            for term in self.terms.values():
                ops.add_(tile, term[start : start + length])
            ops.scale_(tile, 1 / len(self.channel.ranks), 0)
        self.terms.clear()
        mean = dict.fromkeys(self.others, _C.lend_bytes(self.own))
        self.sharing = _urgent(self.channel.trade("a gradient", mean, self.others, lane=self.lane + 1))

    def wait(self) -> None:
        """Wait for both steps."""
        self.collecting.wait()
        self.sharing.wait()
        _C.count_write(self.own)
