"""Errors from Python code, in the form that the C++ core gives its own: `(Tag) op: the rule and the values`."""

from __future__ import annotations

import reprlib
import sys
import warnings
from types import FrameType

_API_MODULES = ("sampan.tensor.", "sampan.nn.functional.", "sampan.fft", "sampan.vision.ops.")
_PASSED_THROUGH = (*_API_MODULES, __name__, "sampan._tracing", "sampan._graph.")


def public_caller(frame: FrameType | None = None) -> str | None:
    """Name the tensor function through which the user's code reached the present call, if it did."""
    name = None
    frame = frame or sys._getframe(1)
    while frame and (module := frame.f_globals.get("__name__", "")).startswith(_PASSED_THROUGH):
        if module != __name__ and "._" not in module.replace("._generated", "") and frame.f_code.co_name[0].isalpha():
            name = frame.f_code.co_name
        frame = frame.f_back
    return name


def invalid(detail: str, kind: type[Exception] = ValueError) -> Exception:
    """Return an exception for a bad argument, naming the tensor function that was called."""
    op = public_caller()
    return kind(f"(InvalidArgument) {op}: {detail}" if op else f"(InvalidArgument) {detail}")


def warn(message: str) -> None:
    """Give a warning of the core's, from the user's line."""
    level, frame = 2, sys._getframe().f_back
    while frame and frame.f_globals.get("__name__", "").startswith("sampan."):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, stacklevel=level)


def describe(value: object) -> str:
    """Show a wrong argument briefly."""
    return f"{type(value).__name__} {reprlib.repr(value)}"
