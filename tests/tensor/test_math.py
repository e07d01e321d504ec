import numpy as np
import pytest

import sampan
from calls import COMPLEX, EMPTY, INF, INTS, MATRIX, NAN, NUMBER, ROW, SPECIAL, Call, X, Y, floats

DIVISORS = np.array([2, -2, 3], "int32")
CHANCES = floats(0.01, 0.3, 0.5, 0.95)
WITH_NAN = floats(1, NAN, 1, 2, 0), floats(1, 1, NAN, 0, 2)

DIFFERENTIABLE = [
    *(Call(name, X, ROW) for name in ("add", "subtract", "sub", "mul", "divide", "div", "true_divide")),
    *(Call(name, X, ROW) for name in ("fmax", "fmin", "hypot", "logaddexp", "heaviside", "complex")),
    *(Call(name, X) for name in ("frac", "trunc", "round", "stanh", "deg2rad", "rad2deg", "negative", "diff", "angle")),
    *(Call(f"Tensor.{name}_", X, Y) for name in ("add", "subtract", "sub", "mul", "divide", "div")),
    Call("add", input=X, other=NUMBER, alpha=2.5),
    Call("subtract", NUMBER, X, alpha=-2),
    Call("Tensor.add_", X, ROW, alpha=2),
    Call("Tensor.subtract_", X, ROW, alpha=2),
    Call("pow", X, 3),
    Call("pow", input=abs(X), exponent=ROW),
    Call("pow_", abs(X), 1.5),
    Call("scale", X, 2.0, 3.0),
    Call("Tensor.scale_", X, 2.0, 3.0, False),
    *(Call("scale", X, 2.0, act=act) for act in ("tanh", "log_softmax")),
    Call("clip", floats(-1, 0, 0.5, 1, 2), 0, 1),
    Call("clamp", input=X, max=0.3),
    Call("Tensor.clip_", X, min=0.3),
    Call("atan2", X, Y),
    Call("fmax", *WITH_NAN),
    Call("fmin", *WITH_NAN),
    Call("add_n", [X, Y, X]),
    Call("add_n", X),
    Call("lerp", X, ROW, 0.25),
    Call("Tensor.lerp_", X, Y, 0.25),
    Call("logit", CHANCES),
    Call("logit_", CHANCES, 0.1),
    Call("logaddexp", floats(1, 100, -30), floats(1, 100, 0)),
    Call("nan_to_num", SPECIAL, 1.0, 2.0, 3.0),
    Call("heaviside", floats(-1, 0, 1), floats(0.5)),
    Call("stanh", X, 2.0, 3.0),
    Call("angle", COMPLEX),
    Call("diff", X, 2, 1, Y, Y[:, :1]),
]

OTHERS = [
    *(Call("divide", x, y, rounding_mode=mode) for x, y in [(X, ROW), (INTS, DIVISORS)] for mode in ("floor", "trunc")),
    *(Call(name, INTS, DIVISORS) for name in ("divide", "mod", "floor_mod", "hypot", "logaddexp", "fmax", "heaviside")),
    *(Call(name, INTS) for name in ("frac", "trunc", "round", "deg2rad", "rad2deg", "stanh", "positive", "diff")),
    *(Call(name, EMPTY) for name in ("clip", "round", "logit", "nan_to_num", "angle", "diff")),
    *(Call("round", X * 100, decimals) for decimals in (-1, 1)),
    *(Call("clip", INTS, *limits) for limits in [(0, 5), (None, 2), (0.5, 5), (0.0,), (np.array(1),)]),
    *(Call(f"{name}_", X) for name in ("frac", "trunc", "nan_to_num")),
    Call("add", INTS, DIVISORS, alpha=2),
    Call("lerp", X, Y, MATRIX),
    *(Call(name, X, ROW.astype("float64")) for name in ("fmax", "fmin", "logaddexp", "atan2", "hypot")),
    Call("clip", SPECIAL.astype("float64"), max=0),
    Call("mod_", X, ROW),
    Call("hypot_", X, Y),
    Call("pow", INTS, 2.0),
    Call("scale", INTS, 2.5, 1.5, False),
    Call("scale", X, floats(2)),
    Call("clip", SPECIAL, 0),
    Call("clip", X, floats(0), np.array(1)),
    Call("round", floats(0.5, 1.5, 2.5, -0.5)),
    Call("round", COMPLEX),
    Call("atan2", INTS, INTS[::-1]),
    Call("logit", floats(-1, 0, 1, 2)),
    Call("nan_to_num", SPECIAL),
    Call("increment", np.array([1]), 2.5),
    Call("heaviside", SPECIAL, NUMBER),
    Call("sgn", np.append(COMPLEX, np.complex64(0))),
    Call("angle", SPECIAL),
    Call("diff", INTS > 0),
    Call("diff", X, 7),
]


