"""Distributions of one real number. `Distribution` explains the methods."""

from __future__ import annotations

import math
from typing import Any

import sampan
from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan._tracing import fails
from sampan.distribution._common import Shape, expanded, inside_unit, like, log_beta, parameters, xlogy
from sampan.distribution._multivariate import Dirichlet
from sampan.distribution.distribution import Distribution, ExponentialFamily, TransformedDistribution
from sampan.distribution.transform import ExpTransform

_EULER = 0.5772156649015329


def _open_uniform(shape: Shape, model: Tensor) -> Tensor:
    """Draw evenly between 0 and 1, never 0 itself."""
    return ops.uniform(shape, model.dtype, 0, 1, 0).clip(sampan.finfo(model.dtype).tiny)


class _LocationScale(Distribution):
    """A standard distribution, stretched by `scale` and moved to `loc`."""

    def __init__(self, loc: Any, scale: Any, name: str | None = None) -> None:
        self.loc, self.scale = parameters(loc, scale)
        self.name, self.dtype = name or type(self).__name__, self.loc.dtype
        super().__init__(self.loc.shape)

    def _standard(self, value: Tensor) -> Tensor:
        return (like(self.loc, value) - self.loc) / self.scale


class Normal(_LocationScale):
    """The Gaussian with the mean `loc`, which may be complex, and the standard deviation `scale`."""

    def __init__(self, loc: Any, scale: Any, name: str | None = None) -> None:
        super().__init__(loc, scale, name)
        if isinstance(loc, Tensor) and isinstance(scale, Tensor):
            # Paddle leaves two tensors their own shapes.
            self.loc, self.scale = like(self.loc, loc), like(self.scale, scale)

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        return self.scale.square()

    def sample(self, shape: Shape = (), seed: int = 0) -> Tensor:
        """Draw values. As in Paddle, they have gradients. A `seed` other than 0 gives the same ones every time."""
        shape = self._extend_shape(shape)
        if not self.loc.is_complex():
            return self.loc + ops.gaussian(shape, self.scale.dtype, 0, 1, seed) * self.scale
        parts = ops.gaussian([*shape, 2], self.scale.dtype, 0, 0.5**0.5, seed)
        return self.loc + ops.make_complex(*ops.unbind(parts, -1)) * self.scale

    def rsample(self, shape: Shape = ()) -> Tensor:
        return Normal.sample(self, shape)

    def log_prob(self, value: Tensor) -> Tensor:
        z = self._standard(value)
        if z.is_complex():
            return -z.conj() * z - (math.pi * self.variance).log()
        return -0.5 * z.square() - self.scale.log() - 0.5 * math.log(2 * math.pi)

    def entropy(self) -> Tensor:
        log_scale = expanded(self.scale, self.batch_shape).log()
        if self.loc.is_complex():
            return 2 * log_scale + math.log(math.pi * math.e)
        return log_scale + 0.5 * math.log(2 * math.pi * math.e)


class LogNormal(TransformedDistribution):
    """The exponential of `Normal(loc, scale)`."""

    def __init__(self, loc: Any, scale: Any) -> None:
        normal = Normal(loc, scale)
        self.loc, self.scale = normal.loc, normal.scale
        super().__init__(normal, [ExpTransform()])

    @property
    def mean(self) -> Tensor:
        return (self.loc + self._base.variance / 2).exp()

    @property
    def variance(self) -> Tensor:
        return self._base.variance.expm1() * (2 * self.loc + self._base.variance).exp()

    def entropy(self) -> Tensor:
        return self._base.entropy() + self.loc


class Cauchy(_LocationScale):
    """Cauchy's distribution, with the median `loc`. It has no moments."""

    @property
    def mean(self) -> Tensor:
        raise ValueError("Cauchy has no mean")

    @property
    def variance(self) -> Tensor:
        raise ValueError("Cauchy has no variance")

    def sample(self, shape: Shape = (), name: str | None = None) -> Tensor:
        return super().sample(shape)

    def rsample(self, shape: Shape = (), name: str | None = None) -> Tensor:
        return self.loc + self.scale * (math.pi * (_open_uniform(self._extend_shape(shape), self.loc) - 0.5)).tan()

    def log_prob(self, value: Tensor) -> Tensor:
        return -self._standard(value).square().log1p() - (math.pi * self.scale).log()

    def cdf(self, value: Tensor) -> Tensor:
        """Return the probability of not exceeding `value`."""
        return self._standard(value).atan() / math.pi + 0.5

    def entropy(self) -> Tensor:
        return (4 * math.pi * self.scale).log()


