import numpy as np
import pytest

import sampan
from calls import COMPLEX, EMPTY, INF, INTS, MATRIX, NAN, NUMBER, ROW, Call, X, Y, floats, normal

ORDERS = [0, 1, 2, 3, 0.5, -1, INF, -INF]
CUBE, OTHER_CUBE = normal(2, 3, 3), normal(2, 3, 3, seed=1)

DIFFERENTIABLE = [
    *(Call("matmul", x, y) for x, y in [(X, MATRIX.T), (X, ROW), (ROW, ROW), (ROW, MATRIX.T), (COMPLEX, COMPLEX.T)]),
    *(Call("inner", x, y) for x, y in [(X, MATRIX), (ROW, X), (ROW, ROW), (X, NUMBER)]),
    *(Call("kron", x, y) for x, y in [(X, MATRIX), (ROW, MATRIX), (NUMBER, NUMBER)]),
    *(Call("cross", CUBE, OTHER_CUBE, *axis) for axis in [(), (None,), (-1,), (1,)]),
    *(Call("norm", X, p) for p in [None, "fro", *ORDERS]),
    *(Call("linalg.vector_norm", X, p, axis, True) for p in ORDERS for axis in (1, [0, 2])),
    *(Call("linalg.norm", X, p, axis) for p in ("fro", 1, -1, INF, -INF) for axis in ([1, 2], [2, 0])),
    *(Call("dist", X, ROW, p) for p in (1, 2, 3, INF)),
    *(Call("cdist", X, MATRIX, p) for p in (1, 2, 3, INF)),
    *(Call("pdist", MATRIX, p) for p in (1, 2)),
    *(Call("baddbmm", x, CUBE, X, 0.5, 2.0) for x in (Y, Y[:1])),
    *(Call(f"linalg.{name}", *args) for name in ("cov", "corrcoef") for args in [(MATRIX,), (MATRIX, False), (ROW,)]),
    Call("cdist", X, Y, compute_mode="use_mm_for_euclid_dist"),
    Call("vecdot", X, MATRIX, 1),
    Call("ger", ROW, vec2=MATRIX[0]),
    Call("linalg.matmul", X, Y, transpose_x=True),
    Call("matmul", input=X, other=MATRIX, transpose_y=True),
    Call("mm", MATRIX, MATRIX.T),
    Call("bmm", input=CUBE, mat2=X),
    Call("mv", MATRIX, ROW),
    Call("dot", input=ROW, tensor=ROW[::-1]),
    Call("dot", X[0], Y[0]),
    Call("dot", COMPLEX, COMPLEX[::-1]),
    Call("outer", MATRIX, vec2=ROW),
    Call("addmm", ROW, CUBE[0], MATRIX, 0.5, 2.0),
    Call("addmm", MATRIX[:, :1], CUBE[0], MATRIX),
    Call("t", MATRIX),
    Call("linalg.det", CUBE),
    Call("linalg.matrix_norm", X, keepdim=True),
    Call("linalg.norm", A=X, ord=1, dim=[1]),
    Call("norm", X, "fro", 1, dtype="float64"),
]

OTHERS = [
    *(Call(name, INTS, INTS[::-1]) for name in ("dot", "inner", "outer", "kron", "cross")),
    *(Call("norm", x, p) for x in (EMPTY, NUMBER) for p in (1, 2, INF)),
    *(Call("linalg.cov", MATRIX, True, ddof, np.arange(4), abs(ROW)) for ddof in (False, True)),
    Call("linalg.cov", MATRIX[:, :1]),
    Call("vecdot", COMPLEX, COMPLEX[::-1]),
    Call("vecdot", INTS, INTS),
    Call("cdist", X, X.clip(0), 0),
    Call("pdist", MATRIX[:1]),
    Call("baddbmm", X[:, 0], CUBE, X),
    Call("baddbmm_", Y, CUBE, X),
    Call("norm", COMPLEX),
    Call("cross", CUBE, OTHER_CUBE.astype("float64")),
    Call("inner", EMPTY, MATRIX),
    Call("matmul", EMPTY.T, EMPTY),
    Call("addmm", floats(NAN, 1, 2, 3), CUBE[0], MATRIX, beta=0.0),
    Call("addmm_", MATRIX, CUBE[0], MATRIX),
    Call("t", ROW),
    Call("t_", MATRIX),
    Call("linalg.det", normal(2, 0, 0)),
    Call("dist", X, X.clip(0), 0),
]


