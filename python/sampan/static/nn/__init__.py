"""Layers as functions, which make their parameters anew on each call, and control flow for graphs."""

from sampan._compat import attributes_of as _attributes_of
from sampan.framework.parameter import create_parameter as create_parameter
from sampan.static._callbacks import py_func, static_pylayer
from sampan.static.nn._control import case, cond, switch_case, while_loop
from sampan.static.nn._conv import conv2d, conv2d_transpose, conv3d, conv3d_transpose, deform_conv2d, row_conv
from sampan.static.nn._dense import bilinear_tensor_product, embedding, fc, nce, prelu, sparse_embedding
from sampan.static.nn._dense import continuous_value_model as continuous_value_model
from sampan.static.nn._norm import batch_norm, group_norm, instance_norm, layer_norm, spectral_norm

__all__ = [
    "batch_norm",
    "bilinear_tensor_product",
    "case",
    "cond",
    "conv2d",
    "conv2d_transpose",
    "conv3d",
    "conv3d_transpose",
    "deform_conv2d",
    "embedding",
    "fc",
    "group_norm",
    "instance_norm",
    "layer_norm",
    "nce",
    "prelu",
    "py_func",
    "row_conv",
    "sparse_embedding",
    "spectral_norm",
    "static_pylayer",
    "switch_case",
    "while_loop",
]

__getattr__ = _attributes_of(__name__)
