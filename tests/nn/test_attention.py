import numpy as np
import pytest

import sampan
from sampan import nn, to_tensor
from sampan.nn import functional as F
from sampan.nn.functional.flash_attention import flash_attention, flash_attn_unpadded


def floats(paddle, *shape):
    return paddle.randn(shape).requires_grad_()


def with_gradients(paddle, result, sources):
    first = paddle.utils.flatten(result)[0]
    (first * paddle.randn(first.shape)).sum().backward()
    return result, [x.grad for x in sources]


def mask_of(paddle, dtype, *shape):
    return (paddle.rand(shape) + paddle.eye(*shape[-2:]) > 0.5).astype(dtype)


@pytest.mark.parametrize(
    ("query", "key", "options"),
    [
        ((2, 3, 2, 4), (2, 5, 2, 4), lambda p: {}),
        ((2, 3, 4, 4), (2, 5, 2, 4), lambda p: {"scale": 0.3, "is_causal": True}),
        ((3, 2, 4), (5, 2, 4), lambda p: {"attn_mask": mask_of(p, "bool", 3, 5)}),
        ((2, 3, 2, 4), (2, 5, 1, 4), lambda p: {"attn_mask": mask_of(p, "float32", 2, 1, 3, 5)}),
        ((2, 3, 2, 4), (2, 3, 2, 4), lambda p: {"attn_mask": mask_of(p, "bool", 3, 3), "is_causal": True}),
        ((2, 3, 2, 4), (2, 3, 2, 4), lambda p: {"dropout_p": 0.5, "training": False}),
    ],
)
def test_scaled_dot_product_attention(oracle, query, key, options):
    def program(paddle):
        inputs = floats(paddle, *query), floats(paddle, *key), floats(paddle, *key)
        result = paddle.nn.functional.scaled_dot_product_attention(*inputs, **options(paddle))
        return with_gradients(paddle, result, inputs)

    oracle.agrees(program, atol=1e-5)


@pytest.mark.parametrize("causal", [False, True])
def test_flash_attention(oracle, causal):
    def program(paddle):
        F, qkv = paddle.nn.functional, floats(paddle, 2, 3, 3, 2, 4)
        plain = F.flash_attention.flash_attention(*qkv.unbind(2), causal=causal, return_softmax=True)
        return plain, with_gradients(paddle, F.flash_attn_qkvpacked(qkv, causal=causal), [qkv])

    oracle.agrees(program, atol=1e-5)


def test_dropout_falls_on_the_weights():
    q, k, v = sampan.randn([3, 1, 9, 1, 4])
    whole = flash_attention(q, k, v, return_softmax=True)[1].numpy()
    result, weights = (x.numpy() for x in flash_attention(q, k, v, 0.5, return_softmax=True))
    assert 0 < (weights == 0).sum() < 81
    np.testing.assert_allclose(weights, 2 * whole * (weights != 0), rtol=1e-5)
    np.testing.assert_allclose(result[0, :, 0], weights[0, 0] @ v.numpy()[0, :, 0], atol=1e-5)
    assert not F.scaled_dot_product_attention(q, k, v, dropout_p=1.0).any()


