from collections import OrderedDict
from operator import delitem, setitem

import pytest

import sampan
from sampan import nn


def shown(value, paddle):
    if isinstance(value, (list, tuple)):
        return [shown(item, paddle) for item in value]
    return repr(value) if isinstance(value, paddle.nn.Layer) else value


def outcome(make, action, paddle):
    container = make(paddle.nn, paddle.nn.ReLU(), paddle.nn.Tanh())
    try:
        result = shown(action(container, paddle.nn.Sigmoid()), paddle)
    except Exception as error:
        result = type(error).__name__
    return result, repr(container), len(container)


LIST_ACTIONS = [
    lambda c, new: [c[0], c[-1], c[::-1], c[1:], *c],
    lambda c, new: c[2],
    lambda c, new: c[-3],
    lambda c, new: c.append(new),
    lambda c, new: c.extend([new, new]),
    *(lambda c, new, index=index: c.insert(index, new) for index in [0, -1, 2, 3]),
    lambda c, new: c.append(3),
    lambda c, new: setitem(c, 1, new),
    lambda c, new: setitem(c, 2, new),
    lambda c, new: delitem(c, 0),
]
NAMED_ACTIONS = [
    lambda c, new: [c["b"], c.a, *c],
    lambda c, new: c["c"],
    lambda c, new: setitem(c, "b", new),
    lambda c, new: setitem(c, "c", new),
    lambda c, new: delitem(c, "a"),
]
CASES = {
    lambda nn, *layers: nn.Sequential(*layers): LIST_ACTIONS,
    lambda nn, *layers: nn.LayerList(iter(layers)): [
        *LIST_ACTIONS,
        lambda c, new: c.pop(0),
        lambda c, new: c.__add__([new]),
        lambda c, new: c.__iadd__([new]),
        lambda c, new: delitem(c, slice(1)),
        lambda c, new: c.append(None),
    ],
    lambda nn, b, a: nn.Sequential(("b", b), ["a", a]): NAMED_ACTIONS,
    lambda nn, b, a: nn.Sequential(OrderedDict(b=b, a=a)): NAMED_ACTIONS,
    lambda nn, b, a: nn.LayerDict({"b": b, "a": a}): [
        *NAMED_ACTIONS,
        lambda c, new: [*c.keys(), *c.values(), *c.items(), "a" in c, "c" in c],
        lambda c, new: c.pop("b"),
        lambda c, new: c.clear(),
        lambda c, new: (c.update([("keys", new)]), list(c.keys())),
        lambda c, new: c.update(type(c)({"c": new})),
        lambda c, new: c.update([("c",)]),
        lambda c, new: c.update(3),
    ],
}


@pytest.mark.parametrize(("make", "action"), [(make, action) for make in CASES for action in CASES[make]])
def test_layer_containers(oracle, make, action):
    oracle.agrees(lambda paddle: outcome(make, action, paddle))


def test_parameter_containers(oracle):
    def program(paddle):
        a, b, c = (paddle.create_parameter([2], "float32") for _ in range(3))
        listed, named = paddle.nn.ParameterList([a]).append(b), paddle.nn.ParameterDict({"b": b})
        listed[0] = c
        named["a"] = a
        named.update([("b", c)])
        with pytest.raises(TypeError):
            listed.append(a.detach())
        return list(listed), listed[1], listed.state_dict(), list(named), named["b"], len(named), named.state_dict()

    oracle.agrees(program)


def test_positions_count_from_the_end():
    layers = nn.Sequential(("a", nn.ReLU()), ("b", nn.ReLU()))
    layers[-1] = last = nn.Tanh()
    assert len(layers) == 2 and layers.b is last
    parameter = sampan.create_parameter([1], "float32")
    assert nn.ParameterList([parameter])[-1] is parameter


def test_appending_after_a_deletion_replaces_nothing():
    layers = nn.Sequential(nn.ReLU(), nn.Tanh())
    del layers[0]
    assert [type(layer) for layer in layers.append(nn.Sigmoid())] == [nn.Tanh, nn.Sigmoid]
