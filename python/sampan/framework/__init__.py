"""Process-wide settings, parameters and files."""

import typing as _typing

from sampan.framework.dtype import get_default_dtype, set_default_dtype
from sampan.framework.mode import disable_static, in_dynamic_mode
from sampan.framework.random import get_rng_state, seed, set_rng_state

__all__ = [
    "disable_static",
    "get_default_dtype",
    "get_rng_state",
    "in_dynamic_mode",
    "seed",
    "set_default_dtype",
    "set_rng_state",
]


def __getattr__(name: str) -> _typing.Any:
    # Parameters need the tensor functions, which need this package.
    if name != "ParamAttr":
        raise AttributeError(f"module 'sampan.framework' has no attribute {name!r}")
    from sampan.framework.parameter import ParamAttr

    return ParamAttr
