"""How tensors print."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any

from sampan._C import Tensor
from sampan._errors import invalid
from sampan._tracing import hooks, is_symbolic
from sampan._types import dtype_name
from sampan.framework.mode import untraced
from sampan.tensor._arguments import integer
from sampan.tensor._define import method

__all__ = ["set_printoptions"]

_options = {"precision": 8, "threshold": 1000, "edgeitems": 3, "sci_mode": 0, "linewidth": 80}
_INDENT = len("Tensor(")


def set_printoptions(
    precision: int | None = None,
    threshold: int | None = None,
    edgeitems: int | None = None,
    sci_mode: bool | None = None,
    linewidth: int | None = None,
) -> None:
    """Set how tensors print. One of over `threshold` elements shows only `edgeitems` at each end of each axis."""
    given = zip(_options, (precision, threshold, edgeitems, sci_mode, linewidth), strict=True)
    changes = {key: integer(value) for key, value in given if value is not None}
    if min(changes.values(), default=0) < 0:
        raise invalid(f"no option may be negative, but got {changes}")
    _options.update(changes)


def _edges(x: Tensor) -> Any:
    """Return nested lists with `...` for the middle of each long axis."""
    if x.ndim == 0:
        return x.item()
    length, edge = len(x), _options["edgeitems"]
    kept = range(length) if length <= 2 * edge else [*range(edge), ..., *range(length - edge, length)]
    return [i if i is ... else _edges(x[i]) for i in kept]


def _numbers(values: Any) -> Iterator[Any]:
    if isinstance(values, list):
        for item in values:
            yield from _numbers(item)
    elif values is not ...:
        yield values


def _spell(number: complex) -> str:
    form = f".{_options['precision']}{'e' if _options['sci_mode'] else 'f'}"
    if isinstance(number, complex):
        return f"({number:{form}})"
    if not isinstance(number, float):
        return str(number)
    whole = number.is_integer() or math.isinf(number)
    return f"{number:.0f}." if whole and not _options["sci_mode"] else format(number, form)


def _lay_out(values: Any, rank: int, indent: int, cell: Callable[[Any], str], width: int) -> str:
    if values is ...:
        return "..."
    if rank == 0:
        return cell(values)
    parts = [_lay_out(item, rank - 1, indent + 1, cell, width) for item in values]
    if rank == 1:
        count = max(1, (_options["linewidth"] - indent) // (width + 2))
        parts = [", ".join(parts[start : start + count]) for start in range(0, len(parts), count)]
    separator = "," + "\n" * max(1, rank - 1) + " " * (indent + 1)
    return f"[{separator.join(parts)}]"


@method
def __repr__(self: Tensor) -> str:
    if self._is_symbolic or is_symbolic(self):
        return hooks.describe(self)
    with untraced():
        return _text(self)


def _text(self: Tensor) -> str:
    # An empty tensor still prints a line for each of its rows.
    values = _edges(self.detach()) if math.prod(filter(None, self.shape)) > _options["threshold"] else self.tolist()
    numbers = list(_numbers(values))
    width = max((len(_spell(number)) for number in numbers), default=0)
    signed = any(number.real < 0 for number in numbers)

    def cell(number: Any) -> str:
        text = _spell(number)
        return (f" {text}" if signed and len(text) < width and not number.real < 0 else text).ljust(width)

    return (
        f"Tensor(shape={list(self.shape)}, dtype={dtype_name(self.dtype)}, place={self.place}, "
        f"stop_gradient={self.stop_gradient},\n{' ' * _INDENT}{_lay_out(values, self.ndim, _INDENT, cell, width)})"
    )
