"""Linear systems, inverses, and other functions of each matrix in the last two axes."""

from __future__ import annotations

import math

from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan._tracing import either
from sampan._types import dtype as DType
from sampan.tensor._arguments import fixed, shape_of
from sampan.tensor._define import aliases, into, method
from sampan.tensor._symbolic import every, larger
from sampan.tensor.attribute import _tensor
from sampan.tensor.creation import eye
from sampan.tensor.decomposition import _nothing, _permutation, eigh, eigvalsh
from sampan.tensor.linalg import _adjoint, _require_shapes, _sides, matrix_norm
from sampan.tensor.manipulation import matrix_transpose
from sampan.tensor.math import _fill_where
from sampan.tensor.reduction import _extreme

# `matrix_exp`, `matrix_rank` and `triangular_solve` are public only in sampan.linalg.
__all__ = [
    "cholesky_inverse",
    "cholesky_solve",
    "cond",
    "inverse",
    "lstsq",
    "lu_solve",
    "matrix_power",
    "pinv",
    "slogdet",
    "solve",
]


def _identity(x: Tensor) -> Tensor:
    return eye(*_sides(x, square=True), x.dtype)


@method
@aliases(x="A", y="B")
def solve(x: Tensor, y: Tensor, left: bool = True, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """Solve `x @ result = y`, or else `result @ x = y`. On the left, `y` may be a vector, or one for each matrix."""
    if not left:
        return into(out, ops.contiguous(matrix_transpose(ops.solve(matrix_transpose(x), matrix_transpose(y)))))
    if len(shape_of(y)) == 1 or y._traced_shape == _tensor(x)._traced_shape[:-1]:
        return into(out, ops.squeeze(ops.solve(x, ops.unsqueeze(y, -1)), -1))
    return into(out, ops.solve(x, y))


@method
def inverse(x: Tensor, name: str | None = None) -> Tensor:
    """Return the inverse of each matrix. A singular one raises."""
    return ops.solve(x, _identity(x))


def triangular_solve(
    x: Tensor,
    y: Tensor,
    upper: bool = True,
    transpose: bool = False,
    unitriangular: bool = False,
    name: str | None = None,
) -> Tensor:
    """Solve `t @ result = y`, where `t` is a triangle of `x` or its transpose, with ones on its diagonal if asked."""
    return ops.triangular_solve(matrix_transpose(x) if transpose else x, y, upper != transpose, unitriangular)


@method
def cholesky_solve(x: Tensor, y: Tensor, upper: bool = False, name: str | None = None) -> Tensor:
    """Solve `a @ result = x`, given the Cholesky factor `y` of `a`."""
    first, second = (_adjoint(y), y) if upper else (y, _adjoint(y))
    return ops.triangular_solve(second, ops.triangular_solve(first, x, False, False), True, False)


@method
def cholesky_inverse(x: Tensor, upper: bool = False, name: str | None = None) -> Tensor:
    """Return the inverse of the matrix whose Cholesky factor is `x`."""
    factor = inverse(x)
    return factor @ _adjoint(factor) if upper else _adjoint(factor) @ factor


def lu_solve(b: Tensor, lu: Tensor, pivots: Tensor, trans: str = "N", name: str | None = None) -> Tensor:
    """Solve `a @ result = b`, given the results of `lu(a)`, for `a` itself ('N'), its transpose or its adjoint."""
    if trans not in ("N", "T", "C"):
        raise invalid(f"trans must be 'N', 'T' or 'C', not {trans!r}")
    _sides(b)
    permutation = _permutation(lu, pivots)
    if trans == "N":
        b = ops.matmul(permutation, b, True, False)
        return ops.triangular_solve(lu, ops.triangular_solve(lu, b, False, True), True, False)
    lu = matrix_transpose(lu) if trans == "T" else _adjoint(lu)
    return permutation @ ops.triangular_solve(lu, ops.triangular_solve(lu, b, False, False), True, True)


@method
def slogdet(x: Tensor, name: str | None = None) -> Tensor:
    """Return the sign of each determinant and the logarithm of its magnitude, stacked on a new first axis."""
    size, _ = _sides(x, square=True)
    factors, pivots = ops.lu(x)
    diagonal = ops.diagonal(factors, 0, -2, -1)
    signs = ops.sign(ops.where(pivots == ops.arange(1, size + 1, 1, DType.INT32), diagonal, -diagonal))
    return ops.stack([ops.prod(signs, -1, False), ops.sum(ops.log(abs(diagonal)), -1, False).astype(x.dtype)], 0)


@method
def matrix_power(x: Tensor, n: int, name: str | None = None) -> Tensor:
    """Raise each matrix to a whole power, which may be negative."""
    n = fixed(n, "the power")
    if n == 0:
        # `x` takes part so that it gets its gradient of zero.
        return ops.where(ops.full((), True, DType.BOOL), _identity(x), x)
    _sides(x, square=True)
    result = base = inverse(x) if n < 0 else x
    for bit in f"{abs(n):b}"[1:]:
        result = result @ result @ base if bit == "1" else result @ result
    return ops.assign(x) if result is x else result


def matrix_exp(x: Tensor, name: str | None = None) -> Tensor:
    """Return the exponential of each matrix, or of a single number."""
    return ops.matrix_exp(x) if shape_of(x) else ops.exp(x)


# By singular values


def _rounding(x: Tensor) -> float:
    """Return how far, as a share of the largest, rounding may move a singular value."""
    return larger(*_sides(x)) * (2.0**-52 if x.dtype in (DType.FLOAT64, DType.COMPLEX128) else 2.0**-23)


def _per_matrix(number: float | Tensor, values: Tensor) -> Tensor:
    return (
        ops.unsqueeze(number.astype(values.dtype), -1)
        if isinstance(number, Tensor)
        else ops.full((), number, values.dtype)
    )


def _significant(values: Tensor, relative: float | Tensor, absolute: float | Tensor = 0) -> Tensor:
    sizes = abs(values.detach())
    largest = _extreme(ops.max, sizes, -1, True)
    return sizes > ops.maximum(largest * _per_matrix(relative, sizes), _per_matrix(absolute, sizes))


def _inverted(u: Tensor, values: Tensor, vh: Tensor, kept: Tensor) -> Tensor:
    """Return `V @ diag(1 / values) @ U^H` over the values that are `kept`."""
    reciprocals = ops.reciprocal(_fill_where(~kept, math.inf, values))
    return (_adjoint(vh) * ops.unsqueeze(reciprocals, -2)) @ _adjoint(u)


@method
def pinv(x: Tensor, rcond: float | Tensor = 1e-15, hermitian: bool = False, name: str | None = None) -> Tensor:
    """Return the pseudo-inverse, for which singular values up to `rcond` times the largest count as zero."""
    if hermitian:
        values, u = eigh(x)
        vh = _adjoint(u)
    else:
        u, values, vh = ops.svd(x)
    return _inverted(u, values, vh, _significant(values, rcond))


def matrix_rank(
    x: Tensor,
    tol: float | Tensor | None = None,
    hermitian: bool = False,
    atol: float | Tensor | None = None,
    rtol: float | Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """Count the singular values above `tol`, or else above both `atol` and `rtol` times the largest."""
    if tol is not None:
        if atol is not None or rtol is not None:
            raise invalid("give either tol, or atol and rtol, not both")
        atol, rtol = tol, 0
    values = eigvalsh(x) if hermitian else ops.svdvals(x)
    atol = 0 if atol is None else atol
    if rtol is None:
        rtol = (atol <= 0) * _rounding(x)
    return _significant(values, rtol, atol).sum(-1)


@method
def lstsq(
    x: Tensor, y: Tensor, rcond: float | None = None, driver: str | None = None, name: str | None = None
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Return the shortest best solution of `x @ result = y`, its squared residuals, the rank and the singular values.

    As in LAPACK, `driver` says which are given: 'gels' assumes a full rank, and gives neither of the last two; 'gelsy',
    the default, gives only the rank. There are residuals only if all matrices are tall and of full rank.
    """
    driver = driver or "gelsy"
    if driver not in ("gels", "gelsy", "gelsd", "gelss"):
        raise invalid(f"driver must be 'gels', 'gelsy', 'gelsd' or 'gelss', not {driver!r}")
    rows, columns = _sides(x)
    _require_shapes(_sides(y)[0] == rows, "matrices with equally many rows", x, y)
    u, values, vh = ops.svd(x)
    kept = _significant(values, 0 if driver == "gels" else _rounding(x) if rcond is None or rcond < 0 else rcond)
    solution = _inverted(_adjoint(y) @ u, values, vh, kept)
    residuals = either(
        driver != "gelsy" and every([rows > columns, driver == "gels" or kept.all().item()]),
        lambda: ops.sum(ops.square(abs(x @ solution - y)), -2, False),
        lambda: _nothing(values.dtype),
    )
    rank = _nothing(DType.INT64) if driver == "gels" else ops.cast(kept.sum(-1), DType.INT32)
    return solution, residuals, rank, values if driver in ("gelsd", "gelss") else _nothing(values.dtype)


@method
def cond(x: Tensor, p: float | str | None = None, name: str | None = None) -> Tensor:
    """Return the condition number in the matrix norm of order `p`, by default 2."""
    if p is not None and p not in (2, -2):
        return matrix_norm(x, p) * matrix_norm(inverse(x), p)
    values = ops.svdvals(x)
    if values._traced_shape[-1] == 0:
        return ops.sum(values, -1, False)
    return values[..., -1] / values[..., 0] if p == -2 else values[..., 0] / values[..., -1]
