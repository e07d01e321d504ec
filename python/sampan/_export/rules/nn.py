"""Norms, attention and losses."""

from __future__ import annotations

import math
from typing import Any

from sampan._C import Tensor, ops
from sampan._export.expansion import emit, is_late, rule, source_of, unknown, wanted
from sampan._export.rules.shape import moved
from sampan._graph.trace import Type
from sampan._types import dtype as DType


def by_channel(vector: Tensor, rank: int) -> Tensor:
    """Shape a vector to broadcast along axis 1."""
    return ops.reshape(vector, [1, -1] + [1] * (rank - 2))


def _affine(x: Tensor, weight: Tensor | None, bias: Tensor | None) -> Tensor:
    x = x if weight is None else x * by_channel(weight, x.ndim)
    return x if bias is None else x + by_channel(bias, x.ndim)


def _or_filled(vector: Tensor | None, length: Any, value: float, dtype: DType) -> Tensor:
    """Supply a weight or a bias, since Paddle's passes and gradients count on both."""
    return ops.full([length], value, dtype) if vector is None else vector


@rule
def batch_moments(x: Tensor) -> tuple[Tensor, Tensor]:
    axes = [0, *range(2, x.ndim)]
    mean = ops.mean(x, axes, False)
    return mean.detach(), ops.mean(ops.square(x - by_channel(mean, x.ndim)), axes, False).detach()


@rule
def batch_norm(
    x: Tensor,
    mean: Tensor,
    variance: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    epsilon: Any,
    own_moments: bool,
) -> Any:
    if own_moments:
        axes = [0, *range(2, x.ndim)]
        centred = x - ops.mean(x, axes, True)
        return _affine(centred * ops.rsqrt(ops.mean(ops.square(centred), axes, True) + epsilon), weight, bias)
    if x.ndim > 5 or is_late(epsilon) or not 0 <= epsilon <= 0.001:  # Paddle takes no other.
        return _affine(_affine(_affine(x, None, -mean), ops.rsqrt(variance + epsilon), None), weight, bias)
    weight, bias = (_or_filled(*pair, x.dtype) for pair in ((weight, x.shape[1], 1), (bias, x.shape[1], 0)))
    # Only a buffer is handed to the form in place, which leaves it as it is when not training.
    op = "batch_norm" if source_of(mean) or source_of(variance) else "batch_norm_"
    like = (x, mean, mean, mean, mean, unknown(1, DType.UINT8))
    return emit(op, x, mean, variance, weight, bias, like=like, epsilon=epsilon)[0]


@rule
def group_norm(x: Tensor, weight: Tensor | None, bias: Tensor | None, groups: Any, epsilon: Any) -> Any:
    if is_late(groups, epsilon) or not 3 <= x.ndim <= 5:
        rows = ops.reshape(x, [x.shape[0], groups, math.prod(x.shape[1:]) // groups])
        return _affine(ops.reshape(ops.layer_norm(rows, None, None, epsilon, True), x.shape), weight, bias)
    weight, bias = (_or_filled(*pair, x.dtype) for pair in ((weight, x.shape[1], 1), (bias, x.shape[1], 0)))
    moments = Type((x._traced_shape[0], groups), x.dtype)
    return emit("group_norm", x, weight, bias, like=(x, moments, moments), epsilon=epsilon, groups=groups)[0]


@rule
def layer_norm(x: Tensor, weight: Tensor | None, bias: Tensor | None, epsilon: Any, centre: bool) -> Any:
    if centre and x.ndim > 1 and not is_late(epsilon) and 0 <= epsilon <= 0.001:
        moments = Type(tuple(x._traced_shape[:-1]), x.dtype)
        like = (x, moments, moments)
        return emit("layer_norm", x, weight, bias, like=like, epsilon=epsilon, begin_norm_axis=x.ndim - 1)[0]
    x = x - ops.mean(x, [-1], True) if centre else x
    x = x * ops.rsqrt(ops.mean(ops.square(x), [-1], True) + epsilon)
    x = x if weight is None else x * weight
    return x if bias is None else x + bias


@rule
def attention(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, factor: Any, causal: bool) -> Tensor:
    q, k, v = (moved(x, x.ndim - 3, x.ndim - 2) for x in (q, k, v))
    scores = ops.matmul(q, k, False, True) * factor
    if mask is not None:
        scores = scores + mask.astype(scores.dtype)
    if causal:
        queries, keys = (ops.arange(0, x.shape[-2], 1, DType.INT64) for x in (q, k))
        scores = ops.where(keys <= queries[:, None], scores, ops.full((), -math.inf, q.dtype))
    return moved(ops.matmul(ops.softmax(scores, -1), v, False, False), q.ndim - 3, q.ndim - 2)


@rule
def softmax_cross_entropy(logits: Tensor, label: Tensor, ignore_index: Any) -> Tensor:
    counts = label != ignore_index
    picked = ops.take_along_axis(ops.log_softmax(logits, -1), (label * counts.astype(label.dtype))[..., None], -1)
    return ops.where(counts, -picked[..., 0], ops.full((), 0, logits.dtype))


@rule
def ctc_loss(log_probs: Tensor, labels: Tensor, *lengths: Tensor, blank: int, per_step: bool) -> tuple[Tensor, Tensor]:
    like = (Type((*wanted().shape, 1), log_probs.dtype), log_probs)
    operands = log_probs, labels.astype(DType.INT32), *lengths
    loss, derivative = emit("warpctc", *operands, like=like, blank=blank, norm_by_times=per_step)
    return ops.flatten(loss, 0, 1), derivative


@rule
def rnnt_loss(log_probs: Tensor, *integers: Tensor, blank: int, fastemit: float) -> Any:
    return emit(
        "warprnnt", log_probs, *(x.astype(DType.INT32) for x in integers), blank=blank, fastemit_lambda=fastemit
    )
