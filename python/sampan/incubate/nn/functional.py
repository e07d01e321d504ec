"""Functions that Paddle fuses on GPUs."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sampan._C import Tensor, ops
from sampan._compat import attributes_of
from sampan._errors import invalid
from sampan._tracing import either
from sampan._types import dtype as DType
from sampan.nn import functional as F
from sampan.nn.functional import swiglu as swiglu
from sampan.nn.functional.attention import _attend_where, _distances, _shared
from sampan.nn.functional.extension import _positions
from sampan.nn.functional.norm import _over_last_axes
from sampan.tensor._arguments import axis_of, shape_of

__getattr__ = attributes_of(__name__)

_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "none": lambda x: x,
    "relu": F.relu,
    "gelu": F.gelu,
    "swiglu": swiglu,
    "geglu": lambda x: ops.multiply(F.gelu((halves := x.chunk(2, -1))[0]), halves[1]),
}


def _activated(op: str, x: Tensor, activation: str) -> Tensor:
    if activation not in _ACTIVATIONS:
        raise invalid(f"{op}: the activation must be one of {list(_ACTIVATIONS)}, not {activation!r}")
    return _ACTIVATIONS[activation](x)


def _plus(x: Tensor, y: Tensor | None) -> Tensor:
    return x if y is None else x + y.astype(x.dtype)


def _refuse_quantization(op: str, quant_scale: float, *tensors: Tensor | None) -> None:
    if quant_scale > 0 or any(tensor is not None for tensor in tensors):
        raise invalid(f"{op}: quantization is not supported", NotImplementedError)


def fused_matmul_bias(
    x: Tensor,
    y: Tensor,
    bias: Tensor | None = None,
    transpose_x: bool = False,
    transpose_y: bool = False,
    name: str | None = None,
) -> Tensor:
    """Return `x @ y + bias`."""
    return F.linear(x.mT if transpose_x else x, y.mT if transpose_y else y, bias)


def fused_linear(
    x: Tensor, weight: Tensor, bias: Tensor | None = None, transpose_weight: bool = False, name: str | None = None
) -> Tensor:
    """Return `x @ weight + bias`."""
    return fused_matmul_bias(x, weight, bias, False, transpose_weight)


def fused_linear_activation(
    x: Tensor, y: Tensor, bias: Tensor, trans_x: bool = False, trans_y: bool = False, activation: str | None = None
) -> Tensor:
    """Return `activation(x @ y + bias)`."""
    return _activated("fused_linear_activation", fused_matmul_bias(x, y, bias, trans_x, trans_y), activation or "none")


def fused_bias_act(
    x: Tensor,
    bias: Tensor | None = None,
    dequant_scales: Tensor | None = None,
    shift: Tensor | None = None,
    smooth: Tensor | None = None,
    act_method: str = "gelu",
    compute_dtype: str = "default",
    quant_scale: float = -1,
    quant_round_type: int = 0,
    quant_max_bound: float = 0,
    quant_min_bound: float = 0,
) -> Tensor:
    """Return `(activation(x + bias) + shift) * smooth`."""
    _refuse_quantization("fused_bias_act", quant_scale, dequant_scales)
    result = _plus(_activated("fused_bias_act", _plus(x, bias), act_method), shift)
    return result if smooth is None else result * smooth.astype(result.dtype)


def fused_dropout_add(
    x: Tensor, y: Tensor, p: float = 0.5, training: bool = True, mode: str = "upscale_in_train", name: str | None = None
) -> Tensor:
    """Return `dropout(x) + y`."""
    return F.dropout(x, p, training=training, mode=mode) + y


def fused_bias_dropout_residual_layer_norm(
    x: Tensor,
    residual: Tensor,
    bias: Tensor | None = None,
    ln_scale: Tensor | None = None,
    ln_bias: Tensor | None = None,
    dropout_rate: float = 0.5,
    ln_epsilon: float = 1e-5,
    training: bool = True,
    mode: str = "upscale_in_train",
    name: str | None = None,
) -> Tensor:
    """Return `layer_norm(dropout(x + bias) + residual)`."""
    total = fused_dropout_add(_plus(x, bias), residual, dropout_rate, training, mode)
    return F.layer_norm(total, total.shape[-1], ln_scale, ln_bias, ln_epsilon)


def fused_rms_norm(
    x: Tensor,
    norm_weight: Tensor,
    norm_bias: Tensor | None,
    epsilon: float,
    begin_norm_axis: int = 1,
    bias: Tensor | None = None,
    residual: Tensor | None = None,
    quant_scale: float = -1,
    quant_round_type: int = 0,
    quant_max_bound: float = 0,
    quant_min_bound: float = 0,
) -> tuple[Tensor, Tensor]:
    """Return the RMS norm of `x + bias + residual` over the axes from `begin_norm_axis` on, and that sum."""
    _refuse_quantization("fused_rms_norm", quant_scale)
    total = _plus(_plus(x, bias), residual)
    tail = total.shape[axis_of(begin_norm_axis, total.shape) :]
    return _over_last_axes(total, tail, norm_weight, norm_bias, epsilon, False), total


def fused_rms_norm_ext(
    x: Tensor, scale: Tensor, epsilon: float = 1e-5, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """Do `rms_norm` over the last axis."""
    return F.rms_norm(x, shape_of(x)[-1:], scale, epsilon)


def fused_layer_norm(
    x: Tensor,
    norm_weight: Tensor | None,
    norm_bias: Tensor | None,
    epsilon: float,
    residual_alpha: float = 1.0,
    begin_norm_axis: int = 1,
    bias: Tensor | None = None,
    residual: Tensor | None = None,
    quant_scale: float = -1,
    quant_round_type: int = 0,
    quant_max_bound: float = 0,
    quant_min_bound: float = 0,
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Return the layer norm of `x + bias + residual_alpha * residual`, that sum, and its means and variances.

    With neither `norm_weight` nor `norm_bias`, the first result is the sum too.
    """
    _refuse_quantization("fused_layer_norm", quant_scale)
    result = total = _plus(_plus(x, bias), None if residual is None else residual * residual_alpha)
    axis = axis_of(begin_norm_axis, total.shape)
    if norm_weight is not None or norm_bias is not None:
        result = F.layer_norm(total, total.shape[axis:], norm_weight, norm_bias, epsilon)
    rows = ops.flatten(total.detach(), axis, -1).astype(DType.FLOAT32)
    return result, total, rows.mean(-1).flatten(), rows.var(-1, False).flatten()


