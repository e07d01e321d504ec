"""Losses that add up every way of aligning a sequence of labels with a longer one of frames."""

from __future__ import annotations

import math

from sampan._C import Tensor, ops
from sampan._errors import describe, invalid
from sampan._types import INTEGERS
from sampan._types import dtype as DType
from sampan.nn.functional.loss._shared import _reduce
from sampan.tensor.math import _fill_where

__all__ = ["ctc_loss", "rnnt_loss"]


def _int64(x: Tensor) -> Tensor:
    if not isinstance(x, Tensor) or x.dtype not in INTEGERS:
        raise invalid(f"labels and lengths must be tensors of integers, not {getattr(x, 'dtype', describe(x))}")
    return x.astype(DType.INT64)


def _lengths(x: Tensor) -> Tensor:
    return ops.flatten(_int64(x), 0, -1)


def ctc_loss(
    log_probs: Tensor,
    labels: Tensor,
    input_lengths: Tensor,
    label_lengths: Tensor,
    blank: int = 0,
    reduction: str = "mean",
    norm_by_times: bool = False,
    zero_infinity: bool = False,
) -> Tensor:
    """Return the CTC loss of scores of shape `[time, batch, classes]`, to which it applies softmax.

    A sequence that is too short for its labels costs nothing; with `zero_infinity`, neither does one whose scores rule
    them out. 'mean' first divides each loss by its number of labels. `norm_by_times` divides only its gradient, by its
    number of frames.
    """
    lengths = _lengths(label_lengths)
    logs = ops.log_softmax(log_probs, -1)
    loss, _ = ops.ctc_loss(logs, _int64(labels), _lengths(input_lengths), lengths, blank, bool(norm_by_times))
    if zero_infinity:
        loss = _fill_where(loss == math.inf, 0, loss)
    if reduction == "mean":
        loss = loss / ops.cast(_fill_where(lengths == 0, 1, lengths), loss.dtype)
    return _reduce(loss, reduction)


def rnnt_loss(
    input: Tensor,
    label: Tensor,
    input_lengths: Tensor,
    label_lengths: Tensor,
    blank: int = 0,
    fastemit_lambda: float = 0.001,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """Return the transducer loss of log-probabilities of shape `[batch, time, labels + 1, classes]`.

    The gradient for emitting a label grows by the share `fastemit_lambda` (Yu et al., 2021).
    """
    lengths = _lengths(input_lengths), _lengths(label_lengths)
    loss, _ = ops.rnnt_loss(input, _int64(label), *lengths, blank, fastemit_lambda)
    return _reduce(loss, reduction)
