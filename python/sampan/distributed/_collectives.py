"""Collectives and messages on tensors. `src` and `dst` are ranks in the job, whatever the group.

With `sync_op=False` a call only begins: its tensors must be left alone until the `wait` of the task that it returns.
"""

from __future__ import annotations

import functools
import inspect
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar, cast

from sampan._C import Tensor, ops
from sampan._errors import describe, invalid
from sampan._tracing import differ, hooks, is_tracing
from sampan._types import dtype_name
from sampan.distributed._group import Group, _get_global_group, get_rank
from sampan.distributed._mpi import Channel, Task, pending
from sampan.distributed._transfer import ReduceOp, Reduction, all_reducing, transfer, wait_for

__all__ = [
    "P2POp",
    "ReduceOp",
    "all_gather",
    "all_reduce",
    "alltoall",
    "alltoall_single",
    "barrier",
    "batch_isend_irecv",
    "broadcast",
    "gather",
    "irecv",
    "isend",
    "recv",
    "reduce",
    "reduce_scatter",
    "scatter",
    "send",
    "wait",
]

F = TypeVar("F", bound=Callable[..., Any])
Buffers = list[memoryview]
# A tensor for each member of a group: a list, or one tensor in which they are joined along the first axis.
Pieces = Tensor | Sequence[Tensor] | None


def for_members(function: F) -> F:
    """As in Paddle, let a process that is outside the `group` go on, with a warning."""
    position = list(inspect.signature(function).parameters).index("group")

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        group = args[position] if position < len(args) else kwargs.get("group")
        if group is not None and not isinstance(group, Group):
            raise invalid(f"{function.__name__}: expected a group, but got {describe(group)}", TypeError)
        if group is None or group.is_member():
            return function(*args, **kwargs)
        warnings.warn(f"{function.__name__}: rank {get_rank()} is not in the group {group.ranks}", stacklevel=2)
        return None

    return cast("F", call)


def member(name: str, group: Group, rank: int) -> int:
    """Return a rank's position in a group."""
    if rank not in group.ranks:
        raise invalid(f"{name}: the group has the ranks {group.ranks}, and no rank {rank!r}")
    return group.ranks.index(rank)


def _tensor(name: str, x: Any) -> Tensor:
    if not isinstance(x, Tensor):
        raise invalid(f"{name}: expected a tensor, but got {describe(x)}", TypeError)
    return x


def _step(name: str) -> Callable[[list[Tensor]], str]:
    return lambda tensors: f"{name} of {tensors[-1]._count} {dtype_name(tensors[-1].dtype)} elements"


