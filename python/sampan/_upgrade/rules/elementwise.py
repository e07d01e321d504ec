"""Arithmetic, comparisons and logic, element by element."""

import paddle
import paddle.nn.functional as F

from .activate import activate
from .marks import rule

RULES = {
    "layers.acos(x, name=None)": "paddle.acos(x)",
    "layers.asin(x, name=None)": "paddle.asin(x)",
    "layers.atan(x, name=None)": "paddle.atan(x)",
    "layers.ceil(x, name=None)": "paddle.ceil(x)",
    "layers.cos(x, name=None)": "paddle.cos(x)",
    "layers.erf(x)": "paddle.erf(x)",
    "layers.exp(x, name=None)": "paddle.exp(x)",
    "layers.floor(x, name=None)": "paddle.floor(x)",
    "layers.log(x, name=None)": "paddle.log(x)",
    "layers.reciprocal(x, name=None)": "paddle.reciprocal(x)",
    "layers.rsqrt(x, name=None)": "paddle.rsqrt(x)",
    "layers.sin(x, name=None)": "paddle.sin(x)",
    "layers.sqrt(x, name=None)": "paddle.sqrt(x)",
    "layers.square(x, name=None)": "paddle.square(x)",
    "layers.sign(x)": "paddle.sign(x)",
    "layers.clip(x, min, max, name=None)": "paddle.clip(x, min, max)",
    "layers.elementwise_equal(x, y, name=None)": "paddle.equal(x, y)",
    "layers.log1p(x, out=None, name=None)": "stored(paddle.log1p(x), out)",
    "layers.sums(input, out=None)": "stored(paddle.add_n(input), out)",
    "layers.addcmul(input, tensor1, tensor2, value=1.0, out=None, name=None)": (
        "stored(input + tensor1 * tensor2 * value, out)"
    ),
    "layers.equal(x, y, cond=None)": "stored(paddle.equal(x, y), cond)",
    "layers.not_equal(x, y, cond=None)": "stored(paddle.not_equal(x, y), cond)",
    "layers.less_than(x, y, force_cpu=None, cond=None)": "stored(paddle.less_than(x, y), cond)",
    "layers.less_equal(x, y, cond=None)": "stored(paddle.less_equal(x, y), cond)",
    "layers.greater_than(x, y, cond=None)": "stored(paddle.greater_than(x, y), cond)",
    "layers.greater_equal(x, y, cond=None)": "stored(paddle.greater_equal(x, y), cond)",
    "layers.logical_and(x, y, out=None, name=None)": "stored(paddle.logical_and(x, y), out)",
    "layers.logical_or(x, y, out=None, name=None)": "stored(paddle.logical_or(x, y), out)",
    "layers.logical_xor(x, y, out=None, name=None)": "stored(paddle.logical_xor(x, y), out)",
    "layers.logical_not(x, out=None, name=None)": "stored(paddle.logical_not(x), out)",
}


def stored(result, out):
    """Return a result, after writing it into `out` if that is a tensor."""
    if out is None:
        return result
    paddle.assign(result, out)
    return out


def detached(x):
    """Stop the gradient. In a static graph `detach` shares memory that later ops may overwrite, so this copies."""
    if paddle.in_dynamic_mode():
        return x.detach()
    x = paddle.assign(x)
    x.stop_gradient = True
    return x


def aligned(x, y, axis):
    """Give two tensors shapes that broadcast so that the one of lower rank starts at `axis` of the other."""
    if x.ndim < y.ndim:
        return aligned(y, x, axis)[::-1]
    missing = 0 if axis == -1 or y.ndim == 0 else x.ndim - axis - y.ndim
    if missing < 0:
        return x, paddle.squeeze(y, list(range(missing, 0)))
    return x, paddle.unsqueeze(y, list(range(y.ndim, y.ndim + missing))) if missing else y


@rule("layers.elementwise_add")
def elementwise_add(x, y, axis=-1, act=None, name=None):
    """Add `y`, whose axes match those of `x` from `axis` on."""
    if axis != -1:
        x, y = aligned(x, y, axis)
    return activate(paddle.add(x, y), act)


@rule("layers.elementwise_sub")
def elementwise_sub(x, y, axis=-1, act=None, name=None):
    """Subtract `y`, whose axes match those of `x` from `axis` on."""
    if axis != -1:
        x, y = aligned(x, y, axis)
    return activate(paddle.subtract(x, y), act)


@rule("layers.elementwise_mul")
def elementwise_mul(x, y, axis=-1, act=None, name=None):
    """Multiply by `y`, whose axes match those of `x` from `axis` on."""
    if axis != -1:
        x, y = aligned(x, y, axis)
    return activate(paddle.multiply(x, y), act)


