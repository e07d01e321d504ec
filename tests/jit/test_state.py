"""Snapshots find, report and undo changes to the Python state that a function can reach."""

import collections
import functools
import types

import numpy as np
import pytest

import sampan
from sampan import nn
from sampan._graph.places import MISSING
from sampan._graph.state import Snapshot

steps = 0
history = []


def changed_by(function, *args):
    """Run a function, and return its changes by name, having checked that they can be undone."""
    snapshot = Snapshot([function, *args], labels=["", "it"])
    function(*args)
    changes = snapshot.changes()
    assert all(place.read() is value or np.array_equal(place.read(), value) for place, value in changes.items())
    snapshot.restore()
    assert snapshot.changes() == {}
    return {str(place): value for place, value in changes.items()}


class Plain:
    shared = 0

    def __init__(self):
        self.count, self.inner = 0, types.SimpleNamespace(items=[])

    def bump(self):
        self.count += 1

    @property
    def items(self):
        return self.inner.items

    def __call__(self):
        type(self).shared = 5


class Slotted:
    __slots__ = ("a", "b")

    def __init__(self):
        self.a = [1]


class Hostile(dict):
    def __getattr__(self, name):
        raise AssertionError(name)

    def __eq__(self, other):
        raise AssertionError

    __iter__ = __len__ = __getitem__ = keys = items = __eq__


def write_globals(it):
    global steps, fresh
    steps += 1
    fresh = 2
    history.append(3)


def fill(it):
    it[0] = 7


CHANGES = {
    "method": (Plain, lambda it: it.bump(), {"it.count": 1}),
    "property": (Plain, lambda it: it.items.append(1), {"it.inner.items": [1]}),
    "class": (Plain, lambda it: it(), {"Plain.shared": 5}),
    "added": (Plain, lambda it: setattr(it, "new", 1), {"it.new": 1}),
    "deleted": (Plain, lambda it: delattr(it, "count"), {"it.count": MISSING}),
    "slots": (Slotted, lambda it: (it.a.pop(), setattr(it, "b", 2)), {"it.a": [], "it.b": 2}),
    "keys": (lambda: {"a": 1, "b": 2}, lambda it: it.update(c=it.pop("a")), {"it['a']": MISSING, "it['c']": 1}),
    "nested": (lambda: ({"a": [[]]},), lambda it: it[0]["a"][0].append(1), {"it[0]['a'][0]": [1]}),
    "set": (lambda: {1}, lambda it: it.add(2), {"it": {1, 2}}),
    "deque": (lambda: collections.deque([1], 1), lambda it: it.append(2), {"it": [2]}),
    "partial": (lambda: functools.partial(Plain.bump, Plain()), lambda it: it(), {"it[0].count": 1}),
    "built-in method": (lambda: [].append, lambda it: it(1), {"it": [1]}),
    "overrides": (Hostile, lambda it: dict.update(it, a=1), {"it['a']": 1}),
    "globals": (list, write_globals, {"the global steps": 1, "the global fresh": 2, "history": [3]}),
    "mode": (lambda: nn.Sequential(nn.Dropout()), lambda it: it[0].eval(), {"it.0.training": False}),
    "nothing": (Plain, lambda it: it.count, {}),
}


@pytest.mark.parametrize("case", CHANGES)
def test_changes_are_found_and_undone(case):
    make, change, expected = CHANGES[case]
    assert changed_by(change, make()) == expected


def test_arrays_are_compared_by_content():
    array = np.array([1.0, np.nan])
    assert changed_by(lambda it: None, array) == {}
    array[1] = 2
    assert changed_by(fill, array)["it"].tolist() == [7, 2]
    assert array.tolist() == [1, 2]


def test_cells_may_be_unbound():
    def bind():
        nonlocal late
        late = 1

    assert changed_by(bind) == {"late": 1}
    with pytest.raises(NameError):
        late  # noqa: B018, F821
    late = None


def test_only_named_attributes_are_followed():
    plain = Plain()
    plain.other = []
    assert not Snapshot([lambda: plain.count]).reached(plain.other)
    assert Snapshot([lambda: plain.other]).reached(plain.other)
    assert Snapshot([lambda name: getattr(plain, name)]).reached(plain.other)


def test_order_is_restored():
    table = collections.OrderedDict(a=1, b=2, c=3)
    changed_by(lambda it: (it.pop("a"), it.move_to_end("b")), table)
    assert list(table) == ["a", "b", "c"]


def test_a_layers_tables_stay_in_step():
    layer, x = nn.Linear(2, 2), sampan.ones([1])
    layer.hidden = None
    snapshot = Snapshot([layer])
    layer.hidden = x
    ((place, value),) = snapshot.changes().items()
    assert value is x and snapshot.original(place) is None
    snapshot.restore()
    assert layer.hidden is None and not layer._buffers and not layer._non_persistable_buffer_names_set
    place.write(x)
    assert layer.hidden is x and layer._buffers["hidden"] is x and "hidden" not in layer.state_dict()
    place.write(3)
    assert layer.hidden == 3 and not layer._buffers
    place.write(MISSING)
    assert not hasattr(layer, "hidden")


def test_a_child_covers_its_parent_at_present_values():
    plain = Plain()
    parent = Snapshot([plain.bump])
    plain.count = fresh = [1]
    child = Snapshot([lambda: plain.inner], parent)
    assert child.changes() == {} and child.reached(plain.inner) and not parent.reached(fresh)
    fresh.append(2)
    plain.count = 4
    assert set(parent.changes()) < set(child.changes())
    child.restore()
    assert plain.count is fresh and fresh == [1]


def test_depth_needs_no_recursion():
    chain = last = []
    for _ in range(5000):
        chain = [chain]
    assert Snapshot([chain]).reached(last)