class Laplace(_LocationScale):
    """The two-sided exponential distribution."""

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        return 2 * self.scale.square()

    def rsample(self, shape: Shape = ()) -> Tensor:
        return self.icdf(inside_unit(_open_uniform(self._extend_shape(shape), self.loc)))

    def log_prob(self, value: Tensor) -> Tensor:
        return -self._standard(value).abs() - (2 * self.scale).log()

    def cdf(self, value: Tensor) -> Tensor:
        """Return the probability of not exceeding `value`."""
        z = self._standard(value)
        side = 1 - 2 * like(z, z < 0)
        return 0.5 - 0.5 * side * (-side * z).expm1()

    def icdf(self, value: Tensor) -> Tensor:
        """Undo `cdf`."""
        excess = like(self.loc, value) - 0.5
        side = 1 - 2 * like(excess, excess < 0)
        return self.loc - self.scale * side * (-2 * side * excess).log1p()

    def entropy(self) -> Tensor:
        return 1 + (2 * self.scale).log()


class Gumbel(_LocationScale):
    """The distribution of maxima, with the mode `loc`."""

    @property
    def mean(self) -> Tensor:
        return self.loc + _EULER * self.scale

    @property
    def variance(self) -> Tensor:
        return (math.pi * self.scale).square() / 6

    def rsample(self, shape: Shape = ()) -> Tensor:
        return self.loc - self.scale * (-_open_uniform(self._extend_shape(shape), self.loc).log()).log()

    def log_prob(self, value: Tensor) -> Tensor:
        z = self._standard(value)
        return -z - (-z).exp() - self.scale.log()

    def cdf(self, value: Tensor) -> Tensor:
        """Return the probability of not exceeding `value`."""
        return (-(-self._standard(value)).exp()).exp()

    def entropy(self) -> Tensor:
        return self.scale.log() + (1 + _EULER)


class StudentT(_LocationScale):
    """Student's t with `df` degrees of freedom."""

    def __init__(self, df: Any, loc: Any, scale: Any, name: str | None = None) -> None:
        self.df, loc, scale = parameters(df, loc, scale)
        if fails((self.df >= 0) & (scale >= 0), "StudentT's df and scale cannot be negative"):
            raise invalid("StudentT: df and scale cannot be negative")
        super().__init__(loc, scale, name)

    @property
    def mean(self) -> Tensor:
        return sampan.where(self.df > 1, self.loc, like(self.loc, math.nan))

    @property
    def variance(self) -> Tensor:
        finite = self.df > 2
        ratio = self.df / sampan.where(finite, self.df - 2, like(self.df, 1))
        otherwise = sampan.where(self.df > 1, like(self.df, math.inf), like(self.df, math.nan))
        return sampan.where(finite, self.scale.square() * ratio, otherwise)

    def sample(self, shape: Shape = ()) -> Tensor:
        normal = ops.gaussian(self._extend_shape(shape), self.df.dtype, 0, 1, 0)
        return self.loc + self.scale * normal * (Gamma(self.df / 2, 0.5).sample(shape) / self.df).rsqrt()

    def _log_normalizer(self) -> Tensor:
        return self.scale.log() + (math.pi * self.df).log() / 2 + (self.df / 2).lgamma() - (self.df / 2 + 0.5).lgamma()

    def log_prob(self, value: Tensor) -> Tensor:
        return -(self.df + 1) / 2 * (self._standard(value).square() / self.df).log1p() - self._log_normalizer()

    def entropy(self) -> Tensor:
        half = self.df / 2
        return self._log_normalizer() + (half + 0.5) * ((half + 0.5).digamma() - half.digamma())


