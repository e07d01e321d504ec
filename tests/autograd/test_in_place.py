"""In-place writes and views give the gradient of the same program written without them."""

import random

import numpy as np
import pytest

import sampan
from sampan._C import ops


def random_view(rng, shape):
    """Return a function that takes a view, and that also works on a tensor of positions."""
    axis = rng.randrange(len(shape)) if shape else 0
    before = (slice(None),) * axis
    choices = [lambda x: x[None], lambda x: x[...]]
    if shape:
        at, step = rng.randrange(shape[axis]), rng.choice([1, 2, -1, -2])
        order = rng.sample(range(len(shape)), len(shape))
        choices += [
            lambda x: x[(*before, at)],
            lambda x: x[(*before, slice(at, None, step))],
            lambda x: x[(*before, slice(at, None, step))],
            lambda x: x.transpose(order),
            lambda x: x.unbind(axis)[at],
        ]
    return rng.choice(choices if len(shape) < 4 else choices[1:])


# Each as it is written in place, and as a function.
WRITES = [
    (lambda x, y: x.add_(y), lambda x, y: x + y),
    (lambda x, y: x.multiply_(y), lambda x, y: x * y),
    (lambda x, y: x.tanh_(), lambda x, y: x.tanh()),
    (lambda x, y: x.fill_(0.5), lambda x, y: x * 0 + 0.5),
    (lambda x, y: x.__setitem__(..., y), lambda x, y: x * 0 + y),
    (lambda x, y: x.__setitem__(x > 0, y.sum()), lambda x, y: sampan.where(x > 0, y.sum(), x)),
    (lambda x, y: x.masked_fill_(x < 0, y), lambda x, y: sampan.where(x < 0, y, x)),
]


def run_both(seed):
    """Run a random program on views, and again on one vector that is replaced at each write."""
    rng = random.Random(seed)
    values = np.random.default_rng(seed).standard_normal((2, 2, 3, 4))
    a, b = (sampan.to_tensor(array, stop_gradient=False) for array in values)
    base = rng.choice([lambda: a * 1, lambda: a.detach() * 1, lambda: (a.flatten() * 1).reshape(a.shape)])()
    vector = (a.detach() if base.stop_gradient else a).flatten()
    views = [(base, sampan.arange(24).reshape(a.shape))]
    actual = expected = (a * b).sum()
    for _ in range(14):
        view, positions = rng.choice(views)
        action = rng.choice(["view", "view", "write", "write", "read"])
        if action == "view":
            take = random_view(rng, view.shape)
            views.append((take(view), take(positions)))
        elif action == "write":
            in_place, functional = rng.choice(WRITES)
            other, other_positions = rng.choice([pair for pair in views if pair[0].shape == view.shape])
            outside = b.take(positions)
            operands = rng.choice([(other, vector.take(other_positions)), (outside, outside)])
            in_place(view, operands[0])
            result = functional(vector.take(positions), operands[1])
            vector = vector.index_put((positions.flatten(),), result.flatten())
        else:
            actual = actual + (view * 1 * b.take(positions)).sum()
            expected = expected + (vector.take(positions) * b.take(positions)).sum()
    for view, positions in views:
        actual, expected = actual + view.sin().sum(), expected + vector.take(positions).sin().sum()
    return actual, expected, [a, b]


def derivatives(loss, inputs):
    plain = sampan.grad(loss, inputs)
    first = sampan.grad(loss, inputs, create_graph=True)
    return [loss, *plain, *first, *sampan.grad([grad.sin() for grad in first], inputs)]


def test_random_programs_match_their_functional_form():
    for seed in range(250):
        actual, expected, inputs = run_both(seed)
        for ours, right in zip(derivatives(actual, inputs), derivatives(expected, inputs), strict=True):
            np.testing.assert_allclose(ours.numpy(), right.numpy(), 1e-8, 1e-8, err_msg=f"seed {seed}")


@pytest.fixture
def leaf():
    return sampan.to_tensor([1.0, 2.0], stop_gradient=False)


def test_a_write_through_a_view_of_a_leaf_is_in_the_history_of_that_view(leaf):
    column = leaf.reshape([2, 1])
    column[0] = 0
    column[1].scale_(3.0)
    column.backward()
    assert (leaf.tolist(), leaf.is_leaf, leaf.grad.tolist()) == ([0, 6], True, [0, 3])


def test_a_broadcast_view_follows_a_write_to_its_base(leaf):
    base = leaf * 1
    rows = ops.broadcast_to(base, [3, 2])
    base[0] = base[1] * 5
    rows.backward()
    assert leaf.grad.tolist() == [0, 18]


def test_a_change_of_shape_in_place_keeps_views_linked(leaf):
    base = leaf * 1
    last = base[1:]
    base.reshape_([2, 1])
    last.scale_(4.0)
    base.backward()
    assert (base.tolist(), leaf.grad.tolist()) == ([[1], [8]], [1, 4])


def test_a_leaf_is_written_only_unrecorded(leaf):
    for write in (lambda: leaf.scale_(2.0), leaf.zero_, lambda: leaf.reshape_([2, 1])):
        with pytest.raises(ValueError, match="leaf"):
            write()
    with sampan.no_grad():
        leaf.scale_(2.0)
    (leaf * leaf).backward()
    assert leaf.grad.tolist() == [4, 8]


@pytest.mark.parametrize(
    "write",
    [
        lambda x: x.scale_(2.0),
        lambda x: x[0].zero_(),
        lambda x: x.detach().add_(x.detach()),
        lambda x: x.__setitem__([0], 1.0),
        sampan.no_grad(lambda x: x.fill_(1)),
    ],
)
def test_a_write_to_a_saved_tensor_is_caught(leaf, write):
    x = leaf.exp()
    saves_input, saves_nothing = x.sin(), leaf + x.detach()
    write(x)
    saves_nothing.backward()
    with pytest.raises(RuntimeError, match=r"sin: .*modified by an inplace operation"):
        saves_input.backward()


def test_set_value_is_unseen_by_the_check(leaf):
    square = leaf * leaf
    leaf.set_value(np.array([5, 6], "float32"))
    square.backward()
    assert leaf.grad.tolist() == [10, 12]


def test_retained_gradients_follow_a_write_and_hooks_stay_before_it(leaf):
    x, seen = leaf * 1, []
    x.retain_grads()
    x.register_hook(lambda grad: seen.append(grad.tolist()))
    x.scale_(3.0).backward()
    assert (x.grad.tolist(), seen) == ([1, 1], [[3, 3]])
