"""Which place a tensor is made in, and how it gets to another.

A tensor that the user makes is *settled*, and an op refuses settled tensors in two places. One that Sampan's own code
makes, such as a mask inside a loss, is *loose*, and an op takes it to its other inputs.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from sampan import _C
from sampan._C import Tensor, ops
from sampan._tracing import is_tracing
from sampan._types import dtype as DType
from sampan.device import _CPU, _HAS_CUDA, CUDAPinnedPlace, _count_gpus, _resolve

if TYPE_CHECKING:
    from sampan._typing import PlaceLike

_MAKERS = {"sampan.fft"} | {
    f"sampan.tensor.{name}" for name in ["_arguments", "_convert", "_define", "_places", "creation", "random"]
}


def _is_for_user() -> bool:
    """Tell whether the function that is making a tensor was called from outside Sampan."""
    frame = sys._getframe(1)
    while (module := frame.f_globals.get("__name__", "")) in _MAKERS and frame.f_back:
        frame = frame.f_back
    return not module.startswith("sampan.")


def device_of(x: Tensor) -> int:
    """Return the number of its place. In a graph, a loose tensor's is known only when it runs."""
    return _C.default_device() if x._is_symbolic and x._is_loose else x._device


def moved(x: Tensor, device: int) -> Tensor:
    """Return `x`, now settled, if it is on that device; and otherwise a copy there, through which gradients pass."""
    if not _HAS_CUDA:
        return x
    if x._device != device or (is_tracing() and x._is_loose and _count_gpus()):
        return ops.transfer(x, device)
    if not is_tracing():
        _C.settle(x)
    return x


def pinned(x: Tensor) -> Tensor:
    """Stand in for pinned memory, which a GPU can read, with a loose copy on the CPU."""
    copy = ops.transfer(x, _CPU)
    if not is_tracing():
        _C.loosen(copy)
    return copy


def full_beside(x: Tensor, shape: Sequence[Any], value: Any, dtype: DType | None = None) -> Tensor:
    """Return a loose tensor of one value, in the place of `x` and by default in its dtype."""
    if not _HAS_CUDA:
        return ops.full(shape, value, dtype or x.dtype)
    return _C.call_on(x._device, lambda: ops.full(shape, value, dtype or x.dtype))


def move_in_place(x: Tensor, device: int) -> None:
    """Give a parameter, a buffer or a variable new memory on a device, unless it is there."""
    if x._device != device:
        x._set_data(ops.transfer(x.detach(), device))


def made_in(place: PlaceLike | None, make: Callable[[], Tensor], beside: Tensor | None = None) -> Tensor:
    """Return the new tensor that `make` gives: in `place`, or else beside another tensor, or else by default."""
    if place is not None:
        device = _resolve(place)._device
        result = moved(_C.call_on(device, make), device)
        return pinned(result) if isinstance(place, CUDAPinnedPlace) or place == "gpu_pinned" else result
    if not _HAS_CUDA or is_tracing():
        return make()
    device = beside._device if isinstance(beside, Tensor) else _C.default_device()
    result = _C.call_on(device, make)
    return moved(result, device) if _is_for_user() else result
