"""A graph is used again exactly when it still gives eager's result."""

import collections
import dataclasses
import threading
import types

import numpy as np
import pytest

import sampan
from sampan import nn
from sampan.jit import _cache, to_static
from sampan.static import InputSpec

pytestmark = pytest.mark.filterwarnings("error")

scale = 2
Pair = collections.namedtuple("Pair", "a b")


@pytest.fixture(params=[True, False], ids=["full", "default"])
def convert(request):
    return to_static(full_graph=request.param)


def t(*values, **options):
    return sampan.to_tensor(values, "float32", **options)


def traces(function):
    return getattr(function, "forward", function)._cache.traces


@dataclasses.dataclass
class Batch:
    a: object
    b: object


DISTINCT = [(1, True), (1, 1.0), (0.0, -0.0), (-1, -2), ((1,), [1]), ({"a": 1}, {"b": 1}), ([[1], 2], [[1, 2]])]
DISTINCT += [
    ("1", b"1"),
    ({1}, {True}),
    (np.float32(1), np.float64(1)),
    (slice(1), slice(2)),
    (Batch(1, 2), Batch(1, 3)),
]


@pytest.mark.parametrize(("a", "b"), DISTINCT, ids=repr)
def test_values_that_differ_have_their_own_graphs(convert, a, b):
    function = convert(lambda x, value: (x + 1, repr(value)))
    assert [function(t(1), value)[1] for value in (a, b, a, b)] == [repr(a), repr(b)] * 2
    assert traces(function) == 2


def test_ways_of_writing_a_call_share_a_graph(convert):
    function = convert(lambda x, y=2.0, nan=float("nan"): x * y)
    results = function(t(1)), function(t(2), 2.0), function(y=2.0, x=t(3)), function(t(4), nan=float("nan"))
    assert [float(result) for result in results] == [2, 4, 6, 8]
    assert traces(function) == 1


def test_all_that_a_trace_can_see_of_tensors_is_in_the_key(convert):
    def facts(x, y):
        return x.shape, x.dtype, (x * 2).stop_gradient, x.is_leaf, x is y, sampan.ones([1]).dtype

    function, x, leaf = convert(facts), t(1), t(1, stop_gradient=False)
    for args in [(x, t(1)), (x, x), (t(1, 2), x), (x.astype("int32"), x), (leaf, x), (leaf * 1, x)]:
        assert function(*args) == facts(*args)
    with sampan.no_grad():
        assert function(leaf, x) == facts(leaf, x)
    sampan.set_default_dtype("float64")
    try:
        assert function(x, x) == facts(x, x)
    finally:
        sampan.set_default_dtype("float32")


@pytest.mark.parametrize("nest", [Pair, Batch, types.SimpleNamespace])
def test_tensors_in_nests_are_inputs(convert, nest):
    function = convert(lambda it: it.a - it.b["k"][0])
    assert [float(function(nest(a=t(n), b=collections.defaultdict(list, k=[t(1)])))) for n in (3, 5)] == [2, 4]
    assert traces(function) == 1


def test_arrays_are_tensors_only_in_a_full_graph():
    full, default = to_static(lambda x: x + 1, full_graph=True), to_static(lambda x: x + 1)
    for array in np.zeros(2), np.ones(2):
        assert isinstance(full(array), sampan.Tensor) and isinstance(default(array), np.ndarray)
        assert full(array).tolist() == default(array).tolist() == (array + 1).tolist()
    assert traces(full) == 1


@pytest.mark.parametrize("full", [True, False])
def test_a_spec_lets_lengths_vary(full):
    function = to_static(lambda x: x.reshape([x.shape[0], 2, 1]).sum(1), [InputSpec([None, 2])], full_graph=full)
    assert [function(sampan.ones([n, 2])).tolist() for n in (1, 3)] == [[[2]], [[2]] * 3]
    assert traces(function) == 1


def test_lengths_that_must_be_known_get_their_own_graphs():
    function = to_static(lambda x: x * len("a" * x.shape[0]), [InputSpec([None])], full_graph=True)
    assert [function(sampan.ones([n])).tolist() for n in (1, 2, 1)] == [[1], [2, 2], [1]]


class Net(nn.Layer):
    offset = 0

    def __init__(self):
        super().__init__()
        self.linear, self.drop, self.act = nn.Linear(1, 1), nn.Dropout(1.0), nn.LeakyReLU(0.5)
        self.stack = nn.Sequential(nn.Identity())
        self.factor, self.sizes, self.table = 3, [1], {"k": 1}
        self.array, self.config, self.note = np.ones(1, "float32"), types.SimpleNamespace(k=1), 0
        self.shift, self.local = t(1), threading.local()
        self.local.k = 1

    def forward(self, x):
        x = self.stack(self.act(-x)) + self.linear(x) + self.drop(x) + self.shift + sampan.to_tensor(self.array)
        return x * self.factor * scale + sum(self.sizes) + self.table["k"] + self.config.k + self.offset + self.local.k


