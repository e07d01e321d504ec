"""Distances and similarities between vectors."""

from __future__ import annotations

import math

from sampan._C import Tensor, ops
from sampan._types import HALVES
from sampan.tensor._define import aliases
from sampan.tensor.linalg import pdist, vector_norm
from sampan.tensor.math import _promoted, _widened

__all__ = ["cosine_similarity", "pairwise_distance", "pdist"]


@aliases(axis="dim")
def cosine_similarity(x1: Tensor, x2: Tensor, axis: int = 1, eps: float = 1e-08) -> Tensor:
    """Return the cosine of the angle between vectors along `axis`. The product of their lengths is at least `eps`."""
    x1, x2 = _promoted(x1, x2)
    x, y = _widened(x1), _widened(x2)
    products = x * y
    lengths = [vector_norm(ops.broadcast_to(vectors, products.shape), 2, axis) for vectors in (x, y)]
    cosine = ops.sum(products, [axis], False) / ops.clip(lengths[0] * lengths[1], eps, math.inf)
    return cosine.astype(x1.dtype) if x1.dtype in HALVES else cosine


@aliases(x="x1", y="x2", epsilon="eps")
def pairwise_distance(
    x: Tensor, y: Tensor, p: float = 2.0, epsilon: float = 1e-06, keepdim: bool = False, name: str | None = None
) -> Tensor:
    """Return the `p`-norm of `x - y + epsilon` along the last axis."""
    return vector_norm(ops.subtract(x, y) + epsilon, p, -1, keepdim)
