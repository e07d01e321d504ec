"""Mixed precision."""

import copy

import pytest
from numpy.testing import assert_allclose
from sampan.distributed.fleet.utils import recompute

import sampan as paddle
from cuda.gpu import floats
from sampan import amp, nn
from sampan.nn import functional as F


def dtypes(x):
    product = x @ x
    results = product, F.linear(x, x), product + x, product * 2, F.relu(product), product.exp(), F.softmax(product)
    return [each.dtype.name[-2:] for each in results]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "16 16 32 16 16 32 32"),
        ({"enable": False}, "32 32 32 32 32 32 32"),
        ({"level": "O0"}, "32 32 32 32 32 32 32"),
        ({"level": "OD"}, "16 16 32 32 32 32 32"),
        ({"level": "O2"}, "16 16 32 16 16 16 16"),
        ({"level": "O2", "use_promote": False}, "16 16 16 16 16 16 16"),
        ({"custom_white_list": ["elementwise_add", "softmax"], "custom_black_list": {"relu"}}, "16 16 16 16 32 32 16"),
    ],
)
def test_each_level_casts_its_ops(options, expected):
    x = paddle.ones([2, 2])
    with amp.auto_cast(**options):
        assert dtypes(x) == expected.split()
        assert set(dtypes(x.cpu())) == {"32"} and set(dtypes(x.astype("float64"))) == {"64"}
    assert set(dtypes(x)) == {"32"}


def test_functions_of_lists_take_both_precisions_and_norms_are_widened():
    half, single = paddle.full([4], 40000, "float16"), paddle.ones([4])
    with amp.auto_cast():
        assert paddle.stack([half, single]).sum(0).tolist() == paddle.add_n([half, single]).tolist() == [40001] * 4
        assert float(paddle.linalg.norm(half)) == float(paddle.dist(half, half * 0)) == 80000


def test_a_program_cannot_be_scaled():
    paddle.enable_static()
    try:
        with paddle.static.program_guard(paddle.static.Program()), pytest.raises(NotImplementedError, match="Program"):
            amp.GradScaler().scale(paddle.static.data("loss", []))
    finally:
        paddle.disable_static()


def test_a_loaded_model_keeps_its_precision(tmp_path):
    paddle.jit.save(nn.Linear(2, 2), str(tmp_path / "model"), [paddle.static.InputSpec([2])])
    model = amp.decorate(paddle.jit.load(str(tmp_path / "model")), level="O2")
    with amp.auto_cast(level="O2"), pytest.warns(UserWarning, match="the precision that it was saved in"):
        assert model(paddle.ones([2])).dtype == paddle.float32


def test_a_name_that_is_no_op_here_is_reported():
    with pytest.warns(UserWarning, match="huber_loss"), amp.auto_cast(custom_black_list=["huber_loss"]):
        assert amp.is_autocast_enabled()


@pytest.mark.parametrize("full_graph", [True, False])
def test_a_graph_holds_the_casts_of_its_call(full_graph):
    def function(x):
        with amp.auto_cast(enable=False):
            exact = x @ x
        with amp.auto_cast(dtype="bfloat16"):
            return x @ x, exact

    both = paddle.jit.to_static(lambda x: (x @ x, *function(x)), full_graph=full_graph)
    x = paddle.ones([2, 2])
    for _ in range(3):
        assert [each.dtype for each in both(x)] == [paddle.float32, paddle.bfloat16, paddle.float32]
        with amp.auto_cast():
            assert [each.dtype for each in both(x)] == [paddle.float16, paddle.bfloat16, paddle.float32]


@pytest.mark.parametrize("level", ["O1", "O2"])
@pytest.mark.parametrize("how", ["eager", "converted", "recomputed"])
def test_training_follows_full_precision(level, how):
    layers = [nn.Conv2D(2, 4, 3), nn.BatchNorm2D(4), nn.ReLU(), nn.Flatten(2)]
    exact = nn.Sequential(*layers, nn.TransformerEncoderLayer(16, 2, 8, dropout=0.0), nn.Flatten(), nn.Linear(64, 3))
    x, labels, found = paddle.to_tensor(floats(4, 2, 6, 6)), paddle.to_tensor([0, 1, 2, 1]), []
    for model, enable in [(copy.deepcopy(exact), True), (exact, False)]:
        optimizer = paddle.optimizer.Momentum(0.003, parameters=model.parameters())
        scaler, losses = amp.GradScaler(enable, 1024), []
        if enable:
            amp.decorate(model, optimizer, level)
            assert (model[0].weight.dtype == paddle.float16) == (level == "O2") and model[1].weight.dtype == x.dtype
        call = paddle.jit.to_static(model, full_graph=True) if how == "converted" else model
        for _ in range(4):
            with amp.auto_cast(enable, level=level):
                logits = recompute(call, x) if how == "recomputed" else call(x)
                loss = F.cross_entropy(logits, labels)
            scaler.scale(loss).backward()
            scaler.step(optimizer)
            scaler.update()
            optimizer.clear_grad()
            losses.append(float(loss))
        assert (logits.dtype == paddle.float16) == enable
        found.append(losses)
    assert found[1][-1] < 0.9 * found[1][0]
    assert_allclose(*found, rtol=1e-2)


def test_the_scaler_skips_an_overflow_and_adapts():
    weight = paddle.to_tensor([1.0], stop_gradient=False)
    optimizer, scaler = paddle.optimizer.SGD(1.0, [weight]), amp.GradScaler(True, 8, incr_every_n_steps=2)
    seen = []
    for factor in (1.0, float("inf"), 1.0, 1.0):
        (scaled := scaler.scale((weight * factor).sum())).backward()
        scaler.minimize(optimizer, scaled)
        optimizer.clear_grad()
        seen.append((float(weight), float(scaler._scale)))
    assert seen == [(0, 8), (0, 4), (-1, 4), (-2, 8)]
    resumed = amp.GradScaler()
    resumed.load_state_dict(scaler.state_dict())
    assert resumed.state_dict() == scaler.state_dict()
    scaler.unscale_(optimizer)
    with pytest.raises(RuntimeError, match="unscaled already"):
        scaler.unscale_(optimizer)


def test_a_halved_model_can_be_saved_whole():
    model = amp.decorate(nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 2)), level="O2", save_dtype="float32")
    assert model[0].weight.dtype == paddle.float16 and {x.dtype for x in model.state_dict().values()} == {
        paddle.float32
    }
