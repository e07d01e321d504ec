"""Clipping gradients in place, apart from any optimizer."""

from __future__ import annotations

import math
from collections.abc import Iterable

from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan.tensor.linalg import norm


def _gradients(parameters: Iterable[Tensor] | Tensor) -> list[Tensor]:
    listed = [parameters] if isinstance(parameters, Tensor) else parameters
    return [grad for parameter in listed if (grad := parameter.grad) is not None]


def clip_grad_norm_(
    parameters: Iterable[Tensor] | Tensor, max_norm: float, norm_type: float = 2.0, error_if_nonfinite: bool = False
) -> Tensor:
    """Scale the gradients down alike until their joint norm is at most `max_norm`, and return what it was."""
    order = float(norm_type)
    if order not in (0, 1, 2, math.inf):
        raise invalid(f"clip_grad_norm_: norm_type must be 0, 1, 2 or inf, not {norm_type}")
    if not (grads := _gradients(parameters)):
        return ops.full((), 0, "float32")
    norms = [norm(ops.flatten(grad, 0, -1), order) for grad in grads]
    total = norm(ops.stack([each.astype(norms[0].dtype) for each in norms], 0), order)
    if error_if_nonfinite and not math.isfinite(total):
        raise invalid(f"clip_grad_norm_: the norm of order {order} of the gradients is {float(total)}", RuntimeError)
    factor = float(max_norm) / (float(total) + 1e-6)
    if not factor >= 1:
        for grad in grads:
            ops.scale_(grad, factor, 0)
    return total


def clip_grad_value_(parameters: Iterable[Tensor] | Tensor, clip_value: float) -> None:
    """Limit every element of the gradients to the range from `-clip_value` to `clip_value`."""
    if not clip_value >= 0:
        raise invalid(f"clip_grad_value_: clip_value must be at least 0, not {clip_value}")
    for grad in _gradients(parameters):
        ops.clip_(grad, -clip_value, clip_value)
