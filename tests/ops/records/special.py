"""The references are slow series and integrals, which hold for modest arguments. tests/tensor/ covers the edges."""

import math
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from ops.record import binary, unary

POSITIVE = (0.2, 3)
PI = np.arccos(np.longdouble(-1))
ANGLES = (np.arange(64) + 0.5) * PI / 64


def lgamma(x):
    """Stirling's series, in long double: `math.lgamma` is several units off."""
    far = np.asarray(x, np.longdouble) + 30
    series = sum(1 / (divisor * far ** (2 * k + 1)) for k, divisor in enumerate([12, -360, 1260, -1680, 1188]))
    stirling = (far - 0.5) * np.log(far) - far + np.log(2 * PI) / 2 + series
    exact = (x == 1) | (x == 2)
    return np.where(exact, 0, stirling - np.log(far[..., None] - np.arange(1, 31)).sum(-1)).astype(float)


def trigamma(x, _):
    far = x + 1000
    return np.sum((x[..., None] + np.arange(1000)) ** -2, -1) + 1 / far + far**-2 / 2 + far**-3 / 6 - far**-5 / 30


def gammainc(shape, x):
    ratios = x[..., None] / (shape[..., None] + np.arange(1, 60))
    total = x**shape * np.exp(-x - lgamma(shape + 1)) * (1 + np.cumprod(ratios, -1).sum(-1))
    return np.where(shape == 0, np.where(x == 0, np.nan, 1), total)


@np.vectorize(otypes=[float])
def erfinv(x):
    return x * math.inf if abs(x) == 1 else NormalDist().inv_cdf((x + 1) / 2) / math.sqrt(2)


def bessel(order, scaled):
    def integral(x):
        mean = np.mean(np.exp(x[..., None] * np.cos(ANGLES)) * np.cos(order * ANGLES), -1)
        return np.where(x == 0, 1 - order, mean * np.exp(-abs(x) * scaled)).astype(float)

    return modest(integral)


def modest(reference, *attrs, within=POSITIVE, ulps=8):
    return unary(reference, *attrs, within=within, ulps=ulps, extremes=False)


def incomplete(reference):
    return binary(reference, within=POSITIVE, only_within=POSITIVE, ulps=1024)


def nextafter(x, y):
    """Samples of either precision reach this as float64; those that float32 holds exactly were float32."""
    narrow = np.array_equal(x.astype(np.float32), x, equal_nan=True)
    return np.nextafter(x.astype(np.float32), y.astype(np.float32)).astype(float) if narrow else np.nextafter(x, y)


RECORDS = {
    "lgamma": modest(lgamma, within=(3, 9)),
    "polygamma": modest(trigamma, 1),
    "gammainc": incomplete(gammainc),
    "gammaincc": incomplete(lambda shape, x: 1 - gammainc(shape, x)),
    "erfinv": modest(erfinv, within=(0.2, 0.9), ulps=16),
    "i0": bessel(0, False),
    "i0e": bessel(0, True),
    "i1": bessel(1, False),
    "i1e": bessel(1, True),
    "copysign": binary(np.copysign),
    "nextafter": replace(binary(nextafter), extremes=False),
    "exponent": unary(lambda x: np.frexp(x)[1].astype(float)),
}
