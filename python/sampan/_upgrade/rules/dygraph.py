"""Layers and the other names of dynamic mode."""

import paddle
import paddle.nn as nn
import paddle.nn.functional as F

from .activate import with_activation
from .marks import method, report, rule
from .parameters import is_tensor
from .static_layers import apply_slopes, slopes_shape

RENAMES = {
    "dygraph.BCELoss": "nn.BCELoss",
    "dygraph.L1Loss": "nn.L1Loss",
    "dygraph.Layer": "nn.Layer",
    "dygraph.LayerList": "nn.LayerList",
    "dygraph.MSELoss": "nn.MSELoss",
    "dygraph.ParallelEnv dygraph.Env": "paddle.distributed.ParallelEnv",
    "dygraph.ParameterList": "nn.ParameterList",
    "dygraph.Sequential": "nn.Sequential",
    "dygraph.SpectralNorm": "nn.SpectralNorm",
    "dygraph.declarative dygraph.dygraph_to_static_func": "paddle.jit.to_static",
}

RULES = {
    "dygraph.NLLLoss(weight=None, reduction='mean', ignore_index=-100)": (
        "nn.NLLLoss(weight=weight, ignore_index=ignore_index, reduction=reduction)"
    ),
    "dygraph.no_grad(func=None)": "paddle.no_grad() if func is None else paddle.no_grad()(func)",
}

REPORTS = {
    "dygraph.TracedLayer dygraph.TracedLayer.trace": ("it is gone", "use paddle.jit.to_static and paddle.jit.save"),
    "dygraph.TreeConv": ("it is gone", "build it from paddle.gather and paddle.matmul"),
    "dygraph.FC": ("this layer of 1.6 took no input size", "flatten the input, and use nn.Linear with that size"),
}


@rule("dygraph.to_variable")
def to_variable(value, name=None, zero_copy=None):
    if zero_copy:
        report("a tensor no longer shares memory with its array", "write to the tensor instead of the array")
    return paddle.to_tensor(value)


def as_tensor(value):
    """Turn an array into a tensor. A tensor stays itself, and keeps its gradient."""
    return value if is_tensor(value) else paddle.to_tensor(value)


@rule("dygraph.grad")
def grad(
    outputs, inputs, grad_outputs=None, retain_graph=None, create_graph=False, only_inputs=True, allow_unused=False,
    no_grad_vars=None, backward_strategy=None,
):  # fmt: skip
    del backward_strategy  # it chose the order of a sum
    return paddle.grad(
        outputs, inputs, grad_outputs=grad_outputs, retain_graph=retain_graph, create_graph=create_graph,
        only_inputs=only_inputs, allow_unused=allow_unused, no_grad_vars=no_grad_vars,
    )  # fmt: skip


@method("Tensor.backward")
def tensor_backward(tensor, backward_strategy=None, retain_graph=False):
    del backward_strategy  # it chose the order of a sum
    return tensor.backward() if retain_graph is False else tensor.backward(retain_graph=retain_graph)


@method("Layer.sublayers")
def sublayers(layer, include_sublayers=True):
    return layer.sublayers() if include_sublayers else list(layer.children())


@rule("dygraph.ProgramTranslator")
class ProgramTranslator:
    """Switches `to_static` on and off."""

    @classmethod
    def get_instance(cls):
        return cls()

    def enable(self, enable_declarative):
        paddle.jit.enable_to_static(enable_declarative)


@rule("dygraph.prepare_context")
def prepare_context(strategy=None):
    return paddle.distributed.init_parallel_env()


@rule("dygraph.DataParallel")
def DataParallel(layers, strategy):
    del strategy  # it came from prepare_context
    return paddle.DataParallel(layers)


@method("Layer.scale_loss")
def scale_loss(layer, loss):
    del layer  # gradients are now averaged by backward()
    return loss


@method("Layer.apply_collective_grads")
def apply_collective_grads(layer):
    del layer  # backward() now does this
    return None


def in_dtype(layer, dtype):
    """Give a layer's parameters another dtype."""
    return layer if dtype == "float32" else layer.to(dtype=dtype)


