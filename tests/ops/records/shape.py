import math

import numpy as np

from ops.harness import DTYPES, Array
from ops.record import DTYPE, Bad, Draw, Record

X = Draw(2, 3, 4)
NO_AXIS = "axis 3 is out of range for 3 dimensions"
LOWEST, HIGHEST = -(2**63), 2**63 - 1


def moves(reference, samples, *bad, sized=None):
    """An op that only moves elements, and so is exact."""
    return Record(reference, samples, bad, sized, ulps=0)


def cast(x, dtype):
    real = dtype != "bool" and "complex" not in dtype
    return Array.of(x.real if real else x, dtype)


def as_strided(x, shape, strides, offset):
    return x.ravel()[offset + np.tensordot(np.array(strides, int), np.indices(shape), 1)]


def split(x, sections, axis):
    lengths = [x.shape[axis] - sum(sections) - 1 if length == -1 else length for length in sections]
    return np.split(x, np.cumsum(lengths)[:-1], axis)


def squeeze(x, axes):
    return np.squeeze(x, tuple(axis for axis in axes if x.shape[axis] == 1) if axes and x.ndim else None)


def unsqueeze(x, axes):
    for axis in axes:
        x = np.expand_dims(x, axis)
    return x


def flatten(x, first, last):
    shape = x.shape or (1,)
    first, end = first % len(shape), last % len(shape) + 1
    return x.reshape(*shape[:first], math.prod(shape[first:end]), *shape[end:])


