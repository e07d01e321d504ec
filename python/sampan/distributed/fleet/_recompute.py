"""Trading time for memory: what backward needs is computed again, and not kept."""

from __future__ import annotations

import contextlib
import itertools
import random
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from sampan._C import Tensor
from sampan._numpy import np
from sampan._tracing import callee, is_tracing
from sampan.amp.auto_cast import casting
from sampan.autograd import enable_grad, is_grad_enabled, saved_tensors_hooks
from sampan.distributed.fleet._random import get_rng_state_tracker
from sampan.framework.mode import _precision
from sampan.framework.random import GeneratorState, get_rng_state, set_rng_state
from sampan.utils import flatten


def _random_states() -> tuple[Any, ...]:
    return get_rng_state(), get_rng_state_tracker().get_states_tracker(), np.random.get_state(), random.getstate()


@contextlib.contextmanager
def switch_rng_state_tracker(
    rng_state: Any,
    tracker: dict[str, GeneratorState],
    numpy_state: Any = None,
    random_state: Any = None,
    custom_state: Any = None,
    custom_get_state_func: Callable[[], Any] | None = None,
    custom_set_state_func: Callable[[Any], object] | None = None,
) -> Iterator[None]:
    """Draw from the given states inside a block: the main and the named streams', NumPy's, Python's and one's own."""
    streams = get_rng_state_tracker()
    sources: list[tuple[Any, Any, Any]] = [
        (rng_state, get_rng_state, set_rng_state),
        (tracker, streams.get_states_tracker, streams.set_states_tracker),
        (numpy_state, np.random.get_state, np.random.set_state),
        (random_state, random.getstate, random.setstate),
        (custom_state, custom_get_state_func, custom_set_state_func),
    ]
    with contextlib.ExitStack() as restore:
        for state, get_state, set_state in sources:
            if state is not None:
                restore.callback(set_state, get_state())
                set_state(state)
        yield


def check_recompute_necessary(inputs: Iterable[Any]) -> None:
    """Warn if no input needs a gradient."""
    if all(x.stop_gradient for x in flatten(list(inputs)) if isinstance(x, Tensor)):
        warnings.warn("recompute: no input needs a gradient", stacklevel=2)


def recompute(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Return `function(*args, **kwargs)`, but keep only the arguments, and call it again during backward.

    The second call draws the same random numbers, unless `preserve_rng_state=False`. `use_reentrant` and
    `offload_indices` are accepted, and cannot change the result. In a graph, it is a plain call.
    """
    preserve = kwargs.pop("preserve_rng_state", True)
    for option in ("use_reentrant", "offload_indices"):
        kwargs.pop(option, None)
    if is_tracing() or not is_grad_enabled():
        return callee(function)(*args, **kwargs)

    states = _random_states() if preserve else ()
    precision, positions = _precision.state, itertools.count()
    ready: dict[int, Tensor] = {}

    def unpack(position: int) -> Tensor:
        if position not in ready:
            if any(x.inplace_version != version for x, version in versions):
                raise RuntimeError("recompute: an argument was changed in place before backward")
            saved: list[Tensor] = []
            rewound = switch_rng_state_tracker(*states) if preserve else contextlib.nullcontext()
            with rewound, casting(precision), enable_grad(), saved_tensors_hooks(lambda x: _keep(saved, x), _same):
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
