"""Python's numbers, where they are known only when the graph runs: lengths, items, and what loops count."""

from __future__ import annotations

import contextlib
import math
import numbers
import operator
from collections.abc import Callable, Iterable
from typing import Any, NoReturn

from sampan._C import Tensor, ops
from sampan._graph.spelling import spell
from sampan._graph.trace import Type, active, refuse
from sampan._types import COMPLEXES, FLOATS, HALVES, INEXACT
from sampan._types import dtype as DType

# From the narrowest.
KINDS: dict[type, DType] = {bool: DType.BOOL, int: DType.INT64, float: DType.FLOAT64}
_RANKS = {kind: rank for rank, kind in enumerate(KINDS)}
_SCALINGS = (operator.add, operator.mul, operator.sub, operator.truediv, operator.pow)
_COMMUTATIVE = (operator.add, operator.mul, operator.and_, operator.or_)
# What an operator gives with a plain operand. None stands for the other operand.
_SETTLED: dict[tuple[Any, type, int], int | None] = {
    **{(function, int, 0): None for function in (operator.add, operator.sub)},
    **{(function, int, 1): None for function in (operator.mul, operator.floordiv)},
    (operator.mul, int, 0): 0,
    (operator.mod, int, 1): 0,
    (operator.and_, bool, True): None,
    (operator.and_, bool, False): False,
    (operator.or_, bool, False): None,
    (operator.or_, bool, True): True,
}
# What an unknown length is taken to be like: long, and a multiple of whatever it is divided by.
_TYPICAL_LENGTH = 2**8 * 3**3 * 5**2 * 7


def kind_of(value: object) -> type | None:
    """Return bool, int or float for a number of Python's, NumPy's or a graph's, and None for anything else."""
    if isinstance(value, Number):
        return value.kind
    if type(value).__name__ in ("bool", "bool_"):
        return bool
    if issubclass(type(value), numbers.Real):
        return int if issubclass(type(value), numbers.Integral) else float
    return None


def wider(*kinds: type) -> type:
    """Return the kind that holds numbers of all these."""
    return max(kinds, key=_RANKS.__getitem__)


def widest_dtype(dtypes: Iterable[DType]) -> DType:
    """Return the dtype that holds the most. Any float does more than any integer."""
    return max(dtypes, key=lambda each: (each in INEXACT, each not in HALVES, each.value))


def as_tensor(value: Any, dtype: DType) -> Tensor:
    """Return any number as a 0-D tensor."""
    return value.tensor.astype(dtype) if isinstance(value, Number) else ops.full((), value, dtype)


def number(x: Tensor, guess: Any = None) -> Any:
    """Return the only element of a tensor: as Python's number if it is known already."""
    if (known := active().tracer.known(x)) is not None:
        return known
    if x.dtype in COMPLEXES:
        refuse("a complex element cannot become a Python number in a graph; keep it in a tensor")
    kind = bool if x.dtype is DType.BOOL else float if x.dtype in FLOATS else int
    # A copy, since the tensor may be written later.
    return Number(ops.cast(ops.reshape(x.detach(), ()), KINDS[kind]), guess)


class Number:
    """A bool, int or float. One that follows from lengths alone has a `guess`, for code that needs an answer now."""

    _is_traced_value = True
    __array_ufunc__ = None
    tensor: Tensor

    def __init__(self, tensor: Tensor, guess: Any = None) -> None:
        self.tensor, self.guess = tensor, guess
        self.kind = next(kind for kind, dtype in KINDS.items() if dtype is tensor.dtype)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """What `isinstance` goes by."""
        return self.kind

    def _operand(self) -> Tensor:
        return self.tensor

    def to(self, kind: type) -> Number:
        """Do `bool()`, `int()` or `float()`."""
        if kind is self.kind:
            return self
        return Number(self.tensor.astype(KINDS[kind]), None if self.guess is None else kind(self.guess))

    def map(self, op: Callable[[Tensor], Tensor], function: Callable[[Any], Any], at_least: type = int) -> Number:
        """Apply an op, which does to tensors what `function` does to numbers."""
        return Number(op(self.to(wider(self.kind, at_least)).tensor), _guess(function, self))

    def __bool__(self) -> bool:
        trace = active()
        if self.guess is None or not trace.may_assume:
            refuse(
                "the truth of a value that is known only when the graph runs is needed by code that is not converted; "
                "test it with `if` in a function whose source is in a file, or use paddle.where"
            )
        trace.tracer.emit("assume", (self.to(bool).tensor, bool(self.guess)), [])
        return bool(self.guess)

    def __index__(self) -> NoReturn:
        refuse(
            "Python code that is not converted needs a number that is known only when the graph runs; "
            "compute with tensors instead, or give the input a fixed shape"
        )

    __int__ = __float__ = __complex__ = __index__

    def __hash__(self) -> int:
        self.__index__()

    def __neg__(self) -> Number:
        return self.map(operator.neg, operator.neg)

    def __pos__(self) -> Number:
        return self.to(wider(self.kind, int))

    def __abs__(self) -> Number:
        return self.map(abs, abs)

    def __invert__(self) -> Number:
        return self.map(operator.invert, operator.invert)

    def __trunc__(self) -> Number:
        return self.to(int)

    def __floor__(self) -> Number:
        return (self.map(ops.floor, math.floor) if self.kind is float else self).to(int)

    def __ceil__(self) -> Number:
        return -(-self).__floor__()

    def __round__(self, digits: int | None = None) -> Number:
        if self.kind is not float and (digits or 0) >= 0:
            return +self
        scale = 10.0 ** (digits or 0)
        rounded = combine(operator.mul, self, scale, float).map(ops.round, lambda value: float(round(value))) / scale
        return rounded.to(int if digits is None else self.kind)

    def __divmod__(self, other: Any) -> tuple[Any, Any]:
        return operator.floordiv(self, other), operator.mod(self, other)

    def __copy__(self) -> Number:
        return self

    def __deepcopy__(self, memo: object) -> Number:
        return self

    def __repr__(self) -> str:
        return spell(f"<{self.kind.__name__}>")

    def __format__(self, spec: str) -> str:
        return repr(self)


