"""Places: where tensors live. This build has only the CPU."""

from __future__ import annotations

import sys
from types import ModuleType
from typing import Any, NoReturn

from sampan._C import Tensor
from sampan._compat import attributes_of

__all__ = [
    "get_device",
    "is_compiled_with_cuda",
    "is_compiled_with_custom_device",
    "is_compiled_with_rocm",
    "is_compiled_with_xpu",
    "set_device",
]

__getattr__ = attributes_of(__name__)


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


class XPUPlace(Place):
    """An XPU, which this build refuses."""

    def __init__(self, dev_id: int) -> None:
        _refuse(f"xpu:{dev_id}")


class XPUPinnedPlace(Place):
    """Host memory pinned for an XPU, which this build refuses."""

    def __init__(self) -> None:
        _refuse("xpu_pinned")


class IPUPlace(Place):
    """An IPU, which this build refuses."""

    def __init__(self) -> None:
        _refuse("ipu")


class CustomPlace(Place):
    """A plug-in device, which this build refuses."""

    def __init__(self, device_type: str, device_id: int = 0) -> None:
        _refuse(f"{device_type}:{device_id}")


class Device(str):
    """A device's name in PyTorch's form, such as 'cuda:1'. The device need not exist."""

    def __new__(cls, type: str | int | Place = "cpu", index: int | None = None) -> Device:
        name = "cpu" if isinstance(type, Place) else f"cuda:{type}" if isinstance(type, int) else type.lower()
        kind, _, number = name.partition(":")
        if kind not in ("cpu", "cuda", "gpu", "xpu"):
            raise ValueError(f"(InvalidArgument) {kind!r} is not a kind of device")
        return super().__new__(cls, kind if kind == "cpu" else f"{kind}:{int(number or index or 0)}")

    @property
    def type(self) -> str:
        """The kind of device."""
        return self.partition(":")[0]

    @property
    def index(self) -> int | None:  # type: ignore[override]
        """The device's number, which the CPU does not have."""
        return int(self.partition(":")[2]) if ":" in self else None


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


def get_default_device() -> Device:
    """Return the device for new tensors."""
    return Device()


def set_default_device(device: str | Place | None) -> None:
    """Choose the device for new tensors."""
    _resolve(device)


def get_all_device_type() -> list[str]:
    """Return the kinds of accelerator that this build can use."""
    return []


def get_available_device() -> list[str]:
    """Return the names of the accelerators that this build finds."""
    return []


get_all_custom_device_type = get_all_device_type
get_available_custom_device = get_available_device


def get_cudnn_version() -> int | None:
    """Return the version of cuDNN, or None if this build does not have it."""
    return None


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


def is_compiled_with_ipu() -> bool:
    """Return whether this build can use IPUs."""
    return False


def is_compiled_with_cinn() -> bool:
    """Return whether this build has the CINN compiler."""
    return False


def is_compiled_with_distribute() -> bool:
    """Return whether this build has `paddle.distributed`."""
    return True


class _CallableModule(ModuleType):
    """In Paddle, `paddle.device` is this module and also the class that PyTorch has under that name."""

    def __call__(self, *args: Any, **kwargs: Any) -> Device:
        return Device(*args, **kwargs)


sys.modules[__name__].__class__ = _CallableModule
