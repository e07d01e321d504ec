"""Losses that want some scores or distances to beat others."""

from __future__ import annotations

from collections.abc import Callable

from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan._tracing import callee, differ, fails, to_int
from sampan._types import dtype as DType
from sampan.nn.functional.distance import pairwise_distance
from sampan.nn.functional.input import _require_ids
from sampan.nn.functional.loss._shared import _floating, _reduce, _until_negative
from sampan.nn.functional.loss.categorical import _class_weights, _row_ids, cross_entropy
from sampan.tensor._arguments import shape_of
from sampan.tensor.math import _fill_where

__all__ = [
    "cosine_embedding_loss",
    "hinge_embedding_loss",
    "margin_ranking_loss",
    "multi_label_margin_loss",
    "multi_margin_loss",
    "npair_loss",
    "triplet_margin_loss",
    "triplet_margin_with_distance_loss",
]


def margin_ranking_loss(
    input: Tensor, other: Tensor, label: Tensor, margin: float = 0.0, reduction: str = "mean", name: str | None = None
) -> Tensor:
    """Return how far `input` is from leading `other` by `margin`, or for a label of -1 from trailing it by that."""
    return _reduce(ops.relu(ops.subtract(other, input) * _floating(label, input) + margin), reduction)


def _by_likeness(label: Tensor, like: Tensor, unlike: Tensor) -> Tensor:
    return _fill_where(label != 1, 0, like) + _fill_where(label != -1, 0, ops.relu(unlike))


def hinge_embedding_loss(
    input: Tensor, label: Tensor, margin: float = 1.0, reduction: str = "mean", name: str | None = None
) -> Tensor:
    """Return the distance `input` for a label of 1, and for -1 what it lacks of `margin`."""
    return _reduce(_by_likeness(label, input, margin - input), reduction)


def cosine_embedding_loss(
    input1: Tensor, input2: Tensor, label: Tensor, margin: float = 0, reduction: str = "mean", name: str | None = None
) -> Tensor:
    """Return 1 minus the cosine of two rows for a label of 1, and for -1 the excess of that cosine over `margin`."""
    first, second, labels = (list(shape_of(x)) for x in (input1, input2, label))
    if differ(first, second) or len(first) not in (1, 2) or len(labels) != 1:
        raise invalid(f"it takes two like vectors or matrices and a vector, not shapes {first}, {second} and {labels}")
    squares = [ops.sum(ops.square(x), [-1], False) + 1e-11 for x in (input1, input2)]
    cosine = ops.sum(input1 * input2, [-1], False) * ops.rsqrt(squares[0]) * ops.rsqrt(squares[1])
    return _reduce(_by_likeness(label, 1 - cosine, cosine - margin), reduction)


def triplet_margin_with_distance_loss(
    input: Tensor,
    positive: Tensor,
    negative: Tensor,
    distance_function: Callable[[Tensor, Tensor], Tensor] | None = None,
    margin: float = 1.0,
    swap: bool = False,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """Return how far each row of `input` is from being nearer to `positive` than to `negative` by `margin`.

    With `swap`, the negative's distance is to the nearer of the other two. By default distances are Euclidean.
    """
    shapes = [list(shape_of(x)) for x in (input, positive, negative)]
    if differ(shapes[0], shapes[1]) or differ(shapes[0], shapes[2]):
        raise invalid(f"the input, the positive and the negative must have one shape, not {shapes}")
    if margin < 0:
        raise invalid(f"the margin must be at least 0, but is {margin}")
    distance = pairwise_distance if distance_function is None else callee(distance_function)
    near, far = distance(input, positive), distance(input, negative)
    if swap:
        far = ops.minimum(far, distance(positive, negative))
    if fails(~((near < 0) | (far < 0)), "a distance cannot be negative"):
        raise invalid("the distance function gave a negative distance")
    return _reduce(ops.relu(near - far + margin), reduction)


def triplet_margin_loss(
    input: Tensor,
    positive: Tensor,
    negative: Tensor,
    margin: float = 1.0,
    p: float = 2,
    epsilon: float = 1e-06,
    swap: bool = False,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """Return `triplet_margin_with_distance_loss` under `pairwise_distance` with `p` and `epsilon`."""
    return triplet_margin_with_distance_loss(
        input, positive, negative, lambda x, y: pairwise_distance(x, y, p, epsilon), margin, swap, reduction
    )


def npair_loss(anchor: Tensor, positive: Tensor, labels: Tensor, l2_reg: float = 0.002) -> Tensor:
    """Return the cross entropy of each anchor picking, by inner product, the positives of its class (Sohn, 2016).

    To that it adds `l2_reg / 4` times the mean squared length of the anchors and of the positives.
    """
    shape = shape_of(anchor)
    if (
        len(shape) != 2
        or fails(anchor._count > 0, "there must be anchors")
        or differ([*shape_of(positive), labels._count], [*shape, shape[0]])
    ):
        raise invalid(
            "it takes two like matrices that are not empty and a label for each row, "
            f"not shapes {list(shape)}, {list(positive.shape)} and {list(labels.shape)}"
        )
    same = ops.cast(ops.reshape(labels, [-1, 1]) == ops.reshape(labels, [1, -1]), anchor.dtype)
    scores = ops.matmul(anchor, positive, False, True)
    entropy = cross_entropy(scores, same / ops.sum(same, [1], True), soft_label=True)
    return entropy + (ops.squared_l2_norm(anchor) + ops.squared_l2_norm(positive)) * (l2_reg / 4 / shape[0])


def multi_margin_loss(
    input: Tensor,
    label: Tensor,
    p: int = 1,
    margin: float = 1.0,
    weight: Tensor | None = None,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """Return the mean over the classes of what the right one lacks of leading each by `margin`, to the power `p`.

    `weight` is by the right class.
    """
    ids = _row_ids(label, input)
    column = ops.unsqueeze(ids, [1])
    lacks = ops.relu(input - ops.take_along_axis(input, column, 1) + margin) ** p
    loss = ops.mean(_fill_where(column == ops.arange(0, input.shape[1], 1, DType.INT64), 0, lacks), [1], False)
    return _reduce(loss if weight is None else loss * _class_weights(weight, input)[ids], reduction)


def multi_label_margin_loss(input: Tensor, label: Tensor, reduction: str = "mean", name: str | None = None) -> Tensor:
    """Return what each right class lacks of leading each wrong one by 1, added up and divided by the number of classes.

    A row of `label` lists the right classes, up to its first -1.
    """
    shape = shape_of(input)
    if len(shape) != 2 or differ(shape_of(label), shape):
        raise invalid(f"it takes two matrices of one shape, not {list(shape)} and {list(label.shape)}")
    _require_ids(_fill_where(label == -1, 0, label), shape[1])
    ids, listed = _until_negative(label)
    # Most rows list few classes, and each of those is paired with every class.
    longest = to_int(ops.sum(ops.cast(ops.any(listed, [0], False), DType.INT64), (), False))
    ids, listed = ids[:, :longest], listed[:, :longest]
    counts = ops.put_along_axis(ops.full(shape, 0, DType.INT64), ops.cast(listed, DType.INT64), ids, 1, "add")
    lacks = ops.relu(input[:, None, :] - ops.take_along_axis(input, ids, 1)[:, :, None] + 1)
    lacks = _fill_where(~listed[:, :, None] | (counts[:, None, :] > 0), 0, lacks)
    return _reduce(ops.sum(lacks, [1, 2], False) / shape[1], reduction)
