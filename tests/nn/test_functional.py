import itertools

import numpy as np
import pytest

import sampan
from sampan import nn, to_tensor
from sampan.nn import functional as F

X = to_tensor([[1.0, 2.0, 3.0], [1.0, 0.0, 5.0]])


def floats(paddle, *shape):
    values = np.random.default_rng(shape).uniform(-1, 1, shape).astype("float32")
    return paddle.to_tensor(values, stop_gradient=False)


def ids(paddle, *shape, dtype="int64"):
    return paddle.to_tensor(np.arange(np.prod(shape, dtype=int)).reshape(shape) ** 2 % 5 % 3, dtype)


def weights(paddle):
    return paddle.to_tensor([1.0, 2.0, 4.0])


def with_gradients(paddle, function, *shapes):
    inputs = [floats(paddle, *shape) for shape in shapes]
    result = function(*inputs)
    (result * floats(paddle, *result.shape).detach()).sum().backward()
    return result, [x.grad for x in inputs]


@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (lambda p, F, x, w, b: F.linear(x, w, b), [(2, 2, 3), (3, 4), (4,)]),
        (lambda p, F, x, w, b: F.linear(x, w, b), [(2, 3), (3, 4), (2, 4)]),
        (lambda p, F, x, w, b: F.linear(x, w, b), [(3,), (3, 4), (1,)]),
        (lambda p, F, x, w: F.linear(x, w), [(2, 3), (2, 3, 4)]),
        (lambda p, F, x: F.relu(x) + F.sigmoid(x) + F.tanh(x), [(2, 3)]),
        (lambda p, F, x: F.relu_(x * 1) + F.tanh_(x * 1) + F.softmax_(x * 1, 0), [(2, 3)]),
        (lambda p, F, x: F.softmax(input=x, dim=0, dtype="float64"), [(2, 3)]),
        (lambda p, F, x: F.softmax(x) + F.log_softmax(x), [()]),
        (lambda p, F, x: F.log_softmax(x, 1, "float64"), [(2, 3, 2)]),
        (lambda p, F, x: F.dropout(x, 1.0), [(2, 3)]),
        (lambda p, F, x: F.dropout(x, p.to_tensor([0.25]), training=False, mode="downscale_in_infer"), [(2, 3)]),
        (lambda p, F, x: F.label_smooth(x) + F.label_smooth(x, weights(p), 0.3), [(2, 3)]),
        (lambda p, F, w: F.embedding(ids(p, 2, 4), w, padding_idx=-2), [(3, 2)]),
        (lambda p, F, w: F.embedding(ids(p, dtype="int32"), w), [(3, 2)]),
        (lambda p, F, w: F.embedding(ids(p, 2, 4), w, scale_grad_by_freq=True), [(3, 2)]),
        (lambda p, F, w: F.embedding(ids(p, 4), w, max_norm=0.9), [(3, 2)]),
        (lambda p, F, w: F.embedding(ids(p, 4), w, max_norm=0.5, norm_type=1.0), [(3, 2)]),
        (lambda p, F, x, y: F.mse_loss(x, y) + F.l1_loss(x, y, "sum"), [(2, 3), (3,)]),
        (lambda p, F, x, y: p.nn.MSELoss("none")(x, y) + p.nn.L1Loss()(x, y), [(2, 3), (2, 3)]),
        (lambda p, F, x: p.nn.CrossEntropyLoss(weights(p), 0, "sum", axis=1)(x, ids(p, 4)), [(4, 3)]),
        (lambda p, F, x: p.nn.NLLLoss(weights(p), 0)(x, ids(p, 4)), [(4, 3)]),
        (lambda p, F, x: F.cross_entropy(x, target=ids(p, 4, dtype="int32")), [(4, 3)]),
        (lambda p, F, x: F.cross_entropy(x, ids(p)), [(3,)]),
        (lambda p, F, x: F.cross_entropy(x, ids(p, 4) - 1, ignore_index=-1), [(4, 3)]),
        (lambda p, F, x: F.cross_entropy(x, ids(p, 4) * 0, ignore_index=0), [(4, 3)]),
        (lambda p, F, x: F.softmax_with_cross_entropy(x, ids(p, 2, 1, 4), ignore_index=1, axis=1), [(2, 3, 4)]),
        (lambda p, F, x: F.softmax_with_cross_entropy(x, F.softmax(x * x).detach(), True), [(2, 3)]),
    ],
)
def test_values_and_gradients(oracle, function, shapes):
    oracle.agrees(lambda p: with_gradients(p, lambda *inputs: function(p, p.nn.functional, *inputs), *shapes))


OPTIONS = list(itertools.product([False, True], ["mean", "sum", "none"]))


