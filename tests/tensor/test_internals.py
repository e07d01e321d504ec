import numpy as np
import pytest

import sampan
from expressions import evaluate

CASES = [
    "x.layout, x.is_cuda, x.get_device(), x.get_strides(), x.device == 'cpu', x.type.name, x.is_same_shape(x.T)",
    "x.is_dense(), x.is_dist(), x.is_sparse(), x.is_sparse_coo(), x.is_sparse_csr(), x.is_selected_rows()",
    "x.dense_dim(), x.sparse_dim(), x.process_mesh, x.placements, x.num_shard, x.grad_, x._grad_ivar()",
    "x._numel(), x._md5sum(), x[1]._offset(), x[1]._holder_size(), x._inplace_version(), x._place_str, x._slice(1, 2)",
    "x._to(dtype='float64'), x._to('cpu') is x, x._copy_to(paddle.CPUPlace(), True)._is_shared_buffer_with(x)",
    "x._is_initialized(), paddle.Tensor()._is_initialized(), x._clear_data(), x._is_initialized(), x.shape",
    "x._clear(), x._is_initialized(), list(x.shape)",
    "y := paddle.zeros([2, 2]), x._share_buffer_to(y), y._is_shared_buffer_with(x), x.fill_(3)",
    "y := paddle.zeros([1]), x._share_underline_tensor_to(y), y._is_shared_underline_tensor_with(x)",
    "x.reconstruct_from_(T([1])), x",
    "x.apply(lambda y: y * 2), x.apply_(paddle.exp) is x, x",
    "x.softmax(), x.softmax(0, 'float64'), x[None].softmax()",
    "x.value() is x, (t := x.get_tensor()).shape(), t._numel(), t.lod(), np.array(t), str(t)",
    "x.get_tensor()._dtype() == paddle.base.core.VarDesc.VarType.FP32",
    "x.get_tensor().set(np.ones([1, 2], 'int32'), paddle.CPUPlace()), x",
    "y := x[1], x.get_tensor().set(np.ones([2, 3], 'float32'), paddle.CPUPlace())",
    "x.get_tensor()._set_dims([2, 2]), x",
    "y := T([1, 2]), x.get_tensor()._share_data_with(y.get_tensor()) is None, x",
    "T(x.get_tensor()), paddle.Tensor(x.get_tensor()), np.array(x.get_tensor()._slice(0, 1))",
    "(y := paddle.Tensor(np.ones(2), name='w', persistable=True)).name, y.persistable, y",
    "(y := paddle.tensor.create_tensor('int32', 'w')).name, y.dtype, y._is_initialized(), paddle.assign(x, y).shape",
    "paddle.tensor.math.frexp(x), paddle.tensor.manipulation.gather(x, T([1])), hasattr(paddle.tensor.stat, 'nil')",
    "paddle.asarray(x, dtype='int32'), paddle.asarray([1.5], requires_grad=True).stop_gradient",
    "paddle.range(4), paddle.range(0, 1, 0.1), paddle.range(0, 1, 0.3), paddle.range(3, 0, -1, 'int32')",
]


@pytest.mark.parametrize("expression", CASES)
def test_matches_paddle(oracle, expression):
    oracle.agrees(lambda paddle: evaluate(f"({expression})", paddle))


def test_a_cleared_parameter_takes_new_values_and_trains():
    weight = sampan.create_parameter([2], "float32")
    weight._clear_data()
    assert not weight.get_tensor()._is_initialized()
    weight.set_value(np.array([1, 2], "float32"))
    weight.square().sum().backward()
    assert weight._is_initialized()
    assert weight.grad_.tolist() == [2, 4]


def test_the_constructor_honours_a_dtype():
    assert sampan.Tensor([1, 2**40 + 1], dtype="int64").tolist() == [1, 2**40 + 1]


def test_a_list_may_mix_bfloat16_with_other_numbers():
    half = sampan.to_tensor([1.5], "bfloat16")
    assert sampan.to_tensor([half, sampan.ones([1])]).tolist() == [[1.5], [1]]
    assert sampan.to_tensor([half, sampan.ones([1], "uint8")]).tolist() == [[1.5], [1]]
    assert sampan.to_tensor([[half[0], 2], [3, 4]]).tolist() == [[1.5, 2], [3, 4]]


@pytest.mark.parametrize(
    ("expression", "error", "message"),
    [
        ("x.nnz()", SystemError, "nnz: a dense tensor"),
        ("x.to_dense()", NotImplementedError, "to_dense: a dense tensor"),
        ("x.to_sparse_coo(2)", NotImplementedError, "to_sparse_coo"),
        ("x.pin_memory()", RuntimeError, "pin_memory"),
        ("x.requires_grad_().apply(abs)", RuntimeError, "requires a gradient"),
        ("x._share_buffer_to(paddle.zeros([7]))", ValueError, "7"),
        ("x << 1.5", TypeError, "<<"),
        ("paddle.range(3, 0)", ValueError, "range: steps of 1"),
    ],
)
def test_bad_input_is_refused(expression, error, message):
    with pytest.raises(error, match=message):
        evaluate(expression, sampan)
