"""Automatic differentiation."""

from sampan.autograd._backward import backward, grad
from sampan.autograd._grad_mode import enable_grad, is_grad_enabled, no_grad, set_grad_enabled
from sampan.autograd.py_layer import PyLayer, PyLayerContext

Function = PyLayer

__all__ = [
    "Function",
    "PyLayer",
    "PyLayerContext",
    "backward",
    "enable_grad",
    "grad",
    "is_grad_enabled",
    "no_grad",
    "set_grad_enabled",
]
