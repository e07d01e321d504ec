"""Saves a function, and runs the files on Paddle, in both of its ways, and on Sampan."""

import json
import sys

import cloudpickle
import numpy as np

import sampan
from sampan.static import InputSpec


def run_layer(paddle, prefix, feeds):
    layer = paddle.jit.load(prefix)
    return [[x.numpy() for x in paddle.utils.flatten(layer(*map(paddle.to_tensor, feed)))] for feed in feeds]


def run_predictor(paddle, prefix, feeds):
    config = paddle.inference.Config(f"{prefix}.json", f"{prefix}.pdiparams")
    config.disable_mkldnn()
    config.disable_glog_info()
    predictor, results = paddle.inference.create_predictor(config), []
    for feed in feeds:
        for name, array in zip(predictor.get_input_names(), feed, strict=True):
            predictor.get_input_handle(name).copy_from_cpu(array)
        predictor.run()
        results.append([predictor.get_output_handle(name).copy_to_cpu() for name in predictor.get_output_names()])
    return results


def on_paddle(oracle, way, prefix, feeds):
    cloudpickle.register_pickle_by_value(sys.modules[way.__module__])
    return oracle.run(lambda paddle: way(paddle, str(prefix), feeds))


def eagerly(function, feeds):
    with sampan.no_grad():
        results = [sampan.utils.flatten(function(*map(sampan.to_tensor, feed))) for feed in feeds]
    return [[np.asarray(x.numpy() if isinstance(x, sampan.Tensor) else x) for x in each] for each in results]


def assert_alike(got, expected, note, tolerance=1e-5):
    __tracebackhide__ = True
    for run, (arrays, wanted) in enumerate(zip(got, expected, strict=True)):
        for position, (array, each) in enumerate(zip(arrays, wanted, strict=True)):
            where = f"{note}, run {run}, output {position}"
            np.testing.assert_allclose(array, each, tolerance, tolerance, err_msg=where, strict=True)


def specs_for(feeds):
    """Describe inputs, with the lengths in which the feeds differ unknown."""
    return [
        InputSpec([a[0] if len(set(a)) == 1 else None for a in zip(*(x.shape for x in xs), strict=True)], xs[0].dtype)
        for xs in zip(*feeds, strict=True)
    ]


def check(oracle, prefix, function, *feeds, specs=None, predictor=True):
    """Assert that the saved function gives eager mode's results for each feed, one after the other."""
    __tracebackhide__ = True
    feeds = [[np.asarray(x) for x in feed] for feed in feeds]
    sampan.jit.save(function, prefix, specs or specs_for(feeds))
    expected = eagerly(function, feeds)
    assert_alike(on_paddle(oracle, run_layer, prefix, feeds), expected, "Paddle's jit.load")
    if predictor:
        assert_alike(on_paddle(oracle, run_predictor, prefix, feeds), expected, "Paddle's predictor")
    assert_alike(run_layer(sampan, prefix, feeds), expected, "Sampan's jit.load")


def ops_in(prefix):
    """List the ops of a saved program's outer block."""
    with open(f"{prefix}.json", encoding="utf-8") as file:
        return json.load(file)["program"]["regions"][0]["blocks"][0]["ops"]


def types_in(prefix):
    return [op["#"].removeprefix("1.") for op in ops_in(prefix)]


def floats(*shape):
    return np.random.default_rng(shape).standard_normal(shape, "float32")
