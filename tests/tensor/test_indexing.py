import numpy as np
import pytest

import sampan

RANDOM = np.random.default_rng(0)
ARRAYS = {
    "x": RANDOM.standard_normal((3, 4)),
    "y": RANDOM.standard_normal((3, 4)),
    "cube": RANDOM.standard_normal((2, 3, 4)),
    "row": RANDOM.standard_normal(4),
    "one": np.array(2.5),
    "ids": np.array([2, 0]),
    "twice": np.array([1, 0, 1], "int32"),
    "picks": np.array([[3, 0], [1, 1], [2, 0]]),
    "mask": RANDOM.random((3, 4)) > 0.5,
}


def evaluate(paddle, expression, stop_gradient=True):
    """Return the value of `expression`, and the float tensors that it names."""
    names = {
        name: paddle.to_tensor(array, stop_gradient=stop_gradient or array.dtype.kind != "f")
        for name, array in ARRAYS.items()
    }
    code = compile(expression, "<case>", "eval")
    used = [names[name] for name in code.co_names if name in ARRAYS and ARRAYS[name].dtype.kind == "f"]
    return eval(code, {"p": paddle, "t": paddle.to_tensor, **names}), used


DIFFERENTIABLE = [
    "p.gather(x, twice)",
    "p.gather(x, t(1), axis=1)",
    "p.gather(cube, t([[2], [-1]]), t([1]))",
    "p.gather(x, 1, picks)",
    "x.gather(dim=0, index=t([[2, 0]]))",
    "p.gather_nd(cube, t([[1, 2], [0, 0], [1, 2]]))",
    "p.gather_nd(x, t([1, 2]))",
    "p.gather_nd(x, p.zeros([2, 0], 'int64'))",
    "p.index_select(cube, twice, -1)",
    "p.index_select(x, 1, ids)",
    "p.index_select(input=x, dim=1, index=ids)",
    "p.index_sample(x, picks)",
    "p.take(x, picks - 2)",
    "p.take(x, picks * 9 - 5, 'wrap')",
    "p.take(x, picks * 9 - 5, 'clip')",
    "p.take_along_axis(x, picks, 1)",
    "p.take_along_axis(x, t([[1, 3]]), -1)",
    "p.take_along_axis(row[None], picks, 1)",
    "p.take_along_axis(input=x, indices=t([[1, 2]]), dim=0, broadcast=False)",
    "p.put_along_axis(x, picks, y[:, :2], 1)",
    "p.put_along_axis(x, t([[1]]), one, 0)",
    "p.put_along_axis(x, t([[1, 3]]), 9.0, 1, broadcast=False)",
    *(
        f"p.put_along_axis(x, picks, y[:, :2], 1, {reduce!r}, {include_self})"
        for reduce in ("add", "mul", "multiply", "mean", "amax", "amin")
        for include_self in (True, False)
    ),
    "p.scatter(x, ids, y[:2])",
    "p.scatter(x, t(1), row)",
    "p.scatter(x, twice, y, overwrite=False)",
    "p.scatter(x, 1, picks, y[:, :2])",
    "p.scatter(x, dim=1, index=picks, value=2.0, reduce='add')",
    "p.scatter_add(x, 1, picks, y[:, :2])",
    "p.scatter_reduce(x, 1, picks, y[:, :2], 'prod')",
    "p.scatter_nd(t([[1], [4], [1]]), x, [5, 4])",
    "p.scatter_nd_add(cube, t([[1, 2], [0, 0], [1, 2]]), x)",
    "p.index_add(x, twice, 0, y)",
    "p.index_add(x, 1, ids, y[:, :2], alpha=3)",
    "p.index_put(x, (ids, ids), row[:2])",
    "p.index_put(x, (twice,), y, accumulate=True)",
    "p.index_put(x, (mask,), one)",
    "p.index_fill(cube, ids, 2, -1.0)",
    "p.masked_select(x, mask)",
    "p.masked_select(row, mask)",
    "p.masked_select(one, t(True))",
    "p.masked_fill(x, mask[0], float('-inf')).exp()",
    "p.masked_fill(x, mask, one)",
    "p.masked_scatter(x, mask, cube)",
    "p.masked_scatter(x, mask[1], y)",
    "(x * 1).scatter_(ids, y[:2])",
    "(x * 1).index_add_(twice, 0, y)",
    "(x * 1).index_put_((ids, ids), row[:2])",
    "(x * 1).masked_fill_(mask, 2.0)",
    "(x * 1).fill_diagonal_(5.0)",
]


@pytest.mark.parametrize("expression", DIFFERENTIABLE)
def test_values_match_paddle(oracle, expression):
    oracle.agrees(lambda paddle: evaluate(paddle, expression)[0])


