"""Averages gradients over a group, a bucket at a time, while backward is still running."""

from __future__ import annotations

import functools
import itertools
import weakref
import zlib
from collections.abc import Callable, Iterable, Sequence
from typing import NoReturn

from sampan import _C
from sampan._C import Tensor, ops
from sampan._types import INEXACT
from sampan._types import dtype as DType
from sampan.device import _CPU
from sampan.distributed._group import Group
from sampan.distributed._mean import begin_mean
from sampan.distributed._mpi import Task, advance
from sampan.tensor.creation import zeros_like

# A gradient of this size is a bucket by itself, and is reduced where it lies: packing it would cost more than it saves.
_LARGE_BYTES = 2**19


def _bytes(x: Tensor) -> int:
    return x._count * x.itemsize


def divide(parameters: Iterable[Tensor], limit: float, last_limit: float) -> list[list[Tensor]]:
    """Put the trainable parameters in buckets, in the likely order of their gradients, which is from last to first."""
    buckets: list[list[Tensor]] = []
    filling: dict[tuple[DType, int], tuple[list[Tensor], float]] = {}
    for x in parameters:
        if x.stop_gradient or x.dtype not in INEXACT:
            continue
        if _bytes(x) >= _LARGE_BYTES:
            buckets.append([x])
            continue
        bucket, room = filling.get((x.dtype, x._device), ([], last_limit))
        if bucket and _bytes(x) > room:
            bucket, room = [], limit
        if not bucket:
            buckets.append(bucket)
        bucket.append(x)
        filling[x.dtype, x._device] = bucket, room - _bytes(x)
    return buckets[::-1]


class _Bucket:
    """One bucket's averaging, under way. A parameter that has no gradient here counts as zero."""

    def __init__(self, parameters: Sequence[Tensor], group: Group) -> None:
        self.parameters = parameters
        grads = [zeros_like(x) if x.grad is None else x.grad for x in parameters]
        self.buffer = grads[0] if len(grads) == 1 else ops.concat([grad.flatten() for grad in grads], 0)
        self.wait = begin_mean(self.buffer, group).wait

    def store(self, used: set[int]) -> None:
        """Wait, and give the mean to each parameter whose id is in `used`."""
        self.wait()
        is_packed = len(self.parameters) > 1
        means = ops.split(self.buffer, [x._count for x in self.parameters], 0) if is_packed else [self.buffer]
        for x, mean in zip(self.parameters, means, strict=True):
            if x.grad is None:
                x.grad = mean.reshape(x.shape) if id(x) in used else None
            elif is_packed:
                ops.copy_(x.grad, mean.reshape(x.shape))


