"""The loop of recurrent networks and decoders, whose length a graph may learn only as it runs."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import sampan
from sampan import utils
from sampan._C import ops
from sampan._tracing import convertible, is_symbolic


def by_step(x: Any, axis: int, steps: int) -> Callable[[int], Any]:
    """Return a function that gives each of the `steps` slices of nested tensors along an axis."""
    if utils.is_sequence(x):
        parts = [by_step(part, axis, steps) for part in utils.flatten(x)]
        return lambda index: utils.pack_sequence_as(x, [part(index) for part in parts])
    # Slices that are cut at once share one gradient, where each `select` makes its own.
    return functools.partial(ops.select, x, axis) if is_symbolic(steps) else ops.unbind(x, axis).__getitem__


@convertible
def scan(step: Callable[[int, Any], tuple[Any, Any, Any]], state: Any, axis: int, order: int = 1) -> tuple[Any, Any]:
    """Call `step(time, state)`, which gives an output, the next state and whether to go on, at least once.

    Return the nested outputs stacked along `axis`, backwards if `order` is -1, and the last state.
    """
    first, state, goes_on = step(0, state)
    columns, time = [[part] for part in utils.flatten(first)], 1
    while goes_on:
        output, state, goes_on = step(time, state)
        for column, part in zip(columns, utils.flatten(output), strict=True):
            column.append(part)
        time += 1
    return utils.pack_sequence_as(first, [sampan.stack(column[::order], axis) for column in columns]), state
