"""Automatic differentiation."""

from sampan.autograd._backward import backward, grad
from sampan.autograd._grad_mode import enable_grad, is_grad_enabled, no_grad, set_grad_enabled
from sampan.autograd._jacobian import hessian, jacobian
from sampan.autograd._saved import saved_tensors_hooks
from sampan.autograd.py_layer import PyLayer, PyLayerContext

Function = PyLayer

__all__ = [
    "Function",
    "PyLayer",
    "PyLayerContext",
    "backward",
    "enable_grad",
    "grad",
    "hessian",
    "is_grad_enabled",
    "jacobian",
    "no_grad",
    "saved_tensors_hooks",
    "set_grad_enabled",
]
