"""Decompositions of each matrix in the last two axes."""

from __future__ import annotations

from typing import Any

from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan._tracing import same_shape
from sampan._types import dtype as DType
from sampan.tensor._arguments import fixed, integer, shape_of
from sampan.tensor._define import into, method
from sampan.tensor._symbolic import every, maybe, pick, require, smaller, surely
from sampan.tensor.creation import _triangle, eye, tril, triu
from sampan.tensor.linalg import _adjoint, _conjugate, _require_shapes, _sides
from sampan.tensor.random import randn

__all__ = [
    "cholesky",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "householder_product",
    "lu",
    "lu_unpack",
    "ormqr",
    "pca_lowrank",
    "qr",
    "svd",
    "svd_lowrank",
    "svdvals",
]

_DEFAULT_RANK = 6


def _nothing(dtype: DType) -> Tensor:
    """Stand in for a result that was not asked for."""
    return ops.full([0], 0, dtype)


def _mirrored(x: Tensor, triangle: str) -> Tensor:
    """Overwrite the other triangle with the adjoint of `triangle`, unseen by the tape, so both get a gradient."""
    if triangle not in ("L", "U"):
        raise invalid(f"UPLO must be 'L' or 'U', not {triangle!r}")
    _sides(x, square=True)
    result, values = ops.assign(x), x.detach()
    ops.copy_(result, ops.where(_triangle(x.shape, 0, triangle == "L"), values, _adjoint(values)))
    return result


def _completed(basis: Tensor, source: Tensor) -> Tensor:
    """Extend orthonormal columns to a square, by the further columns of the complete Q of `source`."""
    *batch, rows, columns = basis.shape
    if surely(rows == columns):
        return basis
    square = ops.concat([source.detach(), ops.full([*batch, rows, rows - columns], 0, basis.dtype)], -1)
    rest = ops.qr(square)[0][..., columns:]
    if not basis.stop_gradient:
        # This takes nothing away, but tells the tape that the new columns must stay clear of the old.
        rest = rest - basis @ (_adjoint(basis) @ rest)
    return ops.concat([basis, rest], -1)


@method
def cholesky(x: Tensor, upper: bool = False, name: str | None = None) -> Tensor:
    """Return L with `x = L @ L^H`, or else U with `x = U^H @ U`, reading only that triangle of `x`."""
    lower = ops.cholesky(_mirrored(x, "U" if upper else "L"))
    return ops.contiguous(_adjoint(lower)) if upper else lower


@method
def lu(x: Tensor, pivot: bool = True, get_infos: bool = False, name: str | None = None) -> tuple[Tensor, ...]:
    """Return L and U in one matrix, and the row exchanges. An info is the position of U's first zero pivot, or 0."""
    if not pivot:
        raise invalid("pivot=False is not supported on the CPU")
    factors, pivots = ops.lu(x)
    if not get_infos:
        return factors, pivots
    regular = ops.cast(ops.diagonal(factors.detach(), 0, -2, -1) != 0, DType.INT32)
    leading = ops.cast(ops.sum(ops.cumprod(regular, -1), -1, False), DType.INT32)
    return factors, pivots, (leading + 1) % (pivots.shape[-1] + 1)


def _permutation(factors: Tensor, pivots: Tensor) -> Tensor:
    rows, columns = _sides(factors)
    fits = same_shape(shape_of(pivots)[-1:], [smaller(rows, columns)])
    _require_shapes(fits, "matrices, and a pivot for each element of their diagonal", factors, pivots)
    positions = ops.unsqueeze(ops.arange(0, rows, 1, DType.INT64), 1)
    return ops.cast(positions == ops.unsqueeze(ops.pivoted_rows(pivots, rows), -2), factors.dtype)


@method
def lu_unpack(
    x: Tensor, y: Tensor, unpack_ludata: bool = True, unpack_pivots: bool = True, name: str | None = None
) -> tuple[Tensor, Tensor, Tensor]:
    """Turn the factors `x` and the pivots `y` from `lu` into P, L and U, whose product is the factored matrix."""
    rows, k = _sides(x)[0], smaller(*_sides(x))
    permutation = _permutation(x, y) if unpack_pivots else _nothing(DType.FLOAT32)
    if not unpack_ludata:
        return permutation, _nothing(DType.FLOAT32), _nothing(DType.FLOAT32)
    return permutation, tril(x[..., :k], -1) + eye(rows, k, x.dtype), triu(x[..., :k, :])


@method
def qr(x: Tensor, mode: str = "reduced", name: str | None = None) -> Any:
    """Return Q, with orthonormal columns, and the upper triangular R. Q is square in mode 'complete', absent in 'r'."""
    if mode not in ("reduced", "complete", "r"):
        raise invalid(f"mode must be 'reduced', 'complete' or 'r', not {mode!r}")
    q, r = ops.qr(x)
    *batch, rows, columns = x.shape
    if mode == "complete" and maybe(rows > columns):
        return _completed(q, x), ops.concat([r, ops.full([*batch, rows - r.shape[-2], columns], 0, r.dtype)], -2)
    return r if mode == "r" else (q, r)


