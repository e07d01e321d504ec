import numpy as np
import pytest

import sampan
from sampan import static

X = np.linspace(-1, 1, 12, dtype="float32").reshape(4, 3)
IDS = np.array([4, 0, 2])


@pytest.fixture(autouse=True)
def scope():
    with static.scope_guard(scope := static.Scope()):
        yield scope
    sampan.disable_static()


def test_the_program_is_paddles(oracle, saved):
    def program(paddle):
        paddle.enable_static()
        try:
            with paddle.static.scope_guard(scope := paddle.static.Scope()):
                executor = paddle.static.Executor()
                main, names, outputs = paddle.static.load_inference_model(f"{saved}/pair/model", executor)
                feed = dict(zip(names, (X, IDS), strict=True))
                results = [executor.run(main, feed, outputs), executor.run(main, feed | {"x": X[:1]})]
                parameters = sorted(parameter.name for parameter in main.global_block().all_parameters())
                values = [np.array(scope.find_var(name).get_tensor()) for name in parameters]
                return names, [list(output.shape) for output in outputs], results, parameters, values
        finally:
            paddle.disable_static()

    oracle.agrees(program)


@pytest.mark.parametrize(("name", "file"), [("mlp", "model.json"), ("old", "model.pdmodel")])
def test_every_way_to_name_a_model(saved, name, file):
    folder, executor = saved / name, static.Executor()
    expected = sampan.jit.load(folder)(X).numpy()
    files = {"model_filename": file, "params_filename": "model.pdiparams"}
    contents = {option: static.load_from_file(folder / file) for option, file in files.items()}
    for path, options in [(folder / "model", {}), (folder, files), (None, contents)]:
        program, [feed], [output] = static.load_inference_model(path, executor, **options)
        for runnable in (program, program.clone(for_test=True), static.CompiledProgram(program)):
            np.testing.assert_allclose(executor.run(runnable, {feed: X}, [output, output.name]), [expected] * 2, 1e-6)
    with pytest.raises(ValueError, match="without a path, give model_filename"):
        static.load_inference_model(None, executor, **files)


@pytest.mark.parametrize(("name", "file"), [("mlp", "model.json"), ("old", "model.pdmodel")])
def test_a_program_and_its_parameters_are_read_apart(saved, name, file):
    program, executor = static.deserialize_program(static.load_from_file(saved / name / file)), static.Executor()
    with pytest.raises(RuntimeError, match="has no value in the scope"):
        executor.run(program, {"x": X})
    static.deserialize_persistables(program, static.load_from_file(saved / name / "model.pdiparams"), executor)
    np.testing.assert_allclose(executor.run(program, {"x": X})[0], sampan.jit.load(saved / name)(X).numpy(), 1e-6)


def test_a_loaded_program_can_grow_and_train(saved):
    sampan.enable_static()
    executor, default = static.Executor(), static.default_main_program().num_ops()
    program, _, [output] = static.load_inference_model(saved / "mlp/model", executor)
    with static.program_guard(program, startup := static.Program()):
        loss = (output - 1).square().mean()
        sampan.optimizer.Adam(0.1).minimize(loss)
    executor.run(startup)
    losses = [executor.run(program, {"x": X}, [loss])[0] for _ in range(30)]
    assert losses[-1] < losses[0] / 10 and static.default_main_program().num_ops() == default


def test_parameters_alone(saved, tmp_path):
    executor, weights = static.Executor(), static.load_from_file(saved / "mlp/model.pdiparams")
    program, _, _ = static.load_inference_model(saved / "mlp/model", executor)
    [expected] = executor.run(program, {"x": X})
    for name, tensor in sampan.load(saved / "mlp/model").items():
        sampan.save(tensor, tmp_path / name, use_binary_format=True)
    for load in (
        lambda: static.deserialize_persistables(program, weights, executor),
        lambda: static.load_vars(executor, saved / "mlp", program, filename="model.pdiparams"),
        lambda: static.load_vars(executor, tmp_path, vars=program.all_parameters()),
        lambda: static.load_vars(executor, tmp_path, program, predicate=lambda x: "linear" in x.name),
    ):
        with static.scope_guard(static.Scope()):
            load()
            np.testing.assert_array_equal(executor.run(program, {"x": X})[0], expected)
    for data, message in [
        (weights[:-1], "truncated"),
        (weights * 2, "there are 8 tensors, and must be 4"),
        (static.load_from_file(saved / "image/model.pdiparams"), "must be 4"),
    ]:
        with pytest.raises(ValueError, match=message):
            static.deserialize_persistables(program, data, executor)
    np.testing.assert_array_equal(executor.run(program, {"x": X})[0], expected)


@pytest.mark.parametrize("name", ["mlp", "old"])
def test_a_loaded_program_is_saved_again(saved, tmp_path, name):
    executor = static.Executor()
    program, names, outputs = static.load_inference_model(saved / name, executor)
    static.save_inference_model(tmp_path / "again", list(map(program.global_block().var, names)), outputs, executor)
    np.testing.assert_allclose(sampan.jit.load(tmp_path / "again")(X).numpy(), executor.run(program, {"x": X})[0], 1e-6)
