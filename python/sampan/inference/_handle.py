"""The inputs and outputs of a predictor."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from sampan import _C
from sampan._errors import describe, invalid
from sampan._numpy import np
from sampan._placeholder import placeholder
from sampan._types import dtype as DType
from sampan.framework.mode import eager
from sampan.inference._enums import DataType
from sampan.tensor._convert import _unwrapped, to_tensor

if TYPE_CHECKING:
    from numpy.typing import NDArray


class Tensor:
    """A handle: one input or output of one predictor. It stays good from run to run."""

    def __init__(self, name: str, shape: Sequence[int], dtype: DType, is_input: bool) -> None:
        self._name, self._shape, self._dtype, self._is_input = name, list(shape), dtype, is_input
        self._value: _C.Tensor | None = None
        self._is_shared = False

    @eager
    def reshape(self, shape: Sequence[int], /) -> None:
        """Announce an input's shape. That is optional, as the data brings its own."""
        self._need_input("reshape")
        self._shape = [operator.index(length) for length in shape]
        fits = self._value is not None and self._value._count == math.prod(self._shape)
        self._value = _C.ops.reshape(self._read(), self._shape) if fits else None

    @eager
    def copy_from_cpu(self, data: NDArray[Any]) -> None:
        """Set an input to a copy of an array."""
        self._need_input("copy_from_cpu")
        if not isinstance(data, (np.ndarray, np.generic)):
            raise invalid(f"copy_from_cpu: {self._name!r} takes a NumPy array, not {describe(data)}", TypeError)
        self._value, self._is_shared = self._checked(to_tensor(data, place="cpu")), False

    @eager
    def share_external_data(self, data: _C.Tensor) -> None:
        """Set an input to a tensor, so that each run sees the values that it has then."""
        self._need_input("share_external_data")
        if not isinstance(tensor := _unwrapped(data), _C.Tensor):
            raise invalid(f"share_external_data: {self._name!r} takes a Tensor, not {describe(data)}", TypeError)
        self._value, self._is_shared = self._checked(tensor).detach(), True

    share_external_data_by_ptr_name = placeholder("paddle.inference.Tensor.share_external_data_by_ptr_name")

    @eager
    def copy_to_cpu(self) -> NDArray[Any]:
        """Return a copy of the data, as an array."""
        return self._read().numpy()

    def shape(self) -> list[int]:
        """Return the data's shape. Until there is any, that is the model's, in which -1 stands for any length."""
        return list(self._shape if self._value is None else self._value.shape)

    def type(self) -> DataType:
        """Return the type of the elements."""
        dtype = self._dtype if self._value is None else self._value.dtype
        if dtype.name not in DataType.__members__:
            raise invalid(f"{self._name!r} is {dtype}, for which there is no DataType", TypeError)
        return DataType[dtype.name]

    def lod(self) -> list[list[int]]:
        """Return the offsets of the sequences in the first axis, which Sampan's tensors never have."""
        return []

    def set_lod(self, lod: Sequence[Sequence[int]], /) -> None:
        """Refuse any such offsets."""
        if len(lod):
            raise NotImplementedError("(Unimplemented) set_lod: pad the sequences to one length")

    def __repr__(self) -> str:
        return f"<{'input' if self._is_input else 'output'} {self._name!r}: {self._dtype.name.lower()} {self.shape()}>"

    def _need_input(self, method: str) -> None:
        if not self._is_input:
            raise RuntimeError(f"(PermissionDenied) {method}: {self._name!r} is an output, which only a run can set")

    def _checked(self, tensor: _C.Tensor) -> _C.Tensor:
        if tensor.dtype is not self._dtype:
            wanted, given = self._dtype.name.lower(), tensor.dtype.name.lower()
            raise invalid(f"the input {self._name!r} must be {wanted}, not {given}; convert it with astype")
        return tensor

    def _read(self) -> _C.Tensor:
        if (value := self._value) is None:
            kind, remedy = ("input", "copy_from_cpu") if self._is_input else ("output", "the predictor's run")
            raise RuntimeError(f"(PreconditionNotMet) the {kind} {self._name!r} has no data: call {remedy} first")
        return value

    def _for_run(self) -> _C.Tensor:
        """Return the data in memory that no other thread can write while the predictor reads it."""
        return to_tensor(self._read()) if self._is_shared else self._read()
