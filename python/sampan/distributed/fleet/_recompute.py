"""Trading time for memory: what backward needs is computed again, and not kept."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Iterator
from typing import Any

from sampan._C import Tensor
from sampan.autograd import enable_grad, is_grad_enabled, saved_tensors_hooks
from sampan.distributed.fleet._random import drawing_from, get_rng_state_tracker
from sampan.framework.random import Generator, GeneratorState


@contextlib.contextmanager
def _rewound(state: GeneratorState, streams: dict[str, GeneratorState]) -> Iterator[None]:
    tracker = get_rng_state_tracker()
    present = tracker.get_states_tracker()
    tracker.set_states_tracker(streams)
    try:
        with drawing_from(state):
            yield
    finally:
        tracker.set_states_tracker(present)


def recompute(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Return `function(*args, **kwargs)`, but keep only the arguments, and call it again during backward.

    The second call draws the same random numbers, unless `preserve_rng_state=False`. `use_reentrant` and
    `offload_indices` are accepted, and cannot change the result.
    """
    preserve = kwargs.pop("preserve_rng_state", True)
    for option in ("use_reentrant", "offload_indices"):
        kwargs.pop(option, None)
    if not is_grad_enabled():
        return function(*args, **kwargs)

    random_state = Generator().get_state(), get_rng_state_tracker().get_states_tracker()
    positions = itertools.count()
    ready: dict[int, Tensor] = {}

    def unpack(position: int) -> Tensor:
        if position not in ready:
            if any(x.inplace_version != version for x, version in versions):
                raise RuntimeError("recompute: an argument was changed in place before backward")
            saved: list[Tensor] = []
            rewound = _rewound(*random_state) if preserve else contextlib.nullcontext()
            with rewound, enable_grad(), saved_tensors_hooks(lambda x: _keep(saved, x), _same):
                function(*args, **kwargs)
            if len(saved) != count:
                raise RuntimeError(f"recompute: the first call saved {count} tensors, but the second {len(saved)}")
            ready.update(enumerate(saved))
        return ready.pop(position)

    with saved_tensors_hooks(lambda _: next(positions), unpack):
        result = function(*args, **kwargs)
    count = next(positions)
    versions = [(x, x.inplace_version) for x in (*args, *kwargs.values()) if isinstance(x, Tensor)]
    return result


def _keep(saved: list[Tensor], x: Tensor) -> Tensor:
    saved.append(x.detach())
    return saved[-1]


def _same(x: Tensor) -> Tensor:
    return x
