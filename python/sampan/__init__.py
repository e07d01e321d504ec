"""Sampan: a small, fast deep-learning framework with PaddlePaddle's API."""

import builtins as _builtins
import math as _math
import os as _os

from sampan import _C, _compat
from sampan._C import Tensor
from sampan._types import Size, dtype
from sampan.autograd import enable_grad, grad, is_grad_enabled, no_grad, set_grad_enabled
from sampan.device import *
from sampan.device import CPUPlace, CUDAPinnedPlace, CUDAPlace
from sampan.framework import *
from sampan.tensor import *

# The release of Paddle whose API this is: programs branch on it. Sampan's own is in the package's metadata.
__version__ = "3.3.1"

bool = dtype.BOOL
uint8 = dtype.UINT8
int8 = dtype.INT8
int16 = short = dtype.INT16
int32 = int = dtype.INT32
int64 = long = dtype.INT64
float16 = half = dtype.FLOAT16
bfloat16 = dtype.BFLOAT16
float32 = float = dtype.FLOAT32
float64 = double = dtype.FLOAT64
complex64 = cfloat = dtype.COMPLEX64
complex128 = cdouble = dtype.COMPLEX128

e, inf, nan, pi = _math.e, _math.inf, _math.nan, _math.pi
newaxis = None

# Whatever a first tensor does not need is imported on first use: the submodules, and the names in _compat/exports.py.
__getattr__ = _compat.attributes_of(__name__)


def __dir__() -> list[str]:
    import pkgutil

    modules = (module.name for module in pkgutil.iter_modules([_os.path.dirname(__file__)]))
    return sorted({*globals(), *modules, *_compat.listed_in(__name__)})


if _target := _os.environ.get("SAMPAN_SIMD"):
    _C.set_simd_target(_target)

if _os.environ.keys() & {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}:
    from sampan import _rank

    _rank.enter()

_C.prefer_gpu(_builtins.int(_os.environ.get("PADDLE_RANK_IN_NODE") or 0))
