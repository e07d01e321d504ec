import numpy as np

from ops.harness import Array
from ops.record import DTYPE, Bad, Record

RECORDS = {
    "full": Record(
        lambda shape, value, dtype: Array.of(np.full(shape, value), dtype),
        [([2, 3], 7, DTYPE), ([], 2.5, DTYPE), ([1], True, DTYPE), ([0, 2], 1, DTYPE), ([2], 2**62 + 1, "int64")],
        [Bad(([2, -1], 0, DTYPE), "[2, -1] has a negative length"), Bad(([1] * 100, 0, DTYPE), "dimensions, not 100")],
        sized=lambda n: [([n], 3, DTYPE)],
        ulps=0,
    ),
    "arange": Record(
        lambda start, end, step, dtype: Array.of(np.arange(start, end, step), dtype),
        [
            *(
                (*bounds, DTYPE)
                for bounds in [(0, 5, 1), (9, 0, -4), (3, 3, 1), (5, 0, 1), (0.5, 4, 0.75), (0, 2.5, 1)]
            ),
            (2**62, 2**62 + 3, 1, "int64"),
        ],
        [Bad((*bounds, DTYPE), "cannot count") for bounds in [(0, 5, 0), (0, np.inf, 1), (np.nan, 1, 1)]],
        ulps=0,
    ),
    "linspace": Record(
        lambda start, stop, count, dtype: Array.of(np.linspace(start, stop, count), dtype),
        [(*bounds, DTYPE) for bounds in [(0, 10, 5), (9, 1, 3), (2, 7, 1), (2, 7, 0), (0.1, 0.9, 8)]],
        [Bad((0, 1, -1, DTYPE), "negative length")],
        ulps=1,
    ),
}
