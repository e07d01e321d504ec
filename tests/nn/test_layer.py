import copy
import gc
import pickle
import warnings
import weakref
from collections import OrderedDict

import numpy as np
import pytest

import sampan
from sampan import nn


def model(paddle):
    m = paddle.nn.Layer()
    m.fc = paddle.nn.Linear(1, 2)
    m.w = m.create_parameter([1])
    m.register_buffer("kept", paddle.to_tensor([1.0]))
    m.register_buffer("steps", paddle.to_tensor([1]))
    m.scratch = paddle.to_tensor([2.0])
    return m


def one(paddle):
    return paddle.to_tensor([1.0])


def outcome(action, paddle):
    """What an action returns or raises, its warnings, and the model afterwards."""
    with paddle.utils.unique_name.guard(), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        m = model(paddle)
        try:
            result = action(paddle, m)
        except Exception as error:
            result = type(error).__name__
    return {
        "result": repr(result) if isinstance(result, paddle.nn.Layer) else result,
        "warnings": [str(item.message) for item in caught if "Skip" in str(item.message)],
        "tables": [list(m._parameters), list(m._buffers), list(m._sub_layers)],
        "visible": [type(getattr(m, name, 0)).__name__.replace("EagerParamBase", "Parameter") for name in NAMES],
        "saved": list(m.state_dict()),
        "tensors": dict(m.to_static_state_dict()),
        "repr": repr(m),
    }


def keys(pairs):
    return [key for key, _ in pairs]


NAMES = ["fc", "w", "kept", "scratch", "new", "training", "train"]
VALUES = [
    lambda p, m: None,
    lambda p, m: 3,
    lambda p, m: one(p),
    lambda p, m: m.fc.bias,
    lambda p, m: p.nn.ReLU(),
]


@pytest.mark.parametrize("name", ["fc", "w", "new"])
@pytest.mark.parametrize("value", VALUES)
def test_assignment(oracle, name, value):
    oracle.agrees(lambda paddle: outcome(lambda p, m: setattr(m, name, value(p, m)), paddle))


