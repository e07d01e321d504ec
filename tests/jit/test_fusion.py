"""The passes over a plan make it shorter, and leave every bit of its results as it was."""

import random
import re

import numpy as np
import pytest

import sampan as paddle
import sampan.nn.functional as F
from sampan import nn

pytestmark = pytest.mark.usefixtures("simd_target")


def outcome(function, inputs, parameters=()):
    results = paddle.utils.flatten(function(*inputs))
    leaves = [x for x in (*inputs, *parameters) if not x.stop_gradient]
    roots = [x for x in results if not x.stop_gradient]
    seeds = [paddle.arange(x.size, dtype=x.dtype).reshape(x.shape).cos() for x in roots]
    grads = paddle.grad(roots, leaves, seeds, allow_unused=True) if roots else []
    return [x if x is None else x.numpy() for x in (*results, *grads)]


def kernels(converted):
    """The kernels of the forward plan, and those of the backward one."""
    plans = converted.concrete_program._graph.plan_texts()[0].split("backward:")
    return [re.findall(r"(\w+)\(", plan) for plan in plans]


def assert_same_bits(function, *inputs, parameters=()):
    converted = paddle.jit.to_static(function, full_graph=True)
    expected = outcome(function, inputs, parameters)
    for _ in range(3):
        np.testing.assert_equal(outcome(converted, inputs, parameters), expected)
    return kernels(converted)


def tensor(*shape, learns=False, dtype="float32"):
    x = paddle.randn(shape, dtype)
    x.stop_gradient = not learns
    return x


def norm_of(channels):
    norm = nn.BatchNorm2D(channels)
    for x in norm.state_dict().values():
        x.set_value(paddle.rand([channels]) + 0.5)
    return norm


CONVOLUTIONS = {
    "pointwise": (530, 37, 1),
    "strided": (3, 20, 3, 2, 1),
    "winograd": (40, 35, 3, 1, 1),
    "depthwise": (21, 21, 3, 1, 1, 1, 21),
    "grouped": (20, 40, 2, 1, 0, 1, 4),
}


@pytest.mark.parametrize("activation", [F.relu, F.relu6, F.hardswish, F.sigmoid, lambda x: x])
@pytest.mark.parametrize("case", CONVOLUTIONS)
def test_a_convolution_takes_in_its_norm_a_sum_and_an_activation(case, activation):
    conv = nn.Conv2D(*CONVOLUTIONS[case])
    norm, x = norm_of(conv._out_channels).eval(), tensor(2, conv._in_channels, 11, 14)
    residual = tensor(*conv(x).shape)
    residual[0, 0, 0, :2] = paddle.to_tensor([np.nan, -np.inf])
    with paddle.no_grad():
        assert assert_same_bits(lambda x, y: activation(y + norm(conv(x))), x, residual) == [["fused_conv"]]
        assert assert_same_bits(lambda x: F.relu(activation(conv(x))), x)[0][0] == "fused_conv"


@pytest.mark.parametrize("activation", [F.relu, F.hardswish, F.sigmoid, lambda x: x])
@pytest.mark.parametrize(
    ("kind", "sizes", "kernel"),
    [
        (nn.Conv2D, (5, 19, 3), "fused_conv"),
        (nn.Conv2DTranspose, (5, 3, 2, 2), "fused_conv_transpose"),
        (nn.Conv2DTranspose, (5, 19, 3, 2), "fused_conv_transpose"),
    ],
)
def test_a_convolution_takes_in_a_last_scaling(kind, sizes, kernel, activation):
    conv, norm, x = kind(*sizes), norm_of(sizes[1]).eval(), tensor(2, 5, 6, 23)
    with paddle.no_grad():
        assert assert_same_bits(lambda x: paddle.scale(activation(norm(conv(x))), 0.7, -0.3), x) == [[kernel]]


def test_a_fused_norm_follows_its_parameters():
    net = nn.Sequential(nn.Conv2D(3, 8, 1), norm_of(8), nn.ReLU()).eval()
    converted, x = paddle.jit.to_static(lambda x: net(x), full_graph=True), tensor(1, 3, 4, 4)
    with paddle.no_grad():
        for parameter in net.state_dict().values():
            np.testing.assert_equal(converted(x).numpy(), net(x).numpy())
            parameter.set_value(parameter * 2)


