"""Multi-head attention and the Transformer."""

from __future__ import annotations

import copy
from collections import namedtuple
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan._types import FLOATS
from sampan.framework.dtype import _or_default
from sampan.framework.parameter import ParamAttr
from sampan.nn import functional as F
from sampan.nn.functional.attention import _additive, _attend, _distances, _swapped
from sampan.nn.layer.common import Dropout, Linear
from sampan.nn.layer.container import LayerList
from sampan.nn.layer.layers import Layer
from sampan.nn.layer.norm import LayerNorm
from sampan.tensor._arguments import integer

if TYPE_CHECKING:
    from sampan._typing import DTypeLike, IntLike

__all__ = [
    "MultiHeadAttention",
    "Transformer",
    "TransformerDecoder",
    "TransformerDecoderLayer",
    "TransformerEncoder",
    "TransformerEncoderLayer",
]


def _convert_param_attr_to_list(param_attr: Any, n: int) -> list[Any]:
    """Return a `ParamAttr`, or False, for each of `n` parts. Copies of a named one are numbered."""
    if isinstance(param_attr, (list, tuple)):
        if len(param_attr) != n:
            raise invalid(f"expected {n} parameter attributes, but got {len(param_attr)}", AssertionError)
        return ParamAttr._to_attr(param_attr)
    attrs = [copy.deepcopy(ParamAttr._to_attr(param_attr)) for _ in range(n)]
    for index, attr in enumerate(attrs):
        if attr and attr.name:
            attr.name += f"_{index}"
    return attrs


def _convert_attention_mask(attn_mask: Tensor | None, dtype: DTypeLike) -> Tensor | None:
    """Return a mask to add to the scores. One of bools or integers has 1 for what is seen, and 0 for what is not."""
    if attn_mask is None or attn_mask.dtype is dtype:
        return attn_mask
    converted = attn_mask.astype(dtype)
    return converted if attn_mask.dtype in FLOATS else (converted - 1.0) * 1e9


def _check_positive(layer: Layer, **sizes: int) -> None:
    for name, size in sizes.items():
        if size <= 0:
            raise invalid(f"{type(layer).__name__}: {name} must be positive, but is {size}", AssertionError)


# The keys and values of earlier steps, `[batch, heads, length, width]`. Each step adds its own.
Cache = namedtuple("Cache", "k v")
# Keys and values that are the same for all steps.
StaticCache = namedtuple("StaticCache", "k v")


