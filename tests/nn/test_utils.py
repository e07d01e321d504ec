import math

import pytest

import sampan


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