class Uniform(Distribution):
    """The even distribution between `low` and `high`. The density is 0 at both ends."""

    def __init__(self, low: Any, high: Any, name: str | None = None) -> None:
        self.low, self.high = parameters(low, high)
        self.name, self.dtype = name or "Uniform", self.low.dtype
        super().__init__(self.low.shape)

    @property
    def mean(self) -> Tensor:
        return (self.low + self.high) / 2

    @property
    def variance(self) -> Tensor:
        return (self.high - self.low).square() / 12

    def sample(self, shape: Shape = (), seed: int = 0) -> Tensor:
        """Draw values. As in Paddle, they have gradients. A `seed` other than 0 gives the same ones every time."""
        return self.low + ops.uniform(self._extend_shape(shape), self.dtype, 0, 1, seed) * (self.high - self.low)

    def rsample(self, shape: Shape = ()) -> Tensor:
        return Uniform.sample(self, shape)

    def log_prob(self, value: Tensor) -> Tensor:
        value = like(self.low, value)
        return like(value, (self.low < value) & (value < self.high)).log() - self.entropy()

    def entropy(self) -> Tensor:
        return (self.high - self.low).log()


class Exponential(ExponentialFamily):
    """The time until an event that happens at `rate`."""

    def __init__(self, rate: Any) -> None:
        (self.rate,) = parameters(rate)
        self.dtype = self.rate.dtype
        super().__init__(self.rate.shape)

    @property
    def mean(self) -> Tensor:
        return self.rate.reciprocal()

    @property
    def variance(self) -> Tensor:
        return self.mean.square()

    def rsample(self, shape: Shape = ()) -> Tensor:
        return -_open_uniform(self._extend_shape(shape), self.rate).log() / self.rate

    def log_prob(self, value: Tensor) -> Tensor:
        return self.rate.log() - self.rate * like(self.rate, value)

    def cdf(self, value: Tensor) -> Tensor:
        """Return the probability of not exceeding `value`."""
        return -(-self.rate * like(self.rate, value).clip(0)).expm1()

    def icdf(self, value: Tensor) -> Tensor:
        """Undo `cdf`."""
        return -(-like(self.rate, value)).log1p() / self.rate

    def entropy(self) -> Tensor:
        return 1 - self.rate.log()

    @property
    def _natural_parameters(self) -> tuple[Tensor, ...]:
        return (-self.rate,)

    def _log_normalizer(self, *natural: Tensor) -> Tensor:
        return -(-natural[0]).log()


class Gamma(ExponentialFamily):
    """The time until `concentration` events have happened at `rate`."""

    def __init__(self, concentration: Any, rate: Any) -> None:
        self.concentration, self.rate = parameters(concentration, rate)
        self.dtype = self.rate.dtype
        super().__init__(self.rate.shape)

    @property
    def mean(self) -> Tensor:
        return self.concentration / self.rate

    @property
    def variance(self) -> Tensor:
        return self.mean / self.rate

    def rsample(self, shape: Shape = ()) -> Tensor:
        concentration = expanded(self.concentration, self._extend_shape(shape))
        draws = sampan.standard_gamma(concentration.detach())
        if sampan.is_grad_enabled() and not concentration.stop_gradient:
            draws = draws + (concentration - concentration.detach()) * _gamma_slope(concentration.detach(), draws)
        return draws / self.rate

    def log_prob(self, value: Tensor) -> Tensor:
        value = like(self.rate, value)
        normalizer = self.concentration.lgamma() - self.concentration * self.rate.log()
        return xlogy(self.concentration - 1, value) - self.rate * value - normalizer

    def entropy(self) -> Tensor:
        a = self.concentration
        return a - self.rate.log() + a.lgamma() + (1 - a) * a.digamma()

    @property
    def _natural_parameters(self) -> tuple[Tensor, ...]:
        return self.concentration - 1, -self.rate

    def _log_normalizer(self, *natural: Tensor) -> Tensor:
        concentration = natural[0] + 1
        return concentration.lgamma() - concentration * (-natural[1]).log()


def _gamma_slope(concentration: Tensor, draws: Tensor) -> Tensor:
    """Return how fast draws move with the concentration if they keep their quantiles, by a central difference."""
    a, x = concentration.astype("float64"), draws.astype("float64")
    step = 1e-4 * sampan.minimum(a, a.sqrt())
    change = (sampan.gammaincc(a + step, x) - sampan.gammaincc(a - step, x)) / (2 * step)
    return like(draws, change / Gamma(a, 1.0).prob(x))