@pytest.mark.parametrize("expression", DIFFERENTIABLE)
def test_gradients_match_finite_differences(expression, monkeypatch):
    result, inputs = evaluate(sampan, expression, stop_gradient=False)
    weights = np.random.default_rng(1).standard_normal(result.shape)
    result.backward(sampan.to_tensor(weights))

    expected = 0.0
    for name, array in list(ARRAYS.items()):
        for tensor in inputs:
            if np.array_equal(tensor.numpy(), array):
                step = 1e-7 * np.random.default_rng(2).standard_normal(array.shape)
                expected += (tensor.grad.numpy() * step).sum()
                monkeypatch.setitem(ARRAYS, name, np.asarray(array + step))
    change = evaluate(sampan, expression)[0].numpy() - result.numpy()
    np.testing.assert_allclose((change * weights).sum(), expected, rtol=1e-4)


@pytest.mark.parametrize(
    "expression",
    [
        "p.gather(x, ids[:0])",
        "p.masked_select(x, x > 9)",
        "p.scatter(x, twice, y)",
        "p.scatter(x, ids, y)",
        "p.put_along_axis(x, picks, y, 1, broadcast=False)",
        "p.put_along_axis(picks, t([[1, 1]]), -9, 1, 'mean')",
        "p.put_along_axis(picks, t([[1, 1]]), -9, 1, 'amax', False)",
        "p.masked_fill(row, mask, 1.0)",
        "p.masked_fill(x, mask.astype('float32'), 1.0)",
        "p.masked_fill(picks, picks > 1, 9.7)",
        "p.index_put(x, (t([True, False, True]), t([1])), one)",
        "x.scatter_(twice, y, False), x",
        "x.scatter_(1, picks, 7.0), x",
        "x.scatter_add_(1, picks, y), x",
        "x.put_along_axis_(picks, one, 1), x",
        "x.index_fill_(ids, 1, 7.0), x",
        "x.masked_scatter_(mask, y), x",
        "p.gather(x, ids, out=y), y",
        *(
            f"p.zeros({shape}).fill_diagonal_(1, {offset}, {wrap})"
            for shape in ([7, 2], [5, 3], [2, 4])
            for offset in (-1, 0, 1)
            for wrap in (False, True)
        ),
        "p.zeros([2, 2, 2]).fill_diagonal_(1)",
    ],
)
def test_edge_cases_and_in_place_forms_match_paddle(oracle, expression):
    oracle.agrees(lambda paddle: evaluate(paddle, expression)[0])


def test_scatter_reads_updates_that_are_a_view_of_its_target():
    x = sampan.to_tensor([1.0, 2.0, 3.0])
    assert x.scatter_(sampan.to_tensor([0, 0]), x[:2], overwrite=False).tolist() == [3, 2, 3]


@pytest.mark.parametrize(
    ("expression", "error", "message"),
    [
        ("p.gather(x, t([3]))", IndexError, "gather: index 3 is out of range"),
        ("p.gather(x, 1, t([[4]]))", IndexError, "gather: index 4 is out of range"),
        ("p.gather(x, picks)", ValueError, r"gather: .* \[3, 2\]"),
        ("p.gather(x, row)", ValueError, "gather: .*float64"),
        ("p.gather(x, [0])", ValueError, "gather: .*list"),
        ("p.gather_nd(x, t([0, 0, 0]))", ValueError, "gather_nd: 3 indices"),
        ("p.index_select(x, ids, 2)", (ValueError, IndexError), "index_select: axis 2"),
        ("p.index_sample(x, picks[:1])", ValueError, "index_sample: .*rows"),
        ("p.take(x, t([12]))", ValueError, "take: index 12"),
        ("p.take(x[:0], ids, 'wrap')", IndexError, "take: index 2"),
        ("p.take(x, ids, 'other')", ValueError, "take: mode"),
        ("p.take(x, row)", TypeError, "take: the index"),
        ("p.take_along_axis(x, ids, 0)", ValueError, "take_along_axis: .*as many axes"),
        ("p.take_along_axis(x, picks, 0)", ValueError, r"take_along_axis: .*\[3, 2\]"),
        ("p.put_along_axis(x, picks, 1.0, 1, 'sum')", ValueError, "put_along_axis: reduce"),
        ("p.put_along_axis(x, picks, y, 1)", ValueError, "put_along_axis: .*does not fit"),
        ("p.scatter(x, ids, row)", ValueError, r"scatter: updates must have shape \[2, 4\]"),
        ("p.scatter(x, ids, y[:2].astype('float32'))", ValueError, "scatter: .*float32"),
        ("p.scatter_nd_add(x, t([[1]]), row)", ValueError, "scatter_nd_add: updates"),
        ("p.index_add(x, ids, 0, y)", ValueError, "index_add: value"),
        ("p.index_put(x, ids, one)", ValueError, "index_put: indices"),
        ("p.index_put(x, (mask[0],), one)", ValueError, "index_put: the mask"),
        ("p.masked_select(x, y)", ValueError, "masked_select: the mask must be bool"),
        ("p.masked_select(x, mask[:, 0])", ValueError, "masked_select: "),
        ("p.masked_scatter(x, x == x, row)", AssertionError, "masked_scatter: .*12 places.*4 values"),
        ("row.masked_fill_(mask, 0)", ValueError, "must keep the shape"),
        ("row.fill_diagonal_(0)", ValueError, "fill_diagonal_: .*two axes"),
    ],
)
def test_bad_input_is_named(expression, error, message):
    with pytest.raises(error, match=message):
        evaluate(sampan, expression)
