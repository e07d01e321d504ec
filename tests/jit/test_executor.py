"""A planned call is one node on the tape, and behaves there as the ops that it stands for would."""

import gc
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import sampan as paddle
from sampan import _C, nn


def convert(function):
    return paddle.jit.to_static(function, full_graph=True)


def leaf(*shape, seed=0):
    return paddle.to_tensor(np.random.default_rng(seed).normal(size=shape), stop_gradient=False)


def assert_same(use, function):
    """`use` takes the function and returns tensors. It runs twice, so that the second call is a cached one."""
    converted = convert(function)
    for _ in range(2):
        paddle.seed(1)
        expected = use(function)
        paddle.seed(1)
        for got, wanted in zip(use(converted), expected, strict=True):
            assert (got is None) == (wanted is None)
            if got is not None:
                np.testing.assert_allclose(got.numpy(), wanted.numpy(), rtol=1e-12, atol=1e-14)
    assert converted.get_traced_count() == 1


def two_heads(x, w, v):
    features = paddle.tanh(x @ w)
    return features, (features * features).sum(), paddle.sin(v).sum()


def test_a_call_is_one_node_and_makes_no_python_call_for_an_op():
    def chain(x, count):
        for _ in range(count):
            x = paddle.tanh(x) * 2
        return x

    converted, calls = convert(chain), []
    for count in (1, 100):
        converted(x := leaf(3), count)
        events = []
        sys.setprofile(lambda *event, events=events: events.append(event))
        result = converted(x, count)
        sys.setprofile(None)
        calls.append(len(events))
        assert result.grad_fn.name() == "graph"
    assert calls[0] == calls[1]


@pytest.mark.parametrize("used", [[1], [2], [0, 2], [0, 1, 2]])
def test_only_the_outputs_that_are_used_give_gradients(used):
    def use(function):
        inputs = leaf(2, 3), leaf(3, 4), leaf(2)
        outputs = function(*inputs)
        sum(outputs[i].sum() for i in used).backward()
        return [x.grad for x in inputs]

    assert_same(use, two_heads)


def test_separate_outputs_take_separate_backward_passes():
    def use(function):
        inputs = leaf(2, 3), leaf(3, 4), leaf(2)
        _, first, second = function(*inputs)
        first.backward(retain_graph=True)
        first.backward()
        second.backward()
        with pytest.raises(SystemError, match="retain_graph"):
            second.backward()
        return [x.grad for x in inputs]

    assert_same(use, two_heads)


@pytest.mark.parametrize("way", ["grad", "retain", "hook"])
def test_an_output_sees_the_gradient_of_one_that_was_computed_from_it(way):
    def use(function):
        inputs = leaf(2, 3), leaf(3, 4), leaf(2)
        features, loss, _ = function(*inputs)
        if way == "grad":
            return paddle.grad(loss + features.sum(), [features, inputs[0]])
        features.retain_grads() if way == "retain" else features.register_hook(lambda grad: grad * 3)
        loss.backward()
        return [features.grad, inputs[1].grad]

    assert_same(use, two_heads)


def chained(x):
    h = x * x
    return h * 1e9 + x, h.sqrt(), h


@pytest.mark.parametrize("way", ["later hook", "both hooks", "constant"])
def test_hooks_and_constants_act_between_outputs(way):
    def use(function):
        x = paddle.to_tensor([0.0, 2.0], "float64", stop_gradient=False)
        y, root, h = function(x)
        if way == "constant":
            return paddle.grad(y, x, no_grad_vars=[h])
        h.retain_grads()
        y.register_hook(lambda grad: grad * 10)
        if way == "both hooks":
            h.register_hook(lambda grad: grad.clip(-1, 1))
        (y + root).sum().backward()
        return [h.grad, x.grad]

    assert_same(use, chained)


def test_hooks_on_saved_tensors_are_no_part_of_a_plan():
    def use(function):
        x = leaf(3)
        with paddle.autograd.saved_tensors_hooks(lambda t: t.numpy().round(), paddle.to_tensor):
            hooked = function(x)
        return [*paddle.grad(hooked, x), *paddle.grad(function(x), x)]

    assert_same(use, lambda x: (x * 3).exp())


def test_a_view_that_is_returned_follows_writes_to_its_base():
    def use(function):
        x, v = paddle.zeros([2, 3], "float64"), leaf(2, 3)
        row = function(x)
        x.add_(v)
        return paddle.grad(row.sum(), v)

    assert_same(use, lambda x: x[0])


def test_a_second_derivative_is_refused_after_a_write_to_an_input():
    x, v = leaf(3), paddle.ones([3], "float64")
    y = convert(lambda x, v: (x + v).exp())(x, v)
    v.set_value(paddle.zeros_like(v))
    with pytest.raises(RuntimeError, match="take the gradient first"):
        paddle.grad(y, x, create_graph=True)


