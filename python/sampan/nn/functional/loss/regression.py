"""Losses for predicting numbers and distributions."""

from __future__ import annotations

import math

from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan._tracing import fails, same_shape
from sampan.nn.functional.loss._shared import _floating, _paired, _reduce
from sampan.tensor._arguments import shape_of
from sampan.tensor.math import _fill_where

__all__ = [
    "gaussian_nll_loss",
    "kl_div",
    "l1_loss",
    "mse_loss",
    "poisson_nll_loss",
    "smooth_l1_loss",
    "square_error_cost",
]

_LOG_OF_ROOT_TAU = math.log(math.tau) / 2


def square_error_cost(input: Tensor, label: Tensor) -> Tensor:
    """Return the squared difference of each pair of elements."""
    return ops.square(ops.subtract(input, label))


def mse_loss(input: Tensor, label: Tensor, reduction: str = "mean", name: str | None = None) -> Tensor:
    """Return the squared difference."""
    return _reduce(square_error_cost(input, label), reduction)


def l1_loss(input: Tensor, label: Tensor, reduction: str = "mean", name: str | None = None) -> Tensor:
    """Return the absolute difference."""
    return _reduce(ops.abs(ops.subtract(input, label)), reduction)


def smooth_l1_loss(
    input: Tensor,
    label: Tensor,
    reduction: str = "mean",
    delta: float = 1.0,
    is_huber: bool = True,
    name: str | None = None,
) -> Tensor:
    """Return half the squared difference, which past `delta` goes on as a straight line.

    Unless `is_huber`, it is divided by `delta`, so that the line has slope 1.
    """
    if delta < 0:
        raise invalid(f"delta must be at least 0, but is {delta}")
    difference = input - _paired(label, input)
    if delta == 0 and not is_huber:
        return _reduce(ops.abs(difference), reduction)
    slope = ops.clip(difference, -delta, delta)
    loss = slope * (difference - slope * 0.5)
    return _reduce(loss if is_huber else loss / delta, reduction)


def kl_div(
    input: Tensor, label: Tensor, reduction: str = "mean", log_target: bool = False, name: str | None = None
) -> Tensor:
    """Return the terms of the Kullback-Leibler divergence of log-probabilities from the probabilities `label`.

    These are logarithms too with `log_target`, and get no gradient. 'batchmean' divides the sum by the batch size.
    """
    label = _paired(label, input).detach()
    share, log = (ops.exp(label), label) if log_target else (label, ops.log(label))
    loss = _fill_where(share <= 0, 0, share * (log - input))
    if reduction == "batchmean":
        return _reduce(loss, "sum") / (input.shape[0] if input.ndim else 1)
    return _reduce(loss, reduction)


def _checked_epsilon(epsilon: float) -> float:
    if not epsilon > 0:
        raise invalid(f"epsilon must be positive, but is {epsilon}")
    return epsilon


def poisson_nll_loss(
    input: Tensor,
    label: Tensor,
    log_input: bool = True,
    full: bool = False,
    epsilon: float = 1e-08,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """Return minus the log-likelihood of counts under Poisson rates, or with `log_input` their logarithms.

    `full` adds Stirling's approximation of `log(label!)`, which does not depend on the rate.
    """
    label, epsilon = _paired(label, input), _checked_epsilon(epsilon)
    rate, log = (ops.exp(input), input) if log_input else (input, ops.log(input + epsilon))
    loss = rate - label * log
    if full:
        small = label <= 1
        count = _fill_where(small, 1, label)
        loss = loss + _fill_where(small, 0, (count + 0.5) * ops.log(count) - count + _LOG_OF_ROOT_TAU)
    return _reduce(loss, reduction)


def gaussian_nll_loss(
    input: Tensor,
    label: Tensor,
    variance: Tensor,
    full: bool = False,
    epsilon: float = 1e-06,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """Return minus the log-likelihood of `label` under normal distributions, with its constant term if `full`.

    `variance` counts as at least `epsilon`. One value serves a whole row if the last axis is left out or of length 1.
    """
    shape = shape_of(input)
    suits = [same_shape(shape_of(variance), each) for each in (shape, shape[:-1], [*shape[:-1], 1])]
    if fails(suits[0] | suits[1] | suits[2], "the variance must suit the input's shape"):
        raise invalid(f"a variance of shape {list(variance.shape)} does not suit an input of shape {list(shape)}")
    if fails(~(variance < 0), "a variance cannot be negative"):
        raise invalid(f"a variance is negative: {float(ops.min(variance, (), False))}")
    if variance.ndim < input.ndim:
        variance = ops.unsqueeze(variance, [-1])
    # A variance that is raised to the floor keeps its gradient, so that it can grow again.
    variance = variance + ops.relu(epsilon - variance.detach())
    loss = (ops.log(variance) + ops.square(input - _floating(label, input)) / variance) * 0.5
    return _reduce(loss + _LOG_OF_ROOT_TAU if full else loss, reduction)
