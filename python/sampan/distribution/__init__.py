"""Probability distributions, transforms of them, and divergences between them."""

from sampan._compat import attributes_of as _attributes_of
from sampan.distribution import constraint, kl, transform, variable
from sampan.distribution._continuous import (
    Beta,
    Cauchy,
    Chi2,
    ContinuousBernoulli,
    Exponential,
    Gamma,
    Gumbel,
    Laplace,
    LogNormal,
    Normal,
    StudentT,
    Uniform,
)
from sampan.distribution._discrete import Bernoulli, Binomial, Categorical, Geometric, Multinomial, Poisson
from sampan.distribution._multivariate import Dirichlet, LKJCholesky, MultivariateNormal
from sampan.distribution.distribution import Distribution, ExponentialFamily, Independent, TransformedDistribution
from sampan.distribution.kl import kl_divergence, register_kl
from sampan.distribution.transform import *

__getattr__ = _attributes_of(__name__)
