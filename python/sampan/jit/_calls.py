"""What converted code calls in the place of a function: its converted form, a replacement, or itself."""

from __future__ import annotations

import abc
import functools
import types
import weakref
from collections.abc import Callable
from typing import Any

from sampan._graph.choice import Choice, distribute
from sampan._graph.lists import Varying, refuse_use, varies
from sampan._graph.names import is_library
from sampan._graph.places import is_a
from sampan._graph.state import Snapshot
from sampan._graph.trace import active, current, holds_symbolic
from sampan.jit import _builtins, _rewrite
from sampan.jit._builtins import guarded, replaces
from sampan.jit._indexed import plain
from sampan.nn.layer._tree import Tree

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
    hashable = type(function) in (type, abc.ABCMeta, types.FunctionType, types.BuiltinFunctionType)
    return _builtins.REPLACEMENTS.get(function) if hashable else None


def call(function: Any) -> Any:
    """Return what to call in the place of `function`."""
    if (trace := current()) is None:
        return function
    if type(function) is Choice:
        return functools.partial(_call_each, function)
    if (replacement := _replacement(function)) is not None:
        return functools.partial(distribute, replacement)
    if (target := converted(function)) is not function or _rewrite.is_converted(getattr(function, "__code__", None)):
        return target
    owner = getattr(function, "__self__", None) if type(function) is types.BuiltinMethodType else None
    if type(owner) is list and function.__name__ in _LIST_METHODS:
        return function
    if type(owner) is list and (function.__name__ == "pop" or varies(owner)):
        return functools.partial(_list_method, owner, function.__name__)
    if type(owner) is dict and function.__name__ == "get" and trace.has_choices:
        return functools.partial(distribute, function)
    # Its arguments have yet to be computed, and may hold the trace's first Choice or Splice.
    is_ours = str(getattr(function, "__module__", "")).startswith("sampan.") or is_a(function, Tree)
    needs_care = (trace.has_choices or trace.has_splices) and type(owner) is not dict
    return functools.partial(distribute, checked_call, function) if is_ours or needs_care else function


@replaces(map, functools.reduce)
def _higher_order(original: Any, function: Any, *args: Any, **kwargs: Any) -> Any:
    return original(call(function), *map(guarded, args), **kwargs)


def _call_each(choice: Choice, /, *args: Any, **kwargs: Any) -> Any:
    return distribute(lambda function, rest: call(function)(*rest[0], **rest[1]), choice, (args, kwargs))


def checked_call(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Call a function that is not converted, unless it would take a Splice for one item."""
    if active().has_splices and any(map(varies, (*args, *kwargs.values()))) and not _takes_any_list(function):
        refuse_use(getattr(function, "__name__", "a function"))
    return function(*args, **kwargs)


def _takes_any_list(function: Any) -> bool:
    """Tell a callable that hands its arguments to the user's code, or only keeps them."""
    if is_a(function, type):
        return function is dict or not is_library(function.__module__)
    return is_a(function, Tree) or (hasattr(function, "__wrapped__") and not is_library(function.__module__))


def _list_method(items: list[Any], name: str, /, *args: Any) -> Any:
    if name == "pop" and (varies(items) or holds_symbolic(args)):
        return Varying(items).pop(*map(plain, args))
    if varies(items) and not (name == "insert" and type(args[0]) is int and args[0] == 0):
        refuse_use(f"list.{name}")
    return getattr(items, name)(*args)
