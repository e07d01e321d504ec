import numpy as np

from ops.record import Bad, Draw, Record


def fft(x, axis, n, count, inverse, factor):
    whole = np.fft.ifft(x, n, axis, "forward") if inverse else np.fft.fft(x, n, axis)
    padded = np.concatenate([whole, np.zeros_like(np.take(whole, [0] * count, axis))], axis)
    return factor * np.take(padded, np.arange(count), axis)


RECORDS = {
    "fft": Record(
        fft,
        [
            (Draw(2, 8), -1, 8, 8, False, 1.0),
            (Draw(2, 6, 3), 1, 6, 4, True, 0.5),
            (Draw(5, 19), 0, 7, 9, False, 1.0),
            (Draw(13), 0, 11, 11, True, 1 / 11),
            (Draw(1), 0, 1, 1, False, 2.0),
            (Draw(0, 3), 1, 3, 3, False, 1.0),
            (Draw(2, 3), 1, 3, 0, False, 1.0),
        ],
        [
            Bad((Draw(), 0, 1, 1, False, 1.0), "needs at least one axis"),
            Bad((Draw(3), 0, 0, 3, False, 1.0), "the number of points"),
            Bad((Draw(3), 0, 2**40, 3, False, 1.0), "the number of points"),
            Bad((Draw(3), 0, 3, -1, False, 1.0), "must not be negative"),
        ],
        sized=lambda n: [(Draw(n), 0, n, n, False, 1.0), (Draw(n, 5), 1, 5, 5, True, 1.0)],
        ulps=16,
        extremes=False,
    )
}
