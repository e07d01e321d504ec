"""Collectives and messages on any objects, which travel as pickles: the ranks of a job trust each other."""

from __future__ import annotations

import copy
import pickle
from collections.abc import Iterable, Mapping
from typing import Any

from sampan._errors import describe, invalid
from sampan._tracing import hooks, is_tracing
from sampan.distributed._collectives import for_members, member, peer
from sampan.distributed._group import Group, _get_global_group
from sampan.distributed._mpi import Channel

__all__ = ["all_gather_object", "broadcast_object_list", "recv_object_list", "scatter_object_list", "send_object_list"]

_LENGTH_BYTES = 8


def _length(data: bytes) -> bytes:
    return len(data).to_bytes(_LENGTH_BYTES, "little")


def _room(length: bytearray) -> bytearray:
    return bytearray(int.from_bytes(length, "little"))


def _channel(group: Group) -> Channel:
    if is_tracing():
        hooks.refuse("objects cannot be exchanged in a graph; exchange tensors, or do it outside")
    return group._channel()


def _trade(step: str, group: Group, sent: Mapping[int, Any], senders: Iterable[int]) -> list[Any]:
    """Send objects to members, and return those that `senders` send."""
    if group.nranks == 1:
        return [copy.deepcopy(sent[sender]) for sender in senders]
    channel = _channel(group)
    distinct = {key: pickle.dumps(item) for key, item in {id(item): item for item in sent.values()}.items()}
    pickles = {to: distinct[id(item)] for to, item in sent.items()}
    lengths = {sender: bytearray(_LENGTH_BYTES) for sender in senders}
    channel.agree(step).wait()
    channel.trade(step, {to: _length(data) for to, data in pickles.items()}, lengths).wait()
    received = {sender: _room(length) for sender, length in lengths.items()}
    channel.trade(step, pickles, received).wait()
    return [pickle.loads(data) for data in received.values()]


@for_members
def all_gather_object(object_list: list[Any], obj: Any, group: Group | None = None) -> None:
    """Add every process's `obj` to `object_list`, or put them in its place if it holds only None."""
    everyone = range((group := group or _get_global_group()).nranks)
    start = 0 if all(item is None for item in object_list) else len(object_list)
    object_list[start:] = _trade("all_gather_object", group, dict.fromkeys(everyone, obj), everyone)


def gathered(obj: Any, group: Group | None = None) -> list[Any]:
    """Return every process's `obj`."""
    every: list[Any] = []
    all_gather_object(every, obj, group)
    return every


@for_members
def broadcast_object_list(object_list: list[Any], src: int, group: Group | None = None) -> None:
    """Replace the items of `object_list` by those of process `src`."""
    group, step = group or _get_global_group(), f"broadcast_object_list from {src}"
    if (root := member("broadcast_object_list", group, src)) == group.rank:
        _trade(step, group, {to: object_list for to in range(group.nranks) if to != root}, ())
    else:
        (object_list[:],) = _trade(step, group, {}, [root])


@for_members
def scatter_object_list(
    out_object_list: list[Any], in_object_list: list[Any] | None = None, src: int = 0, group: Group | None = None
) -> None:
    """Leave in `out_object_list` only this process's item in the list of process `src`."""
    group, sent = group or _get_global_group(), {}
    if (root := member("scatter_object_list", group, src)) == group.rank:
        if in_object_list is None or len(in_object_list) != group.nranks:
            raise invalid(f"scatter_object_list: expected {group.nranks} objects, but got {describe(in_object_list)}")
        sent = dict(enumerate(in_object_list))
    out_object_list[:] = _trade(f"scatter_object_list from {src}", group, sent, [root])


def _other_end(name: str, group: Group, rank: int | None, position: int | None) -> int:
    if position is None:
        return peer(name, group, rank or 0)
    if rank is not None or position not in range(group.nranks):
        raise invalid(f"{name}: expected a rank in the job, or else one in the group, but got {rank} and {position}")
    return peer(name, group, group.ranks[position])


@for_members
def send_object_list(
    object_list: list[Any], dst: int | None = None, group: Group | None = None, dst_in_group: int | None = None
) -> None:
    """Send a list to process `dst`, or to the member `dst_in_group`."""
    group = group or _get_global_group()
    to, data = _other_end("send_object_list", group, dst, dst_in_group), pickle.dumps(list(object_list))
    for message in (_length(data), data):
        _channel(group).send(message, to).wait()


@for_members
def recv_object_list(
    object_list: list[Any], src: int | None = None, group: Group | None = None, src_in_group: int | None = None
) -> None:
    """Replace the items of `object_list` by those that process `src`, or the member `src_in_group`, sends."""
    group = group or _get_global_group()
    origin = _other_end("recv_object_list", group, src, src_in_group)
    _channel(group).receive(length := bytearray(_LENGTH_BYTES), origin).wait()
    _channel(group).receive(data := _room(length), origin).wait()
    object_list[:] = pickle.loads(data)
