import numpy as np
import pytest

import sampan
from calls import COMPLEX, EMPTY, INF, INTS, NAN, NUMBER, ROW, SPECIAL, Call, X, Y, floats

COMPARISONS = ["equal", "not_equal", "less_than", "less_equal", "greater_than", "greater_equal", "less"]
SHORT_NAMES = ["eq", "ne", "lt", "le", "gt", "ge", "greater"]

CALLS = [
    *(Call(name, SPECIAL, SPECIAL[:, None]) for name in COMPARISONS),
    *(Call(f"Tensor.{name}", INTS, other=INTS[0]) for name in COMPARISONS + SHORT_NAMES),
    *(Call(f"{name}_", INTS > 0, INTS > 3) for name in COMPARISONS),
    *(Call("equal_all", x, y) for x, y in [(X, X), (X, Y), (X, ROW), (EMPTY, EMPTY), (INTS, INTS)]),
    *(
        Call(name, x, y, **options)
        for name in ("isclose", "allclose")
        for x, y, options in [
            (X, X + 1e-6, {}),
            (X, Y, {"rtol": 0.5, "atol": 0.1}),
            (X, Y, {"rtol": np.array(0.5)}),
            (floats(NAN, INF, 1), floats(NAN, INF, 1), {}),
            (floats(NAN, INF, 1), floats(NAN, INF, 1), {"equal_nan": True}),
            (NUMBER, NUMBER, {}),
            (EMPTY, EMPTY, {}),
        ]
    ),
    *(Call(name, x) for name in ("isposinf", "isneginf", "isreal", "is_empty") for x in (SPECIAL, INTS, EMPTY)),
    Call("allclose", INTS, INTS + 1, atol=1.0),
    Call("isclose", COMPLEX, COMPLEX.conj(), atol=1.0),
    Call("equal", INTS, 3),
    Call("equal", SPECIAL, 2.5),
    Call("isreal", np.array([1, 1j])),
    Call("is_tensor", X),
    Call("is_tensor", obj=1),
]


@pytest.mark.parametrize("call", CALLS, ids=repr)
def test_result_matches_paddle(oracle, call):
    oracle.agrees(call.result)


def test_an_infinity_is_close_only_to_itself():
    Call("isclose", floats(1, -INF, INF), floats(INF, INF, INF)).gives([False, False, True])


def test_comparing_in_place_leaves_bools():
    x = sampan.to_tensor([1.0, 3.0])
    assert x.less_than_(sampan.to_tensor(2.0)) is x
    assert (x.dtype, x.tolist()) == (sampan.bool, [True, False])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (Call("equal", X, "1"), TypeError, "equal.*'1'"),
        (Call("less_than", X, 1), ValueError, "less_than"),
        (Call("less_than", X, SPECIAL), ValueError, r"less_than.*\[6\]"),
        (Call("allclose", X, ROW), RuntimeError, r"\[2, 3, 4\] and \[4\]"),
        (Call("isclose", X, X.astype("float64")), ValueError, "isclose.*float64"),
        (Call("is_empty", []), ValueError, "is_empty.*list"),
        (Call("isreal", 1), TypeError, "isreal.*int 1"),
    ],
    ids=repr,
)
def test_bad_input_is_refused(call, error, message):
    with pytest.raises(error, match=message):
        call.run(sampan)
