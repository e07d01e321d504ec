"""`paddle.compat`."""

import numpy as np
import pytest

import sampan


def inputs(paddle):
    def sample(*shape):
        values = np.random.RandomState(sum(shape)).rand(*shape).astype("float32")
        return paddle.to_tensor(values, stop_gradient=False)

    compat = paddle.compat
    modules = {"paddle": paddle, "compat": compat, "nn": compat.nn, "F": compat.nn.functional}
    tensors = {"x": sample(3, 4), "y": sample(2, 3, 4), "images": sample(2, 4, 5, 5)}
    return {**modules, **tensors, "sample": sample, "t": paddle.to_tensor}


def with_gradients(paddle, result, leaves):
    first = result[0] if isinstance(result, tuple) else result
    if isinstance(first, paddle.Tensor) and not first.stop_gradient:
        first.square().sum().backward()
    return result, [leaf.grad for leaf in leaves]


@pytest.mark.parametrize(
    "expression",
    [
        "compat.max(x)",
        "compat.max(x.round(), 1)",
        "compat.min(x, dim=-2, keepdim=True).indices",
        "compat.min(x, 0, True)",
        "compat.max(x, other=1 - x)",
        "compat.max(t(1.0), 0)",
        "compat.max(paddle.zeros([0, 3]), 1)",
        "compat.min(x.detach(), 1, out=(paddle.empty([3]), paddle.empty([3], 'int64')))",
        "compat.sort(x, 0, True)",
        "compat.split(x, 3, 1)",
        "compat.split(x, [t(2), 1], t(0))",
        "compat.split(x, 5), compat.split(paddle.zeros([0, 2]), 2)",
        "compat.equal(x, x.astype('float64')), compat.equal(x, x[0]), compat.equal(t([1]), t([1.5]))",
        "compat.slogdet(sample(2, 3, 3).detach())",
        "compat.unique(t([[0, 1], [2, 0]]), True, True, True)",
        "compat.median(x)",
        "compat.median(x, 1, True)",
        "compat.nanmedian(x, 0)",
        "F.pad(x, [1, 0, 0, 1], value=2)",
        "F.pad(x, [1, 0], 'reflect')",
        "F.pad(y, [1, 0, 1, 1], 'replicate')",
        "F.pad(images, [1, 2], 'circular')",
        "F.linear(y, x, sample(3))",
        "F.unfold(images, 2, 2, (1, 0), t([1, 2]))",
        "F.scaled_dot_product_attention(images, images, images, is_causal=True)",
        "F.scaled_dot_product_attention(y, y, y, sample(3, 3) > 0.3, scale=0.2)",
        "F.scaled_dot_product_attention(images, images[:, :2], images[:, :2], enable_gqa=True)",
        "nn.Softmax()(y)",
    ],
)
def test_functions(oracle, expression):
    def program(paddle):
        names = inputs(paddle)
        return with_gradients(paddle, eval(expression, names), [names[name] for name in ("x", "y", "images")])

    oracle.agrees(program, atol=1e-5)


@pytest.mark.parametrize(
    ("layer", "arguments"),
    [
        ("Linear(4, 2)", "y"),
        ("Linear(4, 2, False, dtype='float64')", "x.astype('float64')"),
        ("Unfold(2, stride=2)", "images"),
        ("AvgPool1d(2, None, 1)", "y"),
        ("AvgPool2d(3, 2, 1, True, False, 3)", "images"),
        ("AvgPool3d(2, 1, 1)", "images[None]"),
        ("MultiheadAttention(4, 2)", "y, y, y"),
        ("MultiheadAttention(4, 2, bias=False)", "y, y, y, is_causal=True, need_weights=False"),
        ("MultiheadAttention(4, 2)", "x, x, x, t([True, False, False]), average_attn_weights=False"),
        ("MultiheadAttention(4, 1, kdim=3, vdim=2)", "y, sample(5, 3, 3), sample(5, 3, 2), attn_mask=sample(2, 5)"),
        (
            "MultiheadAttention(4, 2, batch_first=True, add_bias_kv=True, add_zero_attn=True)",
            "y, y, y, sample(2, 3), attn_mask=sample(4, 3, 3) > 0.7",
        ),
    ],
)
def test_layers(oracle, layer, arguments):
    def program(paddle):
        names = inputs(paddle)
        built = eval(f"nn.{layer}", names)
        result = eval(f"layer({arguments})", {**names, "layer": built})
        return repr(built), dict(built.state_dict()), with_gradients(paddle, result, built.parameters())

    oracle.agrees(program, atol=1e-5)


@pytest.mark.parametrize(
    ("expression", "error"),
    [
        ("compat.max([1, 2])", TypeError),
        ("compat.max(x, dim=None)", TypeError),
        ("compat.max(x, axis=1)", TypeError),
        ("compat.max(x, x, keepdim=True)", TypeError),
        ("compat.max(x, 1, other=x)", TypeError),
        ("compat.max(x, 1, out=x)", TypeError),
        ("compat.min(x, 2)", ValueError),
        ("compat.split(x, [1, -1])", ValueError),
        ("compat.split(x, 0)", AssertionError),
        ("compat.split(paddle.zeros([2**40, 0]), 1)", ValueError),
        ("F.pad(x[0], [1, 0], 'reflect')", ValueError),
        ("F.scaled_dot_product_attention(y, y, y, sample(3, 3), is_causal=True)", RuntimeError),
        ("nn.MultiheadAttention(4, 3)", AssertionError),
        ("nn.MultiheadAttention(4, 2)(x, y, y)", ValueError),
    ],
)
def test_bad_arguments(expression, error):
    with pytest.raises(error):
        eval(expression, inputs(sampan))


def test_seed_returns_the_seed_that_it_sets():
    seed = sampan.compat.seed()
    drawn = sampan.rand([4]).tolist()
    sampan.seed(seed)
    assert sampan.rand([4]).tolist() == drawn
