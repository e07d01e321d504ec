"""Matrices that take a point of a warped image to its place in the original. Pixels have their centres at halves."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

Pair = Sequence[float]


def method(table: Mapping[str, Any], interpolation: str) -> Any:
    """Return a library's code for a kind of interpolation."""
    if interpolation not in table:
        raise KeyError(f"(InvalidArgument) interpolation must be one of {list(table)} here, not {interpolation!r}")
    return table[interpolation]


def affine_matrix(center: Pair, angle: float, translate: Pair, scale: float, shear: Pair) -> list[float]:
    """Return two rows that undo a shear, a clockwise turn and a scaling about `center`, and then a shift."""
    turn, along_x, along_y = (math.radians(degrees) for degrees in (angle, *shear))
    cos, sin = math.cos(turn - along_y) / math.cos(along_y), math.sin(turn - along_y) / math.cos(along_y)
    a, b = (math.cos(turn) - sin * math.tan(along_x)) / scale, (math.sin(turn) + cos * math.tan(along_x)) / scale
    c, d = -sin / scale, cos / scale
    x, y = center[0] + translate[0], center[1] + translate[1]
    return [a, b, center[0] - (a * x + b * y), c, d, center[1] - (c * x + d * y)]


def perspective_matrix(startpoints: Sequence[Pair], endpoints: Sequence[Pair]) -> list[float]:
    """Return the first eight entries of the homography that takes four `endpoints` to their `startpoints`."""
    equations = [
        row
        for (u, v), (x, y) in zip(startpoints, endpoints, strict=True)
        for row in ([x, y, 1, 0, 0, 0, -u * x, -u * y], [0, 0, 0, x, y, 1, -v * x, -v * y])
    ]
    return np.linalg.lstsq(np.array(equations, float), np.ravel(startpoints).astype(float), rcond=None)[0].tolist()


def turned_size(center: Pair, angle: float, size: Pair, origin: Pair = (0, 0)) -> tuple[int, int]:
    """Return the width and height that hold a turned image, rounded outwards on a grid through `origin`."""
    width, height = size
    matrix = np.reshape(affine_matrix(center, -angle, (0, 0), 1, (0, 0)), (2, 3))
    corners = ([[0, 0, 1], [width, 0, 1], [width, height, 1], [0, height, 1]] @ matrix.T - origin).round(9)
    lengths = np.ceil(corners.max(0)) - np.floor(corners.min(0))
    return int(lengths[0]), int(lengths[1])
