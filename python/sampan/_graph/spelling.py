"""Text for values that are known only when the graph runs. It cannot be the text that eager mode would give."""

from __future__ import annotations

import dis
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any, NamedTuple

from sampan._graph.names import is_library, module_of
from sampan._graph.trace import current, refuse

_ENDS_STATEMENT = ("STORE_", "POP_", "RETURN_", "RAISE_")


def _is_raising(frame: FrameType) -> bool:
    """Tell whether the statement that a frame is running is a `raise`."""
    later = (each.opname for each in dis.get_instructions(frame.f_code) if each.offset > frame.f_lasti)
    return next((name for name in later if name.startswith(_ENDS_STATEMENT)), "") == "RAISE_VARARGS"


def spell(description: str) -> str:
    """Return the description of such a value, where that can mislead no program: in static mode, or in an error."""
    if (trace := current()) is None or trace.kind == "program":
        return description
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        if _is_raising(frame):
            return description
        if not is_library(module_of(frame)):
            break
        frame = frame.f_back
    refuse("a value that is known only when the graph runs is turned into text; pass it straight to print()")


class Text(NamedTuple):
    """A string that a function makes when the graph runs, and its arguments are real."""

    function: Callable[..., str]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    def __str__(self) -> str:
        return self.function(*map(spelled, self.args), **self.kwargs)


def spelled(value: Any) -> Any:
    """Return the string of a Text, and anything else as it is."""
    return str(value) if type(value) is Text else value
