"""Turning programs into graphs. Sampan does not do that yet, and has only the marks that programs put on their code."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from types import FunctionType, ModuleType
from typing import Any

from sampan._compat import attributes_of
from sampan._placeholder import placeholder

__all__ = ["ignore_module", "not_to_static"]

__getattr__ = attributes_of(__name__)


def not_to_static(func: Callable[..., Any] | None = None) -> Any:
    """Mark a function whose Python code is to run as it is written."""
    return not_to_static if func is None else func


def ignore_module(modules: Sequence[ModuleType]) -> None:
    """Mark modules whose Python code is to run as it is written, as all code does."""


_refuse = placeholder("paddle.jit.to_static")


def to_static(function: Any = None, *args: Any, **kwargs: Any) -> Any:
    """Sampan does not have this. So that a module can be imported, a decorated function refuses only when called."""
    if function is None and kwargs:
        return to_static
    if not isinstance(function, FunctionType):
        _refuse()
    return functools.wraps(function)(lambda *args, **kwargs: _refuse())


to_static._unimplemented = True  # type: ignore[attr-defined]
