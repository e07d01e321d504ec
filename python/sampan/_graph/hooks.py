"""What Tensor's members and Sampan's functions do differently while a graph is being built."""

from __future__ import annotations

import math
import operator
import sys
from collections.abc import Callable
from types import CellType, FrameType, FunctionType
from typing import Any

from sampan._C import Tensor, ops
from sampan._errors import public_caller
from sampan._graph.control import branch
from sampan._graph.forms import holds_traced
from sampan._graph.functional import by_mode, while_loop
from sampan._graph.host import host
from sampan._graph.lists import Splice, Varying, varies
from sampan._graph.names import is_library, is_sampans, module_of
from sampan._graph.number import KINDS, Length, Number, as_tensor, kind_of, number, widest_dtype
from sampan._graph.places import Cell, is_a
from sampan._graph.spelling import spell
from sampan._graph.trace import active, current, holds_symbolic, is_symbolic, refuse, tracing, unchanged
from sampan._types import Size, dtype_name
from sampan._types import dtype as DType

# The rest of Sampan reaches these through this module too.
__all__ = [
    "Varying",
    "active",
    "branch",
    "by_mode",
    "holds_symbolic",
    "host",
    "refuse",
    "tracing",
    "varies",
    "while_loop",
]

_UNREADABLE = (
    "NumPy and Python cannot read a tensor whose elements are known only when the graph runs; "
    "use Paddle's functions, or return the tensor and read it outside"
)
_MAX_ITEMS = 4096  # Each takes several nodes.


def locate() -> str:
    """Say which line of the user's is running."""
    frame: FrameType = sys._getframe(1)
    while frame.f_back is not None and is_library(module_of(frame)):
        frame = frame.f_back
    return f"{frame.f_code.co_filename}:{frame.f_lineno}".encode(errors="replace").decode()


def _gets_numbers(x: Tensor, reader: FrameType) -> bool:
    """In static mode the user's code sees -1 for an unknown length, as in Paddle."""
    if (trace := current()) is None or not trace.holds(x):
        return False
    if trace.kind != "program" or trace.convert is not unchanged:
        return True
    return is_sampans(module := module_of(reader)) and not str(module).startswith("sampan.static._")


def _lengths(x: Tensor) -> Size:
    found: list[Any] = [Length(x, axis) if length == -1 else length for axis, length in enumerate(x._traced_shape)]
    return Size(found)


def lengths(x: Tensor) -> Any:
    """Return a shape that has unknown lengths."""
    return _lengths(x) if _gets_numbers(x, sys._getframe(1)) else x._traced_shape


def count(x: Tensor) -> Any:
    """Return a number of elements that is unknown."""
    return math.prod(_lengths(x)) if _gets_numbers(x, sys._getframe(1)) else -1


class _Count(Number):
    """`Tensor.size`, which can also be called."""

    shape: Size

    def __call__(self, dim: int | None = None) -> Any:
        return self.shape if dim is None else self.shape[dim]


def size(x: Tensor) -> Any:
    """Do `Tensor.size` for a shape that has unknown lengths."""
    if not _gets_numbers(x, sys._getframe(2)):
        return x.numel() if current() and active().holds(x) else -1
    total: Any = math.prod(_lengths(x))
    result = _Count(as_tensor(total, DType.INT64), getattr(total, "guess", total))
    result.shape = _lengths(x)
    return result


def item(x: Tensor) -> Any:
    """Return the only element."""
    if is_symbolic(x):
        return number(x)
    with tracing(None):
        return x._item()


def integer(value: Any) -> Any:
    """Return a symbolic tensor or number as a whole number."""
    found = number(value) if is_a(value, Tensor) else value
    return found.to(int) if is_a(found, Number) else operator.index(found)


def items(x: Tensor) -> Any:
    """Do `tolist` for a symbolic tensor."""
    if -1 in x._traced_shape or x._count > _MAX_ITEMS:
        refuse(_UNREADABLE)
    return number(x) if x.ndim == 0 else [items(row) for row in x]


