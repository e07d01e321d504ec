import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst

import sampan

SEEDED = settings(max_examples=150)
SHAPES = npst.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=4)
CUBE = np.arange(24, dtype="float32").reshape(2, 3, 4)


@st.composite
def advanced_keys(draw, shape):
    """Slices, new axes, arrays of positions and masks. Bare integers are left out, as NumPy counts them as arrays."""
    key, axis = [], 0
    masked = draw(st.booleans())
    while axis < len(shape):
        kind = draw(st.sampled_from(["slice", "new", "array", "array"]))
        if kind == "new":
            key.append(None)
        if kind == "array" and masked:
            mask = draw(npst.arrays(bool, shape[axis : axis + draw(st.integers(1, 2))]))
            return (*key, mask)
        if kind == "array" and shape[axis]:
            picked = draw(st.sampled_from([(1,), (2,), (3, 1), (3, 2)]))
            dtype = draw(st.sampled_from(["int32", "int64"]))
            key.append(draw(npst.arrays(dtype, picked, elements=st.integers(-shape[axis], shape[axis] - 1))))
        else:
            key.append(draw(st.slices(shape[axis])))
        axis += 1
    return tuple(key)


CASES = SHAPES.flatmap(
    lambda shape: st.tuples(st.just(shape), npst.basic_indices(shape, allow_newaxis=True) | advanced_keys(shape))
)


def numbered(shape, start=0):
    return np.arange(start, start + np.prod(shape, dtype=int), dtype="float64").reshape(shape)


@SEEDED
@given(CASES)
def test_reading_and_its_gradient_match_numpy(case):
    shape, key = case
    array = numbered(shape)
    x = sampan.to_tensor(array, stop_gradient=False)
    picked = x[key]
    np.testing.assert_array_equal(picked.numpy(), array[key], strict=True)

    weights, expected = numbered(picked.shape, 1), np.zeros(array.size)
    picked.backward(sampan.to_tensor(weights))
    np.add.at(expected, array[key].astype(int), weights)
    np.testing.assert_array_equal(x.grad.numpy().ravel(), expected)


@SEEDED
@given(CASES, st.integers(0, 2))
def test_assigning_and_its_gradients_match_numpy(case, broadcast_axes):
    shape, key = case
    array = numbered(shape)
    positions = array[key].astype(int)
    new = numbered(positions.shape[broadcast_axes:], 1000)
    x, value = sampan.to_tensor(array, stop_gradient=False), sampan.to_tensor(new, stop_gradient=False)
    y = x * 1
    y[key] = value
    array[key] = new
    np.testing.assert_array_equal(y.numpy(), array, strict=True)

    weights = numbered(shape, 1)
    y.backward(sampan.to_tensor(weights))
    np.testing.assert_array_equal(x.grad.numpy(), np.where(array < 1000, weights, 0))
    sums = weights.ravel()[positions].sum(tuple(range(min(broadcast_axes, positions.ndim))))
    np.testing.assert_array_equal(value.grad.numpy(), sums)


def key_of(paddle, text):
    return eval(f"np.s_[{text}]", {"np": np, "t": paddle.to_tensor, "cube": paddle.to_tensor(CUBE)})


KEYS = [
    "0, :, [1, 2]",
    "t(0), :, [1, 2]",
    "0, ..., [1, 2]",
    "[0, 1], :, 1",
    "[0, 1], :, [1, 2]",
    ":, 0, [1, 2]",
    "t(0), :, t(1)",
    "t([1])",
    "[[0], [1]], [1, 2]",
    "(0, 1), (1, 2)",
    "range(2)",
    "[t(0), t(1)]",
    "np.int64(1), np.array(1)",
    "t(1) : t([2])",
    "..., ::-2",
    "0, 0, 10:-10:-1",
    "np.array([True, False])",
    ":, [True, False, True], [0, 1]",
    "cube > 20",
    "cube[:, :, 0] > 3, 0",
    "True",
]


@pytest.mark.parametrize("text", [*KEYS, "False", ":, True", "True, :, [0, 1]", "[]", "()", "0, 0, 3:1"])
def test_reading_matches_paddle(oracle, text):
    oracle.agrees(lambda paddle: paddle.to_tensor(CUBE)[key_of(paddle, text)])


@pytest.mark.parametrize("text", KEYS)
def test_assigning_matches_paddle(oracle, text):
    def program(paddle):
        x, key = paddle.to_tensor(CUBE), key_of(paddle, text)
        x[key] = -1 - x[key]
        return x

    oracle.agrees(program)


def test_basic_subscripts_give_views_and_others_copies():
    x = sampan.to_tensor(CUBE)
    x[1, ::-1][0, sampan.to_tensor(2)] = -1
    x[[0]][0] = -2
    assert x[1, 2, 2].item() == -1 and x[0].tolist() == CUBE[0].tolist()


@pytest.mark.parametrize(
    ("key", "value", "expected"),
    [
        (0, 1.9, [1, 1, 2, 3]),
        (0, sampan.to_tensor([[7.0]]), [7, 1, 2, 3]),
        ([0, 0], [5, 6], [6, 1, 2, 3]),
        (slice(2, None), np.array([8.0, 9.0]), [0, 1, 8, 9]),
        (1, 2**62 + 1, [0, 2**62 + 1, 2, 3]),
    ],
)
def test_values_are_converted(key, value, expected):
    x = sampan.to_tensor([0, 1, 2, 3])
    x[key] = value
    assert x.tolist() == expected


def test_a_value_may_overlap_its_target():
    x = sampan.to_tensor([0, 1, 2, 3])
    x[1:] = x[:-1]
    x[[3, 2, 1, 0]] = x
    assert x.tolist() == [2, 1, 0, 0]
    x[x] = 9
    assert x.tolist() == [9, 9, 9, 0]


@pytest.mark.parametrize(
    ("text", "error", "message"),
    [
        ("2", IndexError, "index 2 is out of range"),
        ("0, -4", IndexError, "index -4 is out of range"),
        ("[0, 2]", IndexError, "index 2 is out of range"),
        ("2**70", IndexError, "out of range"),
        ("0, 0, 0, 0", IndexError, "4 indices are too many"),
        ("[True]", IndexError, r"a mask of shape \[1\]"),
        ("[0, 1], [0, 1, 2]", ValueError, r"\[2\].*\[3\]"),
        ("..., ...", ValueError, "one ellipsis"),
        ("::0", ValueError, "step"),
        ("1.5:", ValueError, "bounds must be integers"),
        ("1.0", ValueError, "not float"),
        ("'a'", ValueError, "not str"),
        ("t([0.0])", ValueError, "not float32"),
        ("(None,) * 100", ValueError, "dimensions"),
    ],
)
def test_bad_subscripts_are_named_and_change_nothing(text, error, message):
    x, key = sampan.to_tensor(CUBE), key_of(sampan, text)
    with pytest.raises(error, match=f"getitem: .*{message}"):
        x[key]
    with pytest.raises(error, match=f"setitem: .*{message}"):
        x[key] = -1
    assert x.tolist() == CUBE.tolist()


def test_bad_assignments_are_refused():
    x = sampan.to_tensor(CUBE)
    for key in (0, [0, 1], x > 3):
        with pytest.raises(ValueError, match=r"setitem: a value of shape \[5\]"):
            x[key] = np.zeros(5)
    with pytest.raises(TypeError, match="cannot be deleted"):
        del x[0]
    x.stop_gradient = False
    with pytest.raises(ValueError, match="leaf"):
        x[0] = 1
