"""Contractions. Each becomes a plan of views, sums and matrix products, which is kept for the next call."""

from __future__ import annotations

import functools
import itertools
import math
import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

from sampan._C import Tensor, ops
from sampan._errors import describe, invalid
from sampan._tracing import same_shape
from sampan._types import dtype as DType
from sampan.tensor._arguments import axis_of, fixed, integers, shape_of
from sampan.tensor._define import method
from sampan.tensor._symbolic import common_shape, surely
from sampan.tensor.linalg import _misshapen
from sampan.tensor.math import _fill_where

__all__ = ["einsum", "multi_dot", "tensordot"]

_Labels = tuple[Hashable, ...]
_Step = tuple[Callable[..., Tensor], int, int | None, tuple[Any, ...]]
_Shapes = tuple[tuple[int, ...], ...]

# In choosing the order of products, a length that is known only when a graph runs counts as this.
_TYPICAL_LENGTH = 64


def _on_diagonal(x: Tensor, axis: int, new_axis: int) -> Tensor:
    """Lay `axis` along the diagonal that it forms with a later, new axis."""
    x = ops.unsqueeze(x, new_axis)
    positions = ops.arange(0, x.shape[axis], 1, DType.INT64)
    rows, columns = (ops.reshape(positions, [positions.shape[0]] + [1] * (x.ndim - 1 - i)) for i in (axis, new_axis))
    return _fill_where(rows != columns, 0, x)


def _matmul(x: Tensor, y: Tensor) -> Tensor:
    return ops.matmul(x, y, False, False)


class _Term:
    """A value of the plan: the place that holds it, and the label of each of its axes."""

    def __init__(self, place: int, labels: Sequence[Hashable]) -> None:
        self.place, self.labels = place, list(labels)


