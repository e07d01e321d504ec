"""What converted code calls, as `_jit`, for its expressions. Outside a trace, each does just what Python would."""

from __future__ import annotations

import contextlib
import functools
import sys
import types
import weakref
from collections.abc import Callable, Iterator
from typing import Any

from sampan._graph import control
from sampan._graph.choice import Choice, distribute
from sampan._graph.control import Action, truth
from sampan._graph.forms import holds_traced
from sampan._graph.hooks import holds_symbolic
from sampan._graph.lists import Varying, refuse_use, varies
from sampan._graph.names import is_library
from sampan._graph.number import Number
from sampan._graph.places import is_a
from sampan._graph.state import Snapshot
from sampan._graph.trace import active, current, host, is_symbolic, is_traced_value, refuse
from sampan.jit import _builtins, _rewrite
from sampan.jit._flow import Flow
from sampan.nn.layer._tree import Tree

__all__ = ["Flow", "Text", "and_", "assert_", "call", "catching", "choose", "in_", "is_", "not_", "or_", "view"]

_skipped: weakref.WeakSet[Any] = weakref.WeakSet()
_skipped_modules: set[str] = set()
# These move items about without counting them.
_LIST_METHODS = frozenset({"append", "extend", "copy", "clear"})


def skip(target: Any) -> None:
    """Leave a function, or all those of a module and its submodules, as they are written."""
    if isinstance(target, types.ModuleType):
        _skipped_modules.add(f"{target.__name__}.")
    else:
        _skipped.add(getattr(target, "__func__", target))


def run(function: Callable[..., Any], args: Any, kwargs: dict[str, Any], snapshot: Snapshot | None = None) -> Any:
    """Call a function under the active trace, converting it and what it calls."""
    trace = active()
    outer, trace.convert = trace.convert, converted
    trace.snapshot = snapshot or trace.snapshot
    try:
        return converted(function)(*args, **kwargs)
    finally:
        trace.convert = outer


# Calls


def converted(function: Any) -> Any:
    """Return the converted form of any callable of the user's, and anything else as it is."""
    cls = type(function)
    if cls is types.FunctionType:
        module = function.__globals__.get("__name__")
        if is_library(module) or function in _skipped or f"{module}.".startswith(tuple(_skipped_modules)):
            return function
        return _rewrite.convert(function)
    if cls is types.MethodType:
        inner = converted(function.__func__)
        return function if inner is function.__func__ else types.MethodType(inner, function.__self__)
    if cls is functools.partial:
        return functools.partial(call(function.func), *function.args, **function.keywords)
    method = None if is_a(function, type) or cls is Choice else getattr(cls, "__call__", None)  # noqa: B004
    if type(method) is types.FunctionType and (inner := converted(method)) is not method:
        return types.MethodType(inner, function)
    return function


def _replacement(function: Any) -> Callable[..., Any] | None:
    hashable = type(function) in (type, types.FunctionType, types.BuiltinFunctionType)
    return _builtins.REPLACEMENTS.get(function) if hashable else None


def call(function: Any) -> Any:
    """Return what to call in the place of `function`."""
    if (trace := current()) is None or type(function) is Choice:
        return function
    if (replacement := _replacement(function)) is not None:
        return functools.partial(distribute, replacement)
    if (target := converted(function)) is not function or _rewrite.is_converted(getattr(function, "__code__", None)):
        return target
    owner = getattr(function, "__self__", None) if type(function) is types.BuiltinMethodType else None
    if type(owner) is list and function.__name__ in _LIST_METHODS:
        return function
    if type(owner) is list and (function.__name__ == "pop" or varies(owner)):
        return functools.partial(_list_method, owner, function.__name__)
    # Its arguments have yet to be computed, and may hold the trace's first Choice or Splice.
    is_sampans = str(getattr(function, "__module__", "")).startswith("sampan.") or is_a(function, Tree)
    needs_care = (trace.has_choices or trace.has_splices) and type(owner) is not dict
    return functools.partial(distribute, _checked, function) if is_sampans or needs_care else function


