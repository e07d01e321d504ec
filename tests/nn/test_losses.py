import math

import numpy as np
import pytest

import sampan
from calls import INF, NAN, Call, floats, normal
from sampan import nn
from sampan.nn import functional as F


class Fixed:
    """An array that stands for a tensor with no gradient."""

    def __init__(self, values, dtype=None):
        self.values = np.asarray(values, dtype)

    def __repr__(self):
        return f"fixed{list(self.values.shape)}"


class Loss(Call):
    """A call of a function of `nn.functional`."""

    def __init__(self, function, /, *args, **kwargs):
        super().__init__(f"nn.functional.{function}", *args, **kwargs)

    def run(self, paddle, leaves=None):
        args = [paddle.to_tensor(x.values) if isinstance(x, Fixed) else x for x in self.args]
        return Call(self.function, *args, **self.kwargs).run(paddle, leaves)

    def but(self, **kwargs):
        return Loss(self.function.rpartition(".")[2], *self.args, **{**self.kwargs, **kwargs})


X, Y, Z = (normal(4, 5, seed=seed) * 2 for seed in range(3))
CHANCES, SHARES, WEIGHT = 1 / (1 + np.exp(X)), 1 / (1 + np.exp(Y)), np.exp(normal(5))
SIGNS, CLASSES = np.sign(Z), np.array([0, 4, 2, 4])
LISTS = np.array([[0, 3, -1, 2, 1], [-1, 0, 0, 0, 0], [1, 1, 4, -1, -1], [4, 3, 2, 1, 0]])
FRAMES, JOINT = normal(7, 3, 5), normal(3, 4, 4, 5) - 2
TEXT, LENGTHS = np.array([[1, 2, 2], [3, 3, 3], [2, 1, 0]], "int32"), np.array([3, 3, 2])
CTC = Loss("ctc_loss", FRAMES, TEXT, np.array([7, 4, 5]), LENGTHS)
RNNT = Loss("rnnt_loss", JOINT, TEXT, np.array([4, 2, 1], "int32"), LENGTHS.astype("int32"))
TREE = normal(4, 5, seed=5), normal(4, 1)
PATHS, TURNS = np.array([[0, 2, -1], [1, -1, 3], [0, 1, 3], [-1, 0, 0]]), np.array([[1, 0, 0], [0, 1, 1]] * 2)

