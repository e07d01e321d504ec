import random
import warnings

import numpy as np
import pytest
from sampan.distributed.fleet.meta_parallel import get_rng_state_tracker
from sampan.distributed.fleet.recompute.recompute import check_recompute_necessary, switch_rng_state_tracker
from sampan.distributed.fleet.utils import recompute

import sampan
from sampan import _C
from sampan.autograd import saved_tensors_hooks
from sampan.nn import functional as F


def plainly(function, *args, use_reentrant=True, **kwargs):
    return function(*args, **kwargs)


def train(call, frozen_input, **options):
    sampan.seed(0)
    get_rng_state_tracker().reset()
    get_rng_state_tracker().add("own", 1)
    layer, x = sampan.nn.Linear(8, 8), sampan.randn([4, 8], requires_grad=not frozen_input)

    def inner(x):
        with get_rng_state_tracker().rng_state("own"):
            return F.dropout(layer(x).tanh())

    def block(x, mask, *, scale):
        return call(inner, F.dropout(layer(x)) * scale).sigmoid_(), mask

    loss = call(block, call(block, x, None, scale=2, **options)[0], None, scale=3, **options)[0].square().sum()
    between = sampan.rand([2])
    (gradient,) = sampan.grad(loss, layer.bias, create_graph=True)
    (loss + gradient.square().sum()).backward()
    results = [loss, between, gradient, layer.weight.grad, x if frozen_input else x.grad, inner(x), sampan.rand([2])]
    return [result.tolist() for result in results]


@pytest.mark.parametrize("frozen_input", [False, True])
@pytest.mark.parametrize("use_reentrant", [False, True])
def test_nothing_changes_but_the_memory(frozen_input, use_reentrant):
    assert train(recompute, frozen_input, use_reentrant=use_reentrant) == train(plainly, frozen_input)


def test_activations_are_not_kept():
    x = sampan.ones([1 << 18], requires_grad=True)
    before = _C.memory_usage()[0]
    y = recompute(lambda x: x.sin().sin().sin().exp().sum(), x)
    assert _C.memory_usage()[0] - before < 1 << 18
    y.backward()
    assert x.grad[0] > 0


def test_fresh_draws_on_request():
    x = sampan.ones([64], requires_grad=True)
    y = recompute(lambda x: x * sampan.rand([64]), x, preserve_rng_state=False)
    assert sampan.grad(y, x)[0].tolist() != y.tolist()


def test_a_function_that_changes_its_course_is_refused():
    steps = iter([sampan.sin, lambda x: x.sin().sin()])
    y = recompute(lambda x: next(steps)(x), sampan.ones([1], requires_grad=True))
    with pytest.raises(RuntimeError, match="first call saved 1 tensors, but the second 2"):
        y.backward()


def test_an_argument_must_not_change():
    x = sampan.ones([1], requires_grad=True) * 2
    y = recompute(sampan.sin, x)
    x.scale_(2)
    with pytest.raises(RuntimeError, match="changed in place"):
        y.backward()


def test_saved_tensor_hooks_agree(oracle):
    def program(paddle):
        x = paddle.to_tensor([1.0, 2.0], stop_gradient=False)
        with paddle.autograd.saved_tensors_hooks(lambda x: x.numpy(), lambda array: paddle.to_tensor(array * 2)):
            y = x.sin()
        y.cos().sum().backward()
        return x.grad

    oracle.agrees(program)


def test_saved_tensor_hooks_nest():
    x, packed = sampan.ones([1], requires_grad=True), []

    def noting(name):
        return saved_tensors_hooks(lambda x: packed.append(name) or x, lambda x: x)

    with noting("outer"):
        with noting("inner"):
            x.sin()
        x.sin()
    x.sin()
    assert packed == ["inner", "outer"]


@pytest.mark.parametrize("source", [random, np.random])
@pytest.mark.parametrize("preserve", [False, True])
def test_the_draws_of_python_and_numpy_are_repeated(source, preserve):
    source.seed(0)
    draws = [source.random() for _ in range(4)]
    source.seed(0)
    x = sampan.ones([], "float64", requires_grad=True)
    y = recompute(lambda x: x * sampan.to_tensor(source.random(), "float64"), x, preserve_rng_state=preserve)
    assert source.random() == draws[1]
    y.backward()
    assert [x.grad.item(), source.random()] == ([draws[0], draws[2]] if preserve else draws[2:])


def test_states_are_switched_and_come_back_after_an_error():
    own, start = ["outer"], sampan.get_rng_state()
    first, between = sampan.rand([2]).tolist(), sampan.get_rng_state()
    second = sampan.rand([2]).tolist()
    sampan.set_rng_state(between)
    with pytest.raises(KeyError), switch_rng_state_tracker(start, {}, None, None, "inner", own.pop, own.append):
        assert own == ["inner"] and sampan.rand([2]).tolist() == first
        raise KeyError
    assert own[-1] == "outer" and sampan.rand([2]).tolist() == second


def test_a_warning_when_no_input_needs_a_gradient():
    with pytest.warns(UserWarning, match="no input needs a gradient"):
        check_recompute_necessary([sampan.ones([1]), None])
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_recompute_necessary([sampan.ones([1]), (None, sampan.ones([1], requires_grad=True))])
