import numpy as np
import pytest

import sampan
from sampan import incubate, to_tensor
from sampan.incubate.nn import FusedDropoutAdd, FusedLinear
from sampan.incubate.nn import functional as fused
from sampan.nn import functional as F

RANDOM = np.random.default_rng(0)
X, Y = to_tensor(RANDOM.normal(size=[2, 3, 4]), "float32")
W, B = to_tensor(RANDOM.normal(size=[2, 4]), "float32")
M = to_tensor(RANDOM.normal(size=[4, 4]), "float32")


def rms(x):
    return x * (x.square().mean(-1, True) + 0.1).rsqrt()


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        (lambda: fused.fused_linear(X, M, B, True), lambda: X @ M.T + B),
        (lambda: fused.fused_matmul_bias(X, Y, B, True), lambda: X.T @ Y + B),
        (lambda: fused.fused_linear_activation(X, M, B, activation="relu"), lambda: F.relu(X @ M + B)),
        (lambda: fused.swiglu(X), lambda: F.silu(X[:, :2]) * X[:, 2:]),
        (lambda: fused.fused_bias_act(X, B, shift=W, smooth=B), lambda: (F.gelu(X + B) + W) * B),
        (lambda: fused.fused_bias_act(X, act_method="geglu"), lambda: F.gelu(X[:, :2]) * X[:, 2:]),
        (lambda: FusedDropoutAdd(1.0)(X, Y), lambda: Y),
        (lambda: FusedDropoutAdd(0.25, "downscale_in_infer").eval()(X, Y), lambda: 0.75 * X + Y),
        (
            lambda: fused.fused_bias_dropout_residual_layer_norm(X, Y, B, W, B, training=False),
            lambda: F.layer_norm(X + B + Y, 4, W, B),
        ),
        (lambda: fused.fused_rms_norm(X, W, B, 0.1, 1, B, Y), lambda: (rms(X + B + Y) * W + B, X + B + Y)),
        (lambda: fused.fused_rms_norm_ext(X, W, 0.1), lambda: (rms(X) * W, (rms(X) / X)[:, 0])),
        (
            lambda: fused.fused_layer_norm(X, W, B, 0.1, 2.0, residual=Y),
            lambda: (F.layer_norm(z := X + 2 * Y, 4, W, B, 0.1), z, z.mean(1), z.var(1, False)),
        ),
        (lambda: fused.fused_layer_norm(X, None, None, 0.1, bias=B, residual=Y)[0], lambda: X + B + Y),
        (lambda: incubate.softmax_mask_fuse(X, Y), lambda: F.softmax(X + Y)),
        (lambda: incubate.softmax_mask_fuse_upper_triangle(M), lambda: (e := M.exp().tril()) / e.sum(1, keepdim=True)),
    ],
)
def test_fused_functions_equal_their_parts(result, expected):
    for ours, theirs in zip(sampan.utils.flatten(result()), sampan.utils.flatten(expected()), strict=True):
        np.testing.assert_allclose(ours.numpy(), theirs.numpy(), atol=1e-5, strict=True)


def test_fused_linear_starts_as_paddles(oracle):
    oracle.agrees(lambda paddle: paddle.incubate.nn.FusedLinear(2, 3, transpose_weight=True).state_dict())
    layer = FusedLinear(4, 2, bias_attr=False, transpose_weight=True)
    np.testing.assert_allclose(layer(X).numpy(), X.numpy() @ layer.weight.numpy().T, atol=1e-6)


@pytest.mark.parametrize(("neighbours", "pairs"), [(True, ([0, 2], [1, 3])), (False, ([0, 1], [2, 3]))])
@pytest.mark.parametrize("tables", [False, True])
@pytest.mark.parametrize(("time_major", "ids"), [(False, None), (True, None), (False, [[2, 0, 1], [1, 1, 2]])])
def test_rotary_embedding_multiplies_complex_numbers(neighbours, pairs, tables, time_major, ids):
    x, angles = sampan.randn([2, 3, 5, 4]), np.outer(np.arange(3), [1, 0.1]).astype("float32")
    table = to_tensor(angles.repeat(2, 1) if neighbours else np.tile(angles, 2)).reshape([1, 3, 1, 4])
    sin, cos = (table.sin(), table.cos()) if tables else (None, None)
    order = [1, 0, 2, 3] if time_major else [0, 1, 2, 3]
    q, k, v = fused.fused_rotary_position_embedding(
        x.transpose(order), None, x.transpose(order), sin, cos, ids and to_tensor(ids), neighbours, time_major, 100.0
    )

    def as_complex(tensor):
        return tensor.numpy()[..., pairs[0]] + 1j * tensor.numpy()[..., pairs[1]]

    turns = np.exp(1j * angles[np.array(ids or [[0, 1, 2]])])[:, :, None]
    np.testing.assert_allclose(as_complex(q.transpose(order)), as_complex(x) * turns, atol=1e-5)
    assert k is None and v.tolist() == q.tolist()


