import functools

import numpy as np

from ops.record import Bad, Draw, Given, Record

NUMPY_MODES = {"constant": "constant", "reflect": "reflect", "replicate": "edge", "circular": "wrap"}


def pad(x, paddings, mode, value):
    for axis, (before, after) in enumerate(np.reshape(paddings, (-1, 2)).astype(int)):
        widths = [(0, 0)] * x.ndim
        widths[axis] = max(before, 0), max(after, 0)
        x = np.pad(x, widths, NUMPY_MODES[mode], **({"constant_values": value} if mode == "constant" else {}))
        x = x.take(np.arange(max(-before, 0), x.shape[axis] - max(-after, 0)), axis)
    return x


def cubic(d, a):
    near, far = (d - 1) * ((a + 2) * d**2 - d - 1), a * (d - 1) * (d - 2) ** 2
    return np.where(d < 1, near, np.where(d < 2, far, 0))


def resizing(n, m, scale, mode, align_corners, align_mode, antialias):
    """The matrix that takes an axis from `n` positions to `m`."""
    step = np.float32((n - 1) / max(m - 1, 1) if align_corners else 1 / scale if scale else n / m)
    half = np.float32(0 if align_corners or mode == "nearest" or (mode == "linear" and align_mode) else 0.5)
    at = (step * (np.arange(m, dtype="float32") + half) - half).astype(float)[:, None]
    if mode == "nearest":
        return 1.0 * (np.minimum(np.floor(at + align_corners / 2), n - 1) == np.arange(n))
    if antialias:
        d = abs(np.arange(n) + 0.5 - float(step) * (np.arange(m)[:, None] + 0.5)) / max(float(step), 1)
        weights = cubic(d, -0.5) if mode == "cubic" else np.maximum(1 - d, 0)
        return weights / weights.sum(1, keepdims=True)
    sources = np.arange(-3, n + 3)
    weights = cubic(abs(at - sources), -0.75) if mode == "cubic" else np.maximum(1 - abs(at - sources), 0)
    return weights @ (sources.clip(0, n - 1)[:, None] == np.arange(n))


def interpolate(x, size, *settings, transposed=False):
    method, scales = settings[:4], settings[4:]
    for axis in range(-len(size), 0):
        lengths = x.shape[axis], size[axis]
        matrix = resizing(*(lengths[::-1] if transposed else lengths), scales[axis], *method)
        x = np.moveaxis(np.moveaxis(x, axis, -1) @ (matrix if transposed else matrix.T), -1, axis)
    return x


def sampling(points, size, slopes):
    """The weights [batch, points, pixels] of each point."""
    points = points.reshape(len(points), np.prod(points.shape[1:-1]), len(size))
    weights = np.ones((*points.shape[:2], 1))
    for coordinate, length in enumerate(reversed(size)):
        d = points[..., coordinate, None] - np.arange(length)
        along = (abs(d) < 1) * (-np.sign(d) if coordinate in slopes else 1 - abs(d))
        weights = (along[..., None] * weights[..., None, :]).reshape(*points.shape[:2], length * weights.shape[2])
    return weights


def flat(x):
    return x.reshape(*x.shape[:2], np.prod(x.shape[2:]))


def sample(x, points, slopes):
    return (flat(x) @ sampling(points, x.shape[2:], slopes).swapaxes(1, 2)).reshape(x.shape[:2] + points.shape[1:-1])


def sample_grad(upstream, points, size, slopes):
    return (flat(upstream) @ sampling(points, size, slopes)).reshape(*upstream.shape[:2], *size)


def points(*shape):
    """Inside and outside a small image, and in no dtype on the edge of a cell."""
    return Given((np.arange(np.prod(shape)) * 7 % 12 / 2 - 1.25).reshape(shape))


def resize(mode, align_corners=False, align_mode=0, antialias=False, scales=(0, 0, 0)):
    return mode, align_corners, align_mode, antialias, *scales


