import math

import numpy as np

from ops.record import Bad, Draw, Given, Record, seldom

EPSILON = 1e-2


def average(x, axes):
    return x.sum(axes, keepdims=True) / math.prod(x.shape[axis] for axis in axes)


def standardised(x, axes, epsilon, centre=True):
    """Return the result, and one over the spread."""
    centred = x - average(x, axes) if centre else x
    inverse = 1 / np.sqrt(average(centred**2, axes) + epsilon)
    return centred * inverse, inverse


def standardised_grad(upstream, y, inverse, axes, centre=True):
    return (upstream - (average(upstream, axes) if centre else 0) - y * average(upstream * y, axes)) * inverse


def others(x, axis):
    return tuple(i for i in range(x.ndim) if i != axis % x.ndim)


def along(vector, x, axis):
    return np.expand_dims(vector, others(x, axis))


def affine(y, weight, bias, axis):
    return y * (1 if weight is None else along(weight, y, axis)) + (0 if bias is None else along(bias, y, axis))


def affine_grads(upstream, y, axis):
    return (upstream * y).sum(others(y, axis)), upstream.sum(others(y, axis))


def batch_moments(x):
    mean = average(x, others(x, 1))
    return mean.ravel(), average((x - mean) ** 2, others(x, 1)).ravel()


def batch_norm(x, mean, variance, weight, bias, epsilon, own_moments):
    return affine((x - along(mean, x, 1)) / np.sqrt(along(variance, x, 1) + epsilon), weight, bias, 1)


def batch_norm_grad(upstream, x, mean, variance, weight, epsilon, own_moments):
    y, inverse = batch_norm(x, mean, variance, None, None, epsilon, False), along((variance + epsilon) ** -0.5, x, 1)
    inner = affine(upstream, weight, None, 1)
    x_grad = standardised_grad(inner, y, inverse, others(x, 1)) if own_moments else inner * inverse
    return x_grad, *affine_grads(upstream, y, 1)