def _cut(name: str, x: Tensor, rows: Sequence[int] | None, count: int) -> list[Tensor]:
    """Return views of `count` pieces of the first axis, which are equal unless `rows` is given."""
    if count == 1 and not rows:
        return [x]
    length = x.shape[0] if x.ndim else 1
    rows = list(rows) if rows else [length // count] * count
    if len(rows) != count or min(rows) < 0 or sum(rows) != length:
        raise invalid(f"{name}: {length} rows cannot be divided among {count} processes as {rows}")
    whole = x.detach()
    return [whole[sum(rows[:index]) : sum(rows[: index + 1])] for index in range(count)]


def _pieces(name: str, pieces: Pieces, group: Group, like: Tensor | None = None) -> list[Tensor]:
    """Return one tensor for each member. Each must have the size and the dtype of `like`."""
    if isinstance(pieces, Tensor):
        pieces = _cut(name, pieces, None, group.nranks)
    if not isinstance(pieces, Sequence) or len(pieces) != group.nranks:
        raise invalid(f"{name}: expected a list of {group.nranks} tensors, but got {describe(pieces)}")
    for piece in (_tensor(name, piece) for piece in pieces):
        if like is not None and (piece.dtype != like.dtype or differ([piece._count], [like._count])):
            found, wanted = (f"{dtype_name(x.dtype)} of shape {list(x.shape)}" for x in (piece, like))
            raise invalid(f"{name}: expected pieces like the tensor, which is {wanted}, but one is {found}")
    return list(pieces)


def _room(pieces: Pieces, likes: Sequence[Tensor]) -> Pieces:
    """Fill an empty list with new tensors."""
    if isinstance(pieces, list) and not pieces:
        pieces.extend(ops.full(like.shape, 0, like.dtype) for like in likes)
    return pieces


def _trade(
    name: str,
    group: Group,
    sent: Mapping[int, Tensor],
    received: Mapping[int, Tensor],
    step: Callable[[list[Tensor]], str],
    sync: bool,
) -> Task:
    """Send tensors to members, and fill others from members."""
    if group.nranks == 1:
        ops.copy_(received[0].detach(), sent[0].detach().reshape(received[0].shape))
        return Task()

    def begin(channel: Channel, read: Buffers, written: Buffers, after: Task | None) -> Task:
        return channel.trade(name, dict(zip(sent, read, strict=True)), dict(zip(received, written, strict=True)), after)

    return transfer(group, begin, list(sent.values()), list(received.values()), step, sync)


@for_members
def barrier(group: Group | None = None) -> None:
    """Wait until every process has come this far, and for the collectives that this one has begun."""
    if (group := group or _get_global_group()).nranks == 1:
        return
    if is_tracing():
        hooks.host(lambda: barrier(group))
        return
    for task in pending.copy():
        if task._is_collective:
            task.wait()
    group._channel().agree("barrier").wait()


@for_members
def wait(tensor: Tensor, group: Group | None = None, use_calc_stream: bool = True) -> None:
    """Wait for the collectives and the messages on `tensor` to end."""
    if not is_tracing():
        wait_for(_tensor("wait", tensor), messages_too=True)


@for_members
def all_reduce(tensor: Tensor, op: int = ReduceOp.SUM, group: Group | None = None, sync_op: bool = True) -> Task:
    """Replace `tensor` by the combination of every process's."""
    group = group or _get_global_group()
    reduction = Reduction(op, _tensor("all_reduce", tensor).dtype, group.nranks)
    if group.nranks == 1:
        return Task()
    step = _step(f"all_reduce ({reduction.name})")
    return transfer(group, all_reducing(reduction), (), [tensor], step, sync_op, reduction)


@for_members
def reduce(tensor: Tensor, dst: int, op: int = ReduceOp.SUM, group: Group | None = None, sync_op: bool = True) -> Task:
    """As `all_reduce`, but only in process `dst`."""
    group = group or _get_global_group()
    reduction, root = Reduction(op, _tensor("reduce", tensor).dtype, group.nranks), member("reduce", group, dst)
    if group.nranks == 1:
        return Task()

    def begin(channel: Channel, read: Buffers, written: Buffers, after: Task | None) -> Task:
        own = reduction.typed(channel, *read, *written)
        buffers = (channel.MPI.IN_PLACE, own) if written else (own, None)
        return Task([channel.comm.Ireduce(*buffers, reduction.op(channel), root)], after=after)

    sources, targets = ([], [tensor]) if group.rank == root else ([tensor], [])
    return transfer(group, begin, sources, targets, _step(f"reduce ({reduction.name}) to {dst}"), sync_op, reduction)


@for_members
def broadcast(tensor: Tensor, src: int, group: Group | None = None, sync_op: bool = True) -> Task:
    """Replace `tensor` by that of process `src`."""
    group = group or _get_global_group()
    tensor, root = _tensor("broadcast", tensor), member("broadcast", group, src)
    if group.nranks == 1:
        return Task()

    def begin(channel: Channel, read: Buffers, written: Buffers, after: Task | None) -> Task:
        return Task([channel.comm.Ibcast([*read, *written, channel.MPI.BYTE], root)], after=after)

    sources, targets = ([tensor], []) if group.rank == root else ([], [tensor])
    return transfer(group, begin, sources, targets, _step(f"broadcast from {src}"), sync_op)


@for_members
def all_gather(tensor_list: list[Tensor], tensor: Tensor, group: Group | None = None, sync_op: bool = True) -> Task:
    """Fill `tensor_list` with every process's `tensor`."""
    group = group or _get_global_group()
    own = [_tensor("all_gather", tensor)] * group.nranks
    received = _pieces("all_gather", _room(tensor_list, own), group, tensor)
    return _trade("all_gather", group, dict(enumerate(own)), dict(enumerate(received)), _step("all_gather"), sync_op)


@for_members
def gather(
    tensor: Tensor,
    gather_list: list[Tensor] | None = None,
    dst: int = 0,
    group: Group | None = None,
    sync_op: bool = True,
) -> Task:
    """As `all_gather`, but only in process `dst`."""
    group = group or _get_global_group()
    tensor, root, received = _tensor("gather", tensor), member("gather", group, dst), []
    if group.rank == root:
        room = _room([] if gather_list is None else gather_list, [tensor] * group.nranks)
        received = _pieces("gather", room, group, tensor)
    return _trade("gather", group, {root: tensor}, dict(enumerate(received)), _step(f"gather to {dst}"), sync_op)


@for_members
def scatter(
    tensor: Tensor,
    tensor_list: Sequence[Tensor] | None = None,
    src: int = 0,
    group: Group | None = None,
    sync_op: bool = True,
) -> Task:
    """Replace `tensor` by this process's item in the list of process `src`."""
    group = group or _get_global_group()
    tensor, root = _tensor("scatter", tensor), member("scatter", group, src)
    sent = _pieces("scatter", tensor_list, group, tensor) if group.rank == root else []
    return _trade("scatter", group, dict(enumerate(sent)), {root: tensor}, _step(f"scatter from {src}"), sync_op)


@for_members
def reduce_scatter(
    tensor: Tensor,
    tensor_list: Sequence[Tensor],
    op: int = ReduceOp.SUM,
    group: Group | None = None,
    sync_op: bool = True,
) -> Task:
    """Replace `tensor` by the combination of this process's item in every process's list."""
    group = group or _get_global_group()
    reduction = Reduction(op, _tensor("reduce_scatter", tensor).dtype, group.nranks)
    pieces = _pieces("reduce_scatter", tensor_list, group, tensor)
    if group.nranks == 1:
        return scatter(tensor, pieces, group.ranks[0], group)

    def begin(channel: Channel, read: Buffers, written: Buffers, after: Task | None) -> Task:
        # MPI's own form wants the pieces side by side.
        result, combine = reduction.typed(channel, *written), reduction.op(channel)
        typed = (reduction.typed(channel, piece) for piece in read)
        return Task([channel.comm.Ireduce(x, result, combine, root) for root, x in enumerate(typed)], after=after)

    return transfer(group, begin, pieces, [tensor], _step(f"reduce_scatter ({reduction.name})"), sync_op, reduction)


@for_members
def alltoall(
    out_tensor_list: list[Tensor], in_tensor_list: list[Tensor], group: Group | None = None, sync_op: bool = True
) -> Task:
    """Fill `out_tensor_list` with this process's item in every process's list."""
    group = group or _get_global_group()
    sent = _pieces("alltoall", in_tensor_list, group)
    received = _pieces("alltoall", _room(out_tensor_list, [sent[group.rank]] * group.nranks), group)
    if len(dtypes := sorted({dtype_name(x.dtype) for x in (*sent, *received)})) > 1:
        raise invalid(f"alltoall: the tensors must have one dtype, but have {dtypes}")
    step = f"alltoall of {dtypes[0]} elements"
    return _trade("alltoall", group, dict(enumerate(sent)), dict(enumerate(received)), lambda _: step, sync_op)


@for_members
def alltoall_single(
    out_tensor: Tensor,
    in_tensor: Tensor,
    in_split_sizes: Sequence[int] | None = None,
    out_split_sizes: Sequence[int] | None = None,
    group: Group | None = None,
    sync_op: bool = True,
) -> Task:
    """As `alltoall`, with the items joined along the first axis. The sizes count rows, and are equal by default."""
    name, group = "alltoall_single", group or _get_global_group()
    sent = _cut(name, _tensor(name, in_tensor), in_split_sizes, group.nranks)
    return alltoall(_cut(name, _tensor(name, out_tensor), out_split_sizes, group.nranks), sent, group, sync_op)


def peer(name: str, group: Group, rank: int) -> int:
    """Return the position in a group of a rank at the other end of a message."""
    if (position := member(name, group, rank)) == group.rank:
        raise invalid(f"{name}: rank {rank} is this process itself")
    return position


@for_members
def send(tensor: Tensor, dst: int = 0, group: Group | None = None, sync_op: bool = True) -> Task:
    """Send `tensor` to process `dst`. Messages between two processes arrive in order."""
    group = group or _get_global_group()
    to, sources = peer("send", group, dst), [_tensor("send", tensor)]
    return transfer(group, lambda channel, read, *_: channel.send(read[0], to), sources, sync=sync_op)


@for_members
def recv(tensor: Tensor, src: int = 0, group: Group | None = None, sync_op: bool = True) -> Task:
    """Replace `tensor` by the next one that process `src` sends."""
    group = group or _get_global_group()
    origin, targets = peer("recv", group, src), [_tensor("recv", tensor)]
    return transfer(group, lambda channel, _, to, __: channel.receive(to[0], origin), (), targets, sync=sync_op)


def isend(tensor: Tensor, dst: int, group: Group | None = None) -> Task:
    """Begin to `send`."""
    return send(tensor, dst, group, False)


def irecv(tensor: Tensor, src: int | None = None, group: Group | None = None) -> Task:
    """Begin to `recv`."""
    return recv(tensor, cast("int", src), group, False)


class P2POp:
    """A call of `isend` or `irecv`, for `batch_isend_irecv`."""

    def __init__(self, op: Callable[..., Task], tensor: Tensor, peer: int, group: Group | None = None) -> None:
        if op not in (isend, irecv):
            raise invalid(f"P2POp: op must be isend or irecv, not {describe(op)}", RuntimeError)
        self.op, self.tensor, self.peer, self.group = op, tensor, peer, group or _get_global_group()


def batch_isend_irecv(p2p_op_list: Sequence[P2POp]) -> list[Task]:
    """Begin several messages at once."""
    if not all(isinstance(each, P2POp) for each in p2p_op_list):
        raise invalid(f"batch_isend_irecv: expected a list of P2POp, but got {describe(p2p_op_list)}", RuntimeError)
    return [each.op(each.tensor, each.peer, each.group) for each in p2p_op_list]
