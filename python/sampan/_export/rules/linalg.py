"""Products, decompositions and Fourier transforms."""

from __future__ import annotations

import functools
from typing import Any

from sampan._C import Tensor, ops
from sampan._export.expansion import RULES, emit, rule, wanted
from sampan._export.rules.shape import axis_of, moved
from sampan._graph.functional import while_loop
from sampan._graph.trace import Type
from sampan._types import COMPLEXES
from sampan._types import dtype as DType

RULES |= {name: functools.partial(emit, name) for name in ("det", "qr", "solve")}


def _adjoint(x: Tensor) -> Tensor:
    return ops.conj(moved(x, x.ndim - 1, x.ndim - 2))


def _hermitian_part(x: Tensor) -> Tensor:
    return (x + _adjoint(x)) / 2


def _phases(vectors: Tensor) -> Tensor:
    """Return what makes the largest element of each column real and positive, as in Sampan's own results."""
    rows = ops.arange(0, vectors.shape[-2], 1, DType.INT64)[:, None]
    chosen = (rows == ops.argmax(abs(vectors), -2, True)).astype(vectors.dtype)
    return ops.conj(ops.sign(ops.sum(vectors * chosen, [-2], True)))


@rule
def matmul(x: Tensor, y: Tensor, transpose_x: bool, transpose_y: bool) -> Any:
    x, y = x.astype(wanted().dtype), y.astype(wanted().dtype)
    return emit("matmul", x, y, transpose_x=transpose_x and x.ndim > 1, transpose_y=transpose_y and y.ndim > 1)


@rule
def linear(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    product = ops.matmul(x, weight, False, False)
    return product if bias is None else product + bias


@rule
def cross(x: Tensor, y: Tensor, axis: int) -> Tensor:
    a, b = ([ops.select(each, axis, at) for at in range(3)] for each in (x, y))
    return ops.stack([a[at - 2] * b[at - 1] - a[at - 1] * b[at - 2] for at in range(3)], axis)


@rule
def triangular_solve(x: Tensor, y: Tensor, upper: bool, unit: bool) -> Any:
    return emit("triangular_solve", x, y, upper=upper, unitriangular=unit)


@rule
def cholesky(x: Tensor) -> Any:
    return emit("cholesky", _hermitian_part(x))


@rule
def lu(x: Tensor) -> Any:
    return emit("lu", x, like=(wanted(0), wanted(1), Type(wanted().shape[:-2], DType.INT32)))[:2]


@rule
def pivoted_rows(pivots: Tensor, rows: Any) -> Tensor:
    blank = ops.full([*pivots.shape[:-1], rows, pivots.shape[-1]], 0, DType.FLOAT32)
    square = Type((*wanted().shape, wanted().shape[-1]), DType.FLOAT32)
    upper = Type((*pivots._traced_shape, pivots._traced_shape[-1]), DType.FLOAT32)
    permutation = emit("lu_unpack", blank, pivots.astype(DType.INT32), like=(square, blank, upper))[0]
    return ops.argmax(permutation, -2, False).astype(wanted().dtype)


@rule
def svd(x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    u, s, vh = emit("svd", x)
    phases = _phases(_adjoint(vh))
    return u * phases, s, vh * _adjoint(phases)


@rule
def svdvals(x: Tensor) -> Any:
    return ops.svd(x)[1]


@rule
def eigh(x: Tensor) -> tuple[Tensor, Tensor]:
    values, vectors = emit("eigh", _hermitian_part(x))
    return values, vectors * _phases(vectors)


@rule
def eigvalsh(x: Tensor) -> Any:
    return emit("eigvalsh", _hermitian_part(x), like=(wanted(), x))[0]


@rule
def eig(x: Tensor) -> tuple[Tensor, Tensor]:
    values, vectors = emit("eig", x)
    return values, vectors * _phases(vectors)


@rule
def matrix_exp(x: Tensor) -> Any:
    """Sum Taylor's series of a matrix that is halved until it is small, and square that as many times."""
    wide = x.astype(DType.COMPLEX128 if x.dtype in COMPLEXES else DType.FLOAT64)
    halvings = ops.ceil(ops.log2(ops.sum(abs(wide), [-2, -1], True) + 1))
    halvings = ops.where(ops.isfinite(halvings), halvings, ops.full((), 0, DType.FLOAT64))
    steps = ops.arange(0, x.shape[-1], 1, DType.INT64)
    small, identity = wide / 2.0**halvings, (steps[:, None] == steps).astype(wide.dtype)
    total = identity + small / 18
    for order in range(17, 0, -1):
        total = identity + small @ total / order

    def square(power: Tensor, left: Tensor) -> tuple[Tensor, Tensor]:
        return ops.where(left > 0, power @ power, power), left - 1

    return while_loop(lambda _, left: ops.any(left > 0, [], False), square, [total, halvings])[0].astype(x.dtype)


def _with_length(x: Tensor, axis: int, length: Any) -> Tensor:
    paddings = [0] * 2 * x.ndim
    paddings[2 * axis + 1] = length - x.shape[axis]
    return ops.pad(x, paddings, "constant", 0)


@rule
def fft(x: Tensor, axis: int, n: Any, count: Any, inverse: bool, factor: Any) -> Tensor:
    axis = axis_of(axis, x.ndim)
    x = _with_length(x, axis, n).astype(wanted().dtype)
    # Each normalization leaves the other direction unscaled.
    x = emit("fft_c2c", x, like=x, axes=[axis], normalization="forward" if inverse else "backward", forward=not inverse)
    return _with_length(x, axis, count) * factor
