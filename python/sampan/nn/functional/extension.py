"""Masks and paths of sequences, and the routing of tokens to experts."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import sampan
from sampan import utils
from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan._tracing import convertible, differ, either
from sampan._types import dtype as DType
from sampan.nn.functional.input import _largest
from sampan.tensor._arguments import integer, integers, shape_of
from sampan.tensor._convert import to_tensor
from sampan.tensor.creation import _positions, diag_embed

if TYPE_CHECKING:
    from sampan._typing import DTypeLike, IntLike

__all__ = ["diag_embed", "gather_tree", "moe_permute", "moe_unpermute", "sequence_mask"]


def _choose_rows(condition: Tensor, chosen: Any, others: Any) -> Any:
    """Do `where` on nested states, with a condition that covers their leading axes."""

    def choose(x: Tensor, y: Tensor) -> Tensor:
        return ops.where(ops.reshape(condition, [*condition.shape, *[1] * (x.ndim - condition.ndim)]), x, y)

    pairs = map(choose, utils.flatten(chosen), utils.flatten(others))
    return utils.pack_sequence_as(others, list(pairs))


def sequence_mask(
    x: Tensor, maxlen: IntLike | None = None, dtype: DTypeLike = "int64", name: str | None = None
) -> Tensor:
    """Turn each length in `x` into a row of that many ones, followed by zeros up to `maxlen` or the greatest length."""
    count = -1 if maxlen is None else integer(maxlen)
    count = either(count < 0, lambda: _largest(x, 0), lambda: count)
    lengths = x.astype(DType.FLOAT64 if x.is_floating_point() else DType.INT64)
    return (ops.arange(0, count, 1, lengths.dtype) < ops.unsqueeze(lengths, [-1])).astype(dtype)


@convertible
def _paths(parents: Tensor) -> Tensor:
    """Return the beam that each of the last ones was at each time."""
    beams = [ops.broadcast_to(_positions(parents.shape[2]), parents.shape[1:])]
    for time in range(parents.shape[0] - 1, 0, -1):
        beams.append(ops.cast(ops.take_along_axis(parents[time], beams[-1], 1), DType.INT64))
    return sampan.stack(beams[::-1])


def gather_tree(ids: Tensor, parents: Tensor) -> Tensor:
    """Follow each beam back through `parents`, and return the ids on its path. All are `[time, batch, beam]`."""
    if len(shape := shape_of(ids)) != 3 or differ(shape, shape_of(parents)):
        raise invalid(f"needs two tensors of one shape with 3 axes, but has {list(shape)} and {list(parents.shape)}")
    return either(ids._count == 0, lambda: ops.assign(ids), lambda: ops.take_along_axis(ids, _paths(parents), 2))


def _rows_or_zeros(x: Tensor, rows: Tensor) -> Tensor:
    """Pick rows of `x`, where the row -1 is zeros."""
    return ops.index_get(ops.concat([x, ops.full([1, *x.shape[1:]], 0, x.dtype)], 0), [rows], 0)


def moe_permute(
    hidden_states: Tensor,
    scale: Tensor | None,
    expert_routemap_topk: Tensor,
    expert_prob_topk: Tensor,
    num_experts: int,
    tokens_per_expert: Sequence[int],
    padding_alignment: int,
    do_gather: bool = True,
    using_ue8m0_scale: bool = False,
    return_expert_indices: bool = False,
    override_buffer_size: int = -1,
    name: str | None = None,
) -> tuple[Tensor | None, ...]:
    """Copy each token to the block of each of its experts. Blocks are padded to a multiple of `padding_alignment`.

    Return the blocks, the row that each token has with each expert or -1, and each row's probability and scale.
    """
    if override_buffer_size != -1:
        raise invalid("override_buffer_size is not supported", NotImplementedError)
    routed = ops.unsqueeze(ops.cast(expert_routemap_topk, DType.INT64), [2]) == _positions(num_experts)
    taken = ops.cast(ops.any(routed, [1], False), DType.INT64)
    if differ(found := ops.sum(taken, [0], False).tolist(), counts := integers(tokens_per_expert)):
        raise invalid(f"tokens_per_expert is {tokens_per_expert}, but the routes give {found}")
    if padding_alignment < 1:
        raise invalid(f"padding_alignment must be positive, but is {padding_alignment}")
    *starts, total = itertools.accumulate((count + -count % padding_alignment for count in counts), initial=0)
    rows = (ops.cumsum(taken, 0) + to_tensor(starts)) * taken - 1

    def spread(values: Tensor, padding: int) -> Tensor:
        # What is not routed lands in a last row, which is dropped.
        return ops.index_put(ops.full([total + 1], padding, values.dtype), values, [rows], 0, "assign")[:-1]

    tokens = spread(ops.unsqueeze(_positions(taken.shape[0]), [1]), -1)
    probabilities = ops.sum(ops.unsqueeze(expert_prob_topk, [2]) * ops.cast(routed, expert_prob_topk.dtype), [1], False)
    results = (
        _rows_or_zeros(hidden_states, tokens) if do_gather else None,
        ops.cast(rows, DType.INT32),
        ops.unsqueeze(spread(probabilities, 0), [1]),
        _rows_or_zeros(scale, tokens) if do_gather and scale is not None else None,
    )
    return (*results, spread(ops.cast(_positions(num_experts), DType.INT32), -1)) if return_expert_indices else results


def moe_unpermute(
    hidden_states_unzipped: Tensor,
    zipped_expertwise_rowmap: Tensor,
    expert_routemap_topk: Tensor,
    token_prob_unzipped: Tensor,
    total_zipped_tokens: int,
    num_experts: int,
    using_mix_precision: bool = True,
    using_weighted_combine: bool = False,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """Undo `moe_permute`: return the sum of each token's rows, and the probabilities of its routes."""
    if differ(shape := shape_of(zipped_expertwise_rowmap), [total_zipped_tokens, num_experts]):
        raise invalid(f"the row map has shape {list(shape)}, and must have {[total_zipped_tokens, num_experts]}")
    unrouted = ops.full([total_zipped_tokens, 1], -1, zipped_expertwise_rowmap.dtype)
    rows = ops.take_along_axis(ops.concat([zipped_expertwise_rowmap, unrouted], 1), expert_routemap_topk, 1)
    probabilities = _rows_or_zeros(ops.flatten(token_prob_unzipped, 0, -1), rows)
    parts = _rows_or_zeros(hidden_states_unzipped, rows)
    if using_weighted_combine:
        parts = parts * ops.unsqueeze(probabilities, [2])
    # Sums are never narrower than float32, whatever `using_mix_precision` is.
    return ops.sum(parts, [1], False).astype(hidden_states_unzipped.dtype), probabilities
