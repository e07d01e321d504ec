"""Functions that make tensors."""

from __future__ import annotations

import builtins
import functools
import math
from typing import TYPE_CHECKING, Any

from sampan import _C
from sampan._C import Tensor, ops
from sampan._errors import describe, invalid
from sampan._numpy import np
from sampan._tracing import either, hooks, is_symbolic, same_shape, to_int
from sampan._types import INTEGERS
from sampan._types import dtype as DType
from sampan.device import _resolve
from sampan.framework.dtype import _or_default
from sampan.tensor._arguments import axis_of, created, integer, integers, live, shape_of, spread
from sampan.tensor._convert import _without_elements, to_tensor
from sampan.tensor._define import aliases, in_place, into, method
from sampan.tensor._places import full_beside, made_in
from sampan.tensor._symbolic import larger, maybe, require, smaller, surely

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from sampan._typing import DTypeLike, IntLike, IntsLike, PlaceLike

__all__ = [
    "arange",
    "as_tensor",
    "asarray",
    "assign",
    "clone",
    "create_tensor",
    "diag",
    "diag_embed",
    "diagflat",
    "empty",
    "empty_like",
    "eye",
    "from_numpy",
    "full",
    "full_like",
    "linspace",
    "logspace",
    "meshgrid",
    "ones",
    "ones_like",
    "range",
    "tril",
    "tril_",
    "tril_indices",
    "triu",
    "triu_",
    "triu_indices",
    "zeros",
    "zeros_like",
]


# Beyond any diagonal, with room to add a length.
_FAR = 2**62


# One value everywhere


def _number(value: Any) -> Any:
    """Read a number given as text, a tensor or one of NumPy's."""
    if isinstance(value, str):
        return int(value) if value.lstrip("+-").isdigit() else float(value)
    return live(value).item() if hasattr(value, "item") else value