OUTSIDE_CHANGES = {
    "attribute": lambda net, patch: setattr(net, "factor", 4),
    "global": lambda net, patch: patch.setitem(globals(), "scale", 5),
    "shadowed built-in": lambda net, patch: patch.setitem(globals(), "sum", lambda items: 9),
    "list": lambda net, patch: net.sizes.append(2),
    "dict": lambda net, patch: net.table.update(k=2),
    "array": lambda net, patch: net.array.fill(2),
    "namespace": lambda net, patch: setattr(net.config, "k", 2),
    "thread's own": lambda net, patch: setattr(net.local, "k", 2),
    "class": lambda net, patch: patch.setattr(Net, "offset", 1),
    "shadowed class": lambda net, patch: (delattr(net, "note"), setattr(net, "offset", 1)),
    "mode": lambda net, patch: net.drop.eval(),
    "setting": lambda net, patch: setattr(net.act, "_negative_slope", 0.25),
    "sublayer": lambda net, patch: setattr(net, "linear", nn.Identity()),
    "appended": lambda net, patch: net.stack.append(nn.Tanh()),
    "hook": lambda net, patch: net.act.register_forward_post_hook(lambda layer, inputs, output: output * 2),
    "shape": lambda net, patch: setattr(net, "shift", t(1, 2)),
}
HARMLESS_CHANGES = {
    "unnamed": lambda net: (setattr(net, "note", 1), setattr(net, "tag", 1), setattr(net, "kept", t(1))),
    "equal": lambda net: (setattr(net, "sizes", [1]), setattr(net, "table", {"k": 1})),
    "tensor": lambda net: setattr(net, "shift", t(7)),
    "parameter": lambda net: setattr(net.linear, "weight", net.create_parameter([1, 1])),
    "elements": lambda net: net.linear.bias.set_value(t(4)),
}


@pytest.mark.parametrize("change", OUTSIDE_CHANGES)
def test_a_change_from_outside_is_seen(convert, change, monkeypatch):
    net = convert(Net())
    before = net(t(1)).tolist()
    OUTSIDE_CHANGES[change](net, monkeypatch)
    assert before != net(t(1)).tolist() == pytest.approx(Net.forward(net, t(1)).tolist())


@pytest.mark.parametrize("change", HARMLESS_CHANGES)
def test_some_changes_need_no_new_trace(convert, change):
    net = convert(Net())
    net(t(1))
    HARMLESS_CHANGES[change](net)
    assert net(t(1)).tolist() == pytest.approx(Net.forward(net, t(1)).tolist())
    assert traces(net) == 1


def test_both_modes_keep_their_graphs(convert):
    net = convert(Net())
    for mode in (True, False) * 3:
        assert float(net.train(mode)(t(1))) == pytest.approx(float(Net.forward(net, t(1))))
    assert traces(net) == 2


def test_freezing_a_parameter_is_seen(convert):
    net = convert(nn.Linear(1, 1))
    for frozen in (False, True) * 2:
        net.requires_grad_(not frozen)
        assert net(t(1)).stop_gradient == frozen
    assert traces(net) == 2


def test_tensors_that_were_one_may_part(convert):
    a = b = t(1)
    function = convert(lambda: a - b)
    assert float(function()) == 0
    a = t(5)
    assert float(function()) == 4
    a, b = b, a
    assert float(function()) == -4
    a = b = t(3)
    assert float(function()) == 0
    assert traces(function) == 2


class Recurrent(nn.Layer):
    def __init__(self):
        super().__init__()
        self.linear = nn.utils.weight_norm(nn.Linear(1, 1))
        self.state, self.older, self.outputs = None, t(0), []

    def forward(self, x):
        h, c = self.state or (x * 0, x * 0)
        self.state, self.older = (self.linear(x) + h + self.older, c + x), c
        self.outputs.append(x * 2)
        self.last = x + 1
        return self.state[0]


def state_of(net):
    return list(
        map(float, [*net.state, net.older, net.last, *net.outputs, net.linear.weight, net.linear.weight_g.grad])
    )


def test_stored_tensors_are_stored_on_every_call(convert):
    eager, net = Recurrent(), Recurrent()
    net.set_state_dict(eager.state_dict())
    convert(net)
    for step in range(8):
        for model in eager, net:
            if step == 5:
                model.state, model.outputs = None, []
            model(t(step)).backward(retain_graph=True)
        assert state_of(net) == pytest.approx(state_of(eager), rel=1e-5)
    assert traces(net) <= 5


def test_arguments_are_changed_in_place(convert):
    def change(items, table):
        items.append(items[0] * 2)
        table["new"], table["count"] = table.pop("old") + 1, 1

    function = convert(change)
    for n in 1, 2:
        items, table = [t(n)], {"old": t(n)}
        function(items, table)
        assert list(map(float, items)) == [n, 2 * n]
        assert {key: float(value) for key, value in table.items()} == {"new": n + 1, "count": 1}
    assert traces(function) == 1


def test_results_are_new_for_each_call(convert):
    known = [1]
    function = convert(lambda x: (sampan.distribution.Normal(x, x * 2), {1}, known))
    first, second = function(t(1)), function(t(2))
    assert [float(first[0].scale), float(second[0].scale)] == [2, 4]
    assert first[1] == second[1] and first[1] is not second[1] and first[2] is known


def test_the_cache_is_bounded(convert, monkeypatch):
    monkeypatch.setattr(_cache, "MOST", 12)
    function = convert(lambda x, n: x + n)
    with pytest.warns(UserWarning, match="more than 10 times") as caught:
        assert [float(function(t(0), n)) for n in range(15)] == list(range(15))
    assert len(caught) == 1 and caught[0].filename == __file__ and len(function._cache) == 12


def test_threads_share_a_trace(convert):
    function, results = convert(lambda x: x * 2), {}
    threads = [threading.Thread(target=lambda n=n: results.update({n: float(function(t(n)))})) for n in range(6)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == {n: 2 * n for n in range(6)} and traces(function) == 1
