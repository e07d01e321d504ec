"""Distributions of whole numbers. `Distribution` explains the methods."""

from __future__ import annotations

import math
from typing import Any

import sampan
from sampan._C import Tensor, ops
from sampan._errors import describe, invalid
from sampan._tracing import to_float
from sampan.distribution._common import Shape, check, expanded, inside_unit, like, parameters, xlogy
from sampan.distribution._continuous import _open_uniform
from sampan.distribution.distribution import Distribution, ExponentialFamily


def _coin_entropy(probs: Tensor) -> Tensor:
    return -xlogy(probs, probs) - xlogy(1 - probs, 1 - probs)


def _counts(last: float, model: Tensor) -> Tensor:
    """Return the numbers from 0 to `last`, along a new axis in front of those of `model`."""
    return ops.reshape(ops.arange(0, math.floor(last) + 1, 1, model.dtype), [-1, *[1] * model.ndim])


def _expectation(log_mass: Tensor, values: Tensor) -> Tensor:
    """Average along the first axis. What is impossible adds nothing, even if its value is infinite."""
    return (log_mass.exp() * sampan.where(log_mass == -math.inf, like(values, 0), values)).sum(0)


class Bernoulli(ExponentialFamily):
    """1 with the probability `probs`, and otherwise 0."""

    probs: Any

    def __init__(self, probs: Any, name: str | None = None) -> None:
        self.probs = inside_unit(*parameters(probs))
        self.logits = self._probs_to_logits(self.probs, True)
        self.name, self.dtype = name or "Bernoulli", self.probs.dtype
        super().__init__(self.probs.shape)

    @property
    def mean(self) -> Tensor:
        return self.probs

    @property
    def variance(self) -> Tensor:
        return self.probs * (1 - self.probs)

    def sample(self, shape: Shape = ()) -> Tensor:
        return ops.bernoulli(expanded(self.probs.detach(), self._extend_shape(shape)))

    def rsample(self, shape: Shape = (), temperature: float = 1.0) -> Tensor:
        """Draw logits, whose sigmoids come closer to draws of 0 and 1 as `temperature` falls."""
        noise = self._probs_to_logits(_open_uniform(self._extend_shape(shape), self.probs), True)
        return (self.logits + noise) / temperature

    def log_prob(self, value: Tensor) -> Tensor:
        value = like(self.probs, value)
        return value * self.probs.log() + (1 - value) * (-self.probs).log1p()

    def cdf(self, value: Tensor) -> Tensor:
        """Return the probability of not exceeding `value`."""
        value = like(self.probs, value)
        return like(value, value >= 0) - self.probs * like(value, (value >= 0) & (value < 1))

    def entropy(self) -> Tensor:
        return -self.log_prob(self.probs)


class Geometric(Distribution):
    """The number of failures before the first success, which has the probability `probs`."""

    probs: Any

    def __init__(self, probs: Any) -> None:
        (self.probs,) = parameters(probs)
        super().__init__(self.probs.shape)

    @property
    def mean(self) -> Tensor:
        return 1 / self.probs - 1

    @property
    def variance(self) -> Tensor:
        return self.mean / self.probs

    def rsample(self, shape: Shape = ()) -> Tensor:
        return (_open_uniform(self._extend_shape(shape), self.probs).log() / (-self.probs).log1p()).floor()

    def _count(self, k: int | Tensor) -> Tensor:
        if isinstance(k, float):
            raise invalid(f"Geometric: k must be an integer or a Tensor, not {describe(k)}", TypeError)
        return like(self.probs, k)

    def log_prob(self, value: int | Tensor) -> Tensor:
        return xlogy(self._count(value), 1 - self.probs) + self.probs.log()

    def log_pmf(self, k: int | Tensor) -> Tensor:
        """Return the logarithm of the probability of `k` failures."""
        return self.log_prob(k)

    def pmf(self, k: int | Tensor) -> Tensor:
        """Return the probability of `k` failures."""
        return self.log_prob(k).exp()

    def cdf(self, k: int | Tensor) -> Tensor:
        """Return the probability of at most `k` failures."""
        return 1 - (1 - self.probs) ** (self._count(k) + 1)

    def entropy(self) -> Tensor:
        return _coin_entropy(self.probs) / self.probs


class Binomial(Distribution):
    """The number of successes in `total_count` trials, each with the probability `probs`."""

    probs: Any

    def __init__(self, total_count: Any, probs: Any) -> None:
        self.total_count, self.probs = parameters(total_count, probs)
        self.dtype = self.probs.dtype
        super().__init__(self.probs.shape)

    @property
    def mean(self) -> Tensor:
        return self.total_count * self.probs

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 - self.probs)

    def sample(self, shape: Shape = ()) -> Tensor:
        shape = self._extend_shape(shape)
        return like(self.probs, sampan.binomial(expanded(self.total_count, shape), self.probs.detach()))

    def log_prob(self, value: Tensor) -> Tensor:
        successes = like(self.probs, value)
        possible = (successes >= 0) & (successes <= self.total_count)
        successes = successes * like(successes, possible)
        failures = self.total_count - successes
        ways = (self.total_count + 1).lgamma() - (successes + 1).lgamma() - (failures + 1).lgamma()
        return ways + xlogy(successes, self.probs) + xlogy(failures, 1 - self.probs) + like(ways, possible).log()

    def _enumerate_support(self) -> Tensor:
        return _counts(to_float(self.total_count.max()), self.probs)

    def entropy(self) -> Tensor:
        log_mass = self.log_prob(self._enumerate_support())
        return -_expectation(log_mass, log_mass)