class MultiHeadAttention(Layer):
    """Projects queries, keys and values of shape `[batch, length, width]`, and attends with each head."""

    Cache = Cache
    StaticCache = StaticCache

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        kdim: int | None = None,
        vdim: int | None = None,
        need_weights: bool = False,
        weight_attr: Any = None,
        bias_attr: Any = None,
    ) -> None:
        super().__init__()
        _check_positive(self, embed_dim=embed_dim, num_heads=num_heads)
        if embed_dim % num_heads:
            raise invalid(f"MultiHeadAttention: {num_heads} heads do not divide embed_dim {embed_dim}", AssertionError)
        self.embed_dim, self.num_heads, self.head_dim = embed_dim, num_heads, embed_dim // num_heads
        self.kdim = embed_dim if kdim is None else kdim
        self.vdim = embed_dim if vdim is None else vdim
        self.dropout, self.need_weights = dropout, need_weights
        self.q_proj, self.k_proj, self.v_proj, self.out_proj = (
            Linear(width, embed_dim, weight_attr, bias_attr) for width in (embed_dim, self.kdim, self.vdim, embed_dim)
        )

    def _into_heads(self, x: Tensor) -> Tensor:
        if len(shape := x.shape) != 3:
            raise invalid(f"MultiHeadAttention: inputs must have 3 axes, but one has {len(shape)}")
        return _swapped(ops.reshape(x, (shape[0], shape[1], self.num_heads, self.head_dim)))

    def compute_kv(self, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor]:
        """Project keys and values to `[batch, heads, length, width]`."""
        return self._into_heads(self.k_proj(key)), self._into_heads(self.v_proj(value))

    def gen_cache(self, key: Tensor, value: Any = None, type: Any = Cache) -> Any:
        """Return a `StaticCache` of the projections, or a `Cache` of `key` and `value`, empty if there is no value."""
        if type is self.StaticCache:
            return self.StaticCache(*self.compute_kv(key, value))
        if value is not None:
            return self.Cache(key, value)
        shape = [key.shape[0], self.num_heads, 0, self.head_dim]
        return self.Cache(ops.full(shape, 0, key.dtype), ops.full(shape, 0, key.dtype))

    def _prepare_qkv(self, query: Tensor, key: Tensor, value: Tensor, cache: Any = None) -> tuple[Any, ...]:
        q = self._into_heads(self.q_proj(query))
        k, v = cache if isinstance(cache, self.StaticCache) else self.compute_kv(key, value)
        if isinstance(cache, self.Cache):
            k, v = cache = self.Cache(ops.concat([cache.k, k], 2), ops.concat([cache.v, v], 2))
        return (q, k, v) if cache is None else (q, k, v, cache)

    def forward(
        self,
        query: Tensor,
        key: Tensor | None = None,
        value: Tensor | None = None,
        attn_mask: Tensor | None = None,
        cache: Any = None,
    ) -> Any:
        """Return the result, in a tuple with the weights if `need_weights` and the new cache if there is one.

        `key` and `value` default to `query`. A float mask is added to the scores; others have 0 for what is hidden.
        """
        key, value = query if key is None else key, query if value is None else value
        q, k, v, *caches = self._prepare_qkv(query, key, value, cache)
        mask, rate = _convert_attention_mask(attn_mask, q.dtype), self.dropout if self.training else 0.0
        heads, weights = _attend(q, k, v, mask, self.head_dim**-0.5, False, rate, self.need_weights)
        result = self.out_proj(ops.flatten(_swapped(heads), 2, 3))
        extras = [weights, *caches] if self.need_weights else caches
        return (result, *extras) if extras else result


class _Block(Layer):
    """Attentions and then a feed-forward network, each with its own norm, dropout and residual connection."""

    _ATTENTIONS: tuple[str, ...]

    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int,
        dropout: float = 0.1,
        activation: str = "relu",
        attn_dropout: float | None = None,
        act_dropout: float | None = None,
        normalize_before: bool = False,
        weight_attr: Any = None,
        bias_attr: Any = None,
        layer_norm_eps: float = 1e-5,
    ) -> None:
        config = {name: value for name, value in locals().items() if name not in ("self", "__class__")}
        super().__init__()
        _check_positive(self, d_model=d_model, nhead=nhead, dim_feedforward=dim_feedforward)
        self._config, self.normalize_before = config, normalize_before
        self.activation = getattr(F, activation)
        parts = len(self._ATTENTIONS) + 1
        weights, biases = _convert_param_attr_to_list(weight_attr, parts), _convert_param_attr_to_list(bias_attr, parts)
        rate = dropout if attn_dropout is None else attn_dropout
        for name, weight, bias in zip(self._ATTENTIONS, weights, biases, strict=False):
            setattr(self, name, MultiHeadAttention(d_model, nhead, rate, weight_attr=weight, bias_attr=bias))
        self.linear1 = Linear(d_model, dim_feedforward, weights[-1], biases[-1])
        self.dropout = Dropout(dropout if act_dropout is None else act_dropout)
        self.linear2 = Linear(dim_feedforward, d_model, weights[-1], biases[-1])
        for part in range(parts):
            setattr(self, f"norm{part + 1}", LayerNorm(d_model, layer_norm_eps))
        for part in range(parts):
            setattr(self, f"dropout{part + 1}", Dropout(dropout))

    def _attention(
        self, x: Tensor, attention: Layer, norm: Layer, dropout: Layer, memory: Tensor | None, mask: Any, cache: Any
    ) -> tuple[Tensor, Any]:
        query = norm(x) if self.normalize_before else x
        source = query if memory is None else memory
        result = attention(query, source, source, _convert_attention_mask(mask, x.dtype), cache)
        if isinstance(result, tuple):
            result, cache = result[0], result[-1]
        x = x + dropout(result)
        return x if self.normalize_before else norm(x), cache

    def _feed_forward(self, x: Tensor, norm: Layer, dropout: Layer) -> Tensor:
        hidden = self.activation(self.linear1(norm(x) if self.normalize_before else x))
        x = x + dropout(self.linear2(self.dropout(hidden)))
        return x if self.normalize_before else norm(x)


