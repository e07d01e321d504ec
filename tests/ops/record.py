"""What the files in records/ are written in. The generic tests read the rest of an op from its declaration."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

# In a sample, the dtype under test.
DTYPE = object()


class Draw:
    """A tensor of random numbers, in the dtype under test. By default they have either sign and stay clear of 0."""

    def __init__(self, *shape, within=None, nonzero=False):
        self.shape, self.within, self.nonzero = shape, within, nonzero

    def __repr__(self):
        return f"Draw{self.shape}"

    def values(self, dtype, rng):
        def uniform(low=0.2, high=3):
            return rng.uniform(low, high, self.shape)

        x = uniform(*self.within) if self.within else uniform() * rng.choice([-1, 1], self.shape)
        if dtype == "bool":
            return uniform(-1, 1) > 0
        if "int" in dtype:
            return np.copysign(np.ceil(abs(x)), x).astype(np.int64)
        return x + 1j * uniform(0.2, 1) * rng.choice([-1, 1], self.shape) if "complex" in dtype else x


class Given(Draw):
    """A tensor of chosen numbers, in the dtype under test."""

    def __init__(self, numbers):
        self.numbers = np.array(numbers)
        super().__init__(*self.numbers.shape)

    def __repr__(self):
        return f"Given({self.numbers.tolist()})"

    def values(self, dtype, rng):
        return self.numbers


@dataclass
class Bad:
    """Arguments that must raise `error`, with `text` in its message."""

    sample: tuple
    text: str
    error: type = ValueError
    dtype: str | None = None


@dataclass
class Record:
    """How to test one op.

    A sample is the op's arguments. A tensor among them is a `Draw`, or an array if its dtype is fixed.

    Attributes:
        reference: The op in NumPy. Floats reach it in double precision. For an op without results, it returns the
            new values of the inputs that change.
        samples: Small ones, with 0-D and 0-size cases. Gradients are checked at them, so they avoid kinks.
        bad: What the op must refuse.
        sized: Gives samples with an axis of a given length, for a kernel with vectors, blocks or threads.
        ulps: The error allowed, in units of the last place: of each result for an elementwise op, and otherwise
            of the largest result, or 1.
        extremes: Whether the op is defined on NaN, infinities and the ends of each dtype's range.
        underflows: Whether a result below the smallest normal number may be 0.
        sums_by_thread: Whether each thread adds up a part of its own, so that the bits depend on their number.
        second_gradient: Whether the gradient has a gradient.
    """

    reference: Callable
    samples: Sequence[tuple]
    bad: Sequence[Bad] = ()
    sized: Callable[[int], Sequence[tuple]] | None = None
    ulps: float = 8
    extremes: bool = True
    underflows: bool = False
    sums_by_thread: bool = False
    second_gradient: bool = True


def unary(reference, *attrs, within=None, ulps=0, **options):
    """The record of an elementwise op of one tensor, which has a gradient `within` a range."""

    def sample(*shape):
        return Draw(*shape, within=within), *attrs

    samples = [sample(2, 3, 4), sample(), sample(3, 0)]
    return Record(reference, samples, sized=lambda n: [sample(n)], ulps=ulps, **options)


def binary(reference, *, within=None, only_within=None, divides=False, bad=(), ulps=0):
    """The record of an elementwise op of two tensors, which has a gradient if the first is `within` a range.

    `only_within` is for an op that is meant for no second operand outside that range.
    """

    def sample(x, y):
        return Draw(*x, within=within), Draw(*y, within=only_within, nonzero=divides)

    shapes = [((3, 4), (3, 4)), ((2, 1, 4), (3, 1)), ((5,), ()), ((), (2, 3)), ((), ()), ((0, 3), (1, 3))]
    return Record(
        reference,
        [sample(x, y) for x, y in shapes],
        [Bad(sample((2, 3), (4,)), "shapes [2, 3] and [4] do not broadcast"), *bad],
        sized=lambda n: [sample((n,), (n,)), sample((2, 1), (2, n))],
        ulps=ulps,
        extremes=not only_within,
    )


def seldom(n, *samples):
    """Samples for `sized` that only a few lengths need, because the axis of length `n` is not the vectors'."""
    return samples if n in (1, 2, 7, 33, 67) or n > 70 else ()


def index(numbers, dtype="int64"):
    return np.array(numbers, dtype)