# The batch and the channels, two sizes, and the settings.
RESIZES = [
    ((2, 3), (4, 5), (7, 3), resize("linear")),
    ((1, 17), (3, 4), (2, 9), resize("linear", align_mode=1)),
    ((1, 2), (5, 5), (7, 17), resize("nearest", scales=(0, 1.5, 3.5))),
    ((1, 2), (4, 6), (6, 4), resize("nearest", align_corners=True)),
    ((2, 1), (5, 3), (8, 21), resize("cubic", align_corners=True)),
    ((1, 2), (9, 3), (2, 5), resize("cubic", antialias=True)),
    ((1, 2), (3, 9), (5, 4), resize("linear", antialias=True)),
    ((2, 2), (5,), (1,), resize("linear")),
    ((1, 2), (2, 3, 4), (3, 2, 5), resize("linear")),
    ((0, 2), (3, 3), (2, 2), resize("linear")),
]
BAD_RESIZES = [
    Bad((Draw(2, 3), [], *resize("linear")), "3 to 5 axes"),
    Bad((Draw(1, 1, 3), [0], *resize("linear")), "1 positive lengths"),
    Bad((Draw(1, 1, 0), [2], *resize("linear")), "are empty"),
    Bad((Draw(1, 1, 3), [2], *resize("area")), "not area"),
    Bad((Draw(1, 1, 3), [2], *resize("linear", scales=(0, 0, 1e-300))), "out of range"),
]
# The batch and the channels, the size, the layout of the points, and the slopes.
SAMPLES = [
    ((2, 3), (3, 4), (2, 5), []),
    ((1, 17), (4, 3), (7,), [1]),
    ((2, 2), (2, 3, 4), (9,), []),
    ((1, 2), (4,), (6,), [0]),
    ((1, 2), (0, 3), (2,), []),
    ((0, 2), (3, 3), (2,), []),
    ((2, 2), (3, 3), (0,), []),
]

RECORDS = {
    "pad": Record(
        pad,
        [
            *((Draw(2, 3, 4), [0, 0, 2, 1, 1, 3], mode, 1) for mode in NUMPY_MODES),
            *((Draw(3, 5), [-1, 2, 4, -2], mode, 0) for mode in NUMPY_MODES),
            (Draw(2, 1), [5, 4, 2, 2], "circular", 0),
            (Draw(3), [-4, 2], "constant", 1),
            (Draw(2, 0), [0, 0, 1, 1], "constant", 1),
            (Draw(0, 2), [0, 0, 1, 1], "reflect", 0),
            (Draw(), [], "constant", 0),
        ],
        [
            Bad((Draw(3), [1], "constant", 0), "two paddings an axis"),
            Bad((Draw(3), [3, 0], "reflect", 0), "too short for a padding of 3"),
            Bad((Draw(0), [1, 0], "replicate", 0), "too short"),
            Bad((Draw(3), [-2, -2], "constant", 0), "crop more"),
            Bad((Draw(3), [1, 1], "edge", 0), "not edge"),
        ],
        ulps=0,
    ),
    "interpolate": Record(
        interpolate,
        [(Draw(*planes, *before), list(after), *settings) for planes, before, after, settings in RESIZES],
        BAD_RESIZES,
        sized=lambda n: [
            (Draw(1, n, 2, 2), [3, 3], *resize("linear")),
            (Draw(1, 1, 2, 3), [3, n + 1], *resize("cubic")),
        ],
        extremes=False,
    ),
    "interpolate_grad": Record(
        functools.partial(interpolate, transposed=True),
        [(Draw(*planes, *after), list(before), *settings) for planes, before, after, settings in RESIZES],
        BAD_RESIZES,
        extremes=False,
    ),
    "sample": Record(
        sample,
        [(Draw(*planes, *size), points(planes[0], *at, len(size)), slopes) for planes, size, at, slopes in SAMPLES],
        [
            Bad((Draw(1, 2, 3, 3), points(2, 4, 2), []), "must have shape [batch, ..., 2]"),
            Bad((Draw(1, 2, 3, 3), points(1, 4, 2), [0, 0]), "different coordinates"),
        ],
        sized=lambda n: [(Draw(1, n, 2, 3), points(1, 6, 2), [])],
        extremes=False,
    ),
    "sample_grad": Record(
        sample_grad,
        [
            (Draw(*planes, *at), points(planes[0], *at, len(size)), list(size), slopes)
            for planes, size, at, slopes in SAMPLES
        ],
        [Bad((Draw(1, 2, 3), points(1, 4, 2), [3, 3], []), "must have shape [1, 2, 4]")],
        sized=lambda n: [(Draw(1, n, 6), points(1, 6, 2), [2, 3], [])],
        extremes=False,
    ),
}
