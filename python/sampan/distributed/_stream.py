"""The collectives again, with a choice of the stream that runs them. A CPU has just one."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

from sampan._errors import invalid
from sampan.distributed import _collectives
from sampan.distributed._mpi import Task


def _on_stream(collective: Callable[..., Task], *names: str, **defaults: Any) -> Callable[..., Task | None]:
    """Add `use_calc_stream` to a collective, and give its first parameters other names, or another order."""
    parameters = inspect.signature(collective).parameters
    old = list(parameters.values())
    new = [item.replace(name=name) for item, name in zip(old, names, strict=False)] + old[len(names) :]
    renamed = {name: item.name for item, name in zip(old, names, strict=False) if name not in parameters}
    new = [item.replace(default=defaults.get(item.name, item.default)) for item in new]
    signature = inspect.Signature([*new, old[-1].replace(name="use_calc_stream", default=False)])

    @functools.wraps(collective, assigned=("__name__", "__qualname__", "__doc__"))
    def run(*args: Any, **kwargs: Any) -> Task | None:
        bound = signature.bind(*args, **kwargs)
        bound.apply_defaults()
        use_calc_stream = bound.arguments.pop("use_calc_stream")
        if use_calc_stream and not bound.arguments["sync_op"]:
            raise invalid(f"{collective.__name__}: use_calc_stream needs sync_op", RuntimeError)
        task = collective(**{renamed.get(name, name): value for name, value in bound.arguments.items()})
        return None if use_calc_stream else task

    run.__signature__ = signature  # type: ignore[attr-defined]
    return run


_PIECES = "tensor_or_tensor_list"

all_gather = _on_stream(_collectives.all_gather, _PIECES)
all_reduce = _on_stream(_collectives.all_reduce)
alltoall = _on_stream(_collectives.alltoall, f"out_{_PIECES}", f"in_{_PIECES}")
alltoall_single = _on_stream(
    _collectives.alltoall_single, "out_tensor", "in_tensor", "out_split_sizes", "in_split_sizes"
)
broadcast = _on_stream(_collectives.broadcast)
gather = _on_stream(_collectives.gather)
recv = _on_stream(_collectives.recv)
reduce = _on_stream(_collectives.reduce, dst=0)
reduce_scatter = _on_stream(_collectives.reduce_scatter, "tensor", _PIECES)
scatter = _on_stream(_collectives.scatter, "tensor", _PIECES)
send = _on_stream(_collectives.send)