def reference(q, k, v, allowed, scale=0.5):
    """Attention over [..., length, heads, 4], with zeros for a query that sees nothing."""
    q, k, v = (x.numpy().swapaxes(-2, -3) for x in (q, k, v))
    k, v = (x.repeat(q.shape[-3] // x.shape[-3], -3) for x in (k, v))
    weights = np.exp(q @ k.swapaxes(-1, -2) * scale) * allowed
    return (weights / weights.sum(-1, keepdims=True).clip(1e-30) @ v).swapaxes(-2, -3)


@pytest.mark.parametrize("causal", [False, True])
def test_sequences_end_to_end(causal):
    q, (k, v) = floats(sampan, 5, 4, 4), sampan.randn([2, 6, 2, 4])
    allowed = np.zeros([5, 6])
    allowed[:2, :4], allowed[2:, 4:] = np.tri(2, 4, 2 if causal else 9), np.tri(3, 2, -1 if causal else 9)
    result, _ = flash_attn_unpadded(q, k, v, to_tensor([0, 2, 2, 5]), to_tensor([0, 4, 4, 6]), 3, 4, 0.3, 0.0, causal)
    np.testing.assert_allclose(result.numpy(), reference(q, k, v, allowed, 0.3), atol=1e-5)
    assert sampan.grad(result.sum(), q)[0].isfinite().all()


@pytest.mark.parametrize(("padded", "owners"), [(True, [1, 1, 0, 2, 2, 2]), (False, [1, 1, 2, 2, 2, 0])])
def test_packed_sequences(padded, owners):
    qkv, bounds = sampan.randn([6, 4, 2, 4]), to_tensor([0, 2, 5], "int32")
    result, _ = F.flash_attn_varlen_qkvpacked(qkv, bounds, bounds, 3, 3, 0.5, varlen_padded=padded)
    expected = reference(
        qkv[:, :2].flatten(1, 2), qkv[:, 2], qkv[:, 3], np.equal.outer(owners, owners) * np.sign(owners)
    )
    np.testing.assert_allclose(result.numpy(), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("indices", "options", "allowed"),
    [
        ([[2], [2], [4], [4]], {"causal": True}, "1000 1100 0010 0011"),
        ([[1, 3], [4, 4], [2, 3], [4, 4]], {"causal": True}, "1000 0100 0100 1111"),
        ([[2, 0], [2, 0], [4, 2], [4, 2]], {}, "1100 1100 0011 0011"),
        ([[1, 2, 0, 0], [3, 4, 0, 1], [4, 4, 0, 2], [4, 4, 1, 2]], {}, "1001 0100 1111 1011"),
        (None, {"window_size": (1, 2)}, "1110 1111 0111 0011"),
        (None, {"window_size": 1, "causal": True}, "1000 1100 0110 0011"),
    ],
)
def test_flashmask_attention(indices, options, allowed):
    q, (k, v) = sampan.randn([1, 4, 4, 4]), sampan.randn([2, 1, 4, 2, 4])
    allowed = np.array([list(row) for row in allowed.split()]).astype(int)
    indices = indices and to_tensor([[indices] * 2], "int32")
    result, lse = F.flashmask_attention(q, k, v, indices, return_softmax_lse=True, **options)
    np.testing.assert_allclose(result.numpy(), reference(q, k, v, allowed), atol=1e-5)
    totals = (np.exp(q.numpy()[0, :, 0] @ k.numpy()[0, :, 0].T / 2) * allowed).sum(-1)
    np.testing.assert_allclose(lse.numpy()[0, 0], np.log(totals), atol=1e-5)


def test_sparse_attention():
    q, k, v = sampan.randn([3, 1, 3, 1, 4])
    pattern = to_tensor([[[0, 2, 2, 5]]], "int32"), to_tensor([[[0, 2, 0, 1, 2, 1]]], "int32")
    for masks, allowed in [
        ((), [[1, 0, 1], [0, 0, 0], [1, 1, 1]]),
        ((to_tensor([[1.0, 0, 1]]), sampan.ones([3, 3]).tril()), [[1, 0, 0], [0, 0, 0], [1, 0, 1]]),
    ]:
        result = F.sparse_attention(*(x.transpose([0, 2, 1, 3]) for x in (q, k, v)), *pattern, *masks)
        np.testing.assert_allclose(result.numpy().swapaxes(1, 2), reference(q, k, v, allowed), atol=1e-5)


def test_routing_to_experts_and_back():
    tokens, routes = to_tensor([[1.0], [2.0], [4.0]]), to_tensor([[2, 0], [-1, 2], [2, -1]], "int32")
    odds = to_tensor([[0.25, 0.75], [0.0, 0.5], [1.0, 0.0]])
    blocks, rows, spread, scale, experts = F.moe_permute(
        tokens, None, routes, odds, 3, [1, 0, 3], 2, return_expert_indices=True
    )
    assert (blocks.flatten().tolist(), spread.flatten().tolist()) == ([1, 0, 1, 2, 4, 0], [0.75, 0, 0.25, 0.5, 1, 0])
    assert (rows.tolist(), experts.tolist()) == ([[0, -1, 2], [-1, -1, 3], [-1, -1, 4]], [0, -1, 2, 2, 2, -1])
    assert scale is None
    for weighted, sums in [(False, [[2], [2], [4]]), (True, [[1], [1], [4]])]:
        back = F.moe_unpermute(blocks, rows, routes, spread, 3, 3, using_weighted_combine=weighted)
        assert [x.tolist() for x in back] == [sums, odds.tolist()]
    with pytest.raises(ValueError, match="the routes give"):
        F.moe_permute(tokens, None, routes, odds, 3, [1, 1, 2], 2)


@pytest.mark.parametrize("dtype", [None, "bool", "int32", "int64", "float32", "float64"])
@pytest.mark.parametrize("need_weights", [False, True])
def test_multi_head_attention(oracle, dtype, need_weights):
    def program(paddle):
        layer = paddle.nn.MultiHeadAttention(8, 2, 0.0, 3, 5, need_weights)
        inputs = floats(paddle, 2, 3, 8), floats(paddle, 2, 4, 3), floats(paddle, 2, 4, 5)
        result = layer(*inputs, dtype and mask_of(paddle, dtype, 2, 1, 3, 4))
        return with_gradients(paddle, result, [*inputs, *layer.parameters()])

    oracle.agrees(program, atol=1e-5)


def test_caches_and_a_learnt_mask(oracle):
    def program(paddle):
        layer, x, bias = paddle.nn.MultiHeadAttention(4, 2), floats(paddle, 2, 3, 4), floats(paddle, 2, 3, 6)
        _, cache = layer(x, cache=layer.gen_cache(x))
        static = layer(x, cache=layer.gen_cache(x * 2, x * 3, layer.StaticCache))
        return static, with_gradients(paddle, layer(x, attn_mask=bias, cache=layer.gen_cache(*cache)), [x, bias])

    oracle.agrees(program, atol=1e-5)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"normalize_before": True, "activation": "gelu", "bias_attr": [True, False]},
        {"bias_attr": [False, True, False], "attn_dropout": 0.0, "act_dropout": 0.2},
    ],
)
def test_transformer(oracle, options):
    def program(paddle):
        with paddle.utils.unique_name.guard():
            model = paddle.nn.Transformer(8, 2, 2, 2, 6, **options)
        model.eval()
        source, target = floats(paddle, 2, 4, 8), floats(paddle, 2, 3, 8)
        masks = mask_of(paddle, "bool", 4, 4), model.generate_square_subsequent_mask(3), mask_of(paddle, "int64", 3, 4)
        result = with_gradients(paddle, model(source, target, *masks), [source, target, *model.parameters()])
        caches = model.decoder.gen_cache(source)
        for step in range(2):
            output, caches = model.decoder(target[:, step : step + 1], source, cache=caches)
        encoded = model.encoder(source, cache=model.encoder.gen_cache(source))
        names = [(key, value.name) for key, value in model.state_dict().items()]
        return repr(model), names, result, output, caches, encoded, model.decoder.gen_cache(source, do_zip=True)

    oracle.agrees(program, rtol=1e-4, atol=2e-5)


