"""Merging two lists, dicts or objects makes a third. That is wrong only if one is shared, and is changed later."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from operator import is_
from typing import Any

from sampan._graph.choice import Choice
from sampan._graph.containers import parts_of, take_apart
from sampan._graph.places import Items, Place, is_a
from sampan._graph.state import Snapshot
from sampan._graph.trace import active


def _copies(source: Any, merged: Any, around: tuple[int, ...] = ()) -> Iterator[tuple[Any, Any, tuple[int, ...]]]:
    """Yield each mutable part of a value that was copied, its copy, and the ids of it and of the parts around it."""
    if type(merged) is Choice:
        alike = [option for option in merged.options if type(option) is type(source)]
        merged = source if not alike or any(option is source for option in alike) else alike[0]
    if merged is source or not (these := take_apart(source)) or not (those := take_apart(merged)):
        return
    around = (*around, id(source))
    if not is_a(source, tuple):
        yield source, merged, around
    for pair in zip(these[1], those[1], strict=False):
        yield from _copies(*pair, around)


def _unchanged(*containers: Any) -> Callable[[], bool]:
    """Return a test of whether containers still hold what they do now."""

    def parts() -> list[Any]:
        return [part for container in containers for part in parts_of(container)]

    before = parts()
    return lambda: len(now := parts()) == len(before) and all(map(is_, now, before))


def _holds(place: Place, value: Any) -> bool:
    return any(item is value for item in (place.read() if type(place) is Items else [place.read()]))


def watch_copies(snapshot: Snapshot, merges: Iterable[tuple[Any, Any]], dead: Collection[Place] = ()) -> None:
    """Refuse the trace, in the end, if it matters that one path's values were merged into copies."""
    copies = [found for source, merged in merges for found in _copies(source, merged)]
    old = {key for _, _, around in copies for key in around if key in snapshot.objects}
    holders = [each for each in (snapshot.holders(old) if old else ()) if each[0] not in dead]
    first: dict[int, Any] = {}
    for source, copy, around in copies:
        others = [(place, value) for place, value in holders if id(value) in around and id(place.holder) not in around]
        if (twin := first.setdefault(id(source), copy)) is not copy:
            _watch(twin, copy, None)
        elif others:
            _watch(source, copy, others)


def _watch(original: Any, copy: Any, holders: list[tuple[Place, Any]] | None) -> None:
    """Expect that neither of two changes, or else that the places which held the original have all let go of it."""
    unchanged = _unchanged(original, copy)
    active().expect(
        lambda: unchanged() or (holders is not None and not any(_holds(*each) for each in holders)),
        f"a tensor decides here whether two names share one {type(copy).__name__}, which is changed later; "
        "give each name a copy of its own",
    )
