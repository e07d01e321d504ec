import numpy as np
import pytest

import sampan
from calls import INF, NAN, Call, normal
from sampan import linalg


def doubles(*shape, seed=0):
    return normal(*shape, dtype="float64", seed=seed)


SQUARE, TALL, WIDE, SIDES = doubles(2, 3, 3), doubles(2, 5, 3), doubles(3, 5), doubles(2, 3, 2)
POSITIVE = SQUARE @ SQUARE.mT + np.eye(3)
FACTOR = np.linalg.cholesky(POSITIVE)
LOPSIDED = POSITIVE + np.triu(SQUARE, 1) / 4
COMPLEX = SQUARE + 1j * doubles(2, 3, 3, seed=1)
SINGULAR = np.array([[1.0, 2], [2, 4]])
DEFICIENT = doubles(5, 2) @ doubles(2, 3)
BOTH = (False, True)
ORDERS = [None, "fro", "nuc", 1, -1, 2, -2, INF, -INF]

DIFFERENTIABLE = [
    *(Call("linalg.cholesky", LOPSIDED, upper) for upper in (False, True)),
    *(Call("linalg.cholesky_solve", SIDES, x, upper) for x, upper in [(FACTOR, False), (FACTOR[0].T, True)]),
    *(Call("linalg.cholesky_inverse", x, upper) for x, upper in [(FACTOR[0], False), (FACTOR[0].T, True)]),
    *(Call("linalg.solve", x, y) for x, y in [(SQUARE, SIDES), (SQUARE[0], SIDES), (SQUARE[0], SIDES[0, :, 0])]),
    *(
        Call("linalg.triangular_solve", SQUARE, SIDES[0], upper, flip)
        for upper in (False, True)
        for flip in (False, True)
    ),
    *(Call("linalg.matrix_power", SQUARE, n) for n in (-3, -1, 0, 1, 2, 11)),
    *(Call("linalg.pinv", x) for x in (TALL, WIDE)),
    *(Call("linalg.cond", SQUARE, p) for p in ORDERS),
    *(Call("linalg.matrix_norm", TALL, p, [2, 0], keep) for p in ("nuc", 2, -2) for keep in (False, True)),
    *(Call("linalg.eigvalsh", LOPSIDED[1], triangle) for triangle in "LU"),
    *(Call("linalg.svdvals", x) for x in (TALL, WIDE)),
    *(Call("inverse", x) for x in (SQUARE, COMPLEX)),
    Call("linalg.solve", SQUARE, SIDES[..., 0]),
    Call("linalg.solve", A=SQUARE, B=SIDES.mT, left=False),
    Call("linalg.triangular_solve", SQUARE, SIDES, unitriangular=True),
    Call("linalg.pinv", POSITIVE[1], hermitian=True),
    Call("linalg.slogdet", SQUARE),
]

OTHERS = [
    *(Call("linalg.qr", x, mode) for x in (TALL, WIDE, COMPLEX) for mode in ("reduced", "complete")),
    *(Call("linalg.lu", x, get_infos=True) for x in (TALL, WIDE, COMPLEX, SINGULAR, doubles(70, 45), doubles(45, 70))),
    *(Call("linalg.lstsq", x, y, driver=driver) for driver in (None, "gels", "gelsd", "gelss")
      for x, y in [(TALL, doubles(2, 5, 2)), (WIDE, SIDES[0])]),
    *(Call("linalg.matrix_rank", DEFICIENT, **limits) for limits in [{}, {"tol": 1.5}, {"atol": 1.5}, {"rtol": 0.9}]),
    *(Call("linalg.matrix_exp", x) for x in (SQUARE, SQUARE.astype("float32") / 4, SQUARE * 9, doubles())),
    *(Call("linalg.slogdet", x) for x in (SINGULAR, COMPLEX, doubles(0, 0))),
    *(Call("linalg.ormqr", SQUARE, SIDES[..., 0], POSITIVE, left, flip) for left in BOTH for flip in BOTH),
    *(Call("linalg.householder_product", x, tau) for x, tau in [(TALL, SIDES[:, 0]), (COMPLEX, COMPLEX[:, 0])]),
    Call("linalg.ormqr", TALL[0], SIDES[0, :, 0], WIDE),
    Call("linalg.lstsq", DEFICIENT, doubles(5, 1), 1e-9, "gelsd"),
    Call("linalg.matrix_rank", SQUARE, np.array([0.1, 1.0])),
    Call("linalg.matrix_rank", LOPSIDED, 2.0, hermitian=True),
    Call("linalg.matrix_rank", doubles(0, 2)),
    Call("linalg.pinv", DEFICIENT, 1e-9),
    Call("linalg.qr", TALL, "r"),
    Call("linalg.cond", doubles(2, 0, 0)),
    Call("linalg.norm", COMPLEX[0], "nuc"),
    Call("linalg.inv", doubles(70, 70)),
    Call("linalg.eigvals", SINGULAR),
]  # fmt: skip