class _Plan:
    """The steps that contract operands of given shapes. Each step replaces the value in one place."""

    def __init__(self, inputs: Sequence[_Labels], output: _Labels, shapes: _Shapes) -> None:
        self.steps: list[_Step] = []
        self.output = output
        self.lengths: dict[Hashable, int] = {}
        for label, length in zip(itertools.chain(*inputs), itertools.chain(*shapes), strict=True):
            if self.lengths.get(label, 1) == 1 or (self.lengths[label] == -1 and length != 1):
                self.lengths[label] = length
            elif length not in (1, -1, self.lengths[label]):
                listed = " and ".join(str(list(shape)) for shape in shapes)
                raise invalid(f"shapes {listed} give one axis the lengths {self.lengths[label]} and {length}")
        self.inputs, self.varies = inputs, any(-1 in shape for shape in shapes)
        self.terms = [self._distinct(*operand) for operand in zip(itertools.count(), inputs, shapes)]
        self.holders: dict[Hashable, list[_Term]] = {label: [] for label in self.lengths}
        for term in self.terms:
            for label in term.labels:
                self.holders[label].append(term)
        for term in self.terms:
            self._sum_unshared(term)
        while len(self.terms) > 1:
            self._join(*self._best_pair())
        self._finish(self.terms[0])

    def run(self, operands: Sequence[Tensor]) -> Tensor:
        """Return the contraction, in memory of its own."""
        values = list(operands)
        for function, place, other, arguments in self._steps_for(operands) if self.varies else self.steps:
            values[place] = function(values[place], *(arguments if other is None else (values[other],)))
        result = values[self.terms[0].place]
        may_share = len(operands) == 1 if self.varies else result._shares_storage(operands[0])
        return ops.assign(result) if may_share else ops.contiguous(result)

    def _steps_for(self, operands: Sequence[Tensor]) -> Iterator[_Step]:
        """Complete the plan for operands with unknown lengths, any of which may turn out to be a 1 that broadcasts."""
        lengths = dict.fromkeys(self.lengths, 1)
        for x, labels in zip(operands, self.inputs, strict=True):
            for label, length in zip(labels, x.shape, strict=True):
                (lengths[label],) = common_shape([lengths[label]], [length])
        for place, (x, labels) in enumerate(zip(operands, self.inputs, strict=True)):
            shape = [lengths[label] if n == -1 else n for label, n in zip(labels, x._traced_shape, strict=True)]
            if not surely(same_shape(shape, x.shape)):
                yield ops.broadcast_to, place, None, (shape,)
        for function, place, other, arguments in self.steps:
            if function is ops.reshape:
                arguments = ([math.prod(lengths[label] for label in group) for group in arguments[0]],)
            yield function, place, other, arguments

    def _reshape(self, term: _Term, groups: Sequence[Sequence[Hashable]]) -> None:
        self._apply(term, ops.reshape, groups if self.varies else [self._size(group) for group in groups])

    def _apply(self, term: _Term, function: Callable[..., Tensor], *arguments: Any) -> None:
        self.steps.append((function, term.place, None, arguments))

    def _size(self, labels: Sequence[Hashable]) -> int:
        return math.prod(_TYPICAL_LENGTH if self.lengths[label] == -1 else self.lengths[label] for label in labels)

    def _distinct(self, place: int, labels: _Labels, shape: Sequence[int]) -> _Term:
        """Drop the axes of an operand that only broadcast, and take the diagonal of those that share a label."""
        dropped = [axis for axis, label in enumerate(labels) if shape[axis] == 1 != self.lengths[label]]
        term = _Term(place, [label for axis, label in enumerate(labels) if axis not in dropped])
        if dropped:
            self._apply(term, ops.squeeze, dropped)
        for label in labels:
            while len(axes := [axis for axis, other in enumerate(term.labels) if other == label][:2]) == 2:
                self._apply(term, ops.diagonal, 0, *axes)
                term.labels = [other for axis, other in enumerate(term.labels) if axis not in axes] + [label]
        return term

    def _outlasting(self, *terms: _Term) -> list[Hashable]:
        """Return the labels of `terms` that the output or another term has too."""
        labels = dict.fromkeys(label for term in terms for label in term.labels)
        return [label for label in labels if label in self.output or any(t not in terms for t in self.holders[label])]

    def _sum_unshared(self, term: _Term) -> None:
        kept = self._outlasting(term)
        if kept != term.labels:
            self._apply(term, ops.sum, [axis for axis, label in enumerate(term.labels) if label not in kept], False)
            term.labels = kept

    def _best_pair(self) -> tuple[_Term, _Term]:
        """Choose, among terms that share a label, the pair whose product frees the most memory."""
        pairs = [pair for holders in self.holders.values() for pair in itertools.pairwise(holders)]
        return min(
            pairs or itertools.pairwise(self.terms),
            key=lambda pair: self._size(self._outlasting(*pair)) - sum(self._size(term.labels) for term in pair),
        )

    def _arrange(self, term: _Term, groups: Sequence[Sequence[Hashable]]) -> None:
        """Give `term` one axis for each group, made of those of its labels that it has."""
        groups = [[label for label in group if label in term.labels] for group in groups]
        order = [term.labels.index(label) for group in groups for label in group]
        if order != sorted(order):
            self._apply(term, ops.transpose, order)
        if any(len(group) != 1 for group in groups):
            self._reshape(term, groups)

    def _join(self, x: _Term, y: _Term) -> None:
        kept = self._outlasting(x, y)
        summed = [label for label in x.labels if label not in kept]
        # The nearer the product is to the order of the output, the less there is to copy at the end.
        rank = {label: position for position, label in enumerate(self.output)}
        labels = sorted(kept, key=lambda label: rank.get(label, len(rank)))
        if summed:
            batch = [label for label in labels if label in x.labels and label in y.labels]
            if labels and labels[-1] not in y.labels:
                x, y = y, x
            rows, columns = ([label for label in labels if label in t.labels and label not in batch] for t in (x, y))
            self._arrange(x, [*zip(batch), rows, summed])
            self._arrange(y, [*zip(batch), summed, columns])
            self.steps.append((_matmul, x.place, y.place, ()))
            labels = batch + rows + columns
            if len(rows) != 1 or len(columns) != 1:
                self._reshape(x, [*zip(labels)])
        else:
            for term in (x, y):
                self._arrange(term, [*zip(labels)])
            self.steps.append((ops.multiply, x.place, y.place, ()))
        for label in {*x.labels, *y.labels}:
            self.holders[label] = [t for t in self.holders[label] if t not in (x, y)] + [x] * (label in labels)
        x.labels = labels
        self.terms.remove(y)

    def _finish(self, term: _Term) -> None:
        self._arrange(term, [*zip(dict.fromkeys(self.output))])
        for axis, label in enumerate(self.output):
            if self.output.index(label) < axis:
                self._apply(term, _on_diagonal, self.output.index(label), axis)


_plan = functools.lru_cache(maxsize=256)(_Plan)


def _shapes(operands: Sequence[Tensor]) -> _Shapes:
    return tuple([tuple(x._traced_shape if isinstance(x, Tensor) else shape_of(x)) for x in operands])


def _labels(text: str, unnamed: int) -> _Labels:
    """Spell out an ellipsis as `unnamed` negative numbers, so that those of all operands line up from the right."""
    before, ellipsis, after = text.partition("...")
    return (*before, *range(-unnamed if ellipsis else 0, 0), *after)


