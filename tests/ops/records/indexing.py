import numpy as np

from ops.record import Bad, Draw, Given, Record, index

COMBINE = {"add": np.add, "multiply": np.multiply, "max": np.maximum, "min": np.minimum}

# The shape of a tensor, its indices, their first axis, and the shape of a value that fits them.
PICKS = [
    ((4, 3), [index([2, 0, -1])], 0, (3, 3)),
    ((2, 4, 3), [index([[1], [3]], "int32"), index([0, -1, 1])], 1, (2, 2, 3)),
    ((2, 3, 2), [index([2, 0], "uint8")], -2, (2,)),
    ((3,), [index(1)], 0, ()),
    ((3, 2), [index([])], 0, (0, 2)),
    ((3, 0), [index([1])], 0, ()),
]
REPEATS = [((4, 3), [index([3, 0, -1])], 0, (3, 3)), ((2, 3, 2), [index([2, 0, 2])], 1, (2,))]
BAD_PICKS = [
    ((3,), [index([3])], 0, "index 3 is out of range for axis 0 of shape [3]", IndexError),
    ((3,), [index([-4])], 0, "index -4 is out of range", IndexError),
    ((0,), [index([0])], 0, "index 0 is out of range", IndexError),
    ((3,), [np.array([1.0])], 0, "must be an integer tensor", ValueError),
    ((3,), [index(0), index(0)], 0, "too many", ValueError),
    ((3, 3), [index([0, 1]), index([0, 1, 2])], 0, "do not broadcast", ValueError),
]
ALONG = [
    ((3, 4), index([[0, 3], [1, 0], [-1, 2]]), 1),
    ((3, 4), index([[2, 0, 1]]), -2),
    ((), index(0), 0),
    ((2, 3), index([[], []]), 1),
]


def key(indices, axis, rank):
    return (slice(None),) * (axis % rank) + tuple(indices)


def put(x, value, indices, axis, mode):
    where = key(indices, axis, x.ndim)
    if mode == "assign":
        x[where] = value
    else:
        COMBINE[mode].at(x, where, np.broadcast_to(value, x[where].shape))
    return x


def coordinates(positions, axis):
    result = list(np.indices(np.atleast_1d(positions).shape))
    result[axis] = np.atleast_1d(positions)
    return result


def writes(modes, more=()):
    # An assigned value that a later one replaces still gets a gradient, which test_gradients.py checks apart.
    picks = [(*pick, mode) for mode in modes for pick in (PICKS if mode == "assign" else PICKS + REPEATS)]
    return Record(
        put,
        [*((Draw(*x), Draw(*value), at, axis, mode) for x, at, axis, value, mode in picks), *more],
        [
            *(Bad((Draw(*x), Draw(), at, axis, modes[0]), *error) for x, at, axis, *error in BAD_PICKS),
            Bad((Draw(3), Draw(3), [index([0, 1])], 0, modes[0]), "does not fit the indexed shape [2]"),
            Bad((Draw(3), Draw(), [index(0)], 0, "subtract"), "not subtract"),
        ],
        sized=lambda n: [(Draw(n, 3), Draw(n, 3), [index([2, 0, 2])], 1, modes[0])],
    )


def embedding(weight, ids, padding):
    return np.where((ids == padding)[..., None], np.zeros((), weight.dtype), weight[ids])


RECORDS = {
    "index_get": Record(
        lambda x, indices, axis: x[key(indices, axis, x.ndim)],
        [(Draw(*x), indices, axis) for x, indices, axis, _ in PICKS + REPEATS],
        [Bad((Draw(*x), indices, axis), *error) for x, indices, axis, *error in BAD_PICKS],
        sized=lambda n: [(Draw(2, n), [np.arange(n) * 7 % n], 1), (Draw(3, n), [index([2, 0, 2])], 0)],
        ulps=0,
    ),
    "index_put": writes(["assign", "add"]),
    "index_reduce": writes(
        ["multiply", "max", "min"],
        [(Given([2, 3, 0]), Given([0, 2, 0, 0, 3]), [index([0, 0, 1, 1, 2])], 0, "multiply")],
    ),
    "take_along_axis": Record(
        lambda x, at, axis: np.atleast_1d(x)[tuple(coordinates(at, axis))].reshape(at.shape),
        [(Draw(*x), at, axis) for x, at, axis in ALONG],
        [
            Bad((Draw(2, 3), index([0]), 0), "as many dimensions"),
            Bad((Draw(2, 3), index([[3]]), 1), "index 3 is out of range", IndexError),
            Bad((Draw(), index(1), 0), "index 1 is out of range", IndexError),
        ],
        ulps=0,
    ),
    "put_along_axis": Record(
        lambda x, value, at, axis, mode: put(np.atleast_1d(x), value, coordinates(at, axis), 0, mode).reshape(x.shape),
        [(Draw(*x), Draw(*at.shape), at, axis, mode) for x, at, axis in ALONG for mode in ("assign", "add")],
        [Bad((Draw(2, 3), Draw(), index([[3]]), 1, "max"), "index 3 is out of range", IndexError)],
    ),
    "embedding": Record(
        embedding,
        [
            (Draw(4, 3), index([[1, 3], [1, 0]]), -1),
            (Draw(4, 3), index([2, 0, 2], "int32"), 2),
            (Draw(4, 3), index(1), -1),
            (Draw(4, 3), index([]), 0),
            (Draw(4, 0), index([1]), -1),
        ],
        [
            *(Bad((Draw(4, 3), index([at]), -1), f"id {at} is out of range", IndexError) for at in (4, -1)),
            Bad((Draw(4), index([0]), -1), "must be a matrix"),
        ],
        sized=lambda n: [(Draw(5, 3), np.arange(n) % 5, 1)],
        ulps=0,
    ),
    "nonzero": Record(np.argwhere, [(Draw(3, 4, 2),), (Draw(9),), (Given(1),), (Given(0),), (Draw(2, 0),)]),
}
