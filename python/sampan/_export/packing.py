"""Gets empty tensors out of a branch or round a loop. Paddle would keep the old tensor in the place of one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from sampan import _C
from sampan._C import Tensor, ops
from sampan._export.expansion import emit, unknown
from sampan._export.program import Value
from sampan._graph.trace import Type
from sampan._types import dtype as DType

if TYPE_CHECKING:
    from sampan._export.lowering import Lowering


def _padded(x: Tensor) -> Tensor:
    return ops.concat([ops.reshape(x, [-1]), ops.full([1], 0, x.dtype)], 0)


class Packing:
    """Of some values, those that may be empty travel as their elements and one more. Their shapes come last."""

    def __init__(self, state: Lowering, plain: list[Type]) -> None:
        self._state, self.plain = state, plain
        self._positions: list[int] = []

    def include(self, *options: Sequence[Value]) -> bool:
        """Pack each value that may be empty in some of these cases. Return whether that is news."""
        found = {
            at
            for values in options
            for at, x in enumerate(values)
            if x.may_be_empty and not x.type.is_list and min(x.type.shape, default=1) <= 0
        }
        self._positions += (new := sorted(found - set(self._positions)))
        return bool(new)

    def types(self) -> list[Type]:
        """Describe what `pack` gives."""
        flat = [unknown(1, each.dtype) if at in self._positions else each for at, each in enumerate(self.plain)]
        return flat + [Type((len(self.plain[at].shape),), DType.INT64) for at in self._positions]

    def pack(self, values: Sequence[Value]) -> list[Value]:
        """Return what to hand over."""
        flat = [self._state.apply(_padded, x) if at in self._positions else x for at, x in enumerate(values)]
        return flat + [self._state.apply(_C.shape, values[at]) for at in self._positions]

    def unpack(self, packed: Sequence[Value]) -> list[Value]:
        """Undo `pack`."""
        values = list(packed[: len(self.plain)])
        for at, shape in zip(self._positions, packed[len(self.plain) :], strict=True):

            def restored(flat: Tensor, shape: Tensor, like: Type = self.plain[at]) -> Any:
                return emit("reshape", flat[:-1], shape, like=like)

            values[at] = self._state.apply(restored, values[at], shape)
        return values
