"""Small programs, a line each, that the real Paddle saves as models. `op_exporter.py` says what else they may name.

No output ends in `+ number`, which Paddle 3.3 drops when it saves. Where Paddle can save a program but not run it,
an equivalent one follows after ` => `.
"""

from pathlib import Path

import numpy as np

_random = np.random.RandomState(0)


def _normal(*shape):
    return _random.randn(*shape).astype("float32")


def _unit(*shape):
    return _random.uniform(0.05, 0.95, shape).astype("float32")


def _boxes(*shape):
    corners = _unit(*shape, 2) * 10
    return np.concatenate([corners, corners + 2 + _unit(*shape, 2) * 12], -1)


_square = _normal(2, 4, 4)
INPUTS = {
    "x": _normal(3, 4, 5), "y": _normal(3, 4, 5), "u": _unit(3, 4, 5), "mask": _unit(3, 4, 5) > 0.5,
    "k": _random.randint(-9, 10, (3, 4, 5)), "n": _random.randint(1, 4, (3, 4, 5)),
    "k32": _random.randint(-9, 10, (3, 4, 5)).astype("int32"), "x64": _random.randn(3, 4, 5),
    "odd": np.float32([np.nan, np.inf, -np.inf, 0, 0.5, 1.5, 2.5, -0.5, -2.5]),
    "m": _normal(3, 4), "w": _normal(4, 5), "v": _normal(4), "v5": _normal(5), "half": np.float32([0.5]),
    "i": np.int64([2, 0, 2]), "back": np.int64([-1, 0, -3]), "two": np.int32([2]), "size": np.int32([5, 11]),
    "pairs": np.int64([[0, 1], [2, 3], [0, 1]]), "ids": _random.randint(0, 4, (3, 6)), "lengths": np.int64([6, 2, 4]),
    "sq": _square, "spd": _square @ _square.transpose(0, 2, 1) + np.eye(4, dtype="float32"),
    "img": _normal(2, 4, 7, 9), "even": _normal(2, 8, 6, 6), "vol": _normal(2, 4, 3, 5, 6),
    "kernel": _normal(4, 4, 3, 3), "kernel3": _normal(4, 4, 2, 3, 3), "grid": _normal(2, 3, 5, 2),
    "shifts": _normal(2, 36, 7, 9), "gates": _unit(2, 18, 7, 9), "head": _normal(2, 16, 3, 4),
    "boxes": _boxes(2, 12), "scores": _unit(2, 3, 12), "rois": _boxes(5), "counts": np.int32([2, 3]),
    "sizes": np.int32([[40, 60], [30, 20]]), "anchors": _boxes(3, 4, 4), "tags": _normal(3, 6, 4),
}  # fmt: skip
_DYNAMIC_AXES = {"x": [0], "y": [0], "k": [0], "img": [0, 2, 3], "vol": [0], "boxes": [0], "scores": [0], "rois": [0]}


def declared_shape(name, is_dynamic):
    unknown = _DYNAMIC_AXES.get(name, ()) if is_dynamic else ()
    return [-1 if axis in unknown else length for axis, length in enumerate(INPUTS[name].shape)]


def cases_for(is_old):
    """A line that starts with `2:` or `3:` is for that version of Paddle alone."""
    lines = Path(__file__).with_suffix(".txt").read_text().splitlines()
    own, other = ("2: ", "3: ") if is_old else ("3: ", "2: ")
    return [line.removeprefix(own) for line in lines if line and not line.startswith(("#", other))]
