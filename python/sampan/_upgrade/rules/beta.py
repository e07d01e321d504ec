"""What changed between 2.0-beta and 2.0. These rules apply only to a file that has a name which is no longer valid."""

import paddle
import paddle.nn.functional as F

from .marks import rule

RENAMES = {
    "paddle.nn.AdaptiveMaxPool1d": "nn.AdaptiveMaxPool1D",
    "paddle.nn.AdaptiveMaxPool2d": "nn.AdaptiveMaxPool2D",
    "paddle.nn.AdaptiveMaxPool3d": "nn.AdaptiveMaxPool3D",
    "paddle.nn.AvgPool1d": "nn.AvgPool1D",
    "paddle.nn.AvgPool2d": "nn.AvgPool2D",
    "paddle.nn.AvgPool3d": "nn.AvgPool3D",
    "paddle.nn.BatchNorm1d": "nn.BatchNorm1D",
    "paddle.nn.BatchNorm2d": "nn.BatchNorm2D",
    "paddle.nn.BatchNorm3d": "nn.BatchNorm3D",
    "paddle.nn.InstanceNorm1d": "nn.InstanceNorm1D",
    "paddle.nn.InstanceNorm2d": "nn.InstanceNorm2D",
    "paddle.nn.InstanceNorm3d": "nn.InstanceNorm3D",
    "paddle.nn.MaxPool1d": "nn.MaxPool1D",
    "paddle.nn.MaxPool2d": "nn.MaxPool2D",
    "paddle.nn.MaxPool3d": "nn.MaxPool3D",
    "paddle.nn.AdaptiveAvgPool1d": "nn.AdaptiveAvgPool1D",
    "paddle.nn.AdaptiveAvgPool2d": "nn.AdaptiveAvgPool2D",
    "paddle.nn.AdaptiveAvgPool3d": "nn.AdaptiveAvgPool3D",
    "paddle.nn.Conv1d": "nn.Conv1D",
    "paddle.nn.Conv2d": "nn.Conv2D",
    "paddle.nn.Conv3d": "nn.Conv3D",
    "paddle.nn.Dropout2d": "nn.Dropout2D",
    "paddle.nn.Dropout3d": "nn.Dropout3D",
    "paddle.nn.ConvTranspose1d": "nn.Conv1DTranspose",
    "paddle.nn.ConvTranspose2d": "nn.Conv2DTranspose",
    "paddle.nn.ConvTranspose3d": "nn.Conv3DTranspose",
    "paddle.nn.functional.conv_transpose1d": "F.conv1d_transpose",
    "paddle.nn.functional.conv_transpose2d": "F.conv2d_transpose",
    "paddle.nn.functional.conv_transpose3d": "F.conv3d_transpose",
    "paddle.nn.UpsamplingBilinear2d": "nn.UpsamplingBilinear2D",
    "paddle.nn.UpsamplingNearest2d": "nn.UpsamplingNearest2D",
    "paddle.manual_seed": "paddle.seed",
    "paddle.jit.StaticLayer": "paddle.jit.dy2static.program_translator.StaticFunction",
    "paddle.io.save": "paddle.static.save",
    "paddle.io.load": "paddle.static.load",
    "paddle.io.save_inference_model": "legacy.save_inference_model",
    "paddle.io.load_inference_model": "legacy.load_inference_model",
    "paddle.optimizer.lr_scheduler.NoamLR paddle.optimizer.NoamLR": "paddle.optimizer.lr.NoamDecay",
    "paddle.optimizer.lr_scheduler.PiecewiseLR paddle.optimizer.PiecewiseLR": "paddle.optimizer.lr.PiecewiseDecay",
    "paddle.optimizer.lr_scheduler.NaturalExpLR paddle.optimizer.NaturalExpLR": "paddle.optimizer.lr.NaturalExpDecay",
    "paddle.optimizer.lr_scheduler.InverseTimeLR paddle.optimizer.InverseTimeLR": (
        "paddle.optimizer.lr.InverseTimeDecay"
    ),
    "paddle.optimizer.lr_scheduler.ExponentialLR paddle.optimizer.ExponentialLR": (
        "paddle.optimizer.lr.ExponentialDecay"
    ),
    "paddle.optimizer.lr_scheduler.PolynomialLR paddle.optimizer.PolynomialLR": "paddle.optimizer.lr.PolynomialDecay",
    "paddle.optimizer.lr_scheduler.MultiStepLR paddle.optimizer.MultiStepLR": "paddle.optimizer.lr.MultiStepDecay",
    "paddle.optimizer.lr_scheduler.StepLR paddle.optimizer.StepLR": "paddle.optimizer.lr.StepDecay",
    "paddle.optimizer.lr_scheduler.LambdaLR paddle.optimizer.LambdaLR": "paddle.optimizer.lr.LambdaDecay",
    "paddle.optimizer.lr_scheduler.CosineAnnealingLR paddle.optimizer.CosineAnnealingLR": (
        "paddle.optimizer.lr.CosineAnnealingDecay"
    ),
    "paddle.optimizer.lr_scheduler.LinearLrWarmup paddle.optimizer.LinearLrWarmup": "paddle.optimizer.lr.LinearWarmup",
    "paddle.optimizer.lr_scheduler.ReduceLROnPlateau paddle.optimizer.ReduceLROnPlateau": (
        "paddle.optimizer.lr.ReduceOnPlateau"
    ),
}