@rule("dygraph.Linear")
def Linear(input_dim, output_dim, param_attr=None, bias_attr=None, act=None, dtype="float32"):
    layer = nn.Linear(input_dim, output_dim, weight_attr=param_attr, bias_attr=bias_attr)
    return with_activation(in_dtype(layer, dtype), act)


@rule("dygraph.Conv2D")
def Conv2D(
    num_channels, num_filters, filter_size, stride=1, padding=0, dilation=1, groups=None, param_attr=None,
    bias_attr=None, use_cudnn=True, act=None, dtype="float32",
):  # fmt: skip
    layer = nn.Conv2D(
        num_channels, num_filters, filter_size, stride=stride, padding=padding, dilation=dilation, groups=groups or 1,
        weight_attr=param_attr, bias_attr=bias_attr,
    )  # fmt: skip
    return with_activation(in_dtype(layer, dtype), act)


@rule("dygraph.Conv3D")
def Conv3D(
    num_channels, num_filters, filter_size, stride=1, padding=0, dilation=1, groups=None, param_attr=None,
    bias_attr=None, use_cudnn=True, act=None, dtype="float32",
):  # fmt: skip
    layer = nn.Conv3D(
        num_channels, num_filters, filter_size, stride=stride, padding=padding, dilation=dilation, groups=groups or 1,
        weight_attr=param_attr, bias_attr=bias_attr,
    )  # fmt: skip
    return with_activation(in_dtype(layer, dtype), act)


def with_output_size(layer, output_size):
    """Make a transposed convolution give results of one size."""
    if output_size is not None:
        layer.register_forward_pre_hook(lambda layer, inputs: (*inputs, output_size))
    return layer


@rule("dygraph.Conv2DTranspose")
def Conv2DTranspose(
    num_channels, num_filters, filter_size, output_size=None, padding=0, stride=1, dilation=1, groups=None,
    param_attr=None, bias_attr=None, use_cudnn=True, act=None, dtype="float32",
):  # fmt: skip
    layer = nn.Conv2DTranspose(
        num_channels, num_filters, filter_size, stride=stride, padding=padding, dilation=dilation, groups=groups or 1,
        weight_attr=param_attr, bias_attr=bias_attr,
    )  # fmt: skip
    return with_activation(with_output_size(in_dtype(layer, dtype), output_size), act)


@rule("dygraph.Conv3DTranspose")
def Conv3DTranspose(
    num_channels, num_filters, filter_size, padding=0, stride=1, dilation=1, groups=None, param_attr=None,
    bias_attr=None, use_cudnn=True, act=None, dtype="float32",
):  # fmt: skip
    if bias_attr is None:  # 1.x made a bias, and never used it
        bias_attr = paddle.ParamAttr(trainable=False)
    layer = nn.Conv3DTranspose(
        num_channels, num_filters, filter_size, stride=stride, padding=padding, dilation=dilation, groups=groups or 1,
        weight_attr=param_attr, bias_attr=bias_attr,
    )  # fmt: skip
    return with_activation(in_dtype(layer, dtype), act)


@rule("dygraph.Pool2D")
def Pool2D(
    pool_size=-1, pool_type="max", pool_stride=1, pool_padding=0, global_pooling=False, use_cudnn=True,
    ceil_mode=False, exclusive=True,
):  # fmt: skip
    if global_pooling:
        return nn.AdaptiveMaxPool2D(1) if pool_type == "max" else nn.AdaptiveAvgPool2D(1)
    if pool_type == "max":
        return nn.MaxPool2D(pool_size, stride=pool_stride, padding=pool_padding, ceil_mode=ceil_mode)
    return nn.AvgPool2D(pool_size, stride=pool_stride, padding=pool_padding, ceil_mode=ceil_mode, exclusive=exclusive)


