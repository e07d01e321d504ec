"""How tensors print."""

from sampan._C import Tensor

__all__: list[str] = []

Tensor.__repr__ = lambda x: f"Tensor(shape={list(x.shape)}, dtype={x.dtype.name.lower()},\n       {x.tolist()})"
