"""Tensor's members that show Paddle's inner workings: its memory, and the kinds of tensor other than the dense one."""

from __future__ import annotations

import importlib
import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from sampan import _C
from sampan._C import Tensor, ops
from sampan._numpy import np
from sampan._placeholder import placeholder
from sampan._types import dtype as DType
from sampan.tensor._convert import from_dlpack, to_tensor
from sampan.tensor._define import method

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from sampan._typing import DTypeLike, PlaceLike


# Memory


@method
def _vacate(x: Tensor, shape: Sequence[int]) -> None:
    """Let go of the memory. Until it is given more, the tensor has `shape` and reads as zeros."""
    x._vacancy = ops.full((), 0, x.dtype)
    x._set_data(ops.broadcast_to(x._vacancy, shape))


@method
def _has_memory(self: Tensor) -> bool:
    return 0 not in self._traced_shape and not ("_vacancy" in self.__dict__ and self._shares_storage(self._vacancy))


@method
def _clear_data(self: Tensor) -> None:
    _vacate(self, self.shape)


@method
def _clear(self: Tensor) -> None:
    _vacate(self, ())


def _first_elements(x: Tensor, shape: Sequence[int]) -> Tensor:
    return ops.reshape(ops.flatten(x.detach(), 0, -1)[: math.prod(shape)], shape)


@method
def _share_buffer_to(self: Tensor, other: Tensor) -> None:
    """Make `other` view this tensor's memory, in its own shape and dtype."""
    flat = ops.flatten(self.detach(), 0, -1)
    other._set_data(_first_elements(ops.view_dtype(flat, other.dtype), other.shape))


@method
def _share_underline_tensor_to(self: Tensor, other: Tensor) -> None:
    other._set_data(self)


@method
def _is_shared_underline_tensor_with(self: Tensor, other: Tensor) -> bool:
    layouts = [(x.shape, x.strides, x.offset, x.dtype) for x in (self, other)]
    return self._shares_storage(other) and layouts[0] == layouts[1]


@method
def reconstruct_from_(self: Tensor, other: Tensor) -> None:
    """Make this tensor stand for `other`, with its memory and its history."""
    self._forget_history()
    _C.replace(self, other if not other.is_leaf else other.detach())
    self.stop_gradient = other.stop_gradient


@method
def _copy_to(self: Tensor, place: PlaceLike, blocking: bool = True) -> Tensor:
    return to_tensor(self, place=place)


@method
def _to(
    self: Tensor,
    device: PlaceLike | None = None,
    dtype: DTypeLike | None = None,
    blocking: bool | None = None,
    copy_tensor: bool | None = None,
) -> Tensor:
    return self.to(device=device, dtype=dtype, copy=bool(copy_tensor))


@method
def _md5sum(self: Tensor) -> str:
    import hashlib

    return hashlib.md5(self.numpy().tobytes(), usedforsecurity=False).hexdigest()


@method
def _zero_grads(self: Tensor) -> None:
    self.grad = ops.full(self.shape, 0, self.dtype)


Tensor._clear_dataptr = _clear
Tensor._clear_to_zero_allocation = _clear_data
Tensor._is_initialized = Tensor._is_dense_tensor_hold_allocation = _has_memory
Tensor._is_shared_buffer_with = Tensor._shares_storage
Tensor._unsafe_share_buffer_to = _share_buffer_to
Tensor.set_tensor = lambda self, value: self._set_data(value)
Tensor._slice = lambda self, begin_idx, end_idx: ops.slice(self.detach(), 0, begin_idx, end_idx, 1)
Tensor._numel = lambda self: self._count
Tensor._offset = lambda self: self.offset
Tensor._holder_size = lambda self: self._storage()._count * self.itemsize
Tensor._inplace_version = lambda self: self.inplace_version
Tensor._place_str = property(lambda self: str(self.place))
Tensor._use_gpudnn = lambda self, use_gpudnn=True: self
Tensor.grad_ = property(lambda self: self.grad, lambda self, grad: setattr(self, "grad", grad))
Tensor._grad_ivar = lambda self: self.grad
Tensor._set_grad_ivar = Tensor._copy_gradient_from = lambda self, grad: setattr(self, "grad", grad)
Tensor._grad_value = lambda self: None if self.grad is None else DenseTensor(self.grad)