@pytest.mark.parametrize("call", DIFFERENTIABLE, ids=repr)
def test_result_and_gradients_match_paddle(oracle, call):
    oracle.agrees(call.result_and_gradients)


@pytest.mark.parametrize("call", OTHERS, ids=repr)
def test_result_matches_paddle(oracle, call):
    oracle.agrees(call.result)


# Signs and phases of vectors are free, so these compare magnitudes. In a batch, Paddle gets the gradient of `eigh`
# right only for the first matrix.
PARTS = {
    "qr of tall": (TALL, lambda linalg, x: linalg.qr(x)),
    "qr of wide": (WIDE, lambda linalg, x: linalg.qr(x)),
    "lu of tall": (TALL, lambda linalg, x: linalg.lu_unpack(*linalg.lu(x))),
    "lu of wide": (WIDE, lambda linalg, x: linalg.lu_unpack(*linalg.lu(x))),
    "lu_solve": (SQUARE, lambda linalg, x: [linalg.lu_solve(x * x, *linalg.lu(x))]),
    "svd of tall": (TALL, lambda linalg, x: linalg.svd(x)),
    "svd of wide": (WIDE, lambda linalg, x: linalg.svd(x)),
    "eigh": (LOPSIDED[1], lambda linalg, x: linalg.eigh(x, "U")),
    "complex eigh": (COMPLEX[1] + COMPLEX[1].T.conj(), lambda linalg, x: linalg.eigh(x)),
    "eig": (np.array([[1.0, 2], [-3, 2]]), lambda linalg, x: linalg.eig(x)),
}


@pytest.mark.parametrize(("array", "function"), PARTS.values(), ids=PARTS)
def test_magnitudes_and_their_gradient_match_paddle(oracle, array, function):
    def program(paddle):
        x = paddle.to_tensor(array, stop_gradient=False)
        parts = [part.abs() for part in function(paddle.linalg, x)]
        return parts, paddle.grad(sum((part**2 * paddle.to_tensor(doubles(*part.shape))).sum() for part in parts), x)

    oracle.agrees(program)


@pytest.mark.parametrize(
    "call",
    [Call("linalg.svd_lowrank", TALL, 2, 1, TALL[:, :1] / 2), Call("linalg.pca_lowrank", doubles(7, 9), 3)],
    ids=repr,
)
def test_a_low_rank_approximation_follows_paddles_draws(oracle, call):
    oracle.agrees(lambda paddle: [part.abs() for part in call.result(paddle)])


def close(x, expected):
    np.testing.assert_allclose(x.numpy(), expected, atol=1e-9)


RANK_ONE = np.outer(doubles(40), doubles(33))
HARD = [
    TALL,
    WIDE,
    COMPLEX[:, :2],
    RANK_ONE,
    np.ones((30, 50)),
    np.eye(40),
    np.zeros((20, 17)),
    doubles(3, 0),
    np.eye(9, k=1),
    np.kron(np.eye(9), SINGULAR),
    np.linalg.qr(doubles(60, 60)).Q * (np.arange(60) % 3),
]


@pytest.mark.parametrize("array", HARD, ids=lambda array: str(array.shape))
def test_full_svd_is_unitary_and_gives_the_matrix_back(array):
    u, s, vh = linalg.svd(sampan.to_tensor(array), full_matrices=True)
    k = s.shape[-1]
    close((u[..., :k] * s.unsqueeze(-2)) @ vh[..., :k, :], array)
    for side, size in zip((u, vh), array.shape[-2:], strict=True):
        close(side @ side.mT.conj(), np.broadcast_to(np.eye(size), side.shape))


@pytest.mark.parametrize("array", [SQUARE, COMPLEX, doubles(40, 40), np.zeros((3, 3)), np.eye(4, k=1)], ids=np.shape)
def test_eigenvectors_are_only_scaled(array):
    values, vectors = (part.numpy() for part in linalg.eig(sampan.to_tensor(array)))
    np.testing.assert_allclose(array @ vectors, vectors * values[..., None, :], atol=1e-9)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=-2), 1)


@pytest.mark.parametrize(("trans", "matrix"), [("N", COMPLEX), ("T", COMPLEX.mT), ("C", COMPLEX.mT.conj())])
def test_lu_solve(trans, matrix):
    b = SIDES[0] * (1 + 2j)
    close(linalg.lu_solve(sampan.to_tensor(b), *sampan.to_tensor(COMPLEX).lu(), trans), np.linalg.solve(matrix, b))


