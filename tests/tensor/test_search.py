import numpy as np
import pytest

import sampan

X = np.random.default_rng(0).standard_normal((2, 3, 4)).astype("float32")


def evaluate(paddle, expression, x=None):
    x = paddle.to_tensor(X) if x is None else x
    t = paddle.to_tensor
    return eval(expression, {"p": paddle, "t": t, "x": x, "one": t(2.5), "ties": t([1, 1, 0, 1, 0])})


@pytest.mark.parametrize(
    "expression",
    [
        "p.where(x > 0, 1, 0), p.where(x > 0, 1.0, 0.5), p.where(x > 0, True, False)",
        "p.where(x > 0, x, x.astype('float64')), p.where(x > 0, x, t(1.0, 'float64'))",
        "p.where(x > 0, x.astype('float16'), 0.5), p.where(x > 0, 0.5, x.astype('float64'))",
        "p.where(one > 0, one, 0.5), (x > 0).where(input=x, other=one)",
        "p.where(x > 0), p.where(ties), p.where(x > 9)",
        "p.where_(x > 0, x, -x), x",
        "p.nonzero(x > 0), p.nonzero(ties, as_tuple=True), p.nonzero(x > 9), p.argwhere(ties)",
        "p.argmax(x), p.argmax(x, keepdim=True), p.argmax(x, t([1])), p.argmax(ties)",
        "p.argmin(input=x, dim=-2, keepdim=True, dtype='int32'), x.argmin(0), p.argmin(ties)",
        "p.argmax(one), p.argmax(one, 0), p.argmin(one, -1, True)",
        "p.argsort(x), p.argsort(input=x, dim=0, descending=True), p.sort(one), p.argsort(one)",
        "p.argsort(ties, stable=True), p.argsort(ties, descending=True, stable=True)",
        "p.sort(t([1.0, float('nan'), -1.0])), p.sort(x[:0]), p.msort(x)",
        "p.topk(x, t([2])), p.topk(input=x, k=1, dim=0).indices, p.topk(one, 1)",
        "p.topk(x, 2, out=(one, ties)), one, ties",
        "p.kthvalue(x, 2), p.kthvalue(x, 3, 1, keepdim=True), p.kthvalue(one, 1)",
    ],
)
def test_values_match_paddle(oracle, expression):
    oracle.agrees(lambda paddle: evaluate(paddle, expression))


@pytest.mark.parametrize(
    "expression",
    [
        "p.where(x > 0, x, x[0] * 2)",
        "p.where(x[0] > 0, 0.5, x)",
        "p.sort(x, 1, descending=True)",
        "p.topk(x, 2, axis=1, largest=False)[0]",
        "p.kthvalue(x, 2, axis=0)[0]",
    ],
)
def test_gradients_match_paddle(oracle, expression):
    def program(paddle):
        x = paddle.to_tensor(X, stop_gradient=False)
        result = evaluate(paddle, expression, x)
        return result, paddle.grad(result * result, x)

    oracle.agrees(program)


def test_where_takes_numbers_that_paddle_refuses():
    counts = sampan.to_tensor([1, 2], "int32")
    for result, dtype, values in [
        (sampan.where(counts > 1, counts, 0), sampan.int32, [0, 2]),
        (sampan.where(counts > 1, counts, 0.5), sampan.float32, [0.5, 2]),
        (sampan.where(counts > 1, 0, counts.astype("float64")), sampan.float64, [1, 0]),
        (sampan.where(counts > 1, 0.1, counts.astype("float64")), sampan.float64, [1, 0.1]),
    ]:
        assert (result.dtype, result.tolist()) == (dtype, values)


@pytest.mark.parametrize(
    ("expression", "error", "message"),
    [
        ("p.where(x, x, x)", ValueError, "where: the condition must be bool"),
        ("p.where(x > 0, x)", ValueError, "where: give both"),
        ("p.where(x > 0, x, x.astype('int64'))", TypeError, "where: .*int64"),
        ("p.where(ties > 0, x, x)", ValueError, r"where: .*\[5\]"),
        ("p.nonzero([1])", ValueError, "nonzero: .*list"),
        ("p.argmax(x, dtype='float32')", ValueError, "argmax: dtype"),
        ("p.argmax(x[:0])", ValueError, "argmax: "),
        ("p.argmin(x, 3)", ValueError, "argmin: axis 3"),
        ("p.sort(x, -4)", ValueError, "sort: axis -4"),
        ("p.topk(x, 5)", ValueError, "topk: .*5"),
        ("p.topk(x, -1)", ValueError, "topk: .*-1"),
        ("p.kthvalue(x, 0)", ValueError, "kthvalue: k"),
        ("p.kthvalue(x, 5)", ValueError, "kthvalue: .*5"),
    ],
)
def test_bad_input_is_named(expression, error, message):
    with pytest.raises(error, match=message):
        evaluate(sampan, expression)
