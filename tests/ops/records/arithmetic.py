import numpy as np

from ops.record import Bad, Draw, Given, Record, binary, unary

BY_ZERO = [Bad((Given([7]), Given([0])), "integer division of 7 by zero", dtype="int32")]


def power(x, y):
    if x.dtype.kind not in "iu":
        return np.float_power(x, y)
    y = np.asarray(y, x.dtype)
    # A negative power is a fraction, which truncates to 0, unless the base is 1 or -1.
    return np.where(y < 0, (abs(x) == 1) * x ** (y % 2), x ** np.maximum(y, 0))


def power_of_constant(x, y):
    if x.dtype.kind in "biu" and isinstance(y, float):
        return np.float_power(x, y).astype(np.float32)
    if x.dtype.kind == "f" and abs(y) == 0.5:
        return np.sqrt(x) ** (2 * y)
    return power(x.astype(np.int64) if x.dtype == bool else x, y)


def pick(better):
    """Of equal zeros, NumPy's choice depends on the processor. This is `y`."""
    return lambda x, y: np.where(better(x, y) | (x != x), x, y)


def clip(x, low, high):
    return np.clip(x, low, high).astype(x.dtype)


def make_complex(x, y):
    return np.stack(np.broadcast_arrays(x, y), -1).view(np.complex128)[..., 0]


def gcd(x, y):
    return np.gcd(x.astype(np.int64), y.astype(np.int64)).astype(x.dtype)


def rounding(function):
    return unary(lambda x: function(x) if x.dtype.kind == "f" else x)


RECORDS = {
    "add": binary(np.add),
    "subtract": binary(np.subtract),
    "multiply": binary(np.multiply),
    "divide": binary(np.divide),
    "floor_divide": binary(np.floor_divide, divides=True, bad=BY_ZERO),
    "remainder": binary(np.remainder, divides=True, bad=BY_ZERO),
    "elementwise_pow": binary(power, within=(0.2, 3), ulps=2),
    "pow": Record(
        power_of_constant,
        [(Draw(2, 3, within=(0.5, 3)), y) for y in (0, 1, 2, 3, 5, 0.5, -0.5, -1.0, 1.75)]
        + [(Draw(), 3), (Draw(0), 2)],
    ),
    "maximum": binary(pick(np.greater)),
    "minimum": binary(pick(np.less)),
    "scale": unary(lambda x, factor, bias: (x * factor + bias).astype(x.dtype), 2, 3),
    "clip": unary(clip, 1, 2),
    "neg": unary(np.negative),
    "abs": unary(np.abs),
    "sign": unary(np.sign),
    "square": unary(np.square),
    "reciprocal": unary(np.reciprocal),
    "floor": rounding(np.floor),
    "ceil": rounding(np.ceil),
    "trunc": rounding(np.trunc),
    "round": rounding(np.rint),
    "conj": unary(np.conj),
    "real": unary(np.real),
    "imag": unary(np.imag),
    "make_complex": binary(make_complex),
    "gcd": binary(gcd),
}
