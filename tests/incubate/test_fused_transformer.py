import numpy as np
import pytest

import sampan
from sampan.incubate import nn as fused
from sampan.incubate.optimizer.functional import minimize_bfgs, minimize_lbfgs


@pytest.mark.parametrize("before", [False, True])
def test_parameters_agree(oracle, before):
    def program(paddle):
        nn = paddle.incubate.nn
        with paddle.utils.unique_name.guard():
            layers = [
                nn.FusedTransformerEncoderLayer(8, 2, 16, normalize_before=before),
                nn.FusedTransformerEncoderLayer(
                    8, 2, 16, weight_attr=paddle.nn.initializer.Constant(2.0), bias_attr=False
                ),
                nn.FusedMultiHeadAttention(8, 2, normalize_before=before, transpose_qkv_wb=True),
                nn.FusedBiasDropoutResidualLayerNorm(8),
            ]
        return [str(layers[0]), [{key: [x, x.name] for key, x in layer.state_dict().items()} for layer in layers]]

    oracle.agrees(program)


@pytest.mark.parametrize("before", [False, True])
@pytest.mark.parametrize("dropout", [0.0, 1e-9])
def test_an_encoder_layer_is_the_plain_one(before, dropout):
    sampan.seed(0)
    plain = sampan.nn.TransformerEncoderLayer(8, 2, 16, 0.0, "gelu", normalize_before=before)
    layer = fused.FusedTransformerEncoderLayer(8, 2, 16, dropout, "gelu", normalize_before=before)
    for x in plain.parameters():
        x.set_value(sampan.randn(x.shape) / 2)
    maps = plain.self_attn.q_proj, plain.self_attn.k_proj, plain.self_attn.v_proj
    values = [sampan.stack([m.weight.T for m in maps]), sampan.stack([m.bias for m in maps])]
    for part in (plain.self_attn.out_proj, plain.norm1, plain.linear1, plain.linear2, plain.norm2):
        values += part.parameters()
    for x, value in zip(layer.parameters(), values, strict=True):
        x.set_value(value.detach().reshape(x.shape))
    x, mask = sampan.randn([2, 3, 8]).requires_grad_(), sampan.ones([3, 3], "bool").tril()
    ours, expected = layer(x, mask), plain(x, mask)
    np.testing.assert_allclose(ours.numpy(), expected.numpy(), atol=1e-5)
    np.testing.assert_allclose(*(sampan.grad((y * y).mean(), x)[0].numpy() for y in (ours, expected)), atol=1e-5)
    _, cache = layer(x[:, :2], mask[:2, :2], sampan.zeros([2, 2, 2, 0, 4]))
    np.testing.assert_allclose(layer(x[:, 2:], None, cache)[0].numpy(), expected[:, 2:].numpy(), atol=1e-5)


def test_only_self_attention_is_offered():
    with pytest.raises(NotImplementedError, match="key and value"):
        fused.FusedMultiHeadAttention(4, 2)(sampan.ones([1, 1, 4]), sampan.ones([1, 1, 4]))
    with pytest.raises(AssertionError, match="must divide"):
        fused.FusedMultiHeadAttention(4, 3)


@pytest.mark.parametrize("minimize", [minimize_bfgs, minimize_lbfgs])
def test_minimizing(oracle, minimize):
    def rosenbrock(x):
        return (1 - x[0]) ** 2 + 100 * (x[1] - x[0] ** 2) ** 2

    start = sampan.to_tensor([-1.2, 1.0], "float64")
    converged, calls, position, *_ = minimize(rosenbrock, start, dtype="float64")
    assert converged and calls < 100 and not minimize(rosenbrock, start, max_iters=2, dtype="float64")[0]
    np.testing.assert_allclose(position.numpy(), 1, atol=1e-6)
    with pytest.raises(ValueError, match="positive definite"):
        minimize(rosenbrock, start, initial_inverse_hessian_estimate=-sampan.eye(2))
    name = minimize.__name__

    def program(paddle):
        converged, _, *rest = getattr(paddle.incubate.optimizer.functional, name)(lambda x: x.dot(x), paddle.ones([2]))
        return [converged, rest]

    oracle.agrees(program)


def test_shuffle_batch():
    x = sampan.arange(24.0).reshape([3, 4, 2]).requires_grad_()
    y = sampan.incubate.layers.shuffle_batch(x, 1)
    assert y.shape == x.shape and x.tolist() != y.tolist() == sampan.incubate.layers.shuffle_batch(x, 1).tolist()
    for shuffled in (y, sampan.incubate.layers.shuffle_batch(x)):
        assert sorted(shuffled.flatten(0, 1).tolist()) == x.flatten(0, 1).tolist()
    assert sampan.grad((y * y).sum(), x)[0].tolist() == (2 * x).tolist()
