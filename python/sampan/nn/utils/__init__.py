"""Functions over a model's parameters."""

from sampan._compat import attributes_of as _attributes_of
from sampan.nn.utils._clip import clip_grad_norm_, clip_grad_value_
from sampan.nn.utils._reparametrize import remove_weight_norm, spectral_norm, weight_norm
from sampan.nn.utils._vector import parameters_to_vector, vector_to_parameters

__all__ = [
    "clip_grad_norm_",
    "clip_grad_value_",
    "parameters_to_vector",
    "remove_weight_norm",
    "spectral_norm",
    "vector_to_parameters",
    "weight_norm",
]

__getattr__ = _attributes_of(__name__)
