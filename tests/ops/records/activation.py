"""Where a tail or a zero makes an op's relative error large, its record keeps clear of it, and
tests/nn/test_activation.py bounds the absolute error over the whole range."""

import dataclasses
import math

import numpy as np

from ops.record import binary, unary

POSITIVE = (0.2, 2.8)
erfc = np.vectorize(math.erfc, otypes=[float])


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softplus(x, beta=1, threshold=np.inf):
    return np.where(x * beta > threshold, x, np.logaddexp(0, x * beta) / beta)


def normal_cdf(x):
    return erfc(-x / math.sqrt(2)) / 2


def gelu_argument(x):
    return math.sqrt(8 / math.pi) * (x + 0.044715 * x**3)


def gelu_tanh_slope(x):
    gate = sigmoid(gelu_argument(x))
    return gate + x * gate * (1 - gate) * math.sqrt(8 / math.pi) * (1 + 3 * 0.044715 * x**2)


def mish_slope(x):
    gate = np.tanh(softplus(x))
    return gate + x * (1 - gate**2) * sigmoid(x)


def gradient(reference, *attrs, **options):
    """The record of an op of an upstream gradient, another tensor and some attributes."""
    record = binary(reference, **options)
    return dataclasses.replace(
        record,
        samples=[(*sample, *attrs) for sample in record.samples],
        bad=[dataclasses.replace(bad, sample=(*bad.sample, *attrs)) for bad in record.bad],
        sized=lambda n: [(*sample, *attrs) for sample in record.sized(n)],
    )


def slope(function, ulps=6):
    return gradient(lambda upstream, x: upstream * function(x), only_within=POSITIVE, ulps=ulps)


RECORDS = {
    "relu6": unary(lambda x: np.minimum(np.maximum(x, 0), 6), within=(-4, 10)),
    "hardsigmoid": unary(lambda x, slope, offset: np.clip(x * slope + offset, 0, 1), 0.25, 0.5, ulps=1),
    "ramp_grad": gradient(lambda g, y, top, slope: np.where((y > 0) & (y < top), g * slope, 0), 2, 0.25),
    "leaky_relu": unary(lambda x, slope: np.where(x > 0, x, x * slope), 0.25),
    "leaky_relu_grad": gradient(lambda g, x, slope: np.where(x < 0, g * slope, g), 0.25),
    "hardswish": unary(lambda x: x * (np.clip(x + 3, 0, 6) / 6), within=(-5, 5), ulps=3),
    "hardswish_grad": gradient(
        lambda g, x: np.where(x <= -3, 0, np.where(x >= 3, g, g * ((x + 1.5) / 3))), only_within=(-5, 5), ulps=3
    ),
    "elu": unary(lambda x, alpha: np.where(x > 0, x, alpha * np.expm1(x)), 0.5, ulps=4),
    "elu_grad": gradient(
        lambda g, x, alpha: np.where(x > 0, g, g * alpha * np.exp(x)), 0.5, only_within=(-9, 3), ulps=3
    ),
    "softplus": unary(softplus, 2, 4, ulps=4, underflows=True),
    "silu": unary(lambda x: x * sigmoid(x), ulps=4, extremes=False),
    "silu_grad": slope(lambda x: sigmoid(x) * (1 + x * sigmoid(-x))),
    "gelu": unary(lambda x: x * normal_cdf(x), within=(-1.5, 3), ulps=8, extremes=False),
    "gelu_grad": slope(lambda x: normal_cdf(x) + x * np.exp(-(x**2) / 2) / math.sqrt(2 * math.pi)),
    "gelu_tanh": unary(lambda x: x * sigmoid(gelu_argument(x)), within=(-1.5, 3), ulps=8, extremes=False),
    "gelu_tanh_grad": slope(gelu_tanh_slope, ulps=16),
    "mish": unary(lambda x: x * np.tanh(softplus(x)), ulps=6, extremes=False),
    "mish_grad": slope(mish_slope),
}