class Round:
    """One averaging of all the gradients. Every rank begins the buckets in the same order."""

    def __init__(self, buckets: list[list[Tensor]], group: Group, buckets_group: Group) -> None:
        self.buckets, self.group, self.buckets_group = buckets, group, buckets_group
        self.bucket_of = {id(x): number for number, bucket in enumerate(buckets) for x in bucket}
        self.missing = [set(map(id, bucket)) for bucket in buckets]
        self.begun: list[_Bucket] = []
        # The buckets that got another gradient after they were begun, as they can from a nested pass.
        self.outdated = [False] * len(buckets)
        # A hook runs before its gradient is added to `.grad`, which is therefore ready only at the next hook.
        self.previous: int | None = None
        # NCCL's work waits in the GPU's one queue, so nothing is gained by beginning before the ranks have agreed to.
        self.is_on_gpu = any(x._device != _CPU for bucket in buckets for x in bucket)

    def expect(self, key: int) -> None:
        """Take note that the parameter with this id is about to get a gradient."""
        if self.is_on_gpu:
            return
        if self.previous in self.bucket_of:
            self.missing[self.bucket_of[self.previous]].discard(self.previous)
        self.previous = key
        while len(self.begun) < len(self.buckets) and not self.missing[len(self.begun)]:
            self._begin_next()
        if (number := self.bucket_of.get(key, len(self.buckets))) < len(self.begun):
            self.begun[number].wait()
            self.outdated[number] = True
        advance()

    def _begin_next(self) -> None:
        self.begun.append(_Bucket(self.buckets[len(self.begun)], self.buckets_group))

    def abandon(self) -> None:
        """Leave MPI the memory that it may still be using, and give the parameters copies."""
        for x in (x for bucket in self.begun for x in bucket.parameters):
            x.grad = x.grad

    def finish(self) -> None:
        """Begin the buckets that are left, and wait for all."""
        parameters = [x for bucket in self.buckets for x in bucket]
        # The ranks must have the same buckets, and have abandoned the same ones.
        earlier = self.buckets_group._channel().means_begun - len(self.begun)
        plan = earlier, self.is_on_gpu, [(x._count, x.itemsize) for x in parameters]
        channel = self.group._channel()
        agreement = channel.agree(f"the averaging of {len(parameters)} gradients ({zlib.crc32(repr(plan).encode()):x})")
        if self.is_on_gpu:
            agreement.wait()
        while len(self.begun) < len(self.buckets):
            self._begin_next()
        agreement.wait()
        flags = bytearray([*(x.grad is not None for x in parameters), *self.outdated])
        Task([channel.comm.Iallreduce(channel.MPI.IN_PLACE, flags, channel.MPI.BOR)]).wait()
        used = set(itertools.compress(map(id, parameters), flags))
        for bucket, is_outdated in zip(self.begun, flags[len(parameters) :], strict=True):
            bucket.wait()
            (_Bucket(bucket.parameters, self.buckets_group) if is_outdated else bucket).store(used)


class Reducer:
    """Hooks parameters, so that a backward pass which reaches any of them averages the gradients of all."""

    def __init__(self, parameters: Sequence[Tensor], group: Group, limit: float, last_limit: float) -> None:
        self.group, self.limits = group, (limit, last_limit)
        # Ranks that use different parameters begin buckets at different points among the group's other collectives.
        self.buckets_group = Group(group.id, group.ranks)
        self.buckets_group._channel()
        # Whether the latest forward pass asked for averaging, until a backward pass. Otherwise `is_paused` decides.
        self.is_wanted: bool | None = None
        self.is_paused = self.is_in_pass = False
        self.round: Round | None = None

        # A parameter that is wrapped again leaves its old reducer.
        for old in _reducers.values():
            for key in old.parameters.keys() & set(map(id, parameters)):
                del old.parameters[key]
                old.unhook.pop(key)()
        self.parameters: dict[int, Tensor] = {id(x): x for x in parameters if x.dtype in INEXACT}
        self.unhook: dict[int, Callable[[], bool]] = {
            key: _C.add_hook(x, functools.partial(self._hook, key)) for key, x in self.parameters.items()
        }
        _reducers[next(_serials)] = self

    def _hook(self, key: int, _: Tensor) -> None:
        if not self.is_in_pass:
            self.is_in_pass = True
            _C.after_backward(_end_pass)
            if not self.is_paused if self.is_wanted is None else self.is_wanted:
                self.round = Round(divide(self.parameters.values(), *self.limits), self.group, self.buckets_group)
        if self.round is not None:
            self.round.expect(key)

    def __reduce__(self) -> NoReturn:
        raise TypeError("a DataParallel cannot be copied or pickled; use the layer inside it, or its state_dict")


_serials = itertools.count()
_reducers: weakref.WeakValueDictionary[int, Reducer] = weakref.WeakValueDictionary()


def _end_pass(completed: bool) -> None:
    """Finish the reducers in the order of their making, which is the same in every rank."""
    rounds = [reducer.round for reducer in _reducers.values()]
    for reducer in _reducers.values():
        if reducer.is_in_pass:
            reducer.is_in_pass, reducer.is_wanted, reducer.round = False, None, None
    for each in filter(None, rounds):
        each.finish() if completed else each.abandon()
