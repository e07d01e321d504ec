"""Probability distributions."""

import math

import paddle
import paddle.nn.functional as F

from .marks import rule

RULES = {
    "layers.Normal(loc, scale)": "paddle.distribution.Normal(loc, scale)",
    "layers.Uniform(low, high)": "paddle.distribution.Uniform(low, high)",
}


@rule("layers.Categorical")
class Categorical:
    """A distribution over the last axis of `logits`. Its measures keep that axis, with length 1."""

    def __init__(self, logits):
        self.logits = paddle.assign(logits).astype("float32")

    def entropy(self):
        """Return the entropy."""
        logs = F.log_softmax(self.logits)
        return -paddle.sum(paddle.exp(logs) * logs, axis=-1, keepdim=True)

    def kl_divergence(self, other):
        """Return the KL divergence from another such distribution."""
        logs = F.log_softmax(self.logits)
        return paddle.sum(paddle.exp(logs) * (logs - F.log_softmax(other.logits)), axis=-1, keepdim=True)


@rule("layers.MultivariateNormalDiag")
class MultivariateNormalDiag:
    """A normal distribution whose covariance is the diagonal matrix `scale`."""

    def __init__(self, loc, scale):
        self.loc, self.scale = paddle.assign(loc).astype("float32"), paddle.assign(scale).astype("float32")

    def entropy(self):
        """Return the entropy."""
        terms = 1 + math.log(2 * math.pi) + paddle.log(paddle.diagonal(self.scale))
        return 0.5 * paddle.sum(terms, keepdim=True)

    def kl_divergence(self, other):
        """Return the KL divergence from another such distribution."""
        ours, theirs = paddle.diagonal(self.scale), paddle.diagonal(other.scale)
        terms = (ours + paddle.square(other.loc - self.loc)) / theirs - 1 + paddle.log(theirs / ours)
        return 0.5 * paddle.sum(terms, keepdim=True)
