"""Devices, flags, generators, mixed precision and constructors, as on a CPU build of Paddle."""

import warnings

import numpy as np
import pytest

import sampan
from sampan import amp, device


def outcome(call, paddle):
    try:
        return call(paddle)
    except Exception as error:
        return type(error).__name__


def generators(paddle):
    generator = paddle.manual_seed(3)
    state, single = generator.get_state(), paddle.device.get_rng_state()
    draws = [paddle.rand([2])]
    generator.set_state(state)
    draws.append(paddle.rand([2]))
    paddle.device.set_rng_state(single)
    draws.append(paddle.rand([2]))
    paddle.Generator().manual_seed(4)
    return draws, paddle.rand([2]), generator.initial_seed(), state.current_seed(), paddle.random.initial_seed()


def flags(paddle):
    names = ["FLAGS_eager_delete_tensor_gb", "FLAGS_allocator_strategy", "FLAGS_max_inplace_grad_add"]
    before = paddle.get_flags(names)
    paddle.set_flags({names[0]: 1, names[2]: 8})
    after = paddle.get_flags(names), paddle.get_flags(names[2])
    paddle.set_flags(before)
    return before, after


def mixed_precision_training(paddle):
    layer = paddle.nn.Linear(3, 2)
    layer, optimizer = paddle.amp.decorate(layer, paddle.optimizer.SGD(0.1, layer.parameters()), "O2", "bfloat16")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        scaler = paddle.amp.GradScaler(init_loss_scaling=1024)
        for step in range(2):
            with paddle.amp.auto_cast(level="O2", custom_black_list={"mean"}):
                loss, enabled = layer(paddle.ones([2, 3])).square().mean(), paddle.is_autocast_enabled()
            (scaled := scaler.scale(loss)).backward()
            if step:
                scaler.minimize(optimizer, scaled)
            else:
                scaler.unscale_(optimizer), scaler.step(optimizer), scaler.update()
            optimizer.clear_grad()
    scaler.load_state_dict(scaler.state_dict())
    scaler.set_incr_ratio(new_incr_ratio=3.0)
    state = scaler.is_enable(), scaler.get_init_loss_scaling(), scaler.get_incr_ratio(), scaler.state_dict()
    return scaled, layer.weight, enabled, state, sum("makes no effect" in str(item.message) for item in caught)


@pytest.mark.parametrize(
    "call",
    [
        generators,
        flags,
        mixed_precision_training,
        lambda p: [p.e, p.pi, p.inf, p.nan, p.newaxis, p.__git_commit__, p.disable_signal_handler()],
        lambda p: p.get_flags("FLAGS_nothing"),
        lambda p: p.get_flags(1),
        lambda p: p.set_flags({"FLAGS_nothing": 1}),
        lambda p: p.set_flags({"FLAGS_benchmark": "a"}),
        lambda p: p.set_flags(1),
        lambda p: [p.FloatTensor([1, 2]), p.IntTensor([[1.5]]), p.LongTensor(), p.DoubleTensor(2, 3).shape],
        lambda p: [(str(d), d.type, d.index) for d in map(p.device, ["cpu", "cuda", "gpu:1", 2, p.CPUPlace()])],
        lambda p: p.device("nothing"),
        lambda p: [str(p.get_default_device()), p.get_cudnn_version(), p.get_cuda_rng_state()],
        lambda p: [p.device.get_all_custom_device_type(), p.device.get_available_device(), p.device.device_count()],
        lambda p: [p.cuda.is_available(), p.device.cuda.device_count(), p.device.cuda.empty_cache()],
        lambda p: p.device.cuda.max_memory_allocated(),
        lambda p: p.device.cuda.get_device_properties(),
        lambda p: p.device.cuda.Stream(),
        lambda p: [p.amp.is_float16_supported(), p.get_autocast_dtype()],
        lambda p: p.amp.auto_cast(level="O3").__enter__(),
        lambda p: p.amp.auto_cast(dtype="float32").__enter__(),
        lambda p: p.amp.auto_cast(True, ["a"], ["a"]).__enter__(),
        lambda p: p.amp.decorate([], level="O0"),
        lambda p: p.amp.GradScaler(False).set_decr_ratio(2),
        lambda p: p.amp.debugging.check_numerics(p.to_tensor([1.0, 0, 3]), "op", "x"),
        lambda p: p.amp.debugging.check_numerics(p.to_tensor([np.inf]), "op", "x"),
        lambda p: p.amp.debugging.check_numerics(
            p.to_tensor([1, np.nan, np.inf]), "", "", p.amp.debugging.DebugMode(1)
        ),
    ],
)
def test_results_and_errors_agree(oracle, call):
    oracle.agrees(lambda paddle: outcome(call, paddle))


def test_bfloat16_is_not_offered_for_mixed_precision():
    # Paddle's answer depends on the processor.
    assert not sampan.amp.is_bfloat16_supported()


@pytest.mark.parametrize(
    "call",
    [
        lambda: sampan.XPUPlace(0),
        lambda: sampan.CustomPlace("npu", 0),
        lambda: device.device_guard("gpu"),
        lambda: device.synchronize("gpu:0"),
        lambda: sampan.Generator("cuda"),
        lambda: sampan.set_default_device(sampan.device(0)),
    ],
)
def test_other_devices_are_refused(call):
    with pytest.raises(ValueError, match="only 'cpu'"):
        call()


def test_a_flag_that_would_change_results_warns():
    with pytest.warns(UserWarning, match="FLAGS_check_nan_inf has no effect"):
        sampan.set_flags({"FLAGS_check_nan_inf": 1})
    sampan.set_flags({"FLAGS_check_nan_inf": 0})


def test_typed_constructors_convert_arrays_and_tensors():
    assert sampan.IntTensor(np.ones(2)).dtype is sampan.int32
    assert sampan.BoolTensor(sampan.to_tensor([0.0, 2.0])).tolist() == [False, True]


def test_layer_numerics():
    class Log(sampan.nn.Layer):
        @amp.debugging.check_layer_numerics
        def forward(self, x):
            return [x.log()]

    assert Log()(sampan.ones([1]))[0].item() == 0
    with pytest.raises(RuntimeError, match="Log: an output has 0 NaNs, 1 infinities"):
        Log()(sampan.zeros([1]))


def test_tensors_from_bytes(tmp_path):
    (tmp_path / "data").write_bytes(content := b"x" + np.arange(6, dtype="float32").tobytes())
    storage = sampan.MmapStorage(str(tmp_path / "data"), len(content))
    assert storage.get_slice(sampan.uint8, 5, 13).view(sampan.float32).tolist() == [1, 2]
    assert storage.get_slice("float32", 1, 6, 2).tolist() == [0, 2, 4] and storage.get_slice().shape == [25]
    assert sampan.base.core.frombuffer(content, sampan.float32, 2, 9).tolist() == [2, 3]
    with pytest.raises(ValueError, match="smaller"):
        storage.get_slice("float32", 1, 100)
