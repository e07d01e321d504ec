"""Tensor's own methods and properties: those that are not also functions of the package."""

from __future__ import annotations

import copy
import itertools
import operator
import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import sampan
from sampan import _C, autograd
from sampan._C import Tensor, ops
from sampan._errors import describe
from sampan._numpy import np
from sampan._tracing import either, hooks, is_tracing, same_shape
from sampan._types import INEXACT, parse_dtype
from sampan.device import _CPU, _HAS_CUDA, Place, _gpu_named, _place_of, _resolve
from sampan.tensor._arguments import shape_of
from sampan.tensor._convert import to_tensor
from sampan.tensor._define import into, method
from sampan.tensor._places import device_of, full_beside, moved, pinned
from sampan.tensor._symbolic import require, surely

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from sampan._typing import DTypeLike

_serial = itertools.count()


# Description


class TensorSize(int):
    """The number of elements. Called, it gives the shape or one length, as PyTorch's `size` does."""

    _shape: Any

    def __call__(self, dim: int | None = None) -> Any:
        return self._shape if dim is None else self._shape[dim]


def _size(self: Tensor) -> Any:
    if is_tracing() and -1 in self._traced_shape:
        return hooks.size(self)
    size = TensorSize(self._count)
    size._shape = self.shape
    return size


def _name(self: Tensor) -> Any:
    if "_name" not in self.__dict__:
        _set_name(self, f"generated_tensor_{next(_serial)}")
    return self._name


def _set_name(self: Tensor, name: str) -> None:
    self._name = name
    # A program's results can be fetched by the names that its builder has seen.
    if static := sys.modules.get("sampan.static._program"):
        for program in static.programs_of(self):
            program._variables[name] = self


Tensor.size = property(_size)
Tensor.name = property(_name, _set_name)
Tensor.place = property(lambda self: _place_of(device_of(self)))
Tensor.device = property(lambda self: sampan.device.Device(self.place))
Tensor.is_cuda = property(lambda self: device_of(self) != _CPU)
Tensor.persistable = False


@method
def dim(self: Tensor) -> int:
    """Return the number of axes."""
    return self.ndim


Tensor.ndimension = dim


@method
def element_size(self: Tensor) -> int:
    """Return the bytes in one element."""
    return self.itemsize


@method
def stride(self: Tensor, dim: int | None = None) -> Any:
    """Return the strides, or that of one axis, in elements."""
    return self.strides if dim is None else self.strides[dim]


@method
def get_strides(self: Tensor) -> list[int]:
    """Return the strides, in elements."""
    return self.strides


@method
def is_same_shape(self: Tensor, y: Tensor) -> bool:
    """Return whether `y` has this tensor's shape."""
    return same_shape(self.shape, y.shape)


# Python's protocols


def _only_element(self: Tensor, use: str) -> Any:
    if self.ndim and surely(self._count != 1):
        raise AssertionError(f"{use} needs a tensor of one element, but its shape is {list(self.shape)}")
    return self._item()


@method
def item(self: Tensor, *args: int) -> Any:
    """Return the only element, the one at a flat position, or the one at coordinates, as a Python number."""
    if len(args) == 1:
        return ops.flatten(self.detach(), 0, -1)[args[0]]._item()
    if args and len(args) != self.ndim:
        raise ValueError(f"(InvalidArgument) item: {len(args)} coordinates do not suit shape {list(self.shape)}")
    return (self.detach()[args] if args else self)._item()


@method
def __index__(self: Tensor) -> int:
    # Paddle takes a float too, as in `range(paddle.ceil(x))`.
    if surely(self._count != 1) or (self.ndim and self.dtype in INEXACT):
        raise TypeError(f"only a 0-D tensor or one integer is an index, not {self.dtype} {list(self.shape)}")
    return int(self._item())


@method
def __len__(self: Tensor) -> int:
    if self.ndim == 0:
        raise _NoLength("a 0-D tensor has no len()")
    return operator.index(self.shape[0])


class _NoLength(AssertionError, TypeError):
    """Paddle raises the first base; Python and NumPy expect the second of an object without a length."""


@method
def __iter__(self: Tensor) -> Iterator[Tensor]:
    return (ops.select(self, 0, i) for i in range(len(self)))


@method
def __format__(self: Tensor, spec: str) -> str:
    if self.ndim == 0 or (spec and self._count == 1):
        return format(self._item(), spec)
    return object.__format__(self, spec)


