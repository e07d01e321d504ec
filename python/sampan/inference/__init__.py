"""Running saved models: a `Config` says which, and a `Predictor` runs it."""

from __future__ import annotations

from sampan import version as _version
from sampan._compat import attributes_of
from sampan.inference._config import Config, XpuConfig
from sampan.inference._enums import DataType, PlaceType, PrecisionType, get_num_bytes_of_data_type
from sampan.inference._handle import Tensor
from sampan.inference._predictor import Predictor, PredictorPool, create_predictor

__all__ = [
    "Config",
    "DataType",
    "PlaceType",
    "PrecisionType",
    "Predictor",
    "PredictorPool",
    "Tensor",
    "XpuConfig",
    "create_predictor",
    "get_num_bytes_of_data_type",
    "get_trt_compile_version",
    "get_trt_runtime_version",
    "get_version",
]

__getattr__ = attributes_of(__name__)


def get_version() -> str:
    """Return the release of Paddle whose API this is, in lines of the form `key: value`."""
    return f"version: {_version.full_version}\ncommit: {_version.commit[:7]}\nbranch: HEAD\n"


def get_trt_compile_version() -> tuple[int, int, int]:
    """Return zeros, which stand for no TensorRT."""
    return 0, 0, 0


get_trt_runtime_version = get_trt_compile_version
