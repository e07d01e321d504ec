"""The ways of applying to_static, and what a converted function tells about itself."""

import copy
import gc
import inspect
import pickle
import weakref

import numpy as np
import pytest
from sampan.jit.dy2static.program_translator import StaticFunction

import sampan
from sampan import jit, nn
from sampan.static import InputSpec

pytestmark = pytest.mark.filterwarnings("error")

X = sampan.to_tensor([[1.0, 2.0]])
SPEC = InputSpec([None, 2])


@jit.to_static(full_graph=True)
def flip(x, by=-1):
    """Make the sum positive."""
    if x.sum() < 0:
        x = x * by
    return x


class Decorated(nn.Layer):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(2, 2)

    @jit.to_static(input_spec=[SPEC], full_graph=True)
    def forward(self, x):
        return flip(self.linear(x))


class Derived(Decorated):
    @jit.to_static(full_graph=True)
    def forward(self, x):
        return super().forward(x) * 2


def converted():
    return jit.to_static(nn.Sequential(nn.Linear(2, 2), Decorated()), full_graph=True)


def eagerly(function, *args):
    jit.enable_to_static(False)
    try:
        return function(*args)
    finally:
        jit.enable_to_static(True)


def test_a_converted_function_looks_like_the_original():
    assert (flip.__name__, flip.__doc__) == ("flip", "Make the sum positive.")
    assert list(inspect.signature(flip).parameters) == ["x", "by"]
    assert flip.rollback() is flip.dygraph_function is jit.to_static(flip).dygraph_function
    assert flip.code.startswith("def flip(x, by=-1):") and "if x.sum()" not in flip.code
    assert pickle.loads(pickle.dumps(flip)) is copy.deepcopy(flip) is flip
    assert flip(-X).tolist() == flip(X).tolist() == [[1, 2]]


@pytest.mark.parametrize("make", [Decorated, Derived, converted])
def test_each_layer_has_its_own_graphs_and_can_be_freed(make):
    first, second = make(), make()
    assert np.allclose(first(X), eagerly(first, X)) and first.forward.get_traced_count() == 1
    assert np.allclose(eagerly(second, X), eagerly(second.forward, X)) and second.forward.get_traced_count() == 0
    assert first.forward.class_instance is first
    reference = weakref.ref(first)
    del first
    gc.collect()
    assert reference() is None


@pytest.mark.parametrize("make", [Decorated, converted])
@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda layer: pickle.loads(pickle.dumps(layer))])
def test_a_copy_of_a_layer_uses_its_own_parameters(make, duplicate):
    layer = make()
    expected = layer(X).tolist()
    other = duplicate(layer)
    assert isinstance(other.forward, StaticFunction) and other(X).tolist() == expected
    for parameter in other.parameters():
        parameter.set_value(parameter * 0)
    assert other(X).tolist() == [[0, 0]] and layer(X).tolist() == expected


def test_rollback_reaches_sublayers():
    layer = converted()
    expected = layer(X)
    assert layer.forward.rollback() == layer.forward
    assert inspect.ismethod(layer.forward) and inspect.ismethod(layer[1].forward)
    assert np.allclose(layer(X), expected) and isinstance(Decorated().forward, StaticFunction)


def test_methods_of_any_class():
    class Scaler:
        __slots__ = ("factor",)

        @jit.to_static
        def scale(self, x):
            return x * self.factor

        @jit.to_static
        @staticmethod
        def double(x):
            return x * 2

    scaler = Scaler()
    for scaler.factor in 2, 3:
        assert scaler.scale(X).tolist() == (X * scaler.factor).tolist()
    assert scaler.double(X).tolist() == [[2, 4]]


def test_outer_hooks_run_around_the_graph():
    layer, seen = converted(), []
    layer.register_forward_pre_hook(lambda layer, inputs: seen.append(inputs[0].numpy().sum()))
    layer(X), layer(X * 2)
    assert seen == [3, 6] and layer.forward.get_traced_count() == 1


def test_a_spec_is_enough_for_a_program():
    layer = Decorated()
    program = layer.forward.concrete_program
    assert [x.ndim for x in layer.forward.inputs + layer.forward.outputs] == [2, 2]
    assert {id(x) for x in program.parameters} == {id(x) for x in layer.parameters()}
    assert isinstance(program.main_program, sampan.static.Program) and program.main_program.num_ops() > 1
    assert layer.forward.concrete_program is program is layer.forward.get_concrete_program(SPEC)[0]
    with pytest.raises(ValueError, match="conflicts"):
        layer.forward.concrete_program_specify_input_spec([InputSpec([None, 3])])


def test_specs_are_nested_like_the_arguments():
    spec = [[SPEC, {"k": SPEC}], 5]
    function = jit.to_static(lambda items, n: (items[0] + items[1]["k"]) * n, spec, full_graph=True)
    for rows in 1, 3:
        assert function([np.ones((rows, 2), "float32"), {"k": sampan.ones([rows, 2])}], 2).tolist() == [[10, 10]] * rows
    assert function.get_traced_count() == 1
    with pytest.warns(UserWarning, match="does not fit"):
        assert function([X[0], {"k": X}], 2).tolist() == [[10, 20]]


def identity(x, **options):
    return x


def with_spec(*spec):
    return jit.to_static(identity, spec, full_graph=True)


MISUSES = [
    (TypeError, lambda: jit.to_static(3)),
    (TypeError, lambda: jit.to_static(identity, SPEC)),
    (TypeError, lambda: jit.to_static(identity, build_strategy=3)),
    (TypeError, lambda: jit.to_static(identity, fullgraph=True)),
    (ValueError, lambda: jit.to_static(identity, backend="other")),
    (TypeError, lambda: flip()),
    (ValueError, lambda: with_spec(SPEC, SPEC)(X)),
    (ValueError, lambda: with_spec(SPEC)(X, other=1)),
    (TypeError, lambda: with_spec([SPEC])(X)),
    (RuntimeError, lambda: with_spec(SPEC)(3)),
    (ValueError, lambda: jit.to_static(identity, full_graph=True).concrete_program),
    (RuntimeError, lambda: jit.to_static(identity).code),
    (RuntimeError, lambda: jit.to_static(identity).get_traced_count()),
    (RuntimeError, lambda: Decorated().forward.eval()),
    (TypeError, lambda: jit.set_verbosity("1")),
    (TypeError, lambda: jit.ignore_module(np)),
]


@pytest.mark.parametrize(("error", "misuse"), MISUSES)
def test_misuse(error, misuse):
    with pytest.raises(error):
        misuse()


def test_code_that_is_not_converted_is_still_recorded():
    @jit.not_to_static
    def branches(x):
        return x if x.sum() > 0 else -x

    doubles = jit.not_to_static()(lambda x: x * 2)
    function = jit.to_static(lambda x: doubles(x), full_graph=True)
    assert function(X).tolist() == [[2, 4]] and function(X + 1).tolist() == [[4, 6]]
    with pytest.raises(RuntimeError, match=r"x\.sum"):
        jit.to_static(lambda x: branches(x), full_graph=True)(X)


def test_logs(capsys):
    jit.set_verbosity(1)
    jit.set_code_level(also_to_stdout=True)
    try:
        jit.to_static(identity)(X)
    finally:
        jit.set_verbosity(None)
        jit.set_code_level(None)
    out, err = capsys.readouterr()
    assert "def identity" in out and "tracing identity" in err and "tracing" not in out
