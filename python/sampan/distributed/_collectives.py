"""Collectives. In a group of one, each gives back what it was given."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any

from sampan import _C
from sampan._C import Tensor, ops
from sampan._errors import describe
from sampan.distributed._group import Group, get_rank

__all__ = [
    "ReduceOp",
    "all_gather",
    "all_gather_object",
    "all_reduce",
    "alltoall",
    "alltoall_single",
    "barrier",
    "broadcast",
    "broadcast_object_list",
    "gather",
    "reduce",
    "reduce_scatter",
    "scatter",
    "scatter_object_list",
    "wait",
]


class ReduceOp:
    """The ways to combine the tensors of a group."""

    SUM, MAX, MIN, PROD, AVG = range(5)


class Task:
    """A collective under way."""

    def is_completed(self) -> bool:
        """Return whether it has ended."""
        return True

    def wait(self) -> bool:
        """Wait for it to end."""
        return True


def _done(group: Group | None, root: int = 0, op: int = ReduceOp.SUM) -> Task:
    if root != get_rank(group):
        raise ValueError(f"(InvalidArgument) the group has only rank 0, and no rank {root}")
    if op not in range(5):
        raise ValueError(f"(InvalidArgument) expected a ReduceOp, but got {describe(op)}")
    return Task()


def _own(items: Tensor | Sequence[Any] | None) -> Any:
    if isinstance(items, Tensor):
        return items
    if items is None or len(items) != 1:
        raise ValueError(f"(InvalidArgument) a group of one needs a list of one item, but got {describe(items)}")
    return items[0]


def _receive(target: Tensor, pieces: Tensor | Sequence[Tensor] | None) -> None:
    _C.write(target.detach(), _own(pieces).detach().reshape(target.shape))


def _collect(targets: Tensor | list[Tensor], piece: Tensor) -> None:
    if isinstance(targets, Tensor) or targets:
        _receive(_own(targets), piece)
    else:
        targets.append(ops.assign(piece.detach()))


def barrier(group: Group | None = None) -> None:
    """Wait until every process has come this far."""
    _done(group)


def wait(tensor: Tensor, group: Group | None = None, use_calc_stream: bool = True) -> None:
    """Wait for the collectives on `tensor` to end."""
    _done(group)


def all_reduce(tensor: Tensor, op: int = ReduceOp.SUM, group: Group | None = None, sync_op: bool = True) -> Task:
    """Replace `tensor` by the combination of every process's."""
    return _done(group, op=op)


def reduce(tensor: Tensor, dst: int, op: int = ReduceOp.SUM, group: Group | None = None, sync_op: bool = True) -> Task:
    """As `all_reduce`, but only in process `dst`."""
    return _done(group, dst, op)


def broadcast(tensor: Tensor, src: int, group: Group | None = None, sync_op: bool = True) -> Task:
    """Replace `tensor` by that of process `src`."""
    return _done(group, src)


def broadcast_object_list(object_list: list[Any], src: int, group: Group | None = None) -> None:
    """As `broadcast`, for any objects."""
    _done(group, src)


def all_gather(tensor_list: list[Tensor], tensor: Tensor, group: Group | None = None, sync_op: bool = True) -> Task:
    """Fill `tensor_list` with every process's `tensor`."""
    return gather(tensor, tensor_list, 0, group)


def all_gather_object(object_list: list[Any], obj: Any, group: Group | None = None) -> None:
    """As `all_gather`, for any object."""
    _done(group)
    object_list[:] = [copy.deepcopy(obj)]


def gather(
    tensor: Tensor,
    gather_list: list[Tensor] | None = None,
    dst: int = 0,
    group: Group | None = None,
    sync_op: bool = True,
) -> Task:
    """As `all_gather`, but only in process `dst`."""
    task = _done(group, dst)
    _collect([] if gather_list is None else gather_list, tensor)
    return task


def scatter(
    tensor: Tensor,
    tensor_list: Sequence[Tensor] | None = None,
    src: int = 0,
    group: Group | None = None,
    sync_op: bool = True,
) -> Task:
    """Replace `tensor` by this process's item in the list of process `src`."""
    task = _done(group, src)
    _receive(tensor, tensor_list)
    return task


def scatter_object_list(
    out_object_list: list[Any], in_object_list: list[Any] | None = None, src: int = 0, group: Group | None = None
) -> None:
    """As `scatter`, for any objects."""
    _done(group, src)
    out_object_list[:] = [copy.deepcopy(_own(in_object_list))]


def reduce_scatter(
    tensor: Tensor,
    tensor_list: Sequence[Tensor],
    op: int = ReduceOp.SUM,
    group: Group | None = None,
    sync_op: bool = True,
) -> Task:
    """Replace `tensor` by the combination of this process's item in every process's list."""
    _done(group, op=op)
    return scatter(tensor, tensor_list)


def alltoall(
    out_tensor_list: list[Tensor], in_tensor_list: list[Tensor], group: Group | None = None, sync_op: bool = True
) -> Task:
    """Fill `out_tensor_list` with this process's item in every process's list."""
    return all_gather(out_tensor_list, _own(in_tensor_list), group)


def alltoall_single(
    out_tensor: Tensor,
    in_tensor: Tensor,
    in_split_sizes: Sequence[int] | None = None,
    out_split_sizes: Sequence[int] | None = None,
    group: Group | None = None,
    sync_op: bool = True,
) -> Task:
    """As `alltoall`, with the items joined along the first axis."""
    for sizes in (in_split_sizes, out_split_sizes):
        if sizes and list(sizes) != [len(in_tensor)]:
            raise ValueError(f"(InvalidArgument) a group of one cannot split {len(in_tensor)} rows into {list(sizes)}")
    return scatter(out_tensor, [in_tensor], 0, group)