@pytest.mark.parametrize("call", DIFFERENTIABLE, ids=repr)
def test_result_and_gradients_match_paddle(oracle, call):
    oracle.agrees(call.result_and_gradients, atol=1e-5)


@pytest.mark.parametrize("call", OTHERS, ids=repr)
def test_result_matches_paddle(oracle, call):
    oracle.agrees(call.result)


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (Call("pow", np.array([4, 9]), 0.5), floats(2, 3)),
        (Call("clip", INTS, 0, 2**40), INTS.clip(0)),
        (Call("round", np.array([125, 135, -125, 2**60 + 1]), -1), [120, 140, -120, 2**60 + 4]),
        (Call("round", floats(3e38, INF, 1.26), 1), floats(3e38, INF, 1.3)),
        (Call("logaddexp", floats(INF, -INF, INF, NAN), floats(INF, -INF, 1, 1)), floats(INF, -INF, INF, NAN)),
        (Call("hypot", floats(3e30, 3e-30, 0, INF), floats(4e30, 4e-30, 0, 1)), floats(5e30, 5e-30, 0, INF)),
        (Call("nan_to_num", np.array([INF, -INF])), np.nan_to_num([INF, -INF])),
        (Call("nan_to_num", np.array([complex(NAN, 1)])), [1j]),
        (Call("divide", np.array([-(2**62) - 1]), np.array([2]), rounding_mode="trunc"), [-(2**61)]),
    ],
    ids=repr,
)
def test_edge_cases(call, expected):
    call.gives(expected)


def test_out_and_in_place_forms_write_through_views():
    base = sampan.to_tensor([[1.0, 2.0], [3.0, 4.0]])
    first, second = base
    assert sampan.add(first, first, out=first) is first
    assert second.clip_(max=3.5) is second
    assert sampan.increment(base[0, 0], 5).item() == 7
    assert base.tolist() == [[7, 4], [3, 3.5]]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (Call("add", X, 2), ValueError, "add"),
        (Call("add", X, INTS), (TypeError, ValueError), "add"),
        (Call("Tensor.add_", ROW, X), ValueError, r"\[4\]"),
        (Call("divide", X, X, rounding_mode="up"), ValueError, "divide.*'up'"),
        (Call("pow", X, "2"), TypeError, "pow.*'2'"),
        (Call("scale", X, act="none"), ValueError, "scale.*'none'"),
        (Call("clip", X, 3, 1), ValueError, "clip: min is 3"),
        (Call("clip", X, ROW), ValueError, r"\[4\]"),
        (Call("clip", X, "0"), TypeError, "clip.*'0'"),
        (Call("round", X, 10**9), ValueError, "round.*1000000000"),
        (Call("add_n", []), ValueError, "add_n"),
        (Call("add_n", [X, NUMBER]), ValueError, r"add_n.*\[2, 3, 4\].*\[\]"),
        (Call("add_n", [X, ROW]), ValueError, r"add_n.*\[2, 3, 4\].*\[4\]"),
        (Call("increment", ROW), ValueError, r"increment.*\[4\]"),
        (Call("negative", INTS > 0), TypeError, "negative"),
        (Call("hypot", X, 2), TypeError, "hypot.*int 2"),
        (Call("deg2rad", 90), ValueError, "deg2rad.*int 90"),
        (Call("diff", X, 0), ValueError, "diff: n"),
        (Call("diff", X, axis=3), IndexError, "diff: axis 3"),
    ],
    ids=repr,
)
def test_bad_input_is_refused(call, error, message):
    with pytest.raises(error, match=message):
        call.run(sampan)


def test_add_n_takes_0d_tensors_among_others_of_one_element():
    terms = [sampan.to_tensor(value, stop_gradient=False) for value in (1.0, [2.0], 4.0)]
    total = sampan.add_n(terms)
    total.backward()
    assert total.tolist() == [7.0]
    assert [term.grad.tolist() for term in terms] == [1.0, [1.0], 1.0]
