"""Python's own functions, for values that are known only when the graph runs."""

from __future__ import annotations

import contextlib
import functools
import itertools
import math
import operator
import sys
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import sampan
from sampan._graph import control
from sampan._graph.forms import holds_traced
from sampan._graph.host import host
from sampan._graph.lists import Varying, varies
from sampan._graph.names import module_of, users_frames
from sampan._graph.number import Number
from sampan._graph.places import is_a
from sampan._graph.trace import active, current, holds_symbolic, is_symbolic
from sampan.jit._flow import Flow, fold
from sampan.jit._indexed import Indexed, extreme, has_unknown_length, plain, range_, to_indexed
from sampan.jit._rewrite import is_block
from sampan.tensor.array import array_length, array_read, array_write
from sampan.tensor.manipulation import tensor_array_to_tensor

REPLACEMENTS: dict[Any, Callable[..., Any]] = {}


def guarded(items: Any) -> Any:
    """Return what Python's own code can safely iterate over: for a list of unknown length, something that refuses."""
    return Varying(items) if varies(items) else items


def replaces(*originals: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Register a function that takes the original and its arguments."""

    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        REPLACEMENTS.update({original: functools.partial(function, original) for original in originals})
        return function

    return register


# Sequences


@replaces(range)
def _range(original: Any, *bounds: Any) -> Any:
    bounds = tuple(map(plain, bounds))
    if not any(is_a(bound, Number) for bound in bounds):
        return original(*bounds)
    numbers = [bound.to(int) if is_a(bound, Number) else operator.index(bound) for bound in bounds]
    return range_(*([0, *numbers, 1] if len(numbers) == 1 else [*numbers, 1][:3]))


@replaces(len)
def _len(original: Any, items: Any) -> Any:
    return to_indexed(items).length if has_unknown_length(items) else original(items)


@replaces(enumerate)
def _enumerate(original: Any, iterable: Any, start: Any = 0) -> Any:
    first = plain(start)
    if not has_unknown_length(iterable):
        if is_symbolic(first):
            return ((first + i, item) for i, item in original(iterable))
        return original(iterable, first)
    indexed = to_indexed(iterable)
    return Indexed(indexed.length, lambda i: (first + i, indexed.item(i)))


@replaces(reversed)
def _reversed(original: Any, items: Any) -> Any:
    if not has_unknown_length(items):
        return original(items)
    indexed = to_indexed(items)
    return Indexed(indexed.length, lambda i: indexed.item(indexed.length - 1 - i))


@replaces(zip)
def _zip(original: Any, *iterables: Any, strict: bool = False) -> Any:
    if not any(map(has_unknown_length, iterables)):
        return original(*iterables, strict=strict)
    parts = [to_indexed(items) for items in iterables]
    if strict:
        host(lambda *lengths: list(original(*map(range, lengths), strict=True)), *(part.length for part in parts))
    length = functools.reduce(functools.partial(extreme, min), (part.length for part in parts))
    return Indexed(length, lambda i: tuple(part.item(i) for part in parts))


@replaces(list, tuple)
def _list_or_tuple(original: Any, items: Any = ()) -> Any:
    if varies(items) or not has_unknown_length(items):
        return original(items)
    return original(fold(lambda made, item: [*made, item], items, []))


@replaces(isinstance, sampan.to_tensor, sampan.concat, sampan.stack)
@replaces(array_length, array_read, array_write, tensor_array_to_tensor)
def _as_it_is(original: Any, *args: Any, **kwargs: Any) -> Any:
    """These can take a list of unknown length as it is."""
    return original(*args, **kwargs)


@replaces(sum)
def _sum(original: Any, items: Any, start: Any = 0) -> Any:
    return fold(operator.add, items, start) if has_unknown_length(items) else original(items, start)


@replaces(sampan.add_n)
def _add_n(original: Any, inputs: Any, name: str | None = None) -> Any:
    if not varies(inputs):
        return original(inputs)
    return fold(operator.add, Varying(inputs)[1:], Varying(inputs)[0].clone())


# Numbers


@replaces(bool)
def _bool(original: Any, value: Any = False) -> Any:
    return control.truth(value)


@replaces(int, float, operator.index)
def _int_or_float(original: Any, *args: Any, **kwargs: Any) -> Any:
    if len(args) == 1 and is_a(value := plain(args[0]), Number):
        return value.to(float if original is float else int)
    return original(*map(plain, args), **kwargs)


@replaces(type)
def _type(original: Any, *args: Any) -> Any:
    return args[0].kind if len(args) == 1 and is_a(args[0], Number) else original(*args)


@replaces(min, max)
def _min_or_max(original: Any, *args: Any, **kwargs: Any) -> Any:
    if len(args) == 1 and not has_unknown_length(args[0]):
        args = (list(args[0]),)
    items = args[0] if len(args) == 1 else args
    if kwargs.get("key") is not None or not holds_symbolic(items) or (kwargs and has_unknown_length(items)):
        return original(guarded(items), **kwargs)
    better = functools.partial(extreme, original)
    if has_unknown_length(items):
        return fold(better, items, to_indexed(items).item(0))
    return functools.reduce(better, items)


@replaces(any, all)
def any_or_all(original: Any, items: Any) -> Any:
    """Do `any` or `all`, which stop at the first item that decides."""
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


@replaces(math.sqrt, math.exp, math.log, math.log2, math.log10, math.sin, math.cos, math.tan, math.tanh)
@replaces(math.isnan, math.isinf, math.isfinite)
def _elementary(original: Any, x: Any, *base: Any) -> Any:
    if not is_a(x := plain(x), Number):
        return original(x, *base)
    result = x.map(getattr(sampan, original.__name__), original, float)
    return result / _elementary(math.log, *base) if base else result


@replaces(math.pow)
def _pow(original: Any, x: Any, y: Any) -> Any:
    return (plain(x) * 1.0) ** plain(y) if holds_symbolic([x, y]) else original(x, y)


@replaces(math.floor, math.ceil, math.trunc, round)
def _rounded(original: Any, x: Any, *digits: Any) -> Any:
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


@replaces(contextlib.suppress)
@contextlib.contextmanager
def _suppress(original: Any, *errors: type[BaseException]) -> Iterator[None]:
    with original(*errors), catching():
        yield


@replaces(warnings.warn)
def _warn(original: Any, message: Any, category: Any = None, stacklevel: int = 1, source: Any = None) -> Any:
    """A warning that depends on a tensor is given when the graph runs."""
    frames = list(users_frames())
    # A call is at the line of its innermost block.
    calls = frames[:1] + [outer for inner, outer in itertools.pairwise(frames) if not is_block(inner.f_code)]
    frame = calls[: max(stacklevel, 1)][-1]
    where = frame.f_code.co_filename, frame.f_lineno, module_of(frame)
    registry = frame.f_globals.setdefault("__warningregistry__", {})

    def warn() -> None:
        warnings.warn_explicit(message, category or UserWarning, *where, registry, source=source)

    return host(warn, values_only=True) if active().depth else warn()


@replaces(print)
def _print(original: Any, *values: Any, **options: Any) -> None:
    trace = active()
    if trace.kind == "full" and not trace.depth and not holds_traced(values) and not holds_symbolic(values):
        return original(*values, **options)
    if "file" in options and options["file"] in (sys.stdout, None):
        del options["file"]

    def print_(*given: Any) -> None:
        original(*given, **options)

    return host(print_, *values, values_only=True)