@method
def __deepcopy__(self: Tensor, memo: dict[int, Any]) -> Tensor:
    result = memo[id(self)] = type(self).__new__(type(self))
    Tensor.__init__(result, ops.assign(self.detach()), stop_gradient=self.stop_gradient)
    result.__dict__.update(copy.deepcopy(self.__dict__, memo))
    if "_name" in self.__dict__:
        # Optimizers key their state by name.
        result.name = f"{self.name}_deepcopy_{next(_serial)}"
    return result


@method
def __bool__(self: Tensor) -> bool:
    return bool(_only_element(self, "bool()"))


@method
def __int__(self: Tensor) -> int:
    return int(_only_element(self, "int()"))


@method
def __float__(self: Tensor) -> float:
    return float(_only_element(self, "float()"))


Tensor.__complex__ = lambda self: complex(_only_element(self, "complex()"))
Tensor.__pos__ = lambda self: self


# Dtypes and places


@method
def astype(self: Tensor, dtype: DTypeLike) -> Tensor:
    """Return this tensor if it has `dtype`, and otherwise a copy that does."""
    wanted = parse_dtype(dtype)
    return self if self.dtype is wanted else ops.cast(self, wanted)


@method
def cpu(self: Tensor) -> Tensor:
    """Return this tensor on the CPU."""
    return moved(self, _CPU)


@method
def cuda(self: Tensor, device_id: int | None = None, blocking: bool = True) -> Tensor:
    """Return this tensor on a GPU."""
    return to(self, _gpu_named(device_id))


@method
def pin_memory(self: Tensor, blocking: bool = True) -> Tensor:
    """Return a copy on the CPU, which an op on a GPU takes as it is."""
    if not _HAS_CUDA:
        raise RuntimeError("(PermissionDenied) pin_memory: pinning memory is not supported for Place(cpu)")
    return pinned(self)


@method
def get_device(self: Tensor) -> int:
    """Return the number of the GPU that holds this tensor, or -1 for the CPU."""
    return device_of(self)


def _names_device(value: object) -> bool:
    return isinstance(value, Place) or (isinstance(value, str) and value[1:3].lower() in ("pu", "ud"))


@method
def to(
    self: Tensor,
    *args: Any,
    device: Any = None,
    dtype: DTypeLike | None = None,
    other: Tensor | None = None,
    blocking: bool | None = None,
    non_blocking: bool | None = None,
    copy: bool = False,
) -> Tensor:
    """Return this tensor on a device, in a dtype, or with those of another tensor."""
    for value in (*args, other):
        if isinstance(value, Tensor):
            device, dtype = value.place, value.dtype
        elif _names_device(value):
            device = value
        elif value is not None and not isinstance(value, bool):
            dtype = value
    result = self if device is None else moved(self, _resolve(device)._device)
    result = result if dtype is None else astype(result, dtype)
    return ops.assign(self) if copy and result is self else result


@method
def contiguous(self: Tensor) -> Tensor:
    """Return this tensor if it is row-major, and otherwise a copy that is."""
    return ops.contiguous(self)


# Writing


@method
def set_value(self: Tensor, value: Tensor | NDArray[Any]) -> None:
    """Store values of the same shape and dtype, unseen by the tape."""
    if not isinstance(value, (Tensor, np.ndarray)):
        raise AssertionError(f"set_value takes a Tensor or an array, not {describe(value)}")
    if is_tracing() and hooks.writes_at_once(self, value):
        with hooks.tracing(None):
            return set_value(self, value)
    source = value if isinstance(value, Tensor) else to_tensor(value)
    require(
        source.dtype is self.dtype and same_shape(source.shape, self.shape),
        lambda: AssertionError(
            f"set_value: {self.name} is {self.dtype} {list(self.shape)}, "
            f"but the value is {source.dtype} {list(source.shape)}"
        ),
    )
    _copy(self, source, fits=True)
    return None


def _copy(x: Tensor, source: Tensor, fits: Any) -> None:
    either(
        x._has_memory() and fits,
        lambda: None,
        lambda: x._set_data(full_beside(x, source.shape, 0)),
    )
    ops.copy_(x, source)


