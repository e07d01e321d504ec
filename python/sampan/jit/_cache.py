"""The graphs of one function: finding the one for a call, tracing another, or giving up."""

from __future__ import annotations

import contextlib
import inspect
import linecache
import sys
import threading
import traceback
import warnings
from collections import deque
from collections.abc import Callable
from itertools import takewhile
from typing import Any

from sampan import _C
from sampan._graph.names import is_library, module_of
from sampan._graph.trace import Line, Unconvertible
from sampan.jit import _settings
from sampan.jit._arguments import Call
from sampan.jit._program import ConcreteProgram
from sampan.jit._rewrite import source_of
from sampan.jit._tracebacks import cleaned, user_line

MANY = 10  # More traces than this get a warning.
MOST = 64  # No more graphs are kept; and with full_graph=False, no more are made.
_MOST_MOVES = 4  # Plain state that has not settled after this many graphs for one key is taken to be a counter.

# While a function is traced, the objects that it writes to hold symbolic tensors, which no other trace must see.
_tracing = threading.RLock()
_MISS: Any = object()


def warn(text: str) -> None:
    """Warn at the line of the user's call."""
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
    depth = sum(1 for _ in takewhile(lambda frame: is_library(module_of(frame)), frames))
    warnings.warn(f"to_static: {text}", stacklevel=depth + 1)


def converted_source(function: Callable[..., Any]) -> str:
    """Return the text of a function or method after conversion, past any decorators."""
    return source_of(inspect.unwrap(getattr(function, "__func__", function)))


class Dygraph2StaticException(RuntimeError):
    """A function cannot be converted to a graph."""


class Eager(Exception):
    """A call must run eagerly. If there is a `reason`, so must all later ones."""

    def __init__(self, reason: str | None = None) -> None:
        self.reason = reason


class ProgramCache:
    """The latest graphs of a function. Those for one key differ in the Python state that they hold for."""

    def __init__(self, function: Callable[..., Any], names: list[str], full: bool) -> None:
        self._function, self._names, self._full = function, names, full
        self.name: str = getattr(function, "__qualname__", type(function).__name__)
        self.clear()

    def clear(self) -> None:
        """Forget all graphs."""
        self._by_key: dict[Any, tuple[ConcreteProgram, ...]] = {}
        self._programs: deque[ConcreteProgram] = deque()
        # The keys with unknown lengths that could not be traced.
        self._too_general: deque[Any] = deque(maxlen=MOST)
        self.latest: ConcreteProgram | None = None
        self.traces = 0

    def concrete_programs(self) -> list[ConcreteProgram]:
        """List the graphs, oldest first."""
        return list(self._programs)

    def __len__(self) -> int:
        return len(self._programs)

    def run(self, call: Call) -> Any:
        """Run the graph for a call, tracing it if need be. Raises Eager if there is none to be had."""
        if (result := self._reuse(call)) is not _MISS:
            return result
        with _tracing:
            # Another thread may have traced it meanwhile.
            if (result := self._reuse(call)) is not _MISS:
                return result
            try:
                program = None if call.key in self._too_general else self._trace(call)
            except (Exception, Unconvertible) as error:
                if isinstance(error, Eager) or not call.is_general:
                    raise self._explained(error) from error.__cause__
                self._too_general.append(call.key)
                program = None
        if program:
            if self.traces == MANY + 1:
                warn(
                    f"{self.name} has been traced more than {MANY} times. Each new shape, Python argument or value of "
                    "outside state takes a trace: give an input_spec with None for lengths that vary, and pass numbers "
                    "that vary as tensors"
                )
            try:
                return program.run(call, {})
            except _C.Stale as error:
                if not call.is_general:
                    raise self._explained(Unconvertible(f"what held while it was traced does not: {error}")) from None
        return self.run(call.concrete())

    def program_for(self, call: Call) -> ConcreteProgram:
        """Return the graph for a call without running it."""
        with _tracing:
            for program in self._by_key.get(call.key, ()):
                if program.guards.check() is not None and not program.is_outdated():
                    self.latest = program
                    return program
            try:
                return self._trace(call)
            except (Exception, Unconvertible) as error:
                raise self._explained(error) from error.__cause__

    def _reuse(self, call: Call) -> Any:
        programs = self._by_key.get(call.key, ())
        for program in programs:
            if (swaps := program.guards.check()) is None:
                continue
            if program is not programs[0]:
                self._put_first(program)
            self.latest = program
            try:
                return program.run(call, swaps)
            except _C.Stale:
                if call.is_general and not program.is_outdated():
                    return self.run(call.concrete())
        return _MISS

    def _put_first(self, program: ConcreteProgram) -> None:
        with _tracing:
            programs = self._by_key.get(program.key, ())
            self._by_key[program.key] = tuple(sorted(programs, key=lambda other: other is not program))

    def _trace(self, call: Call) -> ConcreteProgram:
        if not self._full and self.traces >= MOST:
            raise Eager
        _settings.progress.write(f"tracing {self.name}")
        if _settings.code.is_on and not self.traces:
            with contextlib.suppress(OSError, AttributeError):  # It has no source.
                _settings.code.write(f"{self.name} is converted to\n{converted_source(self._function)}")
        earlier = self._by_key.get(call.key, ())
        may_move = sum(program.moves_state for program in earlier) < _MOST_MOVES
        self.latest = program = ConcreteProgram(self._function, call, self._names, self._full, may_move)
        self._by_key[call.key] = (program, *self._by_key.get(call.key, ()))
        self._programs.append(program)
        if len(self._programs) > MOST:
            oldest = self._programs.popleft()
            if others := tuple(other for other in self._by_key.pop(oldest.key) if other is not oldest):
                self._by_key[oldest.key] = others
        self.traces += 1
        return program

    def _explained(self, error: BaseException) -> BaseException:
        """Return what to raise for a trace that failed."""
        if isinstance(error, Eager):
            return error
        if self._full and not isinstance(error, Unconvertible):
            return cleaned(error)
        reason = str(error) if isinstance(error, Unconvertible) else f"{type(error).__name__}: {error}"
        blamed = error.line if isinstance(error, Unconvertible) else None
        if line := blamed or user_line(error) or self._first_line():
            reason += f'\n  File "{line[0]}", line {line[1]}\n    {linecache.getline(*line[:2]).strip()}'
        if not self._full:
            return Eager(reason)
        refusal = Dygraph2StaticException(f"{self.name} cannot become a graph: {reason}")
        refusal.__suppress_context__ = True
        return cleaned(refusal.with_traceback(error.__traceback__))

    def _first_line(self) -> Line | None:
        code = getattr(inspect.unwrap(self._function), "__code__", None)
        return code and (code.co_filename, code.co_firstlineno)