RECORDS = {
    "assign": moves(np.copy, [(X,), (Draw(),), (Draw(0, 2),)], sized=lambda n: [(Draw(n),)]),
    "transfer": moves(
        lambda x, device: np.copy(x),
        [(X, -1), (Draw(), -1), (Draw(0, 2), -1)],
        Bad((X, 99), "there is no device 'gpu:99'"),
        sized=lambda n: [(Draw(n), -1)],
    ),
    "cast": Record(
        cast,
        [
            *((Draw(2, 3, within=(0.2, 100)), dtype) for dtype in DTYPES),
            (X, "int32"),
            (Draw(), DTYPE),
            (Draw(0), "bool"),
        ],
        sized=lambda n: [(Draw(n), dtype) for dtype in ("float16", "bfloat16", "float64")],
        ulps=0,
        extremes=False,
    ),
    "copy_": moves(
        lambda target, source: np.broadcast_to(source, target.shape).astype(target.dtype),
        [(X, X), (X, Draw(3, 1)), (X, np.arange(4)), (Draw(), Draw()), (Draw(0, 2), Draw(2))],
        Bad((Draw(3), Draw(2, 3)), "does not fit a target of shape [3]"),
        sized=lambda n: [(Draw(3, n), Draw(n)), (Draw(n, 3), Draw(n, 1))],
    ),
    "reshape": moves(
        np.reshape,
        [(X, [4, -1]), (X, [2, 1, 3, 2, 2]), (X, [6, 4]), (Draw(), [1, 1]), (Draw(1), []), (Draw(0, 3), [3, -1, 2])],
        Bad((X, [5, -1]), "the 24 elements of shape [2, 3, 4] do not fill shape [5, -1]"),
        Bad((X, [-1, -1]), "one length of -1"),
        Bad((X, [2**62, 2**62, 24]), "does not fit in 64 bits"),
    ),
    "transpose": moves(
        np.transpose,
        [(X, [2, 0, 1]), (X, [0, -1, 1]), (Draw(), []), (Draw(0, 2), [1, 0])],
        *(Bad((X, order), "is not an order") for order in ([0, 1], [0, 1, 1])),
        sized=lambda n: [(Draw(n, 17), [1, 0]), (Draw(3, n), [1, 0])],
    ),
    "slice": moves(
        lambda x, axis, *bounds: x.swapaxes(0, axis)[slice(*bounds)].swapaxes(0, axis),
        [
            (X, -1, *bounds)
            for bounds in [(1, 3, 1), (-9, 9, 3), (-1, LOWEST, -2), (3, 1, 1), (0, HIGHEST, HIGHEST), (3, 0, LOWEST)]
        ],
        Bad((X, 0, 0, 1, 0), "must not be 0"),
        Bad((Draw(), 0, 0, 1, 1), "a 0-D tensor has no axis 0"),
    ),
    "select": moves(
        lambda x, axis, at: np.take(x, at, axis),
        [(X, 1, 2), (X, -1, -4), (Draw(3), 0, 1), (Draw(0, 2), 1, 1)],
        *(Bad((X, 1, at), f"index {at} is out of range", IndexError) for at in (3, -4)),
    ),
    "diagonal": moves(
        lambda x, offset, *axes: np.diagonal(x, np.clip(offset, -99, 99), *axes),
        [(X, 0, 0, 1), (X, 1, -1, 1), (X, -1, 2, 0), (X, LOWEST, 1, 2), (X, HIGHEST, 1, 2), (Draw(0, 2), 0, 0, 1)],
        Bad((X, 0, 1, -2), "two different axes"),
    ),
    "unbind": moves(
        lambda x, axis: list(np.moveaxis(x, axis, 0)),
        [(X, 1), (Draw(3), -1), (Draw(0, 2), 0), (Draw(0, 2), 1)],
        Bad((X, 3), NO_AXIS),
    ),
    "broadcast_to": moves(
        np.broadcast_to,
        [(Draw(3, 1), [2, 3, 4]), (Draw(), []), (Draw(), [2]), (Draw(1, 2), [0, 2])],
        Bad((X, [3, 4]), "does not broadcast"),
        Bad((Draw(1), [-1]), "negative length"),
    ),
    "as_strided": moves(
        as_strided,
        [(X, [2, 3], [7, 2], 1), (X, [3, 3], [1, 1], 0), (X, [2, 4], [0, -2], 9), (X, [], [], 23), (X, [0], [5], 99)],
        *(Bad((X, [2], [stride], offset), "reach outside") for stride, offset in [(24, 0), (-1, 0), (1, 23)]),
        Bad((X, [3], [HIGHEST], 0), "past 64 bits"),
        Bad((X, [2, 2], [1], 0), "differ in length"),
    ),
    # Between dtypes of different sizes it needs adjacent elements, so test_precision.py checks that.
    "view_dtype": moves(
        lambda x, dtype: Array.of(x.view(dtype) if x.dtype.kind == "i" else x, dtype),
        [(X, DTYPE), (Draw(), DTYPE), (Draw(0, 2), DTYPE), (np.array([[1, 2**30], [-(2**30), 0]], "int32"), "float32")],
        *(Bad((Draw(*shape), "float64"), "as whole elements of float64") for shape in [(2, 3), ()]),
    ),
    "concat": moves(
        np.concatenate,
        [([X, Draw(2, 1, 4), Draw(2, 0, 4)], 1), ([X, X], -1), ([Draw(3)], 0), ([Draw(0, 2), Draw(0, 1)], 1)],
        Bad(([], 0), "at least one"),
        Bad(([X, Draw(2, 3)], 0), "may differ only along axis 0"),
        Bad(([Draw(2), np.ones(2)], 0), "must be the same"),
        sized=lambda n: [([Draw(n, 2), Draw(n, 1)], 1)],
    ),
    "split": moves(
        split,
        [(X, [1, 2], 1), (X, [1, -1, 0], -1), (X, [2], 0), (Draw(0, 3), [2, 1], 1)],
        *(
            Bad((X, sections, 1), "do not add up")
            for sections in ([1, 1], [4, -1], [-1, -1], [], [HIGHEST, HIGHEST, 5])
        ),
        sized=lambda n: [(Draw(n, 3), [2, 1], 1)],
    ),
    "stack": moves(
        np.stack,
        [([X, X], 1), ([X, X, X], -1), ([Draw(), Draw()], 0), ([Draw(0)], 1)],
        Bad(([], 0), "at least one"),
        Bad(([Draw(2), Draw(3)], 0), "must be equal"),
    ),
    "squeeze": moves(
        squeeze,
        [(Draw(1, 3, 1), []), (Draw(1, 3, 1), [-1, 1]), (Draw(), [0]), (Draw(0, 1), [1])],
        Bad((X, [3]), NO_AXIS),
    ),
    "unsqueeze": moves(
        unsqueeze,
        [(X, [1]), (X, [-1, 0, 2]), (Draw(), [0, 0]), (Draw(0), [1])],
        Bad((X, [4]), "axis 4 is out of range"),
    ),
    "flatten": moves(
        flatten,
        [(X, 0, -1), (X, 1, 2), (X, 1, 1), (Draw(), 0, -1), (Draw(2, 0, 3), 0, 1)],
        Bad((X, 2, 1), "comes after the last"),
    ),
    "contiguous": moves(np.copy, [(X,), (Draw(),), (Draw(0, 2),)]),
}