# Each has a layer, whose forward takes the positional arguments.
REDUCIBLE = [
    ("BCELoss", Loss("binary_cross_entropy", CHANCES, Fixed(SHARES), weight=WEIGHT)),
    ("BCELoss", Loss("binary_cross_entropy", floats(0, 1, 0, 1, 1e-20), Fixed([0, 1, 1, 0, 1], "float32"))),
    ("BCEWithLogitsLoss", Loss("binary_cross_entropy_with_logits", X, Fixed(SHARES), weight=WEIGHT)),
    ("BCEWithLogitsLoss", Loss("binary_cross_entropy_with_logits", floats(99, -99, 1), Fixed(floats(0, 0, -100)))),
    ("SoftMarginLoss", Loss("soft_margin_loss", X, SIGNS.astype("int64"))),
    ("MultiLabelSoftMarginLoss", Loss("multi_label_soft_margin_loss", X, SHARES, weight=WEIGHT)),
    ("SmoothL1Loss", Loss("smooth_l1_loss", X, Y, delta=1.5)),
    ("HuberLoss", Loss("smooth_l1_loss", X, Y, delta=0.5, is_huber=False)),
    ("KLDivLoss", Loss("kl_div", X, Fixed(Y.clip(0)))),
    ("KLDivLoss", Loss("kl_div", X.astype("float64"), Fixed(Y), log_target=True)),
    ("PoissonNLLLoss", Loss("poisson_nll_loss", X, abs(Y), full=True)),
    ("PoissonNLLLoss", Loss("poisson_nll_loss", CHANCES, abs(Y), log_input=False, epsilon=0.1)),
    ("GaussianNLLLoss", Loss("gaussian_nll_loss", X, Y, Fixed(SHARES), full=True, epsilon=0.3)),
    ("GaussianNLLLoss", Loss("gaussian_nll_loss", X, Y, Fixed(SHARES[:, 0]))),
    ("MarginRankingLoss", Loss("margin_ranking_loss", X, Y, SIGNS, margin=0.5)),
    ("HingeEmbeddingLoss", Loss("hinge_embedding_loss", X, Fixed(np.round(Z / 2)), margin=0.5)),
    ("CosineEmbeddingLoss", Loss("cosine_embedding_loss", X, Y, np.array([1, -1, -1, 0]), margin=-0.5)),
    ("CosineEmbeddingLoss", Loss("cosine_embedding_loss", X[0], Y[0], np.array([1]))),
    ("TripletMarginLoss", Loss("triplet_margin_loss", X, Y, Z, margin=2.0, p=3, epsilon=0.1, swap=True)),
    ("TripletMarginWithDistanceLoss", Loss("triplet_margin_with_distance_loss", X, Y, Z, margin=3.0, swap=True)),
    ("MultiMarginLoss", Loss("multi_margin_loss", X, CLASSES)),
    ("MultiMarginLoss", Loss("multi_margin_loss", X, CLASSES, p=2, margin=0.5, weight=WEIGHT)),
    ("MultiLabelMarginLoss", Loss("multi_label_margin_loss", X, LISTS)),
    ("CTCLoss", CTC),
    ("CTCLoss", CTC.but(blank=4, zero_infinity=True)),
    ("RNNTLoss", RNNT.but(blank=4, fastemit_lambda=0.5)),
]
OTHERS = [
    CTC.but(norm_by_times=True),
    Loss("kl_div", X, Fixed(SHARES), "batchmean"),
    Loss("binary_cross_entropy_with_logits", X, Fixed(SHARES), None, "none", Fixed(WEIGHT)),
    Loss("log_loss", CHANCES[:, :1], Fixed(SHARES[:, :1]), 0.01),
    Loss("square_error_cost", X, Y[0]),
    Loss("sigmoid_focal_loss", X, Fixed(SHARES)),
    Loss("sigmoid_focal_loss", X, Fixed(SIGNS.clip(0)), floats(3), 0.6, 0.5, "none"),
    Loss("dice_loss", CHANCES.reshape(2, 2, 5), CLASSES.reshape(2, 2, 1), 0.1),
    Loss("npair_loss", X, Y, CLASSES, 0.1),
    Loss("triplet_margin_with_distance_loss", X, Y, Z, lambda x, y: (x - y).abs().sum(-1)),
    Loss("hsigmoid_loss", X, CLASSES, 5, *TREE),
    Loss("hsigmoid_loss", X, CLASSES[:, None] % 4, 4, TREE[0][:3]),
    Loss("hsigmoid_loss", X, CLASSES, 4, *TREE, PATHS, TURNS),
    Loss("cosine_similarity", X, Y),
    Loss("cosine_similarity", X, Y[:1], dim=0),
    Loss("cosine_similarity", X * 1e-3, Y * 1e-3, eps=1e-3),
    Loss("pairwise_distance", X, Y[0]),
    Loss("pairwise_distance", X, Y, p=1, eps=0.5, keepdim=True),
    Loss("pairwise_distance", X, Y, INF),
    Loss("bilinear", X, Y[:, :2], normal(3, 5, 2), normal(1, 3)),
]
EVERY = [*(call.but(reduction=how) for _, call in REDUCIBLE for how in ("none", "mean", "sum")), *OTHERS]


@pytest.mark.parametrize("call", EVERY, ids=repr)
def test_values_and_gradients_match_paddle(oracle, call):
    oracle.agrees(lambda paddle: call.result_and_gradients(paddle), rtol=2e-5, atol=2e-6)


@pytest.mark.parametrize(("name", "call"), REDUCIBLE, ids=str)
def test_a_layer_passes_its_options_on(name, call):
    call = call.but(reduction="sum")
    options = {key: sampan.to_tensor(x) if isinstance(x, np.ndarray) else x for key, x in call.kwargs.items()}
    inputs = [sampan.to_tensor(x.values if isinstance(x, Fixed) else x) for x in call.args]
    assert getattr(nn, name)(**options)(*inputs).item() == call.run(sampan).item()


