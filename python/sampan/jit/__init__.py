"""Turning programs into graphs."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

from sampan._compat import attributes_of
from sampan._errors import describe
from sampan.jit import _calls, _settings
from sampan.jit._function import Options, StaticFunction
from sampan.jit._load import TranslatedLayer, load
from sampan.jit._save import save
from sampan.jit._specs import checked_specs
from sampan.nn.layer.layers import Layer
from sampan.static._strategy import BuildStrategy

__all__ = [
    "TranslatedLayer",
    "enable_to_static",
    "ignore_module",
    "load",
    "not_to_static",
    "save",
    "set_code_level",
    "set_verbosity",
    "to_static",
]

__getattr__ = attributes_of(__name__)


def to_static(
    function: Any = None,
    input_spec: Sequence[Any] | None = None,
    build_strategy: BuildStrategy | None = None,
    backend: str | None = "CINN",
    **kwargs: Any,
) -> Any:
    """Make a function, a method or a Layer's `forward` run as a graph, with the result that it has in eager mode.

    What a graph cannot hold raises with `full_graph=True`, and otherwise makes the function run eagerly, with a
    warning. A length that is None in `input_spec` may vary without a new trace. There is one executor, so
    `build_strategy` and `backend` change nothing.
    """
    full_graph, is_property = kwargs.pop("full_graph", None), kwargs.pop("property", False)
    if kwargs:
        raise TypeError(f"to_static() got an unexpected keyword argument {next(iter(kwargs))!r}")
    if backend not in ("CINN", None):
        raise ValueError(f"(InvalidArgument) to_static: backend must be 'CINN' or None, not {backend!r}")
    if not (build_strategy is None or isinstance(build_strategy, BuildStrategy)):
        raise TypeError(f"(InvalidType) to_static: expected a BuildStrategy, not {describe(build_strategy)}")
    options = Options(None if input_spec is None else checked_specs(input_spec), bool(full_graph), bool(is_property))
    return functools.partial(_convert, options=options) if function is None else _convert(function, options)


def _convert(function: Any, options: Options) -> Any:
    if isinstance(function, Layer):
        layer: Any = function
        layer.forward = _convert(layer.forward, options)
        return layer
    if isinstance(function, (staticmethod, classmethod)):
        return type(function)(_convert(function.__func__, options))
    if not callable(function):
        raise TypeError(f"(InvalidType) to_static: expected a function or a Layer, not {describe(function)}")
    return StaticFunction(function, options)


def not_to_static(func: Callable[..., Any] | None = None) -> Any:
    """Mark a function whose Python code is to run as it is written. Its ops are still recorded."""
    if func is None:
        return not_to_static
    _calls.skip(func)
    return func


def ignore_module(modules: Sequence[ModuleType]) -> None:
    """Mark modules whose Python code is to run as it is written. Its ops are still recorded."""
    for module in modules:
        _calls.skip(module)


def enable_to_static(enable_to_static_bool: bool) -> None:
    """Switch the conversion of all functions on or off. While it is off, they run eagerly."""
    _settings.enabled = bool(enable_to_static_bool)
    if not _settings.enabled:
        _settings.progress.write("conversion is off, and all functions run eagerly")


def set_code_level(level: int = 100, also_to_stdout: bool = False) -> None:
    """With a level above 0, show each function's converted code when it is first traced."""
    _settings.code.configure(level, also_to_stdout)


def set_verbosity(level: int = 0, also_to_stdout: bool = False) -> None:
    """With a level above 0, report each trace."""
    _settings.progress.configure(level, also_to_stdout)
