"""A Transformer's layer, with the parameters as Paddle's fused kernels want them."""

from __future__ import annotations

from typing import Any

from sampan._C import Tensor
from sampan._errors import invalid
from sampan.distributed._group import require_one
from sampan.incubate.nn._blocks import fused_feedforward, fused_multi_head_attention
from sampan.incubate.nn.functional import fused_bias_dropout_residual_layer_norm
from sampan.nn.initializer import Constant
from sampan.nn.layer.layers import Layer
from sampan.nn.layer.transformer import _check_positive, _convert_attention_mask, _convert_param_attr_to_list


class _Fused(Layer):
    _shown: str

    def _pair(self, shape: list[int], weight_attr: Any, bias_attr: Any, bias_shape: list[int]) -> tuple[Any, Any]:
        return self.create_parameter(shape, weight_attr), self.create_parameter(bias_shape, bias_attr, is_bias=True)

    def _norm(self, width: int, scale_attr: Any, bias_attr: Any, used: bool = True) -> tuple[Any, Any]:
        if not used:
            return None, None
        scale = self.create_parameter([width], scale_attr, default_initializer=Constant(1.0))
        return scale, self.create_parameter([width], bias_attr, is_bias=True)

    def extra_repr(self) -> str:
        """Show the options."""
        return ", ".join(f"{name.lstrip('_')}={getattr(self, name)}" for name in f"{self._shown} _dtype".split())


class FusedBiasDropoutResidualLayerNorm(_Fused):
    """`layer_norm(dropout(x + bias) + residual)`."""

    _shown = "embed_dim dropout_rate _epsilon"

    def __init__(
        self,
        embed_dim: int,
        dropout_rate: float = 0.5,
        weight_attr: Any = None,
        bias_attr: Any = None,
        epsilon: float = 1e-5,
        name: str | None = None,
    ) -> None:
        super().__init__()
        _check_positive(self, embed_dim=embed_dim)
        self.embed_dim, self.dropout_rate, self._epsilon, self.name = embed_dim, dropout_rate, epsilon, name
        self.linear_bias = self.create_parameter([embed_dim], bias_attr, is_bias=True)
        self.ln_scale, self.ln_bias = self._norm(embed_dim, weight_attr, bias_attr)

    def forward(self, x: Tensor, residual: Tensor) -> Tensor:
        """Return the normalized sum."""
        return fused_bias_dropout_residual_layer_norm(
            x, residual, self.linear_bias, self.ln_scale, self.ln_bias, self.dropout_rate, self._epsilon, self.training
        )


class FusedMultiHeadAttention(_Fused):
    """Self-attention, with its residual connection and its norm."""

    _shown = "embed_dim num_heads dropout_rate attn_dropout_rate _epsilon kdim vdim normalize_before need_weights"

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout_rate: float = 0.5,
        attn_dropout_rate: float = 0.5,
        kdim: int | None = None,
        vdim: int | None = None,
        normalize_before: bool = False,
        need_weights: bool = False,
        qkv_weight_attr: Any = None,
        qkv_bias_attr: Any = None,
        linear_weight_attr: Any = None,
        linear_bias_attr: Any = None,
        pre_ln_scale_attr: Any = None,
        pre_ln_bias_attr: Any = None,
        ln_scale_attr: Any = None,
        ln_bias_attr: Any = None,
        epsilon: float = 1e-5,
        nranks: int = 1,
        ring_id: int = -1,
        transpose_qkv_wb: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__()
        _check_positive(self, embed_dim=embed_dim, num_heads=num_heads)
        require_one(nranks, "nranks")
        if embed_dim % num_heads or need_weights or {kdim, vdim} - {None, embed_dim}:
            rule = "num_heads must divide embed_dim, kdim and vdim must equal it, and need_weights must be False"
            raise invalid(f"FusedMultiHeadAttention({embed_dim}, {num_heads}): {rule}", AssertionError)
        self.embed_dim, self.num_heads, self.head_dim = embed_dim, num_heads, embed_dim // num_heads
        self.dropout_rate, self.attn_dropout_rate, self._epsilon = dropout_rate, attn_dropout_rate, epsilon
        self.kdim, self.vdim, self.normalize_before, self.need_weights = kdim, vdim, normalize_before, need_weights
        self.transpose_qkv_wb, self.name = transpose_qkv_wb, name
        outputs = [3 * embed_dim] if transpose_qkv_wb else [3, num_heads, self.head_dim]
        shape = [embed_dim, *outputs] if transpose_qkv_wb else [*outputs, embed_dim]
        self.qkv_weight, self.qkv_bias = self._pair(shape, qkv_weight_attr, qkv_bias_attr, outputs)
        square = [embed_dim, embed_dim]
        self.linear_weight, self.linear_bias = self._pair(square, linear_weight_attr, linear_bias_attr, [embed_dim])
        self.pre_ln_scale, self.pre_ln_bias = self._norm(
            embed_dim, pre_ln_scale_attr, pre_ln_bias_attr, normalize_before
        )
        self.ln_scale, self.ln_bias = self._norm(embed_dim, ln_scale_attr, ln_bias_attr, not normalize_before)

    def forward(
        self,
        query: Tensor,
        key: Tensor | None = None,
        value: Tensor | None = None,
        attn_mask: Tensor | None = None,
        cache: Tensor | None = None,
    ) -> Any:
        """Let `query` attend to itself, and to the keys and values in `cache`."""
        if any(x is not None and x is not query for x in (key, value)):
            raise invalid("FusedMultiHeadAttention: key and value must be the query or None", NotImplementedError)
        norms = self.pre_ln_scale, self.pre_ln_bias, self.ln_scale, self.ln_bias, self._epsilon
        inputs = self.qkv_bias, self.linear_bias, cache, _convert_attention_mask(attn_mask, query.dtype)
        options = self.dropout_rate, self.attn_dropout_rate, self._epsilon, self.training
        return fused_multi_head_attention(
            *(query, self.qkv_weight, self.linear_weight, self.normalize_before, *norms, *inputs, *options),
            num_heads=self.num_heads,
            transpose_qkv_wb=self.transpose_qkv_wb,
        )


