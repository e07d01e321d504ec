"""The `if`, `while` and `for` statements of converted code. They are Python's own until a test depends on a tensor."""

from __future__ import annotations

import contextlib
import functools
import gc
import itertools
import operator
import sys
from collections.abc import Callable, Iterator
from types import CellType, GeneratorType
from typing import Any

from sampan._C import Tensor
from sampan._graph import control
from sampan._graph.choice import Choice, distribute
from sampan._graph.control import Action, nothing, truth
from sampan._graph.iterators import ON_SOME_PATHS, Tripwire
from sampan._graph.lists import varies
from sampan._graph.number import Number, as_tensor
from sampan._graph.places import Cell, Place, is_a
from sampan._graph.trace import Unconvertible, active, current, refuse
from sampan._types import dtype as DType
from sampan.jit._indexed import Indexed, as_indexed

# Unrolled rounds keep Python's numbers and can be planned, but each costs a trace of the body. So a loop is kept as
# one from this many rounds on: if it has a known length or test, and if a tensor may end it early.
_LONG = 256
_LONG_WITH_EXIT = 16
_MAX_GUARDED_ROUNDS = 1024


def _endless(first: Any, second: Any) -> Indexed:
    return Indexed(sys.maxsize, lambda i: first + i * (second - first))


def _runs_code(items: Any) -> bool:
    """Tell an iterator whose next item may take ops to compute."""
    if type(items) in (enumerate, zip):
        parts = gc.get_referents(items)
        return any(map(_runs_code, parts + gc.get_referents(*(part for part in parts if type(part) is tuple))))
    return type(items) in (GeneratorType, map, filter)


def _rounds(items: Any, body: Callable[[Any], Any]) -> Iterator[Action]:
    """Yield the rounds of a `for` loop. Each takes its own item if that runs code, which an exit must skip too."""
    if not _runs_code(items):
        yield from (functools.partial(body, item) for item in items)
        return
    ended: list[bool] = []

    def step() -> None:
        if (item := next(items, ended)) is ended:
            ended.append(True)
        else:
            body(item)

    while not ended:
        yield step


