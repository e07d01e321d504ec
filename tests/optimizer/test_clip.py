import math

import numpy as np
import pytest

import sampan
from sampan import nn


@pytest.mark.parametrize("limit", [0.5, 100])
@pytest.mark.parametrize("kind", ["ClipGradByValue", "ClipGradByNorm", "ClipGradByGlobalNorm"])
def test_calling_a_clip_matches_paddle(oracle, kind, limit):
    def program(paddle):
        params = [paddle.create_parameter([2], "float32", attr=paddle.ParamAttr(need_clip=i != 1)) for i in range(5)]
        grads = [*(paddle.to_tensor(values) for values in ([3.0, -4.0], [5.0, 6.0], [0.0, 0.0], [0.1, 7.0])), None]
        clip = getattr(paddle.nn, kind)(limit)
        return [grad for _, grad in clip(list(zip(params, grads, strict=True)))], grads, str(clip)

    oracle.agrees(program)


def test_the_global_norm_spans_dtypes_and_does_not_overflow_in_halves():
    grads = [sampan.full([1], 1024, dtype) for dtype in ("float16", "bfloat16", "float32", "float64")]
    clipped = nn.ClipGradByGlobalNorm(1.0)([(grad, grad) for grad in grads])
    assert [(grad.dtype, grad.item()) for _, grad in clipped] == [(grad.dtype, 0.5) for grad in grads]


def test_a_nan_norm_is_not_hidden():
    grads = [sampan.to_tensor(math.nan), sampan.to_tensor(1.0)]
    assert all(math.isnan(grad) for _, grad in nn.ClipGradByGlobalNorm(1.0)([(grad, grad) for grad in grads]))


def test_an_optimizer_calls_the_override_of_a_subclass():
    class Doubled(nn.ClipGradByGlobalNorm):
        def _dygraph_clip(self, params_grads):
            return [(param, grad * 2) for param, grad in super()._dygraph_clip(params_grads)]

    x = sampan.to_tensor([3.0, 4.0], stop_gradient=False)
    (x * x).sum().backward()
    sampan.optimizer.SGD(1.0, [x], grad_clip=Doubled(1.0)).step()
    np.testing.assert_allclose(x.numpy(), [1.8, 2.4], rtol=1e-6)


def test_a_gradient_that_is_held_or_added_to_shows_the_clipping():
    x, y = params = [sampan.to_tensor(0.0, stop_gradient=False) for _ in range(2)]
    (3 * x + 4 * y).backward()
    held = x.grad
    sampan.optimizer.SGD(1.0, params, grad_clip=nn.ClipGradByGlobalNorm(2.5)).step()
    (y * 1).backward()
    assert (held.item(), y.grad.item()) == (1.5, 3.0)


@pytest.mark.parametrize(("limits", "error"), [((-1.0,), AssertionError), ((-1.0, 1.0), ValueError)])
def test_an_empty_range_is_refused(limits, error):
    with pytest.raises(error, match="ClipGradByValue"):
        nn.ClipGradByValue(*limits)
