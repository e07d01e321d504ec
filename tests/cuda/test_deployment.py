"""Saved models on a GPU."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import sampan as paddle
from cuda.gpu import CPU, GPU, floats
from sampan import _C, inference, nn

MODELS = Path(__file__).parents[1] / "data/models"


def predictor_of(prefix, on_gpu):
    config = inference.Config(f"{prefix}.json", f"{prefix}.pdiparams")
    if on_gpu:
        config.enable_use_gpu(100, 0)
    assert config.use_gpu() == on_gpu
    return inference.create_predictor(config)


def predict(predictor, x):
    predictor.get_input_handle(predictor.get_input_names()[0]).copy_from_cpu(x)
    predictor.run()
    return predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu()


@pytest.mark.parametrize("name", ["segmenter", "gate"])
def test_a_predictor_runs_where_its_config_says(name):
    ours, reference = predictor_of(MODELS / name, True), predictor_of(MODELS / name, False)
    shape = [8 if length < 0 else length for length in ours.get_input_handle(ours.get_input_names()[0]).shape()]
    for seed in range(4):
        assert_allclose(
            predict(ours, floats(*shape, seed=seed)), predict(reference, floats(*shape, seed=seed)), 1e-4, 1e-5
        )
    x = paddle.to_tensor(floats(*shape))
    assert [each.run([x])[0].place for each in (ours, reference)] == [GPU, CPU]


def test_a_model_is_saved_from_a_gpu_and_loaded_onto_it(tmp_path):
    class Network(nn.Layer):
        def __init__(self):
            super().__init__()
            self.body = nn.Sequential(nn.Conv2D(2, 3, 3), nn.BatchNorm2D(3), nn.Hardswish(), nn.AdaptiveAvgPool2D(1))

        def forward(self, x):
            return self.body(x.cuda()).reshape([paddle.shape(x)[0], -1]) * paddle.to_tensor([1.0, 2.0, 3.0])

    model, prefix = Network().eval(), str(tmp_path / "model")
    paddle.jit.save(model, prefix, [paddle.static.InputSpec([None, 2, 5, 5])])
    inputs = [floats(2, 2, 5, 5, seed=seed) for seed in range(12)]
    expected = [model(paddle.to_tensor(x)).numpy() for x in inputs]

    loaded = paddle.jit.load(prefix)
    assert {x.place for x in loaded.parameters()} == {GPU}
    assert_allclose(loaded(paddle.to_tensor(inputs[0])).numpy(), expected[0], 1e-5, 1e-6)

    first, before = predictor_of(prefix, True), _C.cuda.replay_count()
    with ThreadPoolExecutor(3) as pool:
        found = pool.map(lambda clone: [predict(clone, x) for x in inputs], [first.clone() for _ in range(3)])
    assert_allclose(np.array(list(found)), [expected] * 3, 1e-5, 1e-6)
    assert _C.cuda.replay_count() - before == 3 * 11
