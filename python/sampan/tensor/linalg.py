"""Matrix products and linear algebra."""

from __future__ import annotations

import math
import numbers
from typing import TYPE_CHECKING, Any

from sampan._C import Tensor, ops
from sampan._errors import describe, invalid
from sampan._tracing import either, same_shape
from sampan._types import COMPLEXES, HALVES
from sampan._types import dtype as DType
from sampan.tensor._arguments import axis_of, widened_by_autocast
from sampan.tensor._define import aliases, in_place, in_place_view, into, method
from sampan.tensor._symbolic import every, larger, maybe, require, surely
from sampan.tensor.attribute import _tensor
from sampan.tensor.creation import triu_indices
from sampan.tensor.manipulation import matrix_transpose
from sampan.tensor.math import _by_parts, _fill_where, _inexact, _promoted, _widened
from sampan.tensor.reduction import _as, _axes

if TYPE_CHECKING:
    from collections.abc import Sequence

    from sampan._typing import DTypeLike, IntsLike

# `det`, `matrix_norm` and `vector_norm` are public only in sampan.linalg.
__all__ = [
    "addmm",
    "addmm_",
    "baddbmm",
    "baddbmm_",
    "bmm",
    "cdist",
    "corrcoef",
    "cov",
    "cross",
    "dist",
    "dot",
    "ger",
    "inner",
    "kron",
    "matmul",
    "mm",
    "mv",
    "norm",
    "outer",
    "pdist",
    "t",
    "t_",
    "vecdot",
]

# Paddle's default axis of `cross`: one more than any tensor of its own can have.
_FIRST_AXIS_OF_3 = 9
# For each mode of `cdist`, how many points a side may have before Euclidean distances come from a matrix product.
_DIRECT_POINTS = {
    "use_mm_for_euclid_dist_if_necessary": 25,
    "use_mm_for_euclid_dist": 0,
    "donot_use_mm_for_euclid_dist": math.inf,
}


def _misshapen(rule: str, *tensors: Tensor, error: type[Exception] = ValueError) -> Exception:
    return invalid(f"takes {rule}, not {' and '.join(str(list(x.shape)) for x in tensors)}", error)


def _require_shapes(condition: Any, rule: str, *tensors: Tensor, error: type[Exception] = ValueError) -> None:
    if condition is not True:
        require(condition, lambda: _misshapen(rule, *tensors, error=error))


def _sides(x: Tensor, *, square: bool = False) -> tuple[int, int]:
    """Return how many rows and columns the matrices in the last two axes have."""
    shape = _tensor(x).shape
    fits = len(shape) >= 2 and (not square or shape[-2] == shape[-1])
    _require_shapes(fits, "square matrices" if square else "matrices", x)
    return shape[-2], shape[-1]


def _conjugate(x: Tensor) -> Tensor:
    return ops.conj(x) if _tensor(x).dtype in COMPLEXES else x


def _adjoint(x: Tensor) -> Tensor:
    return matrix_transpose(_conjugate(x))


# Products