@pytest.mark.parametrize("ignore_index", [-100, 1])
@pytest.mark.parametrize("use_softmax", [True, False])
@pytest.mark.parametrize(
    ("shape", "label_shape", "axis"),
    [((5, 3), (5,), -1), ((2, 4, 3), (2, 4, 1), -1), ((2, 3, 4), (2, 4), 1), ((2, 3, 4), (2, 1, 4), 1)],
)
def test_cross_entropy_of_classes(oracle, shape, label_shape, axis, use_softmax, ignore_index):
    def program(p):
        def loss(x, weighted, reduction):
            scores, weight = x if use_softmax else x.exp(), weights(p) if weighted else None
            return p.nn.functional.cross_entropy(
                scores, ids(p, *label_shape), weight, ignore_index, reduction, False, axis, use_softmax
            )

        return [with_gradients(p, lambda x, options=options: loss(x, *options), shape) for options in OPTIONS]

    oracle.agrees(program)


@pytest.mark.parametrize(
    ("label", "options"),
    [
        (lambda p: p.nn.functional.softmax(floats(p, 2, 4, 3).detach()), {"soft_label": True}),
        (lambda p: p.nn.functional.softmax(floats(p, 2, 4, 3).detach()), {"soft_label": True, "use_softmax": False}),
        (lambda p: p.nn.functional.softmax(floats(p, 2, 4, 3).detach()), {"label_smoothing": 0.2}),
        (lambda p: ids(p, 2, 4), {"label_smoothing": 0.2}),
    ],
)
def test_cross_entropy_of_distributions(oracle, label, options):
    def program(p):
        def loss(x, weighted, reduction):
            weight = weights(p) if weighted else None
            return p.nn.functional.cross_entropy(x.exp(), label(p), weight, reduction=reduction, **options)

        return [with_gradients(p, lambda x, options=options: loss(x, *options), (2, 4, 3)) for options in OPTIONS]

    oracle.agrees(program)


@pytest.mark.parametrize("ignore_index", [-100, 1])
def test_nll_loss(oracle, ignore_index):
    def program(p):
        def loss(x, weighted, reduction):
            return p.nn.functional.nll_loss(x, ids(p, 5), weights(p) if weighted else None, ignore_index, reduction)

        return [with_gradients(p, lambda x, options=options: loss(x, *options), (5, 3)) for options in OPTIONS]

    oracle.agrees(program)


@pytest.mark.parametrize("shape", [(2, 3, 4), (2, 3, 2, 2)])
def test_nll_loss_of_images(shape):
    """Paddle crashes or hangs on these."""
    x, label, weight = floats(sampan, *shape), ids(sampan, shape[0], *shape[2:]), weights(sampan)
    shares = weight.numpy()[label.numpy()] * (label.numpy() != 1)
    expected = -np.take_along_axis(x.numpy(), label.numpy()[:, None], 1)[:, 0] * shares
    np.testing.assert_allclose(F.nll_loss(x, label, weight, 1, "none").numpy(), expected, strict=True)
    assert float(F.nll_loss(x, label, weight, 1)) == pytest.approx(expected.sum() / shares.sum(), 1e-5)


def test_smoothing_honours_ignore_index_and_axis():
    alone = float(F.cross_entropy(X[:1], to_tensor([1]), label_smoothing=0.1))
    assert float(F.cross_entropy(X, to_tensor([[1], [2]]), ignore_index=2, label_smoothing=0.1)) == pytest.approx(alone)
    assert float(F.cross_entropy(X.T, to_tensor([1, -100]), axis=0, label_smoothing=0.1)) == pytest.approx(alone / 2)


def test_a_masked_class_with_a_soft_label_of_zero_is_free():
    label = to_tensor([[1.0, 0.0]])
    assert float(F.cross_entropy(to_tensor([[0.0, -np.inf]]), label, soft_label=True)) == 0
    assert float(F.cross_entropy(label, label, soft_label=True, use_softmax=False)) == 0


def test_a_mean_of_many_halves_does_not_overflow():
    loss = F.cross_entropy(sampan.zeros([100_000, 2], "float16"), sampan.zeros([100_000], "int64"), ignore_index=1)
    assert loss.dtype is sampan.float16 and float(loss) == pytest.approx(np.log(2), 2**-10)


@pytest.mark.parametrize(
    "program",
    [
        lambda p, F: [F.one_hot(ids(p, 2, 3), 4), F.one_hot(ids(p, 2)), F.one_hot(ids(p), p.to_tensor(2))],
        lambda p, F: [F.one_hot(ids(p, 0), 2), F.embedding(ids(p, 0), floats(p, 3, 2))],
        lambda p, F: [F.cross_entropy(floats(p, 0, 3), ids(p, 0), reduction=how) for how in ("mean", "sum", "none")],
        lambda p, F: F.softmax_with_cross_entropy(floats(p, 2, 3), ids(p, 2, 1), return_softmax=True),
        lambda p, F: [F.dropout(x := floats(p, 2), 0.0) is x, F.dropout(x, training=False) is x],
        lambda p, F: p.nn.Embedding(3, 2, _weight=floats(p, 3, 2), _freeze=True).weight.stop_gradient,
    ],
)
def test_edges(oracle, program):
    oracle.agrees(lambda p: program(p, p.nn.functional))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_model_of_every_layer(oracle, dtype):
    def program(paddle):
        nn = paddle.nn
        paddle.set_default_dtype(dtype)
        model = nn.Sequential(
            *(nn.Embedding(3, 2, -2, name="e"), nn.Flatten(), nn.Linear(8, 5, name="l"), nn.ReLU("r")),
            *(nn.Dropout(0.3, mode="downscale_in_infer", name="d"), nn.Linear(5, 4, bias_attr=False), nn.Tanh()),
            *(nn.Identity(1, a=2), nn.Sigmoid("s"), nn.Softmax(0), nn.LogSoftmax()),
        ).eval()
        result = model(ids(paddle, 3, 4))
        result[0, 0].backward()
        return repr(model), result, model.state_dict(), [item.grad for item in model.parameters()]

    oracle.agrees(program)


