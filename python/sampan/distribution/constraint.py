"""Tests of whether values lie in a set."""

from __future__ import annotations

from typing import Any

from sampan._C import Tensor


class Constraint:
    """A set. Call it to tell which values are in it."""

    def __call__(self, value: Tensor) -> Tensor:
        """Tell which values are in the set."""
        raise NotImplementedError

    def check(self, value: Tensor) -> Tensor:
        """Tell which values are in the set."""
        return self(value)


class Real(Constraint):
    """Everything but NaN."""

    def __call__(self, value: Tensor) -> Tensor:
        """Tell which values are numbers."""
        return value == value


class Range(Constraint):
    """A closed interval."""

    def __init__(self, lower: Any, upper: Any) -> None:
        self._lower, self._upper = lower, upper

    def __call__(self, value: Tensor) -> Tensor:
        """Tell which values are between the limits."""
        return (value >= self._lower) & (value <= self._upper)


class Positive(Constraint):
    """The numbers from 0 up."""

    def __call__(self, value: Tensor) -> Tensor:
        """Tell which values are not negative."""
        return value >= 0


class Simplex(Constraint):
    """Vectors of probabilities."""

    def __call__(self, value: Tensor) -> Tensor:
        """Tell which vectors have no negative element, and add up to 1."""
        return (value >= 0).all(-1) & ((value.sum(-1) - 1).abs() < 1e-6)


real, positive, simplex = Real(), Positive(), Simplex()
