"""Where tensors are made, and how they move."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sampan as paddle
from cuda.gpu import CPU, GPU, floats, run
from sampan import nn
from sampan.nn import functional as F


def test_the_first_gpu_is_the_default():
    assert run("print(paddle.get_device(), paddle.ones([1]).place)") == "gpu:0 Place(gpu:0)\n"


def test_the_build_describes_itself():
    assert paddle.is_compiled_with_cuda() and paddle.cuda.is_available()
    assert paddle.version.cuda().startswith("13.") and paddle.version.cudnn().startswith("9.")
    assert paddle.device.get_available_device()[0] == "gpu:0" and paddle.static.cuda_places()[0] == GPU
    properties = paddle.device.cuda.get_device_properties()
    assert properties.total_memory > 2**30 and (properties.major, properties.minor) >= (7, 5)


@pytest.mark.parametrize("name", ["gpu", "gpu:0", "GPU:0", "cuda", "cuda:0", 0, GPU, paddle.device("cuda:0")], ids=str)
def test_names_of_a_gpu(name):
    paddle.set_device("cpu")
    assert paddle.set_device(name) == GPU != CPU
    x = paddle.zeros([2])
    assert (x.place, x.is_cuda, x.get_device(), x.device, x.place.gpu_device_id()) == (GPU, True, 0, "cuda:0", 0)


@pytest.mark.parametrize("name", ["gpu:", "gpu:-1", "gpu:x", "xpu", "gpu:99", f"gpu:{2**70}", 1.0])
def test_other_names_are_refused(name):
    with pytest.raises(ValueError, match="there is no device"):
        paddle.set_device(name)
    assert paddle.get_device() == "gpu:0"


MAKERS = {
    "to_tensor": lambda place: paddle.to_tensor([1.0, 2.0], place=place),
    "of a tensor": lambda place: paddle.to_tensor(paddle.ones([2]), place=place),
    "Tensor": lambda place: paddle.Tensor(np.ones(2), place=place),
    "full": lambda place: paddle.full([2], 3, device=place),
    "arange": lambda place: paddle.arange(2, device=place),
    "randint": lambda place: paddle.randint(0, 2, [2]).astype("float32").to(place),
    "eye": lambda place: paddle.eye(2, device=place),
    "randn": lambda place: paddle.randn([2], device=place),
    "zeros_like": lambda place: paddle.zeros_like(paddle.ones([2]), device=place),
    "a layer": lambda place: nn.LayerNorm(2, device=place).weight,
}


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
@pytest.mark.parametrize(("default", "other"), [(GPU, CPU), (CPU, GPU)], ids=str)
def test_the_place_of_a_new_tensor(make, default, other):
    paddle.set_device(default)
    assert (make(None).place, make(other).place) == (default, other)
    with pytest.raises(ValueError, match=r"add: its tensors must be in one place, but 'y' is on .* Tensor\.to"):
        make(None) + make(other)


def test_a_tensor_like_another_is_beside_it():
    x = paddle.ones([2], device="cpu")
    made = [paddle.zeros_like(x), paddle.rand_like(x), paddle.randn_like(x), x.new_ones([3]), copy.deepcopy(x)]
    assert [each.place for each in made] == [CPU] * len(made)


@pytest.mark.parametrize(("default", "other"), [(CPU, GPU), (GPU, CPU)])
def test_results_are_beside_their_input(default, other):
    paddle.set_device(default)
    x = paddle.ones([2], device=other)
    results = [paddle.diag(x), *paddle.unique(x, True, True, True), paddle.asarray(x, copy=False)]
    assert {each.place for each in results} == {other}


def test_the_cpu_keeps_paddles_stream_while_a_gpu_is_the_default():
    drawn = paddle.rand([5], device="cpu").numpy()
    paddle.set_device("cpu")
    paddle.seed(0)
    assert_array_equal(drawn, paddle.rand([5]).numpy())


def test_a_seed_gives_the_same_weights_on_either():
    weights = nn.Linear(3, 4).weight
    paddle.set_device("cpu")
    paddle.seed(0)
    assert weights.place == GPU
    assert_array_equal(weights.numpy(), nn.Linear(3, 4).weight.numpy())


def test_moving_a_tensor():
    x = paddle.to_tensor(floats(3, 4)).T
    there = x.cpu()
    assert x.cuda() is x and there.cpu() is there and x.to(GPU) is x
    assert (there.place, there.cuda().place, there.to(x).place) == (CPU, GPU, GPU)
    assert_array_equal(there.to("gpu", "float64").numpy(), floats(3, 4).T)


def test_an_image_with_its_channels_last_moves_both_ways():
    paddle.set_device("cpu")
    image = F.max_pool2d(paddle.to_tensor(floats(2, 3, 4, 4)), 1)
    assert image._is_arranged
    assert_array_equal(image.cuda().numpy(), floats(2, 3, 4, 4))
    image.copy_(paddle.to_tensor(floats(2, 3, 4, 4, seed=1), "float64", GPU))
    assert image.place == CPU
    assert_array_equal(image.numpy(), floats(2, 3, 4, 4, seed=1))


def test_gradients_go_back_to_the_place_of_their_tensor():
    x = paddle.to_tensor([1.0, 2.0], place=CPU, stop_gradient=False)
    (first,) = paddle.grad((x.cuda() ** 3).sum(), x, create_graph=True)
    first.cuda().sum().backward()
    assert (first.place, x.grad.place, first.tolist(), x.grad.tolist()) == (CPU, CPU, [3, 12], [6, 12])


def test_two_gpus(second_gpu):
    x = paddle.to_tensor([1.0, 2.0], stop_gradient=False)
    y = x.to(second_gpu) * paddle.to_tensor([3.0, 4.0], place=second_gpu)
    y.sum().backward()
    assert (y.place, y.tolist(), x.grad.place, x.grad.tolist()) == (second_gpu, [3, 8], GPU, [3, 4])
    with pytest.raises(ValueError, match="'y' is on gpu:1 and another is on gpu:0"):
        x + y


COMPOSITES = {
    "numbers": lambda x: (2 - x / 3) ** 2 > 1,
    "an array": lambda x: x * np.float32([1, 2, 3]),
    "a list of positions": lambda x: x[[2, 0]],
    "tril": paddle.tril,
    "where": lambda x: paddle.where(x > 0, x, 0.5),
    "one_hot": lambda x: F.one_hot(x.argmax(1), 3),
    "cross_entropy": lambda x: F.cross_entropy(x, x.argmax(1), label_smoothing=0.1),
    "dropout": lambda x: F.dropout(x, 0.5),
    "take_along_axis": lambda x: paddle.take_along_axis(x, x.argsort(), 1),
    "normalize": lambda x: paddle.vision.transforms.normalize(x[None], [0.5], [2.0]),
}


@pytest.mark.parametrize("function", COMPOSITES.values(), ids=COMPOSITES)
def test_what_a_composite_makes_for_itself_follows_its_inputs(function):
    for default, place in [(GPU, CPU), (CPU, GPU)]:
        paddle.set_device(default)
        x = paddle.to_tensor(floats(3, 3), place=place, stop_gradient=False)
        y = function(x)
        y.backward()
        assert y.place == place and (y.stop_gradient or x.grad.place == place)


def train(model, optimizer, place):
    loss = model(paddle.to_tensor(floats(4, 3), place=place)).square().mean()
    loss.backward()
    optimizer.step()
    return float(loss)


@pytest.mark.parametrize("convert", [lambda model: model, paddle.jit.to_static], ids=["eager", "converted"])
def test_a_layer_moves_with_its_buffers_and_gradients(convert):
    paddle.set_device("cpu")
    model = nn.Sequential(nn.Linear(3, 5), nn.BatchNorm1D(5), nn.Linear(5, 1))
    twin, model = copy.deepcopy(model), convert(model)
    for each in (model, twin):
        train(each, paddle.optimizer.SGD(0.1, each.parameters()), CPU)
    assert model.to("gpu") is model
    assert {x.place for x in [*model.state_dict().values(), model[0].weight.grad]} == {GPU}
    optimizers = [paddle.optimizer.Momentum(0.01, parameters=each.parameters()) for each in (model, twin)]
    for _ in range(3):
        assert train(model, optimizers[0], GPU) == pytest.approx(train(twin, optimizers[1], CPU), rel=1e-4)


def test_an_optimizers_state_follows_its_model():
    def train(places):
        paddle.seed(0)
        layer = nn.Linear(2, 2)
        optimizer = paddle.optimizer.Adam(0.1, parameters=layer.parameters())
        for place in places:
            layer.to(place)(paddle.ones([2], device=place)).square().sum().backward()
            optimizer.step()
        return layer.weight.numpy()

    assert_allclose(train([CPU, GPU, GPU, CPU]), train([CPU] * 4), rtol=1e-5)


def test_a_guard_is_its_threads_and_holds_in_backward():
    with paddle.device.device_guard("cpu"), ThreadPoolExecutor(1) as other:
        assert (paddle.get_device(), other.submit(paddle.get_device).result()) == ("cpu", "gpu:0")

    def hook(grad):
        with paddle.device.device_guard("cpu"):
            seen.append(paddle.ones([1]).place)

    seen, x = [], paddle.ones([1], requires_grad=True)
    paddle.set_device("cpu")
    (y := x * 2).register_hook(hook)
    (y * 2).backward()
    assert seen == [CPU] and paddle.get_device() == "cpu"


def test_a_function_that_changes_the_device_is_not_converted():
    def on_cpu(x):
        with paddle.device.device_guard("cpu"):
            return paddle.ones([1])

    with pytest.raises(Exception, match="device_guard cannot be part of a graph"):
        paddle.jit.to_static(on_cpu, full_graph=True)(paddle.ones([1]))


def test_an_op_on_the_gpu_takes_pinned_tensors():
    x = paddle.ones([1])
    made = [x.pin_memory(), paddle.to_tensor([1.0], place=paddle.CUDAPinnedPlace()), paddle.ones([1], pin_memory=True)]
    assert [(each.place, (each + x).place, float(each + x)) for each in made] == [(CPU, GPU, 2)] * 3


def test_a_checkpoint_moves_between_devices(tmp_path):
    def start():
        model = nn.Linear(3, 2)
        return model, paddle.optimizer.AdamW(0.1, parameters=model.parameters())

    model, optimizer = start()
    train(model, optimizer, GPU)
    model.clear_gradients()
    paddle.save([model.state_dict(), optimizer.state_dict()], str(tmp_path / "state"))
    states = paddle.load(str(tmp_path / "state"))
    paddle.set_device("cpu")
    twin, resumed = start()
    twin.set_state_dict(states[0])
    resumed.set_state_dict(states[1])
    for _ in range(2):
        assert train(twin, resumed, CPU) == pytest.approx(train(model, optimizer, GPU), rel=1e-5)
    assert pickle.loads(pickle.dumps(model.weight)).place == CPU


def test_dlpack_shares_a_gpus_memory():
    x = paddle.to_tensor(floats(3, 4))
    assert x.__dlpack_device__() == (2, 0)
    shared = paddle.from_dlpack(x.T.__dlpack__(stream=1))
    copied = paddle.from_dlpack(paddle.to_dlpack(x), copy=True)
    shared.add_(paddle.ones([]))
    assert (shared.place, copied.place, shared.data_ptr()) == (GPU, GPU, x.data_ptr())
    assert_array_equal(shared.numpy(), x.numpy().T)
    shared[0] = 7
    assert x[:, 0].tolist() == [7, 7, 7]
    assert_array_equal(copied.numpy(), floats(3, 4))
    assert_array_equal(np.from_dlpack(copied, device="cpu"), floats(3, 4))
    assert (paddle.from_dlpack(floats(2)).place, paddle.from_dlpack(floats(2), device="gpu").place) == (CPU, GPU)


@pytest.mark.parametrize("workers", [0, 1])
@pytest.mark.parametrize(("places", "expected"), [(None, GPU), ("cpu", CPU)])
def test_a_loader_delivers_to_its_place(workers, places, expected):
    class Squares(paddle.io.Dataset):
        def __getitem__(self, i):
            return np.float32([i]), paddle.to_tensor([i]) ** 2

        def __len__(self):
            return 3

    [batch] = paddle.io.DataLoader(Squares(), batch_size=3, num_workers=workers, places=places)
    assert [(x.place, x.tolist()) for x in batch] == [(expected, [[0], [1], [2]]), (expected, [[0], [1], [4]])]


def test_a_static_program_runs_where_its_executor_says():
    main, startup = paddle.static.Program(), paddle.static.Program()
    paddle.enable_static()
    try:
        with paddle.static.program_guard(main, startup):
            loss = paddle.static.nn.fc(paddle.static.data("x", [None, 3]), 2).square().mean()
            paddle.optimizer.Momentum(0.1).minimize(loss)
        losses = []
        for places in ([CPU] * 4, [GPU] * 4, [GPU, GPU, CPU, GPU]):
            paddle.seed(0)
            paddle.static.Executor(places[0]).run(startup)
            runs = [
                paddle.static.Executor(p).run(main, {"x": floats(4, 3)}, [loss], return_numpy=False) for p in places
            ]
            assert [fetched._place() for (fetched,) in runs] == places
            losses.append(np.array([np.array(fetched) for (fetched,) in runs]))
    finally:
        paddle.disable_static()
    assert losses[0][-1] < losses[0][0]
    assert_allclose(losses[1:], [losses[0]] * 2, rtol=1e-5)


def test_memory_figures():
    cuda, size = paddle.device.cuda, 64 << 20
    cuda.synchronize()
    cuda.reset_max_memory_allocated()
    before = cuda.memory_allocated()
    x = paddle.empty([size], "uint8")
    cuda.synchronize()
    assert cuda.memory_reserved() >= cuda.memory_allocated() >= before + size
    del x
    cuda.synchronize()
    assert cuda.max_memory_allocated() >= before + size > cuda.memory_allocated()
    reserved = cuda.memory_reserved()
    cuda.empty_cache()
    assert cuda.memory_reserved() < reserved <= cuda.max_memory_reserved()
    with pytest.raises(ValueError, match="memory_allocated is about a GPU, and not about 'cpu'"):
        cuda.memory_allocated("cpu")


def test_events_mark_the_queue():
    start, end = paddle.device.Event(enable_timing=True), paddle.device.Event(enable_timing=True)
    with pytest.raises(RuntimeError, match="both events must have been recorded"):
        start.elapsed_time(end)
    with paddle.device.stream_guard(stream := paddle.device.Stream()):
        start.record()
        paddle.ones([1000]).exp()
        stream.record_event(end).synchronize()
    assert end.query() and start.elapsed_time(end) > 0