def test_a_layer_whose_graph_calls_back_into_it_is_freed():
    class Hooked(nn.Layer):
        def halve(self, grad):
            return grad / 2

        def forward(self, x):
            y = x * 4
            y.register_hook(self.halve)
            return y + 1

    layer, x = convert(Hooked()), leaf(2)
    layer(x)
    gc.collect()
    assert paddle.grad(layer(x), x)[0].tolist() == [2, 2]
    alive = weakref.ref(layer)
    del layer
    gc.collect()
    assert alive() is None


def test_second_derivatives_see_the_same_random_numbers_and_write_nothing_twice():
    def noisy(x, y, count):
        count.add_(paddle.ones([], "float64"))
        return (nn.functional.dropout(x, 0.5) * y * count).square().sum()

    def use(function):
        x, count = leaf(16), paddle.ones([], "float64")
        (first,) = paddle.grad(function(x, paddle.sin(x), count), x, create_graph=True)
        return [first, *paddle.grad(first.square().sum(), x), count, paddle.rand([2])]

    assert_same(use, noisy)


def test_a_gradient_inside_passes_through_what_came_before():
    def use(function):
        x = leaf(3)
        function(x, paddle.tanh(x)).sum().backward()
        return [x.grad]

    assert_same(use, lambda x, y: paddle.grad(y * x, x, create_graph=True)[0])


def test_several_calls_keep_their_own_tensors_until_backward():
    def use(function):
        data, w = leaf(6, 3), leaf(3, 3, seed=1)
        sum(function(data[i : i + 2], w) * i for i in (0, 2, 4)).backward()
        return [data.grad, w.grad]

    assert_same(use, lambda x, w: paddle.exp(x @ w).sum())


def test_a_write_to_a_saved_tensor_is_an_error():
    result = convert(paddle.exp)(leaf(3))
    with paddle.no_grad():
        result.zero_()
    with pytest.raises(RuntimeError, match="inplace"):
        result.sum().backward()


@pytest.mark.parametrize("second", [lambda x: x, lambda x: x[:], lambda x: x[::-1], paddle.clone])
def test_arguments_may_share_the_memory_that_is_written(second):
    def write(a, b):
        before = b * 1
        a.add_(b)
        return before + b * 1

    def use(function):
        x = paddle.arange(4, dtype="float64")
        return [function(x, second(x)), x]

    assert_same(use, write)


def test_results_are_the_callers_to_write():
    converted, x = convert(lambda x: (paddle.ones([2]), x.clone(), x + 1, x + 1)), paddle.zeros([2])
    for _ in range(2):
        for result, expected in zip(converted(x), (1, 0, 1, 1), strict=True):
            assert result.tolist() == [expected] * 2
            result.fill_(7)


def test_an_error_when_the_graph_runs_names_the_line():
    def look_up(table, ids):
        return nn.functional.embedding(ids, table * 2)

    converted, table = convert(look_up), paddle.ones([3, 2])
    with pytest.raises(ValueError, match=rf"test_executor.py:{look_up.__code__.co_firstlineno + 1}"):
        converted(table, paddle.to_tensor([5]))
    assert converted(table, paddle.to_tensor([1])).tolist() == [[2, 2]]


def test_a_tensor_that_escaped_its_trace_cannot_be_used():
    paddle.enable_static()
    try:
        with paddle.static.program_guard(paddle.static.Program()):
            x = paddle.static.data("x", [None, 2])
    finally:
        paddle.disable_static()
    for use in (paddle.tanh, paddle.Tensor.numpy, lambda x: x[0, 0].item(), paddle.Tensor.data_ptr, np.from_dlpack):
        with pytest.raises((RuntimeError, BufferError), match="belongs to a graph"):
            use(x)


def test_memory_is_freed_as_the_plan_goes():
    def chain(x):
        for _ in range(50):
            x = paddle.flip(x, 0).contiguous().cumsum(0) / 1e6
        return x

    converted, x = convert(chain), paddle.ones([1 << 18])
    gc.collect()
    before, cached, _ = _C.memory_usage()
    converted(x)
    in_use, now_cached, _ = _C.memory_usage()
    assert in_use - before < 1 << 16
    assert now_cached - cached < 6 << 20


def test_threads_share_a_graph():
    net = nn.Sequential(nn.Conv2D(3, 16, 3), nn.ReLU(), nn.Conv2D(16, 4, 3), nn.Flatten())
    images = [paddle.rand([2, 3, 64, 64]) for _ in range(24)]
    expected = [net(image).numpy() for image in images]
    with ThreadPoolExecutor(4) as pool:
        for got, wanted in zip(pool.map(convert(net), images), expected, strict=True):
            np.testing.assert_array_equal(got.numpy(), wanted)
