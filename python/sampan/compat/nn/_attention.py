"""Attention with PyTorch's parameters and masks."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from sampan import nn
from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan._types import dtype as DType
from sampan.compat.nn._layers import Linear
from sampan.compat.nn.functional import linear, pad
from sampan.nn.functional.attention import _attend, _distances, _swapped
from sampan.nn.initializer import XavierNormal
from sampan.tensor._arguments import shape_of
from sampan.tensor.attribute import finfo

if TYPE_CHECKING:
    from sampan._typing import DTypeLike, PlaceLike


def _penalties(mask: Tensor, dtype: DType) -> Tensor:
    """Return what a mask adds to the scores. True forbids a pair, but finitely, so that no row becomes NaN."""
    return mask.astype(dtype) * (finfo(dtype).min / 2) if mask.dtype is DType.BOOL else mask.astype(dtype)


class MultiheadAttention(nn.Layer):
    """Attends with several heads over `[length, batch, width]`, or with `batch_first` `[batch, length, width]`.

    `add_bias_kv` appends a learnt key and value to every sequence, and `add_zero_attn` a pair of zeros.
    """

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        add_bias_kv: bool = False,
        add_zero_attn: bool = False,
        kdim: int | None = None,
        vdim: int | None = None,
        batch_first: bool = False,
        device: PlaceLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        def parameter(wanted: bool, *shape: int, initializer: Any = None) -> Any:
            return self.create_parameter(shape, None if wanted else False, dtype, len(shape) == 1, initializer, device)

        super().__init__()
        if num_heads < 1 or embed_dim % num_heads:
            raise invalid(f"a width of {embed_dim} does not divide into {num_heads} heads", AssertionError)
        self.embed_dim, self.num_heads, self.head_dim = embed_dim, num_heads, embed_dim // num_heads
        self.kdim, self.vdim = (embed_dim if width is None else width for width in (kdim, vdim))
        self.dropout, self.batch_first = dropout, batch_first
        self.add_bias_kv, self.add_zero_attn = add_bias_kv, add_zero_attn
        self._qkv_same_embed_dim = packed = self.kdim == self.vdim == embed_dim
        self.in_proj_weight = parameter(packed, 3 * embed_dim, embed_dim)
        self.in_proj_bias = parameter(packed and bias, 3 * embed_dim)
        self.q_proj_weight, self.k_proj_weight, self.v_proj_weight = (
            parameter(not packed, embed_dim, width) for width in (embed_dim, self.kdim, self.vdim)
        )
        self.q_proj_bias, self.k_proj_bias, self.v_proj_bias = (
            parameter(bias and not packed, embed_dim) for _ in "qkv"
        )
        self.out_proj = Linear(embed_dim, embed_dim, bias, device, dtype)
        self.bias_k, self.bias_v = (parameter(add_bias_kv, 1, 1, embed_dim, initializer=XavierNormal()) for _ in "kv")

    def _projections(self) -> list[tuple[Any, Any]]:
        if not self._qkv_same_embed_dim:
            return [(getattr(self, f"{role}_proj_weight"), getattr(self, f"{role}_proj_bias")) for role in "qkv"]
        biases = [None] * 3 if self.in_proj_bias is None else self.in_proj_bias.chunk(3)
        return list(zip(self.in_proj_weight.chunk(3), biases, strict=True))

    def _extended(self, x: Tensor, bias: Tensor | None) -> Tensor:
        if bias is not None:
            x = ops.concat([x, ops.broadcast_to(bias, [x.shape[0], 1, self.embed_dim])], 1)
        return pad(x, [0, 0, 0, 1]) if self.add_zero_attn else x

    def forward(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        key_padding_mask: Tensor | None = None,
        need_weights: bool = True,
        attn_mask: Tensor | None = None,
        average_attn_weights: bool = True,
        is_causal: bool = False,
    ) -> tuple[Tensor, Tensor | None]:
        """Return the result and, if needed, the weights. True in a mask forbids a pair; a float adds to its score.

        `key_padding_mask` is `[batch, keys]`, and `attn_mask` `[queries, keys]` or `[batch * heads, queries, keys]`.
        `is_causal` stands for a causal `attn_mask` if there is none.
        """
        inputs = query, key, value
        if (ranks := {len(shape_of(x)) for x in inputs}) not in ({2}, {3}):
            raise invalid(f"query, key and value must all have 2 or 3 axes, not {[list(x.shape) for x in inputs]}")
        q, k, v = (
            linear(ops.unsqueeze(x, 0) if ranks == {2} else x if self.batch_first else _swapped(x), *projection)
            for x, projection in zip(inputs, self._projections(), strict=True)
        )
        batch, queries, keys = q.shape[0], q.shape[1], k.shape[1]

        if attn_mask is None and is_causal:
            attn_mask = _distances(queries, keys) > 0
        mask = None if attn_mask is None else _penalties(attn_mask, q.dtype)
        if mask is not None and mask.ndim == 3:
            mask = ops.reshape(mask, [batch, self.num_heads, queries, keys])
        if key_padding_mask is not None:
            padding = ops.reshape(_penalties(key_padding_mask, q.dtype), [batch, 1, 1, keys])
            mask = padding if mask is None else mask + padding
        k, v = self._extended(k, self.bias_k), self._extended(v, self.bias_v)
        if mask is not None and (added := (self.bias_k is not None) + bool(self.add_zero_attn)):
            mask = pad(mask, [0, added])

        q, k, v = (_swapped(ops.reshape(x, [*x.shape[:2], self.num_heads, self.head_dim])) for x in (q, k, v))
        heads, weights = _attend(q, k, v, mask, None, False, self.dropout if self.training else 0.0, need_weights)
        result = self.out_proj(ops.flatten(_swapped(heads), 2, 3))
        if weights is not None and average_attn_weights:
            weights = ops.mean(weights, 1, False)
        if ranks == {2}:
            return result[0], None if weights is None else weights[0]
        return result if self.batch_first else _swapped(result), weights
