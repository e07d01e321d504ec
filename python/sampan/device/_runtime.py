"""The current device's memory, streams and random state. As in Paddle, most of these need an accelerator."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn

from sampan import _C
from sampan.device import _resolve
from sampan.framework.random import Generator, GeneratorState

if TYPE_CHECKING:
    from sampan._typing import PlaceLike


def refuse(name: str, kind: type[Exception] = ValueError) -> NoReturn:
    """Raise the error of a function that needs a GPU."""
    raise kind(f"(Unavailable) {name} needs a GPU, and this build of Sampan has only 'cpu'")


def about_gpu(name: str) -> Callable[..., Any]:
    """Define a function that asks about a GPU."""

    def ask(device: PlaceLike | int | None = None) -> Any:
        """Raise ValueError: this needs a GPU."""
        refuse(name)

    ask.__name__ = ask.__qualname__ = name
    return ask


current_stream = about_gpu("current_stream")
get_device_capability = about_gpu("get_device_capability")
get_device_name = about_gpu("get_device_name")
get_device_properties = about_gpu("get_device_properties")
max_memory_allocated = about_gpu("max_memory_allocated")
max_memory_reserved = about_gpu("max_memory_reserved")
mem_get_info = about_gpu("mem_get_info")
memory_allocated = about_gpu("memory_allocated")
memory_reserved = about_gpu("memory_reserved")
reset_max_memory_allocated = about_gpu("reset_max_memory_allocated")
reset_max_memory_reserved = about_gpu("reset_max_memory_reserved")
reset_peak_memory_stats = about_gpu("reset_peak_memory_stats")


class Stream:
    """A GPU's queue of work, which this build refuses."""

    def __init__(self, device: PlaceLike | None = None, priority: int = 2, stream_base: Any = None) -> None:
        refuse("Stream", RuntimeError)


class Event:
    """A mark in a stream, which this build refuses."""

    def __init__(self, enable_timing: bool = False, blocking: bool = False, interprocess: bool = False) -> None:
        refuse("Event", RuntimeError)


def set_stream(stream: Stream) -> Stream:
    """Raise ValueError: streams need a GPU."""
    refuse("set_stream")


def get_stream_from_external(data_ptr: int, device: PlaceLike | None = None) -> Stream:
    """Raise ValueError: streams need a GPU."""
    refuse("get_stream_from_external")


def ipc_collect() -> None:
    """Raise RuntimeError: this frees GPU memory that was shared between processes."""
    refuse("ipc_collect", RuntimeError)


class stream_guard(contextlib.nullcontext[None]):
    """Queue work on `stream` inside a block. None, the only choice here, changes nothing."""

    def __init__(self, stream: Stream | None = None) -> None:
        super().__init__()
        if stream is not None:
            set_stream(stream)


StreamContext = stream_guard


class device_guard(contextlib.nullcontext[None]):
    """Put new tensors on `device` inside a block."""

    def __init__(self, device: PlaceLike | None) -> None:
        super().__init__()
        _resolve(device)


def device(device: PlaceLike | None = None) -> device_guard:
    """PyTorch's name for `device_guard`."""
    return device_guard(device)


def synchronize(device: PlaceLike | None = None) -> None:
    """Wait for the device's work to end, which on the CPU it always has."""
    _resolve(device)


def empty_cache() -> None:
    """Give the memory that is kept for reuse back to the system."""
    _C.empty_cache()


def device_count() -> int:
    """Return the number of accelerators."""
    return 0


def current_device() -> int:
    """Return the number of the device for new tensors."""
    return 0


def is_available() -> bool:
    """Return whether there is an accelerator."""
    return False


def is_bf16_supported(including_emulation: bool = True) -> bool:
    """Return whether there is an accelerator that computes in bfloat16."""
    return False


def is_current_stream_capturing() -> bool:
    """Return whether a CUDA graph is being recorded."""
    return False


def manual_seed(seed: int) -> None:
    """Seed the current device."""
    Generator().manual_seed(seed)


def get_rng_state(device: PlaceLike | None = None) -> GeneratorState:
    """Return one device's random state."""
    return Generator(device).get_state()


def set_rng_state(new_state: GeneratorState, device: PlaceLike | None = None) -> None:
    """Restore one device's random state."""
    Generator(device).set_state(new_state)
