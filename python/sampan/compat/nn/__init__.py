"""PyTorch's forms of some layers."""

from sampan.compat.nn import functional as functional
from sampan.compat.nn._attention import MultiheadAttention
from sampan.compat.nn._layers import AvgPool1D, AvgPool2D, AvgPool3D, Linear, Softmax, Unfold

__all__ = [
    "AvgPool1D", "AvgPool1d", "AvgPool2D", "AvgPool2d", "AvgPool3D", "AvgPool3d", "Linear", "MultiheadAttention",
    "Softmax", "Unfold",
]  # fmt: skip

AvgPool1d, AvgPool2d, AvgPool3d = AvgPool1D, AvgPool2D, AvgPool3D