ACTIONS = [
    *(lambda p, m, value=value: setattr(m, "kept", value(p, m)) for value in VALUES),
    *(lambda p, m, name=name: delattr(m, name) for name in ["fc", "w", "kept", "scratch", "new"]),
    lambda p, m: (setattr(m, "new", None), setattr(m, "new", one(p))),
    lambda p, m: (setattr(m, "w", None), setattr(m, "w", m.fc.weight)),
    lambda p, m: m._parameters.pop("w"),
    lambda p, m: m._parameters.update(w=m.fc.bias, new=m.fc.weight),
    lambda p, m: m._parameters.setdefault("new", m.w),
    lambda p, m: m._buffers.popitem()[0],
    lambda p, m: m._buffers.clear(),
    lambda p, m: m._sub_layers.__setitem__("fc", p.nn.ReLU()),
    lambda p, m: setattr(m, "_sub_layers", OrderedDict(new=p.nn.ReLU())),
    lambda p, m: (m._parameters.__delitem__("w"), setattr(m, "w", one(p))),
    lambda p, m: m.__getattr__("w"),
    lambda p, m: [name in dir(m) for name in NAMES],
    lambda p, m: m.add_sublayer("train", p.nn.ReLU()),
    lambda p, m: m.add_sublayer("training", p.nn.ReLU()),
    lambda p, m: m.add_sublayer("new", 3),
    lambda p, m: m.add_module("new", None),
    *(lambda p, m, name=name: m.register_buffer(name, one(p)) for name in ["w", "scratch", "a.b", "", 1]),
    *(lambda p, m, value=value: m.register_buffer("new", value(p, m), persistent=False) for value in VALUES),
    *(lambda p, m, value=value: m.add_parameter("new", value(p, m)) for value in VALUES),
    lambda p, m: m.register_parameter("kept", m.w),
    *(lambda p, m, path=path: m.get_parameter(path) for path in ["fc.weight", "fc.x", "fc"]),
    *(lambda p, m, path=path: m.get_buffer(path) for path in ["kept", "w"]),
    *(lambda p, m, path=path: m.get_sublayer(path) for path in ["", "fc", "w"]),
    *(lambda p, m, path=path: m.set_sublayer(path, p.nn.ReLU()) for path in ["", "fc", "fc.x", "w"]),
    lambda p, m: m.set_submodule("new", p.nn.ReLU(), strict=True),
    lambda p, m: m(),
    lambda p, m: m.backward(),
    lambda p, m: m.get_extra_state(),
    lambda p, m: m.train(3),
    lambda p, m: [m.eval().fc.training, m.train().fc.training, m.train(False).training],
    lambda p, m: [m.full_name(), m.w.name, m.fc.bias.name, m.create_tensor().name, m.create_tensor("t").name],
    lambda p, m: [type(name, (p.nn.Layer,), {})().full_name() for name in ["ReLU", "MyHTTPNet2D", "_a_B", "L1Loss"]],
    lambda p, m: [item.trainable for item in m.requires_grad_(False).parameters()],
    lambda p, m: list(m.state_dict(prefix="x.")),
    lambda p, m: [m.state_dict(None, "x.", keep)["x.w"] is m.w for keep in (True, False)],
    lambda p, m: m.set_sublayer("new", module=p.nn.ReLU()),
    lambda p, m: [m.state_dict(**options)["w"] is m.w for options in [{}, {"keep_vars": False}, {"prefix": ""}]],
    lambda p, m: list(m.state_dict({"old": 1}, False, "x")),
    lambda p, m: m.register_state_dict_hook(lambda state: {f"{key}!": state[key] for key in state}) and None,
    lambda p, m: m.set_state_dict({"w": np.ones(2, "f"), "other": 1, "kept": one(p) * 3, "scratch": one(p)}),
    lambda p, m: m.set_dict({m.w.name: one(p), "other": 1}, False)[1:] if not m._buffers.clear() else None,
    lambda p, m: m.set_state_dict(m.state_dict() | {"w": np.ones(1)}),
    lambda p, m: m.set_state_dict(m.state_dict() | {"w": [1.0]}),
    lambda p, m: m.load_state_dict({"w": one(p)}),
    lambda p, m: m.load_state_dict({"w": one(p), "other": 1}, strict=False)._asdict(),
    lambda p, m: m.to(dtype="float64"),
    lambda p, m: m.to("cpu", "float32"),
    lambda p, m: m.to(blocking=3),
    lambda p, m: m.to("nowhere"),
    lambda p, m: m.cuda(),
    lambda p, m: m.half(),
    lambda p, m: m.type("float64"),
    lambda p, m: m.double().float([p.nn.Linear]),
    lambda p, m: m.float(),
    lambda p, m: m.float(3),
    lambda p, m: m.astype("text"),
    lambda p, m: setattr(m.fc, "extra_repr", lambda: "two\nlines"),
]


@pytest.mark.parametrize("action", ACTIONS)
def test_method(oracle, action):
    oracle.agrees(lambda paddle: outcome(action, paddle))


def test_walks_of_a_model_with_shared_parts(oracle):
    def program(paddle):
        m, order = model(paddle), []
        m.again, m.tied, m.inner = m.fc, m.w, paddle.nn.Sequential(m.fc, paddle.nn.ReLU())
        m.apply(lambda layer: order.append(type(layer).__name__))
        return [
            order,
            list(m.state_dict()),
            [len(m.parameters()), len(m.parameters(False)), len(m.buffers()), len(m.sublayers(True))],
            [keys(m.named_children()), keys(m.named_modules(prefix="p")), keys(m.named_buffers("p"))],
            [keys(m.named_parameters("p", remove_duplicate=unique)) for unique in (True, False)],
            [keys(m.named_sublayers(remove_duplicate=unique)) for unique in (True, False)],
        ]

    oracle.agrees(program)


