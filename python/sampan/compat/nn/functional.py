"""PyTorch's forms of some functions of `nn.functional`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sampan._C import Tensor, ops
from sampan._compat.base import softmax
from sampan._errors import invalid
from sampan.nn import functional as F
from sampan.nn.functional.attention import _swapped
from sampan.tensor._arguments import integers, shape_of

if TYPE_CHECKING:
    from sampan._typing import IntsLike

__all__ = ["linear", "pad", "scaled_dot_product_attention", "softmax", "unfold"]


def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Return `input @ weight.T + bias`."""
    product = ops.matmul(input, weight, False, len(shape_of(weight)) > 1)
    return product if bias is None else product + bias


def pad(input: Tensor, pad: IntsLike, mode: str = "constant", value: float = 0.0) -> Tensor:
    """Extend axes by the (before, after) pairs in `pad`, which always run backwards from the last axis."""
    rank, amounts = len(shape_of(input)), integers(pad)
    if mode == "constant":
        return F.pad(input, amounts, mode, value, pad_from_left_axis=False)
    if not 2 <= rank <= 5 or not 0 < len(amounts) < 2 * rank:
        raise invalid(f"the paddings {amounts} do not fit shape {list(input.shape)} in {mode} mode")
    spatial = len(amounts) // 2
    planes = ops.unsqueeze(ops.flatten(input, 0, -spatial - 1), 0)
    result = F.pad(planes, amounts, mode)
    return ops.reshape(result, input.shape[:-spatial] + result.shape[2:])


def unfold(
    input: Tensor, kernel_size: IntsLike, dilation: IntsLike = 1, padding: IntsLike = 0, stride: IntsLike = 1
) -> Tensor:
    """Copy each sliding window of images into a column."""
    return F.unfold(input, kernel_size, stride, padding, dilation)


def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    """Return `softmax(query @ key.T * scale) @ value` for each head of `[batch, heads, length, width]`."""
    if is_causal and attn_mask is not None:
        raise invalid("give attn_mask or is_causal, not both", RuntimeError)
    q, k, v = map(_swapped, (query, key, value))
    return _swapped(
        F.scaled_dot_product_attention(q, k, v, attn_mask, dropout_p, is_causal, scale=scale, enable_gqa=enable_gqa)
    )