@rule("layers.elementwise_max")
def elementwise_max(x, y, axis=-1, act=None, name=None):
    """Take the larger of `x` and `y`, whose axes match those of `x` from `axis` on."""
    if axis != -1:
        x, y = aligned(x, y, axis)
    return activate(paddle.maximum(x, y), act)


@rule("layers.elementwise_min")
def elementwise_min(x, y, axis=-1, act=None, name=None):
    """Take the smaller of `x` and `y`, whose axes match those of `x` from `axis` on."""
    if axis != -1:
        x, y = aligned(x, y, axis)
    return activate(paddle.minimum(x, y), act)


@rule("layers.elementwise_pow")
def elementwise_pow(x, y, axis=-1, act=None, name=None):
    """Raise to the power `y`, whose axes match those of `x` from `axis` on."""
    if axis != -1:
        x, y = aligned(x, y, axis)
    return activate(paddle.pow(x, y), act)


def truncated_quotient(x, y):
    """Divide integers, rounding toward zero."""
    return paddle.floor_divide(paddle.abs(x), paddle.abs(y)) * paddle.sign(x) * paddle.sign(y)


@rule("layers.elementwise_div")
def elementwise_div(x, y, axis=-1, act=None, name=None):
    """Divide by `y`, whose axes match those of `x` from `axis` on. Integers stay integers."""
    x, y = aligned(x, y, axis)
    return activate(paddle.divide(x, y) if paddle.is_floating_point(x) else truncated_quotient(x, y), act)


@rule("layers.elementwise_floordiv")
def elementwise_floordiv(x, y, axis=-1, act=None, name=None):
    """Divide by `y`, whose axes match those of `x` from `axis` on, rounding toward zero."""
    x, y = aligned(x, y, axis)
    return activate(truncated_quotient(x, y), act)


@rule("layers.elementwise_mod")
def elementwise_mod(x, y, axis=-1, act=None, name=None):
    """Return the remainder by `y`, whose axes match those of `x` from `axis` on. It has no gradient.

    That of integers has the sign of `x`, and that of floats the sign of `y`.
    """
    x, y = aligned(detached(x), detached(y), axis)
    return activate(paddle.mod(x, y) if paddle.is_floating_point(x) else x - truncated_quotient(x, y) * y, act)


@rule("layers.clip_by_norm")
def clip_by_norm(x, max_norm, name=None):
    """Scale a tensor down until its L2 norm is at most `max_norm`. It has no gradient."""
    x = detached(x)
    return x * (max_norm / paddle.clip(paddle.linalg.norm(paddle.flatten(x)), min=max_norm))


@rule("layers.abs")
def absolute(x, name=None):
    """Drop the signs."""
    return paddle.abs(x)


@rule("layers.pow")
def power(x, factor=1.0, name=None):
    """Raise to one power."""
    return paddle.pow(x, factor)


@rule("layers.sum")
def add_up(x):
    """Add a list of tensors, element by element."""
    return paddle.add_n(x)


@rule("layers.round")
def round_off(x, name=None):
    """Round to the nearest whole number."""
    return paddle.round(x)


@rule("layers.clamp")
def clamp(input, min=None, max=None, output=None, name=None):
    """Clip to a range. As in Paddle 1.8, one that has no lower bound starts at zero."""
    return stored(paddle.clip(input, min=0.0 if min is None else min, max=max), output)


@rule("layers.scale")
def scale(x, scale=1.0, bias=0.0, bias_after_scale=True, act=None, name=None):
    """Multiply and add. As in Paddle 1.8, only a static graph applies `act`."""
    result = paddle.scale(x, scale=scale, bias=bias, bias_after_scale=bias_after_scale)
    return result if act is None or paddle.in_dynamic_mode() else activate(result, act)


@rule("contrib.layers.fused_elemwise_activation", "contrib.fused_elemwise_activation")
def fused_elemwise_activation(x, y, functor_list, axis=-1, scale=0.0, save_intermediate_out=True):
    """Compute `binary(x, unary(y))` or `unary(binary(x, y))`, as the order of the two ops' names says."""
    del save_intermediate_out  # It traded memory for time.
    outer, inner = functor_list.split(",") if isinstance(functor_list, str) else functor_list
    ops = {"elementwise_add": paddle.add, "elementwise_mul": paddle.multiply, "scale": lambda value: value * scale}
    ops.update(relu=F.relu, sigmoid=F.sigmoid, tanh=paddle.tanh)
    x, y = aligned(x, y, axis)
    return ops[outer](x, ops[inner](y)) if outer.startswith("elementwise") else ops[outer](ops[inner](x, y))
