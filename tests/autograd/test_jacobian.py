import numpy as np
import pytest

import sampan
from calls import MATRIX, NUMBER, ROW
from sampan.autograd import hessian, jacobian

ALL = slice(None)


def leaf(paddle, values):
    return paddle.to_tensor(values, stop_gradient=False)


@pytest.mark.parametrize(
    ("values", "function", "batch_axis", "keys"),
    [
        (ROW, lambda x: x[:3] * x.sum(), None, [ALL, 1, -1, (ALL, 2), (slice(1, 3), slice(0, 4, 2)), (2, 1)]),
        (ROW, lambda x: x.square().sum(), None, [ALL, 1]),
        (NUMBER, lambda x: x * x.expand([3]), None, [ALL, 1]),
        (MATRIX, lambda x: x[:, :2] * x.sum(1, keepdim=True), 0, [ALL, 0, (ALL, 1), (0, 1, 1), (ALL, slice(1, 2), 0)]),
        (ROW, lambda x: x**3, 0, [ALL]),
    ],
)
def test_jacobians_agree(oracle, values, function, batch_axis, keys):
    def program(paddle):
        matrix = paddle.autograd.jacobian(function(x := leaf(paddle, values)), x, batch_axis)
        whole = matrix[:]
        return matrix.shape, [matrix[key] for key in keys], matrix * matrix, matrix.numpy(), paddle.grad(whole.sum(), x)

    oracle.agrees(program)


@pytest.mark.parametrize(("values", "batch_axis"), [(ROW, None), (MATRIX, 0)])
def test_sequences_and_hessians_agree(oracle, values, batch_axis):
    def program(paddle):
        x, y, unused = leaf(paddle, values), leaf(paddle, values + 1), leaf(paddle, values)
        energy = (x * x * x * y * y).sum(-1, keepdim=True)
        first = paddle.autograd.jacobian([x * y, x.exp()], (x, unused), batch_axis)
        second = paddle.autograd.hessian(energy, [x, y], batch_axis)
        single = paddle.autograd.hessian(energy, x, batch_axis)
        return [[matrix[:] for matrix in row] for row in (*first, *second)], single[:], single[1]

    oracle.agrees(program)


def test_rows_are_computed_once_and_only_when_read():
    x, passes = leaf(sampan, ROW), []
    (hidden := x * 2).register_hook(passes.append)
    matrix = jacobian(hidden * hidden, x)
    assert matrix[2:2].shape == [0, 4] and not passes
    with sampan.no_grad():
        assert matrix[1, 1].item() == matrix[1][1].item() == pytest.approx(8 * ROW[1]) and len(passes) == 1
    np.testing.assert_allclose(matrix[..., 0].numpy(), [8 * ROW[0], 0, 0, 0])
    with pytest.raises(IndexError):
        matrix[4]


def test_a_linear_function_has_a_zero_hessian():
    x = leaf(sampan, ROW)
    assert hessian(x.sum(), x)[:].tolist() == [[0] * 4] * 4


@pytest.mark.parametrize(
    "call",
    [
        lambda x: jacobian(x, x),
        lambda x: jacobian(x, x, 1),
        lambda x: jacobian(x[:2], x, 0),
        lambda x: jacobian(x[0], 3),
        lambda x: hessian(x, x, 0),
    ],
)
def test_refusals(call):
    with pytest.raises(ValueError, match="InvalidArgument"):
        call(leaf(sampan, MATRIX))
