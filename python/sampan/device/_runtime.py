"""The current device's memory, queue and random state. As in Paddle, most of these need an accelerator."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from sampan import _C
from sampan.device import _CPU, _HAS_CUDA, _count_gpus, _current_gpu, _place_of, _refuse_change_in_graph, _resolve
from sampan.framework.random import Generator, GeneratorState

if TYPE_CHECKING:
    from sampan._typing import PlaceLike


def refuse(name: str, kind: type[Exception] = ValueError) -> NoReturn:
    """Raise the error of a function that needs a GPU."""
    raise kind(f"(Unavailable) {name} needs a GPU, and this build of Sampan has only 'cpu'")


def gpu_for(name: str, device: PlaceLike | int | None, kind: type[Exception] = ValueError) -> int:
    """Return the number of the GPU that the function `name` is asked about."""
    if not _HAS_CUDA:
        refuse(name, kind)
    if device is None:
        return _resolve(current_device())._device
    if (number := _resolve(device)._device) == _CPU:
        raise kind(f"(InvalidArgument) {name} is about a GPU, and not about {device!r}")
    return number


# Devices


def device_count() -> int:
    """Return the number of accelerators."""
    return _count_gpus()


def current_device() -> int:
    """Return the number of the GPU for new tensors, or of the one that "gpu" would choose."""
    return _current_gpu()


def is_available() -> bool:
    """Return whether there is an accelerator."""
    return _count_gpus() > 0


def is_bf16_supported(including_emulation: bool = True) -> bool:
    """Return whether there is an accelerator that computes in bfloat16."""
    return is_available() and get_device_capability() >= (8, 0)


class _Properties(NamedTuple):
    name: str
    major: int
    minor: int
    total_memory: int
    multi_processor_count: int
    uuid: bytes


def get_device_properties(device: PlaceLike | int | None = None) -> _Properties:
    """Return a GPU's name, compute capability, bytes of memory and number of multiprocessors."""
    number = gpu_for("get_device_properties", device)
    return _Properties(*_C.cuda.properties(number))


def get_device_name(device: PlaceLike | int | None = None) -> str:
    """Return a GPU's name."""
    return get_device_properties(gpu_for("get_device_name", device)).name


def get_device_capability(device: PlaceLike | int | None = None) -> tuple[int, int]:
    """Return a GPU's compute capability."""
    properties = get_device_properties(gpu_for("get_device_capability", device))
    return properties.major, properties.minor


class device_guard(contextlib.AbstractContextManager[None]):
    """Put new tensors on `device` inside a block, in this thread."""

    def __init__(self, device: PlaceLike | None) -> None:
        self._place = _resolve(device)

    def __enter__(self) -> None:
        _refuse_change_in_graph("device_guard", self._place)
        self._outside = _C.exchange_thread_device(self._place._device)

    def __exit__(self, *exception: object) -> None:
        _C.exchange_thread_device(self._outside)


def device(device: PlaceLike | None = None) -> device_guard:
    """PyTorch's name for `device_guard`."""
    return device_guard(device)


# Memory


def usage(name: str, device: PlaceLike | int | None) -> dict[str, int]:
    """Return the figures of a GPU's memory, in bytes."""
    number = gpu_for(name, device)
    return _C.cuda.usage(number)


def memory_allocated(device: PlaceLike | int | None = None) -> int:
    """Return the bytes of a GPU that tensors and recorded graphs hold."""
    return usage("memory_allocated", device)["in_use"]


def max_memory_allocated(device: PlaceLike | int | None = None) -> int:
    """Return the peak of `memory_allocated`."""
    return usage("max_memory_allocated", device)["peak_in_use"]


def memory_reserved(device: PlaceLike | int | None = None) -> int:
    """Return the bytes of a GPU that are in use or are kept for reuse."""
    return usage("memory_reserved", device)["reserved"]


def max_memory_reserved(device: PlaceLike | int | None = None) -> int:
    """Return the peak of `memory_reserved`."""
    return usage("max_memory_reserved", device)["peak_reserved"]


def mem_get_info(device: PlaceLike | int | None = None) -> tuple[int, int]:
    """Return a GPU's free and total bytes, whichever process uses the rest."""
    figures = usage("mem_get_info", device)
    return figures["free"], figures["total"]


def reset_max_memory_allocated(device: PlaceLike | int | None = None) -> None:
    """Start the peak of `memory_allocated` afresh."""
    number = gpu_for("reset_max_memory_allocated", device)
    _C.cuda.reset_peak(number, False)


