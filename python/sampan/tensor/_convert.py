"""Tensors from and to Python's values, NumPy, pickles and DLPack."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from sampan import _C
from sampan._C import Tensor, ops
from sampan._errors import describe
from sampan._numpy import np
from sampan._tracing import hooks, is_symbolic
from sampan._types import COMPLEXES, FLOATS, parse_dtype
from sampan._types import dtype as DType
from sampan.device import _CPU, _resolve
from sampan.framework.dtype import _or_default
from sampan.tensor._define import method
from sampan.tensor._places import made_in, moved

if TYPE_CHECKING:
    from collections.abc import Sequence

    from numpy.typing import NDArray

    from sampan._typing import DTypeLike, PlaceLike

# DLPack's numbers for the kinds of device.
_DL_CPU, _DL_CUDA = 1, 2

# Counts the bfloat16 tensors that NumPy has read, which tells whether a list holds any without a walk through it.
_bfloat16_exports = 0


def _from_array(array: NDArray[Any]) -> Tensor:
    if array.dtype.kind not in "biufc" or array.dtype.char in "gG":
        raise ValueError(f"(InvalidArgument) to_tensor: elements must be numbers, but they are {array.dtype.name}")
    if array.dtype.kind == "u" and array.itemsize > 2:
        if array.size and array.max() >= 2**63:
            raise ValueError(f"(InvalidArgument) to_tensor: {array.max()} does not fit in int64")
        array = array.astype(np.int64)
    if not (array.flags.carray and array.dtype.isnative):
        array = np.array(array, array.dtype.newbyteorder("="), order="C")
    return _C.copy_in(array)


def _usual_dtype(dtype: DType) -> DType:
    """Return the dtype that Python's numbers get if NumPy gave them `dtype`."""
    default = _or_default(None)
    if dtype in COMPLEXES:
        return DType.COMPLEX128 if default is DType.FLOAT64 else DType.COMPLEX64
    if dtype is DType.INT32:
        return DType.INT64
    return default if dtype in FLOATS and dtype is not DType.BFLOAT16 else dtype


def _without_bfloat16(data: Any) -> Any:
    if isinstance(data, (list, tuple)):
        return [_without_bfloat16(item) for item in data]
    return data.astype(DType.FLOAT32) if isinstance(data, Tensor) and data.dtype is DType.BFLOAT16 else data


def _from_python(data: Any, dtype: DType | None) -> Tensor:
    exports = _bfloat16_exports
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise ValueError(
            f"(InvalidArgument) to_tensor: the lists are ragged or too deep in {describe(data)}"
        ) from error
    if array.dtype.kind in "OSU" and not isinstance(data, (list, tuple, int)):
        raise TypeError(f"(InvalidType) to_tensor: takes numbers, lists, arrays or tensors, not {describe(data)}")
    is_list = isinstance(data, (list, tuple))
    # NumPy takes the elements of bfloat16 tensors for integers.
    if is_list and array.dtype == np.uint16:
        items = [to_tensor(item, dtype) for item in data]
        return ops.stack([item.astype(dtype or DType.BFLOAT16) for item in items], 0)
    if is_list and _bfloat16_exports != exports:
        array = np.asarray(_without_bfloat16(data))
    result = _from_array(array)
    if dtype is not None or result.dtype is (wanted := _usual_dtype(result.dtype)):
        return result
    # A list of tensors keeps their dtype.
    if is_list and any(issubclass(kind, Tensor) for kind in set(map(type, data))):
        return result
    return ops.cast(result, wanted)


def _unwrapped(data: Any) -> Any:
    """Return the tensor behind the result of `get_tensor`, and anything else as it is."""
    return data._tensor if type(data).__name__ == "DenseTensor" else data


def to_tensor(
    data: Any, dtype: DTypeLike | None = None, place: PlaceLike | None = None, stop_gradient: bool = True
) -> Tensor:
    """Copy a number, a nested list, an array or a tensor into a new tensor. Python's floats get the default dtype."""
    result = made_in(place, lambda: loose_tensor(data, dtype))
    result.stop_gradient = bool(stop_gradient)
    return result


def loose_tensor(data: Any, dtype: DTypeLike | None = None) -> Tensor:
    """Do the copying of `to_tensor`."""
    wanted = None if dtype is None else parse_dtype(dtype)
    if isinstance(data := _unwrapped(data), Tensor):
        result = ops.assign(data.detach())
    elif isinstance(data, (np.ndarray, np.generic)):
        array = np.asarray(data)
        # uint16 stands for bfloat16's bits, unless another dtype is asked for.
        as_numbers = array.dtype == np.uint16 and wanted not in (None, DType.BFLOAT16)
        result = _from_array(array.astype(np.int64) if as_numbers else array)
    elif is_symbolic(data):
        result = hooks.to_tensor(data, wanted, _or_default(None))
    else:
        result = _from_python(data, wanted)
    return result if wanted is None or result.dtype is wanted else ops.cast(result, wanted)


def construct(*args: Any, **options: Any) -> Tensor:
    """Do the work of `Tensor(...)`: a tensor's memory is shared, data is copied, and integers are a shape."""
    if "dims" in options or (args and isinstance(args[0], DType)):
        return _without_elements(*args, **options)
    if "value" not in options and all(isinstance(item, int) for item in args):
        args = (ops.full(args or [0], 0, DType.FLOAT32),)
    return _construct(*args, **options)


