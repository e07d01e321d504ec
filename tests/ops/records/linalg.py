import itertools

import numpy as np

from ops.record import Bad, Draw, Record


def matmul(x, y, transpose_x, transpose_y):
    x, y = (np.swapaxes(a, -1, -2) if flip and a.ndim > 1 else a for a, flip in [(x, transpose_x), (y, transpose_y)])
    return x @ y


def cofactor(x):
    result = np.empty_like(x)
    for i, j in np.ndindex(x.shape[-2:]):
        result[..., i, j] = (-1) ** (i + j) * np.linalg.det(np.delete(np.delete(x, i, -2), j, -1))
    return result


def products():
    pairs = [
        *(((2, 3), (3, 4)), ((3,), (3,)), ((3,), (2, 3, 4)), ((2, 4, 3), (3,)), ((2, 2, 3), (3, 4))),
        *(((2, 3), (2, 3, 4)), ((2, 1, 2, 3), (3, 3, 2)), ((2, 0), (0, 3)), ((0, 2, 3), (3, 2))),
    ]

    def operand(shape, transposed):
        return Draw(*shape[:-2], *(shape[-2:][::-1] if transposed else shape[-2:]))

    for (x, y), transpose_x, transpose_y in itertools.product(pairs, [False, True], [False, True]):
        yield operand(x, transpose_x), operand(y, transpose_y), transpose_x, transpose_y


SQUARES = [(Draw(*shape, within=(-1, 1)),) for shape in [(3, 3), (2, 2, 2), (5, 5), (1, 1), (0, 0), (0, 2, 2)]]
NOT_SQUARE = [Bad((Draw(*shape),), "needs square matrices") for shape in [(2, 3), (3,), ()]]

RECORDS = {
    "matmul": Record(
        matmul,
        list(products()),
        [
            Bad((Draw(2, 3), Draw(4, 2), False, False), "the inner lengths are 3 and 4"),
            Bad((Draw(), Draw(2), False, False), "needs vectors or matrices"),
            Bad((Draw(2, 1, 1), Draw(3, 1, 1), False, False), "do not broadcast"),
            Bad((Draw(2), np.ones(2), False, False), "must be the same"),
        ],
    ),
    "linear": Record(
        lambda x, weight, bias: x @ weight + (0 if bias is None else bias),
        [
            (Draw(2, 3), Draw(3, 4), Draw(4)),
            (Draw(2, 2, 3), Draw(3, 2), None),
            (Draw(3), Draw(3, 2), Draw(2)),
            (Draw(2, 0), Draw(0, 3), Draw(3)),
            (Draw(0, 2), Draw(2, 3), Draw(3)),
        ],
        [Bad((Draw(2, 3), Draw(3), None), "must be a matrix"), Bad((Draw(2, 3), Draw(3, 4), Draw(3)), "does not suit")],
    ),
    "cross": Record(
        lambda x, y, axis: np.cross(x, y, axis=axis),
        [(Draw(*shape), Draw(*shape), axis) for shape, axis in [((2, 3), -1), ((3, 3, 2), 0), ((3,), 0), ((0, 3), 1)]],
        [Bad((Draw(2, 4), Draw(2, 4), 1), "axis 1 has length 4"), Bad((Draw(3), Draw(2, 3), 0), "must be equal")],
    ),
    # Whether an infinity turns into NaN depends on the order of elimination.
    "det": Record(np.linalg.det, SQUARES, NOT_SQUARE, extremes=False),
    "cofactor": Record(cofactor, SQUARES, NOT_SQUARE, extremes=False),
}
