"""Activations."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan._tracing import by_mode, fails
from sampan._types import COMPLEXES
from sampan._types import dtype as DType
from sampan.nn.functional._window import is_channels_last
from sampan.tensor._arguments import axis_of, shape_of
from sampan.tensor._define import aliases, in_place, into
from sampan.tensor._generated import sigmoid, tanh, tanh_
from sampan.tensor.attribute import _tensor
from sampan.tensor.math import _fill_where

if TYPE_CHECKING:
    from sampan._typing import DTypeLike

__all__ = [
    "celu", "elu", "elu_", "gelu", "glu", "gumbel_softmax", "hardshrink", "hardsigmoid", "hardswish", "hardtanh",
    "hardtanh_", "leaky_relu", "leaky_relu_", "log_sigmoid", "log_softmax", "logsigmoid", "maxout", "mish", "prelu",
    "relu", "relu6", "relu_", "rrelu", "selu", "sigmoid", "silu", "softmax", "softmax_", "softplus", "softshrink",
    "softsign", "swiglu", "swish", "tanh", "tanh_", "tanhshrink", "thresholded_relu", "thresholded_relu_",
]  # fmt: skip


# Rectifiers


def relu(x: Tensor, name: str | None = None) -> Tensor:
    """Replace negative elements with 0."""
    return ops.relu(x)


def relu_(x: Tensor, name: str | None = None) -> Tensor:
    """Do `relu` in place, and return `x`."""
    ops.relu_(x)
    return x


def relu6(x: Tensor, name: str | None = None) -> Tensor:
    """Limit `x` to the range from 0 to 6."""
    return ops.relu6(x)


def leaky_relu(x: Tensor, negative_slope: float = 0.01, name: str | None = None) -> Tensor:
    """Multiply negative elements by `negative_slope`."""
    return ops.leaky_relu(x, negative_slope)


def prelu(x: Tensor, weight: Tensor, data_format: str = "NCHW", name: str | None = None) -> Tensor:
    """Multiply negative elements by `weight`, which has one slope for all, or one for each channel."""
    shape = shape_of(x)
    if len(slopes := shape_of(weight)) > 1:
        raise invalid(f"the weight must be 0-D or 1-D, but has shape {list(slopes)}", AssertionError)
    if weight._count == 1:
        return ops.where(x > 0, x, x * ops.reshape(weight, ()))
    last = is_channels_last(data_format)
    if len(shape) < 2 or shape[-1 if last else 1] != weight._count:
        raise invalid(f"{weight._count} slopes do not suit shape {list(shape)} as {data_format}", AssertionError)
    return ops.where(x > 0, x, x * (weight if last else ops.reshape(weight, [*slopes] + [1] * (len(shape) - 2))))


def rrelu(
    x: Tensor, lower: float = 1 / 8, upper: float = 1 / 3, training: bool = True, name: str | None = None
) -> Tensor:
    """Multiply each negative element by a slope drawn from `lower` to `upper`, or by their mean if not `training`."""
    if not 0 <= lower <= upper <= 1:
        raise invalid(f"lower and upper must be in order from 0 to 1, but are {lower} and {upper}")
    negative = _tensor(x) < 0

    def slopes() -> Tensor:
        # The n-th negative element gets the n-th draw, so that a seed gives Paddle's slopes.
        turns = ops.cumsum(ops.cast(ops.flatten(negative, 0, -1), DType.INT64), 0) - 1
        return ops.reshape(ops.index_get(ops.uniform([x._count], x.dtype, lower, upper, 0), [turns], 0), x.shape)

    return ops.where(negative, by_mode(training, lambda: x * slopes(), lambda: x * ((lower + upper) / 2)), x)


def thresholded_relu(x: Tensor, threshold: float = 1.0, value: float = 0.0, name: str | None = None) -> Tensor:
    """Replace elements up to `threshold` with `value`."""
    return _fill_where(_tensor(x) <= threshold, value, x)


def elu(x: Tensor, alpha: float = 1.0, name: str | None = None) -> Tensor:
    """Replace negative elements with `alpha * (exp(x) - 1)`."""
    return ops.elu(x, alpha)


def celu(x: Tensor, alpha: float = 1.0, name: str | None = None) -> Tensor:
    """Replace negative elements with `alpha * (exp(x / alpha) - 1)`."""
    if alpha == 0:
        raise invalid("alpha cannot be 0", ZeroDivisionError)
    positive = _tensor(x) > 0
    return ops.where(positive, x, ops.expm1(_fill_where(positive, 0, x) / alpha) * alpha)


def selu(
    x: Tensor, scale: float = 1.0507009873554805, alpha: float = 1.6732632423543772, name: str | None = None
) -> Tensor:
    """Return `scale * elu(x, alpha)`. The defaults keep the mean 0 and the variance 1."""
    if scale <= 1 or alpha < 0:
        raise invalid(f"scale must be above 1 and alpha at least 0, but they are {scale} and {alpha}")
    return ops.elu(x, alpha) * scale


# Smooth rectifiers


@aliases(x="input")
def gelu(x: Tensor, approximate: bool | str = False, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """Multiply `x` by the normal distribution function at `x`, or by a form in tanh if `approximate` or 'tanh'."""
    if isinstance(approximate, str):
        if approximate not in ("tanh", "none"):
            raise invalid(f"approximate must be a bool, 'tanh' or 'none', not {approximate!r}")
        approximate = approximate == "tanh"
    return into(out, ops.gelu_tanh(x) if approximate else ops.gelu(x))


@aliases(x="input")
def silu(x: Tensor, inplace: bool = False, name: str | None = None) -> Tensor:
    """Return `x * sigmoid(x)`."""
    return _swish_(x) if inplace else swish(x)


def swish(x: Tensor, name: str | None = None) -> Tensor:
    """Return `x * sigmoid(x)`."""
    return x * ops.sigmoid(x) if _tensor(x).dtype in COMPLEXES else ops.silu(x)


def hardswish(x: Tensor, name: str | None = None) -> Tensor:
    """Return `x * relu6(x + 3) / 6`."""
    return ops.hardswish(x)


def mish(x: Tensor, name: str | None = None) -> Tensor:
    """Return `x * tanh(softplus(x))`."""
    return ops.mish(x)


@aliases(x="input")
def softplus(
    x: Tensor, beta: float = 1, threshold: float = 20, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """Return `log(1 + exp(beta * x)) / beta`, or just `x` where `beta * x` is above `threshold`."""
    if _tensor(x).dtype in COMPLEXES:
        return into(out, ops.where(ops.real(x) * beta > threshold, x, ops.log1p(ops.exp(x * beta)) / beta))
    return into(out, ops.softplus(x, beta, threshold))


@aliases(x="input")
def log_sigmoid(x: Tensor, name: str | None = None) -> Tensor:
    """Return `log(sigmoid(x))`, with no overflow."""
    # Below -40, the result rounds to x even in float64.
    return softplus(x, -1, 40)


logsigmoid = log_sigmoid

# Squashing and shrinking


def hardsigmoid(x: Tensor, slope: float = 0.1666667, offset: float = 0.5, name: str | None = None) -> Tensor:
    """Limit `slope * x + offset` to the range from 0 to 1."""
    return ops.hardsigmoid(x, slope, offset)


def hardtanh(x: Tensor, min: float = -1.0, max: float = 1.0, name: str | None = None) -> Tensor:
    """Limit `x` to the range from `min` to `max`. Unlike in `clip`, an element at a limit gets no gradient."""
    return _fill_where(_tensor(x) >= max, max, _fill_where(x <= min, min, x))


def softsign(x: Tensor, name: str | None = None) -> Tensor:
    """Return `x / (1 + abs(x))`."""
    return x / (ops.abs(x) + 1)


@aliases(x="input", threshold="lambd")
def hardshrink(x: Tensor, threshold: float = 0.5, name: str | None = None) -> Tensor:
    """Replace elements that are nearer to 0 than `threshold` with 0."""
    return _fill_where(ops.abs(x) < threshold, 0, x)


@aliases(x="input", threshold="lambd")
def softshrink(x: Tensor, threshold: float = 0.5, name: str | None = None) -> Tensor:
    """Move each element towards 0 by `threshold`, but not past it."""
    if threshold < 0:
        raise invalid(f"threshold must be at least 0, not {threshold}")
    return x - ops.clip(x, -threshold, threshold)


def tanhshrink(x: Tensor, name: str | None = None) -> Tensor:
    """Return `x - tanh(x)`."""
    return x - ops.tanh(x)


# Along an axis


@aliases(x="input", axis="dim")
def softmax(
    x: Tensor, axis: int = -1, dtype: DTypeLike | None = None, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """Turn scores along `axis` into probabilities, after converting them to `dtype`."""
    return into(out, ops.softmax(x if dtype is None else x.astype(dtype), axis))


def log_softmax(x: Tensor, axis: int = -1, dtype: DTypeLike | None = None, name: str | None = None) -> Tensor:
    """Turn scores along `axis` into the logarithms of probabilities, after converting them to `dtype`."""
    return ops.log_softmax(x if dtype is None else x.astype(dtype), axis)


def gumbel_softmax(
    x: Tensor, temperature: float = 1.0, hard: bool = False, axis: int = -1, name: str | None = None
) -> Tensor:
    """Draw a soft one-hot choice along `axis` from the scores `x`. A `hard` one has the soft one's gradient."""
    if not temperature > 0:
        raise invalid(f"temperature must be positive, not {temperature}")
    wide = DType.FLOAT64 if _tensor(x).dtype is DType.FLOAT64 else DType.FLOAT32
    noise = ops.log(-ops.log(ops.uniform(x.shape, wide, 1e-5, 1, 0)))
    soft = ops.softmax((x - noise.astype(x.dtype)) / temperature, axis)
    if not hard or soft.ndim == 0 or (soft._count == 0) is True:
        return soft
    zeros, one = ops.full(x.shape, 0, x.dtype), ops.full((), 1, x.dtype)
    return ops.put_along_axis(zeros, one, ops.argmax(soft, axis, True), axis, "assign") + (soft - soft.detach())


