import math

import numpy as np
import pytest
import scipy.special

import sampan
from calls import INF, INTS, MATRIX, NAN, ROW, SPECIAL, Call, X, Y, floats

POSITIVE, OTHER = abs(X) + 0.1, abs(Y) + 0.1
SHIFTED, COUNTS = np.array([-100, -1, 5, -5, 3, 1], "int8"), np.array([2, 8, -1, -2, 100, 7], "int8")
SHIFTS = [f"bitwise_{side}_shift{suffix}" for side in ("left", "right") for suffix in ("", "_")]

DIFFERENTIABLE = [
    *(Call(name, POSITIVE) for name in ("lgamma", "gammaln", "digamma", "lgamma_", "gammaln_", "digamma_")),
    *(Call(name, X * 3) for name in ("i0", "i0e", "i1", "i1e", "sinc", "i0_")),
    *(Call(name, floats(0)) for name in ("i0", "i1", "i1e")),
    *(Call("polygamma", POSITIVE, n) for n in (0, 1, 2, 5)),
    Call("erfinv", np.tanh(X)),
    Call("multigammaln", POSITIVE + 2, 3),
    Call("copysign", X, -2.0),
    Call("ldexp", X, INTS[0, :1]),
    Call("polar", POSITIVE, Y),
]
PLAIN = [
    *(Call(name, POSITIVE, OTHER) for name in ("gammainc", "gammaincc", "gammainc_", "gammaincc_")),
    *(Call(name, X, ROW) for name in ("copysign", "copysign_", "nextafter", "ldexp")),
    *(Call(name, INTS, INTS[1]) for name in ("gcd", "lcm", "gcd_", "lcm_", "copysign", "ldexp")),
    *(Call(name, SHIFTED, COUNTS, arithmetic) for name in SHIFTS for arithmetic in (True, False)),
    *(Call(name, INTS) for name in ("lgamma", "i0", "signbit", "bitwise_invert", "bitwise_invert_")),
    *(Call(f"Tensor.__{name}shift__", abs(INTS), 2) for name in ("l", "r", "rl", "rr")),
    Call("digamma", floats(0, -0.0, -1, -1.5, INF, -INF, NAN)),
    *(Call("polygamma_", floats(0, -1, -1.5, -20.25, NAN), n) for n in (1, 2)),
    Call("lgamma", SPECIAL),
    Call("Tensor.erfinv_", floats(-1, 1, 0, NAN)),
    Call("signbit", floats(-0.0, 0, -NAN, -INF)),
    Call("frexp", np.append(MATRIX, floats(0, 1e-42))),
    Call("sinc_", floats(0, 1e-4, 0.5)),
    Call("multigammaln_", POSITIVE, 1),
    Call("ldexp_", X, Y),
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
        (Call("erfinv", np.array([2, 1e-300, 1 - 2**-53])), [NAN, 1e-300 * math.sqrt(math.pi) / 2, 5.8635847487551]),
        (Call("gammainc", floats(0, 0, 1, INF, 1, NAN), floats(0, 1, 0, 1, INF, 1)), floats(NAN, 1, 0, 0, 1, NAN)),
        (Call("polygamma", np.array([INF, 1e12, 0.5 - 2**50]), 1), [0, 1e-12, math.pi**2]),
        (Call("polygamma", np.array([1.0]), 30), [-math.factorial(30) * (1 + 2.0**-31)]),
        (Call("i0", np.array([713, -INF, NAN])), [6.705128263670996e307, INF, NAN]),
        (Call("i1", floats(-INF, 0, 1000)), floats(-INF, 0, INF)),
        (Call("ldexp", floats(2.0**-149, 0, 1), np.array([200, 9000, -9000])), floats(2.0**51, 0, 0)),
        (Call("gcd", np.array([-(2**63), 0]), np.array([6, 0])), [2, 0]),
        (Call("lcm", np.array([2**40]), np.array([2**41])), [2**41]),
    ],
    ids=repr,
)
def test_edge_cases(call, expected):
    call.gives(expected)


@pytest.mark.parametrize("name", ["gammainc", "gammaincc"])
@pytest.mark.parametrize("shape", [4e4, 6e4, 1e7, 1e12])
def test_incomplete_gamma_of_a_large_shape(name, shape):
    x = shape + np.array([-3, -0.2, 0, 1e-3, 0.3, 4]) * shape**0.5
    result = getattr(sampan, name)(sampan.full([6], shape, "float64"), sampan.to_tensor(x))
    np.testing.assert_allclose(result.numpy(), getattr(scipy.special, name)(shape, x), rtol=1e-8)


def test_frexp_leaves_what_has_no_exponent():
    fraction, exponent = sampan.frexp(sampan.to_tensor([INF, -8.0]))
    assert (fraction.tolist(), exponent.tolist()) == ([INF, -0.5], [0, 4])


def test_sinc_has_its_derivatives_at_zero():
    x = sampan.to_tensor(0.0, "float64", stop_gradient=False)
    [slope] = sampan.grad(sampan.sinc(x), x, create_graph=True)
    assert (slope.item(), sampan.grad(slope, x)[0].item()) == (0, pytest.approx(-(math.pi**2) / 3))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (Call("polygamma", X, -1), ValueError, "polygamma.*-1"),
        (Call("polygamma", X, 1.0), TypeError, "polygamma.*float"),
        (Call("multigammaln", X, 0), AssertionError, "multigammaln"),
        (Call("gammainc", X, POSITIVE), ValueError, "gammainc: x has"),
        (Call("gammaincc", POSITIVE, X), ValueError, "gammaincc: y has"),
        (Call("ldexp", X, 2), TypeError, "ldexp.*int 2"),
        (Call("frexp", INTS), TypeError, "frexp.*int32"),
        (Call("lcm", X, X), RuntimeError, "lcm.*float32"),
        (Call("bitwise_left_shift", X, X), RuntimeError, "bitwise_left_shift.*float32"),
    ],
    ids=repr,
)
def test_bad_input_is_refused(call, error, message):
    with pytest.raises(error, match=message):
        call.run(sampan)
