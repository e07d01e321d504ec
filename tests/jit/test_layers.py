"""Layers and functions give eager mode's values, gradients and buffers as graphs, whatever lengths are unknown."""

import numpy as np
import pytest

import sampan
from sampan import nn, static
from sampan._graph import nest
from sampan._graph.trace import Trace, tracing
from sampan.jit import _calls, to_static

# The letters in a shape are unknown to the graph, and get each of these sets of lengths.
LENGTHS = [{"n": 1, "h": 6, "w": 9, "t": 1}, {"n": 2, "h": 8, "w": 8, "t": 4}, {"n": 5, "h": 11, "w": 6, "t": 3}]
IMAGE, TEXT, ROWS = "n 4 h w", "n t 4", "n 4"


def ids(x, count):
    """Whole numbers below `count`, with the shape of `x`."""
    return (x.detach().abs() * 100).astype("int64") % count


def lengths(x):
    """A length from 1 up for each sequence."""
    return ids(x[:, 0, 0], 100) % x.shape[1] + 1


def boxes(x):
    """A box for each row of 4 numbers."""
    corners = x.detach().abs() * 2
    return sampan.concat([corners[..., :2], corners[..., :2] + corners[..., 2:] + 1], -1)


class Nested(nn.RNNCellBase):
    state_shape = ([4], [4])

    def __init__(self):
        super().__init__()
        self.mix = nn.Linear(4, 4)

    def forward(self, inputs, states, scale=1.0):
        h = self.mix(inputs["a"] + inputs["b"] * states[0]).tanh() * scale
        return {"h": h, "sum": h.sum(1)}, (h, states[0] + states[1])


class Beams(nn.Layer):
    def __init__(self, **options):
        super().__init__()
        self.cell, self.embed, self.out, self.options = nn.LSTMCell(4, 4), nn.Embedding(5, 4), nn.Linear(4, 5), options

    def forward(self, x):
        decoder = nn.BeamSearchDecoder(self.cell, 0, 1, 2, self.embed, lambda h: self.out(h) * 9)
        return nn.dynamic_decode(decoder, (x, x * 2), return_length=True, **self.options)


class Halving(nn.decode.Decoder):
    def initialize(self, inits):
        return inits, inits, inits.sum(1) > 99

    def step(self, time, inputs, states):
        return inputs + time.astype("float32"), states + inputs, inputs / 2, inputs.abs().max(1) < 0.3


def evaluate(expression, **names):
    modules = {"paddle": sampan, "nn": nn, "F": nn.functional, "V": sampan.vision.ops, "D": sampan.distribution}
    return eval(expression, globals() | modules | {"I": sampan.incubate.nn} | names)


