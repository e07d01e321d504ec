import copy
import math

import pytest

import sampan
from nn.samples import backward, build, noise, of_layer


def trained(paddle):
    layer = paddle.nn.Linear(3, 2)
    layer(paddle.randn([4, 3])).square().sum().backward()
    return layer.parameters()


@pytest.mark.parametrize("order", [0, 1, 2, math.inf])
@pytest.mark.parametrize("limit", [0.5, 1000])
def test_clip_grad_norm(oracle, order, limit):
    def program(paddle):
        parameters = trained(paddle)
        return paddle.nn.utils.clip_grad_norm_(parameters, limit, order), [p.grad for p in parameters]

    oracle.agrees(program)


def test_clip_grad_value(oracle):
    def program(paddle):
        parameters = trained(paddle)
        return paddle.nn.utils.clip_grad_value_(parameters, 0.7), [p.grad for p in parameters]

    oracle.agrees(program)


def test_refusals():
    parameters = trained(sampan)
    with pytest.raises(ValueError, match="not 3"):
        sampan.nn.utils.clip_grad_norm_(parameters, 1, 3)
    with pytest.raises(ValueError, match="not -1"):
        sampan.nn.utils.clip_grad_value_(parameters, -1)
    parameters[0].grad[0, 0] = math.inf
    with pytest.raises(RuntimeError, match="inf"):
        sampan.nn.utils.clip_grad_norm_(parameters, 1, error_if_nonfinite=True)


@pytest.mark.parametrize(
    "expression",
    [
        "weight_norm(nn.Linear(5, 3))",
        "weight_norm(nn.Linear(5, 3, bias_attr=nn.initializer.Normal()), 'bias', None)",
        "weight_norm(nn.Conv1D(4, 3, 2), dim=2)",
        "weight_norm(nn.Conv1D(4, 3, 2), dim=-2)",
        "weight_norm(nn.Conv1D(4, 3, 2), dim=-1)",
        "remove_weight_norm(nn.utils.weight_norm(nn.Conv1D(4, 3, 2)))",
        "spectral_norm(nn.Linear(5, 3))",
        "spectral_norm(nn.Conv1D(4, 3, 2), n_power_iterations=3)",
        "spectral_norm(nn.Conv1DTranspose(4, 3, 2))",
        "spectral_norm(nn.Conv1D(4, 3, 2), dim=2)",
    ],
)
def test_computed_weights(oracle, expression):
    oracle.agrees(of_layer(f"nn.Sequential(nn.utils.{expression}, nn.PReLU())", (2, 4, 5)), rtol=1e-4, atol=1e-5)


def test_two_calls_before_a_backward_pass_each_keep_their_own_vectors(oracle):
    def program(paddle):
        layer = paddle.nn.utils.spectral_norm(paddle.nn.Linear(3, 3))
        backward(paddle, layer(layer(noise(paddle, (2, 3)))))
        return layer.weight_orig.grad, paddle.rand([2])

    oracle.agrees(program, rtol=1e-4)


@pytest.mark.parametrize("name", ["weight_norm", "spectral_norm"])
def test_a_copy_computes_its_own_weight(name):
    layer = getattr(sampan.nn.utils, name)(sampan.nn.Linear(3, 2))
    twin = copy.deepcopy(layer)
    twin(sampan.ones([3])).sum().backward()
    assert all(p.grad is not None for p in twin.parameters()) and all(p.grad is None for p in layer.parameters())


def test_parameters_as_a_vector(oracle):
    def program(paddle):
        parameters = paddle.nn.Linear(3, 2).parameters()
        vector = paddle.nn.utils.parameters_to_vector(parameters)
        paddle.nn.utils.vector_to_parameters(vector + 1, parameters)
        return vector, vector.stop_gradient, parameters, [p.is_leaf for p in parameters]

    oracle.agrees(program)


@pytest.mark.parametrize(
    ("expression", "error", "text"),
    [
        ("weight_norm(nn.utils.weight_norm(layer))", RuntimeError, "already"),
        ("weight_norm(layer, 'scale')", KeyError, "'scale'"),
        ("weight_norm(layer, dim=2)", AssertionError, "axis 2"),
        ("remove_weight_norm(layer)", ValueError, "not found"),
        ("spectral_norm(layer, n_power_iterations=0)", ValueError, "not 0"),
        ("vector_to_parameters(paddle.ones([9]), layer.parameters())", ValueError, "8 values"),
    ],
)
def test_refusals_to_rework_a_layer(expression, error, text):
    with pytest.raises(error, match=text):
        build(f"nn.utils.{expression}", sampan, layer=sampan.nn.Linear(3, 2))
