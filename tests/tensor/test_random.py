import numpy as np
import pytest

import sampan
from expressions import evaluate

CASES = [
    "paddle.rand(2, 3)",
    "paddle.rand([])",
    "paddle.rand([0])",
    "paddle.rand_like(x)",
    "paddle.uniform([4], min=-0.1, max=0.1, seed=3)",
    "paddle.uniform([2], min=T(1.0), max=T(3.0))",
    "paddle.uniform([2], 'complex64', -1, 3)",
    "paddle.randn([paddle.shape(x)[0], 2])",
    "paddle.randn_like(x)",
    "paddle.standard_normal([3])",
    "paddle.randn([3], 'complex64')",
    "paddle.randn([3], 'complex128')",
    "paddle.normal(0.1, 0.3, [5])",
    "paddle.normal(1 + 1j, 2.0, [2])",
    "paddle.normal(x)",
    "paddle.normal(1.0, x)",
    "paddle.normal(x, x.flatten())",
    "paddle.normal(0, 1, size=[2, 3], out=x), x",
    "paddle.randint(-5, 10, [9])",
    "paddle.randint(10, shape=[5], dtype='int32')",
    "paddle.randint(7)",
    "paddle.randint_like(x, 0, 10)",
    "paddle.randperm(9)",
    "paddle.randperm(6, 'float32')",
    "paddle.bernoulli(x / 6)",
    "paddle.bernoulli(x, 0.5)",
    "x.bernoulli_(0.4), x",
    "x.bernoulli_(x / 6)",
    "paddle.multinomial(x + 1, 9, True)",
    "paddle.multinomial(x + 1, 3)",
    "paddle.multinomial(paddle.arange(50.0), 30)",
    "paddle.multinomial(paddle.arange(50, dtype='float64'), 30, True)",
    "x.uniform_(-0.1, 0.1), x",
    "x.normal_(0.1, 0.3), x",
    "x.double().uniform_(-0.1, 0.1)",
    "x.double().normal_(0.1, 0.3)",
    "paddle.poisson(paddle.arange(300.0) / 3)",
]
BAD = [
    ("paddle.rand([2], 'int32')", RuntimeError, "rand: int32"),
    ("paddle.randn([-2])", ValueError, "randn.*-2"),
    ("paddle.randn([2], pin_memory=True)", RuntimeError, "Pinning memory"),
    ("paddle.normal()", ValueError, "needs a shape"),
    ("paddle.normal(x, x[0])", ValueError, "normal.*2, 3"),
    ("paddle.randint(0)", ValueError, "0 and 0"),
    ("paddle.bernoulli(x)", ValueError, "probability is 2"),
    ("paddle.multinomial(x, 3)", ValueError, "only 2 weights"),
    ("paddle.poisson(-x)", ValueError, "poisson: a rate is -1"),
    ("paddle.binomial(x, x)", ValueError, "binomial: a probability is 2"),
    ("x.geometric_(0)", ValueError, "above 0"),
    ("x.random_(3, 3)", ValueError, "random_.*3 and 3"),
    ("x.byte().random_(300)", ValueError, "does not hold"),
    ("x.top_p_sampling(x[:, 0], mode='all')", ValueError, "'all'"),
    ("x.exponential_(0)", ValueError, "rate is 0"),
]


@pytest.mark.parametrize("expression", CASES)
def test_draws_paddles_numbers_and_no_more(oracle, expression):
    oracle.agrees(lambda paddle: (evaluate(expression, paddle), paddle.rand([2])), rtol=1e-12, atol=0)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_each_dtype_draws_paddles_numbers(oracle, dtype):
    oracle.agrees(lambda paddle: (paddle.uniform([5001], dtype, -0.3, 0.7), paddle.randn([5001], dtype)), 1e-12, 0)


@pytest.mark.parametrize(
    "expression",
    [
        "paddle.zeros([99]).exponential_(lambd=0.3)",
        "paddle.standard_gamma(paddle.arange(1, 200, dtype='float64') / 20)",
        "paddle.standard_gamma(x + 0.5)",
        "paddle.log_normal(shape=[5]), paddle.log_normal(x, 0.5), x.log_normal_()",
        "x.double().cauchy_(1, 2)",
        "x.geometric_(0.3), x.clone().geometric_((x + 1).reciprocal())",
    ],
)
def test_transformed_draws_are_paddles_to_rounding(oracle, expression):
    oracle.agrees(lambda paddle: (evaluate(expression, paddle), paddle.rand([2])))


def test_binomial_has_its_mean_and_variance():
    sampan.seed(0)
    draws = sampan.binomial(sampan.full([20_000, 1], 50, "int32"), sampan.to_tensor([0.1, 0.7])).numpy()
    np.testing.assert_allclose([draws.mean(0), draws.var(0)], [[5, 35], [4.5, 10.5]], rtol=0.04)


@pytest.mark.parametrize(
    ("dtype", "limits", "expected"),
    [("float32", (3, 6), [3, 4, 5]), ("int64", (2,), [0, 1]), ("bool", (), [0, 1]), ("int8", (), list(range(128)))],
)
def test_random_fills_its_range(dtype, limits, expected):
    sampan.seed(0)
    assert sampan.zeros([5000], dtype).random_(*limits).unique().tolist() == expected


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [0, 5 / 6, 1 / 6]),
        ({"mode": "non-truncated"}, [0, 5 / 8, 3 / 8]),
        ({"threshold": sampan.full([9000], 0.9)}, [0, 1, 0]),
    ],
)
def test_top_p_sampling_draws_from_the_nucleus(options, expected):
    x = sampan.to_tensor([0.2, 0.5, 0.3]).tile([9000, 1])
    scores, ids = x.top_p_sampling(sampan.full([9000], 0.6), seed=0, **options)
    assert scores.equal_all(x.take_along_axis(ids, 1))
    np.testing.assert_allclose(ids.flatten().bincount(minlength=3) / 9000, expected, atol=0.02)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("parameters", [(0.0, 1.0, -2.0, 2.0), (0.5, 0.3, -0.1, 2.0)])
def test_truncated_gaussian_draws_paddles_numbers(oracle, dtype, parameters):
    def program(paddle):
        x = paddle.zeros([999], dtype)
        paddle.nn.initializer.TruncatedNormal(*parameters)(x)
        return x, paddle.rand([2])

    oracle.agrees(program)


def test_normal_is_differentiable_in_mean_and_deviation():
    mean, std = sampan.ones([4], requires_grad=True), sampan.full([4], 2, requires_grad=True)
    draws = sampan.normal(mean, std)
    draws.sum().backward()
    np.testing.assert_array_equal(mean.grad, np.ones(4))
    np.testing.assert_allclose(std.grad, (draws.numpy() - 1) / 2, atol=1e-6)


@pytest.mark.parametrize(("expression", "error", "message"), BAD)
def test_refuses(expression, error, message):
    with pytest.raises(error, match=message):
        evaluate(expression, sampan)
