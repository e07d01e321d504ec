"""Paddle's global flags. Most tune its allocators and executors, and Sampan only remembers those."""

from __future__ import annotations

import os
import warnings
from collections.abc import Sequence
from typing import Any

from sampan import _C
from sampan._errors import describe
from sampan.device import _HAS_CUDA

_DEFAULTS = {
    "allocator_strategy": "auto_growth",
    "benchmark": False,
    "call_stack_level": 1,
    "check_nan_inf": False,
    "check_nan_inf_level": 0,
    "conv_workspace_size_limit": 512,
    "cublas_allow_tf32": False,
    "cudnn_allow_tf32": True,
    "cudnn_batchnorm_spatial_persistent": False,
    "cudnn_deterministic": False,
    "cudnn_exhaustive_search": False,
    "eager_delete_scope": True,
    "eager_delete_tensor_gb": 0.0,
    "embedding_deterministic": 0,
    "enable_pir_api": True,
    "enable_pir_in_executor": False,
    "fast_eager_deletion_mode": True,
    "fraction_of_cpu_memory_to_use": 1.0,
    "fraction_of_cuda_pinned_memory_to_use": 0.5,
    "fraction_of_gpu_memory_to_use": 0.92,
    "gemm_use_half_precision_compute_type": False,
    "low_precision_op_list": 0,
    "max_inplace_grad_add": 0,
    "memory_fraction_of_eager_deletion": 1.0,
    "paddle_num_threads": 1,
    "set_to_1d": False,
    "sort_sum_gradient": False,
    "use_mkldnn": False,
    "use_onednn": False,
    "use_pinned_memory": True,
    "use_stream_safe_cuda_allocator": True,
    "use_stride_kernel": True,
    "use_system_allocator": False,
}
_flags: dict[str, Any] = {f"FLAGS_{name}": value for name, value in _DEFAULTS.items()}
_CHANGE_BEHAVIOUR = ("FLAGS_check_nan_inf", "FLAGS_set_to_1d")
_FOR_CUDA = ("FLAGS_cublas_allow_tf32", "FLAGS_cudnn_allow_tf32", "FLAGS_cudnn_deterministic")


def get_flags(flags: str | Sequence[str]) -> dict[str, Any]:
    """Return the values of one flag or of several."""
    if not isinstance(flags, (str, list, tuple)):
        raise TypeError(f"(InvalidType) get_flags: expected a name or a list of names, but got {describe(flags)}")
    try:
        return {name: _flags[name] for name in ([flags] if isinstance(flags, str) else flags)}
    except KeyError as unknown:
        raise ValueError(f"(InvalidArgument) there is no flag {unknown}") from None


def set_flags(flags: dict[str, Any]) -> None:
    """Set flags, and warn of those that would change what Paddle does."""
    if not isinstance(flags, dict):
        raise TypeError(f"(InvalidType) set_flags: expected a dict, but got {describe(flags)}")
    for name, old in get_flags(list(flags)).items():
        if isinstance(flags[name], str) != isinstance(old, str):
            raise RuntimeError(f"(InvalidArgument) {name} takes a {type(old).__name__}, not {describe(flags[name])}")
        _flags[name] = type(old)(flags[name])
        if _flags[name] and name in _CHANGE_BEHAVIOUR:
            warnings.warn(f"{name} has no effect in Sampan", stacklevel=2)
    if _HAS_CUDA and not flags.keys().isdisjoint(_FOR_CUDA):
        _C.cuda.set_settings(*get_flags(_FOR_CUDA).values())


def disable_signal_handler() -> None:
    """Leave signals to the program, as Sampan always does."""


if _HAS_CUDA:
    set_flags({name: os.environ[name].lower() in ("1", "true") for name in _FOR_CUDA if name in os.environ})
