"""NVIDIA GPUs."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sampan.device import _runtime
from sampan.device._runtime import (
    Event,
    Stream,
    current_stream,
    device_count,
    empty_cache,
    get_device_capability,
    get_device_name,
    get_device_properties,
    max_memory_allocated,
    max_memory_reserved,
    memory_allocated,
    memory_reserved,
    reset_max_memory_allocated,
    reset_max_memory_reserved,
    stream_guard,
    synchronize,
)

if TYPE_CHECKING:
    from sampan._typing import PlaceLike

__all__ = [
    "Event", "Stream", "current_stream", "device_count", "empty_cache", "get_device_capability", "get_device_name",
    "get_device_properties", "max_memory_allocated", "max_memory_reserved", "memory_allocated", "memory_reserved",
    "memory_summary", "reset_max_memory_allocated", "reset_max_memory_reserved", "stream_guard", "synchronize",
]  # fmt: skip


def memory_summary(device: PlaceLike | int | None = None) -> None:
    """Print the figures of a GPU's memory."""
    for name, count in _runtime.usage("memory_summary", device).items():
        print(f"{name.replace('_', ' '):<14}{count / 2**20:>12.1f} MB")
