"""Seeding, saving and restoring the random state."""

from __future__ import annotations

import operator
import os
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from sampan import _C
from sampan._tracing import hooks, is_tracing
from sampan.device import _count_gpus, _resolve
from sampan.framework.mode import building_program, refuse_in_function

if TYPE_CHECKING:
    from sampan._typing import PlaceLike

_program_seed = 0


class GeneratorState:
    """A snapshot of one device's random state."""

    def __init__(self, text: str) -> None:
        self._text = text

    def current_seed(self) -> int:
        """Return the seed from which this state was reached."""
        return int(self._text.partition(" ")[0])


class Generator:
    """A handle on a device's random state, of which there is just one, as in Paddle."""

    def __init__(self, device: PlaceLike | None = None) -> None:
        _resolve(device)

    def manual_seed(self, seed: int) -> Generator:
        """Start afresh from `seed`."""
        value = operator.index(seed) % 2**64
        if is_tracing() and not building_program():
            hooks.host(_C.seed, value, values_only=True)
        else:
            _C.seed(value)
        return self

    def seed(self) -> int:
        """Start afresh from an unpredictable seed, and return it."""
        return self.manual_seed(int.from_bytes(os.urandom(6), "little")).initial_seed()

    def initial_seed(self) -> int:
        """Return the latest seed."""
        return self.get_state().current_seed()

    def get_state(self) -> GeneratorState:
        """Return a snapshot of the state."""
        return get_rng_state()[0]

    def set_state(self, state: GeneratorState) -> None:
        """Restore a snapshot."""
        set_rng_state([state])


def default_cpu_generator() -> Generator:
    """Return the generator that random ops draw from."""
    return Generator()


def initial_seed() -> int:
    """Return the latest seed."""
    return Generator().initial_seed()


def seed(seed: int) -> Generator:
    """Seed every random op. Initializers and `rand` then give the numbers that Paddle gives on a CPU."""
    return Generator().manual_seed(seed)


def get_rng_state(device: str | None = None) -> list[GeneratorState]:
    """Return the random state of each device of one kind."""
    _resolve(device)
    refuse_in_function("get_rng_state")
    return [GeneratorState(_C.save_random_state())]


def set_rng_state(state_list: Sequence[GeneratorState], device: str | None = None) -> None:
    """Restore what `get_rng_state` returned."""
    _resolve(device)
    refuse_in_function("set_rng_state")
    if len(state_list) != 1 or not isinstance(state_list[0], GeneratorState):
        raise ValueError(f"(InvalidArgument) set_rng_state: expected one state from get_rng_state, got {state_list!r}")
    _C.load_random_state(state_list[0]._text)


def get_cuda_rng_state() -> list[GeneratorState]:
    """Return the random state of each GPU. All devices draw on the same one."""
    return [state for _ in range(_count_gpus()) for state in get_rng_state()]


def set_cuda_rng_state(state_list: Sequence[GeneratorState]) -> None:
    """Restore the state of each GPU that there is, so that a GPU's checkpoint can be resumed on the CPU."""
    if _count_gpus() and state_list:
        set_rng_state([state_list[min(max(_C.default_device(), 0), len(state_list) - 1)]])


def _manual_program_seed(seed: int) -> None:
    """Set the `random_seed` of the default programs, and of new ones."""
    global _program_seed
    _program_seed = seed
    if programs := sys.modules.get("sampan.static._program"):
        programs.default_main_program().random_seed = programs.default_startup_program().random_seed = seed
