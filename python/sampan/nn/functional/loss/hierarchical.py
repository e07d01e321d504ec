"""Losses for very many classes, which score only those on the way to the right one."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan._tracing import differ, either, fails
from sampan._types import dtype as DType
from sampan.nn.functional.common import linear
from sampan.nn.functional.input import _require_ids
from sampan.nn.functional.loss._shared import _reduce, _until_negative
from sampan.nn.functional.loss.binary import _logistic
from sampan.tensor._arguments import shape_of
from sampan.tensor.math import _fill_where

__all__ = ["adaptive_log_softmax_with_loss", "hsigmoid_loss"]


def _heap_paths(label: Tensor, num_classes: int) -> tuple[Tensor, Tensor]:
    """Return the nodes from each class up to the root of a complete binary tree, and the turn taken at each."""
    if num_classes < 2:
        raise invalid(f"the default tree needs at least 2 classes, not {num_classes}")
    _require_ids(label, num_classes)
    levels = ops.arange(0, int(num_classes - 1).bit_length(), 1, DType.INT64)
    # Counted from 1 at the root, the children of node n are 2n and 2n + 1.
    children = (ops.reshape(label.astype(DType.INT64), [label._count, 1]) + num_classes) // 2**levels
    return children // 2 - 1, children % 2


def hsigmoid_loss(
    input: Tensor,
    label: Tensor,
    num_classes: int,
    weight: Tensor,
    bias: Tensor | None = None,
    path_table: Tensor | None = None,
    path_code: Tensor | None = None,
    is_sparse: bool = False,
    name: str | None = None,
) -> Tensor:
    """Return a column with the cross entropy of the turns that lead to each row's class in a binary tree.

    Each node has a row of `weight`. For a tree of your own, `path_table` lists each row's nodes, up to a negative
    number, and `path_code` its turns. As in Paddle, each place by which a path falls short of the longest adds log(2).
    """
    if len(shape_of(input)) != 2 or shape_of(weight)[1:] != input.shape[1:]:
        raise invalid(f"an input of shape {list(input.shape)} and a weight of {list(weight.shape)} do not suit")
    if bias is not None and bias._count != weight.shape[0]:
        raise invalid(f"there are {weight.shape[0]} nodes, but the bias has shape {list(bias.shape)}")
    if path_table is None and path_code is None:
        path_table, path_code = _heap_paths(label, num_classes)
    if path_table is None or path_code is None:
        raise invalid("give both path_table and path_code, or neither")
    if differ(path_table.shape[:-1], input.shape[:1]) or differ(path_code.shape, path_table.shape):
        raise invalid(
            f"each of {input.shape[0]} rows needs a path, but the nodes have shape {list(path_table.shape)} "
            f"and the turns {list(path_code.shape)}"
        )
    nodes, listed = _until_negative(path_table)
    logits = ops.sum(weight[nodes] * input[:, None, :], [2], False)
    if bias is not None:
        logits = logits + ops.flatten(bias, 0, -1)[nodes]
    return ops.sum(_logistic(_fill_where(~listed, 0, logits), ops.cast(path_code != 0, input.dtype)), [1], True)


def _tail_scores(input: Tensor, weights: Sequence[Tensor]) -> Tensor:
    return linear(linear(input, weights[0]), weights[1])


def adaptive_log_softmax_with_loss(
    input: Tensor,
    label: Tensor,
    head_weight: Tensor,
    tail_weights: Sequence[Sequence[Tensor]],
    cutoffs: Sequence[int],
    head_bias: Tensor | None = None,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """Return the log-probability of each label under an adaptive softmax (Grave et al., 2017), and minus their mean.

    The head scores the classes below `cutoffs[0]`, and one cluster for each range from there to `cutoffs[-1]`. A pair
    of `tail_weights` scores the classes inside each cluster.
    """
    if len(shape_of(input)) not in (1, 2) or differ(shape_of(label), input.shape[:-1]):
        raise invalid(f"it takes a label for each row, not shapes {list(input.shape)} and {list(label.shape)}")
    if not 0 < len(cutoffs) <= len(tail_weights) + 1:
        raise invalid(f"the cutoffs {list(cutoffs)} do not suit the weights of {len(tail_weights)} clusters")
    rows, ids = ops.reshape(input, [label._count, input.shape[-1]]), ops.flatten(label, 0, -1).astype(DType.INT64)
    if fails(valid := (ids >= 0) & (ids < cutoffs[-1]), f"labels must be from 0 to {cutoffs[-1] - 1}"):
        raise invalid(f"labels must be from 0 to {cutoffs[-1] - 1}, but one is {int(ids[~valid][0])}")

    def with_cluster(loss: Tensor, members: Tensor, cluster: int) -> Tensor:
        def added() -> Tensor:
            scores = _tail_scores(rows[members], tail_weights[cluster])
            costs = ops.softmax_cross_entropy(scores, ids[members] - cutoffs[cluster], -1)
            return ops.index_put(loss, costs, [members], 0, "add")

        # The weights of a cluster that no label is in get no gradient.
        return either(members._count > 0, added, lambda: loss)

    head_ids, loss = ids, ops.full(ids.shape, 0, input.dtype)
    for cluster, (low, high) in enumerate(itertools.pairwise(cutoffs)):
        inside = (ids >= low) & (ids < high)
        head_ids = _fill_where(inside, cutoffs[0] + cluster, head_ids)
        loss = with_cluster(loss, ops.nonzero(inside)[:, 0], cluster)
    loss = loss + ops.softmax_cross_entropy(linear(rows, head_weight, head_bias), head_ids, -1)
    return ops.reshape(-loss, label.shape), _reduce(loss, "mean")
