import copy
import gc
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import sampan
from sampan import inference

X = np.linspace(-1, 1, 12, dtype="float32").reshape(4, 3)
IDS = np.array([4, 0, 2])


def image(seed):
    random = np.random.default_rng(seed)
    return random.standard_normal((random.integers(1, 4), 3, *random.integers(5, 40, 2)), "float32")


def config_for(paddle, folder, suffix="json"):
    config = paddle.inference.Config(f"{folder}/model.{suffix}", f"{folder}/model.pdiparams")
    config.disable_glog_info()
    config.disable_mkldnn()
    return config


def predict(predictor, *arrays):
    for name, array in zip(predictor.get_input_names(), arrays, strict=True):
        predictor.get_input_handle(name).copy_from_cpu(array)
    predictor.run()
    return [predictor.get_output_handle(name).copy_to_cpu() for name in predictor.get_output_names()]


@pytest.fixture
def pair(saved):
    return inference.create_predictor(config_for(sampan, saved / "pair"))


@pytest.mark.parametrize(
    ("name", "suffix", "calls"),
    [
        ("pair", "json", [(X, IDS), (X[:1], IDS[:2]), (X, IDS)]),
        ("image", "json", [(image(0),), (image(1),)]),
        ("old", "pdmodel", [(X,), (X[:2],)]),
        ("bare", "json", [(X,)]),
    ],
)
def test_results_are_paddles(oracle, saved, name, suffix, calls):
    def program(paddle):
        predictor = paddle.inference.create_predictor(config_for(paddle, saved / name, suffix))
        results = [predict(predictor, *arrays) for arrays in calls]
        handles = [predictor.get_output_handle(name) for name in predictor.get_output_names()]
        described = [[handle.shape(), handle.type().name, handle.lod()] for handle in handles]
        return predictor.get_input_names(), predictor.get_output_names(), results, described

    oracle.agrees(program, atol=1e-5)


def test_tensors_in_and_out(oracle, saved):
    def program(paddle):
        predictor = paddle.inference.create_predictor(config_for(paddle, saved / "mlp"))
        listed = predictor.run([x := paddle.to_tensor(X)])
        result = [listed[0].numpy(), listed[0].stop_gradient]
        predictor = predictor.clone()
        handle, output = predictor.get_input_handle("x"), predictor.get_output_handle("fetch_name_0")
        handle.reshape([7, 3])
        result.append(handle.shape())
        handle.share_external_data(x)
        for _ in range(2):
            result += [predictor.run(), output.copy_to_cpu(), handle.copy_to_cpu()]
            x.scale_(2.0)
        return result

    oracle.agrees(program)


def test_every_way_to_name_a_model(saved, copy_of):
    folder = copy_of("mlp", "my models/模型 é")
    program, params = folder / "model.json", folder / "model.pdiparams"
    expected = predict(inference.create_predictor(config_for(sampan, saved / "mlp")), X)
    ways = [(folder,), (f"{folder}/",), (folder / "model",), (program,), (program, ""), (folder, "model")]
    configs = [inference.Config(*way) for way in ways] + [inference.Config() for _ in range(4)]
    configs[-4].set_model(str(program), str(params))
    configs[-3].set_prog_file(program)
    configs[-3].set_params_file(params)
    text, weights = program.read_bytes(), params.read_bytes()
    configs[-2].set_model_buffer(text, len(text), weights + b"more", len(weights))
    configs[-1].set_model_buffer(text.decode(), len(text), bytearray(weights), len(weights))
    for config in configs:
        for each in (config, config, inference.Config(config), copy.deepcopy(config)):
            np.testing.assert_array_equal(predict(inference.create_predictor(each), X), expected)
    assert [config.model_from_memory() for config in configs[-3:]] == [False, True, True]
    assert inference.Config(saved / "old", "model").prog_file() == f"{saved}/old/model.pdmodel"


