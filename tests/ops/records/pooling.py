import itertools
import math

import numpy as np

from ops.record import Bad, Draw, Given, Record, seldom


def spans(length, size, stride, before, after, ceil_mode):
    """Where the windows of one axis begin and end. As in Paddle, the padding before also bounds them after."""
    count = (math.ceil if ceil_mode else math.trunc)((length + before + after - size) / stride) + 1
    starts = [i * stride - before for i in range(count)]
    return [(start, min(start + size, length + before)) for start in starts]


def windows(size, kernel, strides, paddings, ceil_mode, adaptive):
    """Return the size of the result and, for each window, its elements' flat positions and its count with padding."""
    axes = [
        [(j * length // kernel[i], -(-(j + 1) * length // kernel[i])) for j in range(kernel[i])]
        if adaptive
        else spans(length, kernel[i], strides[i], *paddings[2 * i : 2 * i + 2], ceil_mode)
        for i, length in enumerate(size)
    ]
    positions = np.arange(math.prod(size)).reshape(size)
    found = [
        (positions[tuple(slice(max(a, 0), max(b, 0)) for a, b in box)].ravel(), math.prod(b - a for a, b in box))
        for box in itertools.product(*axes)
    ]
    return [len(axis) for axis in axes], found


def planes(x):
    return x.reshape(len(x) * x.shape[1], math.prod(x.shape[2:]))


def pool(x, geometry, reduce, empty):
    """Call `reduce(values, positions, count with padding)` on each window that holds any input."""
    size, found = windows(x.shape[2:], *geometry)
    y = np.full([*x.shape[:2], *size], empty)
    for i, (positions, padded) in enumerate(found):
        if positions.size:
            planes(y)[:, i] = reduce(planes(x)[:, positions], positions, padded)
    return y


def max_pool(x, *geometry):
    return pool(x, geometry, lambda values, *_: values.max(1), -np.inf)


def max_pool_indices(x, *geometry):
    return pool(x, geometry, lambda values, positions, _: positions[values.argmax(1)], np.int32(-1))


def max_pool_grad(upstream, x, y, *geometry):
    grad, indices = np.zeros(x.shape), planes(max_pool_indices(x, *geometry))
    rows, columns = np.nonzero(indices >= 0)
    np.add.at(planes(grad), (rows, indices[rows, columns]), planes(upstream)[rows, columns])
    return grad


def avg_pool(x, *options):
    *geometry, exclusive = options
    return pool(x, geometry, lambda values, at, padded: values.sum(1) / (at.size if exclusive else padded), 0.0)


def avg_pool_grad(upstream, size, *options):
    *geometry, exclusive = options
    grad = np.zeros([*upstream.shape[:2], *size])
    for i, (positions, padded) in enumerate(windows(size, *geometry)[1]):
        planes(grad)[:, positions] += planes(upstream)[:, i, None] / (positions.size if exclusive else padded)
    return grad


def fixed(shape, kernel, strides, paddings, ceil_mode=False):
    return shape, (kernel, strides, paddings, ceil_mode, False)


def adaptive(shape, size):
    return shape, (size, [], [], False, True)


SMALL = [
    fixed((2, 3, 5, 6), [3, 2], [2, 2], [1, 1, 0, 0]),
    fixed((2, 2, 9), [4], [3], [1, 2], True),
    fixed((1, 2, 3, 4, 5), [2, 3, 2], [1, 2, 3], [0, 1, 1, 1, 1, 0]),
    fixed((1, 2, 4, 4), [2, 2], [1, 1], [0, 0, 0, 0]),
    # A kernel that overhangs by less than a stride
    fixed((2, 2, 4, 1), [7, 2], [7, 2], [0, 0, 0, 0]),
    fixed((0, 2, 4), [2], [2], [0, 0]),
    fixed((2, 0, 4), [2], [2], [0, 0]),
    adaptive((2, 3, 5, 7), [3, 2]),
    adaptive((2, 3, 4, 3), [1, 1]),
    adaptive((1, 2, 3), [7]),
    adaptive((1, 2, 3, 2, 4), [2, 1, 3]),
    adaptive((1, 2, 3), [0]),
]
# The last row of windows holds no input, and so has no particular maximum.
HOLLOW = fixed((1, 2, 4, 3), [1, 1], [2, 2], [0, 0, 0, 0], True)


def sized(n):
    channels = fixed((1, n, 3, 2), [2, 3], [1, 2], [0, 0, 1, 1])
    return [channels, *seldom(n, fixed((n, 2, 3), [2], [1], [0, 0]), adaptive((2, n, 3), [1]))]


def pooled(shape, geometry):
    return Draw(*shape[:2], *windows(shape[2:], *geometry)[0])


def of_input(shape, geometry):
    return [(Draw(*shape), *geometry)]


def of_maxima(shape, geometry):
    # Quarters, which every dtype holds exactly, and of which a small sample has no two alike.
    x = (np.random.default_rng(0).permutation(math.prod(shape)).reshape(shape) % 251 - 125) / 4
    return [(pooled(shape, geometry), Given(x), Given(max_pool(x, *geometry)), *geometry)]


def of_means(shape, geometry):
    return [(Draw(*shape), *geometry, exclusive) for exclusive in (True, False)]


def of_gradient(shape, geometry):
    return [(pooled(shape, geometry), shape[2:], *geometry, exclusive) for exclusive in (True, False)]


def record(reference, samples_of, bad, small=(*SMALL, HOLLOW)):
    def samples(cases):
        return [sample for case in cases for sample in samples_of(*case)]

    return Record(reference, samples(small), bad, lambda n: samples(sized(n)))


def refusals(*more):
    line = Draw(1, 2, 4)
    return [
        Bad((Draw(2, 4), [2], [2], [0, 0], False, False, *more), "1 to 3 axes of space"),
        Bad((line, [0], [2], [0, 0], False, False, *more), "kernel's lengths"),
        Bad((line, [2], [0], [0, 0], False, False, *more), "strides"),
        Bad((line, [2], [2], [-1, 0], False, False, *more), "paddings"),
        Bad((line, [9], [1], [0, 0], False, False, *more), "does not fit"),
        Bad((line, [-1], [], [], False, True, *more), "result's lengths"),
    ]


HALVING = [2], [2], [0, 0], False, False

RECORDS = {
    "max_pool": record(max_pool, of_input, refusals(), SMALL),
    "max_pool_indices": record(max_pool_indices, of_input, refusals()),
    "max_pool_grad": record(
        max_pool_grad, of_maxima, [Bad((Draw(1, 2, 3), Draw(1, 2, 4), Draw(1, 2, 2), *HALVING), "[1, 2, 3]")]
    ),
    "avg_pool": record(avg_pool, of_means, refusals(True)),
    "avg_pool_grad": record(avg_pool_grad, of_gradient, [Bad((Draw(1, 2, 3), [4], *HALVING, True), "[1, 2, 3]")]),
}
