import math

import numpy as np
import pytest

import sampan
from sampan import distribution as D
from sampan import to_tensor

A, B, UNIT = [[0.7, 2.5, 4.0]], [[1.5], [3.0]], [0.2, 0.45, 0.9]
COVARIANCE = [[2.0, 0.5], [0.5, 1.0]]
MOMENTS = "mean variance"

# A class, its parameters, a value, and what it has besides a sample.
CASES = [
    ("Normal", [[A[0], UNIT], B], UNIT, f"{MOMENTS} rsample entropy log_prob probs kl"),
    ("LogNormal", [UNIT, [0.5, 1.0, 0.2]], UNIT, f"{MOMENTS} rsample entropy log_prob probs kl"),
    ("Uniform", [[0.3, 0.0, -1.0], [1.0, 2.0, 3.0]], [0.5, 0.45, 0.9], "entropy log_prob probs"),
    ("Cauchy", [A, B], UNIT, "rsample entropy log_prob prob cdf kl"),
    ("Laplace", [A, B], UNIT, f"{MOMENTS} stddev rsample entropy log_prob cdf icdf kl"),
    ("Gumbel", [UNIT, A[0]], UNIT, f"{MOMENTS} stddev entropy log_prob prob cdf"),
    ("StudentT", [[2.5, 3.0, 9.0], UNIT, A[0]], UNIT, f"{MOMENTS} entropy log_prob prob"),
    ("Exponential", [A], UNIT, f"{MOMENTS} rsample entropy log_prob prob cdf icdf kl"),
    ("Gamma", [[A[0], UNIT], [UNIT, A[0]]], UNIT, f"{MOMENTS} entropy log_prob prob kl"),
    ("Chi2", [A], UNIT, f"{MOMENTS} entropy log_prob"),
    ("Beta", [A, B], UNIT, f"{MOMENTS} entropy log_prob prob kl"),
    ("ContinuousBernoulli", [[0.1, 0.3, 0.7]], UNIT, f"{MOMENTS} rsample entropy log_prob prob cdf icdf kl"),
    ("Bernoulli", [[0.1, 0.3, 0.7]], [0.0, 1.0, 1.0], f"{MOMENTS} rsample entropy log_prob prob cdf kl"),
    ("Geometric", [UNIT], [0.0, 1.0, 4.0], f"{MOMENTS} stddev entropy pmf log_pmf cdf"),
    ("Poisson", [A], [0.0, 1.0, 4.0], f"{MOMENTS} entropy log_prob prob kl"),
    ("Binomial", [6, [0.1, 0.3, 0.7]], [0.0, 1.0, 6.0], f"{MOMENTS} entropy log_prob prob kl"),
    ("Multinomial", [5, [A[0], UNIT]], [0.0, 1.0, 4.0], f"{MOMENTS} entropy log_prob prob"),
    ("Categorical", [[A[0], UNIT]], [2, 0], "entropy log_prob probs kl"),
    ("Categorical", [[A[0], UNIT]], [[2], [0]], "log_prob"),
    ("Categorical", [UNIT], [[2, 1], [0, 1]], "entropy log_prob kl"),
    ("Dirichlet", [[A[0], UNIT]], [0.2, 0.3, 0.5], f"{MOMENTS} entropy log_prob prob kl"),
    ("MultivariateNormal", [[[1.0, 2.0]] * 3, COVARIANCE], [0.2, 0.3], f"{MOMENTS} rsample entropy log_prob prob kl"),
    ("MultivariateNormal", [[1.0, 2.0], None, COVARIANCE], [[0.2, 0.3]], "variance entropy log_prob kl"),
    ("MultivariateNormal", [[1.0, 2.0], None, None, [[2.0, 0.0], [0.5, 1.0]]], [0.2, 0.3], "variance log_prob"),
    ("LKJCholesky", [3, [1.5]], [[1, 0, 0], [0.6, 0.8, 0], [0.0, 0.8, 0.6]], "log_prob"),
    ("LKJCholesky", [4, 0.7, "cvine"], [], ""),
]