# A shape, a call of `m` or of functions on `x`, and the layer `m`.
CASES = [
    (ROWS, "m(x)", "nn.Sequential(nn.Linear(4, 3), nn.BatchNorm1D(3), nn.Dropout(), nn.RReLU(), nn.AlphaDropout())"),
    (IMAGE, "m(x)", "nn.Sequential(nn.Conv2D(4, 4, 3, 2, 'SAME'), nn.BatchNorm(4, 'relu'), nn.Dropout2D())"),
    (IMAGE, "m(x)", "nn.Sequential(nn.GroupNorm(2, 4), nn.InstanceNorm2D(4), nn.LocalResponseNorm(3), nn.PReLU(4))"),
    (IMAGE, "m(x, output_size=[x.shape[2] * 2, x.shape[3] * 2])", "nn.Conv2DTranspose(4, 2, 3, 2, 1)"),
    (IMAGE, "m(x)", "nn.utils.weight_norm(nn.Conv2D(4, 2, 3))"),
    (ROWS, "m(x) + m(x)", "nn.utils.spectral_norm(nn.Linear(4, 3))"),
    (IMAGE, "m(x, F.pad(x, [0, 0, 0, 4, 0, 0, 0, 0])[:, :, 1:, 1:])", "V.DeformConv2D(4, 2, 2)"),
    (ROWS, "paddle.distributed.fleet.utils.recompute(m, x)", "nn.Linear(4, 2)"),
    (ROWS, "m(x, ids(x[:, 0], 6))", "nn.AdaptiveLogSoftmaxWithLoss(4, 6, [2, 4], div_value=2.0)"),
    (ROWS, "m(x, ids(x[:, 0], 6))", "nn.HSigmoidLoss(4, 6)"),
    (TEXT, "F.embedding(ids(x, 3), m.weight, 0, scale_grad_by_freq=True)", "nn.Embedding(3, 2)"),
    (TEXT, "m(x)", "nn.LSTM(4, 3, 2, 'bidirect', dropout=0.5)"),
    (TEXT, "m(x, sequence_length=lengths(x))", "nn.GRU(4, 3, direction='bidirect')"),
    (TEXT, "m(x, x[:1])", "nn.SimpleRNN(4, 4, time_major=True)"),
    (TEXT, "m({'a': x, 'b': -x}, None, lengths(x), scale=2.0)", "nn.RNN(Nested(), True)"),
    (TEXT, "m(x, x, None, m.generate_square_subsequent_mask(x.shape[1]))", "nn.Transformer(4, 2, 1, 1, 8)"),
    (TEXT, "m(x, x[:1], x[:1], x[:, None, None, :, 0] > -1)", "nn.MultiHeadAttention(4, 2)"),
    (TEXT, "m(x, cache=m.gen_cache(x))", "nn.MultiHeadAttention(4, 2)"),
    (TEXT, "m(x, x, x, is_causal=True)", "paddle.compat.nn.MultiheadAttention(4, 2, add_zero_attn=True)"),
    (TEXT, "m(x)", "I.FusedTransformerEncoderLayer(4, 2, 8)"),
    (ROWS, "m(x)", "Beams(max_step_num=5)"),
    (ROWS, "m(x)", "Beams(max_step_num=0, output_time_major=True)"),
    (TEXT, "paddle.text.viterbi_decode(x, m.weight, lengths(x))", "nn.Linear(4, 4)"),
] + [
    (shape, call, "nn.Identity()")
    for shape, calls in {
        IMAGE: [
            "F.max_pool2d(x, 3, 2, 'SAME'), F.avg_pool2d(x, 3, 2, 1, True), F.lp_pool2d(x, 2, 2)",
            "F.adaptive_avg_pool2d(x, [None, 3]), F.adaptive_max_pool2d(x, paddle.shape(x)[2:] // 2)",
            "F.fractional_max_pool2d(x, 3)",
            "F.max_unpool2d(*F.max_pool2d(x, 2, return_mask=True), 2, output_size=x.shape)",
            "F.interpolate(x, scale_factor=1.1, mode='bilinear'), F.interpolate(x, scale_factor=2)",
            "F.interpolate(x, paddle.shape(x)[2:] * 2, mode='bicubic'), F.upsample(x, [paddle.shape(x)[3], 3])",
            "F.interpolate(x, scale_factor=x.detach().abs().max(), mode='area')",
            "F.pad(x, [1, 0, x.shape[2] % 4, 0], 'reflect'), F.pixel_shuffle(x, 2), F.channel_shuffle(x, 2)",
            "F.fold(F.unfold(x, 3, 2, 1), x.shape[2:], 3, 2, 1), F.temporal_shift(x, 1)",
            "F.grid_sample(x, F.affine_grid(x[:, 0, :2, :3], paddle.shape(x)))",
            "F.cross_entropy(x, ids(x[:, 0], 4), axis=1), F.nll_loss(x, ids(x[:, 0], 4))",
            "V.roi_align(x, boxes(x[:, :, 0, 0]), ids(x[:, 0, 0, 0], 1).astype('int32') + 1, 2)",
            "V.psroi_pool(x, boxes(x[:, :, 0, 0]), ids(x[:, 0, 0, 0], 1).astype('int32') + 1, 2)",
            "V.prior_box(x, x, [2.0]), V.yolo_box(x.tile([1, 2, 1, 1]), ids(x[:, :2, 0, 0], 9), [2, 3], 3, 0.3, 8)",
        ],
        TEXT: [
            "F.sequence_mask(lengths(x)), F.sequence_mask(lengths(x), paddle.shape(x)[1]), F.one_hot(ids(x, 5))",
            "F.gather_tree(ids(x, 9), ids(x, 4))",
            "F.scaled_dot_product_attention(*[x.unsqueeze(2)] * 3, is_causal=True), F.layer_norm(x, x.shape[1:])",
            "I.functional.fused_rotary_position_embedding(x.unsqueeze(2))",
            "V.matrix_nms(boxes(x), x.transpose([0, 2, 1]), 0.1, 0.2, 3, 4, return_index=True)",
            "V.suppression._multiclass_nms3(boxes(x), x.transpose([0, 2, 1]), None, 0.1, 3, 4)",
        ],
        ROWS: [
            "nn.dynamic_decode(Halving(), x, impute_finished=True, return_length=True)",
            "F.dropout(x, x.detach().sigmoid().mean()), F.gumbel_softmax(x, hard=True), F.glu(x), F.normalize(x)",
            "F.cross_entropy(x, ids(x[:, :1], 4), label_smoothing=0.1), F.cross_entropy(x, x.abs(), soft_label=True)",
            "F.cross_entropy(x[x[:, 0] > -1], ids(x[:, 0], 4)[x[:, 0] > -1], reduction='sum')",
            "F.binary_cross_entropy(x.sigmoid(), x > 0), F.gaussian_nll_loss(x, -x, x.exp()), F.mse_loss(x, -x)",
            "F.triplet_margin_loss(x, x * 2, -x), F.multi_label_margin_loss(x, ids(x, 4))",
            "paddle.metric.accuracy(x, ids(x[:, :1], 4), 2), paddle.incubate.segment_sum(x, ids(x[:, 0], 3).sort())",
            "V.nms(boxes(x), 0.3, x[:, 0]), V.distribute_fpn_proposals(boxes(x), 1, 2, 1, 2)",
            "members(D.Normal(x, x.exp()), x), members(D.Laplace(x, 2.0), x), members(D.Uniform(x, 9.0), x + 1)",
            "members(D.Categorical(x.exp()), ids(x, 4)), members(D.Bernoulli(x.sigmoid()), x > 0)",
            "members(D.Poisson(x.exp()), ids(x, 4)), members(D.Binomial(5, x.sigmoid()), ids(x, 4))",
            "members(D.Gamma(x.exp(), 2.0), x.abs()), members(D.Beta(x.exp(), 2.0), x.sigmoid())",
            "members(D.Dirichlet(x.exp()), x.softmax(-1)), members(D.Multinomial(3, x.exp()), ids(x, 2))",
            "members(D.MultivariateNormal(x, paddle.eye(4)), -x), members(D.StudentT(3.0, x, x.exp()), -x)",
            "members(D.Gumbel(x, x.exp()), -x), members(D.Cauchy(x, 1.0), -x), members(D.LogNormal(x, 1.0), x.abs())",
            "members(D.ContinuousBernoulli(x.sigmoid()), x.sigmoid()), members(D.Exponential(x.exp()), x.abs())",
            "D.kl_divergence(D.Normal(x, 1.0), D.Normal(0.0, 2.0)), D.Categorical(x).kl_divergence(D.Categorical(-x))",
            "D.TransformedDistribution(D.Independent(D.Normal(x, 1.0), 1), [D.TanhTransform()]).log_prob(x / 3)",
        ],
    }.items()
    for call in calls
]


