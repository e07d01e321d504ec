"""Python's own functions, for values that are known only when the graph runs."""

from __future__ import annotations

import contextlib
import functools
import itertools
import math
import operator
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import sampan
from sampan._C import Tensor
from sampan._graph import control
from sampan._graph.forms import holds_traced
from sampan._graph.host import host
from sampan._graph.lists import Varying, varies
from sampan._graph.names import is_library
from sampan._graph.number import Number, combine, kind_of
from sampan._graph.places import is_a
from sampan._graph.trace import active, current, holds_symbolic, is_symbolic, refuse
from sampan.jit._rewrite import is_block
from sampan.tensor.array import array_length, array_read, array_write
from sampan.tensor.manipulation import tensor_array_to_tensor

REPLACEMENTS: dict[Any, Callable[..., Any]] = {}


def _replaces(*originals: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Register a function that takes the original and its arguments."""

    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        REPLACEMENTS.update({original: functools.partial(function, original) for original in originals})
        return function

    return register


def plain(value: Any) -> Any:
    """Return a tensor's only element, and anything else as it is."""
    return value.item() if is_a(value, Tensor) and is_symbolic(value) else value


# Sequences


class Indexed:
    """A sequence as its length, which may be a Number, and a function from positions to items."""

    def __init__(self, length: Any, item: Callable[[Any], Any]) -> None:
        self.length, self.item = length, item

    def __iter__(self) -> Iterator[Any]:
        refuse("only a `for` statement can loop over something whose length depends on a tensor; use one")


def _range(start: Any, stop: Any, step: Any) -> Indexed:
    return Indexed(_extreme(max, -((start - stop) // step), 0), lambda i: start + i * step)


def as_indexed(items: Any) -> Indexed | None:
    """Describe something that a graph's loop can go through."""
    if type(items) is range:
        return _range(items.start, items.stop, items.step)
    if is_a(items, Tensor) and items.ndim > 0:
        return Indexed(items.shape[0], items.__getitem__)
    if varies(items):
        return Indexed(Varying(items).length(), Varying(list(items)).__getitem__)
    return items if type(items) is Indexed else None


def has_unknown_length(items: Any) -> bool:
    return type(items) is Indexed or varies(items) or (is_a(items, Tensor) and items._traced_shape[:1] == [-1])


def _indexed(items: Any) -> Indexed:
    if (indexed := as_indexed(items)) is not None:
        return indexed
    listed = list(items)
    return Indexed(len(listed), functools.partial(pick, listed))


def pick(items: Any, index: Any) -> Any:
    """Do `items[index]` for a sequence of Python's and an index that is a Number."""
    options = [items[i] for i in range(len(items))]
    position = index + (index < 0) * len(options)
    # The positions just outside stand for all that raise IndexError.
    clamped = _extreme(min, _extreme(max, position, -1), len(options))
    return control.switch(clamped + 1, [len(options), *range(len(options) + 1)], options.__getitem__, [options])


@_replaces(range)
def _(original: Any, *bounds: Any) -> Any:
    bounds = tuple(map(plain, bounds))
    if not any(is_a(bound, Number) for bound in bounds):
        return original(*bounds)
    numbers = [bound.to(int) if is_a(bound, Number) else operator.index(bound) for bound in bounds]
    return _range(*([0, *numbers, 1] if len(numbers) == 1 else [*numbers, 1][:3]))


@_replaces(len)
def _(original: Any, items: Any) -> Any:
    return _indexed(items).length if has_unknown_length(items) else original(items)


@_replaces(enumerate)
def _(original: Any, iterable: Any, start: Any = 0) -> Any:
    first = plain(start)
    if not has_unknown_length(iterable):
        return (
            ((first + i, item) for i, item in original(iterable)) if is_symbolic(first) else original(iterable, first)
        )
    indexed = _indexed(iterable)
    return Indexed(indexed.length, lambda i: (first + i, indexed.item(i)))


@_replaces(reversed)
def _(original: Any, items: Any) -> Any:
    if not has_unknown_length(items):
        return original(items)
    indexed = _indexed(items)
    return Indexed(indexed.length, lambda i: indexed.item(indexed.length - 1 - i))


@_replaces(zip)
def _(original: Any, *iterables: Any, strict: bool = False) -> Any:
    if not any(map(has_unknown_length, iterables)):
        return original(*iterables, strict=strict)
    parts = [_indexed(items) for items in iterables]
    if strict:
        host(lambda *lengths: list(original(*map(range, lengths), strict=True)), *(part.length for part in parts))
    return Indexed(_extreme(min, *(part.length for part in parts)), lambda i: tuple(part.item(i) for part in parts))


_OF_ARRAYS = array_length, array_read, array_write, tensor_array_to_tensor


@_replaces(list, tuple)
def _(original: Any, items: Any = ()) -> Any:
    if varies(items) or not has_unknown_length(items):
        return original(items)
    return original(fold(lambda made, item: [*made, item], items, []))


@_replaces(isinstance, sampan.to_tensor, sampan.concat, sampan.stack, *_OF_ARRAYS)
def _(original: Any, *args: Any, **kwargs: Any) -> Any:
    """These can take a list of unknown length as it is."""
    return original(*args, **kwargs)


def fold(function: Callable[[Any, Any], Any], items: Any, start: Any) -> Any:
    """Do `functools.reduce` as a graph's loop."""
    from sampan.jit._flow import Flow

    total = start

    def add(item: Any) -> None:
        nonlocal total
        total = function(total, item)

    with Flow(lambda: (total, function)) as flow:
        flow.each(items, add)
    return total


@_replaces(sum)
def _(original: Any, items: Any, start: Any = 0) -> Any:
    return fold(operator.add, items, start) if has_unknown_length(items) else original(items, start)


@_replaces(sampan.add_n)
def _(original: Any, inputs: Any, name: str | None = None) -> Any:
    if not varies(inputs):
        return original(inputs)
    return fold(operator.add, Varying(inputs)[1:], Varying(inputs)[0].clone())


@_replaces(map, functools.reduce)
def _(original: Any, function: Any, *args: Any, **kwargs: Any) -> Any:
    from sampan.jit._runtime import call

    return original(call(function), *map(_known, args), **kwargs)


# Numbers


@_replaces(bool)
def _(original: Any, value: Any = False) -> Any:
    return control.truth(value)


@_replaces(int, float, operator.index)
def _(original: Any, *args: Any, **kwargs: Any) -> Any:
    if len(args) == 1 and is_a(value := plain(args[0]), Number):
        return value.to(float if original is float else int)
    return original(*map(plain, args), **kwargs)


@_replaces(type)
def _(original: Any, *args: Any) -> Any:
    return args[0].kind if len(args) == 1 and is_a(args[0], Number) else original(*args)


@_replaces(min, max)
def _extreme(original: Any, *args: Any, **kwargs: Any) -> Any:
    if len(args) == 1 and not has_unknown_length(args[0]):
        args = (list(args[0]),)
    items = args[0] if len(args) == 1 else args
    if kwargs.get("key") is not None or not holds_symbolic(items) or (kwargs and has_unknown_length(items)):
        return original(_known(items), **kwargs)

    beats = operator.gt if original is max else operator.lt

    def op(a: Tensor, b: Tensor) -> Tensor:
        return sampan.where(beats(b, a), b, a)  # The first of two wins if either is NaN.

    def better(a: Any, b: Any) -> Any:
        if kind_of(a) and kind_of(a) is kind_of(b):
            return combine(original, a, b, bool, op) if is_symbolic(a) or is_symbolic(b) else original(a, b)
        return control.branch(beats(b, a), lambda: b, lambda: a, ())

    return (
        fold(better, items, _indexed(items).item(0)) if has_unknown_length(items) else functools.reduce(better, items)
    )


def _known(items: Any) -> Any:
    return Varying(items) if varies(items) else items


@_replaces(any, all)
def _(original: Any, items: Any) -> Any:
    from sampan.jit._flow import Flow

    decisive = original is any
    found: Any = not decisive
    if type(items) in (list, tuple) and not varies(items) and holds_symbolic(items):
        return functools.reduce(operator.or_ if decisive else operator.and_, map(control.truth, items), found)

    def decide() -> None:
        nonlocal found
        found = decisive
        flow.breaks()

    with Flow(lambda: found) as flow:
        flow.each(items, lambda item: flow.branch(control.truth(item) ^ (not decisive), decide))
    return found


@_replaces(math.sqrt, math.exp, math.log, math.log2, math.log10, math.sin, math.cos, math.tan, math.tanh)
@_replaces(math.isnan, math.isinf, math.isfinite)
def _(original: Any, x: Any, *base: Any) -> Any:
    if not is_a(x := plain(x), Number):
        return original(x, *base)
    result = x.map(getattr(sampan, original.__name__), original, float)
    return result / REPLACEMENTS[math.log](*base) if base else result


@_replaces(math.pow)
def _(original: Any, x: Any, y: Any) -> Any:
    return (plain(x) * 1.0) ** plain(y) if holds_symbolic([x, y]) else original(x, y)


@_replaces(math.floor, math.ceil, math.trunc, round)
def _(original: Any, x: Any, *digits: Any) -> Any:
    return original(x if original is round else plain(x), *digits)


# Errors and printing


@contextlib.contextmanager
def catching() -> Iterator[None]:
    """Mark the body of a `try` that has handlers."""
    trace = current()
    if trace is not None:
        trace.handlers += 1
    try:
        yield
    finally:
        if trace is not None:
            trace.handlers -= 1


@_replaces(contextlib.suppress)
@contextlib.contextmanager
def _(original: Any, *errors: type[BaseException]) -> Iterator[None]:
    with original(*errors), catching():
        yield


@_replaces(warnings.warn)
def _(original: Any, message: Any, category: Any = None, stacklevel: int = 1, source: Any = None) -> Any:
    """One that a tensor decides on waits for the graph."""
    stack = traceback.walk_stack(sys._getframe())
    frames = [frame for frame, _ in stack if not is_library(frame.f_globals.get("__name__"))]
    # A call is at the line of its innermost block.
    calls = frames[:1] + [outer for inner, outer in itertools.pairwise(frames) if not is_block(inner.f_code)]
    frame = calls[: max(stacklevel, 1)][-1]
    where = frame.f_code.co_filename, frame.f_lineno, frame.f_globals.get("__name__")
    registry = frame.f_globals.setdefault("__warningregistry__", {})

    def warn() -> None:
        warnings.warn_explicit(message, category or UserWarning, *where, registry, source=source)

    return host(warn, values_only=True) if active().depth else warn()


@_replaces(print)
def _(original: Any, *values: Any, **options: Any) -> None:
    trace = active()
    if trace.kind == "full" and not trace.depth and not holds_traced(values) and not holds_symbolic(values):
        return original(*values, **options)
    if "file" in options and options["file"] in (sys.stdout, None):
        del options["file"]

    def print_(*given: Any) -> None:
        original(*given, **options)

    return host(print_, *values, values_only=True)
