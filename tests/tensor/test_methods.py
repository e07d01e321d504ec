import copy

import numpy as np
import pytest

import sampan


def evaluate(paddle, expression):
    t = paddle.to_tensor
    x = t(np.arange(6, dtype="float32").reshape(2, 3))
    return eval(expression, {"p": paddle, "np": np, "t": t, "x": x, "row": t([5.0, 6.0, 7.0]), "one": t(2.5)})


@pytest.mark.parametrize(
    "expression",
    [
        "x.size, x.size(), x.size(-1), x.dim(), x.ndimension(), x.element_size(), x.stride(), x.stride(-1)",
        "x.item(4), x.item(1, 2), one.item(), t([[True]]).item(), t(1j).item()",
        "bool(one), int(one), float(one), complex(one), len(x), list(x), 6.0 in row, +row",
        "list(range(t(3))), list(range(one.ceil())), f'{one:.2f} {one}'",
        "x.to('float64'), x.to('cpu', 'int32'), x.to(t(1)), x.to(dtype='float16'), x.to(p.CPUPlace())",
        "x.astype('float32') is x, x.cpu() is x, x.contiguous() is x, x[:, 1].contiguous().is_contiguous()",
        "str(x.place), x.persistable, x.is_leaf, x.requires_grad, x.grad, x.gradient()",
        "x[1].copy_(row), x",
        "x.copy_(row), x",
        "row.copy_(x), row.zero_(), x",
        "x[:, 1].fill_(9), x[0].zero_(), x",
        "row.set_value(np.ones(3, 'float32')), x.set_value(x * 2), row, x",
        "x.requires_grad_().stop_gradient, (x * 2).detach_().stop_gradient, x.data.stop_gradient",
    ],
)
def test_methods_match_paddle(oracle, expression):
    oracle.agrees(lambda paddle: evaluate(paddle, expression))


def test_data_shares_memory_and_can_be_replaced():
    x = sampan.to_tensor([1.0, 2.0], stop_gradient=False)
    x.data[0] = 5
    assert x.tolist() == [5, 2]
    x.data = sampan.to_tensor([1.0, 2.0, 3.0])
    (x * x).backward()
    assert x.grad.tolist() == [2, 4, 6]


def test_a_deep_copy_has_its_own_memory_and_name():
    x = sampan.to_tensor([1.0, 2.0], stop_gradient=False)
    x.name, x.notes = "weight", ["kept"]
    twin = copy.deepcopy(x)
    twin.set_value(np.zeros(2, "float32"))
    assert (x.tolist(), twin.stop_gradient, twin.notes) == ([1, 2], False, ["kept"])
    assert twin.name != x.name and twin.notes is not x.notes


@pytest.mark.parametrize(
    ("expression", "error", "message"),
    [
        ("x.item()", ValueError, r"\[2, 3\]"),
        ("x.item(6)", ValueError, "index 6"),
        ("x.item(0, 0, 0)", ValueError, "3 coordinates"),
        ("bool(x)", AssertionError, "one element"),
        ("float(x[:0])", AssertionError, "one element"),
        ("range(row)", TypeError, "is an index"),
        ("len(one)", TypeError, "0-D"),
        ("list(one)", AssertionError, "0-D"),
        ("x.set_value(row)", AssertionError, r"\[2, 3\].*\[3\]"),
        ("row.set_value(np.ones(3))", AssertionError, "float64"),
        ("row.set_value([1.0, 2.0, 3.0])", AssertionError, "list"),
        ("row.copy_([1.0])", ValueError, "list"),
        ("row.fill_('a')", TypeError, "number"),
        ("x.register_hook(print)", RuntimeError, "stop_gradient"),
        ("x.requires_grad_().register_hook(3)", TypeError, "callable"),
    ],
)
def test_bad_input_is_named(expression, error, message):
    with pytest.raises(error, match=message):
        evaluate(sampan, expression)
