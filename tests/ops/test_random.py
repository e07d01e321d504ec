"""The distributions of the random ops."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ops.harness import FLOATS, numbers, tensor, threads
from sampan import _C
from sampan._C import ops

N = 40_000
erfc = np.vectorize(math.erfc)


@pytest.fixture(autouse=True)
def seeded():
    state = _C.save_random_state()
    _C.seed(7)
    yield
    _C.load_random_state(state)


def normal_between(low, high):
    return lambda x: (erfc(low / 2**0.5) - erfc(x / 2**0.5)) / (erfc(low / 2**0.5) - erfc(high / 2**0.5))


def assert_frequencies(draws, probabilities):
    """Each count must be within four standard deviations."""
    p = np.array(probabilities)
    counts = np.bincount(draws.astype(int).ravel(), minlength=p.size)
    assert (abs(counts - draws.size * p) <= 4 * np.sqrt(draws.size * p * (1 - p))).all(), counts


# The op, its attributes and its cumulative distribution.
CONTINUOUS = {
    "uniform": (ops.uniform, (-2, 6), lambda x: (x + 2) / 8),
    "gaussian": (ops.gaussian, (1, 3), lambda x: normal_between(-np.inf, np.inf)((x - 1) / 3)),
    "truncated": (ops.truncated_gaussian, (1, 2, -1, 5), lambda x: normal_between(-1, 2)((x - 1) / 2)),
    "truncated to a tail": (ops.truncated_gaussian, (0, 1, 4, 6), normal_between(4, 6)),
}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("draw", "attrs", "cumulative"), CONTINUOUS.values(), ids=CONTINUOUS)
def test_continuous_distribution(draw, attrs, cumulative, dtype):
    ranks = cumulative(numbers(draw([N], dtype, *attrs, 0)))
    assert 0 <= ranks.min() <= ranks.max() <= 1
    # Kolmogorov and Smirnov's bound, which chance exceeds once in a thousand.
    assert abs(np.sort(ranks) - np.linspace(0, 1, N)).max() < 1.95 / N**0.5
    assert abs(np.corrcoef(ranks[1:], ranks[:-1])[0, 1]) < 4 / N**0.5


@pytest.mark.parametrize(("draw", "attrs", "_"), CONTINUOUS.values(), ids=CONTINUOUS)
def test_own_seed_repeats_and_leaves_the_global_stream_alone(draw, attrs, _):
    state = _C.save_random_state()
    first, again, other = (numbers(draw([9], "float32", *attrs, seed)) for seed in (5, 5, 6))
    assert_array_equal(first, again)
    assert (first != other).all()
    assert _C.save_random_state() == state


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_randint(dtype):
    assert_frequencies(numbers(ops.randint([N], dtype, -2, 3)) + 2, [0.2] * 5)
    info = np.iinfo(dtype)
    assert_frequencies(numbers(ops.randint([N], dtype, info.min, info.max)) < 0, [0.5, 0.5])


def test_randperm():
    assert_array_equal(np.sort(numbers(ops.randperm(1000, "int32"))), np.arange(1000))
    orders = np.array([numbers(ops.randperm(3, "float32")) for _ in range(3000)])
    assert_frequencies(np.unique(orders, axis=0, return_inverse=True)[1], [1 / 6] * 6)


@pytest.mark.parametrize("dtype", FLOATS)
def test_bernoulli(dtype):
    draws = numbers(ops.bernoulli(tensor([[0.125, 0.75]] * N, dtype)))
    assert_frequencies(draws[:, 0], [0.875, 0.125])
    assert_frequencies(draws[:, 1], [0.25, 0.75])


def test_multinomial():
    assert_frequencies(numbers(ops.multinomial(tensor([1.0, 0, 3, 4]), N, True)), [1 / 8, 0, 3 / 8, 4 / 8])
    first, second = numbers(ops.multinomial(tensor([[1.0, 1, 2]] * N), 2, False)).T
    assert (first != second).all()
    assert_frequencies(first, [1 / 4, 1 / 4, 1 / 2])
    assert_frequencies(second, [1 / 3, 1 / 3, 1 / 3])


@pytest.mark.usefixtures("simd_target")
@pytest.mark.parametrize("p", [0, 0.01, 0.5, 0.9, 1])
def test_dropout_mask(p):
    first, second = (numbers(ops.dropout_mask([N], "float32", p, 2)) / 2 for _ in range(2))
    assert_frequencies(first, [p, 1 - p])
    for other in (second, *(np.roll(first, shift) for shift in (1, 32, 128))):
        assert_allclose(np.mean(first * other), (1 - p) ** 2, atol=4 / N**0.5)


@pytest.mark.parametrize("dtype", FLOATS)
def test_dropout_mask_depends_only_on_the_seed_and_the_position(simd_target, dtype):
    def mask(n, dtype, count):
        _C.seed(3)
        with threads(count):
            return numbers(ops.dropout_mask([n], dtype, 0.3, 2))

    masks = [mask(n, dtype, count) for n in (1, 127, 129, 100_003) for count in (1, 3)]
    _C.set_simd_target("baseline")
    expected = mask(100_003, "float32", 1)
    for drawn in masks:
        assert_array_equal(drawn, expected[: drawn.size])
