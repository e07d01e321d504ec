"""Random streams apart from the main one."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from sampan.framework.random import Generator, GeneratorState


@contextlib.contextmanager
def drawing_from(state: GeneratorState) -> Iterator[None]:
    """Draw from `state` inside a block, and leave the main stream as it was."""
    main = Generator().get_state()
    Generator().set_state(state)
    try:
        yield
    finally:
        Generator().set_state(main)


class RNGStatesTracker:
    """Named random streams."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Forget every stream."""
        self.states_: dict[str, GeneratorState] = {}
        self.seeds_: set[int] = set()

    def add(self, name: str, seed: int) -> None:
        """Start a stream."""
        if seed in self.seeds_ or name in self.states_:
            raise ValueError(f"(InvalidArgument) a stream with the name {name!r} or the seed {seed} already exists")
        with drawing_from(Generator().get_state()):
            self.states_[name] = Generator().manual_seed(seed).get_state()
        self.seeds_.add(seed)

    def get_states_tracker(self) -> dict[str, GeneratorState]:
        """Return the state of each stream."""
        return dict(self.states_)

    def set_states_tracker(self, states: dict[str, GeneratorState]) -> None:
        """Restore what `get_states_tracker` returned."""
        self.states_ = dict(states)

    @contextlib.contextmanager
    def rng_state(self, name: str = "model_parallel_rng") -> Iterator[None]:
        """Draw from a stream inside a block."""
        if name not in self.states_:
            raise ValueError(f"(InvalidArgument) the random state {name!r} does not exist")
        with drawing_from(self.states_[name]):
            try:
                yield
            finally:
                self.states_[name] = Generator().get_state()


_tracker = RNGStatesTracker()


def get_rng_state_tracker() -> RNGStatesTracker:
    """Return the process's named random streams."""
    return _tracker
