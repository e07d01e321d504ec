"""A search for a step that meets the strong Wolfe conditions (Nocedal and Wright, 2006, algorithms 3.5 and 3.6)."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from sampan._C import Tensor

_DECREASE, _CURVATURE = 1e-4, 0.9


class Point(NamedTuple):
    """The loss at the end of a step along a line, its slope along that line, and its whole gradient."""

    step: float
    loss: float
    slope: float
    grad: Tensor


def _cubic_minimum(a: Point, b: Point, low: float, high: float) -> float:
    """Return the step from `low` to `high` that is best for the cubic through two points, or else the middle one."""
    a, b = (a, b) if a.step <= b.step else (b, a)
    try:
        bend = a.slope + b.slope - 3 * (a.loss - b.loss) / (a.step - b.step)
        root = math.sqrt(bend * bend - a.slope * b.slope)
        step = b.step - (b.step - a.step) * (b.slope + root - bend) / (b.slope - a.slope + 2 * root)
    except (ValueError, ZeroDivisionError):
        step = math.nan
    return (low + high) / 2 if math.isnan(step) else min(max(step, low), high)


def strong_wolfe(
    evaluate: Callable[[float], Point], start: Point, step: float, resolution: float, most_trials: int = 25
) -> Point:
    """Search from `start`, first trying `step`. Steps that are closer than `resolution` count as the same."""

    def decreases(point: Point) -> bool:
        return point.loss <= start.loss + _DECREASE * point.step * start.slope

    def flat(point: Point) -> bool:
        return abs(point.slope) <= -_CURVATURE * start.slope

    # Lengthen the step until there is a minimum between two points.
    best, other = start, evaluate(step)
    for trial in range(most_trials):
        if not decreases(other) or (trial > 1 and other.loss >= best.loss):
            break
        if flat(other):
            return other
        if other.slope >= 0:
            break
        least = other.step + (other.step - best.step) / 100
        best, other = other, evaluate(_cubic_minimum(best, other, least, other.step * 10))
    else:
        return other if other.loss < start.loss else start
    if other.loss < best.loss:
        best, other = other, best

    # Close in on it. A step may come near an end of the bracket, but not twice in a row.
    crowded = False
    for _ in range(trial, most_trials):
        low, high = sorted((best.step, other.step))
        if high - low < resolution:
            break
        step, margin = _cubic_minimum(best, other, low, high), (high - low) / 10
        apart = min(max(step, low + margin), high - margin)
        crowded = apart != step and not crowded and low < step < high
        point = evaluate(step if crowded else apart)
        if not decreases(point) or point.loss >= best.loss:
            other = point
        elif flat(point):
            return point
        else:
            best, other = point, best if point.slope * (other.step - best.step) >= 0 else other
    return best