def _without_elements(
    dtype: DTypeLike, dims: Sequence[int], name: str | None = None, type: Any = None, persistable: bool = False
) -> Tensor:
    if type is not None and type.name not in ("DENSE_TENSOR", "LOD_TENSOR"):
        raise NotImplementedError(f"(Unimplemented) Tensor: every tensor is dense, and none is {type}")
    result = _construct(ops.full((), 0, dtype), name=name, persistable=persistable)
    result._vacate(dims)
    return result


def _construct(
    value: Any,
    place: PlaceLike | None = None,
    persistable: bool = False,
    zero_copy: bool = False,
    name: str | None = None,
    stop_gradient: bool = True,
    *,
    device: PlaceLike | None = None,
    dtype: DTypeLike | None = None,
) -> Tensor:
    place = device if place is None else place
    if isinstance(value := _unwrapped(value), Tensor):
        result = value.detach() if place is None else made_in(place, value.detach)
    elif isinstance(value, np.ndarray):
        result = from_dlpack(value, device=place) if zero_copy else to_tensor(value, place=place)
    else:
        result = to_tensor(value, DType.FLOAT32 if dtype is None else dtype, place)
    result = result if dtype is None else result.astype(dtype)
    result.stop_gradient = stop_gradient
    if name:
        result.name = name
    if persistable:
        result.persistable = True
    return result


@method
def numpy(self: Tensor) -> NDArray[Any]:
    """Copy the elements into a NumPy array. bfloat16 gives its bits, as uint16."""
    return _C.copy_out(self)


@method
def tolist(x: Tensor) -> Any:
    """Return the elements as nested lists of Python's numbers."""
    if is_symbolic(x):
        return hooks.items(x)
    return _C.copy_out(ops.cast(x.detach(), DType.FLOAT32) if x.dtype is DType.BFLOAT16 else x).tolist()


@method
def __array__(self: Tensor, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
    global _bfloat16_exports
    _bfloat16_exports += self.dtype is DType.BFLOAT16
    if copy is False:
        raise ValueError("a tensor becomes an array only by copying; numpy.from_dlpack shares memory")
    if dtype is not None and self.dtype is DType.BFLOAT16 and np.dtype(dtype) != np.uint16:
        self = ops.cast(self.detach(), DType.FLOAT32)
    return np.asarray(_C.copy_out(self), dtype)


def _rebuild(cls: type[Tensor], array: NDArray[Any], stop_gradient: bool) -> Tensor:
    """Pickles name this function, so it keeps its place and its arguments."""
    result = cls.__new__(cls)
    Tensor.__init__(result, array, stop_gradient=stop_gradient)
    return result


@method
def __reduce__(self: Tensor) -> tuple[Any, ...]:
    return _rebuild, (type(self), _C.copy_out(self), self.stop_gradient), self.__dict__ or None


@method
def __dlpack__(
    self: Tensor, *, stream: Any = None, max_version: Any = None, dl_device: Any = None, copy: bool | None = None
) -> Any:
    if not self.stop_gradient:
        raise BufferError("a tensor that requires a gradient cannot be exported; detach() it first")
    if dl_device is not None and dl_device[0] == _DL_CPU and self._device != _CPU and copy is not False:
        self, copy = self.cpu(), False
    shared = _C.share_out(ops.assign(self) if copy else self)
    # A GPU has finished its work by now, so the elements are ready for any stream.
    stream = stream if self._device == _CPU else None
    return shared.__dlpack__(stream=stream, max_version=max_version, dl_device=dl_device)


@method
def __dlpack_device__(self: Tensor) -> tuple[int, int]:
    return (_DL_CPU, 0) if self._device == _CPU else (_DL_CUDA, self._device)


def to_dlpack(x: Tensor) -> Any:
    """Return a DLPack capsule that shares the memory of `x`."""
    if not isinstance(x, Tensor):
        raise TypeError(f"(InvalidType) to_dlpack: takes a Tensor, not {describe(x)}")
    return _C.share_out(x).__dlpack__()


def from_dlpack(dlpack: Any, *, device: PlaceLike | None = None, copy: bool | None = None) -> Tensor:
    """Return a tensor on the memory of a DLPack capsule, or of an object with `__dlpack__`.

    Memory that is read-only is copied, unless `copy` is False.
    """
    wanted = None if device is None else _resolve(device)._device
    result = _borrowed(dlpack, copy)
    if wanted not in (None, result._device) and copy is False:
        raise BufferError(f"from_dlpack: memory on {result.place} cannot be shared with another device")
    return moved(result, result._device if wanted is None else wanted)


def _borrowed(dlpack: Any, copy: bool | None) -> Tensor:
    if isinstance(dlpack, Tensor):
        # Borrowing from oneself again and again would chain the owners.
        if dlpack.stop_gradient and not copy:
            return dlpack.detach()
        dlpack = dlpack.__dlpack__()
    try:
        if not copy:
            return _C.share_in(dlpack)
    except TypeError:
        pass
    try:
        result = _C.copy_foreign(dlpack)
    except TypeError:
        raise ValueError(f"(InvalidArgument) from_dlpack: {describe(dlpack)} is not unused DLPack data") from None
    if copy is False:
        raise BufferError("from_dlpack: the memory is read-only, so it cannot be shared")
    return result


# NumPy's operators then leave `array + tensor` to the tensor.
Tensor.__array_priority__ = 100