def test_layers_have_paddles_attributes(oracle):
    names = [name for name in nn.loss.__all__ if name not in ("HSigmoidLoss", "AdaptiveLogSoftmaxWithLoss")]
    names += ["PairwiseDistance", "CosineSimilarity", "Dropout2D", "Dropout3D", "AlphaDropout", "FeatureAlphaDropout"]

    def program(paddle):
        layers = [getattr(paddle.nn, name)() for name in names]
        layers += [paddle.nn.PairwiseDistance(1, eps=0.5, keepdim=True, name="far"), paddle.nn.Unflatten(1, [2, -1])]
        common = vars(paddle.nn.Layer())
        return [[repr(layer), {key: x for key, x in vars(layer).items() if key not in common}] for layer in layers]

    oracle.agrees(program)


@pytest.mark.parametrize(
    ("name", "options", "inputs"),
    [
        ("HSigmoidLoss", (5, 7), (X, CLASSES)),
        ("HSigmoidLoss", (5, 4, None, False, True), (X, CLASSES, PATHS, TURNS)),
        ("Bilinear", (5, 5, 2), (X, Y)),
        ("Unflatten", (0, [2, -1]), (X,)),
        ("CosineSimilarity", (0,), (X, Y)),
        ("PairwiseDistance", (3.0,), (X, Y)),
        ("AdaptiveLogSoftmaxWithLoss", (5, 6, [1, 3, 5], None, None, 1.5, True), (X, CLASSES)),
    ],
)
def test_layers_match_paddle_from_their_initial_weights(oracle, name, options, inputs):
    def program(paddle):
        with paddle.utils.unique_name.guard():
            layer = getattr(paddle.nn, name)(*options)
        tensors = [paddle.to_tensor(x, stop_gradient=x is not X) for x in inputs]
        result = layer(*tensors)
        (result[1] if isinstance(result, tuple) else result).sum().backward()
        params = {key: [x.name, x, x.grad] for key, x in layer.state_dict().items()}
        more = [layer.log_prob(tensors[0]), layer.predict(tensors[0])] if hasattr(layer, "predict") else []
        return repr(layer), result, tensors[0].grad, params, more

    oracle.agrees(program, rtol=2e-5, atol=2e-6)


def ints(*values):
    return np.array(values)


ONE_FRAME = np.zeros((1, 1, 2), "float32")
RULED_OUT = floats(0, -INF).reshape(1, 1, 2), ints([1]), ints(1), ints(1)


@pytest.mark.parametrize(
    ("call", "loss", "gradient"),
    [
        (Loss("binary_cross_entropy_with_logits", floats(0), floats(0.3)), math.log(2), 0.2),
        (Loss("binary_cross_entropy_with_logits", floats(-30), ints(0)), math.exp(-30), math.exp(-30)),
        (Loss("soft_margin_loss", floats(-200), ints(1)), 200, -1),
        (Loss("sigmoid_focal_loss", floats(200), floats(1), gamma=0.5), 0, 0),
        (Loss("smooth_l1_loss", floats(3), floats(1), delta=0, is_huber=False), 2, 1),
        (Loss("smooth_l1_loss", floats(INF), floats(1)), INF, 1),
        (Loss("kl_div", floats(-INF), floats(0)), 0, 0),
        (Loss("pairwise_distance", floats(1), floats(1), epsilon=0), 0, 0),
        (Loss("multi_margin_loss", floats([1, 2, 4]), ints(0), margin=-2.0), 1 / 3, [-1 / 3, 0, 1 / 3]),
        (Loss("ctc_loss", ONE_FRAME, ints([1]), ints(1), ints(0)), math.log(2), [-0.5, 0.5]),
        (Loss("ctc_loss", ONE_FRAME, ints([1]), ints(0), ints(0)), 0, 0),
        (Loss("ctc_loss", *RULED_OUT), INF, 0),
        (Loss("ctc_loss", *RULED_OUT, zero_infinity=True), 0, 0),
        (Loss("ctc_loss", ONE_FRAME + NAN, *RULED_OUT[1:]), NAN, NAN),
        (Loss("margin_cross_entropy", floats([1, 0]), ints(0), margin2=math.pi / 2, scale=1.0), math.log(2), [0, 0.5]),
    ],
    ids=repr,
)
def test_singular_points(call, loss, gradient):
    leaves = []
    result = call.run(sampan, leaves)
    np.testing.assert_allclose(result.item(), loss, rtol=1e-5)
    np.testing.assert_allclose(sampan.grad(result, leaves[0])[0].numpy().ravel(), gradient, rtol=1e-5)