@pytest.mark.parametrize("causal", [False, True])
def test_attention_within_lengths(causal):
    q, k, v = sampan.randn([3, 2, 2, 4, 4])
    result = fused.variable_length_memory_efficient_attention(
        q, k, v, to_tensor([[4], [2]]), to_tensor([[4], [3]]), causal=causal
    )
    parts = (x[1, :, :length].transpose([1, 0, 2]) for x, length in ((q, 2), (k, 3), (v, 3)))
    expected = F.scaled_dot_product_attention(*parts, is_causal=causal).transpose([1, 0, 2])
    np.testing.assert_allclose(result[1, :, :2].numpy(), expected.numpy(), atol=1e-5)
    assert not result[1, :, 2:].any()


@pytest.mark.parametrize("how", ["sum", "mean", "max", "min"])
def test_segments_and_graphs(oracle, how):
    def program(paddle):
        x, ids = paddle.randn([4, 2]).requires_grad_(), paddle.to_tensor([0, 0, 2, 2])
        pooled = getattr(paddle.incubate, f"segment_{how}")(x, ids)
        sent = paddle.incubate.graph_send_recv(x, paddle.to_tensor([3, 1, 0, 1]), ids, how)
        whole = getattr(paddle.incubate, f"segment_{how}")((x * 10).astype("int64").abs(), ids)
        return pooled, sent, whole, paddle.grad(pooled.square().sum(), x), paddle.incubate.identity_loss(x, 1)

    oracle.agrees(program)


def test_functional_derivatives(oracle):
    def program(paddle):
        autograd, a, b = paddle.incubate.autograd, paddle.randn([3, 2]), paddle.randn([3, 2])
        jacobian = autograd.Jacobian(lambda x, y: (x * y, x.sin()), [a, b])
        batched = autograd.Jacobian(lambda x: (x @ b[:2]) * x, a, is_batched=True)
        hessian = autograd.Hessian(lambda x, y: (x**3 * y).sum(1, keepdim=True), [a, b], is_batched=True)
        return [
            autograd.vjp(lambda x, y: x.sin(), [a, b], b),
            autograd.vjp(lambda x, y: [x * y, x], [a, a]),
            autograd.jvp(lambda x, y: (x * y, x.exp()), [a, b], [b, a]),
            autograd.jvp(lambda x: x @ x.T, a),
            [jacobian.shape, jacobian[:], jacobian[1], jacobian[2:9:2, -1], batched[:], batched[1, 1]],
            [hessian.shape, hessian[:], hessian[:, 0, 2], autograd.Hessian(lambda x: (x * x * x).sum(), a)[:]],
        ]

    oracle.agrees(program, atol=1e-5)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: fused.fused_rms_norm(X, W, None, 0.1, quant_scale=0.5), NotImplementedError, "quantization"),
        (lambda: fused.fused_bias_act(X, act_method="tan"), ValueError, "activation must be"),
        (lambda: fused.fused_rotary_position_embedding(X), ValueError, "needs 4 axes"),
        (lambda: fused.block_multihead_attention(), NotImplementedError, "block_multihead_attention"),
        (lambda: incubate.segment_sum(X, to_tensor([-1, 0, 0])), ValueError, "index from 0 up"),
        (lambda: incubate.autograd.vjp(sampan.sin, X, W), RuntimeError, "v has the shapes"),
        (lambda: incubate.autograd.Hessian(sampan.sin, X), RuntimeError, "one number"),
        (lambda: incubate.autograd.Jacobian(sampan.sin, X)[12], IndexError, "out of range"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call()