def fill_in(shape: list[Any], old: list[Any], known: Callable[[Any, Any], list[int]]) -> list[Any]:
    """Settle the 0s of a shape for `reshape`, and its -1 if the unknown lengths cancel. `known` does it for ints."""
    if not holds_symbolic([shape, old]):
        return known(shape, old) if 0 in shape else shape
    shape = [old[axis] if type(n) is int and n == 0 and axis < len(old) else n for axis, n in enumerate(shape)]
    unknown = [
        sorted(n.key if type(n) is Length else (0, 0) for n in each if type(n) is not int) for each in (shape, old)
    ]
    given, total = (math.prod(n for n in each if type(n) is int) for each in (shape, old))
    if unknown[0] == unknown[1] and given < 0 and total % given == 0:
        return [total // -given if type(n) is int and n == -1 else n for n in shape]
    return shape


def describe(x: Tensor) -> str:
    """Do `repr` for a symbolic tensor."""
    shape = list(x._traced_shape)
    return spell(f"Variable(shape={shape}, dtype={dtype_name(x.dtype)}, stop_gradient={x.stop_gradient})")


def check_use(x: Tensor, use: str) -> None:
    """Refuse what needs a real tensor, or its place on the tape."""
    if use == "numpy":
        if is_symbolic(x):
            refuse(_UNREADABLE)
    elif is_symbolic(x) or active().kind != "program":
        refuse(f"{use} cannot be part of a graph; use it outside, or take gradients with paddle.grad")


def convert(function: Any) -> Any:
    """Return what to call in the place of a function that may be the user's."""
    return active().convert(function)


def rewritten(function: Any) -> Any:
    """Convert a function of Sampan's own."""
    from sampan.jit._rewrite import convert

    return convert(function)


def require(valid: Any, rule: str) -> None:
    """Make the graph raise unless a bool, or every element of a tensor, is true."""
    caller = public_caller(sys._getframe(2))
    ops.require_all(valid if is_a(valid, Tensor) else valid.tensor, f"in {caller}, {rule}" if caller else rule)


def writes_at_once(x: Tensor, value: Any) -> bool:
    """In static mode, giving a real tensor real values is no part of the program."""
    return active().kind == "program" and not active().holds(x) and not is_symbolic(value)


def retain_grads(x: Tensor) -> None:
    """Make the tensor that the graph computes keep its gradient."""
    host(Tensor.retain_grads, x)


def add_hook(x: Tensor, hook: Callable[..., Any]) -> Callable[[], bool]:
    """Give the tensor that the graph computes a hook."""
    is_function = type(hook) is FunctionType
    cells = [Cell(cell) for cell in (hook.__closure__ or () if is_function else ())]
    # It gets real values for the variables that hold symbolic ones.
    values = [cell.read() for cell in cells]
    traced = {i: value for i, value in enumerate(values) if holds_traced(value)}

    def register_hook(real: Tensor, given: dict[int, Any], defaults: Any) -> None:
        bound = hook
        if is_function:
            closure = tuple(CellType(given[i]) if i in given else cell.holder for i, cell in enumerate(cells))
            bound = FunctionType(hook.__code__, hook.__globals__, None, defaults, closure)
            bound.__kwdefaults__ = hook.__kwdefaults__
        if not real.stop_gradient:
            real.register_hook(bound)

    def is_bound_already() -> bool:
        pairs = zip((cell.read() for cell in cells), values, strict=True)
        return all(now is then or not holds_traced([now, then]) for now, then in pairs)

    active().expect(is_bound_already, "this hook uses a variable that is assigned later; give it one of its own")
    host(register_hook, x, traced, hook.__defaults__ if is_function else None)
    return lambda: refuse("a hook that a graph registers cannot be removed; register it outside the converted function")


def to_tensor(data: Any, dtype: DType | None, default: DType) -> Tensor:
    """Stack nested lists of symbolic tensors and numbers. Python's floats count as the `default` dtype."""

    def flat(value: Any) -> list[Any]:
        return [leaf for item in value for leaf in flat(item)] if is_a(value, (list, tuple)) else [value]

    def stacked(value: Any) -> Tensor:
        if varies(value):
            return Varying(value).join("stack", 0).astype(wanted)
        if is_a(value, (list, tuple)):
            return ops.stack([stacked(item) for item in value], 0)
        return value.detach().astype(wanted) if is_a(value, Tensor) else as_tensor(value, wanted)

    def dtype_of(leaf: Any) -> DType:
        if type(leaf) is Splice and leaf.kind is None:
            leaf = leaf.tensor
        kind = leaf.kind if type(leaf) is Splice else kind_of(leaf)
        return leaf.dtype if kind is None else default if kind is float else KINDS[kind]

    wanted = dtype or widest_dtype(map(dtype_of, flat(data)))
    return ops.assign(stacked(data)).detach()
