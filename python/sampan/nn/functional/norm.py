"""Normalisation. A float16 or bfloat16 input is computed in float32, so its parameters may be in either."""

from __future__ import annotations

import functools
import math
import warnings
from collections.abc import Callable, Sequence
from typing import Any, cast

from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan._tracing import at_least, by_mode, differ, either
from sampan._types import HALVES
from sampan.nn.functional._window import channels_first, channels_last, is_channels_last
from sampan.tensor._arguments import integers, shape_of
from sampan.tensor._define import F, aliases, into
from sampan.tensor.linalg import vector_norm
from sampan.tensor.math import _widened

__all__ = ["batch_norm", "group_norm", "instance_norm", "layer_norm", "local_response_norm", "normalize", "rms_norm"]


def _in_float32(op: Callable[..., Tensor], x: Tensor, *arguments: Any) -> Tensor:
    if x.dtype in HALVES:
        wide = (_widened(item) if isinstance(item, Tensor) else item for item in (x, *arguments))
        return ops.cast(op(*wide), x.dtype)
    return op(x, *arguments)


def _pass_on(x: Tensor, running_mean: Tensor, weight: Tensor | None, bias: Tensor | None) -> Tensor:
    """One value a channel has no spread. Paddle passes it on, and models that pool a lone image rely on that."""
    zeros = ops.full(running_mean.shape, 0, running_mean.dtype)
    weight, bias = None if weight is None else weight * 0 + 1, None if bias is None else bias * 0
    return _in_float32(ops.batch_norm, x, zeros, zeros + 1, weight, bias, 0.0, False)


def _learn(
    x: Tensor,
    running_mean: Tensor,
    running_var: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    momentum: float,
    epsilon: float,
) -> Tensor:
    mean, variance = ops.batch_moments(_widened(x))
    if differ([running_mean._count, running_var._count], [mean._count] * 2):
        shapes = f"{list(running_mean.shape)} and {list(running_var.shape)}"
        raise invalid(f"x has {mean._count} channels, but the running mean and variance have shapes {shapes}")
    result = _in_float32(ops.batch_norm, x, mean, variance, weight, bias, epsilon, True)
    ops.copy_(running_mean, running_mean * momentum + mean * (1 - momentum))
    ops.copy_(running_var, running_var * momentum + variance * (1 - momentum))
    return result


def _batch_norm(
    x: Tensor,
    running_mean: Tensor,
    running_var: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    training: bool,
    use_global_stats: bool | None,
    momentum: float,
    epsilon: float,
    data_format: str,
) -> Tensor:
    x = channels_first(x) if (last := is_channels_last(data_format)) else x

    def _by_running() -> Tensor:
        return _in_float32(ops.batch_norm, x, running_mean, running_var, weight, bias, epsilon, False)

    def _by_batch() -> Tensor:
        return either(
            x._count > running_mean._count,
            lambda: _learn(x, running_mean, running_var, weight, bias, momentum, epsilon),
            lambda: _pass_on(x, running_mean, weight, bias),
        )

    if use_global_stats is None:
        result = by_mode(training, _by_batch, _by_running)
    else:
        result = _by_running() if use_global_stats else _by_batch()
    return channels_last(result) if last else result


def batch_norm(
    x: Tensor,
    running_mean: Tensor,
    running_var: Tensor,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.9,
    epsilon: float = 1e-5,
    data_format: str = "NCHW",
    use_global_stats: bool | None = None,
    name: str | None = None,
) -> Tensor:
    """Standardise each channel by the running statistics, or while `training` by those of the batch.

    The running ones then move a share `1 - momentum` towards the batch's. `use_global_stats` overrides `training`.
    """
    statistics = running_mean, running_var
    return _batch_norm(x, *statistics, weight, bias, training, use_global_stats, momentum, epsilon, data_format)


def _or_parameters_first(function: F) -> F:
    """Accept PyTorch's order of arguments too, which the type of the third gives away."""

    @functools.wraps(function)
    def _reordering(*args: Any, **kwargs: Any) -> Any:
        if 2 < len(args) <= 5 and (args[2] is None or isinstance(args[2], Tensor)):
            return function(*args[:2], **dict(zip(("weight", "bias", "epsilon"), args[2:], strict=False)), **kwargs)
        return function(*args, **kwargs)

    return cast(F, _reordering)


