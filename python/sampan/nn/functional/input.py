"""From ids to vectors."""

from __future__ import annotations

import math

from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan._tracing import either, fails, is_symbolic, to_int
from sampan._types import INTEGERS, OutOfRangeError
from sampan._types import dtype as DType
from sampan.framework.mode import in_dynamic_mode
from sampan.tensor._arguments import integer
from sampan.tensor._define import aliases
from sampan.tensor.attribute import _tensor

__all__ = ["embedding", "embedding_renorm_", "one_hot"]


def _require_ids(ids: Tensor, count: int) -> None:
    """Refuse ids outside the range from 0 to `count - 1`. Indexing would count a negative one from the end."""
    if _tensor(ids).dtype not in INTEGERS:
        raise invalid(f"ids must be integers, not {ids.dtype}")
    if is_symbolic([ids, count]):
        wide = ids.astype(DType.INT64)
        fails((wide >= 0) & (wide < count), "an id is outside its range")
        return
    for extremum in (ops.min, ops.max) if ids._count else ():
        if not 0 <= (value := int(extremum(ids, (), False))) < count:
            raise invalid(f"{value} is outside the range from 0 to {count - 1}", OutOfRangeError)


def _largest(x: Tensor, floor: int) -> int:
    """Return the largest element as a whole number, or `floor` if that is more."""
    return to_int(
        ops.max(ops.pad(ops.flatten(x.detach().astype(DType.INT64), 0, -1), [0, 1], "constant", floor), [], False)
    )


def _padding_row(padding_idx: int | None, rows: int) -> int:
    if padding_idx is None:
        return -1
    if not -rows <= padding_idx < rows:
        raise invalid(f"padding_idx must be within [-{rows}, {rows}), but is {padding_idx}")
    return int(padding_idx) % rows


@aliases(x="input")
def one_hot(x: Tensor, num_classes: int | Tensor = -1, name: str | None = None) -> Tensor:
    """Add a last axis of float32 that is 1 at each id and 0 elsewhere. By default it ends at the largest id."""
    given = integer(num_classes)
    count = either(given == -1, lambda: to_int(ops.max(x, (), False)) + 1, lambda: given)
    _require_ids(x, count)
    zeros, one = ops.full([*x.shape, count], 0, DType.FLOAT32), ops.full((), 1, DType.FLOAT32)
    return ops.put_along_axis(zeros, one, ops.unsqueeze(x.astype(DType.INT64), [-1]), -1, "assign")


def embedding_renorm_(x: Tensor, weight: Tensor, max_norm: float, norm_type: float = 2.0) -> Tensor:
    """Shrink the rows `x` of `weight` in place, so that their norms are at most `max_norm`. Return `weight`."""
    table = weight.detach()
    rows = ops.embedding(table, x, -1)
    if norm_type == math.inf:
        norms = ops.max(abs(rows), [-1], True)
    else:
        norms = ops.sum(abs(rows) ** norm_type, [-1], True) ** (1 / norm_type)
    ops.index_put_(table, ops.where(norms > max_norm, rows * (max_norm / (norms + 1e-7)), rows), [x], 0, "assign")
    return weight


@aliases(x="input")
def embedding(
    x: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    sparse: bool = False,
    scale_grad_by_freq: bool = False,
    name: str | None = None,
) -> Tensor:
    """Look up the rows `x` of `weight`. The id `padding_idx` gives zeros and no gradient.

    `max_norm` first applies `embedding_renorm_`. `scale_grad_by_freq` divides a row's gradient by the times that it is
    looked up. The gradient is dense; `sparse` only makes Adam take the steps that Paddle's takes for a sparse one.
    """
    if sparse and scale_grad_by_freq:
        raise invalid("sparse and scale_grad_by_freq cannot be combined", AttributeError)
    if sparse and in_dynamic_mode():
        weight._is_sparse_table = True
    if max_norm:
        embedding_renorm_(x, weight, max_norm, norm_type)
    rows = ops.embedding(weight, x, -1 if padding_idx is None else _padding_row(padding_idx, weight.shape[0]))
    if not scale_grad_by_freq or rows.stop_gradient:
        return rows
    counts = ops.index_put(ops.full([weight.shape[0], 1], 0, DType.INT64), ops.full((), 1, DType.INT64), [x], 0, "add")
    divisor = ops.cast(counts[x], rows.dtype)
    # The term that is added is 0, and only carries the gradient.
    fixed = rows.detach()
    return ops.where(ops.isfinite(fixed), fixed + (rows - fixed) / divisor, rows)
