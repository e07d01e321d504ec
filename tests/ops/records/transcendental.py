import math

import numpy as np

from ops.record import binary, unary

POSITIVE = (0.2, 3)
UNIT = (-0.9, 0.9)


RECORDS = {
    "exp": unary(np.exp, ulps=1),
    "expm1": unary(np.expm1, ulps=4),
    "log": unary(np.log, within=POSITIVE, ulps=2),
    "log1p": unary(np.log1p, within=(-0.5, 3), ulps=3),
    "log2": unary(np.log2, within=POSITIVE, ulps=2),
    "log10": unary(np.log10, within=POSITIVE, ulps=2),
    "sqrt": unary(np.sqrt, within=POSITIVE),
    "rsqrt": unary(lambda x: 1 / np.sqrt(x), within=POSITIVE, ulps=1),
    "sin": unary(np.sin, ulps=3),
    "cos": unary(np.cos, ulps=3),
    "tan": unary(np.tan, within=UNIT, ulps=2),
    "asin": unary(np.arcsin, within=UNIT, ulps=2),
    "acos": unary(np.arccos, within=UNIT, ulps=2),
    "atan": unary(np.arctan, ulps=2),
    "sinh": unary(np.sinh, ulps=2),
    "cosh": unary(np.cosh, ulps=2),
    "tanh": unary(np.tanh, ulps=4),
    "asinh": unary(np.arcsinh, ulps=2),
    "acosh": unary(np.arccosh, within=(1.2, 4), ulps=2),
    "atanh": unary(np.arctanh, within=UNIT, ulps=2),
    "sigmoid": unary(lambda x: 1 / (1 + np.exp(-x)), ulps=3, underflows=True),
    "erf": unary(np.vectorize(math.erf, otypes=[float]), ulps=1),
    "atan2": binary(np.arctan2, ulps=2),
    "tanh_grad": binary(lambda upstream, y: upstream * (1 - y * y), ulps=2, only_within=(-0.8, 0.8)),
    "sigmoid_grad": binary(lambda upstream, y: upstream * y * (1 - y), ulps=2, only_within=(0, 1)),
}
