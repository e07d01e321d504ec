"""Running programs."""

from __future__ import annotations

import contextlib
import threading
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from sampan import _C
from sampan._C import Tensor, ops
from sampan._errors import describe, invalid
from sampan._graph.trace import is_symbolic, tracing
from sampan._numpy import np
from sampan._placeholder import placeholder
from sampan.autograd import enable_grad
from sampan.device import _HAS_CUDA, _resolve
from sampan.device._runtime import device_guard
from sampan.framework.mode import untraced
from sampan.static._program import (
    Feed,
    Operation,
    Program,
    Start,
    as_program,
    default_main_program,
    default_startup_program,
    lasting,
)
from sampan.static._scope import Scope, Stored, global_scope, or_global, scope_guard
from sampan.tensor._convert import to_tensor
from sampan.tensor._internals import DenseTensor
from sampan.tensor._places import move_in_place

if TYPE_CHECKING:
    from sampan._typing import PlaceLike

# How many lists of fetches a program stays compiled for.
_CACHE_SIZE = 16
# A variable is bound to one scope at a time.
_running = threading.RLock()


class _Compiled(NamedTuple):
    function: _C.Function
    inputs: list[Feed | Tensor]
    needed: list[Tensor]  # The lasting variables that the ops read.
    variables: list[Tensor]  # All of the program's, which Python callbacks may read.
    fetches: list[Tensor]  # Kept so that no other tensor gets their handles.


class Executor:
    """Runs programs."""

    def __init__(self, place: PlaceLike | None = None) -> None:
        self.place = _resolve(place)
        self._closed = False

    def run(
        self,
        program: Any = None,
        feed: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None,
        fetch_list: Any = None,
        feed_var_name: str = "feed",
        fetch_var_name: str = "fetch",
        scope: Scope | None = None,
        return_numpy: bool = True,
        use_program_cache: bool = False,
        use_prune: bool = False,
    ) -> list[Any]:
        """Run a program, by default the main one, and return a copy of each variable that `fetch_list` holds or names.

        `feed` maps the names of inputs to their values. Every update runs, whatever is fetched. With `use_prune`, or
        if what `minimize` returned is in `fetch_list`, only the updates in that list do.
        """
        if self._closed:
            raise RuntimeError("(PreconditionNotMet) this Executor has been closed")
        program = default_main_program() if program is None else as_program(program)
        feed = _as_dict(feed)
        items = list(_flatten(program._outputs if fetch_list is None else fetch_list))
        updates = frozenset(item.idx for item in items if isinstance(item, Operation))
        with _running, tracing(None), enable_grad(), scope_guard(or_global(scope)), device_guard(self.place):
            fetches = [_fetch(program, item) for item in items if not isinstance(item, Operation)]
            compiled = _compile(program, fetches, updates if updates or use_prune else None)
            inputs = [_fed(each, feed) if isinstance(each, Feed) else each for each in compiled.inputs]
            start(program._starts)
            _store_others(program, feed)
            global_scope()._bind(compiled.needed)
            global_scope()._bind(compiled.variables, required=False)
            self._bring(compiled.variables)
            with _own_stream(program) if program.random_seed else contextlib.nullcontext():
                results = compiled.function(inputs)
            return [result.numpy() if return_numpy else Stored(result) for result in results]

    def _bring(self, variables: Iterable[Tensor]) -> None:
        """Move the values that were loaded elsewhere, or that another executor has left."""
        for variable in variables if _HAS_CUDA else ():
            if variable._device != self.place._device and (slot := global_scope().find_var(variable.name)):
                move_in_place(slot._value._tensor, self.place._device)
                global_scope()._bind([variable], required=False)

    def close(self) -> None:
        """Refuse any further run."""
        self._closed = True

    train_from_dataset = placeholder("paddle.static.Executor.train_from_dataset")
    infer_from_dataset = placeholder("paddle.static.Executor.infer_from_dataset")


def start(steps: Iterable[Start]) -> None:
    """Give variables their first values in the global scope."""
    for step in steps:
        if step.amends:
            global_scope()._bind(step.variables)
        else:
            for variable in step.variables:
                variable._set_data(ops.full(variable.shape, 0, variable.dtype))
        step.action()
        for variable in step.variables:
            global_scope()._adopt(variable)


@untraced()
def start_once(variables: Iterable[Tensor]) -> None:
    """Run those steps of the default startup program that concern variables which have never had a value."""
    waiting = {variable._handle for variable in variables if not getattr(variable, "_started", True)}
    for step in default_startup_program()._starts:
        if any(variable._handle in waiting for variable in step.variables):
            start([step])


