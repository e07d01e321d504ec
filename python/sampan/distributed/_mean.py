"""The mean of a bucket of gradients over the ranks, in place."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from sampan import _C
from sampan._C import Tensor, ops
from sampan._types import HALVES
from sampan.device import _CPU
from sampan.device._runtime import get_device_properties
from sampan.distributed._group import Group
from sampan.distributed._mpi import Channel, Routine, Task
from sampan.distributed._transfer import ReduceOp, Reduction, all_reducing, transfer

_LEAST_PART_BYTES = 2**16


def begin_mean(x: Tensor, group: Group) -> Routine:
    """Begin. Any number may be under way together."""
    channel = group._channel()
    channel.means_begun += 1
    if x._device != _CPU and (link := _nccl_link(channel, x._device)) is not None:
        link.average(whole := ops.contiguous(x))
        if whole is not x:
            ops.copy_(x, whole)
        return Routine(iter([Task()]))
    is_plain = x._device == _CPU and x.dtype not in HALVES and x.is_contiguous()
    if channel.is_on_one_machine and is_plain and x._count * x.itemsize >= group.nranks * _LEAST_PART_BYTES:
        return Routine(_in_parts(x.flatten(), channel, 2 * channel.means_begun))
    reduction = Reduction(ReduceOp.AVG, x.dtype, group.nranks)
    return Routine(iter([transfer(group, all_reducing(reduction), targets=[x], reduction=reduction)]))


def _nccl_link(channel: Channel, device: int) -> Any:
    """Connect the ranks' GPUs, the first time. NCCL refuses ranks that share a GPU, so for them it gives None."""
    if device not in channel.gpu_links:
        comm, cuda = channel.comm, _C.cuda
        if len(set(comm.allgather(get_device_properties(device).uuid))) < comm.size:
            channel.gpu_links[device] = None
        else:
            key = comm.bcast(cuda.Communicator.make_id() if comm.rank == 0 else None)
            channel.gpu_links[device] = cuda.Communicator(key, comm.rank, comm.size, device)
    return channel.gpu_links[device]


def _in_parts(x: Tensor, channel: Channel, lane: int) -> Iterator[Task]:
    """Each rank averages one part, and then sends it to the others.

    Within a machine the cost is that of passes over memory. MPI's all-reduce makes more of them, through buffers that
    it allocates anew each time, and leaves the whole sum to be divided.
    """
    count = len(channel.ranks)
    parts = {rank: x[len(x) * rank // count : len(x) * (rank + 1) // count] for rank in range(count)}
    own = parts.pop(channel.comm.rank)
    others = {rank: _C.lend_bytes(part) for rank, part in parts.items()}
    terms = {rank: _C.room_like(own) for rank in others}
    yield channel.trade("a gradient", others, {rank: _C.lend_bytes(term) for rank, term in terms.items()}, lane=lane)
    for rank in others:
        ops.add_(own, terms.pop(rank))
    ops.scale_(own, 1 / count, 0)
    yield channel.trade("a gradient", dict.fromkeys(others, _C.lend_bytes(own)), others, lane=lane + 1)
    _C.count_write(x)
