import numpy as np

from ops.record import Bad, Draw, Given, Record
from ops.records.reduction import along_axis

ROWS = Given([[0, 1, 1, 3], [0, 0, 2, 2]])


def searchsorted(ordered, values, right):
    rows = ordered if ordered.ndim == 1 else ordered[..., None, :]
    return np.sum((np.less_equal if right else np.less)(rows, values[..., None]), -1)


def running_extremum(x, axis, largest):
    best = (np.maximum if largest else np.minimum).accumulate(x, axis)
    return np.maximum.accumulate(np.where((x == best) | (x != x), np.indices(x.shape)[axis], 0), axis)


RECORDS = {
    "searchsorted": Record(
        searchsorted,
        [
            *((ROWS, Given([[1, 3, 0], [2, 0, 5]]), right) for right in (False, True)),
            (Given([0, 1, 2]), Draw(2, 3), False),
            (Given([0, 1, 2]), Draw(), True),
            (Draw(0), Draw(2), False),
            (ROWS, Draw(2, 0), False),
        ],
        [Bad((ordered, Draw(3, 2), False), "must be a vector, or have a row") for ordered in (ROWS, Draw())],
        sized=lambda n: [(Given(np.arange(-8, 8) / 3), Draw(n), False)],
        extremes=False,
    ),
    "running_extremum": along_axis(running_extremum, True, more=[(Draw(3, 20), 1, False), (Draw(0, 3), 0, True)]),
}