@functools.lru_cache(maxsize=256)
def _plan_of_equation(equation: str, shapes: _Shapes) -> _Plan:
    def malformed(problem: str) -> Exception:
        return invalid(f"the equation {equation!r} {problem}", AssertionError)

    left, arrow, right = equation.replace(" ", "").lower().partition("->")
    texts = left.split(",")
    if not all(re.fullmatch(r"[a-z]*(\.\.\.[a-z]*)?", text) for text in (*texts, right)):
        raise malformed("must have only letters and at most one '...' for each operand and for the output")
    if len(texts) != len(shapes):
        raise malformed(f"has {len(texts)} operands, but got {len(shapes)}")
    unnamed = [len(shape) - len(text.replace(".", "")) for text, shape in zip(texts, shapes, strict=True)]
    inputs = list(map(_labels, texts, unnamed))
    for text, labels, shape in zip(texts, inputs, shapes, strict=True):
        if len(labels) != len(shape):
            raise malformed(f"labels shape {list(shape)} with {text!r}")
    if not arrow:
        right = "..." + "".join(sorted(label for label in left if label.isalpha() and left.count(label) == 1))
    if max(unnamed) and "..." not in right:
        raise malformed("needs '...' in its output too")
    if missing := set(right) - set(left) - {"."}:
        raise invalid(f"the equation {equation!r} has {min(missing)!r} only in its output")
    return _Plan(inputs, _labels(right, max(unnamed)), shapes)


def einsum(equation: str, *operands: Tensor) -> Tensor:
    """Multiply `operands` and sum over the labels that the output lacks, as in `einsum("bij,bjk->bik", x, y)`.

    A label is a letter, in either case, and `...` stands for axes that broadcast. Without `->`, the output has the
    labels that appear once, in alphabetical order.
    """
    if not isinstance(equation, str):
        raise invalid(f"the equation must be a string, not {describe(equation)}", TypeError)
    return _plan_of_equation(equation, _shapes(operands)).run(operands)


def _paired_axes(axes: Any, rank: int) -> tuple[list[int], list[int]]:
    if isinstance(axes, Tensor):
        axes = axes.tolist()
    if not isinstance(axes, (list, tuple)):
        if not 0 <= (axes := fixed(axes, "the number of axes")) <= rank:
            raise invalid(f"the number of axes must be in [0, {rank}], but is {axes}", AssertionError)
        return list(range(-axes, 0)), list(range(axes))
    if not axes or not (isinstance(axes[0], Sequence) or getattr(axes[0], "shape", None)):
        axes = [axes]
    first, second = integers(axes[0]), integers(axes[:2][-1])
    return first + second[len(first) :], second + first[len(second) :]


@method
def tensordot(x: Tensor, y: Tensor, axes: Any = 2, name: str | None = None) -> Tensor:
    """Sum products over paired axes: the last `axes` of `x` and the first of `y`, a list for both, or one for each.

    The shorter of two lists goes on as the longer does.
    """
    shapes = _shapes((x, y))
    paired = _paired_axes(axes, min(x.ndim, y.ndim))
    first, second = (
        [axis_of(axis, t.shape, IndexError) for axis in own] for t, own in zip((x, y), paired, strict=True)
    )
    if len({*first}) < len(first) or len({*second}) < len(second):
        raise invalid(f"axes {first} and {second} must not repeat")
    if any(len({shapes[0][i], shapes[1][j]} - {1, -1}) > 1 for i, j in zip(first, second, strict=True)):
        raise _misshapen(f"shapes that agree in axes {first} and {second}", x, y, error=AssertionError)
    partners = dict(zip(second, first, strict=True))
    inputs = tuple(range(x.ndim)), tuple(partners.get(axis, x.ndim + axis) for axis in range(y.ndim))
    return _plan(inputs, tuple(label for label in itertools.chain(*inputs) if label not in first), shapes).run((x, y))


@method
def multi_dot(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    """Multiply a chain of matrices, in a cheap order. The first and the last may be vectors."""
    shapes = _shapes(x)
    ranks = [len(shape) for shape in shapes]
    if (
        len(ranks) < 2
        or {*ranks} - {1, 2}
        or 1 in ranks[1:-1]
        or any(len({a[-1], b[0]} - {-1}) > 1 for a, b in itertools.pairwise(shapes))
    ):
        raise _misshapen("a chain of two or more matrices, with vectors only at its ends", *x)
    inputs = [(i, i + 1) for i in range(len(x))]
    first, last = inputs[0][2 - ranks[0] :], inputs[-1][: ranks[-1]]
    return _plan((first, *inputs[1:-1], last), first[:-1] + last[1:], shapes).run(x)
