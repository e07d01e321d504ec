import numpy as np
import pytest

import sampan
from expressions import evaluate, values_gradient_and_aliasing

X = np.arange(24, dtype="float32").reshape(2, 3, 4)
CASES = [
    "paddle.full([2], 1)",
    "paddle.full([2], True)",
    "paddle.full([], 1j)",
    "paddle.full(2, '1.5')",
    "paddle.full([2], T([3.5]), 'int64')",
    "paddle.full(size=[0, 2], fill_value=np.int64(3))",
    "paddle.full(paddle.shape(x), 7)",
    "paddle.full([paddle.shape(x)[1], 2], T(2.0))",
    "paddle.full([1], 2**63 - 1, 'int64')",
    "paddle.full([1], T(-(2**63) + 1), 'int64')",
    "paddle.full([2], 0.1, 'bfloat16')",
    "paddle.full_like(x, T(2), 'int32')",
    "paddle.zeros(2, 3)",
    "paddle.ones(2, 3, dtype='int32')",
    "paddle.ones([2], device=paddle.CPUPlace())",
    "paddle.empty(2, 1).shape",
    "paddle.zeros([2], requires_grad=True).stop_gradient",
    "paddle.ones([2, 3], out=x), x",
    "paddle.zeros_like(input=x)",
    "paddle.ones_like(x, 'bool')",
    "paddle.empty_like(x).shape",
    "T([1]).new_zeros(2, 3)",
    "T([1]).new_ones([2], dtype='float64')",
    "T([1]).new_full([2], 3.5)",
    "x.new_empty([4]).shape",
    "paddle.arange(3)",
    "paddle.arange(3.0)",
    "paddle.arange(5, 0, -2)",
    "paddle.arange(3, 1)",
    "paddle.arange(T([1]), T(4, 'int32'))",
    "paddle.arange(0, 0.3, 0.1)",
    "paddle.arange(1, 1.3, 0.1)",
    "paddle.arange(1, 1.3, 0.1, 'float64')",
    "paddle.arange(0, 1, 0.01)",
    "paddle.arange(0, 0.07, 0.01)",
    "paddle.arange(-1.5, 2.5, dtype='int64')",
    "paddle.arange(2**62, 2**62 + 2)",
    "paddle.linspace(0, 1, 7)",
    "paddle.linspace(-5, 5, 4, 'int32')",
    "paddle.linspace(0, end=1, steps=1)",
    "paddle.linspace(T(0.0), T([1.0]), T(3, 'int32'))",
    "paddle.logspace(0, 2, 3, 2, 'int32')",
    "paddle.logspace(-1, 1, 5)",
    "paddle.eye(2, T(3))",
    "paddle.eye(n=3, m=2, dtype='int64')",
    "paddle.eye(0)",
    "paddle.tril_indices(3, 4, -1)",
    "paddle.triu_indices(3, offset=1)",
    "x.tril_(), x",
    "paddle.triu(x > 1, 1)",
    "paddle.tril(x / 0, -1).isnan()",
    "paddle.diag(T([1, 2]), 1, 9)",
    "paddle.diag(x, 5)",
    "paddle.diag(T(1.0))",
    "paddle.diag_embed([1, 2])",
    "paddle.meshgrid([T([1, 2]), T(3)])",
    "paddle.assign(1)",
    "paddle.assign(1.5)",
    "paddle.assign([True])",
    "paddle.assign(np.array(1.5))",
    "paddle.assign([x, x])",
    "paddle.assign(T([1, 2]), x), x",
    "paddle.assign(T([7.0, 8, 9]), x[0]), x",
    "paddle.assign(x, x)",
    "paddle.as_tensor([1.0], requires_grad=True).stop_gradient",
    "paddle.from_numpy(np.ones(2))",
    "paddle.set_default_dtype('float64'), paddle.ones([1]), paddle.arange(2.0), paddle.linspace(0, 1, 2)",
]
DIFFERENTIABLE = [
    "x.tril(1)",
    "x.triu(-1)",
    "x[0].diag(1)",
    "x[0, 0].diag(-1)",
    "x[0].diagflat(1)",
    "paddle.assign(x)",
    "x.clone()",
    "paddle.meshgrid(x[0, 0], x[1, :, 0])",
    "paddle.meshgrid(x[0, 0], x[1, :, 0], x[:, 0, 0], indexing='xy')",
]
BAD = [
    ("paddle.zeros([-1])", ValueError, "zeros.*-1"),
    ("paddle.zeros([2**40, 2**40])", (ValueError, MemoryError), "zeros"),
    ("paddle.ones([2], pin_memory=True)", RuntimeError, "Pinning memory"),
    ("paddle.ones_like(x, device='gpu')", ValueError, "no device 'gpu'"),
    ("paddle.zeros_like([1])", ValueError, "zeros_like: expected a Tensor"),
    ("paddle.full([2], x)", ValueError, "full"),
    ("paddle.arange(0, 3, 0)", ValueError, "steps of 0"),
    ("paddle.arange(0, float('inf'))", ValueError, "arange.*inf"),
    ("paddle.linspace(0, 1, -1)", ValueError, "linspace.*-1"),
    ("paddle.eye(-1)", TypeError, "eye.*-1"),
    ("paddle.tril(x[0])", ValueError, "tril.*3"),
    ("paddle.diag(x[None])", ValueError, "diag.*1, 2, 3"),
    ("paddle.diag_embed(x, 0, 1, 1)", ValueError, "diag_embed"),
    ("paddle.meshgrid(x, x)", ValueError, "meshgrid.*2, 3"),
    ("paddle.meshgrid(x[0], indexing='ji')", ValueError, "'ji'"),
    ("paddle.assign('a')", ValueError, "must be numbers"),
]


