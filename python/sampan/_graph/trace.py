"""A graph that is being built, and which one this thread's ops go to."""

from __future__ import annotations

import contextlib
import copy
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, NoReturn

from sampan import _C
from sampan._C import Tensor
from sampan._graph.names import users_frames
from sampan._graph.places import is_a, is_traced_value
from sampan._types import dtype as DType

if TYPE_CHECKING:
    from sampan._graph.state import Snapshot


Line = tuple[str, int]  # A file, and a line's number.


class Unconvertible(BaseException):
    """Something that a graph cannot hold. It is no `Exception`, so that the traced code does not catch it."""

    def __init__(self, text: str, line: Line | None = None) -> None:
        super().__init__(text)
        self.line = line  # The line at fault, where the traceback does not show it.


class _NotInProgram(Unconvertible, TypeError):
    """The same in static mode, where it goes straight to the user."""


class Type(NamedTuple):
    """What a graph knows of a tensor, or of the items of a list. An unknown length is -1."""

    shape: tuple[int, ...]
    dtype: DType
    is_list: bool = False

    @classmethod
    def of(cls, x: Tensor) -> Type:
        """Describe a tensor."""
        return cls(tuple(x._traced_shape), x.dtype)


def unchanged(function: Any) -> Any:
    """Convert nothing."""
    return function


class Trace:
    """Records ops. Its kind is "program" in static mode, and "full" or "default" as `to_static`'s `full_graph` says."""

    def __init__(self, kind: Literal["program", "full", "default"]) -> None:
        self.kind = kind
        self.tracer = _C.Tracer(kind != "program")
        self.failure: Unconvertible | None = None
        # Guessing at lengths is safe where a wrong guess can be met with a new trace, or there is no other way.
        self.may_assume = kind != "default"
        self.is_saved = False  # It is for `jit.save`.
        # What becomes of the user's functions that Sampan's own code calls.
        self.convert: Callable[[Any], Any] = unchanged
        # The Python state as of the innermost branch or loop, and what else these must watch, with its names.
        self.snapshot: Snapshot | None = None
        self.roots: list[tuple[Any, str]] = []
        # What the graph calls. It holds them only weakly, so that a cycle through them can be collected.
        self.hosts: list[Callable[..., Any]] = []
        self.depth = 0  # The branches and loops around the present op.
        self.handlers = 0  # The `try` statements around it that may catch an error.
        # Until one of these exists, converted code need not look for them.
        self.has_choices = self.has_splices = False
        # The handles of the tensors that may turn out to be other ones, such as what a branch chooses.
        self.aliases: set[int] = set()
        self._expectations: list[tuple[Callable[[], bool], str, Line | None]] = []

    def input(
        self,
        shape: Sequence[int],
        dtype: DType,
        stop_gradient: bool,
        is_leaf: bool = True,
        beside: Tensor | None = None,
    ) -> Tensor:
        """Add a placeholder."""
        self.may_assume |= -1 in shape
        return self.tracer.input(shape, dtype, not stop_gradient, is_leaf, beside)

    def input_like(self, x: Tensor, shape: Sequence[int] | None = None) -> Tensor:
        """Add a placeholder for an argument."""
        return self.input(x.shape if shape is None else shape, x.dtype, x.stop_gradient, x.is_leaf, x)

    def holds(self, x: Tensor) -> bool:
        """Tell whether a tensor is a placeholder or a result of this trace."""
        return self.tracer.holds(x)

    def captured(self) -> list[Tensor]:
        """List the real tensors that the graph uses."""
        return [x for x in self.tracer.inputs() if not self.holds(x)]

    def emit(self, op: str, *arguments: Any, result: Type) -> Tensor:
        """Add an op, or a builtin of src/graph/builtins.h, whose result the caller knows the type of."""
        return self.tracer.emit(op, arguments, [result])[0]

    def expect(self, holds: Callable[[], bool], text: str) -> None:
        """Refuse the user's present line, unless something holds when the function has ended."""
        lines = ((frame.f_code.co_filename, frame.f_lineno) for frame in users_frames())
        self._expectations.append((holds, text, next(lines, None)))

    def compile(self, outputs: Sequence[Tensor | None]) -> _C.Function:
        """Return what computes `outputs`, and has all the effects that were recorded."""
        for holds, text, line in self._expectations:
            if not holds():
                raise (_NotInProgram if self.kind == "program" else Unconvertible)(text, line)
        function = self.tracer.compile(outputs)
        function.hosts = list(self.hosts)
        return function

    def names(self) -> list[str]:
        """Name the op of each node that is in no branch or loop."""
        return self.tracer.names()

    def copy(self, for_test: bool = False, without: Iterable[int] = ()) -> Trace:
        """Return a trace of the same tensors, without the nodes at some positions and those that depend on them."""
        other = copy.copy(self)
        other.tracer, other.roots = self.tracer.fork(for_test, list(without)), list(self.roots)
        return other

    def __len__(self) -> int:
        return len(self.tracer)

    def __bool__(self) -> bool:
        return True

    def __str__(self) -> str:
        return str(self.tracer)


class _Thread(threading.local):
    trace: Trace | None = None


_thread = _Thread()


def current() -> Trace | None:
    """Return the trace that ops go to, if any."""
    return _thread.trace if _C.is_tracing() else None


def active() -> Trace:
    """Return the trace that ops go to, for a value that has no meaning without one."""
    if (trace := current()) is None:
        raise RuntimeError("(PermissionDenied) a value that belongs to a graph is used outside of it")
    return trace


def activate(trace: Trace | None) -> Trace | None:
    """Send this thread's ops to a trace, or let them run. Return the trace that they went to."""
    previous, _thread.trace = _thread.trace, trace
    _C.set_tracer(None if trace is None else trace.tracer)
    return previous


@contextlib.contextmanager
def tracing(trace: Trace | None) -> Iterator[None]:
    """Do `activate` for the length of a block."""
    previous, was_tracing = _thread.trace, _C.is_tracing()
    activate(trace)
    try:
        yield
    finally:
        activate(previous)
        if not was_tracing:
            _C.set_tracer(None)


def refuse(text: str) -> NoReturn:
    """Give up on the trace. The text says why, and what the user can do."""
    trace = current()
    if trace is None or trace.kind == "program":
        raise _NotInProgram(text)
    error = Unconvertible(text)
    trace.failure = trace.failure or error
    raise error


def is_symbolic(value: object) -> bool:
    """Tell whether a value is known only when the graph runs. In static mode, real tensors can be read."""
    if not issubclass(type(value), Tensor):
        return is_traced_value(value)
    x: Any = value
    trace = current()
    return x._is_symbolic or (trace is not None and trace.kind != "program" and not trace.holds(x))


def holds_symbolic(data: Any) -> bool:
    """Tell whether such a value is anywhere in nested lists."""
    return any(map(holds_symbolic, data)) if is_a(data, (list, tuple)) else is_symbolic(data)
