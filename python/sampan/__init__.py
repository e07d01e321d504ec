"""Sampan: a small, fast deep-learning framework with PaddlePaddle's API."""

import importlib as _importlib
import os as _os
import typing as _typing_module

from sampan import _C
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

# Whatever a first tensor does not need is imported on first use.
_LAZY_MODULES = (
    "amp", "callbacks", "distribution", "fft", "hapi", "incubate", "io", "linalg", "metric", "nn", "optimizer",
    "regularizer", "signal", "text", "utils", "version", "vision",
)  # fmt: skip
_LAZY_NAMES = {
    "LazyGuard": "framework.parameter",
    "Model": "hapi",
    "ParamAttr": "framework.parameter",
    "alias_paddle": "_alias",
    "create_parameter": "framework.parameter",
    "flops": "hapi",
    "load": "framework.io",
    "save": "framework.io",
    "summary": "hapi",
}


def __getattr__(name: str) -> _typing_module.Any:
    if name in _LAZY_MODULES:
        return _importlib.import_module(f"sampan.{name}")
    if name in _LAZY_NAMES:
        globals()[name] = getattr(_importlib.import_module(f"sampan.{_LAZY_NAMES[name]}"), name)
        return globals()[name]
    raise AttributeError(f"module 'sampan' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *_LAZY_MODULES, *_LAZY_NAMES})


if _target := _os.environ.get("SAMPAN_SIMD"):
    _C.set_simd_target(_target)