def reset_max_memory_reserved(device: PlaceLike | int | None = None) -> None:
    """Start the peak of `memory_reserved` afresh."""
    number = gpu_for("reset_max_memory_reserved", device)
    _C.cuda.reset_peak(number, True)


def reset_peak_memory_stats(device: PlaceLike | int | None = None) -> None:
    """Start both peaks afresh."""
    reset_max_memory_allocated(gpu_for("reset_peak_memory_stats", device))
    reset_max_memory_reserved(device)


def empty_cache() -> None:
    """Give the memory that is kept for reuse back to the system."""
    _C.empty_cache()
    if _HAS_CUDA:
        _C.cuda.empty_cache()


def ipc_collect() -> None:
    """Free GPU memory that was shared between processes, as Sampan's never is."""
    gpu_for("ipc_collect", None, RuntimeError)


# The queue. A GPU has one, so every stream is that one, and all work runs in the order in which it was asked for.


def synchronize(device: PlaceLike | int | None = None) -> None:
    """Wait for the work of a GPU to end, by default of each that is in use. The CPU's always has."""
    if device is None:
        for number in _C.cuda.devices_in_use() if _HAS_CUDA else ():
            _C.cuda.wait(number)
    elif (number := _resolve(device)._device) != _CPU:
        _C.cuda.wait(number)


class Event:
    """A mark in a GPU's queue."""

    def __init__(self, enable_timing: bool = False, blocking: bool = False, interprocess: bool = False) -> None:
        gpu_for("Event", None, RuntimeError)
        if interprocess:
            raise NotImplementedError("(Unimplemented) Event: an event cannot be shared with another process")
        self._mark: Any = None

    def record(self, stream: Stream | None = None) -> None:
        """Mark what is now the end of the queue."""
        self._mark = _C.cuda.Event((stream or current_stream()).device._device)

    def query(self) -> bool:
        """Tell whether the work before the mark has ended."""
        return self._mark is None or self._mark.is_reached()

    def synchronize(self) -> None:
        """Wait for the work before the mark."""
        if self._mark is not None:
            self._mark.wait()

    def elapsed_time(self, end_event: Event) -> float:
        """Return the milliseconds from this mark to a later one."""
        if self._mark is None or end_event._mark is None:
            raise RuntimeError("(PreconditionNotMet) elapsed_time: both events must have been recorded")
        return self._mark.milliseconds_to(end_event._mark)


class Stream:
    """A GPU's queue of work."""

    # CUDA's legacy default stream.
    cuda_stream = 0

    def __init__(self, device: PlaceLike | None = None, priority: int = 2, stream_base: Any = None) -> None:
        self.device = self.place = _place_of(gpu_for("Stream", device, RuntimeError))

    def record_event(self, event: Event | None = None) -> Event:
        """Mark what is now the end of the queue."""
        event = event or Event()
        event.record(self)
        return event

    def query(self) -> bool:
        """Tell whether all the work has ended."""
        return self.record_event().query()

    def synchronize(self) -> None:
        """Wait for all the work."""
        synchronize(self.device)

    def wait_event(self, event: Event) -> None:
        """Let later work follow that before a mark. It always does: even another GPU's results come by the host."""

    def wait_stream(self, stream: Stream) -> None:
        """Let later work follow that of another stream, as it always does."""


def current_stream(device: PlaceLike | int | None = None) -> Stream:
    """Return a GPU's queue."""
    return Stream(_place_of(gpu_for("current_stream", device)))


def set_stream(stream: Stream) -> Stream:
    """Return the stream that was current, which is the same queue."""
    gpu_for("set_stream", None)
    return current_stream(stream.device)


def get_stream_from_external(data_ptr: int, device: PlaceLike | None = None) -> Stream:
    """Refuse another library's stream."""
    gpu_for("get_stream_from_external", device)
    raise NotImplementedError("(Unimplemented) get_stream_from_external: all work goes to CUDA's default stream")


class stream_guard(contextlib.nullcontext[None]):
    """Queue work on `stream` inside a block, which changes nothing."""

    def __init__(self, stream: Stream | None = None) -> None:
        super().__init__()
        if stream is not None:
            set_stream(stream)


StreamContext = stream_guard


def is_current_stream_capturing() -> bool:
    """Return whether a CUDA graph is being recorded, which it never is while Python runs."""
    return False


# Random state


def manual_seed(seed: int) -> None:
    """Seed the current device."""
    Generator().manual_seed(seed)


def get_rng_state(device: PlaceLike | None = None) -> GeneratorState:
    """Return one device's random state."""
    return Generator(device).get_state()


def set_rng_state(new_state: GeneratorState, device: PlaceLike | None = None) -> None:
    """Restore one device's random state."""
    Generator(device).set_state(new_state)
