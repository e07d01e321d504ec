"""PyTorch's constructors, one for each dtype."""

from __future__ import annotations

import numbers
from collections.abc import Callable
from typing import Any

from sampan._C import Tensor, ops
from sampan._types import dtype
from sampan.tensor._convert import to_tensor


def _constructor(name: str, kind: dtype) -> Callable[..., Tensor]:
    def construct(*args: Any, **kwargs: Any) -> Tensor:
        if not kwargs and all(isinstance(length, numbers.Integral) for length in args):
            return ops.full(args or [0], 0, kind)
        return to_tensor(Tensor(*args, **kwargs) if kwargs or len(args) > 1 else args[0], kind)

    construct.__name__ = construct.__qualname__ = name
    construct.__doc__ = f"Return a tensor of {kind.name.lower()} with the given data, or with the given lengths."
    return construct


BFloat16Tensor = _constructor("BFloat16Tensor", dtype.BFLOAT16)
BoolTensor = _constructor("BoolTensor", dtype.BOOL)
ByteTensor = _constructor("ByteTensor", dtype.UINT8)
CharTensor = _constructor("CharTensor", dtype.INT8)
DoubleTensor = _constructor("DoubleTensor", dtype.FLOAT64)
FloatTensor = _constructor("FloatTensor", dtype.FLOAT32)
HalfTensor = _constructor("HalfTensor", dtype.FLOAT16)
IntTensor = _constructor("IntTensor", dtype.INT32)
LongTensor = _constructor("LongTensor", dtype.INT64)
ShortTensor = _constructor("ShortTensor", dtype.INT16)
