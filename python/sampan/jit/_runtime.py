"""What converted code calls, as `_jit`, for its expressions. Outside a trace, each does just what Python would."""

from __future__ import annotations

import operator
import sys
import types
from collections.abc import Callable
from typing import Any

from sampan._C import Tensor, ops
from sampan._graph import control, spelling
from sampan._graph.choice import Choice, distribute
from sampan._graph.control import Action, truth
from sampan._graph.forms import holds_traced
from sampan._graph.host import host
from sampan._graph.lists import Varying, refuse_use, varies
from sampan._graph.number import Number
from sampan._graph.places import is_a, is_traced_value
from sampan._graph.trace import active, current, holds_symbolic, is_symbolic, refuse
from sampan._types import Size
from sampan._types import dtype as DType
from sampan.jit._builtins import any_or_all, catching
from sampan.jit._calls import call
from sampan.jit._flow import Flow, fold
from sampan.jit._indexed import Indexed, has_unknown_length
from sampan.jit._subscripts import view

__all__ = [
    "Flow",
    "and_",
    "assert_",
    "call",
    "catching",
    "choose",
    "collect",
    "element",
    "elements",
    "equal",
    "f_string",
    "in_",
    "is_",
    "join",
    "not_",
    "or_",
    "text",
    "unequal",
    "view",
]


def collect(items: Any, comprehension: Callable[[Any], Any]) -> Any:
    """Do a comprehension, given as a function of what its first `for` goes through."""
    if current() is None:
        return comprehension(items)
    if type(items) is Choice:
        return distribute(collect, items, comprehension)
    if not has_unknown_length(items):
        return comprehension(items)
    # Nothing else holds the comprehension's variables where a snapshot would look.
    with Flow(comprehension):
        return fold(lambda made, item: [*made, *comprehension([item])], items, [])


# Paddle's full graphs allow `x.numpy()` where it is only a way to get at numbers.


def _hides_elements(x: Any) -> bool:
    return is_a(x, Tensor) and (trace := current()) is not None and trace.kind != "default" and is_symbolic(x)


def element(x: Any, *index: Any) -> Any:
    """Do `x.numpy()[index]`, or `x.numpy()` where it stands for one number."""
    if _hides_elements(x):
        part = x[index[0]] if index else x
        if part.ndim == 0 or (not index and set(part._traced_shape) == {1}):
            return part.item()
    array = call(x.numpy)()
    return array[index[0]] if index else array


def elements(x: Any) -> Any:
    """Do `x.numpy()` for a loop."""
    if not _hides_elements(x) or x.ndim != 1:
        return call(x.numpy)()
    copy = x.detach().clone()
    return Indexed(x.shape[0], lambda i: copy[i].item()) if -1 in x._traced_shape else x.tolist()


# Logic


def choose(test: Any, then: Action, otherwise: Action) -> Any:
    """Do `then() if test else otherwise()`."""
    return control.branch(test, then, otherwise, [then, otherwise])


def _short_circuit(goes_on_if: bool, value: Any, rest: tuple[Action, ...]) -> Any:
    if not rest:
        return value
    test = truth(value)
    # If a bool ends the chain, its value is known from that.
    ending = (not goes_on_if) if test is value else value

    def go_on() -> Any:
        return _short_circuit(goes_on_if, rest[0](), rest[1:])

    then, otherwise = (go_on, lambda: ending) if goes_on_if else (lambda: ending, go_on)
    return control.branch(test, then, otherwise, rest)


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
    if a is not b and is_a(a, Tensor) and is_a(b, Tensor) and (trace := current()):
        if trace.kind != "program" and not trace.aliases.isdisjoint((a._handle, b._handle)):
            return Number(host(_are_one, a, b, like=ops.full((), False, DType.BOOL)))
        return False
    if a is b or not (is_traced_value(a) or is_traced_value(b)):
        return a is b
    if Choice in (type(a), type(b)):
        return distribute(lambda x: is_(x, b), a) if type(a) is Choice else is_(b, a)
    return a == b if isinstance(a, bool) and isinstance(b, bool) else False


def _are_one(a: Tensor, b: Tensor) -> Tensor:
    return ops.full((), a._handle == b._handle, DType.BOOL)


def equal(a: Any, b: Any) -> Any:
    """Do `==` on what may be lists, such as shapes."""
    are_lists = all(type(each) in (list, tuple, Size) for each in (a, b))
    if current() is None or not are_lists or not holds_symbolic([a, b]):
        return a == b
    if type(a)() != type(b)():  # A list never equals a tuple, but a Size may equal either.
        return False
    if varies(a) or varies(b):
        return refuse_use("==") if len(a) and len(b) else not_(a if len(a) else b)
    return len(a) == len(b) and any_or_all(all, [x is y or equal(x, y) for x, y in zip(a, b, strict=True)])


def unequal(a: Any, b: Any) -> Any:
    """Do `!=` on the same."""
    return not_(equal(a, b)) if is_a(a, (list, tuple)) and is_a(b, (list, tuple)) and holds_symbolic([a, b]) else a != b


def in_(item: Any, items: Any) -> Any:
    """Do `in`."""
    if current() is None:
        return item in items
    if Choice in (type(item), type(items)):
        return distribute(in_, item, items)
    if varies(items):
        listed = Varying(items)
        return any_or_all(any, Indexed(listed.length(), lambda i: listed[i] == item))
    if is_a(items, Tensor) and items.ndim == 1:
        return truth((items == item).any())
    # Sets and dicts go by a tensor's identity.
    compares = is_a(items, (list, tuple, range)) or (is_a(item, Number) and is_a(items, (set, frozenset, dict)))
    if compares and (is_symbolic(item) or holds_symbolic(items)):
        return any_or_all(any, [each is item or each == item for each in items])
    return item in items


# Errors and text


def _filled_in(*parts: Any) -> str:
    """A part is a str, or a value with its conversion and format."""
    conversions: dict[str, Callable[[Any], Any]] = {"r": repr, "s": str, "a": ascii, "": lambda value: value}
    return "".join(part if type(part) is str else format(conversions[part[1]](part[0]), part[2]) for part in parts)


def f_string(*parts: Any) -> Any:
    """Do an f-string."""
    return text(_filled_in, *parts)


def text(function: Callable[..., str], /, *args: Any, **kwargs: Any) -> Any:
    """Make a string: now, or when the graph runs if it has to wait."""
    waits = current() is not None and (holds_traced((args, kwargs)) or holds_symbolic(args))
    return spelling.Text(function, args, kwargs) if waits else function(*args, **kwargs)


def join(a: Any, b: Any) -> Any:
    """Do `+` on what may be such strings."""
    return spelling.Text(operator.add, (a, b), {}) if spelling.Text in (type(a), type(b)) else a + b


def assert_(test: Any, message: Action | None = None) -> None:
    """Do `assert`."""
    if (holds := truth(test)) is True:
        return
    text = [message()] if message else []
    if holds is False and spelling.Text not in map(type, text):
        raise AssertionError(*text)
    if active().handlers:
        refuse("an assert on a tensor may be caught here, which a graph cannot do; use `if`")
    frame = sys._getframe(1)
    where = types.TracebackType(None, frame, frame.f_lasti, frame.f_lineno)

    def assertion(holds: bool, *text: Any) -> None:
        if not holds:
            raise AssertionError(*map(spelling.spelled, text)).with_traceback(where)

    host(assertion, holds, *text, values_only=True)
