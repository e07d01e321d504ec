"""The bases of distributions, and the distributions that are made from others."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import sampan
from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan.distribution._common import Shape, check, sum_last
from sampan.distribution.transform import ChainTransform, Transform
from sampan.tensor._arguments import integers


class Distribution:
    """A batch of distributions. A sample has the shape `shape + batch_shape + event_shape`."""

    def __init__(self, batch_shape: Shape = (), event_shape: Shape = ()) -> None:
        self._batch_shape, self._event_shape = tuple(batch_shape), tuple(event_shape)

    @property
    def batch_shape(self) -> tuple[int, ...]:
        """The shape of the batch."""
        return self._batch_shape

    @property
    def event_shape(self) -> tuple[int, ...]:
        """The shape of one value."""
        return self._event_shape

    def _lacks(self, what: str) -> Exception:
        return NotImplementedError(f"{type(self).__name__} has no {what}")

    @property
    def mean(self) -> Tensor:
        """The mean."""
        raise self._lacks("mean")

    @property
    def variance(self) -> Tensor:
        """The variance."""
        raise self._lacks("variance")

    @property
    def stddev(self) -> Tensor:
        """The standard deviation."""
        return self.variance.sqrt()

    def sample(self, shape: Shape = ()) -> Tensor:
        """Draw values."""
        with sampan.no_grad():
            return self.rsample(shape)

    def rsample(self, shape: Shape = ()) -> Tensor:
        """Draw values that have gradients by the parameters."""
        raise self._lacks("rsample")

    def entropy(self) -> Tensor:
        """Return the entropy, in nats."""
        raise self._lacks("entropy")

    def kl_divergence(self, other: Distribution) -> Tensor:
        """Return the Kullback-Leibler divergence of this distribution from `other`."""
        return sampan.distribution.kl_divergence(self, other)

    def log_prob(self, value: Tensor) -> Tensor:
        """Return the logarithm of the density, or of the mass, at `value`."""
        raise self._lacks("log_prob")

    def prob(self, value: Tensor) -> Tensor:
        """Return the density, or the mass, at `value`."""
        return self.log_prob(value).exp()

    def probs(self, value: Tensor) -> Tensor:
        """Do `prob`."""
        return self.prob(value)

    def _extend_shape(self, sample_shape: Shape) -> tuple[int, ...]:
        check(self, "shape", sample_shape, Iterable)
        return (*integers(list(sample_shape)), *self._batch_shape, *self._event_shape)

    def _probs_to_logits(self, probs: Tensor, is_binary: bool = False) -> Tensor:
        return probs.log() - (-probs).log1p() if is_binary else probs.log()

    def _logits_to_probs(self, logits: Tensor, is_binary: bool = False) -> Tensor:
        return logits.sigmoid() if is_binary else ops.softmax(logits, -1)


class ExponentialFamily(Distribution):
    """A distribution whose entropy and divergences follow from `_natural_parameters` and `_log_normalizer`."""

    @property
    def _natural_parameters(self) -> tuple[Tensor, ...]:
        raise self._lacks("_natural_parameters")

    def _log_normalizer(self, *natural: Tensor) -> Tensor:
        raise self._lacks("_log_normalizer")

    @property
    def _mean_carrier_measure(self) -> Any:
        raise self._lacks("_mean_carrier_measure")

    def _tangent(self, at: Sequence[Tensor | float]) -> Tensor:
        """Follow the tangent of the log normalizer from this distribution to other natural parameters."""
        with sampan.enable_grad():
            own = [x.detach().requires_grad_() if x.stop_gradient else x.clone() for x in self._natural_parameters]
            height = self._log_normalizer(*own)
            slopes = sampan.grad(height.sum(), own, create_graph=True)
        for start, end, slope in zip(own, at, slopes, strict=True):
            height = height + sum_last((end - start) * slope, len(self.event_shape))
        return height

    def entropy(self) -> Tensor:
        """Return the entropy, in nats."""
        return self._tangent([0.0] * len(self._natural_parameters)) - self._mean_carrier_measure


class Independent(Distribution):
    """`base`, with the last `reinterpreted_batch_rank` axes of its batch taken as part of each value."""

    def __init__(self, base: Distribution, reinterpreted_batch_rank: int) -> None:
        check(self, "base", base, Distribution)
        batch, rank = base.batch_shape, reinterpreted_batch_rank
        if not 0 < rank <= len(batch):
            raise invalid(f"Independent: cannot take {rank} axes from the batch shape {batch}")
        super().__init__(batch[:-rank], (*batch[-rank:], *base.event_shape))
        self._base, self._reinterpreted_batch_rank = base, rank

    @property
    def mean(self) -> Tensor:
        """The mean."""
        return self._base.mean

    @property
    def variance(self) -> Tensor:
        """The variance."""
        return self._base.variance

    def sample(self, shape: Shape = ()) -> Tensor:
        """Draw values."""
        return self._base.sample(shape)

    def rsample(self, shape: Shape = ()) -> Tensor:
        """Draw values that have gradients by the parameters."""
        return self._base.rsample(shape)

    def log_prob(self, value: Tensor) -> Tensor:
        """Return the logarithm of the joint density."""
        return sum_last(self._base.log_prob(value), self._reinterpreted_batch_rank)

    def entropy(self) -> Tensor:
        """Return the joint entropy."""
        return sum_last(self._base.entropy(), self._reinterpreted_batch_rank)


class TransformedDistribution(Distribution):
    """The values of `base`, passed through each of `transforms` in turn."""

    def __init__(self, base: Distribution, transforms: Sequence[Transform]) -> None:
        check(self, "base", base, Distribution)
        self._base, self._transforms, self._chain = base, transforms, ChainTransform(transforms)
        shape, needed = base.batch_shape + base.event_shape, self._chain._domain.event_rank
        if len(shape) < needed:
            raise invalid(f"TransformedDistribution: the transforms need {needed} axes, but the base has shape {shape}")
        shape = tuple(self._chain.forward_shape(shape))
        batch = len(shape) - self._chain._codomain.event_rank - max(len(base.event_shape) - needed, 0)
        super().__init__(shape[:batch], shape[batch:])

    def sample(self, shape: Shape = ()) -> Tensor:
        """Draw values."""
        return self._chain.forward(self._base.sample(shape))

    def rsample(self, shape: Shape = ()) -> Tensor:
        """Draw values that have gradients by the parameters."""
        return self._chain.forward(self._base.rsample(shape))

    def log_prob(self, value: Tensor) -> Tensor:
        """Return the logarithm of the density at `value`."""
        stretch: Any = 0.0
        rank = len(self.event_shape)
        for transform in reversed(self._transforms):
            value = transform.inverse(value)
            rank += transform._domain.event_rank - transform._codomain.event_rank
            stretch = stretch + transform._summed_log_det(value, rank)
        return sum_last(self._base.log_prob(value), rank - len(self._base.event_shape)) - stretch
