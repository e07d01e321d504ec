"""Kinds of random variable, which are the domains of transforms."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import sampan
from sampan._C import Tensor
from sampan._errors import invalid
from sampan.distribution import constraint


class Variable:
    """A set of values. The last `event_rank` axes of a tensor make up one value."""

    def __init__(self, is_discrete: bool = False, event_rank: int = 0, constraint: Any = None) -> None:
        self._is_discrete, self._event_rank, self._constraint = is_discrete, event_rank, constraint

    @property
    def is_discrete(self) -> bool:
        """Whether the values can be counted."""
        return self._is_discrete

    @property
    def event_rank(self) -> int:
        """The number of axes of one value."""
        return self._event_rank

    def constraint(self, value: Tensor) -> Tensor:
        """Tell which values are in the set."""
        return self._constraint(value)


class Real(Variable):
    """Any number."""

    def __init__(self, event_rank: int = 0) -> None:
        super().__init__(False, event_rank, constraint.real)


class Positive(Variable):
    """A number from 0 up."""

    def __init__(self, event_rank: int = 0) -> None:
        super().__init__(False, event_rank, constraint.positive)


class Independent(Variable):
    """`base`, with more axes to each value."""

    def __init__(self, base: Variable, reinterpreted_batch_rank: int) -> None:
        super().__init__(base.is_discrete, base.event_rank + reinterpreted_batch_rank)
        self._base, self._reinterpreted_batch_rank = base, reinterpreted_batch_rank

    def constraint(self, value: Tensor) -> Tensor:
        """Tell which values are wholly in the set."""
        inside, rank = self._base.constraint(value), self._reinterpreted_batch_rank
        if inside.ndim < rank:
            raise invalid(f"Independent: the value has shape {list(value.shape)}, and needs {self.event_rank} axes")
        return inside.all(list(range(-rank, 0))) if rank else inside


class Stack(Variable):
    """One variable for each position along `axis`."""

    def __init__(self, vars: Sequence[Variable], axis: int = 0) -> None:
        rank = max(part.event_rank for part in vars)
        super().__init__(any(part.is_discrete for part in vars), rank + (axis + rank < 0))
        self._vars, self._axis = vars, axis

    def constraint(self, value: Tensor) -> Tensor:
        """Tell which values are in their own variable's set."""
        pairs = zip(self._vars, sampan.unbind(value, self._axis), strict=True)
        return sampan.stack([part.constraint(values) for part, values in pairs], self._axis)


real, positive = Real(), Positive()
