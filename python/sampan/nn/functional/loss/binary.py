"""Losses for questions of yes or no. As in Paddle, the labels of a cross entropy here get no gradient."""

from __future__ import annotations

import math

from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan._tracing import fails
from sampan.nn.functional.loss._shared import _paired, _reduce, _softplus
from sampan.tensor._arguments import shape_of
from sampan.tensor.math import _fill_where, _widened

__all__ = [
    "binary_cross_entropy",
    "binary_cross_entropy_with_logits",
    "log_loss",
    "multi_label_soft_margin_loss",
    "sigmoid_focal_loss",
    "soft_margin_loss",
]

_IGNORED = -100
_LOWEST_LOG = -100.0
_STEEPEST = 1e12


def _weighted(loss: Tensor, weight: Tensor | None) -> Tensor:
    return loss if weight is None else loss * weight


def _logistic(logit: Tensor, label: Tensor, pos_weight: Tensor | None = None) -> Tensor:
    """The cross entropy, as two terms that cannot cancel."""
    return _weighted(label, pos_weight) * _softplus(-logit) + (1 - label) * _softplus(logit)


def binary_cross_entropy(
    input: Tensor, label: Tensor, weight: Tensor | None = None, reduction: str = "mean", name: str | None = None
) -> Tensor:
    """Return the cross entropy of probabilities. A logarithm is at least -100, and a slope at most 1e12."""
    label, wide = _widened(_paired(label, input).detach()), _widened(input)
    fixed = wide.detach()
    spread = fixed * (1 - fixed)
    if fails(valid := spread >= 0, "the input must be from 0 to 1"):
        raise invalid(f"the input must be from 0 to 1, but holds {float(fixed[~valid][0])}")
    # Next to 0 and 1 the logarithms give only the value, and a line through that point gives the slope.
    steep = spread < 1 / _STEEPEST
    x = ops.where(steep, fixed, wide)
    yes, no = (ops.clip(log, _LOWEST_LOG, math.inf) for log in (ops.log(x), ops.log1p(-x)))
    line = (wide - fixed) * _fill_where(~steep, 0, (fixed - label) * _STEEPEST)
    return _reduce(_weighted((line - label * yes - (1 - label) * no).astype(input.dtype), weight), reduction)


def binary_cross_entropy_with_logits(
    logit: Tensor,
    label: Tensor,
    weight: Tensor | None = None,
    reduction: str = "mean",
    pos_weight: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """Return the cross entropy of `sigmoid(logit)`. `pos_weight` multiplies the cost of a missed yes.

    A label of -100 costs nothing, though a mean counts it.
    """
    label = _paired(label, logit).detach()
    loss = _fill_where(label == _IGNORED, 0, _logistic(logit, label, pos_weight))
    return _reduce(_weighted(loss, weight), reduction)


def log_loss(input: Tensor, label: Tensor, epsilon: float = 0.0001, name: str | None = None) -> Tensor:
    """Return the cross entropy of a column of probabilities, with `epsilon` added inside each logarithm."""
    if shape_of(input)[1:] != [1]:
        raise invalid(f"the input must have shape [rows, 1], not {list(input.shape)}")
    label = _paired(label, input).detach()
    return (label - 1) * ops.log(1 - input + epsilon) - label * ops.log(input + epsilon)


def sigmoid_focal_loss(
    logit: Tensor,
    label: Tensor,
    normalizer: Tensor | None = None,
    alpha: float = 0.25,
    gamma: float = 2.0,
    reduction: str = "sum",
    name: str | None = None,
) -> Tensor:
    """Return the cross entropy of `sigmoid(logit)`, times the chance of a miss to the power `gamma` (Lin et al., 2017).

    A yes weighs `alpha` and a no `1 - alpha`, and all are divided by `normalizer`.
    """
    if normalizer is not None and len(shape_of(normalizer)) > 1:
        raise invalid(f"the normalizer must be 0-D or 1-D, but has shape {list(normalizer.shape)}")
    label = _paired(label, logit)
    entropy = binary_cross_entropy_with_logits(logit, label, reduction="none")
    miss = label * ops.sigmoid(-logit) + (1 - label) * ops.sigmoid(logit)
    # At 0, a power below 1 has no slope.
    focus = _fill_where(miss <= 0, 0, miss) ** gamma
    loss = entropy * focus * (label * alpha + (1 - label) * (1 - alpha))
    return _reduce(loss if normalizer is None else loss / normalizer, reduction)


def soft_margin_loss(input: Tensor, label: Tensor, reduction: str = "mean", name: str | None = None) -> Tensor:
    """Return `log(1 + exp(-label * input))`, for labels of 1 and -1."""
    return _reduce(_softplus(-_paired(label, input).astype(input.dtype) * input), reduction)


def multi_label_soft_margin_loss(
    input: Tensor, label: Tensor, weight: Tensor | None = None, reduction: str = "mean", name: str | None = None
) -> Tensor:
    """Return the cross entropy of `sigmoid(input)`, averaged over the classes on the last axis."""
    return _reduce(ops.mean(_weighted(_logistic(input, _paired(label, input)), weight), [-1], False), reduction)
