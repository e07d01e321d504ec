"""Layers and functions written as expressions over `nn`, `F`, `paddle` and `T`, and what they give on random inputs."""

import numpy as np


def build(expression, paddle, **names):
    return eval(
        expression, {"paddle": paddle, "nn": paddle.nn, "F": paddle.nn.functional, "T": paddle.to_tensor} | names
    )


def noise(paddle, shape, seed=0):
    values = np.random.default_rng([seed, *shape]).uniform(-2, 2, shape)
    return paddle.to_tensor(values.astype(paddle.get_default_dtype()), stop_gradient=False)


def backward(paddle, result):
    first = result[0] if isinstance(result, (list, tuple)) else result
    (first * noise(paddle, list(first.shape), 9).detach()).sum().backward()


def of_function(expression, *shapes):
    """A program that gives the expression's value over `x`, `w` and `b`, and their gradients."""

    def program(paddle):
        inputs = [noise(paddle, shape, seed) for seed, shape in enumerate(shapes)]
        result = build(expression, paddle, **dict(zip("xwb", inputs, strict=False)))
        backward(paddle, result)
        return result, [x.grad for x in inputs]

    return program


def of_layer(expression, shape):
    """A program that gives a layer's looks, its results and gradients in training, and then its result in use."""

    def program(paddle):
        with paddle.utils.unique_name.guard():
            layer = build(expression, paddle)
        trained = [parameter for parameter in layer.parameters() if not parameter.stop_gradient]
        names = [(key, tensor.stop_gradient) for key, tensor in layer.state_dict().items()]
        looks = repr(layer), names, [parameter.name for parameter in layer.parameters()]
        result = layer(x := noise(paddle, shape))
        backward(paddle, result)
        gradients = [x.grad, *(parameter.grad for parameter in trained)]
        layer.eval()
        return looks, result, gradients, layer(noise(paddle, shape, 1)), dict(layer.state_dict())

    return program
