"""Paddle's private state and switches, which libraries read. Most concern graphs, and so have one answer here."""

from __future__ import annotations

import contextlib
import enum
from collections.abc import Callable, Mapping
from typing import Any

from sampan._C import Tensor
from sampan.autograd import is_grad_enabled
from sampan.framework.parameter import LazyGuard

CUDA_HOME = None


class AmpLevel(enum.IntEnum):
    """How much of a program runs in half precision."""

    O0 = 0
    O1 = 1
    O2 = 2
    O3 = 3
    OD = 4


class _Tracer:
    # As in Paddle, `auto_cast` changes nothing on the CPU.
    _amp_level = AmpLevel.O0
    _amp_dtype = "float32"

    @property
    def _has_grad(self) -> bool:
        return is_grad_enabled()


class _LazyInit:
    @property
    def state(self) -> bool:
        return LazyGuard._depth > 0

    _state = state


def _dygraph_tracer() -> _Tracer:
    return _Tracer()


def lazy_init_helper() -> _LazyInit:
    """Return an object whose `state` tells whether a `LazyGuard` is in force."""
    return _LazyInit()


def param_guard(parameters: Mapping[str, Tensor]) -> contextlib.nullcontext[None]:
    """Make parameters usable inside a block, as they always are outside a graph."""
    return contextlib.nullcontext()


def is_inference_mode(function: Callable[..., Any]) -> bool:
    """Return whether a function has been compiled for inference."""
    return False


def set_prim_eager_enabled(value: bool, print_flag: bool = False) -> None:
    """Make gradients differentiable by building them from simple ops, as Sampan always does."""


def get_timers() -> None:
    """Refuse, with the exception that programs catch, to give a pipeline's timers."""
    raise AssertionError("get_timers: no timers have been set")