def test_in_training_the_norm_takes_in_what_follows_it():
    conv, norm = nn.Conv2D(8, 8, 3, padding=1), norm_of(8)
    forward, *_ = assert_same_bits(
        lambda x: F.relu(norm(conv(x)) + x), tensor(2, 8, 5, 5, learns=True), parameters=conv.parameters()
    )
    assert forward.count("fused_batch_norm") == 1
    assert "relu" not in forward


@pytest.mark.parametrize("shape", [(1, 700), (50, 700), (3, 7, 700)])
def test_a_product_takes_in_a_sum_and_an_activation(shape):
    layer = nn.Linear(700, 700)
    plans = assert_same_bits(lambda x: F.tanh(layer(x) + x), tensor(*shape, learns=True), parameters=layer.parameters())
    assert plans[0] == ["fused_matmul"]
    assert "add" not in plans[1]


def test_a_product_may_be_reshaped_before_its_sum():
    inputs = tensor(6, 4), tensor(4, 4), tensor(2, 4, 3).transpose([0, 2, 1])
    assert assert_same_bits(lambda x, y, z: (x @ y).reshape([2, 3, 4]) + z, *inputs) == [["fused_matmul"]]


def test_what_is_used_twice_or_broadcast_is_left_out():
    layer = nn.Linear(6, 6)

    def function(x):
        y = layer(x)
        return F.relu(y), y + 1, F.relu(layer(x * 2) + x[0])

    assert "fused_matmul" not in assert_same_bits(function, tensor(4, 6, learns=True))[0]


def cell(gates, state):
    write, candidate, keep, read = paddle.split(gates, 4, -1)
    state = state * F.sigmoid(keep) + F.sigmoid(write) * paddle.tanh(candidate)
    return paddle.tanh(state) * F.sigmoid(read), state


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("rows", "width"), [(1, 1), (4, 10), (33, 700)])
def test_a_cell_is_one_chain(rows, width, dtype):
    inputs = tensor(rows, 4 * width, learns=True, dtype=dtype), tensor(rows, width, learns=True, dtype=dtype)
    assert assert_same_bits(cell, *inputs) == [["fused_chain"], ["fused_chain", "concat"]]


def test_an_unrolled_loop_has_one_product_for_its_weight():
    layer, x = nn.Linear(100, 100), tensor(5, 12, 100, learns=True)

    def function(x):
        state = x[:, 0]
        for step in range(1, 12):
            state = paddle.tanh(layer(state) + x[:, step])
        return state

    converted = paddle.jit.to_static(function, full_graph=True)
    results = [outcome(each, [x], layer.parameters()) for each in (converted, function)]
    for got, expected in zip(*results, strict=True):
        np.testing.assert_allclose(got, expected, rtol=1e-5, atol=1e-5)
    _, backward = kernels(converted)
    assert sum("matmul" in name for name in backward) == 11 + 1
    assert backward.count("full") == 1


def write_row(x, y):
    x = x.clone()
    before = x - y
    x[0] = y[1]
    return before + x


STEPS = [
    lambda x, y: x + y,
    lambda x, y: x * y,
    lambda x, y: paddle.maximum(x, y) - 0.5,
    lambda x, y: paddle.tanh(x),
    lambda x, y: F.leaky_relu(x, 0.3) + y[0],
    lambda x, y: x.t() * y,
    lambda x, y: x * y.mean(),
    lambda x, y: (x @ y) / 40,
    lambda x, y: F.relu(x @ y / 40 + x),
    lambda x, y: x.clone().add_(y),
    lambda x, y: paddle.concat([-part for part in paddle.split(x, 2)[::-1]]),
    lambda x, y: paddle.where(x > y, x, y * 2),
    write_row,
]


@pytest.mark.parametrize("seed", range(25))
def test_random_dataflow(seed):
    choose = random.Random(seed)
    program = [(choose.choice(STEPS), choose.randint(1, 3), choose.randint(1, n + 3)) for n in range(60)]
    kept = choose.sample(range(60), 4)

    def function(*inputs):
        values = list(inputs)
        for step, first, second in program:
            values.append(paddle.sin(step(values[-first], values[-second])))
        return [values[3 + i] * 2 for i in (*kept, 59)]

    paddle.seed(seed)
    assert_same_bits(function, *(tensor(40, 40, learns=seed % 5 > 0) for _ in range(3)))
