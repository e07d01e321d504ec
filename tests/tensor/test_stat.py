import numpy as np
import pytest

import sampan
from calls import EMPTY, INF, INTS, MATRIX, NAN, NUMBER, ROW, Call, X, floats, normal

HOLES = np.array([[3, 1, 2, 6], [5, NAN, 4, 0], [NAN, 1, NAN, 2]], "float32")
TIES = floats(2, 1, 2, 2, 2, 5)
IDS, POINTS = np.array([3, 1, 1, 0]), normal(50, 2)
WAYS = ("linear", "lower", "higher", "nearest", "midpoint")

DIFFERENTIABLE = [
    *(
        Call(name, X, axis, keep)
        for name in ("median", "nanmedian")
        for axis in (None, 1, -1)
        for keep in (False, True)
    ),
    *(Call(name, TIES, mode=mode) for name in ("median", "nanmedian") for mode in ("avg", "min")),
    Call("median", NUMBER),
    Call("median", input=X),
    Call("nanmedian", X, [0, 2]),
    Call("nanmedian", HOLES, 1),
    *(Call("quantile", X, [0, 0.3, 0.5, 1], 2, interpolation=way) for way in WAYS),
    Call("quantile", X, 0.4, [0, -1], True),
    Call("quantile", input=X, q=[0.7], dim=0),
    Call("nanquantile", HOLES, 0.3, 1),
]
PLAIN = [
    *(Call(name, HOLES, 1, mode=mode) for name in ("median", "nanmedian") for mode in ("avg", "min")),
    *(Call(name, x) for name in ("median", "nanmedian") for x in (INTS, EMPTY, floats(NAN, NAN))),
    Call("median", X, dim=1, keepdim=True),
    Call("nanmedian", X, [1], mode="min"),
    Call("nanmedian", EMPTY, 0),
    Call("quantile", HOLES, floats(0.25, 0.5), 1),
    Call("quantile", NUMBER, 0.5),
    Call("nanquantile", floats(NAN, NAN), 0.5),
    Call("mode", np.array([[1, 2, 2, 1, 3], [5, 4, 3, 2, 1], [3, 3, 1, 3, 1]])),
    Call("mode", X.round(), 1, True),
    Call("mode", NUMBER),
    *(Call("bincount", IDS, weights) for weights in (None, ROW, IDS, ROW.astype("float64"))),
    Call("bincount", IDS.astype("int32"), minlength=np.array(6)),
    Call("bincount", IDS[:0], minlength=2),
    *(Call("histogram", x, 7) for x in (POINTS, INTS, floats(2, 2))),
    Call("histogram", np.arange(101, dtype="float32") / 100),
    Call("histogram", HOLES, 2, 0, 4),
    *(Call("histogram", POINTS, 5, -1, 1, abs(POINTS), density) for density in (False, True)),
    Call("histogram", POINTS, 5, density=True),
    *(Call("histogram_bin_edges", x, 3) for x in (X, INTS, floats(2, 2))),
    Call("histogram_bin_edges", X, 2, -1, 3),
    Call("histogramdd", POINTS, [2, 3]),
    Call("histogramdd", POINTS, 3, [-1.0, 1.0, 0.0, 2.0], True, abs(POINTS[:, 0])),
    Call("histogramdd", POINTS.reshape(5, 10, 2).astype("float64"), 2),
]


@pytest.mark.parametrize("call", DIFFERENTIABLE, ids=repr)
def test_values_and_gradients_match_paddle(oracle, call):
    oracle.agrees(call.result_and_gradients)


@pytest.mark.parametrize("call", PLAIN, ids=repr)
def test_values_match_paddle(oracle, call):
    oracle.agrees(call.result)


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (Call("median", floats(3e38, 3.2e38)), np.float32(3.1e38)),
        (Call("median", EMPTY, 1), floats()),
        (Call("quantile", floats(-INF, 1, INF, INF), [0.1, 1 / 3, 0.5, 0.9, 1]), floats(-INF, 1, INF, INF, INF)),
        (Call("quantile", IDS, 0.9), np.float32(2.4)),
        (Call("histogram", np.arange(4), 3, 0.5, 2.5), [1, 0, 1]),
        (Call("histogram", EMPTY, 2), [0, 0]),
    ],
    ids=repr,
)
def test_edge_cases(call, expected):
    call.gives(expected)


def test_histogramdd_with_edges_matches_numpy():
    edges = floats(-1, 0, 2), floats(-2, -1, 0.5, 1)
    found, _ = sampan.histogramdd(sampan.to_tensor(POINTS), tuple(map(sampan.to_tensor, edges)), density=True)
    np.testing.assert_allclose(found, np.histogramdd(POINTS, edges, density=True)[0], rtol=1e-6)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (Call("median", X, 3), ValueError, "median.*no axis 3"),
        (Call("median", X, [0, 1]), ValueError, "median: takes one axis"),
        (Call("nanmedian", X, mode="max"), ValueError, "nanmedian.*'max'"),
        (Call("nanmedian", X, [0, -3]), ValueError, "must differ"),
        *((Call("quantile", X, q), ValueError, "quantile: q must") for q in (1.5, [], NAN)),
        (Call("quantile", X, "a"), TypeError, "quantile: q must"),
        (Call("quantile", X, 0.5, interpolation="cubic"), ValueError, "'cubic'"),
        (Call("mode", EMPTY, 0), ValueError, "mode.*no element"),
        (Call("bincount", ROW), TypeError, "bincount.*float32"),
        (Call("bincount", -IDS), ValueError, "bincount.*-3"),
        (Call("bincount", IDS, MATRIX), ValueError, r"bincount.*\[3, 4\]"),
        (Call("bincount", np.array([2**60])), (ValueError, MemoryError), "bincount"),
        (Call("histogram", X, 0), ValueError, "histogram.*one bin"),
        (Call("histogram", X, 2, 3, 1), ValueError, "from 3.0 to 1.0"),
        (Call("histogram", floats(0, INF)), ValueError, "must be finite"),
        (Call("histogramdd", POINTS, [2]), AssertionError, "each of 2 coordinates"),
        (Call("histogramdd", POINTS, [floats(1, 0), floats(0, 1)]), ValueError, "do not descend"),
    ],
    ids=repr,
)
def test_bad_input_is_refused(call, error, message):
    with pytest.raises(error, match=message):
        call.run(sampan)