@pytest.mark.parametrize("expression", CASES)
def test_matches_paddle(oracle, expression):
    oracle.agrees(lambda paddle: evaluate(expression, paddle))


@pytest.mark.parametrize("expression", DIFFERENTIABLE)
def test_values_gradient_and_aliasing_match_paddle(oracle, expression):
    oracle.agrees(lambda paddle: values_gradient_and_aliasing(expression, paddle))


@pytest.mark.parametrize(("expression", "error", "message"), BAD)
def test_refuses(expression, error, message):
    with pytest.raises(error, match=message):
        evaluate(expression, sampan)


@pytest.mark.parametrize("value", [2**63 - 1, -(2**63), 2**53 + 1])
def test_full_like_holds_any_int64(value):
    for given in (value, str(value), sampan.to_tensor(value)):
        assert sampan.full_like(sampan.to_tensor(0), given).item() == value


def test_diag_embed_is_undone_by_diagonal(oracle):
    oracle.agrees(lambda paddle: paddle.diag_embed(paddle.to_tensor(X), -1, 2, 0))
    x = sampan.to_tensor(X, stop_gradient=False)
    (sampan.diag_embed(x, -1, 2, 0) ** 2).sum().backward()
    np.testing.assert_array_equal(x.grad, 2 * X)


@pytest.mark.parametrize("length", [2, 3])
def test_assign_loads_a_leaf(oracle, length):
    def program(paddle):
        weight = paddle.zeros([2], requires_grad=True)
        paddle.assign(np.arange(length, dtype="float32"), weight)
        (weight * weight).sum().backward()
        return weight, weight.is_leaf, weight.grad

    oracle.agrees(program)


@pytest.mark.parametrize("stop_gradient", [True, False])
def test_assign_passes_gradients_through_output(oracle, stop_gradient):
    def program(paddle):
        x = paddle.to_tensor([1.0, 2.0], stop_gradient=False)
        output = paddle.to_tensor([0.0, 0.0], stop_gradient=stop_gradient)
        paddle.assign(x * 2, output)
        output.sum().backward()
        return output, output.is_leaf, x.grad

    oracle.agrees(program)
