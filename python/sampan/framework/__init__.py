"""Process-wide settings, parameters and files."""

from sampan._compat import attributes_of as _attributes_of
from sampan.framework.dtype import get_default_dtype, set_default_dtype
from sampan.framework.mode import disable_static, enable_static, in_dynamic_mode
from sampan.framework.random import get_rng_state, seed, set_rng_state

__all__ = [
    "disable_static",
    "enable_static",
    "get_default_dtype",
    "get_rng_state",
    "in_dynamic_mode",
    "seed",
    "set_default_dtype",
    "set_rng_state",
]

__getattr__ = _attributes_of(__name__)