def test_a_long_jordan_chain_has_one_eigenvector():
    vectors = linalg.eig(sampan.to_tensor(np.eye(30, k=1) + 0j))[1]
    close(vectors, np.repeat(np.eye(30, 1), 30, 1))


@pytest.mark.parametrize("unit", [1e-160, 1e160])
def test_qr_of_extreme_magnitudes(unit):
    q, r = linalg.qr(sampan.to_tensor(np.array([[1, 2], [3, 4]]) * unit))
    np.testing.assert_allclose((q @ r).numpy() / unit, [[1, 2], [3, 4]], rtol=1e-14)


def test_pinv_of_complex_matrices():
    close(linalg.pinv(sampan.to_tensor(COMPLEX[:, :2])), np.linalg.pinv(COMPLEX[:, :2]))


def test_ormqr_applies_the_whole_product():
    reflectors, tau = np.linalg.qr(TALL[0], "raw")
    result = linalg.ormqr(*map(sampan.to_tensor, (reflectors.T, tau, TALL[1])))
    close(result, np.linalg.qr(TALL[0], "complete").Q @ TALL[1])


def gradient(function, array):
    x = sampan.to_tensor(array, stop_gradient=False)
    return sampan.grad(function(x), x)[0]


def test_the_gradient_of_eigh_is_that_of_each_matrix():
    def loss(x):
        return linalg.eigh(x)[1][..., 0, 0] ** 2

    close(gradient(loss, LOPSIDED)[1], gradient(loss, LOPSIDED[1]).numpy())


def test_repeated_values_keep_the_gradient_finite():
    close(gradient(lambda x: linalg.svd(x)[1].sum(), np.eye(3)), np.eye(3))
    close(gradient(lambda x: linalg.eigh(x)[0].sum(), np.eye(3)), np.eye(3))
    close(gradient(lambda x: linalg.eigvals(x).real().sum(), np.eye(3)), np.eye(3))


def test_the_gradient_of_a_complete_basis_follows_its_span():
    weights = sampan.to_tensor(doubles(5, 5))

    def loss(columns):
        return (columns @ columns.T * weights).sum()

    expected = -gradient(lambda x: loss(linalg.qr(x)[0]), TALL[0]).numpy()
    close(gradient(lambda x: loss(linalg.qr(x, "complete")[0][:, 3:]), TALL[0]), expected)
    close(gradient(lambda x: loss(linalg.svd(x, True)[0][:, 3:]), TALL[0]), expected)


def test_the_unread_triangle_may_hold_anything():
    close(sampan.to_tensor(np.where(np.tri(3), POSITIVE, NAN)).cholesky(), FACTOR)


@pytest.mark.parametrize("value", [NAN, INF])
@pytest.mark.parametrize("name", ["inv", "matrix_exp", "eigvalsh", "slogdet", "det"])
def test_what_is_not_finite_spreads(name, value):
    assert not getattr(linalg, name)(sampan.full([40, 40], value)).isfinite().any()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (Call("inverse", SINGULAR), ValueError, "inverse: matrix 0 is singular"),
        (Call("inverse", WIDE), ValueError, r"inverse: takes square matrices, not \[3, 5\]"),
        (Call("cholesky", -POSITIVE), ValueError, "not positive definite"),
        (Call("linalg.eigh", SQUARE, "X"), ValueError, "UPLO"),
        (Call("linalg.svd", SQUARE * NAN), ValueError, "not finite"),
        (Call("linalg.qr", SQUARE, "raw"), ValueError, "mode"),
        (Call("linalg.lu", SQUARE, pivot=False), ValueError, "pivot=False"),
        (Call("linalg.lu_unpack", SINGULAR, np.array([1, 3], "int32")), ValueError, "a pivot must be in"),
        (Call("linalg.lu_unpack", SINGULAR, np.array([1], "int32")), ValueError, "a pivot for each"),
        (Call("linalg.lu_solve", SINGULAR, SINGULAR, np.array([1, 2], "int32"), "H"), ValueError, "trans"),
        (Call("linalg.lstsq", TALL, SIDES), ValueError, "equally many rows"),
        (Call("linalg.lstsq", SQUARE, SIDES, driver="qr"), ValueError, "driver"),
        (Call("linalg.matrix_rank", SQUARE, 1.0, atol=1.0), ValueError, "not both"),
        (Call("linalg.matrix_power", WIDE, 1), ValueError, "square"),
        (Call("linalg.cond", SQUARE, 3), ValueError, "order"),
        (Call("linalg.householder_product", WIDE, WIDE[0]), AssertionError, "not wide"),
        (Call("linalg.svd_lowrank", WIDE, 4), ValueError, r"q must be in \[0, 3\]"),
    ],
    ids=repr,
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call.run(sampan)
