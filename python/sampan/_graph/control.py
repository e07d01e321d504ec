"""Branches and loops that depend on tensors.

Each side is traced from the same Python state. Whatever it changes, be that a variable, an attribute or a list, is
found by a snapshot, put back, and then given the value that the graph chooses.
"""

from __future__ import annotations

import contextlib
import dis
import traceback
import types
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, NoReturn

from sampan._C import Tensor
from sampan._graph.choice import Choice, distribute
from sampan._graph.copies import watch_copies
from sampan._graph.forms import Array, Either, Fixed, Form, Forms, Leaves
from sampan._graph.host import host
from sampan._graph.iterators import ON_SOME_PATHS, barred
from sampan._graph.lists import Varying, varies
from sampan._graph.names import is_library, module_of
from sampan._graph.number import Number, as_tensor, number
from sampan._graph.places import MISSING, Cell, Elements, Items, Place, is_a
from sampan._graph.spelling import spelled
from sampan._graph.state import Snapshot
from sampan._graph.trace import Trace, Type, active, current, refuse
from sampan._types import dtype as DType

Action = Callable[[], Any]

_MAX_DEPTH = 40
_MAX_PASSES = 12


def nothing() -> None:
    """Stand for a side that is left out."""


def truth(value: Any) -> Any:
    """Do `bool()`, which gives a Number if the answer is known only when the graph runs."""
    if type(value) is bool or current() is None:
        return bool(value)
    if type(value) is Choice:
        return distribute(truth, value)
    if is_a(value, Tensor):
        if -1 not in value._traced_shape and value._count != 1:
            return bool(value)
        value = number(value)
    if is_a(value, Number):
        return value.to(bool)
    return Varying(value).length() > 0 if varies(value) else bool(value)


@contextlib.contextmanager
def _watching(trace: Trace, roots: Iterable[Any]) -> Iterator[Snapshot]:
    if trace.depth == _MAX_DEPTH:
        refuse(
            f"branches and loops on tensors are nested over {_MAX_DEPTH} deep, as in a recursion that a tensor ends; "
            "write it as a `while` loop"
        )
    outer = trace.snapshot
    watched, labels = zip(*trace.roots, *((root, "") for root in (*roots, None)), strict=True)
    trace.snapshot = snapshot = Snapshot(watched, outer, labels)
    trace.depth += 1
    try:
        with barred(snapshot, ON_SOME_PATHS, outer):
            yield snapshot
    finally:
        trace.snapshot = outer
        trace.depth -= 1


@contextlib.contextmanager
def _inside(trace: Trace, block: int) -> Iterator[list[bool]]:
    """Record in a block. Afterwards, the list holds whether that wrote to a tensor whose elements were known."""
    spoils: list[bool] = []
    trace.tracer.enter(block)
    try:
        yield spoils
    finally:
        spoils.append(trace.tracer.leave())


def _forms_for(snapshot: Snapshot, places: Iterable[Place]) -> Forms:
    return Forms(snapshot.reached, frozenset(id(place.holder) for place in places))


def _cover(place: Place, forms: Forms, a: Form, b: Form) -> Form:
    """Return the form of a place that has one of two. A variable may be unbound on a path that does not use it."""
    unbound = [form == Fixed(MISSING) for form in (a, b)]
    if type(place) is Cell and any(unbound):
        return forms.seal(b if unbound[0] else a)
    if any(unbound) and not all(unbound):
        refuse(f"{place} is added or deleted depending on a tensor; give it a first value before the branch or loop")
    if type(place) is Elements or (type(place) is Items and not is_a(place.holder, list)):
        refuse(f"{place} is changed depending on a tensor; use a tensor, or a list of them")
    form = forms.join(a, b)
    if type(place) is Items and type(form) is Either:
        refuse(f"the length of {place} depends on a tensor, so it must hold tensors of one dtype and rank, or numbers")
    return form


def _leaves(form: Form, value: Any, forms: Forms) -> Leaves:
    return form.absent() if value is MISSING else form.leaves(value, forms)


# Branches


def _raise_later(error: Exception) -> None:
    """Make the graph raise an error, with real values in its arguments."""
    where = error.__traceback__

    def raise_(*args: Any) -> NoReturn:
        error.args = tuple(map(spelled, args))
        raise error.with_traceback(where)

    host(raise_, *error.args, values_only=True)


def _is_deliberate(error: Exception) -> bool:
    """Tell a `raise` or an `assert` of the user's from a fault that tracing has met."""
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    if is_library(module_of(frame)):
        return frame.f_code.co_name == "assert_"
    return any(each.opname == "RAISE_VARARGS" for each in dis.get_instructions(frame.f_code))


class _Side(NamedTuple):
    block: int
    changes: dict[Place, Any]
    dead: Collection[Place]
    error: Exception | None

    def value_in(self, place: Place, snapshot: Snapshot) -> Any:
        """Return what this side leaves in a place."""
        if self.error:
            return MISSING
        return self.changes[place] if place in self.changes else snapshot.original(place)


class _Merge(NamedTuple):
    """What the two sides leave in some places, and the form that covers both."""

    form: Form
    values: list[Any]
    places: list[Place]


def _trace_side(
    trace: Trace, snapshot: Snapshot, action: Action, result: Place, dead: Callable[[], Collection[Place]], defers: bool
) -> _Side:
    block = trace.tracer.add_block()
    try:
        with _inside(trace, block):
            try:
                value = action()
            except Exception as error:
                if not (defers or _is_deliberate(error)):
                    raise
                if trace.handlers:
                    refuse("an error that depends on a tensor may be caught here, which a graph cannot do; use `if`")
                _raise_later(error)
                return _Side(block, {}, (), error)
        return _Side(block, {result: value, **snapshot.changes()}, dead(), None)
    finally:
        snapshot.restore()


