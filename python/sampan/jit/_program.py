"""One trace of a function: its graph, the state that it holds for, and what it stores after each run."""

from __future__ import annotations

import contextlib
import functools
import gc
import inspect
import re
from collections import Counter
from collections.abc import Callable
from operator import is_
from typing import Any, NamedTuple

from sampan import _C
from sampan._C import Tensor
from sampan._graph.forms import holds_traced
from sampan._graph.iterators import FROM_OUTSIDE, barred
from sampan._graph.nest import Template
from sampan._graph.places import Elements, Entry, Items, Place, base_of, is_a
from sampan._graph.state import ATOMS, Snapshot
from sampan._graph.trace import Trace, Unconvertible, is_symbolic, refuse, tracing
from sampan._types import Size
from sampan.framework.parameter import Parameter
from sampan.jit import _runtime
from sampan.jit._arguments import Call
from sampan.jit._effects import Watcher
from sampan.jit._guards import Guards, Swaps, form_of
from sampan.jit._reads import Reads
from sampan.jit._results import contents_of, exported
from sampan.jit._uses import line_of_write, uses_of
from sampan.nn.layer.layers import Layer


class Write(NamedTuple):
    """A change that the function makes on every call."""

    place: Place
    nest: int | None  # Which of the arguments' containers has the place, if one does.
    appends: bool  # The value is the items that a list gains.

    def apply(self, value: Any, call: Call, swaps: Swaps) -> None:
        """Make the change for a real call."""
        place = self.place
        holder = swaps.get(id(place.holder), place.holder) if self.nest is None else call.nests[self.nest]
        if self.appends:
            base_of(holder).extend(holder, value)
        else:
            (place if holder is place.holder else type(place)(holder, place.name)).write(value)


def _blame(line: tuple[str, int] | None, text: str) -> Unconvertible:
    error = Unconvertible(text)
    vars(error)["line"] = line
    return error


def _cannot_change(place: Place, snapshot: Snapshot) -> Unconvertible:
    text = f"it changes {place}, which a graph cannot do; change it outside, or keep it in a tensor"
    return _blame(line_of_write(place, snapshot), text)


def _alike(a: Any, b: Any) -> bool:
    """Tell whether two plain values differ in nothing but identity."""
    if type(a) is not type(b):
        return False
    if type(a) in (tuple, list, Size):
        return len(a) == len(b) and all(map(_alike, a, b))
    return a is b or (type(a) in ATOMS and repr(a) == repr(b))


def _scratch(changes: dict[Place, Any], snapshot: Snapshot) -> set[int]:
    """Find, by id, the empty dicts and lists that the function fills, and then replaces."""
    replaced = {id(snapshot.original(place)) for place in changes if type(place) not in (Items, Elements)}
    filled = {id(place.holder) for place in changes if type(place.holder) in (dict, list)}
    return {key for key in replaced & filled if not snapshot.saved[snapshot.stores[key].position]}


def _outer_hooks(function: Any) -> list[Any]:
    """Return the hooks that run around a Layer's `forward`, and so outside its graph unless it calls itself."""
    if inspect.ismethod(function) and isinstance(layer := function.__self__, Layer) and function.__name__ == "forward":
        with contextlib.suppress(OSError):
            if not re.search(r"\bself\(", inspect.getsource(function)):
                return [layer._forward_pre_hooks, layer._forward_post_hooks]
    return []


