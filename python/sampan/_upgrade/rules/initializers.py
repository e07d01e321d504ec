"""Initializers."""

import paddle.nn as nn

from .marks import report, rule

RENAMES = {
    "initializer.Bilinear initializer.BilinearInitializer": "nn.initializer.Bilinear",
    "initializer.NumpyArrayInitializer": "nn.initializer.Assign",
}


def unseeded_initializer(initializer, seed):
    """Return an initializer that now draws from the stream of `paddle.seed`."""
    if seed:
        report("a seed for one initializer is gone", "call paddle.seed before the model is made")
    return initializer


@rule("initializer.Constant", "initializer.ConstantInitializer")
def Constant(value=0.0, force_cpu=False):
    return nn.initializer.Constant(value)


@rule("initializer.Uniform", "initializer.UniformInitializer")
def UniformInitializer(low=-1.0, high=1.0, seed=0, diag_num=0, diag_step=0, diag_val=1.0):
    return unseeded_initializer(nn.initializer.Uniform(low, high), seed)


@rule("initializer.Normal", "initializer.NormalInitializer")
def NormalInitializer(loc=0.0, scale=1.0, seed=0):
    return unseeded_initializer(nn.initializer.Normal(loc, scale), seed)


@rule("initializer.TruncatedNormal", "initializer.TruncatedNormalInitializer")
def TruncatedNormal(loc=0.0, scale=1.0, seed=0):
    initializer = nn.initializer.TruncatedNormal(mean=loc, std=scale, a=loc - 2 * scale, b=loc + 2 * scale)
    return unseeded_initializer(initializer, seed)


@rule("initializer.Xavier", "initializer.XavierInitializer")
def Xavier(uniform=True, fan_in=None, fan_out=None, seed=0):
    kind = nn.initializer.XavierUniform if uniform else nn.initializer.XavierNormal
    return unseeded_initializer(kind(fan_in=fan_in, fan_out=fan_out), seed)


@rule("initializer.MSRA", "initializer.MSRAInitializer")
def MSRA(uniform=True, fan_in=None, seed=0):
    kind = nn.initializer.KaimingUniform if uniform else nn.initializer.KaimingNormal
    return unseeded_initializer(kind(fan_in=fan_in), seed)