class FusedFeedForward(_Fused):
    """Two linear maps, with their residual connection and their norm."""

    _shown = "_d_model _dim_feedforward _dropout_rate _epsilon _activation _act_dropout_rate _normalize_before"

    def __init__(
        self,
        d_model: int,
        dim_feedforward: int,
        dropout_rate: float = 0.1,
        epsilon: float = 1e-5,
        activation: str = "relu",
        act_dropout_rate: float | None = None,
        normalize_before: bool = False,
        linear1_weight_attr: Any = None,
        linear1_bias_attr: Any = None,
        linear2_weight_attr: Any = None,
        linear2_bias_attr: Any = None,
        ln1_scale_attr: Any = None,
        ln1_bias_attr: Any = None,
        ln2_scale_attr: Any = None,
        ln2_bias_attr: Any = None,
        nranks: int = 1,
        ring_id: int = -1,
        name: str | None = None,
    ) -> None:
        super().__init__()
        _check_positive(self, d_model=d_model, dim_feedforward=dim_feedforward)
        require_one(nranks, "nranks")
        self._d_model, self._dim_feedforward, self._dropout_rate = d_model, dim_feedforward, dropout_rate
        self._act_dropout_rate = dropout_rate if act_dropout_rate is None else act_dropout_rate
        self._epsilon, self._activation, self._normalize_before, self.name = epsilon, activation, normalize_before, name
        up, down = [d_model, dim_feedforward], [dim_feedforward, d_model]
        self._linear1_weight, self._linear1_bias = self._pair(up, linear1_weight_attr, linear1_bias_attr, up[1:])
        self._linear2_weight, self._linear2_bias = self._pair(down, linear2_weight_attr, linear2_bias_attr, down[1:])
        self._ln1_scale, self._ln1_bias = self._norm(d_model, ln1_scale_attr, ln1_bias_attr, normalize_before)
        self._ln2_scale, self._ln2_bias = self._norm(d_model, ln2_scale_attr, ln2_bias_attr, not normalize_before)

    def forward(self, src: Tensor, cache: Any = None) -> Tensor:
        """Transform each position alone, which needs no cache."""
        maps = self._linear1_weight, self._linear2_weight, self._linear1_bias, self._linear2_bias
        norms = self._ln1_scale, self._ln1_bias, self._ln2_scale, self._ln2_bias
        rates, epsilons = (self._act_dropout_rate, self._dropout_rate), (self._epsilon, self._epsilon)
        options: Any = *rates, self._activation, *epsilons, self._normalize_before, self.training
        return fused_feedforward(src, *maps, *norms, *options)


class FusedTransformerEncoderLayer(Layer):
    """As `nn.TransformerEncoderLayer`, with other parameters."""

    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int,
        dropout_rate: float = 0.1,
        activation: str = "relu",
        attn_dropout_rate: float | None = None,
        act_dropout_rate: float | None = None,
        normalize_before: bool = False,
        weight_attr: Any = None,
        bias_attr: Any = None,
    ) -> None:
        super().__init__()
        weights, biases = _convert_param_attr_to_list(weight_attr, 2), _convert_param_attr_to_list(bias_attr, 2)
        first, second = zip(weights, biases, strict=True)
        rates = dropout_rate, dropout_rate if attn_dropout_rate is None else attn_dropout_rate
        self.normalize_before = normalize_before
        self.fused_attn = FusedMultiHeadAttention(
            d_model, nhead, *rates, None, None, normalize_before, False, *first * 4
        )
        self.ffn = FusedFeedForward(
            d_model, dim_feedforward, dropout_rate, 1e-5, activation, act_dropout_rate, normalize_before, *second * 2
        )

    def forward(self, src: Tensor, src_mask: Tensor | None = None, cache: Tensor | None = None) -> Any:
        """Return the result and, given a cache, the longer one."""
        attended = self.fused_attn(src, attn_mask=src_mask, cache=cache)
        return self.ffn(attended) if cache is None else (self.ffn(attended[0]), attended[1])