@pytest.mark.parametrize(("name", "parameters", "value", "members"), CASES)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_values_and_draws(oracle, name, parameters, value, members, dtype):
    def program(paddle):
        def made(factor):
            given = [paddle.to_tensor(x, dtype) * factor if isinstance(x, list) else x for x in parameters]
            return getattr(paddle.distribution, name)(*given)

        p, at = made(1.0), paddle.to_tensor(value, "int64" if name == "Categorical" else dtype)
        special = {
            "rsample": lambda: p.rsample([2]),
            "entropy": p.entropy,
            "kl": lambda: paddle.distribution.kl_divergence(p, made(1.2)),
        }
        draws = [p.sample(), p.sample([2, 3])]
        results = {"sample": [x * 0 for x in draws] if name in ("Binomial", "LKJCholesky") else draws}
        for member in members.split():
            found = special[member]() if member in special else getattr(p, member)
            results[member] = found(at) if callable(found) else found
        return results, name == "Categorical" or (p.batch_shape, p.event_shape)

    oracle.agrees(program, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(("name", "parameters", "value", "members"), [case for case in CASES if case[3]])
def test_gradients_match_differences(name, parameters, value, members):
    at = to_tensor(value, "int64" if name == "Categorical" else "float64")

    def total(factor):
        sampan.seed(0)
        p = getattr(D, name)(*(to_tensor(x, "float64") * factor if isinstance(x, list) else x for x in parameters))
        optional = {"entropy": p.entropy, "rsample": p.rsample}
        return sum(call().sum() for key, call in optional.items() if key in members) + p.log_prob(at).sum()

    one = to_tensor(1.0, "float64", stop_gradient=False)
    slope = float(total(one + 1e-6) - total(one - 1e-6)) / 2e-6
    assert float(sampan.grad(total(one), one)[0]) == pytest.approx(slope, rel=1e-5, abs=1e-6)


@pytest.mark.parametrize(
    "make",
    [
        lambda D: D.Normal(1, 2.0),
        lambda D: D.Normal([0.0, 1.0], 2.0),
        lambda D: D.Normal(np.array([0.0]), np.array([[1.0], [2.0]])),
        lambda D: D.Normal(1 + 1j, 2.0),
        lambda D: D.Uniform([0.0, -1.0], 2.0),
        lambda D: D.Bernoulli(0.3),
        lambda D: D.Poisson(3.0),
        lambda D: D.ContinuousBernoulli(0.3),
        lambda D: D.Beta(0.5, 2.0),
        lambda D: D.StudentT(3.0, 1.0, 2.0),
        lambda D: D.Independent(D.Normal([[0.0, 1.0]] * 3, 2.0), 1),
    ],
)
def test_parameters_that_are_not_tensors(oracle, make):
    def program(paddle):
        p = make(paddle.distribution)
        return p.sample(), p.sample([2]), p.entropy(), p.log_prob(paddle.to_tensor(0.5))

    oracle.agrees(program)


def test_seeds_and_the_gradients_of_samples(oracle):
    def program(paddle):
        one = paddle.ones([2]).requires_grad_()
        classes = [
            getattr(paddle.distribution, name) for name in ("Normal", "Uniform", "LogNormal", "Gamma", "Laplace")
        ]
        seeded = [kind(one, one * 2).sample([2], seed=3) for kind in classes[:2]]
        return seeded, [kind(one, one * 2).sample().stop_gradient for kind in classes]

    oracle.agrees(program)


@pytest.mark.parametrize("method", ["onion", "cvine"])
def test_all_correlations_of_lkj_have_the_same_spread(method):
    sampan.seed(0)
    factors = D.LKJCholesky(4, 1.5, method).sample([10000])
    squares = (factors @ factors.mT).square().mean(0)
    np.testing.assert_allclose(squares.numpy(), np.where(np.eye(4), 1, 1 / 6), rtol=0.05)


def test_binomial_draws_have_its_moments():
    sampan.seed(0)
    p = D.Binomial([6, 40], [0.3, 0.8])
    draws = p.sample([10000])
    np.testing.assert_allclose([draws.mean(0).tolist(), draws.var(0).tolist()], [[1.8, 32], [1.26, 6.4]], rtol=0.05)


def test_a_gamma_draw_follows_its_concentration():
    sampan.seed(0)
    concentration = to_tensor([0.5, 3.0], stop_gradient=False)
    D.Gamma(concentration, 2.0).rsample([4000]).mean(0).sum().backward()
    np.testing.assert_allclose(concentration.grad.numpy(), 0.5, rtol=0.05)


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        (lambda: D.Geometric(0.5).kl_divergence(D.Geometric(0.25)), math.log(4 / 3)),
        (lambda: D.Geometric(1.0).entropy(), 0),
        (lambda: D.Uniform(0, 1).kl_divergence(D.Uniform([0, 0.5], 2)), [math.log(2), math.inf]),
        (lambda: D.Uniform(0, 2).prob(to_tensor([0.0, 1.0, 3.0])), [0, 0.5, 0]),
        (lambda: D.Exponential(2.0).cdf(to_tensor(-1.0)), 0),
        (lambda: D.Poisson(0.0).log_prob(to_tensor([0.0, 1.0])), [0, -math.inf]),
        (lambda: D.Binomial([2, 1, 3], [0.0, 0.5, 1.0]).entropy(), [0, math.log(2), 0]),
        (lambda: D.Binomial(2, 0.5).prob(to_tensor([-1.0, 1.0, 3.0])), [0, 0.5, 0]),
        (lambda: D.Multinomial(2, to_tensor([1.0, 0.0])).log_prob(to_tensor([2, 0])), 0),
        (lambda: D.Categorical([0.0, -math.inf, 0.0]).entropy(), math.log(2)),
        (lambda: D.Beta(1.0, 2.0).log_prob(to_tensor(0.0)), math.log(2)),
        (lambda: D.StudentT([1.0, 2.0, 4.0], 0, 1).variance, [math.nan, math.inf, 2]),
        (lambda: D.ContinuousBernoulli([0.5, 0.5009, 0.5011]).mean, [0.5, 0.5003, 0.50036667]),
        (lambda: D.ContinuousBernoulli([0.5, 0.5011]).variance, [1 / 12, 1 / 12]),
        (lambda: D.ContinuousBernoulli([0.5, 0.5009]).cdf(to_tensor(0.5)), [0.5, 0.49955]),
        (lambda: D.Categorical([1.0, 2.0]).sample([0, 2]).shape, [0, 2]),
    ],
)
def test_edges(result, expected):
    np.testing.assert_allclose(np.array(result()), expected, atol=1e-6)