@method
def copy_(self: Tensor, other: Tensor, blocking: bool = True, *, non_blocking: bool = False) -> Tensor:
    """Store `other`, cast, unseen by the tape. If its shape differs, this tensor takes that shape and new memory."""
    _copy(self, other, same_shape(shape_of(other), self.shape))
    return self


@method
def fill_(x: Tensor, value: complex) -> Tensor:
    """Set every element to `value`."""
    _C.write(x, full_beside(x, (), value))
    return x


@method
def zero_(x: Tensor) -> Tensor:
    """Set every element to 0."""
    return fill_(x, 0)


@method
def apply(self: Tensor, func: Callable[[Tensor], Tensor]) -> Tensor:
    """Return `func` of a copy of this tensor, which must not need a gradient."""
    if not self.stop_gradient:
        raise RuntimeError("apply: the tensor requires a gradient; detach() it first")
    return func(ops.assign(self))


@method
def apply_(self: Tensor, func: Callable[[Tensor], Tensor]) -> Tensor:
    """Do `apply` in place, and return this tensor."""
    return into(self, apply(self, func))


Tensor.data = property(Tensor.detach, lambda self, other: self._set_data(other))


# Functions of other packages


@method
def softmax(
    input: Tensor, dim: int | None = None, dtype: DTypeLike | None = None, *, out: Tensor | None = None
) -> Tensor:
    """Turn scores along `dim` into probabilities. As in PyTorch, that is by default 0 for 1 or 3 axes, and else 1."""
    if dim is None:
        dim = 0 if input.ndim in (0, 1, 3) else 1
    return into(out, ops.softmax(input if dtype is None else input.astype(dtype), dim))


class _OnFirstUse:
    """A function of the package as a member of Tensor, which is imported only when it is looked up."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, instance: object, owner: type) -> Any:
        return getattr(sampan, self.name)


Tensor.create_parameter = _OnFirstUse("create_parameter")


# Gradients


class TensorHookRemoveHelper:
    """The handle of a gradient hook."""

    def __init__(self, remove: Callable[[], bool]) -> None:
        self._remove = remove

    def remove(self) -> bool:
        """Remove the hook, and return whether it was still there."""
        return self._remove()


class GradNode:
    """The step on the tape that made a tensor."""

    def __init__(self, name: str) -> None:
        self._name = name

    def name(self) -> str:
        """Return the op's name."""
        return self._name


@method
def backward(
    self: Tensor,
    grad_tensor: Tensor | None = None,
    retain_graph: bool = False,
    *,
    dump_backward_graph_path: str | None = None,
) -> None:
    """Add this tensor's gradient to `.grad` of every leaf that it depends on."""
    if grad_tensor is None and dump_backward_graph_path is None and not is_tracing():
        return _C.backward((self,), (None,), bool(retain_graph))
    autograd.backward(self, grad_tensor, retain_graph, dump_backward_graph_path=dump_backward_graph_path)


@method
def register_hook(self: Tensor, hook: Callable[[Tensor], Tensor | None]) -> TensorHookRemoveHelper:
    """Call `hook` with this tensor's gradient. What it returns, if anything, replaces the gradient."""
    if self.stop_gradient:
        raise RuntimeError("register_hook: the tensor has stop_gradient=True, so it will get no gradient")
    if not callable(hook):
        raise TypeError(f"(InvalidType) register_hook: the hook must be callable, not {describe(hook)}")
    return TensorHookRemoveHelper((hooks.add_hook if is_tracing() else _C.add_hook)(self, hook))


@method
def clear_grad(self: Tensor, set_to_zero: bool = True) -> None:
    """Set the gradient to zeros, or drop it."""
    self.clear_gradient(bool(set_to_zero))


@method
def gradient(self: Tensor) -> NDArray[Any] | None:
    """Return the gradient as an array, if there is one."""
    return None if self.grad is None else _C.copy_out(self.grad)


@method
def detach_(self: Tensor) -> Tensor:
    """Cut this tensor from the tape."""
    self._forget_history()
    return self


@method
def requires_grad_(self: Tensor, requires_grad: bool = True) -> Tensor:
    """Set `stop_gradient` to the opposite, and return this tensor."""
    self.stop_gradient = not requires_grad
    return self


Tensor.requires_grad = property(
    lambda self: not self.stop_gradient, lambda self, value: setattr(self, "stop_gradient", not value)
)
Tensor.grad_fn = property(lambda self: GradNode(name) if (name := _C.node_name(self)) else None)