def _merge(place: Place, sides: list[_Side], snapshot: Snapshot, forms: Forms) -> _Merge:
    values = [side.value_in(place, snapshot) for side in sides]
    if any(side.error for side in sides):
        form = forms.seal(Fixed(values[1] if sides[0].error else values[0]))
    elif type(form := _cover(place, forms, *map(Fixed, values))) is Either:
        # A value that is never used again is no reason for a Choice.
        for i, side in enumerate(sides):
            if place in side.dead and is_a(values[1 - i], Tensor):
                form, values[i] = Array(Type.of(values[1 - i])), MISSING
    return _Merge(form, values, [])


def _join(trace: Trace, test: Number, sides: list[_Side], snapshot: Snapshot) -> None:
    """Add the node that picks a side, and put its results in the places that either has changed."""
    places = {place: None for side in sides for place in side.changes}
    forms = _forms_for(snapshot, places)
    # Two names for one object stay so.
    by_values: dict[tuple[int, ...], _Merge] = {}
    for place in places:
        merge = _merge(place, sides, snapshot, forms)
        by_values.setdefault(tuple(map(id, merge.values)), merge).places.append(place)
    merges = by_values.values()

    for i, side in enumerate(sides):
        with _inside(trace, side.block):
            trace.tracer.set_results([x for merge in merges for x in _leaves(merge.form, merge.values[i], forms)])
    kinds = [each for merge in merges for each in merge.form.types()]
    outputs = iter(trace.tracer.add_control([test.tensor], [side.block for side in sides], kinds))
    if sides[0].error and sides[1].error:
        raise sides[0].error
    for merge in merges:
        value = merge.form.build(outputs)
        for place in merge.places:
            place.write(value)
    for i, side in enumerate(sides):
        live = [merge for merge in merges if set(merge.places) - set(side.dead)]
        watch_copies(snapshot, [(merge.values[i], merge.places[0].read()) for merge in live], side.dead)


def branch(
    test: Any,
    then: Action,
    otherwise: Action,
    roots: Iterable[Any],
    dead: Callable[[], Collection[Place]] = tuple,
    defers: bool = False,
) -> Any:
    """Do `then() if test else otherwise()`. `roots` reach the Python state that they may change.

    After a side has run, `dead` names the variables that it leaves unused. An error that a side raises on purpose is
    raised by the graph, and with `defers` any error is.
    """
    if type(test := truth(test)) is bool:
        return then() if test else otherwise()
    trace, result = active(), Cell(types.CellType(), "the result")
    with _watching(trace, roots) as snapshot:
        sides = [_trace_side(trace, snapshot, action, result, dead, defers) for action in (then, otherwise)]
    _join(trace, test, sides, snapshot)
    return result.read()


def switch(index: Any, options: Sequence[Any], action: Callable[[Any], Any], roots: Sequence[Any]) -> Any:
    """Do `action(options[index])`, for an index that is in range."""
    if len(options) == 1:
        return action(options[0])
    half = len(options) // 2
    return branch(
        index < half,
        lambda: switch(index, options[:half], action, roots),
        lambda: switch(index - half, options[half:], action, roots),
        roots,
        defers=True,
    )


# Loops


def loop(test: Number, step: Action, roots: Iterable[Any], carried: Iterable[Place] = ()) -> None:
    """Call `step` while `test`, and then what it returns, is true. It is sure to change the tensors in `carried`.

    The body is traced until the forms of what it changes cover all that it can give them.
    """
    trace = active()
    with _watching(trace, roots) as snapshot:
        forms = _forms_for(snapshot, ())
        state = {place: forms.expose(Fixed(place.read())) for place in carried}
        for _ in range(_MAX_PASSES):
            first = [x for place, form in state.items() for x in _leaves(form, snapshot.original(place), forms)]
            kinds = [each for form in state.values() for each in form.types()]
            block = trace.tracer.add_block()
            with _inside(trace, block) as spoils:
                _assign(state, trace.tracer.add_params(kinds, first))
                goes_on, last = _trace_round(snapshot, step, state)
                before, forms = dict(state), _forms_for(snapshot, last)
                for place, value in last.items():
                    state[place] = _cover(place, forms, state.get(place, Fixed(snapshot.original(place))), Fixed(value))
                unsettled = [place for place, form in state.items() if form != before.get(place)]
                if not unsettled:
                    results = [x for place, form in state.items() for x in _leaves(form, last[place], forms)]
                    trace.tracer.set_results([goes_on, *results])
            if not unsettled and not spoils[0]:
                _assign(state, trace.tracer.add_control([test.tensor, *first], [block], kinds))
                watch_copies(snapshot, [(snapshot.original(place), place.read()) for place in state])
                watch_copies(snapshot, [(last[place], place.read()) for place in state])
                return
    refuse(
        f"{', '.join(map(str, unsettled)) or 'something'} gets a new type, rank or structure in every round of a loop "
        "that depends on a tensor; keep it to a tensor of one rank, a number, or a flat list of those"
    )


def _trace_round(snapshot: Snapshot, step: Action, state: dict[Place, Form]) -> tuple[Tensor, dict[Place, Any]]:
    try:
        goes_on = as_tensor(truth(step()), DType.BOOL)
        return goes_on, {place: place.read() for place in state} | snapshot.changes()
    except Exception as error:
        if _is_deliberate(error):
            refuse(f"a loop that depends on a tensor raises {type(error).__name__} in every round; use `if`")
        raise
    finally:
        snapshot.restore()


def _assign(state: dict[Place, Form], tensors: Iterable[Tensor]) -> None:
    leaves = iter(tensors)
    for place, form in state.items():
        place.write(form.build(leaves))