@rule("dygraph.BatchNorm")
def BatchNorm(
    num_channels, act=None, is_test=False, momentum=0.9, epsilon=1e-05, param_attr=None, bias_attr=None,
    dtype="float32", data_layout="NCHW", in_place=False, moving_mean_name=None, moving_variance_name=None,
    do_model_average_for_mean_and_var=True, use_global_stats=False, trainable_statistics=False,
):  # fmt: skip
    del is_test, in_place, do_model_average_for_mean_and_var  # dynamic mode ignored them
    layer = nn.BatchNorm(
        num_channels, momentum=momentum, epsilon=epsilon, param_attr=param_attr, bias_attr=bias_attr, dtype=dtype,
        data_layout=data_layout, moving_mean_name=moving_mean_name, moving_variance_name=moving_variance_name,
        use_global_stats=use_global_stats, trainable_statistics=trainable_statistics,
    )  # fmt: skip
    return with_activation(layer, act)


@rule("dygraph.LayerNorm")
def LayerNorm(
    normalized_shape, scale=True, shift=True, epsilon=1e-05, param_attr=None, bias_attr=None, act=None, dtype="float32"
):
    layer = nn.LayerNorm(
        normalized_shape, epsilon=epsilon, weight_attr=param_attr if scale else False,
        bias_attr=bias_attr if shift else False,
    )  # fmt: skip
    return with_activation(in_dtype(layer, dtype), act)


@rule("dygraph.GroupNorm")
def GroupNorm(
    channels, groups, epsilon=1e-05, param_attr=None, bias_attr=None, act=None, data_layout="NCHW", dtype="float32"
):
    layer = nn.GroupNorm(
        groups, channels, epsilon=epsilon, weight_attr=param_attr or False, bias_attr=bias_attr or False,
        data_format=data_layout,
    )  # fmt: skip
    return with_activation(in_dtype(layer, dtype), act)


@rule("dygraph.InstanceNorm")
def InstanceNorm(num_channels, epsilon=1e-05, param_attr=None, bias_attr=None, dtype="float32"):
    layer = nn.InstanceNorm2D(num_channels, epsilon=epsilon, weight_attr=param_attr, bias_attr=bias_attr)
    return in_dtype(layer, dtype)


class MaskedEmbedding(nn.Embedding):
    """Gives zeros for the padding id, and yet keeps the first values of its row, which a tied layer may read."""

    def __init__(self, *args, padding_idx, sparse=False, **kwargs):
        super().__init__(*args, **kwargs)
        self.masked_id, self.sparse = padding_idx, sparse

    def forward(self, x):
        return F.embedding(x, self.weight, padding_idx=self.masked_id, sparse=self.sparse)


@rule("dygraph.Embedding")
def Embedding(size, is_sparse=False, is_distributed=False, padding_idx=None, param_attr=None, dtype="float32"):
    if padding_idx is None or param_attr is None:
        layer = nn.Embedding(size[0], size[1], padding_idx=padding_idx, sparse=is_sparse, weight_attr=param_attr)
    else:
        layer = MaskedEmbedding(size[0], size[1], padding_idx=padding_idx, sparse=is_sparse, weight_attr=param_attr)
    return in_dtype(layer, dtype)


def EmbeddingOfColumn(size, is_sparse=False, is_distributed=False, padding_idx=None, param_attr=None, dtype="float32"):
    """Make the Embedding of 1.6, whose ids end in a dim of 1 that the vectors replace."""
    layer = Embedding(size, is_sparse, is_distributed, padding_idx, param_attr, dtype)
    layer.register_forward_pre_hook(lambda layer, inputs: paddle.squeeze(inputs[0], -1))
    return layer


@rule("dygraph.BilinearTensorProduct")
def BilinearTensorProduct(
    input1_dim, input2_dim, output_dim, name=None, act=None, param_attr=None, bias_attr=None, dtype="float32"
):
    layer = nn.Bilinear(input1_dim, input2_dim, output_dim, weight_attr=param_attr, bias_attr=bias_attr)
    return with_activation(in_dtype(layer, dtype), act)


@rule("dygraph.PRelu")
class PRelu(nn.Layer):
    """A leaky ReLU with learned slopes, whose key and shape are those of 1.x."""

    def __init__(self, mode, channel=None, input_shape=None, param_attr=None, dtype="float32"):
        super().__init__("prelu")
        shape, default = slopes_shape(mode, input_shape or [1, channel]), nn.initializer.Constant(1.0)
        self.weight = self.create_parameter(shape, param_attr, dtype, default_initializer=default)

    def forward(self, input):
        return apply_slopes(input, self.weight)
