"""NVIDIA GPUs, of which this build finds none."""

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

__all__ = [
    "Event", "Stream", "current_stream", "device_count", "empty_cache", "get_device_capability", "get_device_name",
    "get_device_properties", "max_memory_allocated", "max_memory_reserved", "memory_allocated", "memory_reserved",
    "memory_summary", "reset_max_memory_allocated", "reset_max_memory_reserved", "stream_guard", "synchronize",
]  # fmt: skip

memory_summary = _runtime.about_gpu("memory_summary")
