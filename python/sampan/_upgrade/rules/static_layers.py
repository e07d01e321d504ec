"""The functions of `layers` that make parameters. The names, order and first values of these are those of 1.x."""

import math

import paddle
import paddle.nn as nn
import paddle.nn.functional as F

from .activate import activate
from .elementwise import detached
from .marks import report, rule
from .parameters import layer_name, parameter

REPORTS = {
    "layers.data_norm": ("it kept statistics on parameter servers", "use nn.BatchNorm1D, whose numbers differ"),
    "layers.deformable_conv": ("its arguments and layout have changed", "use paddle.vision.ops.DeformConv2D"),
    "layers.inplace_abn": ("it is gone", "use nn.BatchNorm2D, then the activation"),
    "layers.row_conv": ("it is gone", "use nn.Conv1D with one group for each feature, padded on the right"),
    "layers.nce dygraph.NCE": ("it is gone", "sample negatives yourself, and use F.binary_cross_entropy_with_logits"),
    "layers.hsigmoid": ("its arguments have changed", "use nn.HSigmoidLoss"),
    "layers.center_loss": ("it is gone", "keep the centers in a buffer, and update them yourself"),
    "layers.multi_box_head": ("it is gone", "build it from nn.Conv2D and paddle.vision.ops.prior_box"),
}


@rule("layers.fc")
def fc(input, size, num_flatten_dims=1, param_attr=None, bias_attr=None, act=None, name=None):
    """Apply a dense layer to the dims from `num_flatten_dims` on. The results for a list of inputs are added up."""
    # Not static.nn.fc, which ignores unique_name.guard, and so cannot share parameters between programs.
    layer, inputs = layer_name("fc", name), input if isinstance(input, (list, tuple)) else [input]
    attrs = param_attr if isinstance(param_attr, (list, tuple)) else [param_attr] * len(inputs)
    products = []
    for x, attr in zip(inputs, attrs):
        kept = num_flatten_dims % len(x.shape)
        width = math.prod(x.shape[kept:])
        if kept < len(x.shape) - 1:
            x = paddle.reshape(x, [0] * kept + [width])
        products.append(paddle.matmul(x, parameter(layer, attr, [width, size], x.dtype)))
    total = sum(products[1:], products[0])
    bias = parameter(layer, bias_attr, [size], total.dtype, is_bias=True)
    return activate(total if bias is None else total + bias, act)


@rule("embedding")
def embedding(input, size, is_sparse=False, is_distributed=False, padding_idx=None, param_attr=None, dtype="float32"):
    """Look ids up in a new table, or in the one that `param_attr` names."""
    del is_sparse  # today's static graph has only dense gradients
    table = parameter(layer_name("embedding"), param_attr, size, dtype)
    return F.embedding(input, table, padding_idx=padding_idx)


@rule("layers.embedding")
def embedding_of_column(
    input, size, is_sparse=False, is_distributed=False, padding_idx=None, param_attr=None, dtype="float32"
):
    """Look up ids whose last dim is 1. The vectors take the place of that dim."""
    if is_distributed:
        report("tables on parameter servers are gone", "check that this one fits in memory")
    ids = paddle.squeeze(input, -1) if len(input.shape) > 1 else input
    return embedding(ids, size, is_sparse, False, padding_idx, param_attr, dtype)


def for_each_axis(value, count):
    """Return a size for each axis of an image."""
    return list(value) if isinstance(value, (list, tuple)) else [value] * count


