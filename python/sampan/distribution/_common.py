"""Arguments and formulas that distributions share."""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from typing import Any, TypeAlias

import sampan
from sampan._C import Tensor, ops
from sampan._errors import describe, invalid
from sampan._numpy import np
from sampan._tracing import same_shape
from sampan._types import dtype as DType

Shape: TypeAlias = Sequence[int]


def check(owner: object, name: str, value: Any, kind: Any) -> None:
    """Refuse an argument that is not of a class."""
    if not isinstance(value, kind):
        raise invalid(f"{type(owner).__name__}: {name} must be a {kind.__name__}, not {describe(value)}", TypeError)


def expanded(x: Tensor, shape: Shape) -> Tensor:
    """Broadcast `x`. If it has the shape already it stays the same object, and so follows its optimizer."""
    return x if same_shape(x.shape, list(shape)) is True else ops.broadcast_to(x, shape)


def joint_shape(*shapes: Shape) -> tuple[int, ...]:
    """Return the shape that several broadcast to."""
    return tuple(sampan.broadcast_shapes(*shapes))


def parameters(*values: Any) -> list[Tensor]:
    """Turn numbers, lists, arrays and tensors into tensors of one shape and one precision."""
    for value in values:
        if not isinstance(value, (Tensor, numbers.Number, list, tuple, np.ndarray)):
            raise invalid(f"the parameter of a distribution cannot be {describe(value)}", TypeError)
    tensors = [value if isinstance(value, Tensor) else sampan.to_tensor(np.asarray(value)) for value in values]
    typed = [x for x, value in zip(tensors, values, strict=True) if isinstance(value, (Tensor, np.ndarray))]
    dtypes = [(x.real() if x.is_complex() else x).dtype for x in typed if x.is_floating_point() or x.is_complex()]
    real = DType.FLOAT64 if DType.FLOAT64 in dtypes else dtypes[0] if dtypes else sampan.get_default_dtype()
    pair = DType.COMPLEX128 if sampan.finfo(real).bits == 64 else DType.COMPLEX64
    shape = joint_shape(*(x.shape for x in tensors))
    return [expanded(x.astype(pair if x.is_complex() else real), shape) for x in tensors]


def like(parameter: Tensor, value: Any) -> Tensor:
    """Return `value` as a tensor with the dtype of `parameter`."""
    return value.astype(parameter.dtype) if isinstance(value, Tensor) else sampan.to_tensor(value, parameter.dtype)


def inside_unit(probs: Tensor) -> Tensor:
    """Keep probabilities a rounding error away from 0 and 1."""
    eps = sampan.finfo(probs.dtype).eps
    return probs.clip(eps, 1 - eps)


def sum_last(x: Tensor, count: int) -> Tensor:
    """Sum over the last `count` axes, which may be none."""
    return x.sum(list(range(-count, 0))) if count > 0 else x


def xlogy(x: Tensor, y: Tensor) -> Tensor:
    """Return `x * log(y)`, which is 0 where both are."""
    return x * sampan.where((x == 0) & (y == 0), like(y, 1), y).log()


def log_beta(concentration: Tensor) -> Tensor:
    """Return the logarithm of the beta function of the last axis."""
    return concentration.lgamma().sum(-1) - concentration.sum(-1).lgamma()
