import itertools

import numpy as np

from ops.record import Bad, Draw, Record, seldom


def taps(windows, size, kernel, strides, paddings, dilations):
    """Yield each position in a kernel, the windows in which it meets the input, and where it does."""
    for tap in itertools.product(*map(range, kernel)):
        which, where = [], []
        for i, count in enumerate(windows):
            met = np.arange(count) * strides[i] + tap[i] * dilations[i] - paddings[2 * i]
            which.append(np.flatnonzero((met >= 0) & (met < size[i])))
            where.append(met[which[-1]])
        yield (..., *tap), (..., *np.ix_(*which)), (..., *np.ix_(*where))


def grouped(x, axis, groups):
    return x.reshape(*x.shape[:axis], groups, x.shape[axis] // groups, *x.shape[axis + 1 :])


def biased(y, bias):
    return y if bias is None else y + bias.reshape(-1, *[1] * (y.ndim - 2))


def windows_in(size, kernel, strides, paddings, dilations):
    return [
        int((length + sum(paddings[2 * i : 2 * i + 2]) - dilations[i] * (kernel[i] - 1) - 1) / strides[i]) + 1
        for i, length in enumerate(size)
    ]


def conv(x, weight, bias, strides, paddings, dilations, groups):
    geometry = x.shape[2:], weight.shape[2:], strides, paddings, dilations
    y = np.zeros([len(x), len(weight), *windows_in(*geometry)])
    for tap, which, where in taps(y.shape[2:], *geometry):
        grouped(y, 1, groups)[which] += np.einsum(
            "ngi...,goi->ngo...", grouped(x, 1, groups)[where], grouped(weight, 0, groups)[tap]
        )
    return biased(y, bias)


def conv_transpose(x, weight, bias, size, strides, paddings, dilations, groups):
    y = np.zeros([len(x), weight.shape[1] * groups, *size])
    for tap, which, where in taps(x.shape[2:], size, weight.shape[2:], strides, paddings, dilations):
        grouped(y, 1, groups)[where] += np.einsum(
            "ngo...,goi->ngi...", grouped(x, 1, groups)[which], grouped(weight, 0, groups)[tap]
        )
    return biased(y, bias)


def conv_weight_grad(upstream, x, kernel, strides, paddings, dilations, groups):
    grad = np.zeros([upstream.shape[1], x.shape[1] // groups, *kernel])
    for tap, which, where in taps(upstream.shape[2:], x.shape[2:], kernel, strides, paddings, dilations):
        products = np.einsum("ngo...,ngi...->goi...", grouped(upstream, 1, groups)[which], grouped(x, 1, groups)[where])
        grouped(grad, 0, groups)[tap] = products.sum(tuple(range(3, products.ndim)))
    return grad


def samples(shape, filters, kernel, strides=None, paddings=None, dilations=None, groups=1, bias=True):
    """One convolution, as a sample of each of the three ops."""
    batch, channels, *size = shape
    ones = [1] * len(size)
    geometry = strides or ones, paddings or [0] * (2 * len(size)), dilations or ones
    x, y = Draw(*shape), Draw(batch, filters, *windows_in(size, kernel, *geometry))
    weight = Draw(filters, channels // groups, *kernel)
    return (
        (x, weight, Draw(filters) if bias else None, *geometry, groups),
        (y, weight, Draw(channels) if bias else None, size, *geometry, groups),
        (y, x, kernel, *geometry, groups),
    )


SMALL = [
    samples((2, 3, 5, 4), 4, [3, 2], paddings=[1, 1, 0, 1]),
    samples((2, 4, 9), 6, [3], [2], [2, 1], [2], groups=2, bias=False),
    samples((1, 2, 4, 3, 5), 3, [2, 3, 2], [2, 1, 3], [0, 1, 1, 1, 2, 0], [1, 1, 2]),
    # Pointwise, with and without gaps
    samples((2, 5, 3, 3), 3, [1, 1]),
    samples((1, 3, 6, 5), 2, [1, 1], [2, 3], [0, 0, 2, 2]),
    # Depthwise, and with two filters for each channel
    samples((2, 3, 5, 6), 3, [3, 3], [1, 1], [1, 1, 1, 1], groups=3),
    samples((1, 5, 7, 6), 5, [3, 2], [2, 3], [2, 0, 0, 1], [2, 1], groups=5, bias=False),
    samples((1, 2, 3, 4, 3), 2, [2, 2, 3], [1, 2, 1], [1, 0, 0, 0, 1, 1], groups=2),
    samples((2, 3, 6), 6, [2], groups=3),
    # One window that is the whole input, and windows that hold only padding
    samples((3, 1, 3, 3), 1, [3, 3]),
    samples((1, 2, 1, 2), 2, [2, 2], paddings=[3, 3, 0, 4]),
    samples((0, 2, 4), 3, [2]),
    samples((2, 0, 4), 3, [2]),
    samples((2, 2, 4), 0, [2]),
    samples((1, 2, 0, 3), 2, [1, 2]),
    # A kernel that overhangs by less than a stride
    samples((2, 2, 2, 3), 3, [3, 5], [2, 3]),
    samples((2, 3, 2, 3), 3, [3, 5], [2, 3], groups=3),
]


def sized(n):
    return [
        samples((1, n, 3, 2), 2, [2, 2], paddings=[1, 0, 0, 1]),
        samples((2, 3, 4), n, [2], [2]),
        samples((1, n, 3, 3), n, [2, 3], [1, 2], [0, 1, 1, 1], groups=n),
        *seldom(n, samples((1, 2, 2, n), 3, [1, 3], paddings=[0, 0, 1, 1])),
    ]


def record(reference, position, bad, more=(), **options):
    chosen = [*(each[position] for each in SMALL), *more]
    # The largest samples add up thousands of products of either sign.
    return Record(reference, chosen, bad, lambda n: [each[position] for each in sized(n)], ulps=64, **options)


X, WEIGHT = Draw(1, 4, 5), Draw(6, 4, 2)
PLAIN = [1], [0, 0], [1], 1

RECORDS = {
    "conv": record(
        conv,
        0,
        [
            Bad((Draw(4, 5), Draw(6, 4), None, *PLAIN), "1 to 3 axes of space"),
            Bad((Draw(1, 3, 5), WEIGHT, None, *PLAIN), "does not suit a weight of shape [6, 4, 2]"),
            Bad((X, WEIGHT, Draw(5), *PLAIN), "a bias of shape [5]"),
            Bad((X, np.ones([6, 4, 2]), None, *PLAIN), "float64"),
            Bad((X, WEIGHT, None, [0], [0, 0], [1], 1), "strides"),
            Bad((X, WEIGHT, None, [1], [0, -1], [1], 1), "paddings"),
            Bad((X, WEIGHT, None, [1], [0], [1], 1), "paddings must be 2 numbers"),
            Bad((X, WEIGHT, None, [1], [0, 0], [9], 1), "does not fit"),
            Bad((X, Draw(6, 1, 2), None, [1], [0, 0], [1], 4), "6 channels do not form 4 equal groups"),
        ],
    ),
    "conv_transpose": record(
        conv_transpose,
        1,
        [
            Bad((X, WEIGHT, None, [6], *PLAIN), "does not suit a weight"),
            Bad((Draw(1, 6, 5), WEIGHT, None, [5], *PLAIN), "does not suit the [4] windows"),
            Bad((Draw(1, 6, 5), WEIGHT, None, [-1], *PLAIN), "result's lengths"),
        ],
        # The result is padded by a whole stride, so its last window is missing.
        [(Draw(1, 2, 3), Draw(2, 2, 2), Draw(2), [6], [1], [0, 0], [2], 1)],
    ),
    # Whether an infinite gradient times padding is 0 or NaN is left open.
    "conv_weight_grad": record(
        conv_weight_grad,
        2,
        [
            Bad((Draw(2, 6, 4), X, [2], *PLAIN), "differ in their batch"),
            Bad((Draw(1, 6, 5), X, [2], *PLAIN), "does not suit the [4] windows"),
        ],
        extremes=False,
        sums_by_thread=True,
    ),
}
