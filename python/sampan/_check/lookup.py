"""Whether Sampan has a name of Paddle's. A placeholder counts as missing."""

from __future__ import annotations

import contextlib
import functools
import importlib
from types import ModuleType

import sampan

_ABSENT = object()


def _owners(parts: list[str], value: object) -> list[object]:
    """Return what can hold the next part: a function can share its dotted name with a module."""
    if not any(part.startswith("_") for part in parts):
        with contextlib.suppress(ImportError):
            return [value, importlib.import_module(".".join(["sampan", *parts]))]
    return [value]


@functools.cache
def _follow(name: str) -> tuple[str, object]:
    """Return the name as far as it matters, which is up to a placeholder, and its value."""
    parts = name.split(".")[1:]
    owners: list[object] = [sampan]
    for count, part in enumerate(parts, 1):
        value = next((getattr(owner, part) for owner in owners if hasattr(owner, part)), _ABSENT)
        if getattr(value, "_unimplemented", None) is True:
            return ".".join(["paddle", *parts[:count]]), _ABSENT
        owners = [owner for owner in _owners(parts[:count], value) if owner is not _ABSENT]
        if not owners:
            return name, _ABSENT
    return name, owners[0]


def missing_part(name: str) -> str | None:
    """Return the name to report for a dotted name that Sampan lacks, or None if it has it."""
    shown, value = _follow(name)
    return shown if value is _ABSENT else None


def exists(name: str) -> bool:
    """Return whether Sampan has a dotted name."""
    return missing_part(name) is None


def is_module(name: str | None) -> bool:
    """Return whether a dotted name is one of Sampan's modules."""
    return name is not None and isinstance(_follow(name)[1], ModuleType)