def members(distribution, value):
    return distribution.sample(), distribution.sample([2]), distribution.log_prob(value), distribution.entropy()


def sample(shape, known):
    shape = [known.get(length) or int(length) for length in shape.split()]
    return sampan.to_tensor(np.random.default_rng(0).uniform(-2, 2, shape).astype("float32"), stop_gradient=False)


def made(call, layer):
    sampan.seed(0)
    layer = evaluate(layer)
    return evaluate(f"lambda x: ({call})", m=layer), layer


def outcome(function, layer, x):
    sampan.seed(1)
    results = [y for y in sampan.utils.flatten(function(x)) if y is not None]
    state = list(layer.state_dict().values())
    if costs := [y.sin().sum() for y in results if not y.stop_gradient]:
        results += sampan.grad(
            costs, [x, *{id(p): p for p in state if not p.stop_gradient}.values()], allow_unused=True
        )
    return [None if y is None else y.numpy() for y in (*results, *state)]


def assert_same(found, wanted):
    assert [y is None for y in found] == [y is None for y in wanted]
    for ours, theirs in zip(found, wanted, strict=True):
        if ours is not None:
            np.testing.assert_allclose(ours, theirs, 1e-4, 1e-5, strict=True)


def one_graph(function, shape):
    """Trace once, with no way to trace again."""
    with tracing(trace := Trace("program")):
        given = trace.input([int(n) if n.isdigit() else -1 for n in shape.split()], sampan.float32, False)
        leaves, template = nest.flatten(_calls.run(function, [given], {}))
    graph = trace.compile(leaves)
    return lambda x: template.fill(graph([x if y._handle == given._handle else y for y in graph.inputs]))


