"""Test cases written as expressions in which `x(2, 3)` is a random tensor of that shape, whose gradient is checked."""

import numpy as np


def evaluate_with_gradients(expression, paddle, names=lambda paddle: {}):
    """Return the value, and the gradients of a random mix of it. One that is absent counts as zeros."""
    inputs = []

    def draw(shape, seed):
        return paddle.to_tensor(np.random.default_rng(seed).uniform(-1, 1, shape).astype("float32"))

    def x(*shape):
        inputs.append(draw(shape, len(inputs)))
        inputs[-1].stop_gradient = False
        return inputs[-1]

    scope = {"paddle": paddle, "nn": paddle.nn, "F": paddle.nn.functional, "T": paddle.to_tensor, "np": np, "x": x}
    result = eval(expression, scope | names(paddle))
    last = result[-1] if isinstance(result, tuple) else result
    if isinstance(last, paddle.Tensor) and not last.stop_gradient:
        (last * draw(last.shape, 99)).sum().backward()
    return result, [paddle.zeros_like(x) if x.grad is None else x.grad for x in inputs]
