"""A value that depends on the path that a graph takes, where no one tensor or number can stand for it."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

from sampan._graph.lists import varies
from sampan._graph.number import Number
from sampan._graph.spelling import spell
from sampan._graph.trace import active, refuse


class Choice:
    """The option that `tag` picks: None or a tensor, say, or tensors of two ranks.

    Each use is traced for each option, under a branch, and the results are merged again. A use that an option does not
    allow raises its error if and when that option is the one.
    """

    _is_traced_value = True
    __array_ufunc__ = None
    tag: Number
    options: list[Any]

    def __init__(self, tag: Number, options: list[Any]) -> None:
        vars(self).update(tag=tag, options=options)
        trace = active()
        trace.has_choices = True
        # Snapshots do not look into a Choice, so they must be told of the options that can change.
        trace.roots += [(option, "a list or a dict") for option in options if isinstance(option, (list, dict))]

    def _operand(self, *others: object) -> NoReturn:
        refuse(
            "code that is not converted is given a value whose type, dtype or rank depends on a tensor; "
            "make it the same on every path"
        )

    __bool__ = __len__ = __index__ = __float__ = __hash__ = _operand

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return distribute(getattr, self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        distribute(setattr, self, name, value)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return distribute(lambda function: active().convert(function)(*args, **kwargs), self)

    def __iter__(self) -> Iterator[Any]:
        items = distribute(tuple, self)
        if type(items) is Choice or varies(items):
            self._operand()
        return iter(items)

    def __repr__(self) -> str:
        return spell(f"<one of {len(self.options)} values>")


def distribute(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call a function with no Choice among its arguments, or among the items of those that are lists or tuples."""
    from sampan._graph.control import switch  # Branches make Choices.

    def inner(value: Any) -> Any:
        return value if type(value) in (list, tuple) else [value]

    found = (item for value in (*args, *kwargs.values()) for item in inner(value) if type(item) is Choice)
    if (choice := next(found, None)) is None:
        return function(*args, **kwargs)

    def call_with(option: Any) -> Any:
        def put(value: Any) -> Any:
            if type(value) in (list, tuple) and any(item is choice for item in value):
                return type(value)(map(put, value))
            return option if value is choice else value

        return distribute(function, *map(put, args), **{name: put(value) for name, value in kwargs.items()})

    return switch(choice.tag, choice.options, call_with, [function, args, kwargs, choice.options])


def _define_operators() -> None:
    two_sided = ("add", "sub", "mul", "matmul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor")
    one_sided = ("eq", "ne", "lt", "le", "gt", "ge", "neg", "pos", "abs", "invert", "getitem", "setitem", "delitem")
    for name in (*two_sided, *one_sided, *(f"i{name}" for name in two_sided)):
        function = getattr(operator, f"__{name}__")
        setattr(Choice, f"__{name}__", lambda *args, f=function: distribute(f, *args))
        if name in two_sided:
            setattr(Choice, f"__r{name}__", lambda b, a, f=function: distribute(f, a, b))


_define_operators()