def _halves(x: Tensor, axis: int) -> tuple[Tensor, Tensor]:
    shape = shape_of(x)
    half, odd = divmod(shape[axis_of(axis, shape)], 2)
    if fails(odd == 0, "the axis must have an even length"):
        raise invalid(f"axis {axis} of shape {list(shape)} must have an even length")
    first, second = ops.split(x, [half, half], axis)
    return first, second


@aliases(x="input", axis="dim")
def glu(x: Tensor, axis: int = -1, name: str | None = None) -> Tensor:
    """Multiply the first half of `axis` by the sigmoid of the second."""
    values, gates = _halves(x, axis)
    return values * ops.sigmoid(gates)


def swiglu(x: Tensor, y: Tensor | None = None, name: str | None = None) -> Tensor:
    """Return `silu(x) * y`. With no `y`, the two are the halves of the last axis of `x`."""
    gates, values = _halves(x, -1) if y is None else (x, y)
    return ops.silu(gates) * values


def maxout(x: Tensor, groups: int, axis: int = 1, name: str | None = None) -> Tensor:
    """Keep the largest of every `groups` consecutive channels of a batch of images."""
    if len(shape := shape_of(x)) != 4 or axis not in (1, -1, 3):
        raise invalid(f"needs images with channels on axis 1, 3 or -1, but has shape {list(shape)} and axis {axis}")
    axis %= 4
    if groups < 1 or shape[axis] % groups:
        raise invalid(f"{shape[axis]} channels do not divide into sets of {groups}")
    sets = ops.reshape(x, [*shape[:axis], shape[axis] // groups, groups, *shape[axis + 1 :]])
    # Not `max`, which shares the gradient among ties.
    return ops.select(ops.take_along_axis(sets, ops.argmax(sets, axis + 1, True), axis + 1), axis + 1, 0)


elu_ = in_place(elu)
hardtanh_ = in_place(hardtanh)
leaky_relu_ = in_place(leaky_relu)
softmax_ = in_place(softmax)
_swish_ = in_place(swish)
thresholded_relu_ = in_place(thresholded_relu)