@pytest.mark.parametrize(("shape", "call", "layer"), CASES)
def test_one_graph_serves_all_lengths(shape, call, layer):
    eager, (function, layer) = made(call, layer), made(call, layer)
    graph = one_graph(function, shape)
    for known in LENGTHS:
        assert_same(outcome(graph, layer, sample(shape, known)), outcome(*eager, sample(shape, known)))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("shape", "call", "layer"), CASES)
def test_to_static_does_not_fall_back(shape, call, layer):
    eager, (function, layer) = made(call, layer), made(call, layer)
    converted = to_static(function)
    for _ in range(2):
        assert_same(outcome(converted, layer, sample(shape, LENGTHS[1])), outcome(*eager, sample(shape, LENGTHS[1])))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("F.one_hot(ids(x, 9) - 9, 4)", "in one_hot, an id is outside"),
        ("F.binary_cross_entropy(x + 9, x)", "from 0 to 1"),
        ("F.cross_entropy(x, ids(x[1:, 0], 4))", "must be equal"),
        ("F.dropout(x, x.abs().sum() + 2)", "p must be"),
        ("F.pixel_unshuffle(x[None, None], 2)", "multiple of 2"),
    ],
)
def test_a_graph_checks_its_values(call, message):
    graph = one_graph(made(call, "None")[0], ROWS)
    with pytest.raises(ValueError, match=message):
        graph(sample(ROWS, LENGTHS[2]))


@pytest.mark.parametrize(
    "layer",
    [
        "nn.Sequential(nn.BatchNorm1D(3), nn.Dropout(mode='downscale_in_infer'), nn.RReLU(), nn.AlphaDropout())",
        "nn.Sequential(nn.BatchNorm(3), nn.BatchNorm(3, trainable_statistics=True))",
        "nn.TransformerEncoderLayer(4, 2, 8, 0.5)",
        "nn.LSTM(4, 3, 2, dropout=0.5)",
    ],
)
def test_a_programs_test_clone_acts_as_eval_does(layer):
    x, (function, eager) = sample("n 3 4", LENGTHS[1]), made("m(x)", layer)
    eager.eval()
    wanted = [y.numpy() for y in sampan.utils.flatten(function(x))]
    x = x.numpy()
    sampan.enable_static()
    try:
        with (
            static.scope_guard(static.Scope()),
            static.program_guard(main := static.Program(), first := static.Program()),
        ):
            outputs = sampan.utils.flatten(made("m(x)", layer)[0](static.data("x", [None, 3, 4])))
            sampan.seed(0)
            (executor := static.Executor()).run(first)
            for _ in range(2):
                assert_same(executor.run(main.clone(for_test=True), {"x": x}, outputs), wanted)
    finally:
        sampan.disable_static()


def test_auto_cast_changes_nothing_in_a_graph():
    def halved(x):
        with sampan.amp.auto_cast():
            return x / 2

    with pytest.warns(UserWarning, match="auto_cast") as caught:
        assert to_static(halved)(sampan.ones([1])).tolist() == [0.5]
    assert all("auto_cast needs" in str(warning.message) for warning in caught)


def test_numerics_are_checked_when_the_graph_runs():
    checked = to_static(lambda x: sampan.amp.debugging.check_numerics(x, "op", "x")[1], full_graph=True)
    assert checked(sampan.to_tensor([1.0, 3.0])).tolist() == [3, 1, 2]
    with pytest.raises(RuntimeError, match="1 NaNs"):
        checked(sampan.to_tensor([1.0, np.nan]))


@pytest.mark.parametrize(("given", "wanted"), [(1.0, 6.0), (-1.0, -1.0)])
def test_a_hook_may_return_none_on_one_path(given, wanted):
    layer = nn.Identity()
    layer.register_forward_pre_hook(lambda _, inputs: inputs[0] * 2 if inputs[0] > 0 else None)
    layer.register_forward_post_hook(lambda _, inputs, output: output * 3 if output > 0 else None)
    assert to_static(lambda x: layer(x), full_graph=True)(sampan.to_tensor(given)).item() == wanted


def test_a_layer_changes_dtype_at_once_in_a_program():
    layer = nn.Linear(1, 1)
    with tracing(trace := Trace("program")):
        layer.to(dtype="float64")
    assert (len(trace), layer.weight.numpy().dtype) == (0, np.float64)
