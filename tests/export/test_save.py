"""The arguments of jit.save, the files that it writes, and what it refuses."""

import copy
import os
from pathlib import Path

import numpy as np
import pytest
from sampan.jit.dy2static.utils import Dygraph2StaticException

import sampan as paddle
from export.harness import assert_alike, check, eagerly, floats, on_paddle, ops_in, run_layer, run_predictor
from sampan import nn
from sampan.static import InputSpec

ROWS = InputSpec([None, 3])
X = floats(4, 3)
FIXTURE = Path(__file__).parents[1] / "data" / "models" / "gate"


def inputs_in(prefix):
    attributes = [{a["N"]: a["AT"]["D"] for a in op["A"]} for op in ops_in(prefix) if op["#"] == "1.data"]
    return [(each["name"], each["shape"]) for each in attributes]


def parameters_in(prefix):
    """Tell for each name whether it is trainable."""
    return {op["A"][3]: bool(op["OA"][2]) for op in ops_in(prefix) if op["#"] == "p"}


class Gate(nn.Layer):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(3, 3, nn.initializer.Assign(np.tri(3)), nn.initializer.Constant(0.5))

    def forward(self, x):
        x = self.linear(x)
        while x.max() > 1:
            x = x / 2
        return x if x.sum() > 0 else -x


def test_the_format_stays_as_it_is(oracle, tmp_path):
    with paddle.utils.unique_name.guard():
        paddle.jit.save(Gate(), tmp_path / "gate", [ROWS])
    for suffix in (".json", ".pdiparams"):
        assert (tmp_path / "gate").with_suffix(suffix).read_bytes() == FIXTURE.with_suffix(suffix).read_bytes()
    feeds, expected = [[np.array([[1, 2, 3]], "float32")]], [[np.array([[0.8125, 0.6875, 0.4375]], "float32")]]
    assert_alike(on_paddle(oracle, run_predictor, FIXTURE, feeds), expected, "Paddle")
    assert_alike(run_layer(paddle, FIXTURE, feeds), expected, "Sampan")


class Mixed(nn.Layer):
    def __init__(self):
        super().__init__()
        self.linear, self.unused, self.norm = nn.Linear(3, 3), nn.Linear(2, 2), nn.BatchNorm1D(3)
        self.twin, self.dropout = copy.deepcopy(self.linear), nn.Dropout()
        self.twin.weight.name, self.twin.bias.stop_gradient = self.linear.weight.name, True
        self.twin.weight.set_value(floats(3, 3))
        self.shift, self.calls = paddle.to_tensor(floats(3)), 0

    def forward(self, x):
        self.calls += 1
        self.seen = x
        return self.dropout(self.norm(self.twin(self.linear(x)))) + self.shift


def test_a_layer_is_saved_for_inference_and_left_as_it_was(oracle, tmp_path):
    layer = Mixed()
    before, random_state = dict(vars(layer)), paddle._C.save_random_state()
    paddle.jit.save(layer, prefix := tmp_path / "new folder é" / "model", [ROWS])
    assert vars(layer).keys() == before.keys() and layer.calls == 0 and layer.norm.training
    assert not layer.norm._mean.any() and paddle._C.save_random_state() == random_state
    name = layer.linear.weight.name
    assert parameters_in(prefix) == {
        **dict.fromkeys(
            [name, f"{name}_1", layer.linear.bias.name, layer.norm.weight.name, layer.norm.bias.name], True
        ),
        **dict.fromkeys([layer.twin.bias.name, layer.norm._mean.name, layer.norm._variance.name, "constant_0"], False),
    }
    layer.eval()
    assert_alike(on_paddle(oracle, run_layer, prefix, [[X]]), eagerly(layer, [[X]]), "Paddle")


def nested(pair, named, factor=2, absent=None, *rest):
    return {"b": pair[0] * factor + named["z"], "a": (pair[1] - named["y"], None, 3), "c": pair[0].shape[0]}


def test_nests_are_flattened_as_in_paddle(oracle, tmp_path):
    specs = [[ROWS, InputSpec([3], name="own")], {"z": X, "y": InputSpec([1])}, 5, None, InputSpec([2], "int64")]
    paddle.jit.save(nested, prefix := tmp_path / "model", specs)
    assert inputs_in(prefix) == [("pair_0", [-1, 3]), ("own", [3]), ("y", [1]), ("z", [4, 3]), ("input_4", [2])]
    assert os.listdir(tmp_path) == ["model.json"]
    feeds, expected = [[X, X[0], X[0, :1], X, np.array([1, 2])]], [[X[0] - X[0, 0], X * 6, np.array(4)]]
    for way in (run_layer, run_predictor):
        assert_alike(on_paddle(oracle, way, prefix, feeds), expected, way.__name__)


