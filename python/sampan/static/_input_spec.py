"""The description of a model's input."""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from sampan._C import Tensor
from sampan._errors import describe
from sampan._types import parse_dtype

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from sampan._typing import DTypeLike


class InputSpec:
    """A tensor's shape, dtype and name. A length that is None or negative is unknown, and becomes -1."""

    def __init__(
        self,
        shape: Sequence[int | None],
        dtype: DTypeLike | None = "float32",
        name: str | None = None,
        stop_gradient: bool = False,
    ) -> None:
        if not isinstance(shape, (list, tuple)):
            raise TypeError(f"(InvalidType) InputSpec: shape must be a list or a tuple, but got {describe(shape)}")
        if not all(length is None or isinstance(length, numbers.Integral) for length in shape):
            raise ValueError(f"(InvalidArgument) InputSpec: each length must be an integer or None, but got {shape}")
        self.shape = tuple(-1 if length is None else max(int(length), -1) for length in shape)
        self.dtype = None if dtype is None else parse_dtype(dtype)
        self.name = name
        self.stop_gradient = stop_gradient

    @classmethod
    def from_tensor(cls, tensor: Tensor, name: str | None = None) -> InputSpec:
        """Describe a tensor."""
        if not isinstance(tensor, Tensor):
            raise ValueError(f"(InvalidArgument) InputSpec: expected a Tensor, but got {describe(tensor)}")
        return cls(tensor.shape, tensor.dtype, name or tensor.name)

    @classmethod
    def from_numpy(cls, ndarray: NDArray[Any], name: str | None = None) -> InputSpec:
        """Describe an array."""
        return cls(ndarray.shape, ndarray.dtype, name)

    def batch(self, batch_size: int | Sequence[int]) -> InputSpec:
        """Put a length in front of the shape, in place."""
        sizes = batch_size if isinstance(batch_size, (list, tuple)) else [batch_size]
        if len(sizes) != 1:
            raise ValueError(f"(InvalidArgument) InputSpec: expected one batch size, but got {batch_size}")
        if not isinstance(sizes[0], int):
            raise TypeError(f"(InvalidType) InputSpec: a batch size must be an integer, but got {describe(sizes[0])}")
        self.shape = (sizes[0], *self.shape)
        return self

    def unbatch(self) -> InputSpec:
        """Drop the first length of the shape, in place."""
        if not self.shape:
            raise ValueError("(InvalidArgument) InputSpec: the shape () has no length to drop")
        self.shape = self.shape[1:]
        return self

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash((self.shape, self.dtype, self.stop_gradient))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value}' for name, value in vars(self).items())})"
