import importlib

import pytest

import sampan
from nn.samples import build
from sampan import nn


@pytest.mark.parametrize(
    ("call", "shape"),
    [
        ("constant_(w, 3)", [2]),
        ("zeros_(w)", []),
        ("ones_(w)", [2]),
        ("eye_(w)", [3, 4]),
        ("dirac_(w, 2)", [4, 2, 3]),
        ("uniform_(w, -1, 3)", [5]),
        ("normal_(w, 1, 2)", [5]),
        ("trunc_normal_(w, 0.5, 2, -1, 1)", [5]),
        ("orthogonal_(w, 2)", [5, 3]),
        ("orthogonal_(w)", [3, 2, 2]),
        ("orthogonal_(w)", [3, 3]),
        ("xavier_uniform_(w, 2.0)", [4, 2, 3]),
        ("xavier_normal_(w, fan_in=7)", [4, 2]),
        ("kaiming_uniform_(w, 5**0.5)", [4, 2]),
        ("kaiming_normal_(w, mode='fan_out', nonlinearity='tanh')", [4, 2, 3]),
    ],
)
def test_functions(oracle, call, shape):
    def program(paddle):
        weight = paddle.create_parameter(shape, "float32")
        return build(f"nn.init.{call}", paddle, w=weight), weight, weight.is_leaf

    oracle.agrees(program, atol=1e-5)


@pytest.mark.parametrize("initialize", [nn.init.eye_, nn.init.orthogonal_])
def test_some_need_a_matrix(initialize):
    with pytest.raises(AssertionError, match=r"\[3\]"):
        initialize(sampan.ones([3]))


def test_lazy_parameters_draw_nothing_until_they_are_initialized(oracle):
    def program(paddle):
        with paddle.LazyGuard():
            layer = paddle.nn.Linear(2, 3)
        states = [layer.weight._is_initialized(), paddle.rand([1]), paddle.nn.Linear(1, 1).weight]
        layer.weight.initialize()
        layer.bias.set_value(paddle.ones([3]))
        return states, [(p, p._is_initialized()) for p in layer.parameters()]

    oracle.agrees(program)
    with pytest.raises(AssertionError, match="LazyGuard"):
        nn.Linear(1, 1).weight.initialize()


def test_one_process_holds_every_shard(oracle):
    def program(paddle):
        layer = paddle.nn.Linear(2, 3)
        shards = layer.sharded_state_dict("model.").values()
        return [(s.key, s.local_tensor, s.global_shape, s.global_offset) for s in shards], list(layer.full())

    oracle.agrees(program)


@pytest.mark.parametrize(
    ("module", "name", "expected"),
    [
        ("initializer.constant", "Constant", nn.initializer.Constant),
        ("layer", "Sigmoid", nn.Sigmoid),
        ("layer.norm", "_BatchNormBase", nn.BatchNorm2D.__base__),
        ("utils.weight_norm_hook", "weight_norm", nn.utils.weight_norm),
        ("modules.module", "Module", nn.Layer),
    ],
)
def test_inner_paths(module, name, expected):
    assert getattr(importlib.import_module(f"sampan.nn.{module}"), name) is expected
    assert build(f"nn.{module}.{name}", sampan) is expected
