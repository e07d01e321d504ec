import copy
import pickle

import numpy as np
import pytest

import sampan
from oracle import assert_same, record
from sampan import jit

X = np.linspace(-1, 1, 12, dtype="float32").reshape(4, 3)
IDS = np.array([4, 0, 2])


def test_the_layer_is_paddles(oracle, saved):
    def program(paddle):
        with paddle.utils.unique_name.guard():
            layers = [paddle.jit.load(f"{saved}/{name}/model") for name in ("pair", "pair", "methods", "bare")]
        pair, _, methods, bare = layers
        x = paddle.to_tensor(X)
        return [
            [[[key, p.name, p.stop_gradient, p] for key, p in layer.state_dict().items()] for layer in layers],
            [[layer.training, len(layer.parameters()), len(layer.buffers()), layer.sublayers()] for layer in layers],
            [[spec.name, spec.shape, spec.dtype] for spec in pair._input_spec() + methods._input_spec("classify")],
            [pair(x, paddle.to_tensor(IDS)), pair(X[:1], IDS), methods(x), methods.classify(x), bare(x.clone())],
        ]

    oracle.agrees(program)


@pytest.mark.parametrize("convert", [False, True])
def test_fine_tuning_as_a_sublayer(oracle, saved, convert):
    def program(paddle):
        class Tuned(paddle.nn.Layer):
            def __init__(self):
                super().__init__()
                self.base, self.head = paddle.jit.load(f"{saved}/methods/model"), paddle.nn.Linear(4, 2)

            def forward(self, x):
                return self.head(self.base(x)) + self.base.classify(x)

        model, losses = Tuned(), []
        model.base.train()  # In Paddle, the mode of the layer around it does not reach it.
        if convert and paddle.__name__ == "sampan":
            model = paddle.jit.to_static(model, full_graph=True)
        optimizer = paddle.optimizer.Momentum(0.1, parameters=model.parameters())
        x = paddle.to_tensor(X, stop_gradient=False)
        for _ in range(4):
            losses.append(loss := model(x).square().mean())
            loss.backward()
            optimizer.step()
            optimizer.clear_grad()
        return losses, x.grad, dict(model.state_dict())

    oracle.agrees(program, 1e-4)


@pytest.mark.parametrize("convert", [False, True])
def test_modes(saved, convert):
    layer = jit.load(saved / "pair/model")
    layer = jit.to_static(layer, full_graph=True) if convert else layer
    x, ids = sampan.to_tensor(np.tile(X, (8, 1))), sampan.to_tensor(IDS)
    before = {key: value.numpy() for key, value in layer.state_dict().items()}
    expected = layer(x, ids)[2].numpy()
    np.testing.assert_array_equal(layer(x, ids)[2].numpy(), expected)
    layer.train()
    assert not np.allclose(layer(x, ids)[2].numpy(), layer(x, ids)[2].numpy())
    layer.eval().set_state_dict(before)
    np.testing.assert_array_equal(layer(x, ids)[2].numpy(), expected)


def test_under_to_static_with_unknown_lengths(saved):
    layer = jit.load(saved / "image/model")
    spec = [sampan.static.InputSpec([None, 3, None, None])]
    function = jit.to_static(lambda x: layer(x).flatten(1).sum(1), spec, full_graph=True)
    for x in (sampan.rand([1, 3, 9, 9]), sampan.rand([2, 3, 12, 7])):
        np.testing.assert_allclose(function(x).numpy(), layer(x).sum([1, 2, 3]).numpy(), 1e-5, 1e-5)
    assert function.get_traced_count() == 1


def test_a_deep_copy_has_its_own_parameters(saved):
    layer = jit.load(saved / "methods/model")
    expected, twin = layer.classify(X).numpy(), copy.deepcopy(layer)
    np.testing.assert_array_equal(twin.classify(X).numpy(), expected)
    for parameter in twin.parameters():
        parameter.set_value(sampan.zeros_like(parameter))
    assert not twin.classify(X).numpy().any() and not twin(X).numpy().any()
    np.testing.assert_array_equal(layer.classify(X).numpy(), expected)
    with pytest.raises(NotImplementedError, match=r"write it with jit\.save"):
        pickle.dumps(layer)