@pytest.mark.parametrize("call", DIFFERENTIABLE, ids=repr)
def test_result_and_gradients_match_paddle(oracle, call):
    oracle.agrees(call.result_and_gradients)


@pytest.mark.parametrize("call", OTHERS, ids=repr)
def test_result_matches_paddle(oracle, call):
    oracle.agrees(call.result)


@pytest.mark.parametrize("p", ORDERS)
def test_the_norm_of_zeros_has_zero_gradient(p):
    result, (gradient,) = Call("norm", floats(0, 0), p).result_and_gradients(sampan)
    assert (result.item(), gradient.tolist()) == (0, [0, 0])


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (Call("norm", np.array([300, 400], "float16")), np.float16(500)),
        (Call("norm", floats(1e3, 1), 20), np.float32(1e3)),
        (Call("norm", np.array([3, 4])), np.float32(5)),
        (Call("norm", MATRIX, axis=[0, 1]), np.linalg.norm(MATRIX)),
    ],
    ids=repr,
)
def test_edge_cases(call, expected):
    call.gives(expected)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (Call("matmul", X, X), ValueError, r"matmul.*\[2, 3, 4\]"),
        (Call("bmm", CUBE[:1], X), ValueError, r"bmm.*\[1, 3, 3\]"),
        (Call("mv", MATRIX, MATRIX.T), ValueError, r"mv.*\[4, 3\]"),
        (Call("dot", MATRIX, ROW), RuntimeError, r"dot.*\[3, 4\] and \[4\]"),
        (Call("inner", X, CUBE), ValueError, r"inner.*\[2, 3, 3\]"),
        (Call("addmm", MATRIX, ROW[None], ROW[:, None]), ValueError, r"addmm.*\[3, 4\]"),
        (Call("t", X), ValueError, r"t: .*\[2, 3, 4\]"),
        (Call("cross", ROW, ROW), ValueError, r"cross.*\[4\]"),
        (Call("cross", X, X, 0), ValueError, "cross: axis 0 has length 2"),
        (Call("cross", X, X, 3), IndexError, "cross: axis 3"),
        (Call("cross", X, MATRIX), ValueError, r"cross.*\[3, 4\]"),
        (Call("linalg.det", MATRIX), ValueError, r"det.*\[3, 4\]"),
        (Call("cdist", X, CUBE), AssertionError, "equally long rows"),
        (Call("cdist", X, Y, -1), AssertionError, "negative"),
        (Call("cdist", X, Y, compute_mode="fast"), ValueError, "compute_mode"),
        (Call("pdist", X), AssertionError, "a matrix"),
        (Call("baddbmm", ROW, CUBE, X), ValueError, "two or three axes"),
        (Call("linalg.cov", X), ValueError, "a vector or a matrix"),
        (Call("linalg.cov", MATRIX, fweights=INTS[0]), ValueError, "fweights for 4 observations"),
        (Call("linalg.cov", MATRIX, fweights=abs(ROW)), ValueError, "whole numbers"),
        (Call("linalg.cov", MATRIX, aweights=-abs(ROW)), ValueError, "negative"),
        (Call("norm", X, 3, [0, 1]), ValueError, "norm.*not 3"),
        (Call("linalg.vector_norm", X, "fro"), ValueError, "vector_norm.*'fro'"),
        (Call("linalg.matrix_norm", X, axis=[0]), ValueError, "two axes"),
        (Call("linalg.matrix_norm", X, 1, [1, 1]), ValueError, "matrix_norm"),
    ],
    ids=repr,
)
def test_bad_input_is_refused(call, error, message):
    with pytest.raises(error, match=message):
        call.run(sampan)
