"""The dicts and sequences that a snapshot has reached, and which of their keys count."""

from __future__ import annotations

from collections.abc import Container, Iterator
from typing import Any, NamedTuple

from sampan._graph.places import MISSING, TRANSIENT, ClassAttribute, Global, Items, Member, Place, base_of

ATOMS = frozenset({type(None), bool, int, float, complex, str, bytes, range, type(Ellipsis), type(MISSING)})
# Where an object keeps the graphs of its converted methods.
GRAPHS = "_static_functions"
_BOOKKEEPING = frozenset({GRAPHS, TRANSIENT, "_full_name", "_hook_count", "_state_dict_hooks"})


class Store(NamedTuple):
    """A dict or a sequence that was reached."""

    contents: Any
    kind: type[Place]
    holder: Any
    label: str
    position: int  # Among the snapshot's views. A dict has two: its keys, and then its values.
    wanted: frozenset[str] | None  # The keys that count whether or not code names them; None for all.
    named: bool  # The attributes that code names count.

    @property
    def span(self) -> slice:
        """Where its views are among the snapshot's."""
        return slice(self.position, self.position + (1 if self.kind is Items else 2))

    def place(self, name: Any = None) -> Place:
        """Return the place for a key, or for the whole of a sequence."""
        return self.kind(self.holder, name, self.label)

    def counts(self, key: Any, names: Container[str], reflects: bool) -> bool:
        """Tell whether code with these attribute names may use a key."""
        if self.wanted is None or (self.named and reflects and self.kind is not Global):
            return not is_bookkeeping(self, key)
        return key in self.wanted or (self.named and key in names)


class Overridden:
    """The items of a sequence whose class may have its own idea of them."""

    def __init__(self, sequence: object) -> None:
        self.base, self.sequence = base_of(sequence), sequence

    def __len__(self) -> int:
        return self.base.__len__(self.sequence)

    def __iter__(self) -> Iterator[Any]:
        return self.base.__iter__(self.sequence)


def is_special(name: object) -> bool:
    """Tell a name such as `__add__`."""
    return str(name)[:2] == str(name)[-2:] == "__"


def is_graphs(key: Any) -> bool:
    """Tell the key under which an object keeps its graphs."""
    return type(key) is str and key == GRAPHS


def is_bookkeeping(store: Store, key: Any) -> bool:
    """Tell a key on which no result depends."""
    if store.kind is ClassAttribute:
        return is_special(key) and key not in (store.wanted or ())
    return is_graphs(key) or (store.kind is Member and key in _BOOKKEEPING)
