"""Decorators and helpers from which the public tensor functions are built."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from sampan import _C
from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan._tracing import either, is_symbolic, same_shape
from sampan.tensor._symbolic import require

F = TypeVar("F", bound=Callable[..., Any])


def method(function: F) -> F:
    """Make a function a method of Tensor too."""
    setattr(Tensor, function.__name__, function)
    return function


def aliases(**names: str) -> Callable[[F], F]:
    """Accept PyTorch's name for some parameters, as Paddle does: `@aliases(x="input", axis="dim")`."""
    ours = {alias: name for name, alias in names.items()}

    def decorate(function: F) -> F:
        @functools.wraps(function)
        def renaming(*args: Any, **kwargs: Any) -> Any:
            if not kwargs:
                return function(*args)
            for alias in ours.keys() & kwargs.keys():
                if ours[alias] in kwargs:
                    raise ValueError(f"{function.__name__}: give {ours[alias]} or its alias {alias}, not both")
                kwargs[ours[alias]] = kwargs.pop(alias)
            return function(*args, **kwargs)

        return cast(F, renaming)

    return decorate


def _store(target: Tensor, result: Tensor) -> Tensor:
    """Give `target` the values of `result`, in its own memory if they fit."""
    fits = target.dtype is result.dtype and same_shape(target.shape, result.shape)
    if is_symbolic(fits) and target._traced_shape != result._traced_shape:
        # What a graph knows of a tensor cannot change on one path only.
        require(fits, lambda: invalid("a tensor that is overwritten must keep the lengths that its graph knows"))
        fits = True
    either(fits, lambda: _C.write(target, result), lambda: _C.replace(target, result))
    return target


def into(out: Tensor | None, result: Tensor) -> Tensor:
    """Honour an `out` argument. Unlike the target of an in-place op, it may be a leaf that wants a gradient."""
    if out is None:
        return result
    if not isinstance(out, Tensor):
        raise TypeError(f"(InvalidType) out must be a Tensor, not {type(out).__name__}")
    if out.stop_gradient or not out.is_leaf:
        return _store(out, result)
    out.stop_gradient = True
    try:
        return _store(out, result)
    finally:
        out.stop_gradient = False


def _variant(function: Callable[..., Tensor], run: Callable[..., Tensor]) -> Callable[..., Tensor]:
    functools.update_wrapper(run, function)
    run.__name__ = run.__qualname__ = f"{function.__name__}_"
    run.__doc__ = f"Do `{function.__name__}` in place, and return the first argument."
    return run


def _first(args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, tuple[Any, ...]]:
    return (args[0], args[1:]) if args else (kwargs.pop("x" if "x" in kwargs else "input", None), ())


def in_place(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """Derive `f_` from an `f` whose result has the shape of its first argument."""

    def run(*args: Any, **kwargs: Any) -> Tensor:
        x, rest = _first(args, kwargs)
        # The tape may save the argument, and must keep its old values.
        recorded = _C.is_grad_enabled() and any(
            isinstance(item, Tensor) and not item.stop_gradient for item in (x, *rest, *kwargs.values())
        )
        _C.overwrite(x, function(ops.assign(x) if recorded else x, *rest, **kwargs))
        return cast(Tensor, x)

    return _variant(function, run)


def in_place_view(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """Derive `f_` from an `f` that changes the shape or the dtype of its first argument."""

    def run(*args: Any, **kwargs: Any) -> Tensor:
        x, rest = _first(args, kwargs)
        _C.replace(x, function(x, *rest, **kwargs))
        return cast(Tensor, x)

    return _variant(function, run)
