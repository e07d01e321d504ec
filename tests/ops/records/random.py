"""Draws that have only one outcome. test_random.py checks the distributions."""

import numpy as np

from ops.harness import Array
from ops.record import DTYPE, Bad, Draw, Given, Record

SHAPES = [[2, 3], [], [0, 2]]


def constant(value, *attrs, bad=()):
    return Record(
        lambda shape, dtype, *_: Array.of(np.full(shape, value), dtype),
        [(shape, DTYPE, *attrs) for shape in SHAPES],
        [Bad(([-2], DTYPE, *attrs), "negative length"), *bad],
    )


RECORDS = {
    "uniform": constant(2, 2, 2, 0),
    "gaussian": constant(3, 3, 0, 0),
    "truncated_gaussian": constant(1, 1, 0, -2, 2, 0, bad=[Bad(([2], DTYPE, 0, 1, 2, -2, 0), "[2, -2]")]),
    "randint": constant(
        -4, -4, -3, bad=[Bad(([2], DTYPE, 3, 3), "3 and 3"), Bad(([2], "int32", 0, 2**31 + 1), "does not fit in int32")]
    ),
    "randperm": Record(
        lambda n, dtype: Array.of(np.arange(n), dtype), [(1, DTYPE), (0, DTYPE)], [Bad((-1, DTYPE), "negative length")]
    ),
    "bernoulli": Record(
        lambda x: x,
        [(Given([[0, 1, 1], [1, 0, 0]]),), (Given(1),), (Draw(0),)],
        [Bad((Given([p]),), "must be in [0, 1]") for p in (-0.5, 1.5, np.nan)],
        extremes=False,
    ),
    "multinomial": Record(
        lambda x, count, replacement: np.repeat(x.argmax(-1, keepdims=True), count, -1),
        [
            (Given([[0, 0, 2], [5, 0, 0]]), 4, True),
            (Given([[0, 3]]), 1, False),
            (Given([3]), 2, True),
            (Draw(0, 3), 2, False),
        ],
        [
            Bad((Given([1, 1]), 3, False), "cannot draw 3 of 2 categories without"),
            Bad((Given([1, 0]), 2, False), "only 1 weights are above 0"),
            Bad((Given([1, -1]), 1, True), "a weight is -1"),
            Bad((Given(1), 1, True), "1 or 2 dimensions"),
        ],
        extremes=False,
    ),
    "poisson": Record(
        lambda x: x,
        [(Given([[0, 0]]),), (Given(0),), (Draw(0),)],
        [Bad((Given([rate]),), "must be in [0, 2**62]") for rate in (-1, np.inf, np.nan)],
        extremes=False,
    ),
    "standard_gamma": Record(
        lambda x: x,
        [(Given([[0, 0]]),), (Given(0),), (Draw(0),)],
        [Bad((Given([shape]),), "must be finite and at least 0") for shape in (-1, np.inf, np.nan)],
        extremes=False,
    ),
    "binomial": Record(
        lambda count, p: (count * p).astype(np.int64),
        [(Given([[5, 70, 0]]), Given([[0, 1, 0.5]])), (Given(3), Given(1)), (Draw(0), Draw(0))],
        [
            Bad((Given([-1]), Given([1])), "a count is -1"),
            Bad((Given([1]), Given([2])), "a probability is 2"),
            Bad((Given([1, 1]), Given([1])), "must be equal"),
        ],
        extremes=False,
    ),
    "dropout_mask": constant(1.5, 0, 1.5, bad=[Bad(([2], DTYPE, p, 1), "must be in [0, 1]") for p in (-1, 2, np.nan)]),
}