@_or_parameters_first
@aliases(x="input", epsilon="eps")
def group_norm(
    x: Tensor,
    num_groups: int,
    epsilon: float = 1e-5,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """Standardise each group of channels of each sample. The order `(x, num_groups, weight, bias, eps)` works too."""
    x = channels_first(x) if (last := is_channels_last(data_format)) else x
    result = _in_float32(ops.group_norm, x, weight, bias, num_groups, epsilon)
    return channels_last(result) if last else result


def instance_norm(
    x: Tensor,
    running_mean: Tensor | None = None,
    running_var: Tensor | None = None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    use_input_stats: bool = True,
    momentum: float = 0.9,
    eps: float = 1e-5,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """Standardise each channel of each sample. As in Paddle, running statistics are neither used nor kept."""
    if not use_input_stats:
        warnings.warn("instance_norm: use_input_stats=False has no effect; the input's own are used", stacklevel=2)
    if len(shape := shape_of(x)) < 2:
        raise invalid(f"x needs a batch and channels, but has shape {list(shape)}")
    return group_norm(x, at_least(shape[-1 if is_channels_last(data_format) else 1], 1), eps, weight, bias, data_format)


def _over_last_axes(
    x: Tensor, normalized_shape: Any, weight: Tensor | None, bias: Tensor | None, epsilon: float, centre: bool
) -> Tensor:
    tail = normalized_shape if type(normalized_shape) is list else integers(normalized_shape)
    shape = [*shape_of(x)]
    if not tail or differ(shape[-len(tail) :], tail):
        raise invalid(f"the shape of x, {shape}, must end in normalized_shape, {tail}")
    if len(tail) == 1:
        return _in_float32(ops.layer_norm, x, weight, bias, epsilon, centre)
    weight, bias = (None if each is None else ops.flatten(each, 0, -1) for each in (weight, bias))
    return ops.reshape(
        _in_float32(ops.layer_norm, ops.flatten(x, -len(tail), -1), weight, bias, epsilon, centre), shape
    )


@aliases(x="input", epsilon="eps")
def layer_norm(
    x: Tensor,
    normalized_shape: int | Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    epsilon: float = 1e-5,
    name: str | None = None,
) -> Tensor:
    """Standardise `x` over its last axes, which have `normalized_shape`."""
    return _over_last_axes(x, normalized_shape, weight, bias, epsilon, True)


def rms_norm(
    input: Tensor,
    normalized_shape: int | Sequence[int],
    weight: Tensor | None = None,
    eps: float = 1e-5,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """Divide by the root mean square of the last axes. Return that, and one over each root, which has no gradient."""
    result = _over_last_axes(input, normalized_shape, weight, None, eps, False)
    rows = ops.flatten(_widened(input.detach()), -len(integers(normalized_shape)), -1)
    return result, ops.flatten(ops.rsqrt(ops.mean(ops.square(rows), [-1], False) + eps), 0, -1)


def local_response_norm(
    x: Tensor,
    size: int,
    alpha: float = 1e-4,
    beta: float = 0.75,
    k: float = 1.0,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """Divide by `(k + alpha * m) ** beta`, where `m` is the mean square of the `size` nearest channels."""
    if len(shape := shape_of(x)) < 3:
        raise invalid(f"x needs at least 3 axes, but has shape {list(shape)}")
    # A pool runs along the last axis of [batch, positions, channels].
    if last := is_channels_last(data_format):
        squares = ops.flatten(ops.square(x), 1, -2)
    else:
        squares = ops.transpose(ops.reshape(ops.square(x), [*shape[:2], math.prod(shape[2:])]), [0, 2, 1])
    means = ops.avg_pool(squares, [size], [1], [size // 2, (size - 1) // 2], False, False, False)
    return x / ops.scale(ops.reshape(means if last else ops.transpose(means, [0, 2, 1]), shape), alpha, k) ** beta


@aliases(x="input", axis="dim", epsilon="eps")
def normalize(
    x: Tensor,
    p: float = 2,
    axis: int = 1,
    epsilon: float = 1e-12,
    out: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """Divide `x` by its norm of order `p` along `axis`, or by `epsilon` if that is more."""
    wide = _widened(x)
    result = wide / ops.maximum(vector_norm(wide, float(p), axis, True), ops.full((), epsilon, wide.dtype))
    return into(out, result if wide is x else ops.cast(result, x.dtype))


def _as_matrix(weight: Tensor, axis: int) -> Tensor:
    """Return `weight` with a row for each position on `axis`."""
    order = list(range(weight.ndim))
    order.insert(0, order.pop(axis))
    moved = ops.transpose(weight, order)
    return ops.reshape(moved, [moved.shape[0], math.prod(moved.shape[1:])])


def _largest_singular_value(
    matrix: Tensor, u: Tensor, v: Tensor, steps: int, eps: float
) -> tuple[Tensor, Tensor, Tensor]:
    """Improve guesses of the two singular vectors by power iteration. Return the estimate, and the vectors."""
    for _ in range(steps):
        v = normalize(u @ matrix.detach(), 2, 0, eps)
        u = normalize(matrix.detach() @ v, 2, 0, eps)
    return u @ (matrix @ v), u, v
