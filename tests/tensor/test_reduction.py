import numpy as np
import pytest

import sampan
from calls import COMPLEX, EMPTY, INF, INTS, NAN, NUMBER, SPECIAL, Call, X, floats

REDUCTIONS = ["sum", "mean", "prod", "max", "min", "amax", "amin", "logsumexp", "var", "std", "nansum", "nanmean"]
TESTS = ["all", "any", "count_nonzero"]
AXES = [{}, {"axis": 1}, {"axis": [0, -1], "keepdim": True}, {"axis": []}]
HOLED = np.where(X > 1, np.float32(NAN), X)
SAMPLINGS = [{}, {"dx": 0.5, "axis": 0}, {"x": floats(1, 2, 5), "axis": 1}, {"x": X * X}]
HALVES = np.array([1000, -1000] * 50, "float16")

DIFFERENTIABLE = [
    *(Call(name, X, **options) for name in REDUCTIONS for options in AXES),
    *(Call(name, NUMBER) for name in ("sum", "mean", "prod", "max", "logsumexp", "cumsum")),
    *(Call(name, input=X, dim=-1) for name in ("sum", "mean", "prod", "amax", "logsumexp", "var", "cumsum", "cumprod")),
    *(Call(name, X, dtype="float64") for name in ("sum", "mean", "prod", "cumsum", "cumprod")),
    *(Call(name, floats(1, 3, 3, 1)) for name in ("max", "min", "amax", "amin")),
    *(Call(name, HOLED, 2) for name in ("nansum", "nanmean")),
    Call("sum", X, 1, True),
    Call("sum", X, [np.array(0), 1]),
    Call("logsumexp", X * 100, 1),
    Call("var", X, 1, False),
    Call("var", X, correction=2.5),
    Call("std", X, 1, False),
    Call("trace", X),
    Call("trace", X, -1, 2, 1),
    Call("cumsum_", X, 1),
    Call("cumprod_", X, 1),
    *(Call("logcumsumexp", X * 3, axis) for axis in (None, 1)),
    *(Call(name, X, **options) for name in ("trapezoid", "cumulative_trapezoid") for options in SAMPLINGS),
    *(Call("renorm", X, p, axis, 3.0) for p, axis in [(2, 1), (1.5, -1), (1, 0)]),
    Call("renorm", floats([0, 0], [3, 4]), 2, 0, 2.0),
]

OTHERS = [
    *(Call(name, x, **options) for name in TESTS for x in (X > 0, X.round()) for options in AXES[:3]),
    *(Call(name, INTS) for name in ("sum", "mean", "prod", "max", "logsumexp", "var", "nansum", "nanmean", "trace")),
    *(Call(name, EMPTY, 0) for name in ("sum", "mean", "prod", "logsumexp", "var", "nansum", "cumsum", *TESTS)),
    *(Call(name, COMPLEX, 1) for name in ("sum", "mean", "prod", "all", "cumsum", "cumprod")),
    *(Call(name, INTS.astype(dtype), 1) for name in ("sum", "cumsum") for dtype in ("int8", "int32", "int64")),
    *(Call(name, INTS > 0, 1) for name in ("sum", "mean")),
    *(Call(name, NUMBER) for name in ("var", "std", *TESTS)),
    Call("max", EMPTY, 1),
    Call("cumprod", INTS),
    Call("cumsum", X, np.array([1])),
    Call("cumsum_", X),
    Call("cumsum_", INTS, 1),
    Call("nanmean", floats(NAN)),
    Call("var", X, correction=30),
    Call("trace", X, 7),
    *(Call(name, X.round(), axis, "int32") for name in ("cummax", "cummin") for axis in (None, 0, -1)),
    *(Call(name, x, 0) for name in ("cummax", "cummin") for x in (NUMBER, INTS)),
    Call("logcumsumexp", INTS, 1, "float64"),
    *(Call("reduce_as", X, target) for target in (X[0], X[:, :1, :], X[0, :, :1], X, NUMBER)),
    Call("reduce_as", INTS, INTS[0]),
    Call("renorm_", X, 2, 0, 1.0),
]


@pytest.mark.parametrize("call", DIFFERENTIABLE, ids=repr)
def test_result_and_gradients_match_paddle(oracle, call):
    oracle.agrees(call.result_and_gradients)


@pytest.mark.parametrize("call", OTHERS, ids=repr)
def test_result_matches_paddle(oracle, call):
    oracle.agrees(call.result)


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (Call("logsumexp", floats([INF, 1], [-INF, -INF], [NAN, 1]), 1), floats(INF, -INF, NAN)),
        (Call("std", HALVES, unbiased=False), np.float16(1000)),
        (Call("std", np.array([0, 1]), unbiased=False), np.float32(0.5)),
        (Call("var", COMPLEX, unbiased=False), COMPLEX.var()),
        (Call("var", floats(1e4, 1e4 + 1, 1e4 + 2)), np.float32(1)),
        (Call("cumsum", INTS > 0, 1), (INTS > 0).cumsum(1)),
        (Call("count_nonzero", SPECIAL), 5),
        (Call("logcumsumexp", floats(-INF, -INF, 1, INF, INF, NAN)), floats(-INF, -INF, 1, INF, INF, NAN)),
        (Call("renorm", floats([1, -4], [1, 1]), INF, 0, 2), floats([0.5, -2], [1, 1])),
    ],
    ids=repr,
)
def test_edge_cases(call, expected):
    call.gives(expected)


def test_prod_has_a_gradient_at_a_zero():
    x = sampan.to_tensor([2.0, 0.0, 3.0], stop_gradient=False)
    x.prod().backward()
    assert x.grad.tolist() == [0, 6, 0]


def test_running_extrema_have_gradients_and_keep_nan():
    x = sampan.to_tensor([2, 1, 3, NAN, 4], stop_gradient=False)
    values, positions = x.cummax()
    values.sum().backward()
    assert (positions.tolist(), x.grad.tolist()) == ([0, 0, 2, 3, 3], [2, 0, 1, 2, 0])


def test_minus_infinity_has_no_share_in_logcumsumexp():
    x = sampan.to_tensor([-INF, 0, -INF, 0], stop_gradient=False)
    x.logcumsumexp()[1:].sum().backward()
    np.testing.assert_allclose(x.grad, [0, 2.5, 0, 0.5], rtol=1e-6)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        *((Call(name, X, 3), ValueError, f"{name}.*3") for name in REDUCTIONS + TESTS),
        *((Call(name, [1.0]), ValueError, name) for name in REDUCTIONS + TESTS),
        (Call("sum", X, [0, -3]), ValueError, "sum"),
        (Call("max", EMPTY, 0), ValueError, r"max.*\[0, 4\]"),
        (Call("max", X, dim=1), TypeError, "dim"),
        (Call("mean", X, axis=1, dim=1), ValueError, "not both"),
        (Call("var", X, unbiased=True, correction=0), ValueError, "var.*not both"),
        (Call("trace", SPECIAL), IndexError, r"trace.*\[6\]"),
        (Call("cummax", X, 0, "float32"), ValueError, "cummax: dtype"),
        (Call("trapezoid", X, X, 1.0), ValueError, "trapezoid.*not both"),
        (Call("trapezoid", INTS), TypeError, "trapezoid.*int32"),
        (Call("reduce_as", X[0], X), ValueError, "does not reduce"),
        (Call("renorm", X, 0, 0, 1), ValueError, "renorm: p"),
        (Call("trace", X, 0, 1, 1), ValueError, "trace"),
    ],
    ids=repr,
)
def test_bad_input_is_refused(call, error, message):
    with pytest.raises(error, match=message):
        call.run(sampan)
