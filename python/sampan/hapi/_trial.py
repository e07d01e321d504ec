"""A trial run of a network, watched through hooks."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from sampan.autograd import no_grad
from sampan.nn import Layer


@contextlib.contextmanager
def watching(net: Layer, hooks: Iterable[tuple[Layer, Callable[..., Any]]]) -> Iterator[None]:
    """Put `net` in evaluation mode with these post-hooks, and afterwards leave each layer as it was."""
    modes = [(layer, layer.training) for layer in net.sublayers(include_self=True)]
    handles = [layer.register_forward_post_hook(hook) for layer, hook in hooks]
    try:
        net.eval()
        with no_grad():
            yield
    finally:
        for handle in handles:
            handle.remove()
        for layer, training in modes:
            layer.training = training
