"""Converted functions as CUDA graphs, which must give what launching each kernel does."""

import copy
import functools
import threading

import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sampan as paddle
from cuda.gpu import floats
from sampan import _C, nn
from sampan.nn import functional as F


def converted(function):
    return paddle.jit.to_static(function, full_graph=True)


def replays(action):
    before = _C.cuda.replay_count()
    action()
    return _C.cuda.replay_count() - before


def batch(step, *shape):
    return paddle.to_tensor(floats(*shape, seed=step))


def network():
    layers = [nn.Conv2D(2, 4, 3), nn.BatchNorm2D(4), nn.ReLU(), nn.Upsample(size=[3, 3], mode="bilinear"), nn.Flatten()]
    return nn.Sequential(*layers, nn.Dropout(0.3), nn.Linear(36, 3), nn.GELU(), nn.LayerNorm(3))


@pytest.mark.parametrize("clears_every", [1, 3])
def test_training_is_replayed_and_follows_eager_mode(clears_every):
    eager = network()
    graph = converted(copy.deepcopy(eager))
    kept, counts = [], []
    for model in (eager, graph):
        paddle.seed(1)
        optimizer = paddle.optimizer.Momentum(0.01, parameters=model.parameters())
        results, inputs = [], [batch(step, 3, 2, 6, 6) for step in range(9)]

        def step(x, model=model, results=results):
            results.append(model(x))
            F.cross_entropy(results[-1], paddle.to_tensor([0, 2, 1])).backward()

        for number, x in enumerate(inputs, 1):
            counts.append(replays(functools.partial(step, x)))
            if number % clears_every == 0:
                optimizer.step()
                optimizer.clear_grad()
        kept.append([x.numpy() for x in [*results, *model.state_dict().values()]])
    assert counts == [0] * 10 + [2] * 8
    for ours, expected in zip(*kept, strict=True):
        assert_allclose(ours, expected, rtol=1e-4, atol=1e-5)


def test_calls_whose_backward_passes_all_come_later():
    def cell(h, weight):
        return (h @ weight).tanh() * 1.5

    grads = []
    for function in (cell, converted(cell)):
        for _ in range(3):
            weight, h = batch(0, 4, 4).requires_grad_(), batch(1, 2, 4)
            for _ in range(6):
                h = function(h, weight)
            grads.append(paddle.grad(h.sum(), weight)[0])
    for grad in grads:
        assert_allclose(grad.numpy(), grads[0].numpy(), rtol=1e-5)


def test_inputs_that_move_are_views_or_are_written():
    def accumulate(total, x):
        total.add_(x.exp())
        return total * 2, x[1:]

    function, table = converted(accumulate), batch(0, 6, 3, 8)
    totals, expected = paddle.zeros([2, 3, 4]), paddle.zeros([2, 3, 4])
    for step in range(6):
        x = table[step, ::-1, 1::2]
        for ours, wanted in zip(function(totals[step % 2], x), accumulate(expected[step % 2], x), strict=True):
            assert_array_equal(ours.numpy(), wanted.numpy())
    assert replays(lambda: function(totals[0], table[0, ::-1, 1::2])) == 1


def test_each_replay_draws_what_eager_mode_would():
    def draw(x):
        return F.dropout(x, 0.5) + paddle.rand([50]) + paddle.bernoulli(x * 0.5)

    found = []
    for function in (draw, converted(draw)):
        paddle.seed(3)
        found.append([function(paddle.ones([50])).tolist() for _ in range(4)] + [paddle.rand([2]).tolist()])
    assert found[0] == found[1] and found[0][2] != found[0][3]


@pytest.mark.filterwarnings("ignore:.*has no GPU kernel")
@pytest.mark.parametrize(
    "middle", [paddle.i0, lambda x: (x.cpu() * 2).cuda(), paddle.poisson], ids=["op", "move", "draw"]
)
def test_a_graph_that_needs_the_host_is_launched_step_by_step(middle):
    def function(x):
        return middle(x.abs() + 1) * 2

    found = []
    for each in (function, converted(function)):
        paddle.seed(3)
        assert replays(lambda each=each: found.append([each(batch(step, 5)).tolist() for step in range(4)])) == 0
    assert found[0] == found[1]


def test_memory_stays_flat_and_is_given_back():
    def in_use():
        paddle.device.synchronize()
        return paddle.device.cuda.memory_allocated()

    model, x = converted(nn.Sequential(nn.Linear(8, 300), nn.Tanh(), nn.Linear(300, 8))), batch(0, 200, 8)
    paddle.device.cuda.empty_cache()
    start, used = in_use(), []
    for _ in range(8):
        model(x).sum().backward()
        model.clear_gradients()
        used.append(in_use())
    assert len(set(used[3:])) == 1 and used[-1] > start + 200 * 300 * 4
    paddle.device.cuda.empty_cache()
    assert in_use() < start + 200 * 300
    assert replays(lambda: model(x).sum().backward()) == 2


def test_replays_outlast_emptied_caches():
    function, x = converted(lambda x: (x @ x).sum(0)), paddle.ones([2, 2])
    for _ in range(24):
        count = replays(lambda: [function(x) for _ in range(20)])
        paddle.device.cuda.empty_cache()
    assert count == 20


def test_a_weight_that_moved_once_is_not_copied_for_ever():
    layer, x = converted(nn.Sequential(nn.Linear(100, 100), nn.Softmax())), paddle.ones([100])
    held = []
    with paddle.no_grad():
        for step in range(50):
            if step == 5:
                old = layer[0].weight.detach()
                layer.cpu().cuda()
                del old
            layer(x)
            held.append(paddle.device.cuda.memory_allocated())
    assert held[10] - held[4] >= 40_000 and held[-1] == held[4]


def test_a_column_is_not_copied_in_with_its_matrix():
    function, matrix = converted(lambda x: (x * 2).cumsum(0)), paddle.ones([4, 100_000])
    assert replays(lambda: [function(matrix[:, i]) for i in range(4)]) == 0


def test_threads_share_a_function():
    function = converted(lambda x: (x @ x).tanh().sum(1))
    inputs = [batch(seed, 300, 300)[:40, :40] for seed in range(3)]
    expected, wrong = [function(x).tolist() for x in inputs], []

    def work(i):
        wrong.extend(i for _ in range(20) if function(inputs[i]).tolist() != expected[i])

    threads = [threading.Thread(target=work, args=[i]) for i in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert not wrong


def test_a_loop_on_values_is_interpreted_on_the_gpu():
    def halve(x):
        steps = paddle.zeros([], "int64")
        while x.abs().max() > 1:
            x, steps = x / 2, steps + paddle.shape(x)[0]
        return x, steps

    x, steps = converted(halve)(paddle.to_tensor([8.0, 3.0]))
    assert (x.tolist(), int(steps), x.is_cuda, steps.is_cuda) == ([1, 0.375], 6, True, True)