def test_overrides_and_properties(oracle):
    def program(paddle):
        calls = []

        class Custom(paddle.nn.Layer):
            def train(self, mode=True):
                calls.append(mode)
                return super().train(mode)

            value = property(lambda self: 1, lambda self, value: calls.append("set"))

        m = Custom()
        m.inner = Custom()
        m.eval()
        m.train()
        m.value = m.create_parameter([1])
        return calls, m.value, list(m._parameters)

    oracle.agrees(program)


def test_hooks(oracle):
    def program(paddle):
        class Scale(paddle.nn.Layer):
            def forward(self, x, by=1):
                return x * by

        m, seen = Scale(), []
        handles = [
            m.register_forward_pre_hook(lambda layer, args: args[0] + 1),
            m.register_forward_pre_hook(lambda layer, args: (args[0] * 2,), prepend=True),
            m.register_forward_pre_hook(lambda layer, args, kwargs: (args, {"by": 5}), with_kwargs=True),
            m.register_forward_post_hook(lambda layer, args, out: out - args[0]),
            m.register_forward_hook(lambda layer, args, kw, out: out * kw.get("by", 7), with_kwargs=True, prepend=True),
        ]
        m.register_forward_post_hook(lambda layer, args, out: seen.append(out), always_call=True)
        for handle in handles:
            m(3)
            handle.remove()
            handle.remove()
        with pytest.raises(TypeError):
            m(None)
        m.register_forward_pre_hook(lambda layer, args, kwargs: args, with_kwargs=True)
        with pytest.raises(RuntimeError):
            m(3)
        return seen

    oracle.agrees(program)


def test_a_hook_may_remove_itself():
    m = nn.Identity()
    handle = m.register_forward_pre_hook(lambda layer, args: handle.remove() or 5)
    m.register_forward_pre_hook(lambda layer, args: None)
    assert [m(1), m(1)] == [5, 1]


def test_gradients_are_cleared_and_converted():
    m = nn.Linear(1, 1)
    weight = m.weight
    m(one(sampan)).backward()
    assert m.double().weight is weight and weight.grad.dtype is sampan.float64 and weight.grad.tolist() == [[1]]
    m.clear_gradients()
    assert weight.grad.tolist() == [[0]]
    m.zero_grad()
    assert weight.grad is None


@pytest.mark.parametrize(
    ("convert", "floats", "integers"),
    [
        (nn.Layer.float16, sampan.float16, sampan.int64),
        (nn.Layer.bfloat16, sampan.bfloat16, sampan.int64),
        (lambda m: m.astype("float64"), sampan.float64, sampan.float64),
    ],
)
def test_conversions_that_paddle_skips(convert, floats, integers):
    m = convert(model(sampan))
    assert (m.fc.weight.dtype, m.scratch.dtype, m.steps.dtype) == (floats, floats, integers)


def test_a_refused_state_dict_changes_nothing():
    m = model(sampan)
    before = m.w.tolist()
    with pytest.raises(AssertionError, match=r"fc\.bias is paddle\.float64"):
        m.set_state_dict(m.state_dict() | {"w": one(sampan), "fc.bias": np.ones(2)})
    assert m.w.tolist() == before


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))])
def test_copies_are_independent(duplicate):
    m = model(sampan)
    m.tied, m.fc.owners, m.handle = m.w, [m], m.register_forward_pre_hook(print)
    other = duplicate(m)
    assert other.tied is other.w is not m.w and other.w.tolist() == m.w.tolist() and other.fc.owners[0] is other
    assert list(other.state_dict()) == list(m.state_dict()) and other.w.trainable
    other._parameters["w"] = None
    other.handle.remove()
    assert other.w is None and m.w is not None
    assert not other._forward_pre_hooks and m._forward_pre_hooks


def test_a_dropped_model_is_freed_without_the_collector():
    gc.disable()
    try:
        part = weakref.ref(model(sampan).fc)
        assert part() is None
    finally:
        gc.enable()


@pytest.mark.parametrize("value", VALUES[2:])
def test_forgetting_to_initialize(value):
    with pytest.raises(ValueError, match=r"super\(\).__init__\(\)"):
        nn.Layer.__new__(nn.Layer).part = value(sampan, model(sampan))
