"""Matrix products at sizes that cross tiles and blocks. Small whole numbers make every result exact."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from ops.harness import numbers, tensor, threads
from sampan import _C
from sampan._C import ops

pytestmark = [pytest.mark.usefixtures("simd_target"), pytest.mark.parametrize("dtype", ["float32", "float64"])]

SMALL = list(itertools.product([1, 2, 3, 5, 6, 7, 13], [1, 2, 7, 8, 9, 17], [1, 3, 8, 15, 16, 17, 33]))
LARGE = [
    *((1, 1031, 517), (517, 1031, 1), (3, 4099, 5), (2, 300, 4111), (1543, 9, 21)),
    *((20, 200, 801), (129, 257, 131), (301, 530, 67), (150, 1, 150), (97, 1100, 290)),
]


def whole(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).integers(-4, 5, shape).astype(np.float64)


def check_product(x, y, dtype):
    expected = x @ y
    for flips in itertools.product([False, True], repeat=2):
        operands = [tensor(a.swapaxes(-1, -2) if flip else a, dtype) for a, flip in zip((x, y), flips, strict=True)]
        # The second product with one right operand packs it, and the third finds it packed.
        for _ in range(3):
            assert np.array_equal(numbers(ops.matmul(*operands, *flips)), expected), (x.shape, y.shape, flips)
    if y.ndim == 2:
        bias = whole(y.shape[1])
        operands = [tensor(a, dtype) for a in (x, y, bias)]
        for _ in range(3):
            assert np.array_equal(numbers(ops.linear(*operands)), expected + bias), (x.shape, y.shape)


def test_small_shapes(dtype):
    for m, k, n in SMALL:
        check_product(whole(m, k), whole(k, n, seed=1), dtype)


@pytest.mark.parametrize("count", [1, 3])
def test_large_shapes(dtype, count):
    with threads(count):
        for m, k, n in LARGE:
            check_product(whole(m, k), whole(k, n, seed=1), dtype)


@pytest.mark.parametrize("count", [1, 3])
def test_batches(dtype, count):
    batches = [((6,), (6,)), ((5,), ()), ((), (13,)), ((2, 1), (3,)), ((1,), (1, 1))]
    with threads(count):
        for left, right in batches:
            check_product(whole(*left, 37, 70), whole(*right, 70, 61), dtype)


def test_operands_with_any_strides(dtype):
    x, y = whole(3, 40, 150), whole(150, 140)
    a, b = tensor(x, dtype), tensor(y, dtype)
    for rows, inner, columns in [np.s_[::2, ::2, ::2], np.s_[::-1, ::-1, ::-1], np.s_[1:, 3:-2, 5:]]:
        for _ in range(3):
            product = ops.matmul(a[:, rows, inner], b[inner, columns], False, False)
            assert_array_equal(numbers(product), x[:, rows, inner] @ y[inner, columns])
    repeated = ops.matmul(ops.broadcast_to(a[0, :, :1], [40, 150]), ops.broadcast_to(b[0], [150, 140]), False, False)
    assert_array_equal(numbers(repeated), 150 * np.outer(x[0, :, 0], y[0]))


@pytest.mark.parametrize("m", [1, 7, 140])
def test_nan_stays_in_its_row_and_column(dtype, m):
    x, y = np.zeros((m, 70)), np.zeros((70, 77))
    x[-1, -1], y[0, -1] = np.nan, np.inf
    expected = np.zeros((m, 77))
    expected[-1], expected[:, -1] = np.nan, np.nan
    a, b = tensor(x, dtype), tensor(y, dtype)
    for _ in range(3):
        assert_array_equal(numbers(ops.matmul(a, b, False, False)), expected)


@pytest.mark.parametrize(("m", "k", "n"), [(1, 400, 800), (4, 128, 256), (5, 1100, 37), (20, 600, 90)])
@pytest.mark.parametrize("transposed", [False, True])
def test_packing_changes_no_bit(dtype, m, k, n, transposed):
    rng = np.random.default_rng(0)
    x, w = (tensor(rng.normal(size=shape), dtype) for shape in [(m, k), (n, k) if transposed else (k, n)])
    first, *later = (numbers(ops.matmul(x, w, False, transposed)) for _ in range(3))
    assert_array_equal(later, [first, first])


def ones(like):
    return ops.full(like.shape, 1, like.dtype)


def adam(w):
    powers = [ops.full([1], 0, w.dtype) for _ in range(2)]
    ops.adam_(w, ones(w), ones(w), ones(w), None, *powers, 1, 0, 0, 0, 0, 1, 0)


WRITES = {
    "in place": lambda w: ops.add_(w, ones(w)),
    "in place, overlapping": lambda w: ops.add_(w, w[0]),
    "copy_": lambda w: ops.copy_(w, ones(w)),
    "write": lambda w: _C.write(w, ones(w)),
    "new data": lambda w: w._set_data(ones(w)),
    "index_put_": lambda w: ops.index_put_(w, ones(w[0]), [tensor([3])], 0, "add"),
    "subscript": lambda w: w.__setitem__((5, 7), 9),
    "view": lambda w: ops.neg_(ops.transpose(w, [1, 0])[::2]),
    "detached": lambda w: ops.neg_(w.detach()),
    "sgd_": lambda w: ops.sgd_(w, ones(w), 1, 1, 0),
    "sgd_ on a view": lambda w: ops.sgd_(w[:, ::2], ones(w[:, ::2]), 1, 1, 0),
    "momentum_": lambda w: ops.momentum_(w, ones(w), ones(w), 1, 1, False, 1, 0),
    "as a velocity": lambda w: ops.momentum_(ones(w), ones(w), w, 1, 1, False, 1, 0),
    "adam_": adam,
    "shared out": lambda w: np.from_dlpack(_C.share_out(w)).fill(2),
}


def check_write(w, write):
    x = whole(4, 96)
    a = tensor(x, w.dtype.name.lower())
    for _ in range(3):
        before = numbers(ops.linear(a, w, None))
    write()
    assert not np.array_equal(before, x @ numbers(w))
    for _ in range(3):
        assert_array_equal(numbers(ops.linear(a, w, None)), x @ numbers(w))


@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
def test_packed_weights_follow_a_write(dtype, write):
    w = tensor(whole(96, 80), dtype)
    check_write(w, lambda: write(w))


def test_packed_weights_follow_memory_that_was_shared_earlier(dtype):
    theirs = whole(96, 80).astype(dtype)
    check_write(_C.share_in(theirs), lambda: theirs.fill(2))
    w = tensor(whole(96, 80), dtype)
    lent = np.from_dlpack(_C.share_out(w))
    check_write(w, lambda: lent.fill(2))


def test_packed_weights_follow_a_gradient_that_accumulates(dtype):
    w = tensor(whole(96, 80), dtype)
    w.stop_gradient = False

    def accumulate():
        _C.backward([ops.square(w)], [ones(w)], False)

    accumulate()
    check_write(w.grad, accumulate)


def test_packed_weights_tell_views_of_one_tensor_apart(dtype):
    x, y = whole(4, 70), whole(90, 90)
    a, b = tensor(x, dtype), tensor(y, dtype)
    for offsets in (range(3), range(12)):
        for _, at, flip in itertools.product(range(3), offsets, [False, True]):
            block = y[at : at + 70, :70]
            product = ops.matmul(a, b[at : at + 70, :70], False, flip)
            assert_array_equal(numbers(product), x @ (block.T if flip else block))