class TransformerEncoderLayer(_Block):
    """Self-attention and a feed-forward network. A list for `weight_attr` or `bias_attr` has an entry for each."""

    _ATTENTIONS = ("self_attn",)

    def forward(self, src: Tensor, src_mask: Tensor | None = None, cache: Any = None) -> Any:
        """Return the result, in a pair with the new cache if there is one."""
        x, new = self._attention(src, self.self_attn, self.norm1, self.dropout1, None, src_mask, cache)
        x = self._feed_forward(x, self.norm2, self.dropout2)
        return x if cache is None else (x, new)

    def gen_cache(self, src: Tensor) -> Cache:
        """Return an empty cache."""
        return self.self_attn.gen_cache(src, type=self.self_attn.Cache)


class TransformerDecoderLayer(_Block):
    """Self-attention, attention to a memory and a feed-forward network. Lists of attributes have an entry for each."""

    _ATTENTIONS = ("self_attn", "cross_attn")

    def forward(
        self,
        tgt: Tensor,
        memory: Tensor,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        cache: Any = None,
    ) -> Any:
        """Return the result, in a pair with the new cache if there is one."""
        own, static = (None, None) if cache is None else cache
        x, own = self._attention(tgt, self.self_attn, self.norm1, self.dropout1, None, tgt_mask, own)
        x, static = self._attention(x, self.cross_attn, self.norm2, self.dropout2, memory, memory_mask, static)
        x = self._feed_forward(x, self.norm3, self.dropout3)
        return x if cache is None else (x, (own, static))

    def gen_cache(self, memory: Tensor) -> tuple[Cache, StaticCache]:
        """Return an empty cache for self-attention, and the projections of `memory`."""
        own = self.self_attn.gen_cache(memory, type=self.self_attn.Cache)
        return own, self.cross_attn.gen_cache(memory, memory, type=self.cross_attn.StaticCache)


class _Stack(Layer):
    """A layer, followed by new ones with the same settings, and perhaps by a norm."""

    def __init__(self, first: Layer, num_layers: int, norm: Layer | None) -> None:
        super().__init__()
        self.layers = LayerList(type(first)(**first._config) if index else first for index in range(num_layers))
        self.num_layers, self.norm = num_layers, norm

    def _run(self, x: Tensor, cache: Any, call: Callable[[Layer, Tensor, Any], Any]) -> Any:
        caches = []
        for index, layer in enumerate(self.layers):
            if cache is None:
                x = call(layer, x, None)
            else:
                x, new = call(layer, x, cache[index])
                caches.append(new)
        x = x if self.norm is None else self.norm(x)
        return x if cache is None else (x, caches)


class TransformerEncoder(_Stack):
    """`num_layers` layers with the settings of `encoder_layer`, which is the first, and then `norm`."""

    def __init__(self, encoder_layer: Layer, num_layers: int, norm: Layer | None = None) -> None:
        super().__init__(encoder_layer, num_layers, norm)

    def forward(self, src: Tensor, src_mask: Tensor | None = None, cache: Any = None) -> Any:
        """Return the result, in a pair with the list of new caches if there are any."""
        mask = _convert_attention_mask(src_mask, src.dtype)
        return self._run(
            src, cache, lambda layer, x, old: layer(x, src_mask=mask, **({} if old is None else {"cache": old}))
        )

    def gen_cache(self, src: Tensor) -> list[Any]:
        """Return a cache for each layer."""
        return [layer.gen_cache(src) for layer in self.layers]


