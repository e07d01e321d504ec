"""One trace of a function: its graph, the state that it holds for, and what it stores after each run."""

from __future__ import annotations

import contextlib
import functools
import gc
import inspect
import re
from collections.abc import Callable
from typing import Any

from sampan import _C
from sampan._C import Tensor
from sampan._graph.iterators import FROM_OUTSIDE, barred
from sampan._graph.nest import Template
from sampan._graph.places import Place, is_a
from sampan._graph.state import Snapshot
from sampan._graph.trace import Trace, Unconvertible, is_symbolic, refuse, tracing
from sampan.framework.parameter import Parameter
from sampan.jit import _calls
from sampan.jit._arguments import Call
from sampan.jit._effects import Watcher
from sampan.jit._guards import Guards, Swaps, form_of
from sampan.jit._reads import Reads
from sampan.jit._results import contents_of, exported
from sampan.jit._writes import Write, Writes, blame
from sampan.nn.layer.layers import Layer
from sampan.static._program import Program


def _outer_hooks(function: Any) -> list[Any]:
    """Return the hooks that run around a Layer's `forward`, and so outside its graph unless it calls itself."""
    if inspect.ismethod(function) and isinstance(layer := function.__self__, Layer) and function.__name__ == "forward":
        with contextlib.suppress(OSError):
            if not re.search(r"\bself\(", inspect.getsource(function)):
                return [layer._forward_pre_hooks, layer._forward_post_hooks]
    return []


class ConcreteProgram:
    """The graph of a function for one kind of call. Making it changes nothing but `Writes.once`."""

    def __init__(self, function: Callable[..., Any], call: Call, names: list[str], full: bool, may_move: bool) -> None:
        self.function, self.key = function, call.key
        self._keyed_by_id = call.others  # Kept alive, so that no other object gets one of their ids.
        self._trace = trace = Trace("full" if full else "default")
        placeholders = [trace.input_like(x, call.shapes.get(id(x))) for x in call.tensors]
        args, kwargs, nests = call.substituted(placeholders)
        self.inputs, self.keywords, self.placeholders = list(args), dict(kwargs), placeholders
        labels = ["", *(names + ["an argument"] * len(args))[: len(args)], "the arguments", "kwargs"]
        snapshot = Snapshot([function, *args, args, kwargs], labels=labels, leaves=_outer_hooks(function), lazy=True)
        copies = {id(nest): position for position, nest in enumerate(nests)}
        reads = Reads(snapshot)
        writes = Writes(snapshot, reads, full, may_move)
        random_state, grad_mode = _C.save_random_state(), _C.is_grad_enabled()
        try:
            with tracing(trace):
                with reads.recording():
                    result = self._call_traced(args, kwargs, snapshot)
                if _C.is_grad_enabled() != grad_mode:
                    refuse("it leaves the gradient mode changed; use a `with` block")
                # What is returned of the copies must be made anew, like anything that the function made.
                for key in copies:
                    snapshot.objects.pop(key, None)
                writes.sort(result, call, copies)
                outputs, pinned = self._export_all(result, writes, snapshot)
            self._graph = trace.compile(outputs)
            snapshot.restore(spare=copies)
        except BaseException:
            snapshot.restore()
            _C.load_random_state(random_state)
            _C.set_grad_enabled(grad_mode)
            raise
        finally:
            trace.snapshot = None
        self.guards = Guards(snapshot, writes.free, {*copies, id(args), id(kwargs)}, pinned, writes.scratch)
        self.moves_state = writes.moves_state
        self._settle(writes.once)
        self._sort_inputs(snapshot)

    def _settle(self, once: dict[Place, Any]) -> None:
        for place, value in once.items():
            place.write(value)

    def _sort_inputs(self, snapshot: Snapshot) -> None:
        """Each input is an argument, or else a tensor from outside, as the very object that the guards know."""
        positions = {x._handle: position for position, x in enumerate(self.placeholders)}
        objects = {x._handle: x for x in snapshot.objects.values() if is_a(x, Tensor)}
        self._inputs: list[Any] = [objects.get(x._handle, x) for x in self._graph.inputs]
        self._arguments = [(at, positions[x._handle]) for at, x in enumerate(self._inputs) if x._handle in positions]
        self._captured = [(x, form_of(x)) for x in self._inputs if x._handle not in positions]

    def _call_traced(self, args: list[Any], kwargs: dict[str, Any], snapshot: Snapshot) -> Any:
        watcher = Watcher(self._trace, snapshot)
        try:
            with barred(snapshot, FROM_OUTSIDE, spare_files=self._trace.kind == "full"), watcher.watching():
                result = _calls.run(self.function, tuple(args), kwargs, snapshot)
        except (Exception, Unconvertible) as error:
            # The user's code may have caught the first failure, and stumbled on.
            if (failure := self._trace.failure) is None:
                raise
            if watcher.blamed:
                failure.line = watcher.blamed
            raise failure from (failure.__cause__ if failure is error else None)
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

    def _export_all(self, result: Any, writes: Writes, snapshot: Snapshot) -> tuple[list[Any], list[Any]]:
        """Return the tensors of the result and of all that is stored, and the objects from outside among those."""
        self.outputs, self._result, pinned = exported(result, snapshot, "it returns")
        outputs = list(self.outputs)
        self._writes: list[tuple[Write, Template]] = []
        for write, value in writes.stored:
            leaves, template, old = self._export(write.place, value, snapshot)
            self._writes.append((write, template))
            outputs += leaves
            pinned += old
        return outputs, pinned

    def _export(self, place: Place, value: Any, snapshot: Snapshot) -> tuple[list[Any], Template, list[Any]]:
        try:
            if any(is_a(x, Parameter) and self._trace.holds(x) for x in contents_of(value, snapshot).traced):
                refuse(f"{place} gets a new parameter; create it in __init__, or call the layer before converting it")
            return exported(value, snapshot, f"{place} gets")
        except Unconvertible as error:
            raise blame(place, snapshot, str(error)) from None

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
    def main_program(self) -> Program:
        """The graph, as a `static.Program`."""
        program = Program()
        program._trace = self._trace.copy()
        return program

    @functools.cached_property
    def startup_program(self) -> Program:
        """An empty Program, as the parameters have their values already."""
        return Program()
