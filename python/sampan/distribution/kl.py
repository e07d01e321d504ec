"""Kullback-Leibler divergences."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import sampan
from sampan._C import Tensor, ops
from sampan._errors import describe, invalid
from sampan.distribution._common import like, log_beta, xlogy
from sampan.distribution._continuous import (
    Beta,
    Cauchy,
    ContinuousBernoulli,
    Exponential,
    Gamma,
    Laplace,
    LogNormal,
    Normal,
    Uniform,
)
from sampan.distribution._discrete import Bernoulli, Binomial, Categorical, Geometric, Poisson, _expectation
from sampan.distribution._multivariate import Dirichlet, MultivariateNormal
from sampan.distribution.distribution import Distribution, ExponentialFamily
from sampan.tensor._define import F

_REGISTER_TABLE: dict[tuple[type, type], Callable[[Any, Any], Tensor]] = {}


class _NoFormula(NotImplementedError, TypeError):
    """Paddle raises the one from the function, and the other from some methods."""

    def __init__(self, p: object, q: object) -> None:
        super().__init__(f"kl_divergence: no formula is registered for {type(p).__name__} and {type(q).__name__}")


def register_kl(cls_p: type[Distribution], cls_q: type[Distribution]) -> Callable[[F], F]:
    """Return a decorator that makes a function the divergence for two classes and their subclasses."""
    for given in (cls_p, cls_q):
        if not issubclass(given, Distribution):
            raise invalid(f"register_kl: takes subclasses of Distribution, not {describe(given)}", TypeError)

    def register(formula: F) -> F:
        _REGISTER_TABLE[cls_p, cls_q] = formula
        return formula

    return register


def kl_divergence(p: Distribution, q: Distribution) -> Tensor:
    """Return the mean of `log(p / q)` under `p`, by the formula that is registered for their nearest classes."""
    for first in type(p).__mro__:
        for second in type(q).__mro__:
            if formula := _REGISTER_TABLE.get((first, second)):
                return formula(p, q)
    raise _NoFormula(p, q)


def _between(kind: type[Distribution]) -> Callable[[F], F]:
    return register_kl(kind, kind)


@_between(ExponentialFamily)
def _kl_expfamily_expfamily(p: ExponentialFamily, q: ExponentialFamily) -> Tensor:
    if type(p) is not type(q):
        raise _NoFormula(p, q)
    return q._log_normalizer(*q._natural_parameters) - p._tangent(q._natural_parameters)


@_between(Bernoulli)
@_between(ContinuousBernoulli)
@_between(Exponential)
def _linear(p: Distribution, q: Distribution) -> Tensor:
    """Where `log_prob` is linear in the value, its mean is its value at the mean."""
    return p.log_prob(p.mean) - q.log_prob(p.mean)


@_between(Geometric)
def _geometric(p: Geometric, q: Geometric) -> Tensor:
    return -p.entropy() - q.log_prob(p.mean)


@_between(Normal)
def _normal(p: Normal, q: Normal) -> Tensor:
    ratio, shift = (p.scale / q.scale).square(), q._standard(p.loc)
    if shift.is_complex():
        return ratio + shift.conj() * shift - 1 - ratio.log()
    return (ratio + shift.square() - 1 - ratio.log()) / 2


@_between(LogNormal)
def _log_normal(p: LogNormal, q: LogNormal) -> Tensor:
    return kl_divergence(p._base, q._base)


@_between(Cauchy)
def _cauchy(p: Cauchy, q: Cauchy) -> Tensor:
    return (((p.scale + q.scale).square() + (p.loc - q.loc).square()) / (4 * p.scale * q.scale)).log()


@_between(Laplace)
def _laplace(p: Laplace, q: Laplace) -> Tensor:
    distance = (p.loc - q.loc).abs()
    return (p.scale * (-distance / p.scale).exp() + distance) / q.scale + (q.scale / p.scale).log() - 1


@_between(Uniform)
def _uniform(p: Uniform, q: Uniform) -> Tensor:
    return sampan.where((q.low <= p.low) & (p.high <= q.high), q.entropy() - p.entropy(), like(p.low, math.inf))


@_between(Gamma)
def _gamma(p: Gamma, q: Gamma) -> Tensor:
    a, b = p.concentration, q.concentration
    return b * (p.rate / q.rate).log() + b.lgamma() - a.lgamma() + (a - b) * a.digamma() + (q.rate - p.rate) * p.mean


@_between(Dirichlet)
def _dirichlet(p: Dirichlet, q: Dirichlet) -> Tensor:
    a, b = p.concentration, q.concentration
    return log_beta(b) - log_beta(a) + ((a - b) * p._mean_log()).sum(-1)


@_between(Beta)
def _beta(p: Beta, q: Beta) -> Tensor:
    return _dirichlet(p._dirichlet, q._dirichlet)


@_between(MultivariateNormal)
def _multivariate_normal(p: MultivariateNormal, q: MultivariateNormal) -> Tensor:
    squares = q._whitened_squares(p._unbroadcasted_scale_tril) + q._whitened_squares((p.loc - q.loc).unsqueeze(-1))
    return q._half_log_det() - p._half_log_det() + (squares - p.event_shape[0]) / 2


@_between(Poisson)
def _poisson(p: Poisson, q: Poisson) -> Tensor:
    return xlogy(p.rate, p.rate) - xlogy(p.rate, q.rate) - p.rate + q.rate


@_between(Binomial)
def _binomial(p: Binomial, q: Binomial) -> Tensor:
    counts = ops.reshape(p._enumerate_support(), [-1, *[1] * max(p.probs.ndim, q.probs.ndim)])
    log_mass = p.log_prob(counts)
    return _expectation(log_mass, log_mass - q.log_prob(counts))


@_between(Categorical)
def _categorical(p: Categorical, q: Categorical) -> Tensor:
    own, other = sampan.broadcast_tensors([ops.log_softmax(p.logits, -1), ops.log_softmax(q.logits, -1)])
    # Paddle keeps the axis of the categories.
    return _expectation(own.moveaxis(-1, 0), (own - other).moveaxis(-1, 0)).unsqueeze(-1)
