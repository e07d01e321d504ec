"""All of a model's parameters as one vector."""

from __future__ import annotations

from collections.abc import Iterable

from sampan._C import Tensor, ops
from sampan._errors import invalid


def parameters_to_vector(parameters: Iterable[Tensor], name: str | None = None) -> Tensor:
    """Return a copy of the parameters, end to end. It is a leaf: no gradient flows back to them."""
    vector = ops.concat([ops.flatten(parameter.detach(), 0, -1) for parameter in parameters], 0)
    vector.stop_gradient = False
    return vector


def vector_to_parameters(vec: Tensor, parameters: Iterable[Tensor], name: str | None = None) -> None:
    """Copy consecutive pieces of `vec` into the parameters."""
    targets = list(parameters)
    counts = [target._count for target in targets]
    if vec.shape != [sum(counts)]:
        raise invalid(f"vector_to_parameters: {sum(counts)} values are needed, but the shape is {list(vec.shape)}")
    for target, piece in zip(targets, ops.split(vec.detach(), counts, 0), strict=True):
        ops.copy_(target, ops.reshape(piece, target.shape))
