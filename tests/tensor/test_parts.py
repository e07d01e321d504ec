"""parts.py and tables.py."""

import numpy as np
import pytest

import sampan
from calls import INTS, MATRIX, NUMBER, ROW, Call, X, Y, floats, normal
from expressions import evaluate

CHOICES = np.array([[1], [0], [1]], "int32")

DIFFERENTIABLE = [
    Call("as_strided", X, [2, 3], [12, 2], 4),
    Call("unfold", X, -1, 2, 2),
    Call("crop", X, [1, -1, 2], [1, 1, 0]),
    Call("select_scatter", X, MATRIX, 0, -1),
    Call("slice_scatter", X, Y[..., :2], [2], [0], [4], [2]),
    Call("combinations", ROW, 3),
    Call("combinations", ROW, 3, True),
    Call("cartesian_prod", [ROW, normal(2), normal(3)]),
    Call("block_diag", [MATRIX, NUMBER, ROW]),
    Call("vander", floats(0, 2, -3)),
    Call("vander", ROW, 3, True),
    Call("multiplex", [MATRIX, -MATRIX], CHOICES),
]
PLAIN = [
    Call("as_strided", X, [2], [-1], 8),
    Call("Tensor.unfold", X, dimension=1, size=2, step=1),
    Call("unfold", X, 0, 1, 2**40),
    Call("crop", X),
    Call("crop", X, np.array([1, 2, 3]), np.array([1, 0, 1], "int32")),
    Call("Tensor.split_with_sizes", X, [1, 3], -1),
    Call("select_scatter", MATRIX, np.arange(4), 0, 1),
    Call("slice_scatter", X, floats(7), [0, 2], [1, 3], [2, 0], [1, -2]),
    Call("diagonal_scatter", X, normal(2, 3), 1, 1, 2),
    *(Call(f"Tensor.fill_diagonal_tensor{suffix}", X, normal(4, 2)) for suffix in ("", "_")),
    Call("Tensor.set_", ROW, X),
    Call("Tensor.set_", ROW, X, [2, 2]),
    Call("Tensor.set_", ROW, X, [2], [4], 4),
    Call("Tensor.set_", ROW),
    Call("Tensor.resize_", ROW, [2, 3], True),
    Call("Tensor.resize_", X, [3]),
    *(Call("combinations", ROW, r) for r in (0, 1, 4, 5)),
    Call("cartesian_prod", [ROW]),
    Call("vander", INTS[0], 4),
    Call("shard_index", np.array([[1], [16], [14]]), 19, 3, 2, -5),
    Call("concatenate", [X, Y], 1),
    Call("take_along_dim", MATRIX, CHOICES, 1),
]


@pytest.mark.parametrize("call", DIFFERENTIABLE, ids=repr)
def test_values_and_gradients_match_paddle(oracle, call):
    oracle.agrees(call.result_and_gradients)


@pytest.mark.parametrize("call", PLAIN, ids=repr)
def test_values_match_paddle(oracle, call):
    oracle.agrees(call.result)


@pytest.mark.parametrize("view", ["x", "x.T", "x[1:]", "x[:, ::2]"])
def test_as_strided_counts_from_the_start_of_the_storage(view):
    x = sampan.arange(6.0).reshape([2, 3])
    window = evaluate(view, sampan, x).as_strided([2], [3], 4)
    window[0] = 9
    assert (window.tolist(), x[0, 1].item()) == ([9, 4], 9)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("x.T.as_strided([2, 2], [1, 1])", [[1, 2, 1], [0, 0, 0]]),
        ("x[:, 1:].as_strided([3], [2], 4)", [[0, 1, 0], [0, 0, 1]]),
        ("x.unfold(1, 2, 1)", [[1, 2, 1], [1, 2, 1]]),
        ("x.diagonal_scatter(x[:, 2] * 5)", [[0, 1, 6], [1, 0, 6]]),
    ],
)
def test_gradients_add_up_where_parts_overlap(expression, expected):
    x = sampan.ones([2, 3], requires_grad=True)
    evaluate(expression, sampan, x).sum().backward()
    assert x.grad.tolist() == expected


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (Call("as_strided", ROW, [3], [2]), ValueError, "as_strided.*reach outside"),
        (Call("as_strided", ROW, [1], [1], 3), ValueError, "3 bytes"),
        *((Call("unfold", ROW, 0, *rest), ValueError, "unfold: windows") for rest in [(5, 1), (-1, 1), (2, 0)]),
        (Call("crop", MATRIX, [3, 3], [1, 1]), ValueError, r"crop.*\[3, 3\] at \[1, 1\]"),
        (Call("crop", MATRIX, [1]), ValueError, "crop"),
        (Call("Tensor.split_with_sizes", ROW, [5, -1]), ValueError, "do not make up"),
        (Call("select_scatter", X, ROW, 0, 1), RuntimeError, r"select_scatter.*\[3, 4\]"),
        (Call("diagonal_scatter", MATRIX, ROW), AssertionError, r"diagonal_scatter.*\[3\]"),
        (Call("Tensor.set_", ROW, INTS), ValueError, "set_.*int32"),
        (Call("Tensor.resize_", ROW, [-1]), ValueError, "negative length"),
        (Call("combinations", X), TypeError, "takes a vector"),
        *((Call("combinations", normal(100), r), (ValueError, MemoryError), "combinations") for r in (-1, 10, 50)),
        (Call("block_diag", [X]), ValueError, "at most two axes"),
        (Call("vander", ROW, -1), ValueError, "vander: n"),
        (Call("multiplex", [MATRIX, MATRIX], -CHOICES), ValueError, "from 0 to 1"),
        (Call("shard_index", CHOICES, 1, 2, 0), ValueError, "from 0 to 0"),
        (Call("shard_index", CHOICES, 9, 2, 2), ValueError, "no shard 2"),
    ],
    ids=repr,
)
def test_bad_input_is_refused(call, error, message):
    with pytest.raises(error, match=message):
        call.run(sampan)


@pytest.mark.parametrize("name", ["hstack", "vstack", "dstack", "column_stack", "block_diag", "cartesian_prod"])
def test_countless_empty_rows_in_place_of_a_list_are_refused(name):
    with pytest.raises(ValueError, match="more than the limit"):
        getattr(sampan, name)(sampan.zeros([2**40, 0]))
