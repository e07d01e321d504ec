"""Attention under the names and layouts of FlashAttention: `[batch, length, heads, width]`, or sequences end to end."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator, Sequence

from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan._tracing import either, fails
from sampan._types import dtype as DType
from sampan.nn.functional.attention import (
    _additive,
    _attend,
    _attend_where,
    _distances,
    _heads_first,
    _scores,
    _shared,
    _swapped,
)
from sampan.nn.functional.attention import scaled_dot_product_attention as scaled_dot_product_attention
from sampan.tensor._arguments import integers, shape_of
from sampan.tensor.creation import _positions
from sampan.tensor.reduction import logsumexp

# Not `flash_attention`: in `nn.functional`, that name is this module.
__all__ = ["flash_attn_qkvpacked", "flash_attn_varlen_qkvpacked", "flashmask_attention", "sdp_kernel"]


@contextlib.contextmanager
def sdp_kernel(
    enable_math: bool = False, enable_flash: bool = True, enable_mem_efficient: bool = True
) -> Iterator[None]:
    """Do nothing: there is only one kernel for attention to choose."""
    yield


def _rate(dropout: float, training: bool, fixed_seed_offset: Tensor | None, rng_name: str) -> float:
    if training and dropout and (fixed_seed_offset is not None or rng_name):
        raise invalid("dropout cannot have a fixed_seed_offset or an rng_name", NotImplementedError)
    return dropout if training else 0.0


def _unpacked(qkv: Tensor, rank: int) -> tuple[Tensor, Tensor, Tensor]:
    if len(shape := shape_of(qkv)) != rank or shape[-3] < 3:
        raise invalid(f"qkv needs {rank} axes, and 3 or more parts along axis {rank - 3}, but has shape {list(shape)}")
    return ops.flatten(qkv[..., :-2, :, :], -3, -2), qkv[..., -2, :, :], qkv[..., -1, :, :]


def flash_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    dropout: float = 0.0,
    causal: bool = False,
    return_softmax: bool = False,
    *,
    fixed_seed_offset: Tensor | None = None,
    rng_name: str = "",
    training: bool = True,
    name: str | None = None,
    softmax_scale: float | None = None,
) -> tuple[Tensor, Tensor | None]:
    """Return the result of `scaled_dot_product_attention`, and its weights or None."""
    rate = _rate(dropout, training, fixed_seed_offset, rng_name)
    result, weights = _attend(*_heads_first(query, key, value), None, softmax_scale, causal, rate, return_softmax)
    return ops.contiguous(_swapped(result)), weights


def flash_attn_qkvpacked(
    qkv: Tensor,
    dropout: float = 0.0,
    causal: bool = False,
    return_softmax: bool = False,
    *,
    fixed_seed_offset: Tensor | None = None,
    rng_name: str = "",
    training: bool = True,
    name: str | None = None,
) -> tuple[Tensor, Tensor | None]:
    """Do `flash_attention` on `[batch, length, parts, heads, width]`, whose last two parts are the key and value."""
    rate = _rate(dropout, training, fixed_seed_offset, rng_name)
    return flash_attention(*_unpacked(qkv, 5), rate, causal, return_softmax)


def _spans(bounds: Tensor, total: int, pitch: int | None = None) -> list[slice]:
    """Locate sequences from their cumulative lengths. With `pitch`, each is padded to that length."""
    ends = integers(bounds)
    spans = [slice(start, stop) for start, stop in itertools.pairwise(ends)]
    if pitch is not None:
        spans = [slice(index * pitch, index * pitch + span.stop - span.start) for index, span in enumerate(spans)]
    edges = [0, *(edge for span in spans for edge in (span.start, span.stop)), total]
    if not spans or any(fails(a <= b, "the cumulative lengths must fit") for a, b in itertools.pairwise(edges)):
        raise invalid(f"the cumulative lengths {ends} do not fit {total} positions")
    return spans


def _attend_to_spans(
    qkv: Sequence[Tensor],
    rows: list[slice],
    columns: list[slice],
    scale: float,
    causal: bool,
    rate: float,
    return_softmax: bool,
) -> tuple[Tensor, None]:
    if return_softmax:
        raise invalid("return_softmax is not supported for sequences of several lengths", NotImplementedError)
    if len(rows) != len(columns):
        raise invalid(f"there are {len(rows)} sequences of queries, but {len(columns)} of keys")
    query, key, value = _heads_first(*qkv)
    result = ops.full([*qkv[0].shape[:-1], value.shape[-1]], 0, query.dtype)

    def attend(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        queries, keys = q.shape[1], k.shape[1]
        return either(
            causal and queries != keys,
            lambda: _attend_where(_distances(queries, keys) <= keys - queries, q, k, v, None, scale, rate)[0],
            lambda: _attend(q, k, v, None, scale, causal, rate)[0],
        )

    for row, column in zip(rows, columns, strict=True):
        result[row] = _swapped(attend(query[:, row], key[:, column], value[:, column]))
    return result, None


def flash_attn_unpadded(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    cu_seqlens_q: Tensor,
    cu_seqlens_k: Tensor,
    max_seqlen_q: int,
    max_seqlen_k: int,
    scale: float,
    dropout: float = 0.0,
    causal: bool = False,
    return_softmax: bool = False,
    fixed_seed_offset: Tensor | None = None,
    rng_name: str = "",
    training: bool = True,
    name: str | None = None,
) -> tuple[Tensor, None]:
    """Attend within each of the sequences that lie end to end in `[total, heads, width]`.

    With `causal`, the last query of a sequence is level with its last key.
    """
    rows, columns = _spans(cu_seqlens_q, query.shape[0]), _spans(cu_seqlens_k, key.shape[0])
    rate = _rate(dropout, training, fixed_seed_offset, rng_name)
    return _attend_to_spans((query, key, value), rows, columns, scale, causal, rate, return_softmax)


def flash_attn_varlen_qkvpacked(
    qkv: Tensor,
    cu_seqlens_q: Tensor,
    cu_seqlens_k: Tensor,
    max_seqlen_q: int,
    max_seqlen_k: int,
    scale: float,
    dropout: float = 0.0,
    causal: bool = False,
    return_softmax: bool = False,
    fixed_seed_offset: Tensor | None = None,
    rng_name: str = "",
    varlen_padded: bool = True,
    training: bool = True,
    name: str | None = None,
) -> tuple[Tensor, None]:
    """Do `flash_attn_unpadded` on packed parts. With `varlen_padded`, each sequence has the room of the longest."""
    parts = _unpacked(qkv, 4)
    rows = _spans(cu_seqlens_q, qkv.shape[0], max_seqlen_q if varlen_padded else None)
    columns = _spans(cu_seqlens_k, qkv.shape[0], max_seqlen_k if varlen_padded else None)
    rate = _rate(dropout, training, fixed_seed_offset, rng_name)
    return _attend_to_spans(parts, rows, columns, scale, causal, rate, return_softmax)


def _hidden_rows(indices: Tensor, queries: int, causal: bool) -> Tensor:
    """Expand the ranges of queries that each key is hidden from."""
    if len(shape := shape_of(indices)) != 4 or shape[3] not in ((1, 2) if causal else (2, 4)):
        raise invalid(f"startend_row_indices cannot have the shape {list(shape)} when causal is {causal}")
    row = ops.unsqueeze(_positions(queries), [1])
    reached = [row >= bound for bound in ops.unbind(ops.unsqueeze(indices.astype(DType.INT64), [2]), -1)]
    if causal:
        return reached[0] & ~reached[1] if reached[1:] else reached[0]
    return (reached[0] & ~reached[1]) | (reached[2] & ~reached[3]) if reached[2:] else reached[0] | ~reached[1]


def flashmask_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    startend_row_indices: Tensor | None = None,
    *,
    dropout: float = 0.0,
    causal: bool = False,
    window_size: int | tuple[int, int] | None = None,
    return_softmax_lse: bool = False,
    return_seed_offset: bool = False,
    fixed_seed_offset: Tensor | None = None,
    rng_name: str = "",
    training: bool = True,
    name: str | None = None,
    softmax_scale: float | None = None,
    block_mask: Tensor | None = None,
) -> Tensor | list[Tensor]:
    """Attend, with each key hidden from ranges of queries, or seen only within `window_size` before and after.

    The last axis of `startend_row_indices`, `[batch, heads, keys, n]`, holds `start` or `start, end` if `causal`.
    Otherwise it holds two such ranges, or just the start of one that runs to the end and the end of one from 0.
    """
    if return_seed_offset or block_mask is not None:
        raise invalid("return_seed_offset and block_mask are not supported", NotImplementedError)
    q, k, v = _heads_first(query, key, value)
    queries, keys = q.shape[-2], k.shape[-2]
    ahead = _distances(queries, keys) - (keys - queries)
    allowed = ahead <= (0 if causal else queries)
    if window_size is not None:
        before, after = (window_size, window_size) if isinstance(window_size, int) else window_size
        allowed = allowed & (ahead >= -before) & (ahead <= after)
    if startend_row_indices is not None:
        hidden = _hidden_rows(startend_row_indices, queries, causal)
        allowed = allowed & ~(hidden if (hidden.shape[1] == 1) is True else _shared(hidden, q.shape[1]))
    rate = _rate(dropout, training, fixed_seed_offset, rng_name)
    result = ops.contiguous(_swapped(_attend_where(allowed, q, k, v, None, softmax_scale, rate)[0]))
    if not return_softmax_lse:
        return result
    return [result, logsumexp(_scores(q, k, _additive(allowed, q.dtype), softmax_scale).astype(DType.FLOAT32), -1)]
