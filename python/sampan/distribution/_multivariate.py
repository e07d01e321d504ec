"""Distributions of vectors and matrices. `Distribution` explains the methods."""

from __future__ import annotations

import math
from typing import Any

import sampan
from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan._tracing import fails
from sampan.distribution._common import Shape, check, expanded, joint_shape, like, log_beta, parameters, xlogy
from sampan.distribution.distribution import Distribution, ExponentialFamily


class Dirichlet(ExponentialFamily):
    """A distribution of vectors of probabilities, whose mean is in proportion to the last axis of `concentration`."""

    def __init__(self, concentration: Tensor) -> None:
        (self.concentration,) = parameters(concentration)
        shape = self.concentration.shape
        if not shape or 0 in shape:
            raise invalid(f"Dirichlet: the concentration needs an axis and elements, but has shape {list(shape)}")
        super().__init__(shape[:-1], shape[-1:])

    @property
    def mean(self) -> Tensor:
        return self.concentration / self.concentration.sum(-1, keepdim=True)

    @property
    def variance(self) -> Tensor:
        total = self.concentration.sum(-1, keepdim=True)
        return self.concentration * (total - self.concentration) / (total.square() * (total + 1))

    def sample(self, shape: Shape = ()) -> Tensor:
        draws = sampan.standard_gamma(expanded(self.concentration.detach(), self._extend_shape(shape)))
        return draws / draws.sum(-1, keepdim=True)

    def _mean_log(self) -> Tensor:
        return self.concentration.digamma() - self.concentration.sum(-1, keepdim=True).digamma()

    def log_prob(self, value: Tensor) -> Tensor:
        return xlogy(self.concentration - 1, like(self.concentration, value)).sum(-1) - log_beta(self.concentration)

    def entropy(self) -> Tensor:
        return log_beta(self.concentration) - ((self.concentration - 1) * self._mean_log()).sum(-1)

    @property
    def _natural_parameters(self) -> tuple[Tensor, ...]:
        return (self.concentration,)

    def _log_normalizer(self, *natural: Tensor) -> Tensor:
        return log_beta(natural[0])


class MultivariateNormal(Distribution):
    """A Gaussian of vectors. Give its covariance, or the inverse of that, or its lower Cholesky factor."""

    def __init__(
        self,
        loc: Any,
        covariance_matrix: Tensor | None = None,
        precision_matrix: Tensor | None = None,
        scale_tril: Tensor | None = None,
    ) -> None:
        options = covariance_matrix, precision_matrix, scale_tril
        if len(given := [matrix for matrix in options if matrix is not None]) != 1:
            raise invalid("MultivariateNormal: give exactly one of covariance_matrix, precision_matrix and scale_tril")
        (loc,) = parameters(loc)
        loc, matrix = loc if loc.ndim else loc[None], like(loc, given[0])
        size = loc.shape[-1]
        if matrix.shape[-2:] != [size, size]:
            raise invalid(f"MultivariateNormal: loc has length {size}, but the matrix has shape {list(matrix.shape)}")
        super().__init__(joint_shape(loc.shape[:-1], matrix.shape[:-2]), [size])
        self.loc, self.dtype = expanded(loc, self._extend_shape(())), loc.dtype
        self.covariance_matrix, self.precision_matrix, self.scale_tril = (
            None if option is None else expanded(matrix, [*self.batch_shape, size, size]) for option in options
        )
        if scale_tril is None:
            matrix = sampan.linalg.cholesky(matrix if precision_matrix is None else sampan.linalg.inv(matrix))
        self._unbroadcasted_scale_tril = matrix

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        return expanded(self._unbroadcasted_scale_tril.square().sum(-1), self.loc.shape)

    def rsample(self, shape: Shape = ()) -> Tensor:
        noise = ops.gaussian([*self._extend_shape(shape), 1], self.dtype, 0, 1, 0)
        return self.loc + (self._unbroadcasted_scale_tril @ noise).squeeze(-1)

    def _half_log_det(self) -> Tensor:
        return ops.diagonal(self._unbroadcasted_scale_tril, 0, -2, -1).log().sum(-1)

    def _whitened_squares(self, columns: Tensor) -> Tensor:
        """Return the sum of the squared Mahalanobis lengths of a matrix's columns."""
        return sampan.linalg.triangular_solve(self._unbroadcasted_scale_tril, columns, False).square().sum([-2, -1])

    def log_prob(self, value: Tensor) -> Tensor:
        squares = self._whitened_squares((like(self.loc, value) - self.loc).unsqueeze(-1))
        return -(squares + self.event_shape[0] * math.log(2 * math.pi)) / 2 - self._half_log_det()

    def entropy(self) -> Tensor:
        entropy = self._half_log_det() + self.event_shape[0] * math.log(2 * math.pi * math.e) / 2
        return expanded(entropy, self.batch_shape)


