"""Losses for choosing one class out of many."""

from __future__ import annotations

from typing import Any

from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan._tracing import differ
from sampan._types import INEXACT
from sampan._types import dtype as DType
from sampan.nn.functional.common import _require_one_process, label_smooth
from sampan.nn.functional.input import _require_ids, one_hot
from sampan.nn.functional.loss._shared import _reduce
from sampan.tensor._arguments import shape_of
from sampan.tensor._define import aliases
from sampan.tensor.math import _fill_where

__all__ = ["cross_entropy", "dice_loss", "margin_cross_entropy", "nll_loss", "softmax_with_cross_entropy"]

# What stands for the logarithm of a probability of 0, so that a soft label of 0 cancels it.
_LOG_OF_ZERO = -1e20
_HALF_LOG_OF_ZERO = -65504.0


def _move_axis(x: Tensor, source: int, target: int) -> Tensor:
    rank = x.ndim
    if not -rank <= source < rank:
        raise invalid(f"the classes are on axis {source}, which shape {list(x.shape)} lacks")
    if source % rank == target % rank:
        return x
    order = list(range(rank))
    order.insert(target % rank, order.pop(source))
    return ops.transpose(x, order)


def _log(probabilities: Tensor) -> Tensor:
    zero, dtype = probabilities == 0, probabilities.dtype
    floor = _HALF_LOG_OF_ZERO if dtype is DType.FLOAT16 else _LOG_OF_ZERO
    return _fill_where(zero, floor, ops.log(probabilities + ops.cast(zero, dtype)))


def _class_ids(label: Tensor, scores: Tensor, axis: int) -> Tensor:
    """Return one int64 for each row of `scores`, whose classes were on `axis` and are now last."""
    ids = ops.squeeze(label, [axis]) if label.ndim == scores.ndim else label
    if differ(ids.shape, scores.shape[:-1]):
        raise invalid(
            f"scores for rows of shape {list(scores.shape[:-1])} do not suit labels of shape {list(label.shape)}"
        )
    return ids if ids.dtype is DType.INT64 else ops.cast(ids, DType.INT64)


def _row_ids(label: Tensor, scores: Tensor) -> Tensor:
    """Return the class of each row of a matrix of scores."""
    if len(shape_of(scores)) != 2:
        raise invalid(f"the input must have shape [rows, classes], not {list(scores.shape)}")
    _require_ids(label, scores.shape[1])
    return _class_ids(label, scores, 1)


def _pick(scores: Tensor, ids: Tensor) -> Tensor:
    _require_ids(ids, scores.shape[-1])
    return ops.squeeze(ops.take_along_axis(scores, ops.unsqueeze(ids, [-1]), -1), [-1])


def _class_weights(weight: Tensor, scores: Tensor) -> Tensor:
    if differ([weight._count], scores.shape[-1:]):
        raise invalid(f"there are {scores.shape[-1]} classes, but the weight has shape {list(weight.shape)}")
    return ops.flatten(weight, 0, -1)


def _weights_of_ids(weight: Tensor, scores: Tensor, ids: Tensor, ignored: Tensor) -> Tensor:
    return _fill_where(ignored, 0, ops.index_get(_class_weights(weight, scores), [_fill_where(ignored, 0, ids)], 0))


def _hard_entropy(
    scores: Tensor, ids: Tensor, weight: Tensor | None, ignore_index: int, use_softmax: bool
) -> tuple[Tensor, Tensor | None]:
    """Return each row's loss and its share in a mean."""
    if use_softmax:
        loss = ops.softmax_cross_entropy(scores, ids, ignore_index)
        # With a negative ignore_index, Paddle's mean counts the ignored rows too. Learning rates are tuned to that.
        if weight is None and ignore_index < 0:
            return loss, None
    ignored = ids == ignore_index
    if not use_softmax:
        loss = _fill_where(ignored, 0, -_log(_pick(scores, _fill_where(ignored, 0, ids))))
    if weight is None:
        return loss, ~ignored if ignore_index >= 0 else None
    shares = _weights_of_ids(weight, scores, ids, ignored)
    return loss * shares, shares


def _soft_entropy(
    scores: Tensor, target: Tensor, weight: Tensor | None, use_softmax: bool
) -> tuple[Tensor, Tensor | None]:
    """Return each row's loss and its share in a mean, both with a last axis of length 1."""
    logs = ops.log_softmax(scores, -1) if use_softmax else _log(scores)
    # A class that is masked with -inf costs nothing where its label is 0.
    loss = -ops.sum(target * _fill_where((target == 0) & ~ops.isfinite(logs), 0, logs), [-1], True)
    if weight is None:
        return loss, None
    shares = ops.sum(target * _class_weights(weight, scores), [-1], True)
    return loss * shares, shares