def test_handles_keep_their_own_copies(saved):
    predictor = inference.create_predictor(config_for(sampan, saved / "bare"))
    handle, output = predictor.get_input_handle("x"), predictor.get_output_handle(predictor.get_output_names()[0])
    handle.copy_from_cpu(array := X.copy())
    array[:] = 0
    for _ in range(2):  # The model writes to its input.
        predictor.run()
        output.copy_to_cpu()[:] = 0
        np.testing.assert_allclose(output.copy_to_cpu(), (X * [2, 1, 1]) ** 2, 1e-5)
    [first] = predictor.run([x := sampan.to_tensor(X)])
    predictor.run([x * 2])
    np.testing.assert_array_equal(x.numpy(), X)
    np.testing.assert_allclose(first.numpy(), (X * [2, 1, 1]) ** 2, 1e-5)


@pytest.mark.parametrize(
    "array",
    [
        np.asfortranarray(X),
        X[::-1, ::-1],
        np.tile(X, 2)[:, ::2],
        np.broadcast_to(X[0], (5, 3)),
        X.astype(">f4"),
        np.frombuffer(b"." + X.tobytes(), "float32", offset=1).reshape(4, 3),
        X[:0],
    ],
)
def test_arrays_of_any_layout(saved, array):
    predictor = inference.create_predictor(config_for(sampan, saved / "bare"))
    np.testing.assert_allclose(predict(predictor, array)[0], (array * np.float32([2, 1, 1])) ** 2, 1e-5, strict=True)


def test_handles_describe_the_model_before_a_run(pair):
    handles = [*map(pair.get_input_handle, pair.get_input_names()), pair.get_output_handle("fetch_name_0")]
    assert [(handle.shape(), handle.type()) for handle in handles] == [
        ([-1, 3], inference.DataType.FLOAT32),
        ([-1], inference.DataType.INT64),
        ([-1, 2], inference.DataType.FLOAT32),
    ]


@pytest.mark.parametrize(
    ("misuse", "kind", "message"),
    [
        (lambda p: p.run(), RuntimeError, "input 'x' has no data: call copy_from_cpu"),
        (lambda p: (p.get_input_handle("x").copy_from_cpu(X), p.run()), RuntimeError, "input 'ids' has no data"),
        (lambda p: p.get_output_handle("fetch_name_0").copy_to_cpu(), RuntimeError, "output 'fetch_name_0' has no"),
        (lambda p: p.get_output_handle("fetch_name_0").copy_from_cpu(X), RuntimeError, "is an output"),
        (lambda p: p.get_input_handle("y"), RuntimeError, r"no input 'y', only \['x', 'ids'\]"),
        (lambda p: p.get_output_handle("x"), RuntimeError, "no output 'x', only .*fetch_name_2"),
        (lambda p: predict(p, X.astype("float64"), IDS), ValueError, "'x' must be float32, not float64"),
        (lambda p: predict(p, X.tolist(), IDS), TypeError, "'x' takes a NumPy array"),
        (lambda p: predict(p, X.astype(str), IDS), ValueError, "must be numbers"),
        (lambda p: predict(p, X[:, :2], IDS), ValueError, "InvalidArgument"),
        (lambda p: predict(p, X, IDS + 9), IndexError, "13"),
        (lambda p: p.get_input_handle("x").share_external_data(X), TypeError, "takes a Tensor"),
        (lambda p: p.get_input_handle("x").set_lod([[0, 2]]), NotImplementedError, "pad the sequences"),
        (lambda p: p.run([X]), ValueError, r"inputs \['x', 'ids'\], but was given 1"),
        (lambda p: p.run([X, X]), ValueError, "'ids' must be int64, not float32"),
        (lambda p: p.run([X, None]), TypeError, "'ids' must be a Tensor or an array"),
        (lambda p: p.run(X), TypeError, "a list of tensors"),
    ],
)
def test_misuse_is_explained_and_survived(pair, misuse, kind, message):
    expected = predict(pair.clone(), X, IDS)
    with pytest.raises(kind, match=message):
        misuse(pair)
    np.testing.assert_equal(predict(pair, X, IDS), expected)


