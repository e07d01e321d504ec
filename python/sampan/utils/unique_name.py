"""Names that count up, such as `linear_0` and `linear_1`. Optimizers key their checkpoints by them."""

from __future__ import annotations

import collections
import contextlib
import itertools
from collections.abc import Iterator

__all__ = ["generate", "guard", "switch"]


class UniqueNameGenerator:
    """One counter for each key."""

    def __init__(self, prefix: str | None = None) -> None:
        self.prefix = prefix or ""
        self._counters: dict[str, Iterator[int]] = collections.defaultdict(itertools.count)

    def __call__(self, key: str) -> str:
        return f"{self.prefix}{key}_{next(self._counters[key])}"


_generator = UniqueNameGenerator()
_claimed: set[str] = set()


def _claim(name: str) -> str:
    """Reserve a name that the user chose for a parameter."""
    if name in _claimed:
        raise ValueError(f"(InvalidArgument) create_parameter: the parameter name [{name}] is already in use")
    _claimed.add(name)
    return name


def generate(key: str) -> str:
    """Return `key` with its next number."""
    return _generator(key)


def switch(
    new_generator: UniqueNameGenerator | None = None, new_para_name_checker: set[str] | None = None
) -> tuple[UniqueNameGenerator, set[str]]:
    """Start naming afresh, or go back to what an earlier call returned. Return the state that is left."""
    global _generator, _claimed
    old = _generator, _claimed
    _generator = UniqueNameGenerator() if new_generator is None else new_generator
    _claimed = set() if new_para_name_checker is None else new_para_name_checker
    return old


@contextlib.contextmanager
def guard(new_generator: UniqueNameGenerator | str | bytes | None = None) -> Iterator[None]:
    """Name afresh inside a block. A string is a prefix for the names."""
    if isinstance(new_generator, bytes):
        new_generator = new_generator.decode()
    old = switch(UniqueNameGenerator(new_generator) if isinstance(new_generator, str) else new_generator)
    try:
        yield
    finally:
        switch(*old)