def test_attributes_are_shared_out(oracle):
    def program(paddle):
        convert = paddle.nn.layer.transformer._convert_param_attr_to_list
        return [[attr and attr.name for attr in convert(given, 2)] for given in (None, False, "w", ["w", False])]

    oracle.agrees(program)


X = sampan.ones([1, 2, 4, 4])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: nn.MultiHeadAttention(4, 3), AssertionError, "do not divide"),
        (lambda: nn.MultiHeadAttention(4, 2)(X), ValueError, "must have 3 axes"),
        (lambda: nn.TransformerEncoderLayer(4, 2, 0), AssertionError, "dim_feedforward must be positive"),
        (lambda: nn.TransformerDecoderLayer(4, 2, 4, bias_attr=[None] * 2), AssertionError, "expected 3"),
        (lambda: nn.Transformer(4, 2, bias_attr=[None] * 4), AssertionError, "1, 2 or 3"),
        (lambda: F.scaled_dot_product_attention(X, X[0], X), ValueError, "length, heads, width"),
        (lambda: F.scaled_dot_product_attention(X, X[:, :, :3], X), AssertionError, "cannot share 3"),
        (lambda: F.scaled_dot_product_attention(X, X[:, :, :2], X, enable_gqa=False), AssertionError, "enable_gqa"),
        (lambda: F.scaled_dot_product_attention(X, X, X, sampan.ones([2, 2], "int64")), TypeError, "bools or floats"),
        (lambda: flash_attention(X, X, X, 0.1, rng_name="local"), NotImplementedError, "rng_name"),
        (lambda: F.flash_attn_qkvpacked(X), ValueError, "needs 5 axes"),
        (lambda: flash_attn_unpadded(*[X[0]] * 3, *[to_tensor([0, 3])] * 2, 3, 3, 1.0), ValueError, "do not fit 2"),
        (lambda: F.flashmask_attention(X, X, X, sampan.ones([1, 1, 2, 1], "int32")), ValueError, "cannot have"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call()