def fused_rotary_position_embedding(
    q: Tensor,
    k: Tensor | None = None,
    v: Tensor | None = None,
    sin: Tensor | None = None,
    cos: Tensor | None = None,
    position_ids: Tensor | None = None,
    use_neox_rotary_style: bool = True,
    time_major: bool = False,
    rotary_emb_base: float = 10000.0,
) -> tuple[Any, ...]:
    """Turn pairs of features of each of `[batch, length, heads, width]` by angles that grow with the position.

    With `use_neox_rotary_style` a pair is two neighbours; otherwise it is one feature from each half.
    """
    if len(shape := shape_of(q)) != 4 or shape[3] % 2 or (sin is None) != (cos is None):
        rule = "needs 4 axes, the last of even length, and both sin and cos or neither"
        raise invalid(f"fused_rotary_position_embedding: {rule}; the shape is {list(shape)}")
    half, pair_axis = shape[3] // 2, -1 if use_neox_rotary_style else -2
    positions = _positions(shape[0 if time_major else 1])[None] if position_ids is None else position_ids
    positions = ops.unsqueeze(positions.t() if time_major else positions, [2])

    def looked_up(table: Tensor) -> Tensor:
        return either(
            table.ndim == 4 and position_ids is None and table.shape[0] > 1,
            lambda: table.transpose([1, 0, 2, 3]) if time_major else table,
            lambda: ops.index_get(table.reshape([-1, table.shape[-1]]), [positions], 0),
        )

    if sin is None or cos is None:
        wide = DType.FLOAT64 if q.dtype is DType.FLOAT64 else DType.FLOAT32
        rates = rotary_emb_base ** (ops.arange(0, half, 1, wide) / -half)
        angles = positions[..., None].astype(wide) * ops.stack([rates, rates], pair_axis).flatten()
        sin, cos = angles.sin(), angles.cos()
    else:
        sin, cos = looked_up(sin), looked_up(cos)

    def turned(x: Tensor) -> Tensor:
        pairs = ops.reshape(x, [*x.shape[:3], *((half, 2) if use_neox_rotary_style else (2, half))])
        first, second = ops.unbind(pairs, pair_axis)
        return (x * cos + ops.flatten(ops.stack([-second, first], pair_axis), 3, 4) * sin).astype(x.dtype)

    return tuple(None if x is None else turned(x) for x in (q, k, v))


def variable_length_memory_efficient_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    seq_lens: Tensor,
    kv_seq_lens: Tensor,
    mask: Tensor | None = None,
    scale: float | None = None,
    causal: bool = False,
    pre_cache_length: int = 0,
) -> Tensor:
    """Attend over `[batch, heads, length, width]` within each sequence's lengths. The padding gives zeros."""
    _, heads, queries, _ = shape_of(query)
    keys = key.shape[2]
    rows = F.sequence_mask(seq_lens.reshape([-1, 1]), queries, "bool")
    columns = F.sequence_mask(kv_seq_lens.reshape([-1, 1]) + pre_cache_length, keys, "bool")
    allowed = rows[..., None] & columns[:, :, None]
    if causal:
        allowed = allowed & (_distances(queries, keys) <= pre_cache_length)
    mask = None if mask is None else mask[..., :queries, :keys]
    return _attend_where(allowed, query, _shared(key, heads), _shared(value, heads), mask, scale)[0]