def test_outputs_that_are_inputs_or_alike(oracle, tmp_path):
    check(oracle, tmp_path / "model", lambda x: (x, x, x * 2, x * 2, x * 2, paddle.ones([1]), paddle.ones([1])), [X])


@pytest.mark.parametrize("full", [True, False])
def test_a_converted_function_has_its_own_spec(full, tmp_path):
    def double(x, *, factor=2):
        return x * factor

    paddle.jit.save(described := paddle.jit.to_static(double, [ROWS], full_graph=full), tmp_path / "spec")
    assert inputs_in(tmp_path / "spec") == [("x", [-1, 3])]
    with pytest.raises(ValueError, match="conflicts"):
        paddle.jit.save(described, tmp_path / "spec", [InputSpec([2])])
    called = paddle.jit.to_static(double, full_graph=full)
    with pytest.raises(ValueError, match="give an input_spec"):
        paddle.jit.save(called, tmp_path / "called")
    called(paddle.to_tensor(X), factor=3)
    paddle.jit.save(called, tmp_path / "called")
    assert inputs_in(tmp_path / "called") == [("x", [4, 3])]
    assert_alike(run_layer(paddle, tmp_path / "called", [[X]]), [[X * 3]], "Sampan")


class Doubled(paddle.autograd.PyLayer):
    @staticmethod
    def forward(ctx, x):
        return x * 2

    @staticmethod
    def backward(ctx, grad):
        return grad * 2


def test_hooks_and_the_forward_step_of_a_py_layer_are_saved(oracle, tmp_path):
    layer = nn.Linear(3, 2)
    layer.register_forward_pre_hook(lambda _, inputs: Doubled.apply(inputs[0]))
    layer.register_forward_post_hook(lambda _, inputs, output: output.tanh())
    check(oracle, tmp_path / "model", layer, [X])


class TwoWays(nn.Layer):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Linear(3, 2), nn.Linear(3, 1)

    @paddle.jit.to_static(input_spec=[ROWS, InputSpec([None, 1], "int64")], full_graph=True)
    def forward(self, x, label):
        scores = self.first(x)
        return nn.functional.cross_entropy(scores, label), scores

    @paddle.jit.to_static(input_spec=[ROWS], full_graph=True)
    def other(self, z):
        return self.second(z)

    @paddle.jit.to_static(property=True)
    def sizes(self):
        return [1, 2]


def test_each_converted_method_is_saved(oracle, tmp_path):
    paddle.jit.save(layer := TwoWays(), prefix := str(tmp_path / "m"))
    assert sorted(os.listdir(tmp_path)) == ["m.json", "m.other.json", "m.other.pdiparams", "m.pdiparams"]
    got = oracle.run(lambda paddle: paddle.jit.load(prefix).other(paddle.to_tensor(X)).numpy())
    assert_alike([[got]], eagerly(layer.other, [[X]]), "Paddle")
    with pytest.raises(ValueError, match="input_spec must be None"):
        paddle.jit.save(layer, prefix, [ROWS])


def test_combined_parameters_and_properties(oracle, tmp_path):
    paddle.jit.save(TwoWays(), tmp_path / "apart")
    paddle.jit.save(TwoWays(), tmp_path / "m", combine_params=True)
    sizes = [(tmp_path / f"{name}.pdiparams").stat().st_size for name in ("m", "apart", "apart.other")]
    assert sizes[0] == sizes[1] + sizes[2]

    def encoded(paddle):
        properties = paddle.base.core.Property()
        properties.set_ints("TwoWays.sizes", [1, 2])
        return properties.serialize_to_string()

    assert (tmp_path / "m.meta").read_bytes() == oracle.run(encoded)


def test_forward_may_be_skipped(tmp_path):
    layer = nn.Linear(3, 2)
    layer.negated = paddle.jit.to_static(lambda x: -x, [ROWS])
    paddle.jit.save(layer, tmp_path / "m", skip_forward=True)
    assert os.listdir(tmp_path) == ["m.negated.json"]