def in_groups(x, groups):
    return x.reshape(len(x), groups, math.prod(x.shape[1:]) // groups)


def group_norm(x, weight, bias, groups, epsilon):
    return affine(standardised(in_groups(x, groups), (2,), epsilon)[0].reshape(x.shape), weight, bias, 1)


def group_norm_grad(upstream, x, weight, groups, epsilon):
    y, inverse = standardised(in_groups(x, groups), (2,), epsilon)
    x_grad = standardised_grad(in_groups(affine(upstream, weight, None, 1), groups), y, inverse, (2,))
    return x_grad.reshape(x.shape), *affine_grads(upstream, y.reshape(x.shape), 1)


def layer_norm(x, weight, bias, epsilon, centre):
    return affine(standardised(x, (-1,), epsilon, centre)[0], weight, bias, -1)


def layer_norm_grad(upstream, x, weight, epsilon, centre):
    y, inverse = standardised(x, (-1,), epsilon, centre)
    x_grad = standardised_grad(affine(upstream, weight, None, -1), y, inverse, (-1,), centre)
    return x_grad, *affine_grads(upstream, y, -1)


def record(reference, sample, small, sized, bad, **options):
    """`small` and `sized(n)` list arguments of `sample`."""
    samples = [sample(*case) for case in small]
    return Record(reference, samples, bad, lambda n: [sample(*case) for case in sized(n)], ulps=32, **options)


def parameters(count, given):
    """A weight and a bias, each only if its initial is among those `given`."""
    return [Draw(count) if initial in given else None for initial in "wb"]


def batch(shape, given):
    # With own_moments the result is the same, and the gradient is batch_norm_grad's, whose record covers it.
    statistics = Draw(shape[1]), Draw(shape[1], within=(0.5, 2))
    return Draw(*shape), *statistics, *parameters(shape[1], given), EPSILON, False


def batch_grad(shape, given, own_moments):
    x, mean, variance, weight, *_ = batch(shape, given)
    if own_moments:
        values = np.random.default_rng(1).uniform(-2, 3, shape)
        x, mean, variance = map(Given, (values, *batch_moments(values)))
    return Draw(*shape), x, mean, variance, weight, EPSILON, own_moments


def group(shape, given, groups):
    return Draw(*shape), *parameters(shape[1], given), groups, EPSILON


def row(shape, given, centre):
    return Draw(*shape), *parameters(shape[-1], given), EPSILON, centre


def with_upstream(sample):
    def gradient_sample(shape, *options):
        x, weight, _, *rest = sample(shape, *options)
        return Draw(*shape), x, weight, *rest

    return gradient_sample


def batches(n):
    return [((2, n, 3), "wb"), *seldom(n, ((5, n), "w"), ((2, 3, n + 1), "wb"))]


def groups(n):
    return [((2, n, 5), "wb", 1), *seldom(n, ((2, n, 2, 3), "w", n), ((1, 4, n + 2), "b", 2), ((n, 6), "wb", 1))]


def rows(n):
    return [((3, n + 3), "wb", True), *seldom(n, ((2, n + 3), "w", False), ((n, 5), "wb", True))]


def both_ways(cases):
    return [(*case, own_moments) for case in cases for own_moments in (True, False)]


BATCHES = [((2, 3, 4, 2), "wb"), ((6, 2), ""), ((3, 2, 5), "w"), ((2, 2, 1, 3, 2), "b"), ((2, 0, 3), "wb")]
EMPTY_BATCH = (0, 2, 3), "wb"
GROUPS = [
    ((2, 6, 2, 3), "wb", 3), ((3, 8), "", 2), ((2, 3, 5), "w", 3), ((1, 4, 2, 1, 3), "b", 1), ((0, 4, 3), "wb", 2),
    ((2, 4, 0), "wb", 2),
]  # fmt: skip
ROWS = [
    ((2, 3, 5), "wb", True), ((6,), "", True), ((3, 4), "b", True), ((3, 4), "w", False), ((0, 3), "wb", True),
    ((3, 0), "wb", False),
]  # fmt: skip
X, SHORT, RIGHT = Draw(2, 4, 4), Draw(3), Draw(4)
MISFIT = "needs parameters of shape [4], not [3]"

RECORDS = {
    "batch_moments": record(
        batch_moments,
        lambda shape, _: (Draw(*shape),),
        [*BATCHES, EMPTY_BATCH],
        batches,
        [Bad((Draw(3),), "has no axis 1")],
        # The mean of a channel with an infinity may be NaN, as its variance is.
        extremes=False,
    ),
    "batch_norm": record(
        batch_norm,
        batch,
        [*BATCHES, EMPTY_BATCH],
        batches,
        [
            Bad((X, SHORT, RIGHT, None, None, EPSILON, False), MISFIT),
            Bad((X, RIGHT, RIGHT, None, SHORT, EPSILON, False), MISFIT),
            Bad((X, RIGHT, np.ones(4), None, None, EPSILON, False), "float64"),
        ],
    ),
    "batch_norm_grad": record(
        batch_norm_grad,
        batch_grad,
        [*both_ways(BATCHES), (*EMPTY_BATCH, False)],
        lambda n: both_ways(batches(n)),
        [Bad((Draw(2, 4), X, RIGHT, RIGHT, None, EPSILON, False), "[2, 4]")],
    ),
    "group_norm": record(
        group_norm,
        group,
        GROUPS,
        groups,
        [
            Bad((X, SHORT, None, 2, EPSILON), MISFIT),
            *(Bad((X, None, None, count, EPSILON), f"do not form {count} equal groups") for count in (3, 0)),
        ],
    ),
    "group_norm_grad": record(
        group_norm_grad, with_upstream(group), GROUPS, groups, [Bad((Draw(2, 4), X, None, 2, EPSILON), "[2, 4]")]
    ),
    "layer_norm": record(
        layer_norm,
        row,
        [*ROWS, ((2, 1), "wb", True)],
        rows,
        [Bad((X, SHORT, None, EPSILON, True), MISFIT), Bad((Draw(), None, None, EPSILON, True), "has no axis -1")],
    ),
    "layer_norm_grad": record(
        layer_norm_grad, with_upstream(row), ROWS, rows, [Bad((Draw(2, 4), X, None, EPSILON, True), "[2, 4]")]
    ),
}
