"""A program's state in files, and whole scripts against Paddle."""

import contextlib
from pathlib import Path

import numpy as np
import pytest

import sampan
from sampan import static

CHECKPOINTS = Path(__file__).parents[1] / "data" / "checkpoints"
FEED = {"x": np.float32([[1, 2], [3, 5]])}


@contextlib.contextmanager
def static_mode(paddle):
    paddle.enable_static()
    try:
        with (
            paddle.utils.unique_name.guard(),
            paddle.static.scope_guard(paddle.static.Scope()),
            paddle.static.program_guard(paddle.static.Program(), paddle.static.Program()),
        ):
            yield paddle.static.Executor(paddle.CPUPlace())
    finally:
        paddle.disable_static()


def build(paddle, rate=0.1):
    loss = paddle.nn.Linear(2, 2)(paddle.static.data("x", [None, 2])).mean()
    paddle.optimizer.Adam(rate).minimize(loss)
    return paddle.static.default_main_program(), loss


def losses(exe, loss):
    return [exe.run(feed=FEED, fetch_list=[loss])[0] for _ in range(2)]


@pytest.mark.parametrize("program_seed", [0, 5])
def test_a_script_gives_paddles_numbers_and_names(oracle, program_seed):
    def script(paddle):
        nn, random = paddle.nn, np.random.RandomState(0)
        with static_mode(paddle) as exe:
            paddle.static.default_startup_program().random_seed = program_seed
            image, label = paddle.static.data("image", [None, 1, 4, 4]), paddle.static.data("label", [-1, 1], "int64")
            convolution = nn.Conv2D(1, 2, 3, bias_attr=False)
            net = nn.Sequential(convolution, nn.BatchNorm2D(2), nn.ReLU(), nn.Flatten(), nn.Linear(8, 3))
            loss = nn.functional.cross_entropy(net(image), label)
            schedule, clip = paddle.optimizer.lr.StepDecay(0.1, 1, 0.5), nn.ClipGradByGlobalNorm(0.5)
            paddle.optimizer.Momentum(schedule, weight_decay=0.01, grad_clip=clip).minimize(loss)
            exe.run(paddle.static.default_startup_program())
            results = []
            for rows in (4, 4, 3):
                feed = {
                    "image": random.randn(rows, 1, 4, 4).astype("float32"),
                    "label": random.randint(0, 3, [rows, 1]),
                }
                results += exe.run(feed=feed, fetch_list=[loss])
                schedule.step()
            state = paddle.static.default_main_program().state_dict()
            return results, {name: np.array(value) for name, value in state.items()}

    oracle.agrees(script, rtol=1e-4)


@pytest.mark.parametrize("scheduled", [False, True])
def test_files_go_both_ways(oracle, tmp_path, scheduled):
    def session(path, action):
        def program(paddle):
            with static_mode(paddle) as exe:
                main, loss = build(paddle, paddle.optimizer.lr.StepDecay(0.1, 1) if scheduled else 0.1)
                exe.run(paddle.static.default_startup_program())
                if action == "save":
                    losses(exe, loss)
                getattr(paddle.static, action)(main, path)
                return losses(exe, loss)

        return program

    ours, theirs = str(tmp_path / "ours"), str(tmp_path / "theirs")
    np.testing.assert_allclose(session(ours, "save")(sampan), oracle.run(session(ours, "load")), rtol=1e-5)
    np.testing.assert_allclose(oracle.run(session(theirs, "save")), session(theirs, "load")(sampan), rtol=1e-5)


def test_a_released_checkpoint_still_loads(exe):
    main, loss = build(sampan)
    static.load(main, CHECKPOINTS / "program.pdparams", exe)
    np.testing.assert_allclose(losses(exe, loss), [-2.3725796, -3.0225775], rtol=1e-6)


@pytest.mark.parametrize("way", ["program_state", "state_dict", "folder"])
def test_training_resumes(exe, tmp_path, way):
    main, loss = build(sampan)
    exe.run(static.default_startup_program())
    losses(exe, loss)
    path = tmp_path / "模型" / "state"
    static.save(main, path)
    sampan.save(main.state_dict(), f"{path}.all")
    for name, value in main.state_dict().items():
        sampan.save(value, tmp_path / "folder" / name, use_binary_format=True)
    expected = losses(exe, loss)
    with static.scope_guard(static.Scope()):
        if way == "program_state":
            static.set_program_state(main, static.load_program_state(path))
        elif way == "state_dict":
            main.set_state_dict(sampan.load(f"{path}.all"))
        else:
            static.load(main, tmp_path / "folder", exe)
        assert losses(exe, loss) == expected


def test_bad_state_changes_nothing(exe, tmp_path):
    main, _ = build(sampan)
    with pytest.raises(RuntimeError, match="startup program"):
        static.save(main, tmp_path / "state")
    exe.run(static.default_startup_program())
    static.save(main.clone(for_test=True), tmp_path / "state")
    bias = {"linear_0.b_0": np.ones(2, "float32")}
    for call, error, message in [
        (lambda: static.load(main, tmp_path / "nothing"), FileNotFoundError, "nothing.pdparams"),
        (lambda: static.load(main, tmp_path / "state"), AssertionError, "nothing for linear_0.w_0_moment1_0"),
        (lambda: static.set_program_state(main, bias | {"linear_0.w_0": np.ones([2, 2])}), AssertionError, "float64"),
        (lambda: main.set_state_dict(bias | {"linear_0.w_0": bias["linear_0.b_0"]}), ValueError, r"\[2, 2\]"),
        (lambda: main.set_state_dict(bias | {"linear_0.w_0": "text"}), TypeError, "array or a tensor"),
        (lambda: main.state_dict("some"), ValueError, "mode"),
        (lambda: static.save(main, f"{tmp_path}/"), AssertionError, "folder"),
        (lambda: static.save(main, tmp_path / "state", 1), ValueError, "protocol"),
        (lambda: sampan.save(main, tmp_path / "state.pdmodel"), NotImplementedError, "state_dict"),
    ]:
        with pytest.raises(error, match=message):
            call()
    with pytest.warns(UserWarning, match="no variables named other"):
        main.set_state_dict({"other": np.ones(1)})
    static.load(main, tmp_path / "state", var_list=main.all_parameters())
    assert not np.array(main.state_dict()["linear_0.b_0"]).any()