def _reflections(x: Tensor, tau: Tensor, columns: int) -> Tensor:
    """Return the first `columns` of the product, all at once: it is `I - V T V^H` for a triangular T."""
    rows, width = _sides(x)
    shape = shape_of(tau)
    fits = bool(shape) and every([same_shape(shape[:-1], x.shape[:-2]), shape[-1] <= width, width <= rows])
    _require_shapes(fits, "matrices that are not wide, and at most one factor a column", x, tau, error=AssertionError)
    if tau.dtype is not x.dtype:
        raise invalid(f"dtypes {x.dtype} and {tau.dtype} must be the same", AssertionError)
    vectors = tril(x[..., : tau.shape[-1]], -1) + eye(rows, tau.shape[-1], x.dtype)
    scaled = ops.unsqueeze(tau, -1) * _adjoint(vectors)
    return eye(rows, columns, x.dtype) - vectors @ ops.triangular_solve(
        scaled @ vectors, scaled[..., :columns], True, True
    )


@method
def householder_product(x: Tensor, tau: Tensor, name: str | None = None) -> Tensor:
    """Return the first columns of the product of the reflections whose vectors lie below the diagonal of `x`."""
    return _reflections(x, tau, _sides(x)[1])


@method
def ormqr(
    x: Tensor, tau: Tensor, y: Tensor, left: bool = True, transpose: bool = False, name: str | None = None
) -> Tensor:
    """Multiply `y` by `householder_product(x, tau)` or its adjoint, or by the whole square product if `y` needs it."""
    rows, columns = _sides(x)
    meets_columns = bool(left) != bool(transpose)
    q = _reflections(x, tau, pick(meets_columns and _sides(y)[0 if left else 1] == rows, rows, columns))
    q = _adjoint(q) if transpose else q
    return q @ y if left else y @ q


def svd(
    x: Tensor, full_matrices: bool = False, name: str | None = None, *, out: tuple[Tensor, Tensor, Tensor] | None = None
) -> tuple[Tensor, Tensor, Tensor]:
    """Return U, the descending singular values S, and VH, with `x = U @ diag(S) @ VH`."""
    u, s, vh = ops.svd(x)
    if full_matrices:
        v = _adjoint(vh)
        u, vh = _completed(u, u), ops.contiguous(_adjoint(_completed(v, v)))
    return (u, s, vh) if out is None else (into(out[0], u), into(out[1], s), into(out[2], vh))


def svdvals(x: Tensor, name: str | None = None) -> Tensor:
    """Return the singular values, in descending order."""
    return ops.svdvals(x)


@method
def svd_lowrank(
    x: Tensor, q: int | None = None, niter: int = 2, M: Tensor | None = None, name: str | None = None
) -> tuple[Tensor, Tensor, Tensor]:
    """Approximate the `q` leading columns of U, S and V for `x - M`, from `niter` rounds on a random subspace."""
    rows, columns = _sides(x)
    most, niter = smaller(rows, columns), fixed(niter, "niter")
    q = smaller(_DEFAULT_RANK, most) if q is None else integer(q)
    require(
        every([q >= 0, q <= most, niter >= 0]),
        lambda: invalid(f"q must be in [0, {most}] and niter not negative, but they are {q} and {niter}"),
    )
    # Paddle draws one random number for each row, whatever the shape.
    a = _adjoint(x if M is None else x - M)
    basis = ops.qr(a @ randn([rows, q], x.dtype))[0]
    for _ in range(niter):
        basis = ops.qr(a @ ops.qr(_adjoint(a) @ basis)[0])[0]
    u, s, vh = ops.svd(_adjoint(a) @ basis)
    return u, s, ops.matmul(basis, _conjugate(vh), False, True)


@method
def pca_lowrank(
    x: Tensor, q: int | None = None, center: bool = True, niter: int = 2, name: str | None = None
) -> tuple[Tensor, Tensor, Tensor]:
    """Do `svd_lowrank`, by default about the mean of the rows. The columns of V are the principal directions."""
    _sides(x)
    return svd_lowrank(x, q, niter, ops.mean(x, -2, True) if center else None)


def eigh(x: Tensor, UPLO: str = "L", name: str | None = None) -> tuple[Tensor, Tensor]:
    """Return the ascending eigenvalues, and the eigenvectors as columns, of the Hermitian matrix in one triangle."""
    values, vectors = ops.eigh(_mirrored(x, UPLO))
    return values, vectors


@method
def eigvalsh(x: Tensor, UPLO: str = "L", name: str | None = None) -> Tensor:
    """Return the ascending eigenvalues of the Hermitian matrix in the lower ('L') or upper ('U') triangle."""
    return ops.eigvalsh(_mirrored(x, UPLO))


@method
def eig(x: Tensor, name: str | None = None) -> tuple[Tensor, Tensor]:
    """Return the complex eigenvalues, in no set order, and the right eigenvectors as columns."""
    values, vectors = ops.eig(x)
    return values, vectors


@method
def eigvals(x: Tensor, name: str | None = None) -> Tensor:
    """Return the complex eigenvalues, in no set order."""
    return ops.eig(x)[0]
