"""Makes an error from converted code look as it would in eager mode."""

from __future__ import annotations

import linecache
import os
import sysconfig
import traceback
from collections.abc import Iterator
from types import FrameType, TracebackType
from typing import TypeVar

from sampan.jit._rewrite import is_block

_Error = TypeVar("_Error", bound=BaseException)

_SAMPAN = os.path.dirname(os.path.dirname(__file__)) + os.sep
_MACHINERY = (_SAMPAN + "jit" + os.sep, _SAMPAN + "_graph" + os.sep)
_STANDARD = (sysconfig.get_path("stdlib") + os.sep, "<frozen ")


def cleaned(error: _Error) -> _Error:
    """Take the frames of conversion and tracing out of `error`, and of the errors that led to it."""
    pending: list[BaseException | None] = [error]
    seen = set()
    while pending:
        if (link := pending.pop()) is not None and id(link) not in seen:
            seen.add(id(link))
            pending += [link.__cause__, link.__context__]
            link.with_traceback(_without_machinery(link.__traceback__))
    return error


def user_line(error: BaseException) -> tuple[str, int, str] | None:
    """Return the file, line number and text of the innermost frame outside Sampan and the standard library."""
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        file = frame.f_code.co_filename
        is_standard = file.startswith(_STANDARD) and f"-packages{os.sep}" not in file
        if not is_standard and not file.startswith(_SAMPAN):
            return file, line, linecache.getline(file, line, frame.f_globals).strip()
    return None


def _entries(entry: TracebackType | None) -> Iterator[TracebackType]:
    while entry:
        yield entry
        entry = entry.tb_next


def _without_machinery(first: TracebackType | None) -> TracebackType | None:
    kept: list[TracebackType] = []
    call: FrameType | None = None  # where the latest call of a function began
    for entry in _entries(first):
        frame, code = entry.tb_frame, entry.tb_frame.f_code
        if code.co_filename.startswith(_MACHINERY):
            continue
        # After a `raise` in a block, the function's own frame comes again, with the line that failed first.
        if call and (frame is call or (is_block(code) and code.co_name == call.f_code.co_name)):
            kept[-1] = entry
        else:
            kept.append(entry)
            call = frame
    result = None
    for entry in reversed(kept):
        result = TracebackType(result, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
    return result
