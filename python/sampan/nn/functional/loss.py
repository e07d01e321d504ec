"""Losses. Each is averaged, added up or left as it is, as `reduction` is 'mean', 'sum' or 'none'."""

from __future__ import annotations

from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan._types import HALVES, INEXACT
from sampan._types import dtype as DType
from sampan.nn.functional.common import label_smooth
from sampan.nn.functional.input import _require_ids, one_hot
from sampan.tensor._define import aliases

__all__ = ["cross_entropy", "l1_loss", "mse_loss", "nll_loss", "softmax_with_cross_entropy"]

# What stands for the logarithm of a probability of 0, so that a soft label of 0 cancels it.
_LOG_OF_ZERO = -1e20
_HALF_LOG_OF_ZERO = -65504.0


def _checked_reduction(reduction: str) -> str:
    if reduction not in ("mean", "sum", "none"):
        raise invalid(f"reduction must be 'mean', 'sum' or 'none', not {reduction!r}")
    return reduction


def _reduce(loss: Tensor, reduction: str, shares: Tensor | None = None) -> Tensor:
    """Apply `reduction`. A mean divides by the total of `shares` if there are any, and is 0 if that is 0."""
    if reduction != "mean":
        return loss if _checked_reduction(reduction) == "none" else ops.sum(loss, (), False)
    if shares is None:
        return ops.mean(loss, (), False)
    wide = DType.FLOAT32 if loss.dtype in HALVES else loss.dtype
    total = ops.sum(shares.astype(wide), (), False)
    return (ops.sum(loss.astype(wide), (), False) / (total + ops.cast(total == 0, wide))).astype(loss.dtype)


def _move_axis(x: Tensor, source: int, target: int) -> Tensor:
    rank = x.ndim
    if not -rank <= source < rank:
        raise invalid(f"the classes are on axis {source}, which shape {list(x.shape)} lacks")
    if source % rank == target % rank:
        return x
    order = list(range(rank))
    order.insert(target % rank, order.pop(source))
    return ops.transpose(x, order)


def _zero_unless(kept: Tensor, x: Tensor) -> Tensor:
    return ops.where(kept, x, ops.full((), 0, x.dtype))


def _log(probabilities: Tensor) -> Tensor:
    zero, dtype = probabilities == 0, probabilities.dtype
    floor = ops.full((), _HALF_LOG_OF_ZERO if dtype is DType.FLOAT16 else _LOG_OF_ZERO, dtype)
    return ops.where(zero, floor, ops.log(probabilities + ops.cast(zero, dtype)))


def _class_ids(label: Tensor, scores: Tensor, axis: int) -> Tensor:
    """Return one int64 for each row of `scores`, whose classes were on `axis` and are now last."""
    ids = ops.squeeze(label, [axis]) if label.ndim == scores.ndim else label
    if ids.shape != scores.shape[:-1]:
        raise invalid(
            f"scores for rows of shape {list(scores.shape[:-1])} do not suit labels of shape {list(label.shape)}"
        )
    return ids if ids.dtype is DType.INT64 else ops.cast(ids, DType.INT64)


def _pick(scores: Tensor, ids: Tensor) -> Tensor:
    _require_ids(ids, scores.shape[-1])
    return ops.squeeze(ops.take_along_axis(scores, ops.unsqueeze(ids, [-1]), -1), [-1])


def _class_weights(weight: Tensor, scores: Tensor) -> Tensor:
    if weight._count != scores.shape[-1]:
        raise invalid(f"there are {scores.shape[-1]} classes, but the weight has shape {list(weight.shape)}")
    return ops.flatten(weight, 0, -1)


def _weights_of_ids(weight: Tensor, scores: Tensor, ids: Tensor, kept: Tensor) -> Tensor:
    return _zero_unless(kept, ops.index_get(_class_weights(weight, scores), [_zero_unless(kept, ids)], 0))


def _hard_entropy(
    scores: Tensor, ids: Tensor, weight: Tensor | None, ignore_index: int, use_softmax: bool
) -> tuple[Tensor, Tensor | None]:
    """Return each row's loss and its share in a mean."""
    if use_softmax:
        loss = ops.softmax_cross_entropy(scores, ids, ignore_index)
        # With a negative ignore_index, Paddle's mean counts the ignored rows too. Learning rates are tuned to that.
        if weight is None and ignore_index < 0:
            return loss, None
    kept = ids != ignore_index
    if not use_softmax:
        loss = _zero_unless(kept, -_log(_pick(scores, _zero_unless(kept, ids))))
    if weight is None:
        return loss, kept if ignore_index >= 0 else None
    shares = _weights_of_ids(weight, scores, ids, kept)
    return loss * shares, shares


def _soft_entropy(
    scores: Tensor, target: Tensor, weight: Tensor | None, use_softmax: bool
) -> tuple[Tensor, Tensor | None]:
    """Return each row's loss and its share in a mean, both with a last axis of length 1."""
    logs = ops.log_softmax(scores, -1) if use_softmax else _log(scores)
    # A class that is masked with -inf costs nothing where its label is 0.
    loss = -ops.sum(target * _zero_unless(ops.logical_or(target != 0, ops.isfinite(logs)), logs), [-1], True)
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
    kept = None
    if label.shape == input.shape:
        target = _move_axis(label, axis, -1).astype(input.dtype)
    elif label_smoothing:
        ids = _class_ids(label, scores, axis)
        target = one_hot(_zero_unless(ids != ignore_index, ids), scores.shape[-1]).astype(input.dtype)
        kept = ops.unsqueeze(ids != ignore_index, [-1])
    else:
        raise invalid(f"soft labels must have the input's shape, {list(input.shape)}, not {list(label.shape)}")
    if label_smoothing:
        target = label_smooth(target, None, label_smoothing)
    loss, shares = _soft_entropy(scores, target if kept is None else _zero_unless(kept, target), weight, use_softmax)
    if shares is None and ignore_index >= 0:
        shares = kept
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
    kept = ids != ignore_index
    loss = _zero_unless(kept, -_pick(scores, _zero_unless(kept, ids)))
    if weight is None:
        return _reduce(loss, reduction, kept)
    shares = _weights_of_ids(weight, scores, ids, kept)
    return _reduce(loss * shares, reduction, shares)


def mse_loss(input: Tensor, label: Tensor, reduction: str = "mean", name: str | None = None) -> Tensor:
    """Return the squared difference."""
    return _reduce(ops.square(ops.subtract(input, label)), reduction)


def l1_loss(input: Tensor, label: Tensor, reduction: str = "mean", name: str | None = None) -> Tensor:
    """Return the absolute difference."""
    return _reduce(ops.abs(ops.subtract(input, label)), reduction)