def test_exponential_families_need_no_formulas_of_their_own():
    class Waiting(D.ExponentialFamily):
        _mean_carrier_measure = 0.0
        _natural_parameters = property(lambda self: (-self.rate,))

        def __init__(self, rate):
            super().__init__(rate.shape)
            self.rate = rate

        def _log_normalizer(self, x):
            return -(-x).log()

    a, b = to_tensor([0.5, 2.0]), to_tensor([3.0, 1.0])
    np.testing.assert_allclose(Waiting(a).entropy().numpy(), D.Exponential(a).entropy().numpy(), atol=1e-6)
    for make in (D.Exponential, D.Dirichlet, lambda x: D.Gamma(x, x + 1), lambda x: D.Beta(x, x + 1)):
        general = D.kl._kl_expfamily_expfamily(make(a), make(b))
        np.testing.assert_allclose(general.numpy(), make(a).kl_divergence(make(b)).numpy(), rtol=1e-5)

    D.register_kl(Waiting, D.Distribution)(lambda p, q: "registered")
    assert D.kl_divergence(Waiting(a), D.Normal(0, 1)) == "registered"


@pytest.mark.parametrize(
    "make",
    [
        lambda D, t: D.AffineTransform(t([1.0, 2.0]), t([-2.0, 0.5])),
        lambda D, t: D.ExpTransform(),
        lambda D, t: D.PowerTransform(t(2.0)),
        lambda D, t: D.SigmoidTransform(),
        lambda D, t: D.TanhTransform(),
        lambda D, t: D.StickBreakingTransform(),
        lambda D, t: D.ReshapeTransform((3, 2), (6,)),
        lambda D, t: D.IndependentTransform(D.ExpTransform(), 1),
        lambda D, t: D.ExpTransform()(D.StickBreakingTransform()),
        lambda D, t: D.ChainTransform([D.TanhTransform(), D.ReshapeTransform([2], [1, 2]), D.ExpTransform()]),
        lambda D, t: D.StackTransform([D.ExpTransform(), D.PowerTransform(t(2.0)), D.TanhTransform()], 0),
    ],
)
def test_transforms(oracle, make):
    def program(paddle):
        D, x = paddle.distribution, (paddle.rand([3, 2]) * 0.8 + 0.1).requires_grad_()
        transform = make(D, paddle.to_tensor)
        y, log_det = transform(x), transform.forward_log_det_jacobian(x)
        p = transform(D.Normal(paddle.zeros([3, 2]), paddle.ones([3, 2])))
        shapes = transform.forward_shape([3, 2]), transform.inverse_shape(list(y.shape)), p.batch_shape, p.event_shape
        inverses = transform.inverse(y), transform.inverse_log_det_jacobian(y)
        return y, log_det, inverses, shapes, p.log_prob(y), p.sample(), paddle.grad(y.square().sum(), x)

    oracle.agrees(program, rtol=1e-4, atol=1e-5)


