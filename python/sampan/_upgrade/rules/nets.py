"""Small stacks of layers."""

import paddle
import paddle.nn.functional as F

from .dropout import dropout
from .marks import rule
from .pooling import pool2d
from .static_layers import batch_norm, conv2d, fc, for_each_axis

RULES = {
    "nets.glu(input, dim=-1)": "F.glu(input, axis=dim)",
}

REPORTS = {
    "nets.sequence_conv_pool": (
        "tensors no longer hold sequences of different lengths",
        "pad the sequences, then use nn.Conv1D and a masked maximum",
    ),
}


@rule("nets.simple_img_conv_pool")
def simple_img_conv_pool(
    input, num_filters, filter_size, pool_size, pool_stride, pool_padding=0, pool_type="max", global_pooling=False,
    conv_stride=1, conv_padding=0, conv_dilation=1, conv_groups=1, param_attr=None, bias_attr=None, act=None,
    use_cudnn=True,
):  # fmt: skip
    """Apply a new convolution, and pool."""
    window = filter_size, conv_stride, conv_padding, conv_dilation
    features = conv2d(input, num_filters, *window, conv_groups, param_attr, bias_attr, use_cudnn, act)
    return pool2d(features, pool_size, pool_type, pool_stride, pool_padding, global_pooling)


@rule("nets.img_conv_group")
def img_conv_group(
    input, conv_num_filter, pool_size, conv_padding=1, conv_filter_size=3, conv_act=None, param_attr=None,
    conv_with_batchnorm=False, conv_batchnorm_drop_rate=0.0, pool_stride=1, pool_type="max", use_cudnn=True,
):  # fmt: skip
    """Apply new convolutions, each with batch normalisation and dropout if asked, and pool."""
    options = conv_padding, conv_filter_size, param_attr, conv_with_batchnorm, conv_batchnorm_drop_rate
    x, steps = input, zip(conv_num_filter, *(for_each_axis(each, len(conv_num_filter)) for each in options))
    for filters, padding, size, attr, normalised, rate in steps:
        x = conv2d(x, filters, size, padding=padding, param_attr=attr, act=None if normalised else conv_act)
        if normalised:
            x = batch_norm(x, conv_act)
            x = dropout(x, rate) if abs(rate) > 1e-5 else x
    return pool2d(x, pool_size, pool_type, pool_stride)


@rule("nets.scaled_dot_product_attention")
def scaled_dot_product_attention(queries, keys, values, num_heads=1, dropout_rate=0.0):
    """Attend with one head, or with several through new projections."""
    parts = [fc(x, x.shape[-1], 2) if num_heads > 1 else x for x in (queries, keys, values)]
    q, k, v = (x.reshape([0, 0, num_heads, x.shape[-1] // num_heads]).transpose([0, 2, 1, 3]) for x in parts)
    weights = F.softmax(paddle.matmul(q * q.shape[-1] ** -0.5, k, transpose_y=True))
    weights = dropout(weights, dropout_rate) if dropout_rate else weights
    return paddle.matmul(weights, v).transpose([0, 2, 1, 3]).reshape([0, 0, values.shape[-1]])
