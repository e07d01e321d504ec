"""Scaled dot-product attention."""

from __future__ import annotations

import math

from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan._tracing import at_least, differ, either, fails, same_shape
from sampan._types import FLOATS
from sampan._types import dtype as DType
from sampan.nn import functional as F
from sampan.tensor._arguments import shape_of
from sampan.tensor.creation import _positions

__all__ = ["scaled_dot_product_attention", "sparse_attention"]

# The private functions here take `[..., heads, length, width]`.


def _additive(allowed: Tensor, dtype: DType) -> Tensor:
    return ops.where(allowed, ops.full((), 0, dtype), ops.full((), -math.inf, dtype))


def _distances(queries: int, keys: int) -> Tensor:
    """Return how far each key lies after each query."""
    return _positions(keys) - ops.unsqueeze(_positions(queries), [1])


def _scale(query: Tensor, scale: float | None) -> float:
    return at_least(query.shape[-1], 1) ** -0.5 if scale is None else scale


def _scores(query: Tensor, key: Tensor, mask: Tensor | None, scale: float | None, causal: bool = False) -> Tensor:
    scores = ops.matmul(query * _scale(query, scale), key, False, True)
    if causal:
        scores = scores + _additive(_distances(query.shape[-2], key.shape[-2]) <= 0, scores.dtype)
    return scores if mask is None else scores + mask


def _attend(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None = None,
    scale: float | None = None,
    causal: bool = False,
    dropout: float = 0.0,
    need_weights: bool = False,
) -> tuple[Tensor, Tensor | None]:
    """Return the result, and the weights if they are needed. `mask` is added to the scores."""

    def _in_steps() -> tuple[Tensor, Tensor | None]:
        weights = F.dropout(ops.softmax(_scores(query, key, mask, scale, causal), -1), dropout)
        return ops.matmul(weights, value, False, False), weights if need_weights else None

    def _at_once() -> tuple[Tensor, Tensor | None]:
        q, k, v = _swapped(query), _swapped(key), _swapped(value)
        return _swapped(ops.attention(q, k, v, mask, _scale(query, scale), causal)), None

    if dropout or need_weights:
        return _in_steps()
    # The fused op does not broadcast.
    heads = query.shape[:-2]
    alike = same_shape(heads, key.shape[:-2]) & same_shape(heads, value.shape[:-2])
    return either(alike, _at_once, _in_steps)


def _attend_where(
    allowed: Tensor,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None = None,
    scale: float | None = None,
    dropout: float = 0.0,
    need_weights: bool = False,
) -> tuple[Tensor, Tensor | None]:
    """As `_attend`, over the allowed pairs. A query that is allowed no key gives zeros."""
    sees = ops.any(allowed, [-1], True)
    bias = _additive(allowed | ~sees, query.dtype)
    bias = bias if mask is None else bias + mask.astype(query.dtype)
    result, weights = _attend(query, key, value, bias, scale, False, dropout, need_weights)
    kept = ops.cast(sees, result.dtype)
    return result * kept, None if weights is None else weights * kept


def _swapped(x: Tensor) -> Tensor:
    """Swap the axes of length and of heads."""
    return ops.transpose(x, (0, 2, 1, 3) if x.ndim == 4 else (1, 0, 2))


def _shared(x: Tensor, heads: int) -> Tensor:
    """Repeat each head of `x` for the run of query heads that shares it."""
    *batch, groups, length, width = x.shape
    if (groups == heads) is True:
        return x
    if fails((groups > 0) & (heads % at_least(groups, 1) == 0), "the heads of keys must divide those of queries"):
        raise invalid(f"{heads} heads of queries cannot share {groups} heads of keys or values", AssertionError)
    repeated = ops.broadcast_to(ops.unsqueeze(x, [-3]), [*batch, groups, heads // groups, length, width])
    return ops.reshape(repeated, [*batch, heads, length, width])


def _heads_first(query: Tensor, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    shapes = [list(shape_of(x)) for x in (query, key, value)]
    if {len(shape) for shape in shapes} not in ({3}, {4}):
        raise invalid(f"query, key and value must be [batch, length, heads, width] or lack the batch, not {shapes}")
    heads = shapes[0][-2]
    return _swapped(query), _shared(_swapped(key), heads), _shared(_swapped(value), heads)


def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    training: bool = True,
    backend: str | None = None,
    scale: float | None = None,
    enable_gqa: bool = True,
    name: str | None = None,
) -> Tensor:
    """Return `softmax(query @ key.T * scale) @ value` for each head of `[batch, length, heads, width]`.

    A bool `attn_mask` tells which pairs take part; a float one is added to the scores. `is_causal` takes its place.
    """
    q, k, v = _heads_first(query, key, value)
    if not enable_gqa and differ(heads := [x.shape[-2] for x in (query, key, value)], heads[:1] * 3):
        raise invalid(f"without enable_gqa the numbers of heads must be equal, not {sorted({*heads})}", AssertionError)
    mask = None if is_causal else attn_mask
    if mask is not None:
        if mask.dtype is not DType.BOOL and mask.dtype not in FLOATS:
            raise invalid(f"attn_mask must hold bools or floats, not {mask.dtype}", TypeError)
        mask = _additive(mask, q.dtype) if mask.dtype is DType.BOOL else mask.astype(q.dtype)
        if q.ndim == 3 and mask.ndim == 4:
            mask = ops.squeeze(mask, [0])
    return ops.contiguous(_swapped(_attend(q, k, v, mask, scale, is_causal, dropout_p if training else 0.0)[0]))


def sparse_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    sparse_csr_offset: Tensor,
    sparse_csr_columns: Tensor,
    key_padding_mask: Tensor | None = None,
    attn_mask: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """Attend over `[batch, heads, length, width]`, at the pairs that a CSR pattern lists and no mask has 0 for."""
    shape, offsets, columns = (list(shape_of(x)) for x in (query, sparse_csr_offset, sparse_csr_columns))
    if len(shape) != 4 or differ(offsets, [*shape[:2], shape[2] + 1]) or differ(columns[:-1], shape[:2]):
        raise invalid(f"offsets of shape {offsets} and columns of shape {columns} do not fit a query of shape {shape}")
    batch, heads, length, _ = shape
    keys, one = key.shape[-2], ops.full([batch, heads, length], 1, DType.INT64)
    ends = ops.full([batch, heads, columns[2] + 1], 0, DType.INT64)
    rows = ops.cumsum(ops.put_along_axis(ends, one, sparse_csr_offset[..., 1:], 2, "add"), 2)[..., :-1]
    # Columns after the last offset fall into an extra row.
    pairs = rows * keys + ops.cast(sparse_csr_columns, DType.INT64)
    pattern = ops.full([batch, heads, (length + 1) * keys], False, DType.BOOL)
    pattern = ops.put_along_axis(pattern, ops.full(columns, True, DType.BOOL), pairs, 2, "assign")
    allowed = ops.reshape(pattern, [batch, heads, length + 1, keys])[:, :, :-1]
    if key_padding_mask is not None:
        allowed = allowed & (key_padding_mask[:, None, None] != 0)
    if attn_mask is not None:
        allowed = allowed & (attn_mask != 0)
    return _attend_where(allowed, query, key, value)[0]
