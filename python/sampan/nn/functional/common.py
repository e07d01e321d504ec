"""Affine and bilinear maps, and changes to labels. As in Paddle, it also offers dropouts, padding and resizing."""

from __future__ import annotations

from typing import Any

from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan._tracing import at_least, differ
from sampan._types import dtype as DType
from sampan.nn.functional.distance import cosine_similarity  # noqa: F401
from sampan.nn.functional.dropout import *  # noqa: F403
from sampan.nn.functional.input import _require_ids
from sampan.nn.functional.padding import *  # noqa: F403
from sampan.nn.functional.vision import fold, interpolate, unfold, upsample  # noqa: F401
from sampan.tensor._arguments import shape_of

__all__ = ["bilinear", "class_center_sample", "label_smooth", "linear"]


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None, name: str | None = None) -> Tensor:
    """Return `x @ weight + bias`."""
    if weight.ndim == 2 and (bias is None or (bias.ndim == 1 and bias._count != 1)):
        return ops.linear(x, weight, bias)
    product = ops.matmul(x, weight, False, False)
    return product if bias is None else product + bias


def bilinear(x1: Tensor, x2: Tensor, weight: Tensor, bias: Tensor | None = None, name: str | None = None) -> Tensor:
    """Return `x1[n] @ weight[k] @ x2[n] + bias[0, k]` for each row `n` and output `k`."""
    first, second, shape = shape_of(x1), shape_of(x2), shape_of(weight)
    if len(shape) != 3 or differ(first[1:], shape[1:2]) or differ(second, [first[0], shape[2]]):
        raise invalid(
            f"x1, x2 and weight must have shapes [n, i], [n, j] and [k, i, j], not {list(first)}, {list(second)} "
            f"and {list(shape)}"
        )
    if bias is not None and shape_of(bias) != [1, shape[0]]:
        raise invalid(f"the bias must have shape [1, {shape[0]}], not {list(bias.shape)}")
    rows = ops.matmul(x2, ops.flatten(weight, 0, 1), False, True)
    product = ops.sum(ops.reshape(rows, [first[0], *shape[:2]]) * ops.unsqueeze(x1, [1]), [2], False)
    return product if bias is None else product + bias


def label_smooth(
    label: Tensor, prior_dist: Tensor | None = None, epsilon: float = 0.1, name: str | None = None
) -> Tensor:
    """Mix distributions along the last axis with a share `epsilon` of `prior_dist`, or of the uniform one."""
    if not 0 <= epsilon <= 1:
        raise invalid(f"epsilon must be from 0 to 1, but is {epsilon}")
    if not shape_of(label):
        raise invalid("the label needs an axis of classes, but is 0-D")
    return label * (1.0 - epsilon) + (
        epsilon / at_least(label.shape[-1], 1) if prior_dist is None else prior_dist * epsilon
    )


def _require_one_process(group: Any) -> None:
    if getattr(group, "nranks", 1) > 1:
        raise invalid(f"the classes cannot be shared out among a group of {group.nranks} processes")


def class_center_sample(label: Tensor, num_classes: int, num_samples: int, group: Any = None) -> tuple[Tensor, Tensor]:
    """Return the labels as positions in a sample of the classes, and that sample.

    It starts with all the classes in `label`, in order. Others, drawn at random, fill it up to `num_samples`.
    """
    _require_one_process(group)
    if len(shape_of(label)) != 1 or not 0 < num_samples <= num_classes:
        raise invalid(
            f"it takes a vector of labels and from 1 to {num_classes} samples, "
            f"not shape {list(label.shape)} and {num_samples}"
        )
    _require_ids(label, num_classes)
    absent = ops.full([num_classes], True, DType.BOOL)
    absent[label] = False
    present = ops.flatten(ops.nonzero(~absent), 0, 1)
    shuffled = ops.randperm(num_classes, DType.INT64)
    others = shuffled[absent[shuffled]][: at_least(num_samples - present.shape[0], 0)]
    positions = ops.cumsum(ops.cast(~absent, label.dtype), 0) - 1
    return positions[label], ops.concat([present, others], 0).astype(label.dtype)
