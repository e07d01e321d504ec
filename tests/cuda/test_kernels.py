"""The ways through a kernel that the op records are too small to take, against the CPU."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import sampan as paddle
from cuda.gpu import assert_as_on_cpu, floats, on_both
from sampan import nn
from sampan.nn import functional as F


def test_more_axes_than_a_launch_walks():
    order = [7, 0, 5, 2, 6, 1, 4, 3]
    assert_as_on_cpu(lambda x: [x.transpose(order) * x, x.transpose(order).contiguous()], floats(*[2] * 8))


@pytest.mark.parametrize("axes", [[0, 2, 4], [1, 3, 5, 7], [0, 2, 4, 6, 8], [8], [0]])
def test_a_reduction_over_scattered_axes(axes):
    assert_as_on_cpu(lambda x: [x.sum(axes), x.transpose(list(range(9))[::-1]).max(axes)], floats(*[2, 3] * 4, 2))


@pytest.mark.parametrize("shape", [(1, 40_000), (40_000, 1), (3000, 37), (5, 700, 9), (70, 3, 200)])
def test_long_lines(shape):
    def along_each_axis(x):
        functions = [paddle.mean, paddle.argmax, paddle.argmin, F.softmax, F.log_softmax, paddle.cummax]
        return [[function(x, axis) for function in functions] + [x.cumsum(axis) / 100] for axis in range(x.ndim)]

    assert_as_on_cpu(along_each_axis, floats(*shape).round(1))


@pytest.mark.parametrize("shape", [(2049,), (3, 5000), (700, 5), (2, 4096)])
def test_sorting_past_one_block_is_stable(shape):
    def order(x):
        return x.argsort(stable=True), x.argsort(descending=True, stable=True), paddle.topk(x, 3), (x > 1).nonzero()

    assert_as_on_cpu(order, floats(*shape).round(1), tolerance=0)


def test_repeated_indices_are_applied_in_the_cpus_order():
    def scatter(values, ids):
        table = paddle.zeros([7, 3])
        return table.index_put([ids], values, accumulate=True), table.index_put([ids], values)

    assert_as_on_cpu(scatter, floats(3000, 3), np.random.default_rng(0).integers(-7, 7, 3000), tolerance=0)


def test_dropout_drops_what_the_cpu_does():
    assert_array_equal(*on_both(lambda x: F.dropout(x, 0.3), floats(1000)))


@pytest.mark.parametrize("padding", [0, 4])
def test_a_convolution_dilated_along_three_axes(padding):
    def gradients(x, weight):
        x.stop_gradient = weight.stop_gradient = False
        y = F.conv3d(x, weight, stride=[1, 2, 3], padding=padding, dilation=[2, 3, 4 + 4 * bool(padding)])
        return paddle.grad(y.square().mean(), [x, weight])

    assert_as_on_cpu(gradients, floats(1, 2, 5, 4, 9), floats(2, 2, 3, 2, 3, seed=1))


def test_more_products_than_a_grid_has_layers():
    assert_as_on_cpu(paddle.matmul, floats(70_000, 1, 3), floats(70_000, 3, 1, seed=1))


def test_products_of_unaligned_and_broadcast_operands():
    def products(x, y):
        matrices, bias = x[1:].reshape([2, 3, 4, 5]), y[1:8]
        weight = y[3:38].reshape([5, 7])
        return [
            F.linear(matrices, weight, bias),
            matrices.transpose([1, 0, 2, 3]) @ y[:70].reshape([2, 5, 7]),
            matrices[:, :, ::-1] @ y[:105].reshape([3, 7, 5]).transpose([0, 2, 1]),
            weight.T @ matrices[:, :, :, None].squeeze(3).transpose([0, 1, 3, 2]),
            F.conv2d(matrices, y[1:25].reshape([2, 3, 2, 2]), y[1:3]),
            F.max_pool2d(matrices, 2),
        ]

    assert_as_on_cpu(products, floats(121), floats(200, seed=1))


@pytest.mark.parametrize("name", ["SGD", "Momentum", "Adam", "AdamW", "RMSProp", "Lamb"])
def test_an_optimizer_with_more_tensors_than_a_launch_takes(name):
    def train():
        sizes = [0, 1, 2049, *range(2, 60)]
        weights = [paddle.create_parameter([n], "float32", default_initializer=nn.initializer.Normal()) for n in sizes]
        clip = nn.ClipGradByGlobalNorm(1.0)
        optimizer = getattr(paddle.optimizer, name)(0.01, parameters=weights, grad_clip=clip)
        for _ in range(2):
            optimizer.clear_grad()
            paddle.concat(weights).sin().sum().backward()
            optimizer.step()
        return weights, [weight.grad for weight in weights]

    assert_as_on_cpu(train)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
def test_a_chain_rounds_as_its_ops_do(dtype):
    def chain(x, y):
        return F.silu(x * y + 0.1) / (y.abs() + 1), x.exp() - y

    x, y = (paddle.to_tensor(floats(5, 7, seed=seed)).astype(dtype) for seed in (0, 1))
    function = paddle.jit.to_static(chain, full_graph=True)
    assert [each.tolist() for each in function(x, y)] == [each.tolist() for each in chain(x, y)]
