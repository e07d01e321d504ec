from functools import partial

import numpy as np

from ops.record import Bad, Draw, Given, Record, index


class Regular(Draw):
    """Matrices that are well conditioned, with eigenvalues and singular values far apart."""

    def values(self, dtype, rng):
        rows, columns = self.shape[-2:]
        return super().values(dtype, rng) / 12 + np.eye(rows, columns) * np.arange(1, columns + 1)


class Shuffled(Regular):
    """The same, with pivots off the diagonal."""

    def values(self, dtype, rng):
        return np.roll(super().values(dtype, rng), 1, -2)


class Triangular(Regular):
    """So nearly triangular that, up to 3 rows, the op finds the eigenvalues in the diagonal's ascending order."""

    def values(self, dtype, rng):
        x = super().values(dtype, rng)
        return np.triu(x) + np.tril(x, -1) / 64


def adjoint(x):
    return np.swapaxes(x, -1, -2).conj()


def hermitian(x):
    return (x + adjoint(x)) / 2


def upright_factors(vectors):
    if not vectors.size:
        return 1
    largest = np.take_along_axis(vectors, abs(vectors).argmax(-2, keepdims=True), -2)
    return abs(largest) / largest


def triangular_solve(x, y, upper, unit):
    x = np.triu(x) if upper else np.tril(x)
    return np.linalg.solve(np.where(np.eye(x.shape[-1]) * unit, 1, x), y)


def lu(x):
    pivots = np.zeros((*x.shape[:-2], min(x.shape[-2:])), "int32")
    for *batch, k in np.ndindex(pivots.shape):
        a = x[tuple(batch)]
        row = k + np.argmax(abs(a[k:, k].real) + abs(a[k:, k].imag))
        pivots[(*batch, k)] = row + 1
        a[[k, row]] = a[[row, k]]
        a[k + 1 :, k] /= a[k, k]
        a[k + 1 :, k + 1 :] -= np.outer(a[k + 1 :, k], a[k, k + 1 :])
    return x, pivots


def pivoted_rows(pivots, rows):
    order = np.broadcast_to(np.arange(rows), (*pivots.shape[:-1], rows)).copy()
    for *batch, k in np.ndindex(pivots.shape):
        row = pivots[(*batch, k)] - 1
        order[tuple(batch)][[k, row]] = order[tuple(batch)][[row, k]]
    return order


def matrix_exp(x):
    term = np.broadcast_to(np.eye(x.shape[-1]), x.shape).astype(np.result_type(x, np.longdouble))
    total = term
    for k in range(1, 60):
        term = term @ x / k
        total = total + term
    return total.astype(x.dtype)


def svd(x):
    u, s, vh = np.linalg.svd(x, full_matrices=False)
    factors = upright_factors(adjoint(vh))
    return u * factors, s, adjoint(adjoint(vh) * factors)


def eigh(x):
    values, vectors = np.linalg.eigh(hermitian(x))
    return values, vectors * upright_factors(vectors)


def eig(x):
    values, vectors = (part.astype(complex) for part in np.linalg.eig(x))
    order = abs(values).argsort(-1)
    values, vectors = np.take_along_axis(values, order, -1), np.take_along_axis(vectors, order[..., None, :], -1)
    return values, vectors * upright_factors(vectors)


# Each has a leading axis, because the test of strides repeats the first.
SQUARE_SHAPES = [(2, 3, 3), (1, 4, 4), (2, 1, 1, 1), (1, 0, 0), (0, 2, 2)]
SHAPES = [*SQUARE_SHAPES, (2, 4, 2), (2, 2, 4), (1, 3, 0), (1, 0, 3)]
SQUARES = [(Regular(*shape),) for shape in SQUARE_SHAPES]
MATRICES = [(Regular(*shape),) for shape in SHAPES]
SYSTEMS = [
    ((2, 3, 3), (2, 3, 2)),
    ((2, 1, 2, 2), (3, 2, 1)),
    ((1, 3, 3), (3, 4)),
    ((1, 0, 0), (0, 2)),
    ((1, 2, 2), (2, 0)),
]

NOT_MATRICES = [Bad((Draw(3),), "needs matrices")]
NOT_SQUARE = [Bad((Draw(*shape),), "needs square matrices") for shape in [(2, 3), (3,)]]
NOT_FINITE = [Bad((Given([[1, value], [2, 3]]),), "not finite") for value in (np.nan, np.inf)]

# The reference rounds as often as the op, and what becomes of an infinity depends on the order of the steps.
Factored = partial(Record, ulps=32, extremes=False)

RECORDS = {
    "triangular_solve": Factored(
        triangular_solve,
        [(Regular(*x), Draw(*y), upper, unit) for x, y in SYSTEMS for upper in (True, False) for unit in (True, False)],
        [Bad((Draw(2, 2), Draw(2), True, False), "must be matrices with as many rows")],
    ),
    "solve": Factored(
        np.linalg.solve,
        [(Shuffled(*x), Draw(*y)) for x, y in SYSTEMS],
        [
            Bad((Given([[1, 2], [2, 4]]), Draw(2, 1)), "matrix 0 is singular"),
            Bad((Draw(2, 3), Draw(2, 1)), "needs square matrices"),
            Bad((Draw(2, 2), Draw(3, 1)), "must be matrices with as many rows"),
            Bad((Draw(2, 2, 2), Draw(3, 2, 1)), "do not broadcast"),
            Bad((Draw(2, 2), np.ones((2, 1))), "must be the same"),
        ],
    ),
    "lu": Factored(lu, [(Shuffled(*shape),) for shape in SHAPES], NOT_MATRICES),
    "pivoted_rows": Record(
        pivoted_rows,
        [(Given([[3, 3], [1, 2]]), 3), (Given([2, 2]), 2), (Draw(2, 0), 3), (Draw(0), 0)],
        [
            Bad((index([0]), 2), "a pivot must be in [1, 2]"),
            Bad((index([3]), 2), "a pivot must be in [1, 2]"),
            Bad((index([1, 1]), 1), "do not suit 1 rows"),
        ],
    ),
    "cholesky": Factored(
        lambda x: np.linalg.cholesky(hermitian(x)),
        SQUARES,
        [*NOT_SQUARE, Bad((Given([[1, 2], [2, 1]]),), "not positive definite")],
    ),
    "matrix_exp": Factored(matrix_exp, SQUARES, NOT_SQUARE),
    "qr": Factored(np.linalg.qr, MATRICES, NOT_MATRICES),
    "svd": Factored(svd, MATRICES, NOT_MATRICES + NOT_FINITE),
    "svdvals": Factored(lambda x: svd(x)[1], MATRICES, NOT_MATRICES + NOT_FINITE),
    "eigh": Factored(eigh, SQUARES, NOT_SQUARE),
    "eigvalsh": Factored(lambda x: eigh(x)[0], SQUARES, NOT_SQUARE),
    "eig": Factored(eig, [(Triangular(*shape),) for shape in SQUARE_SHAPES if shape[-1] <= 3], NOT_SQUARE + NOT_FINITE),
}
