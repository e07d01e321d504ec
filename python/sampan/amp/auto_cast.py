"""Choosing the ops and the layers that compute in half precision."""

from __future__ import annotations

import contextlib
import functools
import types
import warnings
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, Any

from sampan._types import dtype_name

if TYPE_CHECKING:
    from sampan._typing import DTypeLike

__all__ = [
    "auto_cast",
    "decorate",
    "get_autocast_cpu_dtype",
    "get_autocast_dtype",
    "get_autocast_gpu_dtype",
    "is_autocast_enabled",
    "is_bfloat16_supported",
    "is_float16_supported",
]

_HALVES = ("float16", "bfloat16")


def _require(name: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise ValueError(f"(InvalidArgument) {name} must be one of {', '.join(choices)}, but got {value!r}")


def _name(dtype: DTypeLike) -> str:
    return dtype.lower() if isinstance(dtype, str) else dtype_name(dtype)


@contextlib.contextmanager
def auto_cast(
    enable: bool = True,
    custom_white_list: Collection[str] | None = None,
    custom_black_list: Collection[str] | None = None,
    level: str = "O1",
    dtype: DTypeLike = "float16",
    use_promote: bool = True,
) -> Iterator[None]:
    """Let an accelerator compute in half precision inside a block."""
    _require("level", level.upper(), ("O0", "OD", "O1", "O2"))
    if enable:
        _require("dtype", _name(dtype), _HALVES)
        if both := set(custom_white_list or ()) & set(custom_black_list or ()):
            raise ValueError(f"(InvalidArgument) the white list and the black list both have {sorted(both)}")
        warnings.warn("auto_cast needs an accelerator, so it makes no effect on Place(cpu)", stacklevel=3)
    yield


amp_guard = auto_cast


def autocast(
    device_type: str | None, dtype: DTypeLike = "float16", enabled: bool = True, cache_enabled: bool = True
) -> contextlib.AbstractContextManager[None]:
    """`auto_cast` in PyTorch's form."""
    return auto_cast(enabled, dtype=dtype)


def decorate(
    models: Any,
    optimizers: Any = None,
    level: str = "O1",
    dtype: DTypeLike = "float16",
    master_weight: bool | None = None,
    save_dtype: DTypeLike | None = None,
    master_grad: bool = False,
    excluded_layers: Any = None,
) -> Any:
    """Return the models, and the optimizers if any are given. On an accelerator, level O2 would halve the weights."""
    _require("level", level, ("O1", "O2"))
    _require("dtype", _name(dtype), _HALVES)
    return models if optimizers is None else (models, optimizers)


def amp_state() -> None:
    """Return the arguments of the `auto_cast` that is in effect, or None."""


def is_autocast_enabled(device_type: str | None = None) -> bool:
    """Return whether `auto_cast` is in effect."""
    return False


def get_autocast_dtype(device_type: str | None = None) -> str:
    """Return the name of the dtype that `auto_cast` would compute in."""
    return "float16"


get_autocast_cpu_dtype = get_autocast_gpu_dtype = get_autocast_dtype


def is_float16_supported(device: str | None = None) -> bool:
    """Return whether `auto_cast` can use this precision."""
    return False


is_bfloat16_supported = is_float16_supported


@functools.cache
def amp_global_state() -> types.SimpleNamespace:
    """Return the settings that mixed precision shares, which on the CPU nothing reads."""
    return types.SimpleNamespace(amp_dtype="float32", use_master_grad=False, model_parameters=[])
