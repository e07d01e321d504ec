"""Nested lists, tuples and dicts. The items of a dict are visited in the order of their sorted keys."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from sampan._errors import describe


def is_sequence(seq: Any) -> bool:
    """Return whether a value is a level of nesting, and not a leaf."""
    return isinstance(seq, (dict, Sequence)) and not isinstance(seq, str)


def to_sequence(nest: Any) -> Any:
    """Put a leaf into a list."""
    return nest if is_sequence(nest) else [nest]


def _children(nest: Any) -> Any:
    return [nest[key] for key in sorted(nest)] if isinstance(nest, dict) else nest


def flatten(nest: Any) -> list[Any]:
    """Return the leaves."""
    return [leaf for child in _children(nest) for leaf in flatten(child)] if is_sequence(nest) else [nest]


def _rebuilt(nest: Any, leaves: Iterator[Any]) -> Any:
    if not is_sequence(nest):
        return next(leaves)
    children = [_rebuilt(child, leaves) for child in _children(nest)]
    if isinstance(nest, dict):
        by_key = dict(zip(sorted(nest), children, strict=True))
        return type(nest)((key, by_key[key]) for key in nest)
    return type(nest)(*children) if hasattr(nest, "_fields") else type(nest)(children)


def pack_sequence_as(structure: Any, flat_sequence: Sequence[Any]) -> Any:
    """Return a nest like `structure` that has the given leaves."""
    if not is_sequence(flat_sequence):
        raise TypeError(f"(InvalidType) pack_sequence_as: expected a sequence, but got {describe(flat_sequence)}")
    if (count := len(flatten(structure))) != len(flat_sequence):
        raise ValueError(
            f"(InvalidArgument) the structure has {count} leaves, but there are {len(flat_sequence)} values"
        )
    return _rebuilt(structure, iter(flat_sequence))


def map_structure(func: Callable[..., Any], *structure: Any) -> Any:
    """Return a nest like the first, whose leaves are `func` of the corresponding leaves of all."""
    return pack_sequence_as(structure[0], list(map(func, *map(flatten, structure))))


def assert_same_structure(
    nest1: Any, nest2: Any, check_types: bool = True, skip_if: Callable[[Any], bool] | None = None
) -> None:
    """Raise unless two values are nested alike, apart from the parts of which `skip_if` holds."""
    if (skip_if and (skip_if(nest1) or skip_if(nest2))) or not (is_sequence(nest1) or is_sequence(nest2)):
        return
    problem = f"{describe(nest1)} and {describe(nest2)} are not nested alike"
    if not (is_sequence(nest1) and is_sequence(nest2) and len(nest1) == len(nest2)):
        raise ValueError(f"(InvalidArgument) {problem}")
    if check_types and type(nest1) is not type(nest2):
        raise TypeError(f"(InvalidType) {problem}")
    if check_types and isinstance(nest1, dict) and nest1.keys() != nest2.keys():
        raise ValueError(f"(InvalidArgument) {problem}")
    for first, second in zip(_children(nest1), _children(nest2), strict=True):
        assert_same_structure(first, second, check_types, skip_if)


def convert_to_list(value: Any, n: int, name: str, dtype: Any = int) -> list[Any]:
    """Return `n` numbers, given one for all or that many."""
    try:
        values = [value] * n if isinstance(value, dtype) else list(value)
        if len([dtype(item) for item in values]) == n:
            return values
    except (TypeError, ValueError):
        pass
    raise ValueError(f"(InvalidArgument) {name} must be one {dtype.__name__} or {n} of them, but got {describe(value)}")