class Chi2(Gamma):
    """The sum of the squares of `df` standard normal values."""

    def __init__(self, df: Any) -> None:
        (self.df,) = parameters(df)
        if fails(self.df > 0, "Chi2's df must be positive"):
            raise invalid("Chi2: df must be positive")
        super().__init__(self.df / 2, 0.5)


class Beta(ExponentialFamily):
    """The distribution between 0 and 1 with a density in proportion to `x ** (alpha - 1) * (1 - x) ** (beta - 1)`."""

    def __init__(self, alpha: Any, beta: Any) -> None:
        self.alpha, self.beta = parameters(alpha, beta)
        super().__init__(self.alpha.shape)

    @property
    def _dirichlet(self) -> Dirichlet:
        return Dirichlet(ops.stack([self.alpha, self.beta], -1))

    @property
    def mean(self) -> Tensor:
        return self._dirichlet.mean[..., 0].clone()

    @property
    def variance(self) -> Tensor:
        return self._dirichlet.variance[..., 0].clone()

    def sample(self, shape: Shape = ()) -> Tensor:
        return self._dirichlet.sample(shape)[..., 0].clone()

    def log_prob(self, value: Tensor) -> Tensor:
        value = like(self.alpha, value)
        return self._dirichlet.log_prob(ops.stack([value, 1 - value], -1))

    def entropy(self) -> Tensor:
        return self._dirichlet.entropy()

    @property
    def _natural_parameters(self) -> tuple[Tensor, ...]:
        return self.alpha, self.beta

    def _log_normalizer(self, *natural: Tensor) -> Tensor:
        return log_beta(ops.stack(natural, -1))


class ContinuousBernoulli(Distribution):
    """The distribution between 0 and 1 with a density in proportion to `probs ** x * (1 - probs) ** (1 - x)`.

    The formulas are 0 / 0 at one half, so between the two `lims` series take their place.
    """

    probs: Any

    def __init__(self, probs: Any, lims: tuple[float, float] = (0.499, 0.501)) -> None:
        self.probs = inside_unit(*parameters([probs] if isinstance(probs, (int, float)) else probs))
        self.lims, self.dtype = like(self.probs, lims), self.probs.dtype
        super().__init__(self.probs.shape)

    @property
    def _logits(self) -> Tensor:
        return self._probs_to_logits(self.probs, True)

    def _either(self, exact: Any, series: Any) -> Tensor:
        """Apply one of two functions to the logits. `exact` cancels digits, so it works in float64."""
        far = (self.probs <= self.lims[0]) | (self.probs > self.lims[1])
        logits = self._probs_to_logits(self.probs.astype("float64"), True)
        return like(self.probs, sampan.where(far, exact(sampan.where(far, logits, like(logits, 1))), series(logits)))

    @property
    def mean(self) -> Tensor:
        return self._either(lambda t: -1 / (-t).expm1() - 1 / t, lambda t: 0.5 + t / 12 - t**3 / 720)

    @property
    def variance(self) -> Tensor:
        return self._either(lambda t: t**-2 - (2 * (t / 2).sinh()) ** -2, lambda t: 1 / 12 - t**2 / 240 + t**4 / 6048)

    def _log_normalizer(self) -> Tensor:
        return self._either(lambda t: (t.expm1() / t).log(), lambda t: t / 2 + t**2 / 24 - t**4 / 2880)

    def rsample(self, shape: Shape = ()) -> Tensor:
        return self.icdf(_open_uniform(self._extend_shape(shape), self.probs))

    def log_prob(self, value: Tensor) -> Tensor:
        return like(self.probs, value) * self._logits - self._log_normalizer()

    def cdf(self, value: Tensor) -> Tensor:
        """Return the probability of not exceeding `value`."""
        x = like(self.probs, value).clip(0, 1).astype("float64")
        return self._either(lambda t: (x * t).expm1() / t.expm1(), lambda t: x + t * x * (x - 1) / 2)

    def icdf(self, value: Tensor) -> Tensor:
        """Undo `cdf`."""
        u = like(self.probs, value).astype("float64")
        return self._either(lambda t: (u * t.expm1()).log1p() / t, lambda t: u - t * u * (u - 1) / 2)

    def entropy(self) -> Tensor:
        return -self.log_prob(self.mean)
