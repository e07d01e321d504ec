"""Test cases written as Python expressions over `paddle`, `np`, `T` for `to_tensor`, and a sample tensor `x`."""

import numpy as np


def evaluate(expression, paddle, x=None):
    if x is None:
        x = paddle.to_tensor(np.arange(6, dtype="float32").reshape(2, 3))
    return eval(expression, {"paddle": paddle, "np": np, "T": paddle.to_tensor, "x": x})


def values_gradient_and_aliasing(expression, paddle):
    """Evaluate on a 2x3x4 `x`. The last part shows which results follow a later write to `x`."""

    def results_of(x):
        result = evaluate(expression, paddle, x)
        return result if isinstance(result, list) else [result]

    sample = np.arange(24, dtype="float32").reshape(2, 3, 4)
    x = paddle.to_tensor(sample, stop_gradient=False)
    results = results_of(x)
    sum((y * paddle.rand(y.shape)).sum() for y in results).backward()
    changed = paddle.to_tensor(sample)
    followers = results_of(changed)
    changed.add_(paddle.ones_like(changed))
    return results, x.grad, followers
