import numpy as np
import pytest

import sampan
from nn.samples import build, of_function, of_layer
from sampan.nn import functional as F

IMAGE = (2, 4, 3, 4)
ELEMENTWISE = """celu elu gelu hardshrink hardsigmoid hardswish hardtanh leaky_relu log_sigmoid mish relu6 selu silu
    softplus softshrink softsign swish tanhshrink thresholded_relu""".split()  # noqa: SIM905


@pytest.mark.parametrize("name", ELEMENTWISE)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_values_and_slopes_at_the_kinks_and_far_out(oracle, name, dtype):
    def program(paddle):
        x = paddle.to_tensor(
            [-60, -7, -3, -1, -0.5, -0.1, 0, 0.3, 0.5, 1, 3, 6, 19, 21, 60], dtype, stop_gradient=False
        )
        result = getattr(paddle.nn.functional, name)(x)
        return result, paddle.grad(result, x)

    oracle.agrees(program)


@pytest.mark.parametrize("name", ELEMENTWISE)
def test_nan_0d_and_empty_inputs(name):
    function = getattr(F, name)
    assert np.isnan(function(sampan.to_tensor(np.nan)).item())
    assert function(sampan.ones([2, 0], "float16")).shape == [2, 0]


@pytest.mark.parametrize(
    ("expression", "shapes"),
    [
        ("F.celu(x, -0.7) + F.elu(x, -0.7) + F.selu(x, 1.5, 0.5) + F.leaky_relu(x, 3.0)", [IMAGE]),
        ("F.gelu(x, True) + F.gelu(input=x, approximate='none') * F.gelu(x, 'tanh')", [IMAGE]),
        ("F.softplus(x, 2, 1) + F.hardsigmoid(x, 0.6, 0.2) + F.thresholded_relu(x, -0.5, 3.0)", [IMAGE]),
        ("F.hardshrink(input=x, lambd=1.0) + F.softshrink(x, 1.0) + F.hardtanh(x, 0.2, 0.9)", [IMAGE]),
        ("F.elu_(y := x * 1, 0.5), y", [IMAGE]),
        ("F.hardtanh_(y := x * 1), y", [IMAGE]),
        ("F.leaky_relu_(y := x * 1, 0.2), y", [IMAGE]),
        ("F.thresholded_relu_(y := x * 1), y", [IMAGE]),
        ("F.prelu(x, w)", [IMAGE, (4,)]),
        ("F.prelu(x, w, 'NLC')", [(2, 3, 4), (4,)]),
        ("F.prelu(x, w)", [(), (1,)]),
        ("F.rrelu(x, 0.2, 0.7)", [IMAGE]),
        ("F.rrelu(x, training=False)", [IMAGE]),
        ("F.maxout(x, 2)", [IMAGE]),
        ("F.maxout(x.round() + x - x.detach(), 4, -1)", [IMAGE]),
        ("F.glu(input=x, dim=1)", [IMAGE]),
        ("F.swiglu(x)", [IMAGE]),
        ("F.swiglu(x, w)", [IMAGE, IMAGE]),
        ("F.gumbel_softmax(x, axis=1), F.gumbel_softmax(x, 0.5), F.gumbel_softmax(x, hard=True)", [IMAGE]),
    ],
)
def test_functions(oracle, expression, shapes):
    oracle.agrees(of_function(expression, *shapes), atol=1e-5)


@pytest.mark.parametrize("name", ["log_sigmoid", "silu", "softplus", "softsign"])
def test_complex_inputs(oracle, name):
    oracle.agrees(lambda paddle: getattr(paddle.nn.functional, name)(paddle.to_tensor([1 + 2j, -0.5 - 1j])))


