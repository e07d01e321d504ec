"""Whether ops run at once or build a graph. Each thread has its own answer."""

from __future__ import annotations

import contextlib
import functools
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, cast

from sampan._C import is_tracing
from sampan.device import set_device

if TYPE_CHECKING:
    from collections.abc import Iterator

    from sampan._typing import PlaceLike

__all__ = ["disable_static", "enable_static", "in_dynamic_mode"]

F = TypeVar("F", bound=Callable[..., Any])


class _Precision(threading.local):
    """What the `auto_cast` that is in effect was given."""

    state: Any = None


_precision = _Precision()


def _kind() -> str | None:
    """Return the kind of the active trace, without loading graphs if there is none."""
    if not is_tracing():
        return None
    from sampan._graph.trace import current

    trace = current()
    return None if trace is None else trace.kind


def in_dynamic_mode() -> bool:
    """Return False in static mode and under `to_static(full_graph=True)`, and otherwise True."""
    return _kind() in (None, "default")


def building_program() -> bool:
    """Return whether this is static mode."""
    return _kind() == "program"


def converting() -> bool:
    """Return whether `to_static(full_graph=True)` is tracing a function."""
    return _kind() == "full"


def enable_static() -> None:
    """Make ops and layers add to the default program, which an `Executor` runs."""
    from sampan._graph.trace import activate
    from sampan.static._program import default_main_program

    refuse_in_function("enable_static")
    activate(default_main_program()._trace)


def disable_static(place: PlaceLike | None = None) -> None:
    """Make ops run at once, on `place`."""
    if place is not None:
        set_device(place)
    if building_program():
        from sampan._graph.trace import activate

        activate(None)


def refuse_in_function(name: str) -> None:
    """Keep what a graph cannot repeat out of a function that is being converted."""
    if _kind() in ("default", "full"):
        from sampan._graph.trace import refuse

        refuse(f"{name} cannot be part of a graph; call it outside the converted function")


@contextlib.contextmanager
def untraced() -> Iterator[None]:
    """Make ops run at once inside a block."""
    if not is_tracing():
        yield
        return
    from sampan._graph.trace import tracing

    with tracing(None):
        yield


def eager(function: F) -> F:
    """Make a function run at once in static mode, and keep it out of converted functions."""

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if not is_tracing():
            return function(*args, **kwargs)
        refuse_in_function(function.__qualname__)
        with untraced():
            return function(*args, **kwargs)

    return cast("F", call)
