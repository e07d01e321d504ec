"""The less usual ways in which Paddle lets a function be called, and its results for tensors with no elements."""

import numpy as np
import pytest

import sampan


def evaluate(paddle, expression, **more):
    def sample(*shape):
        return paddle.to_tensor(np.random.RandomState(0).rand(*shape).astype("float32"))

    names = {"paddle": paddle, "F": paddle.nn.functional, "t": paddle.to_tensor, "sample": sample, "x": sample(3, 4)}
    return eval(expression, {**names, **more})


@pytest.mark.parametrize(
    "expression",
    [
        "paddle.argmax(x, 1, keepdims=True), paddle.argmin(x, dim=0, keepdims=True)",
        "paddle.expand_as(input=x[0], other=x)",
        "paddle.lcm(input=t([4, 6]), other=t([6, 9])), t([4]).lcm_(other=t([6]))",
        "F.lp_pool1d(input=sample(1, 2, 6), norm_type=2, kernel_size=2)",
        "paddle.remainder(x, 0.3), t([3, -4]).mod(3), paddle.floor_mod(x, other=2)",
        "paddle.floor_divide(x, 0.3), t([3, -4]).floor_divide(3), paddle.floor_divide(t([3, 5]), 2.5)",
        "t(x, stop_gradient=None).stop_gradient",
        "paddle.fft.fft(x, axis=None)",
        "paddle.cdist(x, x, t(3.0)), F.pairwise_distance(x, x * 2, t(1.0))",
        "paddle.reduce_as(x, t([1, 2, 3, 4]))",
        "paddle.median(x.astype('float16'), 1)",
        "paddle.tril_indices(0, 3), paddle.triu_indices(0), paddle.pdist(paddle.zeros([0, 3]))",
        "paddle.signal.overlap_add(paddle.zeros([2, 4, 0]), 2).shape",
    ],
)
def test_calls(oracle, expression):
    oracle.agrees(lambda paddle: evaluate(paddle, expression))


@pytest.mark.parametrize(
    "expression",
    [
        "paddle.argmax(x, 1, out=out)",
        "paddle.argmin(x, out=out)",
        "paddle.diagonal(x, out=out)",
        "paddle.expand_as(x[0], x, out=out)",
        "paddle.index_put(x, (t([0]), t([1])), t([5.0]), out=out)",
        "paddle.isclose(x, x.round(), atol=0.2, out=out)",
        "paddle.roll(x, 1, out=out)",
        "F.gelu(x, out=out)",
        "F.softplus(x, out=out)",
        "F.grid_sample(sample(1, 1, 3, 3), sample(1, 2, 2, 2), out=out)",
    ],
)
def test_out(oracle, expression):
    def program(paddle):
        out = paddle.empty([0])
        return evaluate(paddle, expression, out=out), out

    oracle.agrees(program)


@pytest.mark.parametrize("shape", [[3, 4], [0]])
@pytest.mark.parametrize(
    "expression", ["paddle.exp(y, out=out)", "paddle.add(y, x, out=out)", "paddle.exp(x, out=out)"]
)
def test_out_may_be_a_leaf_that_wants_a_gradient(oracle, expression, shape):
    def program(paddle):
        y, out = paddle.ones([3, 4], requires_grad=True), paddle.empty(shape, requires_grad=True)
        evaluate(paddle, expression, y=y, out=out)
        out.sum().backward()
        return out, out.stop_gradient, out.is_leaf, y.grad

    oracle.agrees(program)


@pytest.mark.parametrize("name", ["cumsum_", "cumprod_"])
def test_the_target_of_a_scan_may_not(name):
    with pytest.raises(ValueError, match="leaf"):
        getattr(sampan, name)(sampan.ones([3], requires_grad=True), 0)


@pytest.mark.parametrize("value", [[1.0], 2, np.ones(2, "float32")], ids=["list", "number", "array"])
@pytest.mark.parametrize(
    "name",
    ["celu", "dropout", "gumbel_softmax", "hardtanh", "label_smooth", "log_sigmoid", "rrelu", "silu", "softplus",
     "swish", "thresholded_relu"],
)  # fmt: skip
def test_activations_refuse_what_is_no_tensor(name, value):
    with pytest.raises(ValueError, match="Tensor"):
        getattr(sampan.nn.functional, name)(value)


@pytest.mark.parametrize(
    ("expression", "error"),
    [
        ("paddle.repeat_interleave(x, 2, 2)", IndexError),
        ("paddle.narrow(x, 2, 0, 1)", IndexError),
        ("paddle.index_add(x, t([0]), 2, x[:1])", IndexError),
        ("paddle.unique(x, axis=2)", ValueError),
        ("paddle.take_along_axis(x, t([[0]]), 2)", AssertionError),
        ("paddle.unflatten(x, 2, [2, 2])", AssertionError),
        ("paddle.put_along_axis(x, x, 1.0, 0)", TypeError),
        ("paddle.scatter_nd_add(x, t([[0]]), x[:1].double())", TypeError),
        ("paddle.masked_scatter(x, x > 0.5, x.double())", AssertionError),
        ("paddle.masked_scatter(x, x.int(), x)", AssertionError),
        ("paddle.median([1.0])", TypeError),
        ("paddle.nanmedian([1.0])", TypeError),
        ("paddle.norm([1.0])", TypeError),
        ("paddle.fft.fft([1.0])", TypeError),
        ("paddle.trapezoid(x.numpy())", TypeError),
        ("paddle.frac(x > 0)", TypeError),
        ("paddle.sgn(x > 0)", TypeError),
    ],
)
def test_errors_have_paddles_type(oracle, expression, error):
    def program(paddle):
        try:
            evaluate(paddle, expression)
        except error:
            return True
        return False

    assert oracle.run(program) and program(sampan)