def test_transforms_that_are_not_injective(oracle):
    def program(paddle):
        D, x = paddle.distribution, paddle.rand([2, 3])
        absolute, softmax = D.AbsTransform(), D.SoftmaxTransform()
        return absolute(-x), absolute.inverse(x), absolute.inverse_log_det_jacobian(x), softmax(x), softmax.inverse(x)

    oracle.agrees(program)


def test_a_constant_jacobian_counts_for_every_element():
    doubled = D.AffineTransform(to_tensor(0.0), to_tensor(2.0))(D.Independent(D.Normal([0, 0, 0], 1), 1))
    assert float(doubled.log_prob(sampan.ones([3]))) == pytest.approx(3 * float(D.Normal(0, 2).log_prob(1.0)))


def test_a_stack_along_the_last_axis_makes_one_event():
    p = D.StackTransform([D.ExpTransform()] * 2, -1)(D.Normal(sampan.zeros([3, 2]), 1))
    each = float(D.LogNormal(0, 1).log_prob(to_tensor(2.0)))
    np.testing.assert_allclose(p.log_prob(sampan.full([3, 2], 2.0)).numpy(), [2 * each] * 3)


def test_domains():
    x = to_tensor([[0.25, 0.75], [-1.0, 2.0]])
    assert D.SoftmaxTransform()._codomain.constraint(x).tolist() == [True, False]
    assert D.IndependentTransform(D.ExpTransform(), 1)._codomain.constraint(x).tolist() == [True, False]
    stack = D.StackTransform([D.SigmoidTransform(), D.Transform()], 1)
    assert stack._codomain.constraint(x).tolist() == [[True, True], [False, True]]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: D.Normal("0", 1), TypeError, "cannot be str"),
        (lambda: D.Normal([0, 0], [1, 1, 1]), ValueError, "broadcast"),
        (lambda: D.Normal(0, 1).sample(2), TypeError, "shape must be"),
        (lambda: D.Cauchy(0, 1).stddev, ValueError, "no variance"),
        (lambda: D.Chi2(0.0), ValueError, "must be positive"),
        (lambda: D.StudentT(-1, 0, 1), ValueError, "cannot be negative"),
        (lambda: D.Geometric(0.5).pmf(2.0), TypeError, "must be an integer"),
        (lambda: D.Multinomial(0, to_tensor([1.0])), ValueError, "positive integer"),
        (lambda: D.Dirichlet(to_tensor(1.0)), ValueError, "needs an axis"),
        (lambda: D.MultivariateNormal([0.0]), ValueError, "exactly one"),
        (lambda: D.MultivariateNormal([0.0], sampan.eye(2)), ValueError, "matrix has shape"),
        (lambda: D.LKJCholesky(1), ValueError, "2 or more"),
        (lambda: D.Independent(D.Normal(0, 1), 1), ValueError, "cannot take 1 axes"),
        (lambda: D.kl_divergence(D.Beta(1, 1), D.Gamma(1, 1)), NotImplementedError, "Beta and Gamma"),
        (lambda: D.register_kl(int, D.Normal), TypeError, "subclasses of Distribution"),
        (lambda: D.AbsTransform().forward_log_det_jacobian(to_tensor(1.0)), NotImplementedError, "not injective"),
        (lambda: D.ExpTransform()(1.0), TypeError, "must be a Tensor"),
        (lambda: D.SoftmaxTransform()(D.Normal(0, 1)), ValueError, "need 1 axes"),
        (lambda: D.ReshapeTransform([2], [1, 2])(sampan.ones([3])), ValueError, "does not end with"),
        (lambda: D.StackTransform([D.ExpTransform()])(sampan.ones([3])), ValueError, "of length 1"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call()
