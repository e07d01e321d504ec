"""Places: where tensors live. This build has only the CPU."""

from __future__ import annotations

from typing import Any, NoReturn

from sampan._C import Tensor

__all__ = [
    "get_device",
    "is_compiled_with_cuda",
    "is_compiled_with_custom_device",
    "is_compiled_with_rocm",
    "is_compiled_with_xpu",
    "set_device",
]


def _refuse(device: object) -> NoReturn:
    raise ValueError(f"(InvalidArgument) there is no device {device!r}: this build of Sampan has only 'cpu'")


class Place:
    """The device that holds a tensor."""

    def is_cpu_place(self) -> bool:
        """Return whether this is the CPU."""
        return True

    def is_gpu_place(self) -> bool:
        """Return whether this is a GPU."""
        return False

    def is_cuda_pinned_place(self) -> bool:
        """Return whether this is host memory pinned for a GPU."""
        return False

    def is_xpu_place(self) -> bool:
        """Return whether this is an XPU."""
        return False

    def is_custom_place(self) -> bool:
        """Return whether this is a plug-in device."""
        return False

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Place)

    def __hash__(self) -> int:
        return hash("cpu")

    def __repr__(self) -> str:
        return "Place(cpu)"


class CPUPlace(Place):
    """The CPU."""


class CUDAPlace(Place):
    """A GPU, which this build refuses."""

    def __init__(self, index: int) -> None:
        _refuse(f"gpu:{index}")


class CUDAPinnedPlace(Place):
    """Host memory pinned for a GPU, which this build refuses."""

    def __init__(self) -> None:
        _refuse("gpu_pinned")


_CPU = CPUPlace()


def _resolve(place: Any) -> Place:
    """Return the place for a Place, a device's name or None, and refuse one that is not there."""
    if not (
        place is None or isinstance(place, Place) or (isinstance(place, str) and place.lower() in ("cpu", "cpu:0"))
    ):
        _refuse(place)
    return _CPU


def set_device(device: str | Place) -> Place:
    """Choose the device for new tensors, and return its place."""
    return _resolve(device)


def get_device(input: Tensor | None = None) -> str | int:
    """Return the name of the device for new tensors, or the number of the one that holds `input`: -1 for the CPU."""
    return "cpu" if input is None else -1


def is_compiled_with_cuda() -> bool:
    """Return whether this build can use NVIDIA GPUs."""
    return False


def is_compiled_with_rocm() -> bool:
    """Return whether this build can use AMD GPUs."""
    return False


def is_compiled_with_xpu() -> bool:
    """Return whether this build can use XPUs."""
    return False


def is_compiled_with_custom_device(device_type: str) -> bool:
    """Return whether this build has a plug-in for `device_type`."""
    return False