RULES = {
    "paddle.elementwise_sum(inputs, name=None)": "paddle.add_n(inputs)",
    "paddle.nn.ConstantPad1d(padding, value=0.0, data_format='NCL', name=None)": (
        "nn.Pad1D(padding, value=value, data_format=data_format)"
    ),
    "paddle.nn.ReflectionPad1d(padding, data_format='NCL', name=None)": (
        "nn.Pad1D(padding, mode='reflect', data_format=data_format)"
    ),
    "paddle.nn.ReplicationPad1d(padding, data_format='NCL', name=None)": (
        "nn.Pad1D(padding, mode='replicate', data_format=data_format)"
    ),
    "paddle.nn.ConstantPad2d(padding, value=0.0, data_format='NCHW', name=None)": (
        "nn.Pad2D(padding, value=value, data_format=data_format)"
    ),
    "paddle.nn.ReflectionPad2d(padding, data_format='NCHW', name=None)": (
        "nn.Pad2D(padding, mode='reflect', data_format=data_format)"
    ),
    "paddle.nn.ReplicationPad2d(padding, data_format='NCHW', name=None)": (
        "nn.Pad2D(padding, mode='replicate', data_format=data_format)"
    ),
    "paddle.nn.ConstantPad3d(padding, value=0.0, data_format='NCDHW', name=None)": (
        "nn.Pad3D(padding, value=value, data_format=data_format)"
    ),
    "paddle.nn.ReplicationPad3d(padding, data_format='NCDHW', name=None)": (
        "nn.Pad3D(padding, mode='replicate', data_format=data_format)"
    ),
    "paddle.nn.ZeroPad2d(padding, data_format='NCHW', name=None)": "nn.Pad2D(padding, data_format=data_format)",
}

REPORTS = {
    "paddle.SaveLoadConfig paddle.jit.SaveLoadConfig": ("it is gone", "pass its fields as keyword arguments"),
}


@rule("paddle.reduce_all")
def all_of(input, dim=None, keep_dim=False, name=None):
    return paddle.all(input, axis=dim, keepdim=keep_dim)


@rule("paddle.reduce_any")
def any_of(input, dim=None, keep_dim=False, name=None):
    return paddle.any(input, axis=dim, keepdim=keep_dim)


def swish_with_beta(x, beta=1.0, name=None):
    return F.swish(x) if beta == 1 else x * F.sigmoid(beta * x)
