"""Convolutions large enough to be cut into blocks and shared among threads, and the filters that they keep packed."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import sampan as paddle
from ops.harness import Array, assert_close, each, threads
from ops.record import Draw
from ops.records import convolution
from sampan._C import ops

OPS = ["conv", "conv_transpose", "conv_weight_grad"]
LARGE = {
    "deep": convolution.samples((2, 130, 7, 5), 300, [3, 4], paddings=[1] * 4),
    "many pixels": convolution.samples((3, 3, 41, 39), 20, [7, 7], [2, 2], [3] * 4),
    "pointwise": convolution.samples((2, 530, 13, 11), 70, [1, 1]),
    "grouped": convolution.samples((2, 60, 21, 17), 42, [3, 3], [2, 1], [2] * 4, [2, 2], groups=6),
    "narrow groups": convolution.samples((2, 33, 25, 30), 44, [3, 3], [1, 2], [1] * 4, groups=11),
    "depthwise": convolution.samples((3, 37, 30, 29), 37, [5, 5], [2, 2], [2] * 4, groups=37),
    "sliding": convolution.samples((2, 21, 5, 131), 21, [3, 3], paddings=[1] * 4, groups=21),
    "sliding by two": convolution.samples((2, 16, 9, 35), 32, [2, 7], [1, 2], [0, 1, 9, 2], [3, 1], groups=16),
    "sliding in one block": convolution.samples((1, 300, 4, 8), 300, [5, 5], paddings=[2] * 4, groups=300),
    "patches in place": convolution.samples((2, 5, 9, 50), 19, [3, 2], [2, 3], [1, 0, 2, 1], [2, 1]),
    "tiled": convolution.samples((2, 7, 12, 190), 25, [3, 2], [3, 2]),
    "tiled from one channel": convolution.samples((3, 1, 8, 26), 24, [2, 2], [2, 2]),
}
# Winograd's method takes these, with tiles of either size, whole or cut short.
WINOGRAD = {
    "deep": convolution.samples((2, 130, 7, 5), 300, [3, 3], paddings=[1] * 4),
    "many tiles": convolution.samples((3, 19, 41, 38), 35, [3, 3], paddings=[1] * 4),
    "small tiles": convolution.samples((5, 70, 6, 3), 50, [3, 3], paddings=[1] * 4),
    "uneven padding": convolution.samples((2, 32, 13, 18), 32, [3, 3], paddings=[0, 3, 2, 0]),
    "grouped": convolution.samples((2, 99, 16, 15), 105, [3, 3], groups=3),
}


def whole_numbers(sample):
    """Small enough for every sum to be exact in float32."""
    rng = np.random.default_rng(0)
    return each(Draw, lambda draw: Array.of(rng.integers(-3, 4, draw.shape), "float32"), sample)


@pytest.mark.parametrize("name", OPS)
@pytest.mark.parametrize("case", LARGE)
def test_every_way_to_share_the_work_is_exact(simd_target, case, name):
    args = whole_numbers(LARGE[case][OPS.index(name)])
    expected = getattr(convolution, name)(*each(Array, lambda x: x.values, args))
    tensors = each(Array, Array.tensor, args)
    for count in (1, 2, 3, 7):
        with threads(count):
            assert_array_equal(getattr(ops, name)(*tensors).numpy(), expected)


@pytest.mark.parametrize("name", OPS)
@pytest.mark.parametrize("case", WINOGRAD)
def test_winograds_method_is_as_close_as_a_convolution_must_be(simd_target, case, name):
    args = whole_numbers(WINOGRAD[case][OPS.index(name)])
    expected = Array.of(getattr(convolution, name)(*each(Array, lambda x: x.values, args)), "float32")
    tensors = each(Array, Array.tensor, args)
    for count in (1, 2, 3, 7):
        with threads(count):
            assert_close(Array.read(getattr(ops, name)(*tensors)), expected, convolution.RECORDS[name].ulps)


def step(layer, x):
    layer(x).sum().backward()
    paddle.optimizer.SGD(1.0, layer.parameters()).step()


@pytest.mark.parametrize("kind", [paddle.nn.Conv2D, paddle.nn.Conv2DTranspose])
@pytest.mark.parametrize(
    "write",
    [
        step,
        lambda layer, x: layer.weight.set_value(layer.weight * 2),
        lambda layer, x: layer.weight.detach()[3].scale_(-2.0),
        lambda layer, x: np.from_dlpack(layer.weight.detach()).fill(1),
    ],
)
def test_packed_filters_follow_a_write(kind, write):
    layer, fresh = (kind(8, 16, 3, stride=2, bias_attr=False) for _ in range(2))
    x = paddle.randn([2, 8, 5, 5])
    before = [layer(x) for _ in range(3)][-1]
    write(layer, x)
    fresh.set_state_dict(layer.state_dict())
    assert_array_equal(layer(x).numpy(), fresh(x).numpy())
    assert not layer(x).equal_all(before)


@pytest.mark.parametrize("causal", [False, True])
def test_attention_over_several_blocks_of_queries(causal):
    paddle.seed(0)
    q, k, v, mask = inputs = [
        paddle.randn(shape, "float64") for shape in ([3, 130, 9], [3, 700, 9], [3, 700, 5], [700])
    ]
    for tensor in inputs:
        tensor.stop_gradient = False
    hidden = paddle.full([130, 700], -np.inf if causal else 0, "float64").triu(1)
    attended = ops.attention(*(x.swapaxes(0, 1) for x in (q, k, v)), mask, 0.3, causal)
    results = attended.swapaxes(0, 1), ops.softmax(q @ k.mT * 0.3 + mask + hidden, -1) @ v
    fused, plain = ([y, *paddle.grad(y.square().sum(), inputs)] for y in results)
    for ours, expected in zip(fused, plain, strict=True):
        np.testing.assert_allclose(ours.numpy(), expected.numpy(), atol=1e-12)
