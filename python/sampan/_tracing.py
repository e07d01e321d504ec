"""The way from Sampan's functions to the graph package, which is loaded only once something is traced."""

from __future__ import annotations

import functools
import importlib
import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar, cast

from sampan._C import Tensor, is_tracing, ops

if TYPE_CHECKING:
    from sampan._graph import hooks
else:

    class _OnFirstUse:
        def __getattr__(self, name: str) -> Any:
            return getattr(importlib.import_module("sampan._graph.hooks"), name)

    hooks = _OnFirstUse()

__all__ = [
    "at_least",
    "by_mode",
    "callee",
    "convertible",
    "differ",
    "either",
    "fails",
    "hooks",
    "is_symbolic",
    "is_tracing",
    "same_shape",
    "to_float",
    "to_int",
]

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])


def is_symbolic(value: object) -> bool:
    """Tell whether a tensor, a number or a list of them is known only when a graph runs."""
    return is_tracing() and hooks.holds_symbolic(value)


def either(test: Any, then: Callable[[], T], otherwise: Callable[[], T]) -> T:
    """Do `then() if test else otherwise()`, as a graph's branch if it must be. Neither may change Python's state."""
    if type(test) is bool or not is_tracing():
        return then() if test else otherwise()
    return hooks.branch(test, then, otherwise, ())


def by_mode(training: bool, train: Callable[[], T], test: Callable[[], T]) -> T:
    """Do `train() if training else test()`, such that a Program's `clone(for_test=True)` does the second."""
    if not training:
        return test()
    return hooks.by_mode(train, test) if is_tracing() else train()


def callee(function: F) -> F:
    """Return what to call for a function that may be the user's, which `to_static` converts."""
    return hooks.convert(function) if is_tracing() else function


def convertible(function: F) -> F:
    """Let a function's `if`, `for` and `while` become a graph's, as the user's do under `to_static`."""

    @functools.wraps(function)
    def _converting(*args: Any, **kwargs: Any) -> Any:
        return (hooks.rewritten(function) if is_tracing() else function)(*args, **kwargs)

    return cast("F", _converting)


def fails(valid: Any, rule: str) -> bool:
    """Tell whether a bool, or any element of a tensor, is known to be false. If it is unknown, the graph checks it."""
    if type(valid) is bool:
        return not valid
    if is_symbolic(valid):
        hooks.require(valid, rule)
        return False
    return not (ops.all(valid, (), False) if isinstance(valid, Tensor) else valid)


def same_shape(a: Sequence[int], b: Sequence[int]) -> bool:
    """Compare two shapes. In a graph, the answer may be known only when it runs."""
    if not is_tracing():
        return a == b
    answers = list(map(operator.eq, a, b))
    if len(a) != len(b) or any(same is False for same in answers):
        return False
    return functools.reduce(operator.and_, [same for same in answers if same is not True] or [True])


def differ(a: Sequence[int], b: Sequence[int]) -> bool:
    """Tell whether two shapes are known to differ. A graph checks as it runs that unknown lengths do not."""
    if not is_tracing():
        return a != b
    first, second = ([-1 if is_symbolic(length) else length for length in shape] for shape in (a, b))
    return fails(same_shape(a, b), f"the lengths {first} and {second} must be equal")


def at_least(value: int, floor: int) -> int:
    """Do `max` for whole numbers, which may be a graph's."""
    return floor + (value - floor) * (value > floor)


def to_int(value: Any) -> int:
    """Do `int()` for any number or tensor."""
    return hooks.integer(value) if is_symbolic(value) else int(value)


def to_float(value: Any) -> float:
    """Do `float()` for any number or tensor."""
    return (value.item() if isinstance(value, Tensor) else value) * 1.0 if is_symbolic(value) else float(value)
