"""Which ops view or write memory, and what a write does as a function of values."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sampan._C import Node, Tensor, ops
from sampan._export.rules.indexing import Selection, inverse, positions_in, put_at, setitem
from sampan._export.rules.shape import axis_of

# These give a view of a row-major tensor, and perhaps a copy of another.
MAY_COPY = frozenset({"as_strided", "contiguous", "flatten", "reshape"})
_RESHAPES = frozenset({"contiguous", "detach", "flatten", "reshape", "squeeze", "unsqueeze"})
_VIEWS = MAY_COPY | _RESHAPES | {"broadcast_to", "diagonal", "select", "slice", "transpose", "unbind"}


def is_view(node: Node) -> bool:
    """Tell whether a node's results may share its input's memory."""
    return node.name in _VIEWS or (node.name == "getitem" and len(node.inputs) == 1)


def keeps_order(node: Node) -> bool:
    """Tell whether a view of a row-major tensor is sure to be row-major."""
    if node.name == "getitem":
        return set(node.attrs["pattern"].rstrip(".")) <= set("i+")
    return node.name in _RESHAPES or (node.name in ("select", "unbind") and node.attrs["axis"] == 0 and not node.late)


def put(op: str, position: int, x: Tensor, part: Tensor, **attrs: Any) -> Any:
    """Return `x` with new contents for the view that is an op's result at some position."""
    if op in _RESHAPES:
        return ops.reshape(part, x.shape)
    if op == "transpose":
        return ops.transpose(part, inverse(attrs["order"]))
    if op == "getitem":
        return Selection(x.ndim, [], **attrs).put(x, part)
    if op in ("select", "slice", "unbind"):
        before = axis_of(attrs.pop("axis"), x.ndim)
        pattern = ":" * before + (":" if op == "slice" else "i")
        return Selection(x.ndim, [], pattern, [-(2**63)] * 3 * before + ([*attrs.values()] or [position])).put(x, part)
    return put_at(x, getattr(ops, op)(positions_in(x), *attrs.values()), part)


def out_of_place(op: str, *inputs: Tensor, **attrs: Any) -> Any:
    """Return what an op in place leaves in its first input."""
    arguments = (*inputs[:2], inputs[2:]) if op == "index_put" else inputs
    return getattr(ops, op)(*arguments, *attrs.values())


def _fitted(target: Tensor, value: Tensor) -> Tensor:
    return ops.broadcast_to(value.astype(target.dtype), target.shape)


WRITES: dict[str, Callable[..., Any]] = {
    "copy_": lambda target, source: _fitted(target, source.detach()),
    "overwrite": lambda target, result: result,
    "setitem": setitem,
    "write": _fitted,
}