def test_a_variance_is_learnt_even_below_its_floor():
    variance = sampan.to_tensor([0.0, 2.0], stop_gradient=False)
    F.gaussian_nll_loss(sampan.ones([2]), sampan.zeros([2]), variance, epsilon=0.5, reduction="sum").backward()
    assert variance.grad.tolist() == [-1, 0.125]


@pytest.mark.parametrize("function", [F.binary_cross_entropy, F.binary_cross_entropy_with_logits, F.kl_div, F.log_loss])
def test_labels_that_get_no_gradient(function):
    assert function(sampan.full([2, 1], 0.5), sampan.to_tensor([[0.5], [1]], stop_gradient=False)).stop_gradient


@pytest.mark.parametrize(
    ("function", "at", "curvature"),
    [(F.binary_cross_entropy, 0.5, 4), (F.binary_cross_entropy_with_logits, 0.0, 0.25), (F.smooth_l1_loss, 1.0, 1)],
)
def test_second_derivatives(function, at, curvature):
    x = sampan.to_tensor([at], stop_gradient=False)
    [slope] = sampan.grad(function(x, sampan.ones([1])), x, create_graph=True)
    assert sampan.grad(slope, x)[0].item() == pytest.approx(curvature)


@pytest.mark.parametrize("call", [CTC, RNNT], ids=repr)
def test_alignment_losses_refuse_a_second_derivative(call):
    leaves = []
    with pytest.raises(ValueError, match="no second derivative"):
        sampan.grad(call.run(sampan, leaves), leaves, create_graph=True)


def test_a_long_ctc_sequence_does_not_underflow(oracle):
    text = np.random.default_rng(0).integers(1, 30, (2, 80), "int32")
    call = Loss("ctc_loss", normal(400, 2, 30, dtype="float64") * 8, text, ints(400, 333), ints(80, 61))
    oracle.agrees(lambda paddle: call.result_and_gradients(paddle), rtol=1e-8, atol=1e-10)


def test_margin_cross_entropy():
    cosines, right = np.tanh(X).astype("float64"), (np.arange(4), CLASSES)
    loss, softmax = Loss("margin_cross_entropy", cosines, CLASSES, 1.2, 0.3, 0.1, 4.0, False, True, None).run(sampan)
    cosines[right] = np.cos(1.2 * np.arccos(cosines[right]) + 0.3) - 0.1
    expected = np.exp(4 * cosines) / np.exp(4 * cosines).sum(1, keepdims=True)
    np.testing.assert_allclose(softmax.numpy(), expected)
    np.testing.assert_allclose(loss.numpy(), -np.log(expected[right])[:, None], strict=True)


@pytest.mark.parametrize(("wanted", "count"), [(2, 3), (6, 6), (20, 20)])
def test_class_center_sample(wanted, count):
    positions, sample = F.class_center_sample(sampan.to_tensor([7, 2, 7, 11], "int32"), 20, wanted)
    assert positions.tolist() == [1, 0, 1, 2]
    assert sample.tolist()[:3] == [2, 7, 11]
    assert len(set(sample.tolist()) & set(range(20))) == len(sample) == count
    assert positions.dtype == sample.dtype == sampan.int32