class Flow:
    """One call of a converted function: its variables, and the `return`, `break` or `continue` that is under way."""

    def __init__(self, variables: Any) -> None:
        cells = zip(variables.__closure__ or (), variables.__code__.co_freevars, strict=True)
        self._variables = [Cell(cell, name) for cell, name in cells]
        self._exits = self._returned, self._broke, self._continued = [Cell(CellType(False)) for _ in range(3)]
        self._value = Cell(CellType(), "the returned value")
        self._roots = [(place.holder, str(place)) for place in (*self._variables, *self._exits, self._value)]

    def __enter__(self) -> Flow:
        self._trace = current()
        if self._trace is not None:
            self._position = len(self._trace.roots)
            self._trace.roots += self._roots
        return self

    def __exit__(self, *error: object) -> None:
        if self._trace is not None:
            del self._trace.roots[self._position : self._position + len(self._roots)]

    # Exits

    def returns(self, value: Any) -> None:
        """Do `return`."""
        self._value.write(value)
        self._returned.write(True)

    def breaks(self) -> None:
        """Do `break`."""
        self._broke.write(True)

    def continues(self) -> None:
        """Do `continue`."""
        self._continued.write(True)

    def result(self) -> Any:
        """Return what the function does."""
        return control.branch(self._returned.read(), self._value.read, nothing, ())

    @contextlib.contextmanager
    def cancelling(self) -> Iterator[None]:
        """Forget the exit that is under way, if an exception overtakes it."""
        try:
            yield
        except Exception:
            self._clear()
            raise

    def _clear(self) -> None:
        for flag in self._exits:
            flag.write(False)

    def _pending(self) -> list[Place]:
        return [flag for flag in self._exits if flag.read() is not False]

    def _is_exiting(self) -> bool:
        """Tell whether an exit is under way on every path."""
        return any(flag.read() is True for flag in self._exits)

    def _dead(self) -> list[Cell]:
        return self._variables if self._returned.read() is True else []

    def proceed(self, block: Action, exited: Action = nothing) -> Any:
        """Run a block unless an exit is under way."""
        if not (pending := self._pending()):
            return block()
        if self._is_exiting():
            return exited()

        # Each side learns what the test has shown.
        def go_on() -> Any:
            self._clear()
            return block()

        def leave() -> Any:
            if len(pending) == 1:
                pending[0].write(True)
            return exited()

        test = functools.reduce(operator.or_, (flag.read() for flag in pending))
        return control.branch(test, leave, go_on, [block], self._dead)

    # Statements

    def branch(self, test: Any, then: Action, otherwise: Action = nothing) -> None:
        """Do `if`."""
        control.branch(test, then, otherwise, [then, otherwise], self._dead)

    def repeat(self, test: Action, body: Action, orelse: Action | None = None) -> None:
        """Do `while`."""

        def test_unless_exiting() -> Any:
            return self.proceed(lambda: truth(test()), lambda: False)

        def step() -> Any:
            self._round(body)
            return test_unless_exiting()

        goes_on = test()
        for rounds in itertools.count():
            is_long = rounds >= _LONG and self._trace is not None and is_a(goes_on, Tensor)
            if type(goes_on := truth(goes_on)) is not bool or (goes_on and is_long):
                self._loop(goes_on, step, [test, body])
            if goes_on is not True or is_long:
                break
            self._round(body)
            goes_on = test_unless_exiting() if self._pending() else test()
        self._finish(orelse)

    def each(self, items: Any, body: Callable[[Any], Any], orelse: Action | None = None) -> None:
        """Do `for`."""
        if type(items) is Choice:
            distribute(lambda option: self.each(option, body, orelse), items)
            return
        indexed = None if self._trace is None else as_indexed(items)
        before = list(items) if type(items) is list else []
        if indexed is not None and is_a(indexed.length, Number):
            self._count(indexed, 0, body)
        elif not (indexed and is_a(items, Tensor) and indexed.length > _LONG and self._tries(indexed, 0, body)):
            self._unroll(items, indexed, body)
        if before and varies(items) and list(map(id, items)) != list(map(id, before)):
            refuse("a tensor decides how a list changes while `for` goes through it; use `while` with an index")
        self._finish(orelse)

    # Loops

    def _round(self, body: Action) -> None:
        body()
        self._continued.write(False)

    def _finish(self, orelse: Action | None) -> None:
        """End a loop, whose `else` may itself break from the loop around it."""
        if orelse is None:
            self._broke.write(False)
        else:
            self.proceed(orelse, lambda: self._broke.write(False))

    def _loop(self, test: Any, step: Action, roots: list[Any]) -> None:
        def cleared_step() -> Any:
            self._clear()
            return step()

        control.loop(Number(as_tensor(test, DType.BOOL)), cleared_step, roots)

    def _count(self, indexed: Indexed, start: int, body: Callable[[Any], Any]) -> None:
        """Make a graph's loop over the items from `start` on."""
        position = CellType(start)

        def goes_on() -> Any:
            # For bools, `a > b` is `a and not b`, with no branch.
            exits = (flag.read() for flag in self._pending())
            return functools.reduce(operator.gt, exits, position.cell_contents < indexed.length)

        def step() -> Any:
            self._round(lambda: body(indexed.item(position.cell_contents)))
            position.cell_contents += 1
            return goes_on()

        self._loop(goes_on(), step, [body, position])

    def _tries(self, indexed: Indexed, start: int, body: Callable[[Any], Any]) -> bool:
        """Do `_count` if the body allows it. It may need its item as Python's number."""
        trace, watcher = active(), sys.getprofile()
        failure = trace.failure
        try:
            self._count(indexed, start, body)
        except Unconvertible:
            # Python drops a profile function that has raised.
            if indexed.length - start > _MAX_GUARDED_ROUNDS or sys.getprofile() is not watcher:
                raise
            trace.failure = failure
            return False
        return True

    def _unroll(self, items: Any, indexed: Indexed | None, body: Callable[[Any], Any]) -> None:
        guarded = 0
        for done, step in enumerate(_rounds(items, body), 1):
            self.proceed(functools.partial(self._round, step))
            if not self._pending():
                continue
            if self._is_exiting():
                return
            if not guarded and is_a(items, Iterator):
                # Tracing goes on through it, wherever the graph may stop.
                for place in (place for place in self._variables if place.read() is items):
                    place.write(Tripwire(items, place, ON_SOME_PATHS))
            if type(items) is itertools.count:
                return self._count(_endless(next(items), next(items)), 0, body)
            if not guarded and indexed and indexed.length - done > _LONG_WITH_EXIT and self._tries(indexed, done, body):
                return
            if (guarded := guarded + 1) > _MAX_GUARDED_ROUNDS:
                refuse(f"a tensor may end a `for` loop over more than {_MAX_GUARDED_ROUNDS} objects; use `while`")


def fold(function: Callable[[Any, Any], Any], items: Any, start: Any) -> Any:
    """Do `functools.reduce` as a graph's loop."""
    total = start

    def add(item: Any) -> None:
        nonlocal total
        total = function(total, item)

    with Flow(lambda: (total, function)) as flow:
        flow.each(items, add)
    return total
