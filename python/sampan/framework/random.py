"""Seeding, saving and restoring the random state."""

from __future__ import annotations

import operator
from collections.abc import Sequence

from sampan import _C
from sampan.device import _resolve


class GeneratorState:
    """A snapshot of one device's random state."""

    def __init__(self, text: str) -> None:
        self._text = text


def seed(seed: int) -> None:
    """Seed every random op. Initializers and `rand` then give the numbers that Paddle gives on a CPU."""
    _C.seed(operator.index(seed) % 2**64)


def get_rng_state(device: str | None = None) -> list[GeneratorState]:
    """Return the random state of each device of one kind."""
    _resolve(device)
    return [GeneratorState(_C.save_random_state())]


def set_rng_state(state_list: Sequence[GeneratorState], device: str | None = None) -> None:
    """Restore what `get_rng_state` returned."""
    _resolve(device)
    if len(state_list) != 1 or not isinstance(state_list[0], GeneratorState):
        raise ValueError(f"(InvalidArgument) set_rng_state: expected one state from get_rng_state, got {state_list!r}")
    _C.load_random_state(state_list[0]._text)