@contextlib.contextmanager
def _own_stream(program: Program) -> Iterator[None]:
    """Draw from the program's seed inside a block, and leave the global stream where it was."""
    outside = _C.save_random_state()
    if program._random_state is None:
        _C.seed(program.random_seed % 2**64)
    else:
        _C.load_random_state(program._random_state)
    try:
        yield
    finally:
        program._random_state = _C.save_random_state()
        _C.load_random_state(outside)


# Fetches


def _flatten(item: Any) -> Iterator[Any]:
    if isinstance(item, Operation) or not isinstance(item, (list, tuple)):
        yield item
    elif len(item) == 2 and isinstance(item[0], list) and item[0] and isinstance(item[0][0], Operation):
        yield from item[0]  # What `minimize` returned, whose gradients are not wanted.
    else:
        for each in item:
            yield from _flatten(each)


def _fetch(program: Program, item: Any) -> Tensor:
    if isinstance(item, str):
        if item in program._variables or item in program._named():
            return program._variables[item]
        hint = "; only variables that had names before the backward pass have these" if "@GRAD" in item else ""
        raise invalid(f"Executor.run: the program has no variable named {item!r} to fetch{hint}")
    if not isinstance(item, Tensor):
        raise invalid(f"Executor.run: fetch_list takes variables and names, not {describe(item)}", TypeError)
    return item


def _compile(program: Program, fetches: list[Tensor], updates: frozenset[int] | None) -> _Compiled:
    """Return the function that computes `fetches`. Of the optimizers' steps, it takes `updates`, or all for None."""
    key = program.num_ops(), len(program._variables), tuple(x._handle for x in fetches), updates
    if (compiled := program._compiled.pop(key, None)) is None:
        for x in fetches:
            if is_symbolic(x) and not program._trace.holds(x):
                raise invalid(f"Executor.run: {x.name} is not a variable of the program that is being run")
        trace = program._trace.copy(without=() if updates is None else sorted(program._updates - updates))
        with tracing(trace):
            outputs = [ops.assign(x.detach()) for x in fetches]
        function = trace.compile(outputs)
        inputs = [program._feeds.get(x._handle) or lasting.get(x._handle, x) for x in function.inputs]
        needed = [x for x in inputs if isinstance(x, Tensor) and x._handle in lasting]
        compiled = _Compiled(function, inputs, needed, program._lasting(), fetches)
        if len(program._compiled) == _CACHE_SIZE:
            del program._compiled[next(iter(program._compiled))]
    program._compiled[key] = compiled
    return compiled


# Feeds


def _as_dict(feed: Any) -> Mapping[str, Any]:
    if isinstance(feed, (list, tuple)):  # One dict for each device, as a DataLoader gives them.
        if len(feed) != 1:
            raise invalid(f"Executor.run: a program runs on one device, but feed is a list of {len(feed)}")
        feed = feed[0]
    if not isinstance(feed, Mapping | None):
        raise invalid(f"Executor.run: feed must be a dict from names to values, not {describe(feed)}", TypeError)
    return feed or {}


def _fed(wanted: Feed, feed: Mapping[str, Any]) -> Tensor:
    name, shape, dtype = wanted.name, wanted.shape, wanted.placeholder.dtype
    if name not in feed and not wanted.is_data:
        return ops.full([max(length, 0) for length in shape], 0, dtype)
    if name not in feed:
        raise KeyError(f"(NotFound) Executor.run: the program needs {name!r}, but feed has only {list(feed)}")
    value = feed[name]
    if isinstance(value, DenseTensor):
        value = value._tensor
    if is_symbolic(value) or not isinstance(value, (Tensor, np.ndarray, np.generic, list, tuple, int, float, complex)):
        raise invalid(f"Executor.run: {name} must be fed an array, not {describe(value)}", TypeError)
    tensor = to_tensor(value, None if isinstance(value, (Tensor, np.ndarray)) else dtype, _resolve(None))
    fits = tensor.ndim == len(shape) and all(n in (-1, given) for n, given in zip(shape, tensor.shape, strict=True))
    if not fits or tensor.dtype is not dtype:
        raise invalid(f"Executor.run: {name} must be {dtype} {shape}, but was fed {tensor.dtype} {list(tensor.shape)}")
    return tensor


def _store_others(program: Program, feed: Mapping[str, Any]) -> None:
    """Put what is fed to lasting variables in the scope."""
    for name in feed.keys() - {each.name for each in program._feeds.values()}:
        if (variable := program._named().get(name)) is not None and variable._handle in lasting:
            global_scope()._store({variable: feed[name]})
        else:
            warnings.warn(f"{name!r} is fed, but is not an input of the program", stacklevel=3)