def test_outputs_and_inputs_may_be_pruned(oracle, tmp_path):
    layer, prefix = TwoWays(), tmp_path / "model"
    for output in (1, layer.forward.outputs[1]):
        paddle.jit.save(layer.forward, prefix, output_spec=[output], input_names_after_prune=["x"])
        assert_alike(on_paddle(oracle, run_layer, prefix, [[X]]), eagerly(layer.first, [[X]]), "Paddle")
    with pytest.raises(ValueError, match="need 'label'"):
        paddle.jit.save(layer.forward, prefix, input_names_after_prune=["x"])


def test_a_model_saves_its_network(tmp_path):
    model = paddle.Model(nn.Sequential(nn.Linear(3, 2), nn.Dropout()))
    model.prepare()
    (expected,) = model.predict_batch([X])
    model.network.train()
    model.save(tmp_path / "model", training=False)
    assert model.network[1].training and inputs_in(tmp_path / "model")[0][1] == [-1, 3]
    assert_alike(run_layer(paddle, tmp_path / "model", [[X]]), [[expected]], "Sampan")


def test_a_model_without_parameters_leaves_no_old_ones(tmp_path):
    paddle.jit.save(nn.Linear(3, 2), tmp_path / "model", [ROWS])
    paddle.jit.save(nn.ReLU(), tmp_path / "model", [ROWS])
    assert os.listdir(tmp_path) == ["model.json"]


@pytest.mark.parametrize(
    ("arguments", "options", "error", "text"),
    [
        ((3, "m", [ROWS]), {}, TypeError, "a Layer or a function"),
        ((nn.ReLU(), "folder/", [ROWS]), {}, ValueError, "names a folder"),
        ((nn.ReLU(), None, [ROWS]), {}, ValueError, "must be a string"),
        ((nn.ReLU(), "m", ROWS), {}, TypeError, "list or a tuple"),
        ((nn.ReLU(), "m", [ROWS, ROWS]), {}, TypeError, "positional argument"),
        ((nn.ReLU(), "m", [ROWS]), {"clip": True}, ValueError, "no option 'clip'"),
        ((nn.ReLU(), "m", [ROWS]), {"output_spec": [1]}, ValueError, "but there are 1"),
        ((nn.ReLU(), "m", [ROWS]), {"output_spec": [paddle.ones([1])]}, ValueError, "positions of outputs"),
        ((nn.ReLU(), "m", [ROWS]), {"input_names_after_prune": ["y"]}, ValueError, "none is named"),
        ((paddle.add, "m", [InputSpec([1], name="a")] * 2), {}, ValueError, "both be named 'a'"),
        ((lambda x: None, "m", [ROWS]), {}, ValueError, "returns no tensor"),
    ],
)
def test_bad_arguments(arguments, options, error, text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(error, match=text):
        paddle.jit.save(*arguments, **options)
    assert not os.listdir()


def calls_python(x):
    return paddle.static.py_func(np.tanh, x, paddle.zeros_like(x))  # here


def takes_gradients(x):
    return paddle.grad(x * x, x)[0]  # here


def views_bytes(x):
    return x.view("int32") + 1  # here


def chooses_an_axis(x):
    return x.sum(x.shape[0] % 2)  # here


def chooses_a_stride(x):
    return nn.functional.conv1d(x[None], paddle.ones([1, 1, 1]) * x[None, :, :1], stride=x.shape[0])  # here


@pytest.mark.parametrize(
    ("function", "text"),
    [
        (calls_python, "py_func cannot be saved in a model: it runs Python code"),
        (takes_gradients, "cannot take gradients"),
        (views_bytes, "view_dtype cannot be saved"),
        (chooses_an_axis, "sum cannot be saved in a model: Paddle needs one of its numbers"),
        (chooses_a_stride, "conv cannot be saved in a model: Paddle's conv2d needs its strides"),
    ],
)
def test_a_refusal_names_the_line_and_touches_no_file(function, text, tmp_path):
    (tmp_path / "model.json").write_text("old")
    with pytest.raises((NotImplementedError, Dygraph2StaticException), match=f"(?s){text}.*test_save.py.*# here$"):
        paddle.jit.save(function, tmp_path / "model", [ROWS])
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("function", "text"),
    [
        (lambda x: [row * 2 for row in x], "list of unknown length"),
        (lambda x: x if x.sum() > 0 else None, "same dtypes and ranks"),
        (lambda x: x if x.sum() > 0 else x[0], "same dtypes and ranks"),
    ],
)
def test_results_must_have_one_form(function, text, tmp_path):
    with pytest.raises(Dygraph2StaticException, match=text):
        paddle.jit.save(function, tmp_path / "model", [ROWS])