@aliases(shape="size")
def full(
    shape: IntsLike,
    fill_value: complex | str | Tensor,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """Return a tensor filled with one value. A bool or a complex value sets the dtype; an integer does not."""
    if dtype is None and isinstance(fill_value, (bool, complex)):
        dtype = DType.BOOL if isinstance(fill_value, bool) else DType.COMPLEX128
    return created(
        lambda: ops.full(shape, _number(fill_value), _or_default(dtype)), out, device, requires_grad, pin_memory
    )


@spread(0, shape="size")
def zeros(
    shape: IntsLike,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """Return a tensor of zeros."""
    return created(lambda: ops.full(shape, 0, _or_default(dtype)), out, device, requires_grad, pin_memory)


@spread(0, shape="size")
def ones(
    shape: IntsLike,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """Return a tensor of ones."""
    return created(lambda: ops.full(shape, 1, _or_default(dtype)), out, device, requires_grad, pin_memory)


@spread(0, shape="size")
def empty(
    shape: IntsLike,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """Return a tensor whose elements are to be set later."""
    return created(lambda: ops.full(shape, 0, _or_default(dtype)), out, device, requires_grad, pin_memory)


def _like(x: Tensor, value: Any, dtype: DTypeLike | None) -> Tensor:
    return ops.full(shape_of(x), value, x.dtype if dtype is None else dtype)


@aliases(x="input")
def full_like(
    x: Tensor,
    fill_value: complex | str | Tensor,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """Return a tensor with the shape and dtype of `x`, filled with one value."""
    return created(lambda: _like(x, _number(fill_value), dtype), None, device, requires_grad, pin_memory, x)


@aliases(x="input")
def zeros_like(
    x: Tensor,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """Return zeros with the shape and dtype of `x`."""
    return created(lambda: _like(x, 0, dtype), None, device, requires_grad, pin_memory, x)


@aliases(x="input")
def ones_like(
    x: Tensor,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """Return ones with the shape and dtype of `x`."""
    return created(lambda: _like(x, 1, dtype), None, device, requires_grad, pin_memory, x)


@aliases(x="input")
def empty_like(
    x: Tensor,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """Return a tensor with the shape and dtype of `x`, whose elements are to be set later."""
    return created(lambda: _like(x, 0, dtype), None, device, requires_grad, pin_memory, x)


@method
def new_full(
    self: Tensor, size: IntsLike, fill_value: complex | Tensor, *, dtype: DTypeLike | None = None, **options: Any
) -> Tensor:
    """As `full`, in the dtype of this tensor."""
    make = functools.partial(full, size, fill_value, self.dtype if dtype is None else dtype, **options)
    return make() if options.get("device") is not None or options.get("pin_memory") else made_in(None, make, self)


@method
@spread(1)
def new_zeros(self: Tensor, size: IntsLike, **options: Any) -> Tensor:
    """As `zeros`, in the dtype of this tensor."""
    return new_full(self, size, 0, **options)


@method
@spread(1)
def new_ones(self: Tensor, size: IntsLike, **options: Any) -> Tensor:
    """As `ones`, in the dtype of this tensor."""
    return new_full(self, size, 1, **options)


Tensor.new_empty = new_zeros


# Ranges


def _single_precision_steps(start: float, end: float, step: float) -> float:
    first, last, stride = (ops.full((), value, DType.FLOAT32) for value in (start, end, step))
    return ops.ceil((last - first) / stride).item()


def arange(
    start: float | Tensor = 0,
    end: float | Tensor | None = None,
    step: float | Tensor = 1,
    dtype: DTypeLike | None = None,
    *,
    out: Tensor | None = None,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
    name: str | None = None,
) -> Tensor:
    """Count from `start` in steps of `step`, stopping before `end`. Whole numbers give int64."""
    first, stop, stride = bounds = [
        _number(value) for value in ((0, start, step) if end is None else (start, end, step))
    ]
    whole = all(isinstance(value, int) for value in bounds)
    wanted = DType.INT64 if whole and dtype is None else _or_default(dtype)
    if not whole and maybe(stride != 0) and all(is_symbolic(value) or math.isfinite(value) for value in bounds):
        # Paddle counts in the dtype of the result, which settles whether a number close to `end` is included.
        if wanted in INTEGERS:
            first, stop, stride = (to_int(value) for value in bounds)
        elif wanted is DType.FLOAT32:
            stop = first + stride * (_single_precision_steps(first, stop, stride) - 0.5)
    return created(lambda: ops.arange(first, stop, stride, wanted), out, device, requires_grad, pin_memory)


def range(
    start: float | Tensor = 0,
    end: float | Tensor | None = None,
    step: float | Tensor = 1,
    dtype: DTypeLike | None = None,
    *,
    out: Tensor | None = None,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    name: str | None = None,
) -> Tensor:
    """As `arange`, but `end` is included, and whole numbers too give the default dtype."""
    first, last, stride = map(_number, (0, start, step) if end is None else (start, end, step))
    steps = math.inf if surely(stride == 0) else (last - first) / stride
    require((steps >= 0) & (steps < math.inf), lambda: invalid(f"steps of {stride} do not lead from {first} to {last}"))
    # Rounding may leave a quotient that is meant to be whole just short of it.
    count = math.floor(steps * (1 + 1e-15)) + 1
    whole = all(isinstance(value, int) for value in (first, stride))
    stop = first + stride * (count if whole else count - 0.5)
    return created(lambda: ops.arange(first, stop, stride, _or_default(dtype)), out, device, requires_grad)


@aliases(stop="end", num="steps")
def linspace(
    start: float | Tensor,
    stop: float | Tensor,
    num: IntLike,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
) -> Tensor:
    """Return `num` evenly spaced numbers from `start` to `stop`, both included."""
    wanted = _or_default(dtype)
    first, last = (ops.full((), value, wanted).item() for value in (start, stop))
    return created(lambda: ops.linspace(first, last, to_int(live(num)), wanted), out, device, requires_grad)


def logspace(
    start: float | Tensor,
    stop: float | Tensor,
    num: IntLike,
    base: float | Tensor = 10.0,
    dtype: DTypeLike | None = None,
    name: str | None = None,
) -> Tensor:
    """Raise `base` to `num` evenly spaced powers from `start` to `stop`."""
    wanted = _or_default(dtype)
    first, last, radix = (ops.full((), value, wanted).item() for value in (start, stop, base))
    exponents = ops.linspace(first, last, to_int(live(num)), DType.FLOAT64)
    return ops.cast(ops.elementwise_pow(ops.full((), radix, DType.FLOAT64), exponents), wanted)


def meshgrid(*args: Any, name: str | None = None, indexing: str | None = None) -> list[Tensor]:
    """Repeat each vector over the grid of them all. `indexing='xy'` swaps the grid's first two axes."""
    vectors = args[0] if len(args) == 1 and isinstance(args[0], (list, tuple)) else args
    if indexing not in (None, "ij", "xy"):
        raise invalid(f"indexing must be 'ij' or 'xy', not {indexing!r}")
    if not vectors or any(len(shape_of(x)) > 1 or x.dtype is not vectors[0].dtype for x in vectors):
        raise invalid(f"takes vectors of one dtype, but got {[(str(x.dtype), list(x.shape)) for x in vectors]}")
    axes = list(builtins.range(len(vectors)))
    if indexing == "xy":
        axes[:2] = reversed(axes[:2])
    grid = [vectors[axis]._count for axis in axes]
    return [
        ops.assign(ops.broadcast_to(ops.reshape(x, [x._count] + [1] * (len(grid) - axis - 1)), grid))
        for x, axis in zip(vectors, axes, strict=True)
    ]


# Diagonals and triangles


@aliases(num_rows="n", num_columns="m")
def eye(
    num_rows: IntLike,
    num_columns: IntLike | None = None,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """Return a matrix with ones on its diagonal and zeros elsewhere."""
    shape = [integer(num_rows), integer(num_rows if num_columns is None else num_columns)]
    if any(surely(length < 0) for length in shape):
        raise invalid(f"the lengths {shape} must not be negative", TypeError)

    def make() -> Tensor:
        result = ops.full(shape, 0, _or_default(dtype))
        ops.copy_(ops.diagonal(result, 0, 0, 1), ops.full((), 1, result.dtype))
        return result

    return created(make, out, device, requires_grad, pin_memory)


def _triangle(shape: list[int], offset: IntLike, lower: bool) -> Tensor:
    """Mark the elements of a matrix on a diagonal and to one side of it."""
    if len(shape) < 2 or any(surely(length < 0) for length in shape):
        raise invalid(f"shape {list(shape)} is not that of matrices")
    if any(type(length) is int and length == 0 for length in shape):
        return ops.full(shape, True, DType.BOOL)
    shift = larger(-_FAR, smaller(integer(offset), _FAR))
    rows = ops.arange(0, shape[-2], 1, DType.INT64)
    limits = ops.unsqueeze(rows if surely(shift == 0) else rows + shift, 1)
    columns = ops.arange(0, shape[-1], 1, DType.INT64)
    return columns <= limits if lower else columns >= limits


@method
@aliases(x="input")
def tril(x: Tensor, diagonal: int = 0, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """Zero what lies above a diagonal of the matrices in the last two axes."""
    return into(out, ops.where(_triangle(shape_of(x), diagonal, lower=True), x, ops.full((), 0, x.dtype)))


@method
@aliases(x="input")
def triu(x: Tensor, diagonal: int = 0, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """Zero what lies below a diagonal of the matrices in the last two axes."""
    return into(out, ops.where(_triangle(shape_of(x), diagonal, lower=False), x, ops.full((), 0, x.dtype)))


tril_ = method(in_place(tril))
triu_ = method(in_place(triu))


def _positions(count: int, dtype: DTypeLike = DType.INT64) -> Tensor:
    """Return the numbers below `count`."""
    return ops.arange(0, count, 1, DType.INT64).astype(dtype)


def _coordinates(mask: Tensor, dtype: DTypeLike) -> Tensor:
    return ops.cast(ops.transpose(ops.nonzero(mask), (1, 0)), dtype)


def tril_indices(row: int, col: int | None, offset: int = 0, dtype: DTypeLike = "int64") -> Tensor:
    """Return the rows and the columns of the elements that `tril` keeps."""
    return _coordinates(_triangle(integers([row, row if col is None else col]), offset, lower=True), dtype)


def triu_indices(row: int, col: int | None = None, offset: int = 0, dtype: DTypeLike = "int64") -> Tensor:
    """Return the rows and the columns of the elements that `triu` keeps."""
    return _coordinates(_triangle(integers([row, row if col is None else col]), offset, lower=False), dtype)


def _on_diagonal(x: Tensor, offset: int, axis1: int, axis2: int, padding: float) -> Tensor:
    """Return the tensor of which `x` is a diagonal."""
    *shape, length = shape_of(x) or [1]
    side = length + abs(integer(offset))
    for axis in sorted([axis_of(axis, [*shape, side, side]) for axis in (axis1, axis2)]):
        shape.insert(axis, side)
    result = full_beside(x, shape, padding)
    _C.write(ops.diagonal(result, offset, axis1, axis2), x)
    return result


@method
def diag(x: Tensor, offset: int = 0, padding_value: float = 0, name: str | None = None) -> Tensor:
    """Copy a diagonal out of a matrix, or put a vector on a diagonal of a new one."""
    if len(shape_of(x)) > 2:
        raise invalid(f"takes a vector or a matrix, not shape {list(x.shape)}")
    return ops.assign(ops.diagonal(x, offset, 0, 1)) if x.ndim == 2 else _on_diagonal(x, offset, 0, 1, padding_value)


@method
def diagflat(x: Tensor, offset: int = 0, name: str | None = None) -> Tensor:
    """Put all the elements of `x` on a diagonal of a new matrix."""
    return _on_diagonal(ops.flatten(x, 0, -1), offset, 0, 1, 0)


@method
def diag_embed(input: Any, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Tensor:
    """Put the vectors in the last axis on a diagonal of new matrices, which lie in `dim1` and `dim2`."""
    return _on_diagonal(input if isinstance(input, Tensor) else assign(input), offset, dim1, dim2, 0)


# Copies


def assign(x: Any, output: Tensor | None = None) -> Tensor:
    """Copy a tensor, an array, a list or a number. Python's floats give float64, and a number gives a vector.

    `output` takes the copy's values, shape and dtype, even if it is a parameter.
    """
    if not isinstance(x, Tensor) and is_symbolic(x):
        x = hooks.to_tensor(x if isinstance(x, (list, tuple)) else [x], None, DType.FLOAT64)
    elif not isinstance(x, Tensor):
        x = to_tensor(x if isinstance(x, np.ndarray) else np.atleast_1d(x))
    if output is None:
        return ops.assign(x)
    shape = shape_of(output)
    fits = output.dtype is x.dtype and same_shape(shape, x.shape)
    if x is output:
        return output
    if output.is_leaf and not output.stop_gradient:
        if output.persistable or x.stop_gradient or not _C.is_grad_enabled():
            # The output stays a leaf, so that a parameter that is loaded or decayed this way goes on training.
            either(fits, lambda: ops.copy_(output, x), lambda: output._set_data(ops.assign(x)))
            return output
        output.stop_gradient = True
    return into(output, x if surely(fits) else ops.assign(x))


@method
def clone(x: Tensor, name: str | None = None) -> Tensor:
    """Copy `x`. Gradients flow back through the copy."""
    return ops.assign(x)


def as_tensor(
    data: Any,
    dtype: DTypeLike | None = None,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """As `to_tensor`, with PyTorch's names for the options."""
    return created(lambda: to_tensor(data, dtype), None, device, requires_grad, pin_memory)


def asarray(
    obj: Any,
    *,
    dtype: DTypeLike | None = None,
    device: PlaceLike | None = None,
    copy: bool | None = None,
    requires_grad: bool = False,
) -> Tensor:
    """As `as_tensor`. With `copy=False`, a tensor that has the right dtype shares its memory."""
    if copy is False and isinstance(obj, Tensor):
        if device is not None and _resolve(device) != obj.place:
            raise invalid(f"a tensor on {obj.place} cannot be put on {device} without a copy")
        wanted = obj.dtype if dtype is None else dtype
        return created(lambda: obj.detach().astype(wanted), None, None, requires_grad, beside=obj)
    return as_tensor(obj, dtype, device, requires_grad)


@method
def create_tensor(dtype: DTypeLike, name: str | None = None, persistable: bool = False) -> Tensor:
    """Return a tensor that has no elements yet, as a target for `assign`."""
    return _without_elements(dtype, [], name, None, persistable)


def from_numpy(ndarray: NDArray[Any]) -> Tensor:
    """Copy an array into a new tensor."""
    if not isinstance(ndarray, np.ndarray):
        raise invalid(f"takes an array, not {describe(ndarray)}", TypeError)
    return to_tensor(ndarray)