class TransformerDecoder(_Stack):
    """`num_layers` layers with the settings of `decoder_layer`, which is the first, and then `norm`."""

    def __init__(self, decoder_layer: Layer, num_layers: int, norm: Layer | None = None) -> None:
        super().__init__(decoder_layer, num_layers, norm)

    def forward(
        self,
        tgt: Tensor,
        memory: Tensor,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        cache: Any = None,
    ) -> Any:
        """Return the result, in a pair with the list of new caches if there are any."""
        own, cross = _convert_attention_mask(tgt_mask, tgt.dtype), _convert_attention_mask(memory_mask, tgt.dtype)
        return self._run(tgt, cache, lambda layer, x, old: layer(x, memory, tgt_mask=own, memory_mask=cross, cache=old))

    def gen_cache(self, memory: Tensor, do_zip: bool = False) -> list[Any]:
        """Return a pair of caches for each layer, or with `do_zip` all the first ones and all the second."""
        caches = [layer.gen_cache(memory) for layer in self.layers]
        return list(zip(*caches, strict=True)) if do_zip else caches


def _shared_out(attr: Any) -> tuple[Any, Any]:
    """Return the attributes for the encoder and the decoder, from those for the attentions and the network."""
    if not isinstance(attr, (list, tuple)):
        return attr, attr
    if not 1 <= len(attr) <= 3:
        raise invalid(f"Transformer: expected 1, 2 or 3 parameter attributes, but got {len(attr)}", AssertionError)
    return [attr[0], attr[-1]], [attr[0], attr[1 if len(attr) == 3 else 0], attr[-1]]


class Transformer(Layer):
    """An encoder and a decoder. Embeddings and the projection to a vocabulary are left to the caller."""

    def __init__(
        self,
        d_model: int = 512,
        nhead: int = 8,
        num_encoder_layers: int = 6,
        num_decoder_layers: int = 6,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: str = "relu",
        attn_dropout: float | None = None,
        act_dropout: float | None = None,
        normalize_before: bool = False,
        weight_attr: Any = None,
        bias_attr: Any = None,
        custom_encoder: Layer | None = None,
        custom_decoder: Layer | None = None,
    ) -> None:
        super().__init__()
        _check_positive(self, d_model=d_model, nhead=nhead, dim_feedforward=dim_feedforward)
        self.d_model, self.nhead = d_model, nhead
        settings = d_model, nhead, dim_feedforward, dropout, activation, attn_dropout, act_dropout, normalize_before
        weights, biases = _shared_out(weight_attr), _shared_out(bias_attr)
        if custom_encoder is None:
            encoding = TransformerEncoderLayer(*settings, weights[0], biases[0])
            custom_encoder = TransformerEncoder(encoding, num_encoder_layers, LayerNorm(d_model))
        if custom_decoder is None:
            decoding = TransformerDecoderLayer(*settings, weights[1], biases[1])
            custom_decoder = TransformerDecoder(decoding, num_decoder_layers, LayerNorm(d_model))
        self.encoder, self.decoder = custom_encoder, custom_decoder

    def forward(
        self,
        src: Tensor,
        tgt: Tensor,
        src_mask: Tensor | None = None,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
    ) -> Tensor:
        """Encode `src`, and decode `tgt` with that as the memory."""
        memory = self.encoder(src, src_mask=_convert_attention_mask(src_mask, src.dtype))
        own, cross = _convert_attention_mask(tgt_mask, tgt.dtype), _convert_attention_mask(memory_mask, tgt.dtype)
        return self.decoder(tgt, memory, tgt_mask=own, memory_mask=cross)

    def generate_square_subsequent_mask(self, length: IntLike) -> Tensor:
        """Return the mask that hides later positions: minus infinity above the diagonal, and 0 elsewhere."""
        return _additive(_distances(integer(length), integer(length)) <= 0, _or_default(None))
