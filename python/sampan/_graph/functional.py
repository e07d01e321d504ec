"""Branches and loops as `static.nn` has them: functions of functions, whose results are tensors."""

from __future__ import annotations

import types
from collections.abc import Callable, Sequence
from typing import Any

from sampan._C import Tensor, ops
from sampan._graph.choice import Choice, distribute
from sampan._graph.control import Action, branch, loop, truth
from sampan._graph.number import KINDS, Number, as_tensor, kind_of, wider, widest_dtype
from sampan._graph.places import Cell, is_a
from sampan._graph.trace import Type, active, current
from sampan._types import INEXACT
from sampan._types import dtype as DType


def as_tensors(value: Any) -> Any:
    """Turn the numbers and choices in a result into tensors, as Paddle's `cond` and `while_loop` give them."""
    if type(value) is Choice:
        return _as_one_tensor(value)
    if is_a(value, Number):
        return value.tensor.astype(KINDS[value.kind])
    if type(value) is dict:
        return {key: as_tensors(item) for key, item in value.items()}
    return type(value)(map(as_tensors, value)) if type(value) in (list, tuple) else value


def _as_one_tensor(choice: Choice) -> Any:
    """Give every option the widest dtype and the highest rank of them all."""
    kinds = [kind for kind in map(kind_of, choice.options) if kind]
    tensors = [option for option in choice.options if is_a(option, Tensor)]
    if len(kinds) + len(tensors) < len(choice.options):
        raise ValueError("(InvalidArgument) every path must give the same nesting of tensors")
    if not tensors:
        return distribute(lambda x: as_tensor(x, KINDS[wider(*kinds)]), choice)
    dtypes = [x.dtype for x in tensors]
    if float in kinds and INEXACT.isdisjoint(dtypes):
        dtypes.append(DType.FLOAT32)
    rank = max(x.ndim for x in tensors)
    return distribute(lambda x: _conformed(x, rank, widest_dtype(dtypes)), choice)


def _conformed(x: Any, rank: int, dtype: DType) -> Tensor:
    x = x.astype(dtype) if is_a(x, Tensor) else as_tensor(x, dtype)
    return ops.unsqueeze(x, [0] * (rank - x.ndim))


def _state_of(*functions: Callable[..., Any]) -> Sequence[Any]:
    """In static mode, Python code runs once and for all, whatever branch it is in."""
    return () if active().kind == "program" else functions


def cond(pred: Any, true_fn: Action, false_fn: Action) -> Any:
    """Trace `static.nn.cond`."""
    convert = active().convert
    # Both sides are built even if the test is known: they may create parameters.
    test = Number(ops.cast(ops.reshape(pred, ()), DType.BOOL)) if is_a(pred, Tensor) else pred
    return as_tensors(branch(test, convert(true_fn), convert(false_fn), _state_of(true_fn, false_fn)))


def while_loop(test: Callable[..., Any], body: Callable[..., Any], values: list[Any]) -> Any:
    """Trace `static.nn.while_loop`."""
    cells = [types.CellType(value) for value in values]
    places = [Cell(cell, f"loop_vars[{i}]") for i, cell in enumerate(cells)]

    def step() -> Any:
        results = body(*(place.read() for place in places))
        for place, value in zip(places, results, strict=True):
            place.write(value)
        return test(*results)

    first = Number(as_tensor(truth(test(*values)), DType.BOOL))
    loop(first, step, [*cells, *_state_of(test, body)], [place for place in places if is_a(place.read(), Tensor)])
    return [as_tensors(place.read()) for place in places]


def by_mode(train_fn: Action, test_fn: Action) -> Any:
    """Call `train_fn`. A Program also gets `test_fn`, for its `clone(for_test=True)`, and a saved model only that."""
    if (trace := current()) is None or trace.kind != "program":
        return test_fn() if trace and trace.is_saved else train_fn()
    return branch(Number(trace.emit("training", True, result=Type((), DType.BOOL))), train_fn, test_fn, ())
