"""Programs as saved models."""

import numpy as np
import pytest

import sampan as paddle
from export.harness import assert_alike, floats, on_paddle, run_layer, run_predictor, types_in
from sampan import static

X, LABELS = floats(4, 3), np.array([[0], [1], [1], [0]])


@pytest.fixture
def trained():
    """A program that has taken a step, its executor, and its variables."""
    paddle.enable_static()
    with static.program_guard(program := static.Program(), static.Program()), static.scope_guard(static.Scope()):
        x, label = static.data("x", [None, 3]), static.data("label", [None, 1], "int64")
        hidden = paddle.nn.functional.dropout(static.nn.batch_norm(static.nn.fc(x, 5)))
        hidden = static.nn.cond(hidden.sum() > 0, lambda: hidden * 2, lambda: hidden - 1)
        scores = static.nn.fc(hidden, 2)
        loss = paddle.nn.functional.cross_entropy(scores, label)
        static.auc(paddle.nn.functional.softmax(scores), label)
        paddle.optimizer.Adam(0.1).minimize(loss)
        (executor := static.Executor()).run(static.default_startup_program())
        executor.run(feed={"x": X, "label": LABELS})
        yield program, executor, x, label, hidden, scores, loss
    paddle.disable_static()


def test_only_what_the_outputs_need_is_saved(trained, oracle, tmp_path):
    program, executor, x, label, hidden, scores, loss = trained
    feed, count = {"x": X, "label": LABELS}, program.num_ops()
    expected = executor.run(program.clone(for_test=True), feed, [hidden, scores, loss])
    static.save_inference_model(tmp_path / "scores", x, scores, executor)
    static.save_inference_model(tmp_path / "loss", [label, x], [loss, scores], executor, program=program)
    static.save_inference_model(tmp_path / "head", [hidden], [scores], executor)
    assert program.num_ops() == count
    assert types_in(tmp_path / "head") == ["p", "p", "data", "matmul", "add", "fetch"]
    for name, inputs, outputs in (("scores", [X], [1]), ("loss", [LABELS, X], [2, 1]), ("head", expected[:1], [1])):
        for way in (run_layer, run_predictor):
            assert_alike(on_paddle(oracle, way, tmp_path / name, [inputs]), [[expected[at] for at in outputs]], name)
    loaded, names, fetches = static.load_inference_model(tmp_path / "loss", executor)
    assert names == ["label", "x"]
    assert_alike([executor.run(loaded, feed, fetches)], [expected[:0:-1]], "Sampan")


def test_the_parts_of_a_model(trained, tmp_path):
    program, executor, x, _, _, scores, _ = trained
    static.save_inference_model(tmp_path / "m", [x], [scores], executor)
    normal = static.normalize_program(program, [x], [scores])
    static.save_to_file(tmp_path / "n.json", static.serialize_program([x], [scores], program=normal))
    static.save_to_file(tmp_path / "n.pdiparams", static.serialize_persistables([x], [scores], executor))
    for suffix in ("json", "pdiparams"):
        assert (tmp_path / f"m.{suffix}").read_bytes() == (tmp_path / f"n.{suffix}").read_bytes()


@pytest.mark.parametrize("filename", [None, "all"])
def test_variables_in_binary_files(filename, trained, tmp_path):
    program, executor, *_ = trained
    before = {name: np.array(value) for name, value in program.state_dict().items()}
    static.io.save_vars(executor, tmp_path, filename=filename)
    executor.run(feed={"x": X, "label": LABELS})
    static.io.load_vars(executor, tmp_path, filename=filename)
    np.testing.assert_equal({name: np.array(value) for name, value in program.state_dict().items()}, before)


def test_bad_arguments(trained, tmp_path):
    _, executor, x, _, _, scores, loss = trained
    with static.program_guard(static.Program()):
        stranger = static.data("stranger", [1])
    for feeds, fetches, options, text in [
        (x, loss, {}, "need 'label'"),
        ("x", scores, {}, "feed_vars must be a variable"),
        (x, [], {}, "fetch_vars must be a variable"),
        (stranger, scores, {}, "stranger is not a variable of the program"),
        (x, scores, {"prune": True}, "no option 'prune'"),
    ]:
        with pytest.raises(ValueError, match=text):
            static.save_inference_model(tmp_path / "m", feeds, fetches, executor, **options)
    with static.scope_guard(static.Scope()), pytest.raises(RuntimeError, match="run the startup program"):
        static.save_inference_model(tmp_path / "m", x, scores, executor)
    assert not list(tmp_path.iterdir())
