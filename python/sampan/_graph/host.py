"""Python functions that a graph calls as it runs."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sampan._C import Tensor
from sampan._graph.nest import flatten
from sampan._graph.trace import active


def host(function: Callable[..., Any], *args: Any, like: Any = None, values_only: bool = False) -> Any:
    """Call `function` whenever the graph runs, with real values in `args`. `like` describes the tensors of its result.

    With `values_only` it has no result and takes no notice of the tape, so the graph can still be planned.
    """
    leaves, arguments = flatten(args)
    # One tensor must arrive as one object.
    distinct = list({id(x): x for x in leaves}.values())
    position = {id(x): i for i, x in enumerate(distinct)}
    positions = [position[id(x)] for x in leaves]
    _, result = flatten(like)

    def run(given: list[Any]) -> list[Tensor | None]:
        returned = function(*arguments.fill([given[i] for i in positions]))
        return [] if like is None else flatten(returned)[0]

    name = getattr(function, "__name__", "host").strip("_<>")
    active().hosts.append(run)
    return result.rebuild(active().tracer.add_host(name, run, distinct, result.types(), values_only))