def test_the_program_follows_the_layer(saved):
    layer = jit.load(saved / "methods/model")
    program = layer.program("classify")
    layer.param_0.set_value(layer.param_0 + 1)
    np.testing.assert_allclose(sampan.static.Executor().run(program, {"z": X})[0], layer.classify(X).numpy(), 1e-6)
    with pytest.raises(ValueError, match=r"no method 'other', only \['forward', 'classify'\]"):
        layer.program("other")


def test_every_way_to_name_a_model(saved, copy_of, monkeypatch):
    expected, folder = jit.load(saved / "mlp/model")(X).numpy(), copy_of("mlp", "a b/模型 [1] \udcff")
    (folder / "model.vocab.json").write_text('{"a": 1}')
    monkeypatch.chdir(folder)
    layers = [jit.load(path) for path in (folder, folder / "model.json", bytes(folder / "model"), "model", ".")]
    (folder / "model.pdiparams").rename("weights")
    layers.append(jit.load("model", params_filename="weights"))
    (folder / "model.json").rename("net.json")
    layers.append(jit.load(folder, model_filename="net.json", params_filename="weights"))
    for layer in layers:
        np.testing.assert_array_equal(layer(X).numpy(), expected)
        assert not hasattr(layer, "vocab")


def test_paddle_2s_notes_give_keys_and_freeze(copy_of):
    folder = copy_of("old")
    assert list(sampan.load(folder / "model")) == ["linear_0.b_0", "linear_0.w_0", "linear_1.b_0", "linear_1.w_0"]
    assert not any(parameter.stop_gradient for parameter in jit.load(folder / "model").parameters())
    notes = {"linear_0.w_0": {"structured_name": "first.weight", "stop_gradient": True, "trainable": False}}
    (folder / "model.pdiparams.info").write_bytes(pickle.dumps(notes, 2))
    layer, state = jit.load(folder / "model"), sampan.load(folder / "model", return_numpy=True)
    assert [parameter.stop_gradient for parameter in layer.parameters()] == [False, True, False, False]
    np.testing.assert_array_equal(state["first.weight"], layer.param_1.numpy())
    for content in (pickle.dumps([1], 2), pickle.dumps(print, 2), b"\x80\x02}"):
        (folder / "model.pdiparams.info").write_bytes(content)
        with pytest.raises(ValueError, match=r"cannot read .*model\.pdiparams\.info"):
            jit.load(folder / "model")


@pytest.mark.parametrize(
    ("misuse", "kind", "message"),
    [
        (
            lambda path: jit.load(path)(X),
            ValueError,
            r"forward: the model has the inputs \['x', 'ids'\], but was given 1",
        ),
        (lambda path: jit.load(path)(X, [1]), TypeError, "'ids' must be a Tensor or an array"),
        (lambda path: jit.load(path)(X.astype("float64"), IDS), ValueError, "must be float32"),
        (lambda path: jit.load(path, separate_params=True), ValueError, "no option separate_params"),
        (lambda path: jit.load(None), TypeError, "must be a path"),
    ],
)
def test_misuse(saved, misuse, kind, message):
    with pytest.raises(kind, match=message):
        misuse(saved / "pair/model")


@pytest.mark.parametrize("convert", [False, True])
def test_a_tuned_layer_is_saved_again_without_a_spec(oracle, saved, tmp_path, convert):
    pair, methods = jit.load(saved / "pair"), jit.load(saved / "methods")
    for layer, loss in ((pair, pair(X, IDS)[2]), (methods, methods.classify(X))):
        loss.sum().backward()
        sampan.optimizer.SGD(0.1, parameters=layer.parameters()).step()
    expected = [pair(X, IDS), methods(X), methods.classify(X)]
    jit.save(jit.to_static(pair, full_graph=True) if convert else pair, tmp_path / "pair")
    jit.save(methods, tmp_path / "methods")
    jit.save(methods, tmp_path / "fixed", [sampan.static.InputSpec([4, 3])])

    def program(paddle):
        pair, methods, fixed = (paddle.jit.load(f"{tmp_path}/{name}") for name in ("pair", "methods", "fixed"))
        specs = pair._input_spec() + methods._input_spec("classify") + fixed._input_spec()
        return [pair(X, IDS), methods(X), methods.classify(X)], [[spec.name, spec.shape] for spec in specs]

    inputs = [["x", [-1, 3]], ["ids", [-1]], ["z", [-1, 3]], ["x", [4, 3]]]
    assert_same(oracle.run(program), [record(expected, sampan), inputs], 1e-5, 1e-6)
    oracle.agrees(program)
