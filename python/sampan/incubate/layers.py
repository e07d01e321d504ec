"""Functions for recommender systems."""

from __future__ import annotations

import math
import random

from sampan._C import Tensor
from sampan._compat import attributes_of
from sampan.tensor._convert import to_tensor
from sampan.tensor.random import randperm

__getattr__ = attributes_of(__name__)


def shuffle_batch(x: Tensor, seed: int | Tensor | None = None) -> Tensor:
    """Shuffle the rows along the last axis among all the other axes. The same `seed` gives the same order."""
    count = math.prod(x.shape[:-1])
    order = (
        randperm(count) if seed is None else to_tensor(random.Random(int(seed)).sample(range(count), count), "int64")
    )
    return x.reshape([count, x.shape[-1]])[order].reshape(x.shape)