@pytest.mark.parametrize("inplace", [False, True])
@pytest.mark.parametrize(("mode", "kept"), [("upscale_in_train", 1.25), ("downscale_in_infer", 1.0)])
def test_dropout(mode, kept, inplace):
    sampan.seed(0)
    leaf = sampan.ones([100, 100]).requires_grad_()
    x = leaf * 1
    result = nn.Dropout(0.2, inplace, mode=mode)(x)
    result.sum().backward()
    assert (result is x) == inplace and set(result.numpy().flat) == {0, kept}
    assert (result.numpy() == 0).mean() == pytest.approx(0.2, abs=0.02)
    assert leaf.grad.tolist() == result.tolist()


def test_dropout_along_axes():
    sampan.seed(0)
    result = F.dropout(sampan.ones([8, 3, 8]), axis=[0, 2]).numpy()
    assert (result == result[:, :1]).all() and result.std(0).any() and result.std(2).any()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: F.linear(X, X), ValueError, r"linear.*\[2, 3\]"),
        (lambda: F.linear(X.numpy(), X.T), (TypeError, ValueError), "linear"),
        (lambda: F.dropout(X, 2), ValueError, "dropout.*2"),
        (lambda: F.dropout(X, "half"), TypeError, "dropout.*half"),
        (lambda: F.dropout(X, mode="up"), ValueError, "dropout.*'up'"),
        (lambda: F.dropout(X, axis=2), ValueError, "dropout.*2"),
        (lambda: F.dropout(X, axis="0"), TypeError, "dropout.*'0'"),
        (lambda: F.label_smooth(X, epsilon=2.0), ValueError, "label_smooth.*2"),
        (lambda: F.one_hot(to_tensor([2]), 2), ValueError, "one_hot.*2"),
        (lambda: F.one_hot(to_tensor([-1]), 2), ValueError, "one_hot.*-1"),
        (lambda: F.one_hot(X, 9), ValueError, "one_hot.*float32"),
        (lambda: F.embedding(to_tensor([2]), X), ValueError, "embedding.*2"),
        (lambda: F.embedding(to_tensor([-1]), X), ValueError, "embedding.*-1"),
        (lambda: F.embedding(to_tensor([0]), X, 2), ValueError, "embedding.*padding_idx"),
        (lambda: F.embedding(to_tensor([0]), X, sparse=True, scale_grad_by_freq=True), AttributeError, "sparse"),
        (lambda: F.cross_entropy(X, to_tensor([0, 3])), IndexError, "cross_entropy.*3"),
        (lambda: F.cross_entropy(X, to_tensor([0, -1]), use_softmax=False), IndexError, "cross_entropy.*-1"),
        (lambda: F.cross_entropy(X, to_tensor([0])), ValueError, r"cross_entropy.*\[1\]"),
        (lambda: F.cross_entropy(X, X), ValueError, r"cross_entropy.*\[2, 3\]"),
        (lambda: F.cross_entropy(X[0, 0], to_tensor(0)), ValueError, r"cross_entropy.*\[\]"),
        (lambda: F.cross_entropy(X, to_tensor([0, 1]), axis=2), ValueError, "cross_entropy.*axis 2"),
        (lambda: F.cross_entropy(X, to_tensor([0, 1]), X), ValueError, "cross_entropy.*3 classes"),
        (lambda: F.cross_entropy(X, to_tensor([0, 1]), reduction="max"), ValueError, "cross_entropy.*max"),
        (lambda: F.cross_entropy(X, X, soft_label=True, ignore_index=0), ValueError, "ignore_index is 0"),
        (lambda: F.cross_entropy(X, X[0], soft_label=True), ValueError, r"cross_entropy.*\[3\]"),
        (lambda: F.nll_loss(X, to_tensor([0, -1])), ValueError, "nll_loss.*-1"),
        (lambda: F.nll_loss(X[0], to_tensor(0)), ValueError, r"nll_loss.*\[3\]"),
        (lambda: F.mse_loss(X, X.T), ValueError, r"mse_loss.*\[3, 2\]"),
        (lambda: nn.L1Loss("max"), ValueError, "max"),
        (lambda: nn.Embedding(0, 2), ValueError, r"\[0, 2\]"),
        (lambda: nn.Embedding(2, 2, -3), ValueError, "-3"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call()