@aliases(label="target")
def cross_entropy(
    input: Tensor,
    label: Tensor,
    weight: Tensor | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    soft_label: bool = False,
    axis: int = -1,
    use_softmax: bool = True,
    label_smoothing: float = 0.0,
    name: str | None = None,
) -> Tensor:
    """Return the cross entropy of scores along `axis`, which are probabilities already unless `use_softmax`.

    A label is a class, with `axis` left out or of length 1, or with `soft_label` a distribution. `weight` is by class.
    Rows labelled `ignore_index` cost nothing, but if it is negative an unweighted mean counts them.
    """
    scores = input if axis == -1 and input.ndim else _move_axis(input, axis, -1)
    if not (soft_label or label_smoothing):
        loss, shares = _hard_entropy(scores, _class_ids(label, scores, axis), weight, ignore_index, use_softmax)
        return ops.reshape(loss, label.shape) if reduction == "none" else _reduce(loss, reduction, shares)

    if soft_label and ignore_index != -100:
        raise invalid(f"soft labels cannot be ignored, but ignore_index is {ignore_index}")
    ignored = None
    if label.ndim == input.ndim and label.shape[axis] == input.shape[axis] and not differ(label.shape, input.shape):
        target = _move_axis(label, axis, -1).astype(input.dtype)
    elif label_smoothing:
        ids = _class_ids(label, scores, axis)
        target = one_hot(_fill_where(ids == ignore_index, 0, ids), scores.shape[-1]).astype(input.dtype)
        ignored = ops.unsqueeze(ids == ignore_index, [-1])
    else:
        raise invalid(f"soft labels must have the input's shape, {list(input.shape)}, not {list(label.shape)}")
    if label_smoothing:
        target = label_smooth(target, None, label_smoothing)
    if ignored is not None:
        target = _fill_where(ignored, 0, target)
    loss, shares = _soft_entropy(scores, target, weight, use_softmax)
    if shares is None and ignored is not None and ignore_index >= 0:
        shares = ~ignored
    return _move_axis(loss, -1, axis) if reduction == "none" else _reduce(loss, reduction, shares)


def softmax_with_cross_entropy(
    logits: Tensor,
    label: Tensor,
    soft_label: bool = False,
    ignore_index: int = -100,
    numeric_stable_mode: bool = True,
    return_softmax: bool = False,
    axis: int = -1,
) -> Tensor | tuple[Tensor, Tensor]:
    """Return `cross_entropy` for each row, with `axis` of length 1, and if asked the probabilities too."""
    loss = cross_entropy(logits, label, None, -100 if soft_label else ignore_index, "none", soft_label, axis)
    if loss.ndim < logits.ndim:
        loss = ops.unsqueeze(loss, [axis])
    return (loss, ops.softmax(logits, axis)) if return_softmax else loss


def nll_loss(
    input: Tensor,
    label: Tensor,
    weight: Tensor | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """Return minus the log-probability that `input` gives each label, along axis 1."""
    scores = _move_axis(input, 1, -1)
    if label.dtype in INEXACT:
        raise invalid(f"labels must be integers, not {label.dtype}")
    ids = _class_ids(label, scores, 1)
    ignored = ids == ignore_index
    loss = _fill_where(ignored, 0, -_pick(scores, _fill_where(ignored, 0, ids)))
    if weight is None:
        return _reduce(loss, reduction, ~ignored)
    shares = _weights_of_ids(weight, scores, ids, ignored)
    return _reduce(loss * shares, reduction, shares)


def margin_cross_entropy(
    logits: Tensor,
    label: Tensor,
    margin1: float = 1.0,
    margin2: float = 0.5,
    margin3: float = 0.0,
    scale: float = 64.0,
    group: Any = None,
    return_softmax: bool = False,
    reduction: str | None = "mean",
) -> Tensor | tuple[Tensor, Tensor]:
    """Return the cross entropy of cosines times `scale`, with a handicap for the right class (ArcFace and its kin).

    That class's `cos(angle)` becomes `cos(margin1 * angle + margin2) - margin3`.
    """
    _require_one_process(group)
    ids = ops.unsqueeze(_row_ids(label, logits), [1])
    right = ops.take_along_axis(logits, ids, 1)
    if margin1 != 1 or margin2 != 0:
        # The angle has no slope at a cosine of 1 or -1, and rounding can carry a cosine past them.
        right = ops.where(ops.abs(right) >= 1, ops.sign(right.detach()), right)
        right = ops.cos(ops.acos(right) * margin1 + margin2)
    scores = ops.put_along_axis(logits, right - margin3, ids, 1, "assign") * scale
    loss = cross_entropy(scores, ids, reduction="none" if reduction is None else reduction)
    return (loss, ops.softmax(scores, 1)) if return_softmax else loss


def dice_loss(input: Tensor, label: Tensor, epsilon: float = 1e-05, name: str | None = None) -> Tensor:
    """Return the mean over samples of 1 minus the Dice overlap of class probabilities, on the last axis, and labels."""
    shape = shape_of(input)
    if (
        len(shape) < 2
        or differ(shape_of(label), [*shape[:-1], 1])
        or label.dtype in INEXACT
        or input.dtype not in INEXACT
    ):
        raise invalid(
            "the input must be floats of shape [batch, ..., classes] and the labels integers of shape [batch, ..., 1], "
            f"but they are {input.dtype} of {list(shape)} and {label.dtype} of {list(label.shape)}",
            AssertionError,
        )
    target = one_hot(ops.squeeze(label, [-1]), shape[-1]).astype(input.dtype)
    axes = list(range(1, len(shape)))
    overlap, total = ops.sum(input * target, axes, False), ops.sum(input + target, axes, False)
    return _reduce(1 - overlap * 2 / (total + epsilon), "mean")
