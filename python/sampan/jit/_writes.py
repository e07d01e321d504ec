"""What becomes of the changes that a trace has made to Python's state."""

from __future__ import annotations

from collections import Counter
from operator import is_
from typing import Any, NamedTuple, NoReturn

from sampan._graph.forms import holds_traced
from sampan._graph.places import Elements, Entry, Items, Member, Place, base_of, is_a
from sampan._graph.state import Snapshot
from sampan._graph.stores import ATOMS
from sampan._graph.trace import Unconvertible, refuse
from sampan._types import Size
from sampan.jit._arguments import Call
from sampan.jit._guards import Swaps
from sampan.jit._reads import Reads
from sampan.jit._results import contents_of
from sampan.jit._uses import line_of_write, uses_of


class Write(NamedTuple):
    """A change that the function makes on every call."""

    place: Place
    nest: int | None  # Which of the arguments' containers has the place, if one does.
    appends: bool  # The value is the items that a list gains.

    def apply(self, value: Any, call: Call, swaps: Swaps) -> None:
        """Make the change for a real call."""
        place = self.place
        holder = swaps.get(id(place.holder), place.holder) if self.nest is None else call.nests[self.nest]
        if self.appends:
            base_of(holder).extend(holder, value)
        else:
            (place if holder is place.holder else type(place)(holder, place.name)).write(value)


def blame(place: Place, snapshot: Snapshot, text: str) -> Unconvertible:
    """Return a refusal that names the line which wrote a place."""
    return Unconvertible(text, line_of_write(place, snapshot))


def _alike(a: Any, b: Any) -> bool:
    """Tell whether two plain values differ in nothing but identity."""
    if type(a) is not type(b):
        return False
    if type(a) in (tuple, list, Size):
        return len(a) == len(b) and all(map(_alike, a, b))
    return a is b or (type(a) in ATOMS and repr(a) == repr(b))


class Writes:
    """Sorts the changes of a trace. A default graph loses none, and may store plain values if they settle."""

    def __init__(self, snapshot: Snapshot, reads: Reads, full: bool, may_move: bool) -> None:
        self._snapshot, self._reads, self._full, self._may_move = snapshot, reads, full, may_move
        self.stored: list[tuple[Write, Any]] = []  # What every call stores.
        self.once: dict[Place, Any] = {}  # What is written now, and never again.
        self.free: list[Place] = []  # The places that need no guard.
        self.scratch: set[int] = set()  # The ids of the empty dicts and lists that are filled, and then replaced.
        self.moves_state = False  # A plain value that the graph depends on changes, so the next call needs another.

    def sort(self, result: Any, call: Call, copies: dict[int, int]) -> None:
        """Look at each change. `copies` has the position among the call's nests of each copy of one, by its id."""
        snapshot, changes = self._snapshot, self._snapshot.changes()
        replaced = {id(snapshot.original(place)) for place in changes if type(place) not in (Items, Elements)}
        filled = {id(place.holder) for place in changes if type(place.holder) in (dict, list)}
        self.scratch = {key for key in replaced & filled if not snapshot.saved[snapshot.stores[key].position]}
        made = Counter(id(x) for value in (result, *changes.values()) for x in contents_of(value, snapshot).made)
        shared = {id(nest) for nest in call.nests if snapshot.reached(nest)}
        for place, value in changes.items():
            nest = copies.get(id(place.holder))
            if id(place.holder if nest is None else call.nests[nest]) in shared:
                refuse(f"it changes {place}, which it also gets as an argument; use only one of the two")
            if type(place) is Entry and holds_traced(place.name):
                # No later call could find what is kept under a tensor of the trace.
                if not self._full and id(place.holder) not in self.scratch:
                    self._refuse(place)
            elif nest is None:
                self._sort_outside(place, value, made)
            else:
                self.stored.append((Write(place, nest, False), value))
        # Entries of one dict share their guard.
        guarded = {id(write.place.holder) for write, _ in self.stored if write.place not in self.free}
        self.free = [place for place in self.free if type(place) is not Entry or id(place.holder) not in guarded]

    def _sort_outside(self, place: Place, value: Any, made: Counter[int]) -> None:
        snapshot, uses, appends = self._snapshot, uses_of(place, self._snapshot), False
        if type(place) is Items and is_a(value, list) and "append" in uses and uses <= {"append", "set"}:
            old = snapshot.original(place)
            appends = len(old) < len(value) and all(map(is_, old, value))
            value = value[len(old) :] if appends else value
        contents = contents_of(value, snapshot)
        is_only_set = uses == {"set"} and type(place) not in (Entry, Items, Elements)
        # Code that computes names may read it too. That is ignored only for a tensor that is kept outside a Layer.
        is_only_set &= not snapshot.reflects or (bool(contents.traced) and type(place) is not Member)
        is_free = (is_only_set or self._reads.missed(place)) and place not in snapshot.merged
        if contents.traced:
            is_free |= appends
        elif self._full and "read" not in uses:
            self.free.append(place)
            self.once[place] = place.read()
            return
        elif not self._full:
            # Each stored value is made on its own, so two places could not share one.
            if "update" in uses or any(made[id(x)] > 1 for x in contents.made):
                self._refuse(place)
            if not is_free and not _alike(snapshot.original(place), place.read()):
                if type(place) in (Items, Elements) or not self._may_move:
                    self._refuse(place)
                self.moves_state = True
        if is_free:
            self.free.append(place)
        self.stored.append((Write(place, None, appends), value))

    def _refuse(self, place: Place) -> NoReturn:
        text = f"it changes {place}, which a graph cannot do; change it outside, or keep it in a tensor"
        raise blame(place, self._snapshot, text)