@pytest.mark.parametrize("hard", [False, True])
def test_a_gumbel_choice_has_the_gradient_of_its_softmax(hard):
    # Paddle's leaves out the temperature, and is 0 for a hard choice.
    x = sampan.to_tensor([0.3, -0.2], stop_gradient=False)
    sampan.seed(1)
    first, second = F.gumbel_softmax(x, 2.0).tolist()
    sampan.seed(1)
    F.gumbel_softmax(x, 2.0, hard)[0].backward()
    np.testing.assert_allclose(x.grad, np.array([1, -1]) * first * second / 2, rtol=1e-5)


def test_silu_in_place():
    x = sampan.to_tensor([0.0, 1.0])
    assert sampan.nn.Silu(inplace=True)(x) is x
    np.testing.assert_allclose(x, [0, 0.7310586], rtol=1e-6)


@pytest.mark.parametrize(
    "expression",
    """CELU(0.5) ELU(2.0) GELU(True) GLU(dim=1) Hardshrink(lambd=1.0) Hardsigmoid('n') Hardswish() Hardtanh(-0.5,0.7)
    LeakyReLU(0.2,'n') LogSigmoid() Maxout(2) Mish() PReLU(4,0.1) PReLU() ReLU6() SELU() SiLU() Softmax2D()
    Softplus(2,3) Softshrink(0.3) Softsign() Swish() Tanhshrink() ThresholdedReLU(0.5,-1.0) RReLU(0.1,0.4)""".split(),  # noqa: SIM905
)
def test_layers(oracle, expression):
    oracle.agrees(of_layer(f"nn.{expression}", IMAGE), atol=1e-5)


@pytest.mark.parametrize(
    ("expression", "error", "text"),
    [
        ("F.celu(x, 0)", ZeroDivisionError, "alpha"),
        ("F.selu(x, 1.0)", ValueError, "scale"),
        ("F.gelu(x, 'fast')", ValueError, "'fast'"),
        ("F.softshrink(x, -1.0)", ValueError, "-1.0"),
        ("F.rrelu(x, 0.5, 0.2)", ValueError, "0.5 and 0.2"),
        ("F.prelu(x, T([1.0, 2.0]))", AssertionError, "2 slopes"),
        ("F.prelu(x, T([[1.0]]))", AssertionError, r"\[1, 1\]"),
        ("F.glu(x, 2)", ValueError, "even"),
        ("F.maxout(x, 3)", ValueError, "sets of 3"),
        ("F.maxout(x, 1, 2)", ValueError, "axis 2"),
        ("F.gumbel_softmax(x, 0.0)", ValueError, "temperature"),
        ("nn.Softmax2D()(x[0, 0])", AssertionError, r"\[3, 4\]"),
    ],
)
def test_refusals(expression, error, text):
    with pytest.raises(error, match=text):
        build(expression, sampan, x=sampan.ones(IMAGE))


@pytest.mark.parametrize("expression", [*(f"F.{name}(x)" for name in ELEMENTWISE), "F.gelu(x, True)"])
def test_float32_follows_float64_over_the_whole_range(expression, simd_target):
    far = np.geomspace(1e-30, 1e30, 500)
    points = np.concatenate([np.linspace(-110.001, 110, 20_000), far, -far]).astype("float32")
    results = []
    for dtype in ("float32", "float64"):
        x = sampan.to_tensor(points, dtype, stop_gradient=False)
        y = build(expression, sampan, x=x)
        results.append([y.numpy(), sampan.grad(y, x)[0].numpy()])
    np.testing.assert_allclose(*results, rtol=1e-6, atol=1e-6, equal_nan=False)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("axis", [0, 1])
def test_a_saturated_or_masked_softmax_has_a_finite_logarithm(dtype, axis, oracle):
    def program(paddle):
        x = paddle.to_tensor([[120, -90, 3], [0, -1e9, 70], [-np.inf, 2, 1]], dtype, stop_gradient=False)
        logs = paddle.nn.functional.softmax(x, axis).log()
        return logs, paddle.grad(logs.sum(), x)

    oracle.agrees(program)
