"""The two halves of a Transformer's layer, each with its dropouts, its residual connection and its norm."""

from __future__ import annotations

from typing import Any

from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan.incubate.nn.functional import _activated, _plus
from sampan.nn import functional as F
from sampan.nn.functional.attention import _attend, _scores


def _norm(x: Tensor, scale: Tensor | None, bias: Tensor | None, epsilon: float) -> Tensor:
    return F.layer_norm(x, x.shape[-1], scale, bias, epsilon)


def fused_feedforward(
    x: Tensor,
    linear1_weight: Tensor,
    linear2_weight: Tensor,
    linear1_bias: Tensor | None = None,
    linear2_bias: Tensor | None = None,
    ln1_scale: Tensor | None = None,
    ln1_bias: Tensor | None = None,
    ln2_scale: Tensor | None = None,
    ln2_bias: Tensor | None = None,
    dropout1_rate: float = 0.5,
    dropout2_rate: float = 0.5,
    activation: str = "relu",
    ln1_epsilon: float = 1e-5,
    ln2_epsilon: float = 1e-5,
    pre_layer_norm: bool = False,
    training: bool = True,
    mode: str = "upscale_in_train",
    ring_id: int = -1,
    add_residual: bool = True,
    name: str | None = None,
) -> Tensor:
    """Apply two linear maps. With `pre_layer_norm` the first norm comes before, and otherwise the second after."""
    y = _norm(x, ln1_scale, ln1_bias, ln1_epsilon) if pre_layer_norm else x
    y = _activated("fused_feedforward", F.linear(y, linear1_weight, linear1_bias), activation)
    y = F.linear(F.dropout(y, dropout1_rate, training=training, mode=mode), linear2_weight, linear2_bias)
    y = _plus(F.dropout(y, dropout2_rate, training=training, mode=mode), x if add_residual else None)
    return y if pre_layer_norm else _norm(y, ln2_scale, ln2_bias, ln2_epsilon)


def fused_multi_head_attention(
    x: Tensor,
    qkv_weight: Tensor,
    linear_weight: Tensor,
    pre_layer_norm: bool = False,
    pre_ln_scale: Tensor | None = None,
    pre_ln_bias: Tensor | None = None,
    ln_scale: Tensor | None = None,
    ln_bias: Tensor | None = None,
    pre_ln_epsilon: float = 1e-5,
    qkv_bias: Tensor | None = None,
    linear_bias: Tensor | None = None,
    cache_kv: Tensor | None = None,
    attn_mask: Tensor | None = None,
    dropout_rate: float = 0.5,
    attn_dropout_rate: float = 0.5,
    ln_epsilon: float = 1e-5,
    training: bool = True,
    mode: str = "upscale_in_train",
    ring_id: int = -1,
    add_residual: bool = True,
    num_heads: int = -1,
    transpose_qkv_wb: bool = False,
    name: str | None = None,
) -> Any:
    """Let `[batch, length, features]` attend to itself. Given `cache_kv`, return the longer cache too.

    `qkv_weight` is `[3, heads, width, features]`, or with `transpose_qkv_wb` `[features, 3 * features]`.
    """
    if x.ndim != 3 or qkv_weight.ndim != (2 if transpose_qkv_wb else 4) or (transpose_qkv_wb and num_heads < 1):
        shapes = f"x is {list(x.shape)}, qkv_weight {list(qkv_weight.shape)} and num_heads {num_heads}"
        raise invalid(f"fused_multi_head_attention: with transpose_qkv_wb={transpose_qkv_wb}, {shapes}")
    if not transpose_qkv_wb:
        num_heads, qkv_weight = qkv_weight.shape[1], qkv_weight.flatten(0, 2).t()
    y = _norm(x, pre_ln_scale, pre_ln_bias, pre_ln_epsilon) if pre_layer_norm else x
    y = F.linear(y, qkv_weight, None if qkv_bias is None else qkv_bias.flatten())
    projected = y.unflatten(2, [3, num_heads, y.shape[2] // (3 * num_heads)]).transpose([2, 0, 3, 1, 4])
    query, pair = projected[0], projected[1:] if cache_kv is None else ops.concat([cache_kv, projected[1:]], 3)
    if attn_dropout_rate and (training or mode != "upscale_in_train"):
        weights = ops.softmax(_scores(query, pair[0], attn_mask, None), -1)
        y = F.dropout(weights, attn_dropout_rate, training=training, mode=mode) @ pair[1]
    else:
        y = _attend(query, pair[0], pair[1], attn_mask)[0]
    y = F.linear(y.transpose([0, 2, 1, 3]).flatten(2), linear_weight, linear_bias)
    y = _plus(F.dropout(y, dropout_rate, training=training, mode=mode), x if add_residual else None)
    y = y if pre_layer_norm else _norm(y, ln_scale, ln_bias, ln_epsilon)
    return y if cache_kv is None else (y, pair)