@method
@aliases(x="input", y="other")
def matmul(
    x: Tensor,
    y: Tensor,
    transpose_x: bool = False,
    transpose_y: bool = False,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Multiply matrices, broadcasting their leading axes. A vector is a row on the left and a column on the right."""
    result = ops.matmul(x, y, transpose_x, transpose_y)
    return result if out is None else into(out, result)


@method
def mm(input: Tensor, mat2: Tensor, name: str | None = None) -> Tensor:
    """Do `matmul`."""
    return ops.matmul(input, mat2, False, False)


@method
@aliases(x="input", y="mat2")
def bmm(x: Tensor, y: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """Multiply two equally long batches of matrices."""
    fits = _tensor(x).ndim == _tensor(y).ndim == 3 and x.shape[0] == y.shape[0]
    _require_shapes(fits, "two equally long batches of matrices", x, y)
    return into(out, x @ y)


@method
def mv(x: Tensor, vec: Tensor, name: str | None = None) -> Tensor:
    """Multiply a matrix by a vector."""
    if (_tensor(x).ndim, _tensor(vec).ndim) != (2, 1):
        raise _misshapen("a matrix and a vector", x, vec)
    return x @ vec


def _blend(input: Tensor, product: Tensor, beta: float, alpha: float) -> Tensor:
    product = product if surely(alpha == 1) else ops.scale(product, alpha, 0)
    if maybe(beta == 0):
        input = _fill_where(ops.full((), beta == 0, DType.BOOL), 0, input)
    if maybe(beta != 1):
        input = ops.scale(input, beta, 0)
    return ops.broadcast_to(input, product.shape) + product


@method
def addmm(
    input: Tensor, x: Tensor, y: Tensor, beta: float = 1.0, alpha: float = 1.0, name: str | None = None
) -> Tensor:
    """Return `beta * input + alpha * (x @ y)`. With a `beta` of 0, not even NaN in `input` counts."""
    if (_tensor(input).ndim, _tensor(x).ndim, _tensor(y).ndim) not in ((1, 2, 2), (2, 2, 2)):
        raise _misshapen("a vector or matrix and two matrices", input, x, y)
    return _blend(input, x @ y, beta, alpha)


@method
def baddbmm(
    input: Tensor, x: Tensor, y: Tensor, beta: float = 1.0, alpha: float = 1.0, name: str | None = None
) -> Tensor:
    """Do `addmm` on batches. An `input` with two axes has one row for each matrix of the batch."""
    if _tensor(input).ndim not in (2, 3):
        raise _misshapen("an input with two or three axes", input)
    return _blend(ops.unsqueeze(input, 1) if input.ndim == 2 else input, bmm(x, y), beta, alpha)


@method
@aliases(x="input", y="other")
@aliases(y="tensor")
def dot(x: Tensor, y: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """Return the dot product of two vectors, or of each pair of rows of two matrices. Nothing is conjugated."""
    fits = every([same_shape(_tensor(x).shape, _tensor(y).shape), x.ndim in (1, 2)])
    _require_shapes(fits, "two vectors or two matrices of one shape", x, y, error=RuntimeError)
    return into(out, ops.sum(x * y, -1, False))


def vecdot(x: Tensor, y: Tensor, axis: int = -1, name: str | None = None) -> Tensor:
    """Return the dot products along `axis` of the conjugate of `x` with `y`. The two broadcast."""
    return ops.multiply(_conjugate(x), y).sum(axis)


@method
def inner(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """Return the dot product of every row of `x` with every row of `y`. A single element just scales the other."""
    if surely(_tensor(x)._count == 1) or surely(_tensor(y)._count == 1):
        return ops.multiply(x, y)
    _require_shapes(x.shape[-1] == y.shape[-1], "shapes that end in the same length", x, y)
    rows = ops.reshape(y, (math.prod(y.shape[:-1]), y.shape[-1]))
    return ops.reshape(ops.matmul(x, rows, False, True), x.shape[:-1] + y.shape[:-1])


@method
@aliases(x="input", y="vec2")
def outer(x: Tensor, y: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """Return the matrix of the products of each element of `x` with each of `y`."""
    return into(out, ops.unsqueeze(ops.flatten(x, 0, -1), 1) * ops.flatten(y, 0, -1))


@method
def kron(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """Return the Kronecker product: a copy of `y` for each element of `x`, scaled by it."""
    rank = max(_tensor(x).ndim, _tensor(y).ndim)
    blocks, within = ([1] * (rank - factor.ndim) + factor.shape for factor in (x, y))
    x = ops.reshape(x, [n for length in blocks for n in (length, 1)])
    y = ops.reshape(y, [n for length in within for n in (1, length)])
    return ops.reshape(x * y, [m * n for m, n in zip(blocks, within, strict=True)])


@method
@aliases(axis="dim")
def cross(x: Tensor, y: Tensor, axis: int | None = _FIRST_AXIS_OF_3, name: str | None = None) -> Tensor:
    """Return the cross product of the 3-vectors along `axis`, by default the first axis of length 3."""
    shape = _tensor(x)._traced_shape
    if axis is None or axis == _FIRST_AXIS_OF_3:
        if 3 not in shape:
            raise _misshapen("a shape with an axis of length 3", x)
        axis = shape.index(3)
    elif not -x.ndim <= axis < x.ndim:
        raise invalid(f"axis {axis} is out of range for shape {list(shape)}", IndexError)
    return ops.cross(*_promoted(x, y), axis)


@method
def t(input: Tensor, name: str | None = None) -> Tensor:
    """Transpose a matrix, and leave a vector or a number as it is."""
    if _tensor(input).ndim > 2:
        raise _misshapen("at most 2 axes", input)
    return ops.transpose(input, (1, 0)) if input.ndim == 2 else input


def det(x: Tensor, name: str | None = None) -> Tensor:
    """Return the determinant of each square matrix in the last two axes."""
    return ops.det(x)


ger = outer
addmm_ = method(in_place(addmm))
baddbmm_ = method(in_place(baddbmm))
t_ = method(in_place_view(t))


# Norms


def _power(x: Tensor, p: float) -> Tensor:
    """Return `x**p` for `x >= 0`, with a gradient of 0 at 0, where it would be infinite."""
    if p >= 1 or x.stop_gradient:
        return x**p
    zero = x == 0
    return _fill_where(zero, 0 if p > 0 else math.inf, _fill_where(zero, 1, x) ** p)


def _norm(x: Tensor, p: float, axes: IntsLike, keepdim: bool) -> Tensor:
    if p == 2:
        return _power(ops.sum(ops.square(abs(x) if x.dtype in COMPLEXES else x), axes, keepdim), 0.5)
    size = abs(x)
    return either(
        p == 1 or x._count == 0, lambda: ops.sum(size, axes, keepdim), lambda: _of_order(size, p, axes, keepdim)
    )


def _of_order(size: Tensor, p: float, axes: IntsLike, keepdim: bool) -> Tensor:
    if p == 0:
        return ops.sum(_fill_where(size != 0, 1, size), axes, keepdim)
    if math.isinf(p):
        return (ops.max if p > 0 else ops.min)(size, axes, keepdim)
    # In units of the dominant element, no power overflows.
    unit = (ops.max if p > 0 else ops.min)(size.detach(), axes, True)
    unit = _fill_where((unit == 0) | ops.isinf(unit), 1, unit)
    root = _power(ops.sum(_power(size / unit, p), axes, keepdim), 1 / p)
    return root * ops.reshape(unit, root.shape)


@aliases(x="input", p="ord", axis="dim")
def vector_norm(
    x: Tensor,
    p: float | Tensor = 2.0,
    axis: IntsLike | None = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """Return the `p`-norm of the elements along `axis`, or of all of them. Order 0 counts the non-zero ones."""
    if not isinstance(p, (numbers.Real, Tensor)):
        raise invalid(f"the order of a vector norm must be a number, not {describe(p)}")
    x = _inexact(_as(widened_by_autocast(_tensor(x, TypeError)), dtype))
    result = _norm(_widened(x), float(p), _axes(axis), keepdim)
    return into(out, result.astype(x.dtype) if x.dtype in HALVES else result)


def matrix_norm(
    x: Tensor, p: float | str = "fro", axis: Sequence[int] = (-2, -1), keepdim: bool = False, name: str | None = None
) -> Tensor:
    """Return a norm of the matrices in two axes.

    It is 'fro', the sum ('nuc') or an extreme (±2) of the singular values, or the extreme sum of a column (±1) or of a
    row (±inf).
    """
    if not isinstance(axis, (list, tuple)) or len(axis) != 2:
        raise invalid(f"a matrix norm needs two axes, not {axis!r}")
    if p == "fro":
        return vector_norm(x, 2, axis, keepdim)
    if p in ("nuc", 2, -2):
        axes = [axis_of(item, _tensor(x).shape) for item in axis]
        values = ops.svdvals(ops.transpose(x, [i for i in range(x.ndim) if i not in axes] + axes))
        result = _norm(values, 1 if p == "nuc" else math.copysign(math.inf, float(p)), -1, False)
        return ops.unsqueeze(result, sorted(axes)) if keepdim else result
    if isinstance(p, str) or abs(p) not in (1, math.inf):
        raise invalid(f"the order of a matrix norm must be 'fro', 'nuc', ±1, ±2 or ±inf, not {p!r}")
    sums = vector_norm(x, 1, axis[0] if abs(p) == 1 else axis[1], True)
    return vector_norm(sums, math.copysign(math.inf, p), axis, keepdim)


@method
@aliases(x="input", p="ord", axis="dim")
@aliases(x="A")
def norm(
    x: Tensor,
    p: float | str | None = None,
    axis: IntsLike | None = None,
    keepdim: bool = False,
    out: Tensor | None = None,
    dtype: DTypeLike | None = None,
    name: str | None = None,
) -> Tensor:
    """Do `matrix_norm` if `axis` is a pair, and otherwise `vector_norm`. The default is Euclidean."""
    x = _as(x, dtype)
    if p is None or p == "fro":
        return vector_norm(x, 2, axis, keepdim, out=out)
    if isinstance(p, str) or (isinstance(axis, (list, tuple)) and len(axis) == 2):
        return into(out, matrix_norm(x, p, (-2, -1) if axis is None else axis, keepdim))  # type: ignore[arg-type]
    return vector_norm(x, p, axis, keepdim, out=out)


@method
def dist(x: Tensor, y: Tensor, p: float | Tensor = 2, name: str | None = None) -> Tensor:
    """Return the `p`-norm of all the elements of `x - y`."""
    return vector_norm(ops.subtract(x, y), float(p))


@method
def cdist(
    x: Tensor,
    y: Tensor,
    p: float = 2.0,
    compute_mode: str = "use_mm_for_euclid_dist_if_necessary",
    name: str | None = None,
) -> Tensor:
    """Return the distance in the `p`-norm from each row of `x` to each row of `y`."""
    if compute_mode not in _DIRECT_POINTS:
        raise invalid(f"compute_mode must be one of {list(_DIRECT_POINTS)}, not {compute_mode!r}")
    fits = min(_tensor(x).ndim, _tensor(y).ndim) >= 2 and x.shape[-1] == y.shape[-1]
    _require_shapes(fits, "matrices with equally long rows", x, y, error=AssertionError)
    if p < 0:
        raise invalid(f"p must not be negative, but is {p}", AssertionError)
    return either(
        p != 2 or x.dtype in HALVES or larger(x.shape[-2], y.shape[-2]) <= _DIRECT_POINTS[compute_mode],
        lambda: vector_norm(ops.unsqueeze(x, -2) - ops.unsqueeze(y, -3), p, -1),
        lambda: _distances_by_product(x, y),
    )


def _distances_by_product(x: Tensor, y: Tensor) -> Tensor:
    squares = ops.sum(ops.square(x), -1, True) + matrix_transpose(ops.sum(ops.square(y), -1, True))
    return _power(ops.relu(squares + ops.matmul(x * -2, y, False, True)), 0.5)


def pdist(x: Tensor, p: float = 2.0, name: str | None = None) -> Tensor:
    """Return the distance in the `p`-norm from each row of a matrix to each later row, as one vector."""
    if _tensor(x).ndim != 2:
        raise _misshapen("a matrix", x, error=AssertionError)
    first, second = triu_indices(x.shape[0], None, 1)
    return vector_norm(x[first] - x[second], p, -1)


# Covariance


def _weights(weights: Tensor, name: str, ones: Tensor) -> Tensor:
    count = ones.shape[0]
    require(
        same_shape(_tensor(weights).shape, [count]), lambda: _misshapen(f"{name} for {count} observations", weights)
    )
    require(~(weights < 0), lambda: invalid(f"{name} must not be negative"))
    return weights.astype(ones.dtype)


@method
def cov(
    x: Tensor,
    rowvar: bool = True,
    ddof: bool = True,
    fweights: Tensor | None = None,
    aweights: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """Return the covariances of the rows, or else of the columns, unbiased if `ddof`.

    `fweights` says how often each observation was made, and `aweights` how much it counts.
    """
    if _tensor(x).ndim not in (1, 2):
        raise _misshapen("a vector or a matrix", x)
    x = ops.unsqueeze(_inexact(x), 0) if x.ndim == 1 else _inexact(x if rowvar or x._traced_shape[0] == 1 else x.T)
    weights = ops.real(ops.full(x.shape[1:], 1, x.dtype))
    if fweights is not None:
        weights = _weights(fweights, "fweights", weights)
        require(weights == ops.floor(weights), lambda: invalid("fweights must be whole numbers"))
    importance = 1 if aweights is None else _weights(aweights, "aweights", weights)
    weights = weights * importance
    total = weights.sum()
    freedom = ops.relu(total - (weights * importance).sum() / total) if ddof else total
    centred = x - ops.sum(x * weights, 1, True) / total
    return ops.squeeze((centred * weights) @ _adjoint(centred) / freedom, ())


@method
def corrcoef(x: Tensor, rowvar: bool = True, name: str | None = None) -> Tensor:
    """Return Pearson's correlation coefficients of the rows, or else of the columns."""
    covariances = cov(x, rowvar)
    if covariances.ndim == 0:
        return covariances / covariances
    deviations = ops.sqrt(ops.real(ops.diagonal(covariances, 0, 0, 1)))
    result = covariances / deviations / ops.unsqueeze(deviations, 1)
    return _by_parts(lambda part: ops.clip(part, -1, 1), result) if x.dtype in COMPLEXES else ops.clip(result, -1, 1)