@pytest.mark.parametrize("call", [call for _, call in REDUCIBLE if len(call.args[0]) == 4], ids=repr)
def test_an_empty_batch_costs_nothing(call):
    args = [(x.values if isinstance(x, Fixed) else x)[:0] for x in call.args]
    assert Call(call.function, *args, **call.kwargs, reduction="sum").run(sampan).item() == 0


@pytest.mark.parametrize("call", [call for _, call in REDUCIBLE], ids=repr)
def test_an_unknown_reduction_is_refused(call):
    with pytest.raises(ValueError, match="not 'average'"):
        call.but(reduction="average").run(sampan)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (Loss("binary_cross_entropy", floats(1.5), floats(1)), ValueError, "holds 1.5"),
        (Loss("binary_cross_entropy", floats(NAN), floats(1)), ValueError, "holds nan"),
        (Loss("binary_cross_entropy_with_logits", X, Y[:, :1]), ValueError, r"\[4, 5\], not \[4, 1\]"),
        (Loss("smooth_l1_loss", X, 1.0), ValueError, "expected a Tensor"),
        (Loss("smooth_l1_loss", X, Y, delta=-1), ValueError, "delta"),
        (Loss("log_loss", X, Y), ValueError, r"\[rows, 1\]"),
        (Loss("sigmoid_focal_loss", X, Y, X), ValueError, "normalizer"),
        (Loss("poisson_nll_loss", X, Y, epsilon=0), ValueError, "epsilon"),
        (Loss("gaussian_nll_loss", X, Y, Z), ValueError, "negative"),
        (Loss("gaussian_nll_loss", X, Y, WEIGHT), ValueError, "does not suit"),
        (Loss("cosine_embedding_loss", X, Y, Z), ValueError, "and a vector"),
        (Loss("triplet_margin_loss", X, Y, Z[0]), ValueError, "one shape"),
        (Loss("triplet_margin_loss", X, Y, Z, -1), ValueError, "margin"),
        (Loss("triplet_margin_with_distance_loss", X, Y, Z, lambda x, y: x - y), ValueError, "negative distance"),
        (Loss("multi_margin_loss", X, -CLASSES), ValueError, "-4 is outside"),
        (Loss("multi_margin_loss", X, CLASSES[:3]), ValueError, "do not suit"),
        (Loss("multi_label_margin_loss", X, LISTS - 1), ValueError, "-2 is outside"),
        (Loss("margin_cross_entropy", X[0], CLASSES), ValueError, "rows, classes"),
        (Loss("dice_loss", X, CLASSES), AssertionError, "labels integers"),
        (Loss("npair_loss", X, Y, LISTS), ValueError, "a label for each row"),
        (Loss("hsigmoid_loss", X, CLASSES, 4, *TREE), ValueError, "4 is outside"),
        (Loss("hsigmoid_loss", X, CLASSES, 5, *TREE, PATHS), ValueError, "or neither"),
        (Loss("hsigmoid_loss", X, CLASSES, 5, *TREE, PATHS * 9, TURNS), IndexError, "out of range"),
        (Loss("adaptive_log_softmax_with_loss", X, CLASSES, normal(5, 4), [], (4,)), ValueError, "one is 4"),
        (Loss("ctc_loss", FRAMES, X, LENGTHS, LENGTHS), ValueError, "integers"),
        (Loss("class_center_sample", CLASSES, 5, 6), ValueError, "1 to 5 samples"),
        (Loss("bilinear", X, Y, Z), ValueError, "must have shapes"),
    ],
    ids=repr,
)
def test_bad_arguments_are_refused(call, error, message):
    with pytest.raises(error, match=message):
        call.run(sampan)


@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.BCELoss(reduction="all"),
        lambda: nn.CosineEmbeddingLoss(2),
        lambda: nn.HSigmoidLoss(3, 1),
        *(lambda cutoffs=cutoffs: nn.AdaptiveLogSoftmaxWithLoss(8, 6, cutoffs) for cutoffs in ([], [6], [3, 2], [1.5])),
    ],
)
def test_bad_layers_are_refused(make):
    with pytest.raises(ValueError, match="InvalidArgument"):
        make()