def test_old_results_do_not_outlive_a_failed_run(pair):
    predict(pair, X, IDS)
    pair.get_input_handle("x").reshape([9, 3])
    with pytest.raises(RuntimeError, match="input 'x' has no data"):
        pair.run()
    with pytest.raises(RuntimeError, match="output 'fetch_name_0' has no data"):
        pair.get_output_handle("fetch_name_0").copy_to_cpu()


def test_a_predictor_runs_in_static_mode_and_under_to_static(pair, saved):
    expected = predict(pair, X, IDS)
    sampan.enable_static()
    try:
        with sampan.static.program_guard(program := sampan.static.Program()):
            found = predict(inference.create_predictor(config_for(sampan, saved / "pair")), X, IDS)
    finally:
        sampan.disable_static()
    np.testing.assert_equal(found, expected)
    assert program.num_ops() == 0
    with pytest.warns(UserWarning, match="runs eagerly"):
        found = sampan.jit.to_static(lambda x: pair.run([x, IDS])[2])(sampan.to_tensor(X))
    np.testing.assert_array_equal(found.numpy(), expected[2])


def test_a_clone_outlives_its_original(saved):
    predictor = inference.create_predictor(config_for(sampan, saved / "image"))
    expected, clone = predict(predictor, image(0)), predictor.clone()
    del predictor
    gc.collect()
    with pytest.raises(RuntimeError, match="no data"):
        clone.run()
    np.testing.assert_equal(predict(clone, image(0)), expected)


@pytest.mark.parametrize("threads", [1, 10])
def test_eight_threads_get_their_own_answers(saved, threads):
    config = config_for(sampan, saved / "image")
    config.set_cpu_math_library_num_threads(threads)
    before = sampan._C.num_threads()
    pool, layer, start = inference.PredictorPool(config, 8), sampan.jit.load(saved / "image"), threading.Barrier(8)
    images = [image(seed) for seed in range(48)]
    expected = [layer(each).numpy() for each in images]

    def work(number):
        predictor = pool.retrieve(number) if number % 2 else pool.retrieve(0).clone()
        start.wait()
        return [(at, predict(predictor, images[at])[0]) for at in np.random.default_rng(number).permutation(48)]

    with ThreadPoolExecutor(8) as executor:
        for results in executor.map(work, range(8)):
            for at, found in results:
                np.testing.assert_allclose(found, expected[at], 1e-4, 1e-5, strict=True)
    assert sampan._C.num_threads() == before


def test_threads_may_share_a_predictor_and_its_inputs_if_they_pass_lists(saved):
    predictor = inference.create_predictor(config_for(sampan, saved / "image"))
    images = [sampan.to_tensor(image(seed)) for seed in range(6)]
    expected = [predictor.run([each])[0].numpy() for each in images]
    with ThreadPoolExecutor(4) as executor:
        np.testing.assert_equal(list(executor.map(lambda x: predictor.run([x])[0].numpy(), images * 8)), expected * 8)


def test_a_pool_has_bounds(saved):
    with pytest.raises(ValueError, match="at least 1"):
        inference.PredictorPool(config_for(sampan, saved / "mlp"), 0)
    with pytest.raises(ValueError, match="has 2 predictors, and none at position 2"):
        inference.PredictorPool(config_for(sampan, saved / "mlp"), 2).retrieve(2)


def test_a_predictor_loads_neither_layers_nor_tracers(saved):
    program = f"""
import sys, sampan
assert "sampan.inference" not in sys.modules
sampan.alias_paddle()
from paddle import inference
from paddle.base.core import AnalysisConfig
inference.create_predictor(AnalysisConfig({str(saved / "mlp")!r})).run([sampan.ones([1, 3])])
assert not {{"sampan.nn", "sampan.jit", "sampan._graph", "sampan.static"}} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=60)
