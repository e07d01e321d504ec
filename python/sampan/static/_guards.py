"""Blocks that annotate the ops of a graph. None of them changes a result."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator


@contextlib.contextmanager
def name_scope(prefix: str | None = None) -> Iterator[None]:
    """Prefix the names of a graph's ops."""
    yield


@contextlib.contextmanager
def device_guard(device: str | None = None) -> Iterator[None]:
    """Choose the device of a graph's ops."""
    if device and not re.fullmatch(r"cpu|(gpu|xpu|dcu)(:\w+)?", device):
        raise ValueError(f"(InvalidArgument) device_guard: expected 'cpu', 'gpu', 'gpu:N' or None, but got {device!r}")
    yield


@contextlib.contextmanager
def fp16_guard() -> Iterator[None]:
    """Mark the ops of a graph that may run in float16."""
    yield
