"""Distances and similarities, as layers. The functions of the same names explain the options."""

from __future__ import annotations

from sampan._C import Tensor
from sampan.nn import functional as F
from sampan.nn.layer._family import synonym
from sampan.nn.layer.layers import Layer, _settings
from sampan.tensor._define import aliases

__all__ = ["CosineSimilarity", "PairwiseDistance"]


class CosineSimilarity(Layer):
    """The cosine of the angle between vectors."""

    dim = synonym("_axis")

    @aliases(axis="dim")
    def __init__(self, axis: int = 1, eps: float = 1e-08) -> None:
        super().__init__()
        self._axis, self._eps = axis, eps

    def forward(self, x1: Tensor, x2: Tensor) -> Tensor:
        """Return the cosines."""
        return F.cosine_similarity(x1, x2, self._axis, self._eps)

    def extra_repr(self) -> str:
        """Show the options."""
        return f"axis={self._axis}, eps={self._eps}"


class PairwiseDistance(Layer):
    """The `p`-norm of the difference between vectors."""

    eps, norm = synonym("epsilon"), synonym("p")

    @aliases(epsilon="eps")
    def __init__(self, p: float = 2.0, epsilon: float = 1e-06, keepdim: bool = False, name: str | None = None) -> None:
        super().__init__()
        self.p, self.epsilon, self.keepdim, self.name = p, epsilon, keepdim, name

    @aliases(x="x1", y="x2")
    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        """Return the distances."""
        return F.pairwise_distance(x, y, self.p, self.epsilon, self.keepdim)

    def extra_repr(self) -> str:
        """Show `p`, and the options that differ from their defaults."""
        epsilon = f", epsilon={self.epsilon}" if self.epsilon != 1e-06 else ""
        keepdim = f", keepdim={self.keepdim}" if self.keepdim else ""
        return _settings(f"p={self.p}{epsilon}{keepdim}", name=self.name)