class Length(Number):
    """The length of an axis. Most are read and never used, so it becomes a node only when it is."""

    def __init__(self, of: Tensor, axis: int) -> None:
        self.of, self.axis, self.kind, self.guess = of, axis, int, _TYPICAL_LENGTH
        self._shape = tuple(of._traced_shape)
        self.key = (of._handle, axis, *self._shape)

    @property
    def tensor(self) -> Tensor:  # type: ignore[override]
        """A new node, since an earlier one may be in a branch that has ended."""
        if tuple(self.of._traced_shape) != self._shape:
            refuse("a length is used after its tensor was reshaped in place; reshape a copy")
        return active().emit("length", self.of, self.axis, result=Type((), DType.INT64))

    def __repr__(self) -> str:
        return spell("-1")


def _guess(function: Callable[..., Any], *operands: Any) -> Any:
    guesses = [x.guess if isinstance(x, Number) else x for x in operands]
    with contextlib.suppress(ArithmeticError, ValueError):
        return None if None in guesses else function(*guesses)
    return None


def _with_tensor(value: Number, x: Tensor, divides: bool) -> Tensor:
    """Give a number the dtype in which one of Python's would meet `x`."""
    if x.dtype not in INEXACT and (divides or value.kind is float):
        return as_tensor(value, DType.FLOAT32)
    return as_tensor(value, DType.INT64 if x.dtype is DType.BOOL and value.kind is int else x.dtype)


def _simplified(function: Callable[[Any, Any], Any], a: Any, b: Any) -> Any:
    """Return the result for two ints or two bools if a plain one settles it, so that no node is needed."""
    for plain, other in [(b, a), (a, b)] if function in _COMMUTATIVE else [(b, a)]:
        if type(plain) in (int, bool) and (key := (function, type(plain), plain)) in _SETTLED:
            return other if _SETTLED[key] is None else _SETTLED[key]
    return None


def _whole_power(base: Any, exponent: Any) -> Any:
    """Do `**` for ints, which gives a float if the exponent turns out to be negative."""
    from sampan._graph.control import branch  # Branches make Numbers.

    def power(kind: type) -> Number:
        return Number(as_tensor(base, KINDS[kind]) ** as_tensor(exponent, KINDS[kind]))

    return branch(exponent < 0, lambda: power(float), lambda: power(int), ())


def combine(function: Callable[[Any, Any], Any], a: Any, b: Any, at_least: type, op: Any = None) -> Any:
    """Apply an operator to a Number and another number or a tensor. `op` is its form for tensors, if that differs."""
    op = op or function
    if isinstance(a, Tensor) or isinstance(b, Tensor):
        x = a if isinstance(a, Tensor) else b
        # These operators do not round a number to half precision first.
        if x.dtype in HALVES and function in (_SCALINGS if x is a else _SCALINGS[:2]):
            a, b = (y.astype(DType.FLOAT32) if y is x else y for y in (a, b))
            return combine(function, a, b, at_least).astype(x.dtype)
        return op(*(y if y is x else _with_tensor(y, x, function is operator.truediv) for y in (a, b)))
    first, second = kind_of(a), kind_of(b)
    if first is None or second is None:
        return NotImplemented
    if first is second is not float and (simple := _simplified(function, a, b)) is not None:
        return simple
    if function is operator.pow and wider(first, second) is int and isinstance(b, Number) and b.guess is None:
        return _whole_power(a, b)
    negative_power = function is operator.pow and not isinstance(b, Number) and b < 0
    dtype = KINDS[wider(first, second, float if negative_power else at_least)]
    return Number(op(as_tensor(a, dtype), as_tensor(b, dtype)), _guess(function, a, b))


def _compare(function: Callable[[Any, Any], Any], a: Number, b: Any) -> Any:
    if type(a) is Length:
        if type(b) is Length and a.key == b.key:
            return function(0, 0)
        if type(b) is int and (b < 0 or (b == 0 and function in (operator.ge, operator.lt))):
            return function(0, b)
    result = combine(function, a, b, bool)
    # Code asks whether a length is 0 or 1 to find a special case, and whether it is anything else to find a mistake.
    asks_to_check = function in (operator.eq, operator.ne) and (isinstance(b, Number) or (type(b) is int and b > 1))
    if asks_to_check and result.guess is not None:
        result.guess = function is operator.eq
    return result


def _define_operators() -> None:
    arithmetic = dict.fromkeys(("add", "sub", "mul", "floordiv", "mod", "pow", "lshift", "rshift"), int)
    for name, kind in (arithmetic | {"truediv": float, "and": bool, "or": bool, "xor": bool}).items():
        function = getattr(operator, f"__{name}__")
        setattr(Number, f"__{name}__", lambda a, b, f=function, k=kind: combine(f, a, b, k))
        setattr(Number, f"__r{name}__", lambda b, a, f=function, k=kind: combine(f, a, b, k))
    for name in ("eq", "ne", "lt", "le", "gt", "ge"):
        function = getattr(operator, name)
        setattr(Number, f"__{name}__", lambda a, b, f=function: _compare(f, a, b))


_define_operators()
