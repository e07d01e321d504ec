"""Process-wide settings, parameters and files."""

from sampan.framework.dtype import get_default_dtype, set_default_dtype
from sampan.framework.random import get_rng_state, seed, set_rng_state

__all__ = ["get_default_dtype", "get_rng_state", "seed", "set_default_dtype", "set_rng_state"]