class Poisson(Distribution):
    """The number of independent events in a time in which `rate` are expected."""

    def __init__(self, rate: Any) -> None:
        (self.rate,) = parameters([rate] if isinstance(rate, (int, float)) else rate)
        self.dtype = self.rate.dtype
        super().__init__(self.rate.shape)

    @property
    def mean(self) -> Tensor:
        return self.rate

    @property
    def variance(self) -> Tensor:
        return self.rate

    def sample(self, shape: Shape = ()) -> Tensor:
        return sampan.poisson(expanded(self.rate.detach(), self._extend_shape(shape)))

    def log_prob(self, value: Tensor) -> Tensor:
        value = like(self.rate, value)
        return xlogy(value, self.rate) - self.rate - (value + 1).lgamma()

    def entropy(self) -> Tensor:
        # There is no closed form, and nothing is left to add 30 deviations above the mean.
        most = to_float(self.rate.max().clip(1))
        log_mass = self.log_prob(_counts(most + 30 * most**0.5, self.rate))
        return -_expectation(log_mass, log_mass)


class Categorical(Distribution):
    """A position along the last axis of `logits`.

    As in Paddle, `sample`, `entropy` and `kl_divergence` take their softmax, but `probs` and `log_prob` take them
    as weights and divide by their sum.
    """

    def __init__(self, logits: Any, name: str | None = None) -> None:
        (self.logits,) = parameters(logits)
        if self.logits.ndim == 0:
            raise invalid("Categorical: the logits need an axis of categories, but are 0-D")
        self.name, self.dtype = name or "Categorical", self.logits.dtype
        super().__init__(self.logits.shape[:-1])

    @property
    def _prob(self) -> Tensor:
        return self.logits / self.logits.sum(-1, keepdim=True)

    def sample(self, shape: Shape = ()) -> Tensor:
        whole = self._extend_shape(shape)
        if any((length == 0) is True for length in whole):
            return sampan.zeros(whole, "int64")
        rows = ops.reshape(ops.softmax(self.logits.detach(), -1), [-1, self.logits.shape[-1]])
        return ops.reshape(ops.multinomial(rows, math.prod(whole) // rows.shape[0], True).t(), whole)

    def probs(self, value: Tensor) -> Tensor:
        """Return the probabilities of the categories along the last axis of `value`, for each distribution."""
        check(self, "value", value, Tensor)
        if not self.batch_shape:
            return ops.index_get(self._prob, [value], 0)
        if value.ndim == 1:
            value = ops.reshape(value, [*[1] * len(self.batch_shape), -1])
        return sampan.take_along_axis(self._prob, value, -1)

    def log_prob(self, value: Tensor) -> Tensor:
        return self.probs(value).log()

    def entropy(self) -> Tensor:
        log_mass = ops.log_softmax(self.logits, -1).moveaxis(-1, 0)
        return -_expectation(log_mass, log_mass)


class Multinomial(Distribution):
    """How often each category comes up in `total_count` draws, with the weights `probs`."""

    probs: Any

    def __init__(self, total_count: int, probs: Tensor) -> None:
        if not isinstance(total_count, int) or total_count < 1:
            raise invalid(f"Multinomial: total_count must be a positive integer, not {describe(total_count)}")
        (weights,) = parameters(probs)
        if weights.ndim == 0:
            raise invalid("Multinomial: probs needs an axis of categories, but is 0-D")
        self.total_count, self.probs = total_count, weights / weights.sum(-1, keepdim=True)
        super().__init__(weights.shape[:-1], weights.shape[-1:])

    @property
    def mean(self) -> Tensor:
        return self.total_count * self.probs

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 - self.probs)

    def sample(self, shape: Shape = ()) -> Tensor:
        counts = ops.full(self._extend_shape(shape), 0, self.probs.dtype)
        draws = Categorical(self.probs.log()).sample([self.total_count, *shape]).moveaxis(0, -1)
        return ops.put_along_axis(counts, ops.full(draws.shape, 1, counts.dtype), draws, counts.ndim - 1, "add")

    def log_prob(self, value: Tensor) -> Tensor:
        value = like(self.probs, value)
        return (value.sum(-1) + 1).lgamma() + (xlogy(value, self.probs) - (value + 1).lgamma()).sum(-1)

    def entropy(self) -> Tensor:
        counts = _counts(self.total_count, self.probs)
        factorials = _expectation(Binomial(self.total_count, self.probs).log_prob(counts), (counts + 1).lgamma())
        return (factorials - xlogy(self.mean, self.probs)).sum(-1) - math.lgamma(self.total_count + 1)