class DenseTensor:
    """The data of a tensor without its history, as `Tensor.get_tensor` gives it. The tape sees no change made here."""

    def __init__(self, tensor: Tensor | None = None) -> None:
        self._tensor = ops.full([0], 0, DType.FLOAT32) if tensor is None else tensor

    def set(self, array: Any, place: PlaceLike | None = None, zero_copy: bool = False) -> None:
        """Store an array, and take its shape and dtype. If it has those already, views see the new values."""
        target = self._tensor
        source = from_dlpack(array, device=place) if zero_copy else to_tensor(np.asarray(array), place=place)
        is_alike = (target.shape, target.dtype) == (source.shape, source.dtype)
        if not zero_copy and _has_memory(target) and is_alike and (place is None or target.place == source.place):
            ops.copy_(target, source)
        else:
            target._set_data(source)

    def shape(self) -> list[int]:
        """Return the length of each axis."""
        return list(self._tensor.shape)

    def lod(self) -> list[list[int]]:
        """Return the offsets of the sequences in the first axis, which Sampan's tensors never have."""
        return []

    _get_dims = shape
    recursive_sequence_lengths = lod

    def _set_dims(self, shape: Sequence[int]) -> None:
        if self._is_initialized() and math.prod(shape) <= self._numel():
            self._tensor._set_data(_first_elements(self._tensor, shape))
        else:
            _vacate(self._tensor, shape)

    def _share_data_with(self, other: DenseTensor) -> DenseTensor:
        self._tensor._set_data(other._tensor)
        return self

    def _copy_from(self, other: DenseTensor, place: PlaceLike | None = None) -> None:
        self.set(other, place)

    def _copy(self, place: PlaceLike) -> DenseTensor:
        return DenseTensor(_copy_to(self._tensor, place))

    def _slice(self, begin: int, end: int) -> DenseTensor:
        return DenseTensor(self._tensor._slice(begin, end))

    def _clear(self) -> None:
        _clear_data(self._tensor)

    def _is_initialized(self) -> bool:
        return _has_memory(self._tensor)

    def _numel(self) -> int:
        return self._tensor._count

    def _dtype(self) -> DType:
        return self._tensor.dtype

    def _place(self) -> Any:
        return self._tensor.place

    def _ptr(self) -> int:
        return self._tensor.data_ptr()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return self._tensor.__array__(dtype, copy)

    def __str__(self) -> str:
        x = self._tensor
        data = " ".join(f"{value:g}" for value in ops.flatten(x, 0, -1).tolist())
        fields = {"shape": self.shape(), "layout": x.layout, "place": x.place, "dtype": x.dtype.name.lower()}
        return "\n".join(f"  - {key}: {value}" for key, value in (fields | {"data": f"[{data}]"}).items())


@method
def get_tensor(self: Tensor) -> DenseTensor:
    """Return a handle to this tensor's data."""
    return DenseTensor(self)


@method
def value(self: Tensor) -> Tensor:
    """Return this tensor, for programs that call `x.value().get_tensor()`."""
    return self


# Every tensor is dense, and whole in one process


def _answer(name: str, answer: Any) -> Callable[[Tensor], Any]:
    def ask(self: Tensor) -> Any:
        return answer

    ask.__name__, ask.__doc__ = name, f"Return {answer}, as for any dense tensor."
    return ask


def _refusal(name: str, error: type[Exception]) -> Callable[..., NoReturn]:
    def refuse(self: Tensor, name: str | None = None) -> NoReturn:
        raise error(f"(InvalidType) {refuse.__name__}: a dense tensor does not have this")

    refuse.__name__, refuse.__doc__ = name, f"Raise {error.__name__}, as for any dense tensor."
    return refuse


_ANSWERS = {
    **dict.fromkeys(("is_dist", "is_selected_rows", "is_sparse", "is_sparse_coo", "is_sparse_csr"), False),
    **dict.fromkeys(("get_selected_rows", "_local_value")),
    "is_dense": True,
    "sparse_dim": 0,
}
_REFUSALS: dict[str, type[Exception]] = {
    **dict.fromkeys(("cols", "crows", "get_map_tensor", "indices", "nnz", "rows"), SystemError),
    **dict.fromkeys(("coalesce", "to_dense", "values"), NotImplementedError),
    "is_coalesced": TypeError,
}
for _name, _value in _ANSWERS.items():
    method(_answer(_name, _value))
for _name, _error in _REFUSALS.items():
    method(_refusal(_name, _error))
for _name in ("set_string_list", "set_vocab", "to_sparse_coo", "to_sparse_csr"):
    setattr(Tensor, _name, placeholder(f"paddle.Tensor.{_name}"))

Tensor.dense_dim = lambda self: self.ndim
Tensor.block = None  # Programs pass it on to initializers, which need it only in a static graph.
Tensor.layout = "NCHW"
Tensor.type = property(lambda self: importlib.import_module("sampan.base.core").VarDesc.VarType.DENSE_TENSOR)
Tensor.process_mesh = Tensor.placements = Tensor.num_shard = Tensor._local_shape = None