def _checked(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    if active().has_splices and any(map(varies, (*args, *kwargs.values()))) and not _takes_any_list(function):
        refuse_use(getattr(function, "__name__", "a function"))
    return function(*args, **kwargs)


def _takes_any_list(function: Any) -> bool:
    """Tell a callable that hands its arguments to the user's code, or only keeps them."""
    if is_a(function, type):
        return function is dict or not is_library(function.__module__)
    return is_a(function, Tree) or (hasattr(function, "__wrapped__") and not is_library(function.__module__))


def _list_method(items: list[Any], name: str, /, *args: Any) -> Any:
    args = tuple(map(_builtins.plain, args))
    if name == "pop" and (varies(items) or holds_symbolic(args)):
        return Varying(items).pop(*args)
    if varies(items) and not (name == "insert" and type(args[0]) is int and args[0] == 0):
        refuse_use(f"list.{name}")
    return getattr(items, name)(*args)


# Subscripts


class _Subscripted:
    """A sequence of Python's, whose index may be known only when the graph runs."""

    def __init__(self, items: Any) -> None:
        self.items = items

    def __iter__(self) -> Iterator[Any]:
        return iter(self.items)

    def __getitem__(self, index: Any) -> Any:
        if type(index) is Choice:
            return distribute(self.__getitem__, index)
        if type(index) is slice and holds_symbolic([index.start, index.stop, index.step]):
            return Varying(self.items)[index]
        return _builtins.pick(self.items, index) if is_a(index := _builtins.plain(index), Number) else self.items[index]

    def __setitem__(self, index: Any, value: Any) -> None:
        if not is_a(index := _builtins.plain(index), Number):
            self.items[index] = value
            return
        positions = range(len(self.items))
        control.switch(_builtins.pick(positions, index), positions, lambda i: self.__setitem__(i, value), [self.items])

    def __delitem__(self, index: Any) -> None:
        del (Varying(self.items) if is_symbolic(index) else self.items)[_builtins.plain(index)]


def view(value: Any) -> Any:
    """Return what to subscript or unpack in the place of `value`."""
    if (trace := current()) is None:
        return value
    if trace.has_splices and varies(value):
        return Varying(value)
    is_sequence = type(value) in (list, tuple) or type(value).__name__ in ("LayerList", "ParameterList", "Size")
    return _Subscripted(value) if is_sequence else value


# Logic


def choose(test: Any, then: Action, otherwise: Action) -> Any:
    """Do `then() if test else otherwise()`."""
    return control.branch(test, then, otherwise, [then, otherwise])


def _short_circuit(goes_on_if: bool, value: Any, rest: tuple[Action, ...]) -> Any:
    if not rest:
        return value
    test = truth(value)
    # A bool that ends the chain is known by that.
    ending = (not goes_on_if) if test is value else value
    sides = (lambda: _short_circuit(goes_on_if, rest[0](), rest[1:]), lambda: ending)
    return control.branch(test, *(sides if goes_on_if else sides[::-1]), rest)  # type: ignore[call-arg]


def and_(value: Any, *rest: Action) -> Any:
    """Do `and`."""
    return _short_circuit(True, value, rest)


def or_(value: Any, *rest: Action) -> Any:
    """Do `or`."""
    return _short_circuit(False, value, rest)


def not_(value: Any) -> Any:
    """Do `not`."""
    return truth(value) ^ True


def is_(a: Any, b: Any) -> Any:
    """Do `is`."""
    if a is b or not (is_traced_value(a) or is_traced_value(b)):
        return a is b
    if Choice in (type(a), type(b)):
        return distribute(lambda x: is_(x, b), a) if type(a) is Choice else is_(b, a)
    return a == b if isinstance(a, bool) and isinstance(b, bool) else False


def in_(item: Any, items: Any) -> Any:
    """Do `in`."""
    if current() is None:
        return item in items
    if Choice in (type(item), type(items)):
        return distribute(in_, item, items)
    if varies(items):
        listed = Varying(items)
        return _builtins.REPLACEMENTS[sum](_builtins.Indexed(listed.length(), lambda i: truth(listed[i] == item))) > 0
    # Sets and dicts go by a tensor's identity.
    compares = is_a(items, (list, tuple, range)) or (is_a(item, Number) and is_a(items, (set, frozenset, dict)))
    if compares and (is_symbolic(item) or holds_symbolic(items)):
        return _builtins.REPLACEMENTS[any](each is item or each == item for each in items)
    return item in items


# Errors and text


def Text(*parts: Any) -> Any:
    """Do an f-string: now, or when the graph runs if it has to wait."""
    text = _builtins.Text(parts)
    return text if current() is not None and (holds_traced(parts) or holds_symbolic(parts)) else str(text)


def assert_(test: Any, message: Action | None = None) -> None:
    """Do `assert`."""
    if (holds := truth(test)) is True:
        return
    text = [message()] if message else []
    if holds is False and _builtins.Text not in map(type, text):
        raise AssertionError(*text)
    if active().handlers:
        refuse("an assert on a tensor may be caught here, which a graph cannot do; use `if`")
    frame = sys._getframe(1)
    where = types.TracebackType(None, frame, frame.f_lasti, frame.f_lineno)

    def assertion(holds: bool, *text: Any) -> None:
        if not holds:
            raise AssertionError(*(str(x) if type(x) is _builtins.Text else x for x in text)).with_traceback(where)

    host(assertion, holds, *text, values_only=True)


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