class LKJCholesky(Distribution):
    """Lower Cholesky factors of correlation matrices, whose density is in proportion to `det ** (concentration - 1)`.

    Both methods of sampling, `onion` and `cvine`, are from Lewandowski, Kurowicka and Joe (2009).
    """

    def __init__(self, dim: int = 2, concentration: Any = 1.0, sample_method: str = "onion") -> None:
        check(self, "dim", dim, int)
        (self.concentration,) = parameters(concentration)
        if dim < 2 or fails(self.concentration > 0, "LKJCholesky's concentration must be positive"):
            raise invalid(f"LKJCholesky: dim must be 2 or more, and is {dim}; the concentration must be positive")
        if sample_method not in ("onion", "cvine"):
            raise invalid(f"LKJCholesky: sample_method must be 'onion' or 'cvine', not {sample_method!r}")
        self.dim, self.sample_method, self.dtype = dim, sample_method, self.concentration.dtype
        super().__init__(self.concentration.shape, (dim, dim))

    def _beta(self, alpha: Tensor, beta: Tensor, shape: Shape) -> Tensor:
        return Dirichlet(ops.stack(parameters(alpha, beta), -1)).sample(shape)[..., 0]

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        shape = self._extend_shape(sample_shape)
        halves = ops.arange(0, self.dim - 1, 1, self.dtype) / 2
        marginals = self.concentration.detach().unsqueeze(-1) + (self.dim - 2) / 2 - halves
        below = ops.full(shape, 0, self.dtype)
        if self.sample_method == "onion":
            # Each row is a direction at random, with a length at random.
            lengths = self._beta(halves + 0.5, marginals, sample_shape).sqrt().unsqueeze(-1)
            directions = ops.gaussian(shape, self.dtype, 0, 1, 0).tril(-1)[..., 1:, :]
            below[..., 1:, :] = lengths * directions / directions.norm(2, -1, True)
        else:
            # Each element takes a share at random of what its row has left.
            rows, columns = sampan.tril_indices(self.dim, self.dim, -1)
            shapes = marginals[..., columns]
            below[..., rows, columns] = 2 * self._beta(shapes, shapes, sample_shape) - 1
            below[..., 1:] = below[..., 1:] * (1 - below[..., :-1].square()).sqrt().cumprod(-1)
        return below + sampan.diag_embed((1 - below.square().sum(-1)).clip(sampan.finfo(self.dtype).tiny).sqrt())

    def log_prob(self, value: Tensor) -> Tensor:
        rank = self.dim - 1
        steps, concentration = ops.arange(0, rank, 1, self.dtype), self.concentration.unsqueeze(-1)
        diagonal = ops.diagonal(like(concentration, value), 0, -2, -1)[..., 1:]
        alpha = concentration + rank / 2
        normalizer = (alpha - (steps + 1) / 2).lgamma() - alpha.lgamma() + (steps + 1) * math.log(math.pi) / 2
        return ((2 * concentration + rank - 3 - steps) * diagonal.log() - normalizer).sum(-1)
