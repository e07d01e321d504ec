import numpy as np

from ops.record import Bad, Draw, Record, binary, unary

MASK = np.array([[True, False, True], [False, False, True]])


def shift_right(x, y, keep_sign):
    bits = x.dtype if keep_sign else f"u{x.itemsize}"
    return np.right_shift(x.astype(bits), y.astype(bits)).astype(x.dtype)


RECORDS = {
    "equal": binary(np.equal),
    "not_equal": binary(np.not_equal),
    "less_than": binary(np.less),
    "less_equal": binary(np.less_equal),
    "greater_than": binary(np.greater),
    "greater_equal": binary(np.greater_equal),
    "logical_and": binary(np.logical_and),
    "logical_or": binary(np.logical_or),
    "logical_xor": binary(np.logical_xor),
    "logical_not": unary(np.logical_not),
    "bitwise_and": binary(np.bitwise_and),
    "bitwise_or": binary(np.bitwise_or),
    "bitwise_xor": binary(np.bitwise_xor),
    "bitwise_not": unary(np.invert),
    "shift_left": binary(np.left_shift),
    "shift_right": Record(
        shift_right,
        [(Draw(*x), Draw(*y), keep) for x, y in [((3, 4), (4,)), ((), ()), ((0,), ())] for keep in (0, 1)],
    ),
    "isnan": unary(np.isnan),
    "isinf": unary(np.isinf),
    "isfinite": unary(np.isfinite),
    "require_all": Record(
        lambda condition, message: [],
        [(np.ones(shape, bool), "unused") for shape in [(2, 3), (), (0,)]],
        [Bad((MASK, "a {} is negative"), "a {} is negative")],
    ),
    "where": Record(
        np.where,
        [
            (MASK, Draw(2, 3), Draw(2, 3)),
            (MASK, Draw(4, 1, 1), Draw()),
            (np.array(True), Draw(), Draw()),
            (MASK[:0], Draw(3), Draw(0, 1)),
        ],
        [Bad((MASK, Draw(4), Draw(4)), "do not broadcast"), Bad((MASK, Draw(3), np.ones(3)), "must be the same")],
        sized=lambda n: [(np.arange(n) % 3 == 0, Draw(n), Draw(2, 1))],
        ulps=0,
    ),
}
