import itertools

import numpy as np
import pytest

import sampan
from calls import EMPTY, INF, INTS, MATRIX, NAN, NUMBER, ROW, Call, X, floats

BITS = np.random.default_rng(0).integers(0, 2, (12, 3, 1))
STEPS = floats(-1, 0, 0, 1)

CALLS = [
    *(Call("unique", X.round(), *wanted) for wanted in itertools.product([False, True], repeat=3)),
    *(Call("unique", BITS, True, True, True, axis, "int32") for axis in (0, 1, -1)),
    Call("unique", NUMBER, True, True, True),
    *(Call("unique_consecutive", BITS, True, True, axis) for axis in (None, 0, 1)),
    Call("unique_consecutive", input=X.round(), dtype="int32", return_counts=True),
    *(Call("searchsorted", STEPS, X.round(), right=right) for right in (False, True)),
    Call("searchsorted", np.sort(MATRIX), MATRIX[:, :2], True, side="right"),
    Call("searchsorted", ROW, input=X, sorter=ROW.argsort()),
    Call("searchsorted", np.arange(4), X),
    Call("bucketize", input=X.round(), boundaries=STEPS, right=True),
    *(Call("isin", X.round(), STEPS, invert=invert) for invert in (False, True)),
    Call("isin", elements=floats(NAN, 1), test_elements=floats(NAN, 1)),
    Call("isin", INTS, INTS[0, :0]),
    Call("isin", NUMBER, NUMBER),
]


@pytest.mark.parametrize("call", CALLS, ids=repr)
def test_matches_paddle(oracle, call):
    oracle.agrees(call.result)


@pytest.mark.parametrize("width", [1, 2, 5, 33])
def test_unique_rows_match_numpy(width):
    rng = np.random.default_rng(width)
    rows = rng.integers(-1, 2, (20, width))[rng.integers(0, 20, 60)]
    found = sampan.unique(sampan.to_tensor(rows), True, True, True, axis=0)
    for ours, theirs in zip(found, np.unique(rows, True, True, True, axis=0), strict=True):
        np.testing.assert_array_equal(ours.numpy().ravel(), theirs.ravel())


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (Call("unique", floats(NAN, 1, NAN, 0, -0.0)), floats(0, 1, NAN, NAN)),
        (Call("unique", np.array([True, False, True])), [False, True]),
        (Call("unique", EMPTY), floats()),
        (Call("unique", EMPTY, axis=0), EMPTY),
        (Call("unique", EMPTY, axis=1), EMPTY[:, :1]),
        (Call("unique_consecutive", EMPTY), floats()),
        (Call("searchsorted", floats(1, 2, INF, NAN), floats(NAN, INF, -INF)), [3, 2, 0]),
        (Call("isin", np.array([2**62, 2**62 + 1]), np.array([2**62])), [True, False]),
    ],
    ids=repr,
)
def test_edge_cases(call, expected):
    call.gives(expected)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (Call("unique", X, axis=3), IndexError, "unique.*no axis 3"),
        (Call("unique", X, dtype="float32"), ValueError, "unique: dtype"),
        (Call("searchsorted", MATRIX, X), ValueError, r"searchsorted.*\[3, 4\].*\[2, 3, 4\]"),
        (Call("searchsorted", ROW, X, side="up"), ValueError, "'up'"),
        (Call("bucketize", X, MATRIX), ValueError, "bucketize.*must be a vector"),
        (Call("isin", X, [1]), TypeError, "isin.*list"),
    ],
    ids=repr,
)
def test_bad_input_is_refused(call, error, message):
    with pytest.raises(error, match=message):
        call.run(sampan)
