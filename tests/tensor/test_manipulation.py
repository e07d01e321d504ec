import numpy as np
import pytest

import sampan
from expressions import evaluate, values_gradient_and_aliasing

X = np.arange(24, dtype="float32").reshape(2, 3, 4)
CASES = [
    "x.reshape(3, 2)",
    "x.reshape(T([0, 3]))",
    "paddle.reshape(input=x, shape=[T([3]), -1])",
    "x[:1, :1].reshape([])",
    "x[:0].reshape([3, 0])",
    "x[:0].reshape([0, -1])",
    "paddle.zeros([2, 0, 4]).reshape([2, 0, 2, -1])",
    "x.transpose(dim0=0, dim1=-1)",
    "x.swapaxes(axis0=0, axis1=1)",
    "T(1).T",
    "T(1).squeeze(0)",
    "T(1).flatten()",
    "x.unsqueeze(T([0, 3]))",
    "x.flatten(start_dim=0, end_dim=0)",
    "x.reshape_([3, 2]), x",
    "x.unsqueeze_(0), x.squeeze_(), x",
    "x.flatten_(), x",
    "x.transpose_([1, 0]), x",
    "x.cast_('int32'), x",
    "x.view('int32')",
    "x.view(dtype=paddle.uint8)",
    "x.view(size=[3, 2])",
    "x.half(), x.double(), x.int(), x.long(), x.bool(), x.byte(), x.char(), x.short(), x.bfloat16(), x.cfloat()",
    "x.float() is x, x.cast('float32') is x",
    "x.type_as(T(1))",
    "x.reshape([3, 2]).as_complex()",
    "T([1 + 2j]).as_real()",
    "paddle.cat(tensors=[x, x], dim=T(1))",
    "paddle.concat([x, x[:0]])",
    "paddle.stack([T(1), T(2)])",
    "paddle.hstack([T(1), T([2, 3])])",
    "paddle.atleast_1d(1, 2.0)",
    "paddle.atleast_2d([x[0], x])",
    "paddle.atleast_3d(T(1), x[0], x)",
    "x.split([0, -1, 1], 1)",
    "x.split([T(1), -1], T(1))",
    "x[:0].split(2)",
    "x.tensor_split([2, 1], 1)",
    "x.tensor_split(sections=5, dim=1)",
    "x[0].hsplit(2)",
    "x.vsplit([1])",
    "x[None].dsplit(2)",
    "x.slice([1], T([-2]), [T(100)])",
    "x.slice([0, 1], [1, 1], [0, 9])",
    "x.strided_slice([1], [2], [-1], [-1])",
    "x[:1].expand([0, 3])",
    "T(1).expand([])",
    "T(1).tile([2])",
    "x.tile([0])",
    "x.tile([])",
    "x.repeat_interleave(T([0, 0]), 0)",
    "x.repeat_interleave(2, dim=1, output_size=6)",
    "x.flip([])",
    "x[:0].flip([0, 1])",
    "T(1).roll(1)",
    "x[:0].roll(1, 0)",
]
DIFFERENTIABLE = [
    "x.reshape([0, -1])",
    "x.view(4, -1)",
    "x.view_as(x.T)",
    "x.flatten(1)",
    "x.ravel()",
    "x.unflatten(2, [-1, 2])",
    "x[:1].squeeze()",
    "x.unsqueeze([0, -1])",
    "x.transpose([2, 0, 1])",
    "x.transpose(0, -1)",
    "x.permute(1, 2, 0)",
    "x.moveaxis([0, 1], [2, 0])",
    "x.T",
    "x.mT",
    "paddle.matrix_transpose(x)",
    "x.cast('float32')",
    "x.slice([0, 2], [1, -3], [2, 3])",
    "x.strided_slice([1, 2], [0, 3], [3, -5], [2, -1])",
    "x.narrow(2, -3, 2)",
    "x.diagonal(1, 1, 2)",
    "paddle.concat([x, x * 2], -1)",
    "paddle.stack([x, x * 2], 2)",
    "paddle.hstack([x, x])",
    "paddle.vstack([x[0, 0], x[1]])",
    "paddle.dstack([x[0], x[1]])",
    "paddle.column_stack([x[0, :, 0], x[1]])",
    "x.split(2, -1)",
    "x.split([1, 0, -1], 1)",
    "x.chunk(3, dim=1)",
    "x.tensor_split(3, 2)",
    "x.unbind(1)",
    "x.unstack(-1)",
    "x[:, :1].expand(2, -1, 3, -1)",
    "x.broadcast_to([2, 3, 4])",
    "x[0].expand_as(x)",
    "paddle.broadcast_tensors([x[0, :, :1], x[:, :1]])",
    "x.tile([2, 1])",
    "x.tile([2, 1, 1, 3])",
    "x.repeat(1, 2, 1)",
    "x.repeat_interleave(2)",
    "x.repeat_interleave(T([2, 0, 3]), 1)",
    "x.flip(1)",
    "x.flip([0, -1])",
    "x.roll(5)",
    "x.roll([-1, 7], [1, 2])",
    "x.rot90()",
    "x.rot90(2, [2, 1])",
    "x.rot90(-1, [0, 2])",
]
BAD = [
    ("x.reshape([4])", ValueError, "reshape.*6 elements"),
    ("x.reshape([0, 0, 0])", ValueError, "reshape"),
    ("paddle.zeros([0, 4]).reshape([0, 3, -1])", ValueError, "no length for the -1"),
    ("x.T.view([6])", ValueError, "use reshape"),
    ("x.view('float64')", ValueError, "view"),
    ("x.unflatten(1, [2, -1])", ValueError, "does not make up axis 1"),
    ("x.transpose([0])", ValueError, "transpose.*not an order"),
    ("x.transpose(0, 2)", ValueError, "transpose.*no axis 2"),
    ("x[0].mT", ValueError, "no axis -2"),
    ("x.moveaxis([0, 0], [0, 1])", AssertionError, "each once"),
    ("x.slice([0, 1], [0], [1])", ValueError, "for each axis"),
    ("x.narrow(1, 2, 2)", AssertionError, "axis of 3"),
    ("x.as_complex()", ValueError, "length 2"),
    ("paddle.concat([])", ValueError, "at least one"),
    ("paddle.concat([x, x.double()])", ValueError, "float64"),
    ("paddle.stack([x, x.T])", ValueError, "stack.*3, 2"),
    ("x.split(2, 1)", ValueError, "2 equal pieces"),
    ("x.split([1, 2])", ValueError, "do not add up"),
    ("x.chunk(0)", ValueError, "chunk.*pieces is 0"),
    ("x.tensor_split(2**40)", ValueError, "number of pieces"),
    ("x.unstack(0, 3)", ValueError, "num is 3"),
    ("x.expand([-1, 2, 3])", ValueError, "expand"),
    ("x.expand([3])", ValueError, "does not broadcast"),
    ("paddle.broadcast_tensors([x, x.T])", ValueError, "does not broadcast"),
    ("x.tile([-1])", ValueError, "cannot repeat"),
    ("x.tile([2**40, 2**40])", (ValueError, MemoryError), "tile"),
    ("x.tile([1.5])", TypeError, "expected an integer"),
    ("x.repeat_interleave(-1)", ValueError, "repeat_interleave"),
    ("x.repeat_interleave(T([1, -1]), 0)", ValueError, "at least 0"),
    ("x.repeat_interleave(2, 0, output_size=5)", ValueError, "add up to 4"),
    ("x.flip([0, -2])", ValueError, "must differ"),
    ("x.roll([1, 1])", ValueError, "do not pair up"),
    ("x.rot90(1, [0, 0])", ValueError, "two different axes"),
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


def test_pairs_pass_gradients_through_complex_numbers():
    x = sampan.to_tensor(X[..., :2], stop_gradient=False)
    (x.as_complex().as_real() ** 2).sum().backward()
    np.testing.assert_array_equal(x.grad, 2 * X[..., :2])
