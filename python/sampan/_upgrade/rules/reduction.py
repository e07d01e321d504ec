"""Reductions, searches and sorts."""

import paddle

from .elementwise import detached, stored
from .marks import rule

RULES = {
    "layers.topk(input, k, name=None)": "paddle.topk(input, k)",
    "layers.where(condition)": "paddle.nonzero(condition)",
}


@rule("layers.reduce_sum", scalar="dim is None and not keep_dim")
def reduce_sum(input, dim=None, keep_dim=False, name=None):
    """Add up the elements along some axes, or all."""
    return paddle.sum(input, axis=dim, keepdim=keep_dim)


@rule("layers.reduce_mean", scalar="dim is None and not keep_dim")
def reduce_mean(input, dim=None, keep_dim=False, name=None):
    """Average the elements along some axes, or all."""
    return paddle.mean(input, axis=dim, keepdim=keep_dim)


def extreme(find, x, axis, keepdim):
    """Do `paddle.max` or `paddle.min`, which by themselves share a gradient out among the elements that tie."""
    values = detached(x)
    is_chosen = (values == find(values, axis=axis, keepdim=True)) & paddle.isfinite(values)
    zeros = paddle.where(is_chosen, x - values, paddle.zeros_like(values))
    return find(values, axis=axis, keepdim=keepdim) + paddle.sum(zeros, axis=axis, keepdim=keepdim)


@rule("layers.reduce_max", scalar="dim is None and not keep_dim")
def reduce_max(input, dim=None, keep_dim=False, name=None):
    """Find the largest element along some axes, or all. Each of those that tie gets the whole gradient."""
    if input.stop_gradient:
        return paddle.max(input, axis=dim, keepdim=keep_dim)
    return extreme(paddle.max, input, dim, keep_dim)


@rule("layers.reduce_min", scalar="dim is None and not keep_dim")
def reduce_min(input, dim=None, keep_dim=False, name=None):
    """Find the smallest element along some axes, or all. Each of those that tie gets the whole gradient."""
    if input.stop_gradient:
        return paddle.min(input, axis=dim, keepdim=keep_dim)
    return extreme(paddle.min, input, dim, keep_dim)


@rule("layers.reduce_prod", scalar="dim is None and not keep_dim")
def reduce_prod(input, dim=None, keep_dim=False, name=None):
    """Multiply the elements along some axes, or all."""
    return paddle.prod(input, axis=dim, keepdim=keep_dim)


@rule("layers.reduce_all", scalar="dim is None and not keep_dim")
def reduce_all(input, dim=None, keep_dim=False, name=None):
    """Tell whether all elements are true along some axes, or all."""
    return paddle.all(input, axis=dim, keepdim=keep_dim)


@rule("layers.reduce_any", scalar="dim is None and not keep_dim")
def reduce_any(input, dim=None, keep_dim=False, name=None):
    """Tell whether any element is true along some axes, or all."""
    return paddle.any(input, axis=dim, keepdim=keep_dim)


@rule("layers.mean", scalar=True)
def mean(x, name=None):
    """Average all the elements."""
    return paddle.mean(x)


@rule("layers.logsumexp", scalar="dim is None and not keepdim")
def logsumexp(x, dim=None, keepdim=False, out=None, name=None):
    """Return the logarithm of the sum of the exponentials."""
    return stored(paddle.logsumexp(x, axis=dim, keepdim=keepdim), out)


@rule("layers.argmax", scalar=False)
def argmax(x, axis=0):
    """Find the largest element along an axis, by default the first."""
    return paddle.argmax(x, axis=axis)


@rule("layers.argmin", scalar=False)
def argmin(x, axis=0):
    """Find the smallest element along an axis, by default the first."""
    return paddle.argmin(x, axis=axis)


@rule("layers.dist", scalar=True)
def dist(x, y, p=2):
    """Return the p-norm of the difference."""
    return paddle.dist(x, y, p=p)


@rule("layers.trace", scalar=False)
def trace(input, offset=0, dim1=0, dim2=1, out=None, name=None):
    """Add up a diagonal."""
    return stored(paddle.trace(input, offset=offset, axis1=dim1, axis2=dim2), out)


@rule("layers.isfinite", scalar=True)
def isfinite(x):
    """Tell whether all elements are finite."""
    return paddle.all(paddle.isfinite(x))


@rule("layers.has_inf", scalar=True)
def has_inf(x):
    """Tell whether any element is infinite."""
    return paddle.any(paddle.isinf(x))


@rule("layers.has_nan", scalar=True)
def has_nan(x):
    """Tell whether any element is NaN."""
    return paddle.any(paddle.isnan(x))


@rule("layers.allclose", scalar=True)
def allclose(input, other, rtol=1e-05, atol=1e-08, equal_nan=False, name=None):
    """Tell whether all elements are close."""
    return paddle.allclose(input, other, rtol=rtol, atol=atol, equal_nan=equal_nan)


@rule("layers.is_empty", scalar=True)
def is_empty(x, cond=None):
    """Tell whether there are no elements."""
    return stored(paddle.is_empty(x), cond)


@rule("layers.argsort")
def argsort(input, axis=-1, descending=False, name=None):
    """Return the sorted values, and where they came from."""
    return paddle.sort(input, axis=axis, descending=descending), paddle.argsort(input, axis=axis, descending=descending)


@rule("layers.cumsum")
def cumsum(x, axis=None, exclusive=None, reverse=None):
    """Return running sums, by default along the last axis."""
    along = -1 if axis is None else axis
    sums = paddle.flip(paddle.cumsum(paddle.flip(x, along), along), along) if reverse else paddle.cumsum(x, axis=along)
    return sums - x if exclusive else sums


@rule("layers.unique_with_counts")
def unique_with_counts(x, dtype="int32"):
    """Return the distinct values in the order in which they appear, each element's place among them, and the counts."""
    first = paddle.unique(x, return_index=True)[1]  # A static graph mistakes the dtypes of its other results.
    places = paddle.gather(paddle.argsort(paddle.argsort(first)), paddle.searchsorted(paddle.gather(x, first), x))
    return paddle.gather(x, paddle.sort(first)), places.astype(dtype), paddle.bincount(places).astype(dtype)


@rule("layers.unique")
def unique(x, dtype="int32"):
    """Return the distinct values in the order in which they appear, and each element's place among them."""
    values, places, _ = unique_with_counts(x, dtype)
    return values, places


@rule("layers.nonzero")
def nonzero(input, as_tuple=False):
    """Return the coordinates of the elements that are not zero: as rows, or as a column for each axis."""
    found = paddle.nonzero(input)
    return tuple(paddle.split(found, input.ndim, axis=1)) if as_tuple else found
