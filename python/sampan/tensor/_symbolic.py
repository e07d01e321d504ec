"""Checks and choices that also hold for lengths and numbers that are known only when a graph runs.

Python's `if`, `and`, `max` and `==` of lists ask for a truth value at once, which such a number does not have.
"""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from sampan._C import Tensor, ops
from sampan._tracing import hooks, is_symbolic, is_tracing
from sampan._types import dtype as DType


def surely(condition: Any) -> bool:
    """Tell whether a condition is known to hold."""
    return condition is True or (condition is not False and not is_symbolic(condition) and bool(condition))


def maybe(condition: Any) -> bool:
    """Tell whether a condition holds, or is not known yet."""
    return condition is not False and (condition is True or is_symbolic(condition) or bool(condition))


def every(conditions: Iterable[Any]) -> Any:
    """Do `all`."""
    if not is_tracing():
        return all(conditions)
    doubtful = [condition for condition in conditions if not surely(condition)]
    return all(map(maybe, doubtful)) and (not doubtful or functools.reduce(operator.and_, doubtful))


def require(condition: Any, error: Callable[[], Exception]) -> None:
    """Raise `error()` unless a condition, or each element of one, holds. A graph raises ValueError with its text."""
    if condition is True:
        return
    if not is_symbolic(condition):
        if not (ops.all(condition, (), False) if isinstance(condition, Tensor) else condition):
            raise error()
        return
    with hooks.tracing(None):
        text = str(error()).removeprefix("(InvalidArgument) ")
    ops.require_all(condition if isinstance(condition, Tensor) else ops.full((), condition, DType.BOOL), text)


def pick(condition: Any, a: Any, b: Any) -> Any:
    """Do `a if condition else b` for numbers."""
    if type(condition) is bool or not is_symbolic(condition):
        return a if condition else b
    dtype = DType.FLOAT64 if isinstance(a, float) or isinstance(b, float) else DType.INT64
    return ops.where(ops.full((), condition, DType.BOOL), ops.full((), a, dtype), ops.full((), b, dtype)).item()


def larger(a: Any, b: Any) -> Any:
    """Do `max`."""
    return pick(b > a, b, a)


def smaller(a: Any, b: Any) -> Any:
    """Do `min`."""
    return pick(b < a, b, a)


def _common_length(a: Any, b: Any) -> Any:
    if type(a) is int:
        return b if a == 1 else a
    if type(b) is int:
        return a if b == 1 else b
    return a if surely(a == b) else pick(a == 1, b, a)


def common_shape(*shapes: Sequence[int]) -> list[int]:
    """Return the shape to which several broadcast, if they do. The op that uses it names a length that does not fit."""
    axes = itertools.zip_longest(*map(reversed, shapes), fillvalue=1)
    return [functools.reduce(_common_length, lengths) for lengths in axes][::-1]
