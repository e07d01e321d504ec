"""Long sums, and conversions between dtypes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ops.harness import DTYPES, HALVES, INTS, IS_SIMULATED, ON_GPU, Array, assert_close, numbers, tensor
from sampan._C import copy_in, ops

pytestmark = pytest.mark.usefixtures("simd_target")

TENTH = float(np.float32(0.1))


@pytest.mark.parametrize(("shape", "axes"), [([5_000_001], [0]), ([1_000_003, 3], [0]), ([1001, 2, 1003], [0, 2])])
def test_long_sums_keep_their_small_terms(shape, axes):
    x = ops.full(shape, TENTH, "float32")
    count = np.prod([shape[axis] for axis in axes])
    assert_allclose(numbers(ops.sum(x, axes, False)), count * TENTH, rtol=2e-6)
    assert_allclose(numbers(ops.mean(x, axes, False)), TENTH, rtol=2e-6)
    assert_allclose(numbers(ops.squared_l2_norm(x)), np.prod(shape) * TENTH**2, rtol=2e-6)


def test_long_rows_keep_their_small_terms():
    n = 1_000_003
    x = ops.full([n], TENTH, "float32")
    assert_allclose(numbers(ops.cumsum(x, 0))[-1], n * TENTH, rtol=2e-7)
    assert_allclose(numbers(ops.softmax(x, 0)), 1 / n, rtol=2e-7)
    assert_allclose(numbers(ops.softmax_cross_entropy(x, tensor(7), -100)), np.log(n), rtol=2e-7)


def test_softmax_is_accurate_down_to_subnormal_weights():
    # These are too small to move the total from 1, so each result is the weight itself.
    scores = np.append(np.linspace(-18, -140, 5000), [-1e30, -np.inf])
    rows = np.full((len(scores), 70), -np.inf, "float32")
    rows[:, 0], rows[:, 1], rows[:, -1] = 0, scores, scores
    weights, x, count = np.exp(rows.astype("float64")), copy_in(rows), len(rows)
    rtol = 3e-7 if ON_GPU and not IS_SIMULATED else 1.5e-7  # NVIDIA's exp may be out by 2 in the last place.
    assert_allclose(numbers(ops.softmax(x, 1)), np.maximum(weights, np.exp(-64)), rtol=rtol)
    # Away from the label, this gradient is the softmax without its floor.
    slopes = ops.softmax_cross_entropy_grad(ops.full([count], 1, "float32"), x, ops.full([count], 0, "int64"), -100)
    assert_allclose(numbers(slopes)[:, 1:], weights[:, 1:], rtol=rtol, atol=1e-38 * rtol)


@pytest.mark.parametrize("dtype", HALVES)
def test_halves_add_up_in_float32(dtype):
    x = ops.full([8192], 1, dtype)
    totals = [
        ops.sum(x, [], False),
        ops.cumsum(x, 0)[-1],
        ops.matmul(x, x, False, False),
        ops.index_put(ops.full([1], 0, dtype), x, [ops.full([8192], 0, "int64")], 0, "add"),
    ]
    assert [numbers(total).item() for total in totals] == [8192] * 4
    assert numbers(ops.mean(ops.full([8192], 1024, dtype), [], False)) == 1024


@pytest.mark.parametrize("dtype", INTS[:-1])
def test_mean_of_integers_whose_sum_overflows(dtype):
    highest = np.iinfo(dtype).max
    assert numbers(ops.mean(ops.full([100], highest, dtype), [], False)) == highest


def every_half(dtype):
    bits = np.arange(2**16).astype(np.uint16)
    return copy_in(bits.view(np.float16) if dtype == "float16" else bits)


@pytest.mark.parametrize("wide", ["float32", "float64"])
@pytest.mark.parametrize("dtype", HALVES)
def test_every_half_converts_exactly_both_ways(dtype, wide):
    x = every_half(dtype)
    widened = ops.cast(x, wide)
    assert_close(Array.read(widened), Array(numbers(x), wide), 0, elementwise=True)
    assert_close(Array.read(ops.cast(widened, dtype)), Array.read(x), 0, elementwise=True)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("dtype", HALVES)
def test_halves_round_to_nearest_and_ties_to_even(dtype, sign):
    positive = numbers(every_half(dtype))[: 2**15]
    steps = positive[~np.isnan(positive)]
    below, above = steps[:-1], steps[1:]
    gaps = np.diff(below)
    ties = (below + np.append(gaps, gaps[-1]) / 2).astype(np.float32)
    even = np.where(np.arange(ties.size) % 2 == 0, below, above)
    for x, expected in [(ties, even), (np.nextafter(ties, 0), below), (np.nextafter(ties, np.inf), above)]:
        assert_close(Array.read(ops.cast(tensor(sign * x), dtype)), Array(sign * expected, dtype), 0, elementwise=True)


@pytest.mark.parametrize("dtype", HALVES)
def test_no_nan_rounds_to_a_number(dtype):
    nans = np.array([0x7F800001, 0x7FFFFFFF, 0xFF800001, 0xFFFFFFFF], np.uint32).view(np.float32)
    assert np.isnan(numbers(ops.cast(copy_in(nans), dtype))).all()


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_a_float_out_of_range_casts_to_the_lowest_integer(dtype):
    x = tensor([np.nan, np.inf, -np.inf, 1e30, -1e30, -float(np.iinfo(dtype).min)] * 7, "float32")
    assert_array_equal(numbers(ops.cast(x, dtype)), np.iinfo(dtype).min)


@pytest.mark.parametrize("dtype", DTYPES[6:])
def test_only_zero_casts_to_false(dtype):
    assert numbers(ops.cast(tensor([0, -0.0, 0.25, np.nan], dtype), "bool")).tolist() == [False, False, True, True]


@pytest.mark.parametrize("dtype", ["uint8", "int16", "int64"])
def test_a_view_as_a_dtype_of_another_size(dtype):
    values = np.arange(24, dtype=np.float32).reshape(3, 8)
    x = tensor(values)
    view = ops.view_dtype(x[1:, 2:6], dtype)
    assert view._shares_storage(x)
    assert_array_equal(numbers(view), values[1:, 2:6].view(dtype))
    with pytest.raises(ValueError, match=r"view_dtype: .* does not lie in memory as whole elements"):
        ops.view_dtype(x[:, ::2], dtype)


def test_the_average_of_a_large_window():
    x = ops.full([1, 2, 1024, 1024], 0.1, "float32")
    result = ops.avg_pool(x, [1024, 1024], [1, 1], [0] * 4, False, False, True)
    assert_allclose(result.numpy(), 0.1, rtol=1e-4)
