"""Masked softmaxes, and reductions over segments and the edges of graphs."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan._tracing import differ, either, fails
from sampan._types import FLOATS
from sampan.nn.functional.attention import _additive, _distances
from sampan.nn.functional.input import _largest
from sampan.tensor._arguments import integer, shape_of

if TYPE_CHECKING:
    from sampan._typing import IntLike

__all__ = [
    "graph_send_recv",
    "identity_loss",
    "segment_max",
    "segment_mean",
    "segment_min",
    "segment_sum",
    "softmax_mask_fuse",
    "softmax_mask_fuse_upper_triangle",
]


def softmax_mask_fuse(x: Tensor, mask: Tensor, name: str | None = None) -> Tensor:
    """Return the softmax of `x + mask` along the last axis."""
    return ops.softmax(x + mask.astype(x.dtype), -1)


def softmax_mask_fuse_upper_triangle(x: Tensor) -> Tensor:
    """Return the softmax of each row, leaving out what lies above the diagonal."""
    if len(shape := shape_of(x)) < 2:
        raise invalid(f"softmax_mask_fuse_upper_triangle: needs matrices, but the shape is {list(shape)}")
    return softmax_mask_fuse(x, _additive(_distances(shape[-2], shape[-1]) <= 0, x.dtype))


def identity_loss(x: Tensor, reduction: str | int = "none") -> Tensor:
    """Return the sum of `x`, its mean or itself, which `reduction` may also call 0, 1 and 2."""
    reductions = {"sum": x.sum, 0: x.sum, "mean": x.mean, 1: x.mean, "none": x.clone, 2: x.clone}
    if (reduce := reductions.get(reduction.lower() if isinstance(reduction, str) else reduction)) is None:
        raise invalid(f"identity_loss: reduction must be 'sum', 'mean' or 'none', not {reduction!r}")
    return reduce()


def _pool(rows: Tensor, targets: Tensor, count: int, how: str) -> Tensor:
    """Reduce the rows that have the same target. A target that has none gives zeros."""
    if differ(targets.shape, rows.shape[:1]) or fails(targets >= 0, "an index cannot be negative"):
        raise invalid(
            f"each of {len(rows)} rows needs one index from 0 up, but the indices are {targets.tolist()!r:.80}"
        )
    result = ops.full([count, *rows.shape[1:]], 0, rows.dtype)
    if how in ("max", "min"):
        # Start beyond every value, so that the start takes no share of the gradient.
        start = ops.index_put(result, rows.detach(), [targets], 0, "assign")
        if rows.dtype in FLOATS:
            beyond = ops.full((), float("-inf" if how == "max" else "inf"), rows.dtype)
            start = ops.index_put(result, beyond, [targets], 0, "assign")
        return ops.index_reduce(start, rows, [targets], 0, how)
    result = ops.index_put(result, rows, [targets], 0, "add")
    if how == "sum":
        return result
    counts = ops.full([count, *[1] * (rows.ndim - 1)], 0, rows.dtype)
    counts = ops.index_put(counts, ops.full((), 1, rows.dtype), [targets], 0, "add")
    return (result / counts.clip(1)).astype(rows.dtype)


def graph_send_recv(
    x: Tensor,
    src_index: Tensor,
    dst_index: Tensor,
    pool_type: str = "sum",
    out_size: IntLike | None = None,
    name: str | None = None,
) -> Tensor:
    """Send the row `src_index[i]` of `x` to the row `dst_index[i]` of the result, and reduce what each row gets."""
    if pool_type not in ("sum", "mean", "max", "min"):
        raise invalid(f"graph_send_recv: pool_type must be 'sum', 'mean', 'max' or 'min', not {pool_type!r}")
    count = 0 if out_size is None else integer(out_size)
    rows = either(count > 0, lambda: count, lambda: x.shape[0])
    return _pool(ops.index_get(x, [src_index.flatten()], 0), dst_index.flatten(), rows, pool_type)


def _segments(how: str) -> Callable[..., Tensor]:
    def reduce(data: Tensor, segment_ids: Tensor, name: str | None = None) -> Tensor:
        return _pool(data, segment_ids, _largest(segment_ids, -1) + 1, how)

    reduce.__name__ = reduce.__qualname__ = f"segment_{how}"
    reduce.__doc__ = f"Return the {how} of the rows of `data` that have each id."
    return reduce


segment_sum, segment_mean, segment_max, segment_min = map(_segments, ("sum", "mean", "max", "min"))