def convolve(function, layer, x, filters, size, groups, param_attr, bias_attr, data_format, **options):
    """Make the parameters of a convolution, and apply it."""
    channels, size = x.shape[1 if data_format[1] == "C" else -1], for_each_axis(size, len(x.shape) - 2)
    default = nn.initializer.Normal(0.0, math.sqrt(2 / (math.prod(size) * channels)))
    weight = parameter(layer, param_attr, [filters, channels // (groups or 1), *size], x.dtype, default)
    bias = parameter(layer, bias_attr, [filters], x.dtype, is_bias=True)
    return function(x, weight, bias, groups=groups or 1, data_format=data_format, **options)


@rule("layers.conv2d")
def conv2d(
    input, num_filters, filter_size, stride=1, padding=0, dilation=1, groups=None, param_attr=None, bias_attr=None,
    use_cudnn=True, act=None, name=None, data_format="NCHW",
):  # fmt: skip
    """Apply a new convolution to images."""
    channels = input.shape[1 if data_format == "NCHW" else -1]
    is_depthwise = channels == groups and num_filters % channels == 0 and not use_cudnn
    layer = layer_name("depthwise_conv2d" if is_depthwise else "conv2d", name)
    arguments = input, num_filters, filter_size, groups, param_attr, bias_attr, data_format
    return activate(convolve(F.conv2d, layer, *arguments, stride=stride, padding=padding, dilation=dilation), act)


@rule("layers.conv3d")
def conv3d(
    input, num_filters, filter_size, stride=1, padding=0, dilation=1, groups=None, param_attr=None, bias_attr=None,
    use_cudnn=True, act=None, name=None, data_format="NCDHW",
):  # fmt: skip
    """Apply a new convolution to volumes."""
    options = {"stride": stride, "padding": padding, "dilation": dilation}
    arguments = input, num_filters, filter_size, groups, param_attr, bias_attr, data_format
    return activate(convolve(F.conv3d, layer_name("conv3d", name), *arguments, **options), act)


def convolve_transposed(function, layer, x, filters, size, groups, param_attr, bias_attr, data_format, **options):
    """Make the parameters of a transposed convolution, and apply it. Without a `size`, the output's decides."""
    channels, *lengths = x.shape[1:] if data_format[1] == "C" else [x.shape[-1], *x.shape[1:-1]]
    if size is None:
        names = "output_size", "stride", "padding", "dilation"
        axes = zip(lengths, *(for_each_axis(options[name], len(lengths)) for name in names))
        size = [(out - (n - 1) * stride + 2 * pad - 1) // spread + 1 for n, out, stride, pad, spread in axes]
    shape = [channels, filters // (groups or 1), *for_each_axis(size, len(lengths))]
    weight = parameter(layer, param_attr, shape, x.dtype)
    bias = parameter(layer, bias_attr, [filters], x.dtype, is_bias=True)
    return function(x, weight, bias, groups=groups or 1, data_format=data_format, **options)


@rule("layers.conv2d_transpose")
def conv2d_transpose(
    input, num_filters, output_size=None, filter_size=None, padding=0, stride=1, dilation=1, groups=None,
    param_attr=None, bias_attr=None, use_cudnn=True, act=None, name=None, data_format="NCHW",
):  # fmt: skip
    """Apply a new transposed convolution to images."""
    layer = layer_name("conv2d_transpose", name)
    options = {"output_size": output_size, "stride": stride, "padding": padding, "dilation": dilation}
    arguments = input, num_filters, filter_size, groups, param_attr, bias_attr, data_format
    return activate(convolve_transposed(F.conv2d_transpose, layer, *arguments, **options), act)


@rule("layers.conv3d_transpose")
def conv3d_transpose(
    input, num_filters, output_size=None, filter_size=None, padding=0, stride=1, dilation=1, groups=None,
    param_attr=None, bias_attr=None, use_cudnn=True, act=None, name=None, data_format="NCDHW",
):  # fmt: skip
    """Apply a new transposed convolution to volumes."""
    layer = layer_name("conv3d_transpose", name)
    options = {"output_size": output_size, "stride": stride, "padding": padding, "dilation": dilation}
    arguments = input, num_filters, filter_size, groups, param_attr, bias_attr, data_format
    return activate(convolve_transposed(F.conv3d_transpose, layer, *arguments, **options), act)


def scale_and_shift(layer, param_attr, bias_attr, length, dtype):
    """Make the two parameters of a normalisation."""
    scale = parameter(layer, param_attr, [length], dtype, nn.initializer.Constant(1.0))
    return scale, parameter(layer, bias_attr, [length], dtype, is_bias=True)


@rule("layers.batch_norm")
def batch_norm(
    input, act=None, is_test=False, momentum=0.9, epsilon=1e-05, param_attr=None, bias_attr=None, data_layout="NCHW",
    in_place=False, name=None, moving_mean_name=None, moving_variance_name=None,
    do_model_average_for_mean_and_var=True, use_global_stats=False,
):  # fmt: skip
    """Apply a new batch normalisation."""
    del in_place, do_model_average_for_mean_and_var  # one saved memory, and the other concerned ModelAverage
    layer, channels = layer_name("batch_norm", name), input.shape[1 if data_layout == "NCHW" else -1]
    scale, shift = scale_and_shift(layer, param_attr, bias_attr, channels, input.dtype)
    mean, variance = (
        parameter(
            layer, paddle.ParamAttr(each, nn.initializer.Constant(first), trainable=False), [channels], input.dtype
        )
        for each, first in [(moving_mean_name, 0.0), (moving_variance_name, 1.0)]
    )
    training = not (is_test or use_global_stats)
    options = {"momentum": momentum, "epsilon": epsilon, "data_format": data_layout}
    return activate(F.batch_norm(input, mean, variance, scale, shift, training, **options), act)


@rule("layers.instance_norm")
def instance_norm(input, epsilon=1e-05, param_attr=None, bias_attr=None, name=None):
    """Apply a new instance normalisation."""
    layer = layer_name("instance_norm", name)
    scale, shift = scale_and_shift(layer, param_attr, bias_attr, input.shape[1], input.dtype)
    return F.instance_norm(input, weight=scale, bias=shift, eps=epsilon)


@rule("layers.layer_norm")
def layer_norm(
    input, scale=True, shift=True, begin_norm_axis=1, epsilon=1e-05, param_attr=None, bias_attr=None, act=None,
    name=None,
):  # fmt: skip
    """Apply a new layer normalisation to the dims from `begin_norm_axis` on."""
    shape, attrs = list(input.shape[begin_norm_axis:]), (param_attr if scale else False, bias_attr if shift else False)
    weight, bias = scale_and_shift(layer_name("layer_norm", name), *attrs, math.prod(shape), input.dtype)
    return activate(F.layer_norm(input, shape, weight=weight, bias=bias, epsilon=epsilon), act)


@rule("layers.group_norm")
def group_norm(input, groups, epsilon=1e-05, param_attr=None, bias_attr=None, act=None, data_layout="NCHW", name=None):
    """Apply a new group normalisation. It has only those parameters whose attributes are given."""
    layer, channels = layer_name("group_norm", name), input.shape[1 if data_layout == "NCHW" else -1]
    scale, shift = scale_and_shift(layer, param_attr or False, bias_attr or False, channels, input.dtype)
    return activate(
        F.group_norm(input, groups, epsilon=epsilon, weight=scale, bias=shift, data_format=data_layout), act
    )


@rule("layers.spectral_norm")
def spectral_norm(weight, dim=0, power_iters=1, eps=1e-12, name=None):
    """Divide a weight by an estimate of its largest singular value."""
    report("1.x only approximated its gradient, which is now exact", "expect training to differ a little")
    layer, rows = layer_name("spectral_norm", name), weight.shape[dim]
    matrix = paddle.moveaxis(weight, dim, 0).reshape([rows, -1])
    attr = paddle.ParamAttr(initializer=nn.initializer.Normal())
    u, v = (parameter(layer, attr, [length], weight.dtype) for length in [rows, math.prod(weight.shape) // rows])
    u.stop_gradient = v.stop_gradient = True
    for _ in range(power_iters):
        v = paddle.matmul(u, matrix)
        v = v / (paddle.linalg.norm(v) + eps)
        u = paddle.matmul(matrix, v)
        u = u / (paddle.linalg.norm(u) + eps)
    return weight / paddle.sum(detached(u) * paddle.matmul(matrix, detached(v)))


def slopes_shape(mode, shape):
    """Return the shape of the slopes of a PReLU, for inputs of some shape."""
    return {"all": [1], "channel": [1, *shape[1:2], 1, 1], "element": [1, *shape[1:]]}[mode]


def apply_slopes(x, slopes):
    """Scale what is not positive. Slopes for channels fit inputs of any rank."""
    return paddle.where(x > 0, x, x * paddle.reshape(slopes, [*slopes.shape, 1, 1, 1, 1][: len(x.shape)]))


@rule("layers.prelu")
def prelu(x, mode, param_attr=None, name=None):
    """Apply a leaky ReLU with new, learned slopes."""
    shape, default = slopes_shape(mode, x.shape), nn.initializer.Constant(0.25)
    return apply_slopes(x, parameter(layer_name("prelu", name), param_attr, shape, x.dtype, default))


@rule("layers.bilinear_tensor_product")
def bilinear_tensor_product(x, y, size, act=None, name=None, param_attr=None, bias_attr=None):
    """Apply a new bilinear layer."""
    layer = layer_name("bilinear_tensor_product", name)
    weight = parameter(layer, param_attr, [size, x.shape[1], y.shape[1]], x.dtype)
    return activate(F.bilinear(x, y, weight, parameter(layer, bias_attr, [1, size], x.dtype, is_bias=True)), act)