class ConcreteProgram:
    """The graph of a function for one kind of call. Making it leaves no trace but the writes that happen only once.

    A default graph stores plain values too. If that `moves_state` on which it depends, the next call needs another.
    """

    def __init__(self, function: Callable[..., Any], call: Call, names: list[str], full: bool, may_move: bool) -> None:
        self.moves_state, self._may_move, self._reads = False, may_move, Reads()
        self.function, self.key, self._others = function, call.key, call.others
        self._trace = trace = Trace("full" if full else "default")
        placeholders = [trace.input_like(x, call.shapes.get(id(x))) for x in call.tensors]
        positions = {x._handle: position for position, x in enumerate(placeholders)}
        args, kwargs, nests = call.substituted(placeholders)
        self.inputs, self.placeholders = list(args), placeholders
        labels = ["", *(names + ["an argument"] * len(args))[: len(args)], "the arguments", "kwargs"]
        snapshot = Snapshot([function, *args, args, kwargs], labels=labels, leaves=_outer_hooks(function), lazy=True)
        copies = {id(nest): position for position, nest in enumerate(nests)}
        random_state, grad_mode = _C.save_random_state(), _C.is_grad_enabled()
        try:
            with tracing(trace):
                result = self._run(args, kwargs, snapshot, full)
                if _C.is_grad_enabled() != grad_mode:
                    refuse("it leaves the gradient mode changed; use a `with` block")
                # What is returned of the copies must be made anew, like anything that the function made.
                for key in copies:
                    snapshot.objects.pop(key, None)
                changes = snapshot.changes()
                scratch = _scratch(changes, snapshot)
                stored, free, once = self._sort(
                    self._storable(changes, scratch, snapshot), result, snapshot, call, copies, full
                )
                self.outputs, self._result, pinned = exported(result, snapshot, "it returns")
                outputs = list(self.outputs)
                self._writes: list[tuple[Write, Template]] = []
                for write, value in stored:
                    leaves, template, old = self._export(write.place, value, snapshot)
                    self._writes.append((write, template))
                    outputs += leaves
                    pinned += old
            self._graph = trace.compile(outputs)
            snapshot.restore(spare=copies)
        except BaseException:
            snapshot.restore()
            _C.load_random_state(random_state)
            _C.set_grad_enabled(grad_mode)
            raise
        finally:
            trace.snapshot = None
            del self._reads
        self.guards = Guards(snapshot, free, private={*copies, id(args), id(kwargs)}, pinned=pinned, scratch=scratch)
        for place in once:
            place.write(changes[place])

        # Each input is an argument, or else a tensor from outside, by the id that the guards know it by.
        objects = {x._handle: x for x in snapshot.objects.values() if is_a(x, Tensor)}
        self._inputs: list[Any] = [objects.get(x._handle, x) for x in self._graph.inputs]
        self._arguments = [(at, positions[x._handle]) for at, x in enumerate(self._inputs) if x._handle in positions]
        self._captured = [(x, form_of(x)) for x in self._inputs if x._handle not in positions]

    def _run(self, args: list[Any], kwargs: dict[str, Any], snapshot: Snapshot, full: bool) -> Any:
        watcher = Watcher(self._trace, snapshot)
        try:
            with barred(snapshot, FROM_OUTSIDE, spare_files=full), watcher.watching(), self._reads.recording():
                result = _runtime.run(self.function, tuple(args), kwargs, snapshot)
        except (Exception, Unconvertible) as error:
            # The user's code may have caught the first failure, and stumbled on.
            if (failure := self._trace.failure) is None:
                raise
            if watcher.blamed:
                vars(failure)["line"] = watcher.blamed
            raise failure from failure.__cause__ if failure is error else None
        finally:
            kept = [x for cache, misses in watcher.memoized for x in self._take_from(cache, misses, snapshot)]
        if self._trace.failure:
            raise self._trace.failure
        if any(map(is_symbolic, kept)):
            refuse("a function with functools' cache computes a tensor; call it once outside, so that the cache has it")
        return result

    def _take_from(self, cache: Any, misses: int, snapshot: Snapshot) -> list[Any]:
        """Empty a function's cache if the trace has left tensors in it, and return those."""
        if cache.cache_info().misses == misses:
            return []
        traced = contents_of(gc.get_referents(cache), snapshot).traced
        if kept := [x for x in traced if not is_a(x, Tensor) or self._trace.holds(x)]:
            cache.cache_clear()
        return kept

    def _export(self, place: Place, value: Any, snapshot: Snapshot) -> tuple[list[Any], Template, list[Any]]:
        try:
            if any(is_a(x, Parameter) and self._trace.holds(x) for x in contents_of(value, snapshot).traced):
                refuse(f"{place} gets a new parameter; create it in __init__, or call the layer before converting it")
            return exported(value, snapshot, f"{place} gets")
        except Unconvertible as error:
            raise _blame(line_of_write(place, snapshot), str(error)) from None

    def _storable(self, changes: dict[Place, Any], scratch: set[int], snapshot: Snapshot) -> dict[Place, Any]:
        """Leave out what is kept under tensors of the trace as a key, as no later call could find it."""
        lost = {place for place in changes if type(place) is Entry and holds_traced(place.name)}
        for place in lost:
            if self._trace.kind == "default" and id(place.holder) not in scratch:
                raise _cannot_change(place, snapshot)
        return {place: value for place, value in changes.items() if place not in lost}

    def _sort(
        self, changes: dict[Place, Any], result: Any, snapshot: Snapshot, call: Call, copies: dict[int, int], full: bool
    ) -> tuple[list[tuple[Write, Any]], list[Place], list[Place]]:
        """Decide what becomes of each write.

        Return what every call stores, the places that need no guard, and those that are written just once.
        """
        stored, free, once = [], [], []
        shared = {id(nest) for nest in call.nests if snapshot.reached(nest)}
        made = Counter(id(x) for value in (result, *changes.values()) for x in contents_of(value, snapshot).made)
        for place, value in changes.items():
            nest, appends = copies.get(id(place.holder)), False
            if id(place.holder if nest is None else call.nests[nest]) in shared:
                refuse(f"it changes {place}, which it also gets as an argument; use only one of the two")
            if nest is None:
                uses = uses_of(place, snapshot)
                if type(place) is Items and is_a(value, list) and "append" in uses and uses <= {"append", "set"}:
                    old = snapshot.original(place)
                    appends = len(old) < len(value) and all(map(is_, old, value))
                    value = value[len(old) :] if appends else value
                contents = contents_of(value, snapshot)
                is_only_set = uses == {"set"} and type(place) not in (Entry, Items, Elements)
                is_unread = self._reads.missed(place, snapshot) or (is_only_set and not snapshot.reflects)
                is_unread &= place not in snapshot.merged
                if contents.traced:
                    if appends or is_unread:
                        free.append(place)
                elif not full:
                    # Each stored value is made on its own, so two places could not share one.
                    if "update" in uses or any(made[id(x)] > 1 for x in contents.made):
                        raise _cannot_change(place, snapshot)
                    if is_unread:
                        free.append(place)
                    elif not _alike(snapshot.original(place), value):
                        if type(place) in (Items, Elements) or not self._may_move:
                            raise _cannot_change(place, snapshot)
                        self.moves_state = True
                elif "read" not in uses:
                    free.append(place)
                    once.append(place)
                    continue
                elif is_unread:
                    free.append(place)
            stored.append((Write(place, nest, appends), value))
        # Entries of one dict share their guard.
        guarded = {id(write.place.holder) for write, _ in stored if write.place not in free}
        free = [place for place in free if type(place) is not Entry or id(place.holder) not in guarded]
        return stored, free, once

    def run(self, call: Call, swaps: Swaps) -> Any:
        """Run the graph. Raises `_C.Stale`, before any effect, if it does not fit."""
        inputs = [swaps.get(id(x), x) for x in self._inputs] if swaps else self._inputs.copy()
        tensors = call.tensors
        for at, position in self._arguments:
            inputs[at] = tensors[position]
        outputs = iter(self._graph(inputs))
        result = self._result.fill(outputs)
        for write, template in self._writes:
            write.apply(template.fill(outputs), call, swaps)
        return result

    def is_outdated(self) -> bool:
        """Tell whether a tensor from outside has changed its form, as a parameter does when it is frozen."""
        return any(form_of(x) != form for x, form in self._captured)

    @property
    def parameters(self) -> list[Tensor]:
        """The parameters, buffers and other tensors from outside that the graph uses."""
        return [x for x, _ in self._captured]

    @functools.cached_property
    def main_program(self) -> Any:
        """The graph, as a `static.Program`."""
        from sampan.static._program import Program

        program = Program()
        program._trace = self._trace.copy()
        return program

    @functools.cached_property
    def startup_program(self) -> Any:
        """An empty Program, as the parameters have their values already."""
        from sampan.static._program import Program

        return Program()
