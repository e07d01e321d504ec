"""Places: where tensors live. The core knows each by a number: that of a GPU, or -1 for the CPU."""

from __future__ import annotations

import operator
import os
import re
import sys
from types import ModuleType
from typing import Any, NoReturn

from sampan import _C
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

_HAS_CUDA = hasattr(_C, "cuda")
_CPU = -1


def _refuse(device: object) -> NoReturn:
    kinds = "'cpu' and 'gpu'" if _HAS_CUDA else "'cpu'"
    raise ValueError(f"(InvalidArgument) there is no device {device!r}: this build of Sampan has only {kinds}")


def _count_gpus() -> int:
    return _C.cuda.device_count() if _HAS_CUDA else 0


def _own_gpu() -> int:
    """Return the GPU that "gpu" alone stands for. The ranks on a machine take one each."""
    return int(os.environ.get("PADDLE_RANK_IN_NODE") or 0) % max(_count_gpus(), 1)


class Place:
    """The device that holds a tensor."""

    _device = _CPU

    def is_cpu_place(self) -> bool:
        """Return whether this is the CPU."""
        return self._device == _CPU

    def is_gpu_place(self) -> bool:
        """Return whether this is a GPU."""
        return self._device != _CPU

    def gpu_device_id(self) -> int:
        """Return the number of the GPU."""
        return max(self._device, 0)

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
        return isinstance(other, Place) and other._device == self._device

    def __hash__(self) -> int:
        return hash(_name_of(self._device))

    def __repr__(self) -> str:
        return f"Place({_name_of(self._device)})"


class CPUPlace(Place):
    """The CPU."""


class CUDAPlace(Place):
    """A GPU, which must be there."""

    def __init__(self, index: int) -> None:
        if not _HAS_CUDA:
            _refuse(f"gpu:{index}")
        self._device = operator.index(index)
        _C.cuda.require_device(self._device)

    get_device_id = Place.gpu_device_id


class CUDAPinnedPlace(Place):
    """Host memory for a GPU to read. Sampan pins none, so it is the CPU's; a build without CUDA refuses it."""

    def __init__(self) -> None:
        if not _HAS_CUDA:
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
        if isinstance(type, Place):
            type = "cpu" if type.is_cpu_place() else type._device
        name = f"cuda:{type}" if isinstance(type, int) else type.lower()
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


_CPU_PLACE = CPUPlace()


def _name_of(device: int) -> str:
    return "cpu" if device == _CPU else f"gpu:{device}"


def _current_gpu() -> int:
    return _own_gpu() if (number := _C.default_device()) == _CPU else number


def _gpu_named(device: Any) -> Any:
    """Read the argument of a `cuda` method, where None is the current GPU."""
    return f"gpu:{_current_gpu() if device is None else device}" if device is None or type(device) is int else device


def _place_of(device: int) -> Place:
    return _CPU_PLACE if device == _CPU else CUDAPlace(device)


def _resolve(place: Any) -> Place:
    """Return the place for a Place, a device's name, a GPU's number or None, and refuse one that is not there."""
    if place is None:
        return _place_of(_C.default_device())
    if isinstance(place, Place):
        return _place_of(place._device)
    name = f"gpu:{place}" if type(place) is int else place.lower() if isinstance(place, str) else ""
    if name in ("cpu", "cpu:0") or (_HAS_CUDA and name == "gpu_pinned"):
        return _CPU_PLACE
    if not (_HAS_CUDA and (found := re.fullmatch(r"(?:gpu|cuda)(?::([0-9]{1,9}))?", name))):
        _refuse(place)
    return CUDAPlace(_own_gpu() if found[1] is None else int(found[1]))


def _refuse_change_in_graph(name: str, place: Place) -> None:
    if place._device != _C.default_device():
        from sampan.framework.mode import refuse_in_function

        refuse_in_function(name)


def set_device(device: str | Place) -> Place:
    """Choose the device for new tensors, and return its place."""
    place = _resolve(device)
    _refuse_change_in_graph("set_device", place)
    _C.set_default_device(place._device)
    return place


def get_device(input: Tensor | None = None) -> str | int:
    """Return the name of the device for new tensors, or the number of the one that holds `input`: -1 for the CPU."""
    return _name_of(_C.default_device()) if input is None else input.get_device()


def get_default_device() -> Device:
    """Return the device for new tensors."""
    return Device(_resolve(None))


def set_default_device(device: str | Place | None) -> None:
    """Choose the device for new tensors. None is the CPU."""
    set_device("cpu" if device is None else device)


def get_all_device_type() -> list[str]:
    """Return the kinds of accelerator that this build can use."""
    return ["gpu"] if _HAS_CUDA else []


def get_available_device() -> list[str]:
    """Return the names of the accelerators that this build finds."""
    return [_name_of(device) for device in range(_count_gpus())]


def get_all_custom_device_type() -> list[str]:
    """Return the names of plug-in devices, of which there is none."""
    return []


get_available_custom_device = get_all_custom_device_type


def get_cudnn_version() -> int | None:
    """Return the version of cuDNN, or None if this build does not have it."""
    return _C.cuda.cudnn_version() if _HAS_CUDA else None


def is_compiled_with_cuda() -> bool:
    """Return whether this build can use NVIDIA GPUs. There need not be one."""
    return _HAS_CUDA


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
