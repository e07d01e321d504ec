import numpy as np

from ops.record import Bad, Draw, Given, Record

ZEROS = Given([[2, 0, 3, 1], [0, 2, 0, 3], [1, 2, 3, 2]])
NO_AXIS = "axis 2 is out of range for 2 dimensions"


def reduction(function, *, more=(), bad=(), within=(0.5, 1.5), **options):
    def reference(x, axes, keepdim):
        return function(x, tuple(axes) if axes and x.ndim else None, keepdims=keepdim).astype(x.dtype)

    def sized(n):
        shapes = [((n,), []), ((n, 3), [0]), ((2, 3, n), [1])]
        return [(Draw(*shape, within=within), axes, False) for shape, axes in shapes]

    samples = [(Draw(2, 3, 2), axes, keepdim) for axes, keepdim in [([1], False), ([-1, 0], True), ([1, 2], False)]]
    samples += [(Draw(2, 3), [], False), (Draw(), [], True), (Draw(), [-1], False), (Draw(0, 3), [1], False), *more]
    bad = [Bad((Draw(2, 3), [2], False), NO_AXIS), Bad((Draw(2, 3), [1, -1], False), "name an axis twice"), *bad]
    return Record(reference, samples, bad, sized, **options)


def along_axis(function, *attrs, more=(), bad=(), within=None, **options):
    """`function` sees a 0-D tensor as a vector."""

    def reference(x, axis, *rest):
        results = function(np.atleast_1d(x), axis, *rest)
        results = results if isinstance(results, tuple) else (results,)
        return [result.reshape(()) if x.ndim == 0 else result for result in results]

    shapes = [((2, 5, 3), 1), ((3, 4), -1), ((4, 2), 0), ((), 0), ((0, 3), 1)]
    return Record(
        reference,
        [*((Draw(*shape), axis, *attrs) for shape, axis in shapes), *more],
        [Bad((Draw(2, 3), 2, *attrs), NO_AXIS), *bad],
        lambda n: [(Draw(2, n, within=within), axis, *attrs) for axis in (0, 1)],
        **options,
    )


def total(x, axes, keepdims):
    # In long double, because NumPy adds pairwise only along the last axis.
    return np.sum(x, axes, np.longdouble if x.dtype.kind == "f" else None, keepdims=keepdims)


def mean(x, axes, keepdims):
    result = total(x, axes, keepdims)
    return result / (x.size // max(result.size, 1))


def sort(x, axis, descending):
    ranks = np.unique(x, return_inverse=True)[1].reshape(x.shape)
    order = np.argsort(-ranks if descending else ranks, axis, kind="stable")
    return np.take_along_axis(x, order, axis), order


def topk(x, k, axis, largest):
    results = sort(np.atleast_1d(x), axis, largest)
    return [np.take(result, np.arange(k) if x.ndim else 0, axis) for result in results]


OF_NOTHING = [(Draw(0, 3), [0], False), (Draw(2, 0), [], True)]
NO_CHOICE = [Bad((Draw(0, 3), [0], False), "no element to choose")]
NO_POSITION = [Bad((Draw(0, 3), 0, False), "no element to choose")]
NEAR_ONE = (0.999, 1.001)

RECORDS = {
    "sum": reduction(total, more=OF_NOTHING),
    "mean": reduction(mean, bad=[Bad((Draw(0), [], False), "have no mean", dtype="int32")]),
    "prod": reduction(np.prod, more=[*OF_NOTHING, (ZEROS, [1], False), (ZEROS, [], False)], within=NEAR_ONE, ulps=256),
    "max": reduction(np.max, bad=NO_CHOICE, within=(-2, -1), ulps=0),
    "min": reduction(np.min, bad=NO_CHOICE, ulps=0),
    "all": reduction(np.all, more=OF_NOTHING),
    "any": reduction(np.any, more=OF_NOTHING),
    "squared_l2_norm": Record(
        lambda x: np.sum(x * x), [(Draw(2, 3),), (Draw(),), (Draw(0),)], sized=lambda n: [(Draw(n),)]
    ),
    "argmax": along_axis(lambda x, axis, keep: x.argmax(axis, keepdims=keep), False, bad=NO_POSITION),
    "argmin": along_axis(lambda x, axis, keep: x.argmin(axis, keepdims=keep), True, bad=NO_POSITION),
    "cumsum": along_axis(lambda x, axis: np.cumsum(x, axis, x.dtype), more=[(Draw(0, 3), 0)]),
    "cumprod": along_axis(
        lambda x, axis: np.cumprod(x, axis, x.dtype), more=[(Draw(0, 3), 0), (ZEROS, 1)], within=NEAR_ONE
    ),
    "logcumsumexp": along_axis(np.logaddexp.accumulate, more=[(Draw(0, 3), 0)]),
    "sort": along_axis(sort, False, more=[(Draw(3, 20), 1, True), (Draw(0, 3), 0, True)], ulps=0),
    "topk": Record(
        topk,
        [
            (Draw(2, 20), 3, -1, True),
            (Draw(5, 2), 5, 0, False),
            (Draw(2, 3), 0, 1, True),
            (Draw(), 1, 0, True),
            (Draw(0, 3), 2, 1, False),
        ],
        [Bad((Draw(2, 3), k, 1, True), f"cannot take k = {k}") for k in (-1, 4)],
        sized=lambda n: [(Draw(2, n), min(n, 5), 1, True)],
        ulps=0,
    ),
}
