"""Switching the tape on and off. The mode belongs to the thread."""

from __future__ import annotations

import functools
from collections.abc import Callable, Generator
from typing import Any, TypeVar, cast

from sampan import _C
from sampan._tracing import hooks, is_tracing

F = TypeVar("F", bound=Callable[..., Any])

_CO_GENERATOR = 0x20


def is_grad_enabled() -> bool:
    """Return whether ops are recorded for backward."""
    return _C.is_grad_enabled()


def _is_generator(function: Any) -> bool:
    """Stand in for `inspect.isgeneratorfunction`, whose module is slow to import."""
    if isinstance(function, functools.partial):
        return _is_generator(function.func)
    return hasattr(function, "__code__") and bool(function.__code__.co_flags & _CO_GENERATOR)


class _GradMode:
    """A context manager and a decorator."""

    def __init__(self, enabled: bool) -> None:
        self._enabled = enabled
        self._outer: list[bool] = []

    def __enter__(self) -> None:
        self._outer.append(_C.is_grad_enabled())
        _C.set_grad_enabled(self._enabled)

    def __exit__(self, *error: object) -> None:
        _C.set_grad_enabled(self._outer.pop())

    def __call__(self, function: F) -> F:
        def call(*args: Any, **kwargs: Any) -> Any:
            with _GradMode(self._enabled):
                return (hooks.convert(function) if is_tracing() else function)(*args, **kwargs)

        def generate(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
            # The caller's own mode holds between the steps.
            generator = function(*args, **kwargs)
            resume, message = generator.send, None
            while True:
                try:
                    with _GradMode(self._enabled):
                        item = resume(message)
                except StopIteration as stop:
                    return stop.value
                try:
                    resume, message = generator.send, (yield item)
                except BaseException as error:
                    resume, message = generator.throw, error

        return cast(F, functools.wraps(function)(generate if _is_generator(function) else call))


class no_grad(_GradMode):
    """Record nothing, inside a `with` block or a decorated function."""

    def __new__(cls, func: Callable[..., Any] | None = None) -> Any:
        return super().__new__(cls) if func is None else cls()(func)

    def __init__(self) -> None:
        super().__init__(False)


class enable_grad(_GradMode):
    """Record ops again inside `no_grad`."""

    def __init__(self) -> None:
        super().__init__(True)


class set_grad_enabled(_GradMode):
    """Set the mode at once. A `with` block or a decorator limits the change to itself."""

    def __init__(self, mode: bool) -> None:
        super().__init__(bool(mode))
        super().__enter__()

    def __enter__(self) -> None:
        if not self._outer:
            super().__enter__()

    def __call__(self, function: F) -> F:
        self.__exit__()
        return super().__call__(function)
