"""The layer functions of static.nn."""

import numpy as np
import pytest

import sampan
from sampan import static
from sampan.nn.initializer import Constant

IMAGE, VOLUME, ROWS = [2, 4, 5, 6], [2, 4, 3, 4, 5], [3, 4]


def arrays(shapes):
    generator = np.random.RandomState(0)
    return {name: generator.uniform(-1, 1, shape).astype("float32") for name, shape in zip("xyz", shapes, strict=False)}


def call(code, inputs):
    names = {**vars(static.nn), "ids": lambda x: (x * 2 + 2).astype("int64"), "Normed": static.WeightNormParamAttr}
    return eval(code, {**names, **inputs})


def build(code, shapes):
    """Add the call to the default program, for any batch."""
    return call(code, {name: static.data(name, [-1, *shape[1:]]) for name, shape in zip("xyz", shapes, strict=False)})


def started(exe):
    exe.run(static.default_startup_program())
    return {name: np.array(value) for name, value in static.default_main_program().state_dict("param").items()}


def digest(array):
    return float(np.cos(np.arange(array.size)) @ array.ravel())


# The call, its inputs' shapes, and from Paddle 2.6.2 after seed(0) the result's shape and digest, and the parameters.
LAYERS = [
    ("fc(x, 3)", [IMAGE], [2, 3], -1.16944, "fc_0.w_0:120x3 fc_0.b_0:3"),
    ("fc(x, 3, 2, activation='tanh', name='my')", [IMAGE], [2, 4, 3], 0.31057, "my.w_0:30x3 my.b_0:3"),
    ("fc(x, 3, -1, bias_attr=False)", [IMAGE], [2, 4, 5, 3], -0.97163, "fc_0.w_0:6x3"),
    ("fc([x, y], 3)", [IMAGE, [2, 3]], [2, 3], -0.1254, "fc_0.w_0:120x3 fc_0.w_1:3x3 fc_0.b_0:3"),
    ("fc([x, y], 3, weight_attr=['a', 'b'], bias_attr='c')", [IMAGE, [2, 3]], [2, 3], -0.1254, "a:120x3 b:3x3 c:3"),
    ("fc([x, y], 3, weight_attr='a')", [[2, 3], [2, 3]], [2, 3], 0.29148, "a:3x3 fc_0.b_0:3"),
    ("fc(x, 3, weight_attr=Normed(dim=1, name='k'))", [IMAGE], [2, 3], -1.16944, "k_g:1x3 k_v:120x3 fc_0.b_0:3"),
    ("fc(x, 3, weight_attr=Normed())", [IMAGE], [2, 3], -1.16944, "fc_0.w_0_g:1x1 fc_0.w_0_v:120x3 fc_0.b_0:3"),
    ("conv2d(x, 3, 3, param_attr=Normed(dim=0))", [IMAGE], [2, 3, 3, 4], 1.38631,
     "conv2d_0.w_0_g:3x1x1x1 conv2d_0.w_0_v:3x4x3x3 conv2d_0.b_0:3"),
    ("fc(x, 3, activation='softmax')", [IMAGE], [2, 3], -0.63542, "fc_0.w_0:120x3 fc_0.b_0:3"),
    ("fc(x, 3, activation='leaky_relu')", [IMAGE], [2, 3], -1.03826, "fc_0.w_0:120x3 fc_0.b_0:3"),
    ("fc(x, 3, activation='brelu')", [IMAGE], [2, 3], -1.03558, "fc_0.w_0:120x3 fc_0.b_0:3"),
    ("fc(x, 3, activation='soft_relu')", [IMAGE], [2, 3], -0.87141, "fc_0.w_0:120x3 fc_0.b_0:3"),
    ("fc(x, 3, activation='stanh')", [IMAGE], [2, 3], -1.16576, "fc_0.w_0:120x3 fc_0.b_0:3"),
    ("fc(x, 3, activation='hard_sigmoid')", [IMAGE], [2, 3], -0.3518, "fc_0.w_0:120x3 fc_0.b_0:3"),
    ("conv2d(x, 6, 3, act='relu')", [IMAGE], [2, 6, 3, 4], 8.08808, "conv2d_0.w_0:6x4x3x3 conv2d_0.b_0:6"),
    ("conv2d(x, 6, [2, 3], 2, 1, groups=2)", [IMAGE], [2, 6, 3, 3], -1.00068, "conv2d_0.w_0:6x2x2x3 conv2d_0.b_0:6"),
    ("conv2d(x, 4, 3, groups=4, padding='SAME')", [IMAGE], [2, 4, 5, 6], 2.47518,
     "conv2d_0.w_0:4x1x3x3 conv2d_0.b_0:4"),
    ("conv2d(x, 3, 2, data_format='NHWC', name='q')", [IMAGE], [2, 3, 4, 3], 0.63926, "q.w_0:3x6x2x2 q.b_0:3"),
    ("conv2d(x, 3, 2, act='softmax')", [IMAGE], [2, 3, 4, 5], -1.83485, "conv2d_0.w_0:3x4x2x2 conv2d_0.b_0:3"),
    ("conv3d(x, 6, 2, groups=2)", [VOLUME], [2, 6, 2, 3, 4], 0.31894, "conv3d_0.w_0:6x2x2x2x2 conv3d_0.b_0:6"),
    ("conv3d(x, 6, 2, data_format='NDHWC')", [VOLUME], [2, 3, 2, 3, 6], 5.53007,
     "conv3d_0.w_0:6x5x2x2x2 conv3d_0.b_0:6"),
    ("conv2d_transpose(x, 6, filter_size=3)", [IMAGE], [2, 6, 7, 8], -3.73679,
     "conv2d_transpose_0.w_0:4x6x3x3 conv2d_transpose_0.b_0:6"),
    ("conv2d_transpose(x, 6, [12, 14], stride=2, padding=1, groups=2)", [IMAGE], [2, 6, 12, 14], 4.37796,
     "conv2d_transpose_0.w_0:4x3x6x6 conv2d_transpose_0.b_0:6"),
    ("conv2d_transpose(x, 6, [12, 14], 3, stride=2)", [IMAGE], [2, 6, 12, 14], -7.6902,
     "conv2d_transpose_0.w_0:4x6x3x3 conv2d_transpose_0.b_0:6"),
    ("conv2d_transpose(x, 4, filter_size=3, groups=4)", [IMAGE], [2, 4, 7, 8], -1.17471,
     "conv2d_transpose_0.w_0:4x1x3x3 conv2d_transpose_0.b_0:4"),
    ("conv2d_transpose(x, 4, [10, 12], stride=2, padding='SAME')", [IMAGE], [2, 4, 10, 12], -0.03444,
     "conv2d_transpose_0.w_0:4x4x2x2 conv2d_transpose_0.b_0:4"),
    ("conv3d_transpose(x, 6, filter_size=2, groups=2)", [VOLUME], [2, 6, 4, 5, 6], 4.27046,
     "conv3d_transpose_0.w_0:4x3x2x2x2 conv3d_transpose_0.b_0:6"),
    ("conv3d_transpose(x, 2, [6, 8, 10], stride=2)", [VOLUME], [2, 2, 6, 8, 10], -0.44265,
     "conv3d_transpose_0.w_0:4x2x2x2x2 conv3d_transpose_0.b_0:2"),
    ("batch_norm(x)", [IMAGE], [2, 4, 5, 6], 17.59963,
     "batch_norm_0.w_0:4 batch_norm_0.b_0:4 batch_norm_0.w_1:4 batch_norm_0.w_2:4"),
    ("batch_norm(x, 'relu', True, name='bn')", [IMAGE], [2, 4, 5, 6], 3.38849, "bn.w_0:4 bn.b_0:4 bn.w_1:4 bn.w_2:4"),
    ("batch_norm(x, data_layout='NHWC', moving_mean_name='m', moving_variance_name='v', momentum=.5)", [IMAGE],
     [2, 4, 5, 6], 15.64295, "batch_norm_0.w_0:6 batch_norm_0.b_0:6 m:6 v:6"),
    ("batch_norm(x, use_global_stats=True)", [ROWS], [3, 4], 0.39737,
     "batch_norm_0.w_0:4 batch_norm_0.b_0:4 batch_norm_0.w_1:4 batch_norm_0.w_2:4"),
    ("instance_norm(x, param_attr=False, bias_attr=False)", [IMAGE], [2, 4, 5, 6], 18.2529, ""),
    ("layer_norm(x)", [IMAGE], [2, 4, 5, 6], 16.64107, "layer_norm_0.w_0:120 layer_norm_0.b_0:120"),
    ("layer_norm(x, False, begin_norm_axis=3)", [IMAGE], [2, 4, 5, 6], 24.19847, "layer_norm_0.b_0:6"),
    ("layer_norm(x, shift=False, begin_norm_axis=2, act='relu')", [IMAGE], [2, 4, 5, 6], 7.49119,
     "layer_norm_0.w_0:30"),
    ("prelu(x, 'all')", [IMAGE], [2, 4, 5, 6], 4.89728, "prelu_0.w_0:1"),
    ("prelu(x, 'channel')", [IMAGE], [2, 4, 5, 6], 4.89728, "prelu_0.w_0:1x4x1x1"),
    ("prelu(x, 'channel', data_format='NHWC')", [IMAGE], [2, 4, 5, 6], 4.89728, "prelu_0.w_0:1x1x1x6"),
    ("prelu(x, 'element')", [IMAGE], [2, 4, 5, 6], 4.89728, "prelu_0.w_0:1x4x5x6"),
    ("prelu(x, 'channel', data_format='NC')", [ROWS], [3, 4], 0.25311, "prelu_0.w_0:1x4x1x1"),
    ("bilinear_tensor_product(x, y, 3, 'tanh')", [[2, 4], [2, 5]], [2, 3], -0.41518,
     "bilinear_tensor_product_0.w_0:3x4x5 bilinear_tensor_product_0.b_0:1x3"),
    ("row_conv(x, 2)", [[2, 5, 3]], [2, 5, 3], -1.36656, "row_conv_0.w_0:3x3"),
    ("deform_conv2d(x, y, None, 6, 3, padding=1, groups=2)", [IMAGE, [2, 18, 5, 6]], [2, 6, 5, 6], -4.63741,
     "deformable_conv_0.w_0:6x2x3x3 deformable_conv_0.b_0:6"),
    ("deform_conv2d(x, y, z, 6, 3, padding=1)", [IMAGE, [2, 18, 5, 6], [2, 9, 5, 6]], [2, 6, 5, 6], 6.43812,
     "deformable_conv_0.w_0:6x4x3x3 deformable_conv_0.b_0:6"),
    ("embedding(ids(x), [5, 3], padding_idx=-2)", [[4, 1]], [4, 1, 3], 0.17739, "embedding_0.w_0:5x3"),
    ("continuous_value_model(x + 1, y)", [ROWS, [3, 2]], [3, 4], 0.06454, ""),
    ("continuous_value_model(x + 1, y, False)", [ROWS, [3, 2]], [3, 2], -1.07053, ""),
    ("nce(x, ids(y * 0 - 0.5), 3, num_neg_samples=2, sampler='custom_dist', custom_dist=[0, 1, 0])", [ROWS, [3, 1]],
     [3, 1], 0.76576, "nce_0.w_0:3x4 nce_0.b_0:3x1"),
    ("group_norm(x, 2, param_attr=True, bias_attr=True)", [IMAGE], [2, 4, 5, 6], 17.55383,
     "group_norm_0.w_0:4 group_norm_0.b_0:4"),
    ("instance_norm(x, param_attr=True, bias_attr=True)", [IMAGE], [2, 4, 5, 6], 18.2529,
     "instance_norm_0.w_0:4 instance_norm_0.b_0:4"),
]  # fmt: skip


@pytest.mark.parametrize(("code", "shapes", "shape", "expected", "parameters"), LAYERS, ids=[row[0] for row in LAYERS])
def test_a_layer_has_paddles_parameters_and_values(exe, code, shapes, shape, expected, parameters):
    result, feed = build(code, shapes), arrays(shapes)
    assert list(result.shape) == [-1, *shape[1:]]
    sampan.seed(0)
    assert {f"{name}:{'x'.join(map(str, value.shape))}" for name, value in started(exe).items()} == {
        *parameters.split()
    }
    (value,) = exe.run(feed=feed, fetch_list=[result])
    assert list(value.shape) == shape and digest(value) == pytest.approx(expected, abs=2e-4)

    (first,) = exe.run(feed={name: array[:1] for name, array in feed.items()}, fetch_list=[result])
    assert first.shape == value[:1].shape
    if not code.startswith("batch_norm"):
        np.testing.assert_allclose(first, value[:1], atol=1e-5)


TRAINED = [row[:2] for row in LAYERS if row[4] and "activation" not in row[0]]


@pytest.mark.parametrize(("code", "shapes"), TRAINED, ids=[row[0] for row in TRAINED])
def test_a_layer_trains(exe, code, shapes):
    loss = (build(code, shapes) - 1).square().mean()
    sampan.optimizer.SGD(0.01).minimize(loss)
    started(exe)
    before, after = (exe.run(feed=arrays(shapes), fetch_list=[loss])[0] for _ in range(2))
    assert after < before


def test_layers_work_at_once_too():
    sampan.seed(0)
    code, shapes, _, expected, _ = LAYERS[0]
    result = call(code, {"x": sampan.to_tensor(arrays(shapes)["x"])})
    assert digest(result.numpy()) == pytest.approx(expected, abs=2e-4)


REFUSED = [
    ("fc([], 3)", TypeError, "must be a Tensor"),
    ("fc([x, 1], 3)", TypeError, "must be a Tensor"),
    ("fc(x, -3)", ValueError, r"shape \[120, -3\]"),
    ("fc(x, 3, 4)", ValueError, "num_flatten_dims is 4"),
    ("fc(x, 3, 0)", ValueError, "unknown"),
    ("fc(x, 3, weight_attr=False)", AssertionError, "cannot be False"),
    ("fc(x, 3, weight_attr=['a', 'b'])", ValueError, "1 inputs, but 2"),
    ("fc([x, x[:, 0]], 3, weight_attr='a')", ValueError, "a variable of that name"),
    ("fc(x, 3, activation='linear')", ValueError, "no activation named"),
    ("fc(x, 3, activation=abs)", TypeError, "must be a name"),
    ("fc(x, 3, weight_attr=Normed(dim=2))", ValueError, "axis"),
    ("embedding(ids(x), 5)", ValueError, "size must be"),
    ("sparse_embedding(ids(x), [5, 3], entry=1)", NotImplementedError, "parameter server"),
    ("conv2d(x, 3, 3, groups=2)", ValueError, "cannot form 2 groups"),
    ("conv2d(x, 3, 0)", ValueError, "must be positive"),
    ("conv2d(x, 3, 3, data_format='CHW')", ValueError, "data_format"),
    ("conv2d(x.transpose([1, 0, 2, 3]), 3, 3)", ValueError, "unknown"),
    ("conv3d(x, 3, 3)", ValueError, "5 axes"),
    ("conv2d_transpose(x, 3)", ValueError, "output_size or filter_size"),
    ("conv2d_transpose(x, 3, 2)", ValueError, "must be positive"),
    ("conv2d_transpose(x, 3, 9, dilation=0)", ValueError, "dilation"),
    ("layer_norm(x, begin_norm_axis=4)", ValueError, "begin_norm_axis"),
    ("prelu(x, 'each')", ValueError, "mode must be"),
    ("row_conv(x, -1)", ValueError, "negative"),
    ("spectral_norm(x, 4)", ValueError, "axis 4"),
    ("continuous_value_model(x[:, 0, 0], x[:, 0, 0])", ValueError, "2 counts"),
    ("nce(x[:, 0, 0], ids(x[:, 0, 0]), 0)", ValueError, "0 classes"),
    ("nce(x[:, 0, 0], ids(x[:, 0, 0]), 5, sampler='normal')", ValueError, "sampler"),
    ("nce(x[:, 0, 0], ids(x[:, 0, 0]), 2, sampler='custom_dist', custom_dist=[1, 1])", ValueError, "sum to 1"),
]


@pytest.mark.parametrize(("code", "error", "text"), REFUSED, ids=[row[0] for row in REFUSED])
def test_bad_arguments_are_named(exe, code, error, text):
    with pytest.raises(error, match=text):
        build(code, [IMAGE])


def test_batch_norm_keeps_statistics_that_a_test_program_uses(exe):
    result, feed = (
        build("batch_norm(x, momentum=0.5, moving_mean_name='m', moving_variance_name='v')", [ROWS]),
        arrays([ROWS]),
    )
    test = static.default_main_program().clone(for_test=True)
    started(exe)
    exe.run(feed=feed, fetch_list=[result])
    x = feed["x"]
    expected = (x - x.mean(0) / 2) / np.sqrt((1 + x.var(0)) / 2 + 1e-5)
    for _ in range(2):
        np.testing.assert_allclose(exe.run(test, feed, [result])[0], expected, atol=1e-6)


@pytest.mark.parametrize("code", ["group_norm(x, 2)", "instance_norm(x)"])
def test_norms_have_a_weight_and_a_bias_by_default(exe, code):
    build(code, [IMAGE])
    assert [value.tolist() for value in started(exe).values()] == [[1] * 4, [0] * 4]


def test_embeddings_share_a_table_by_name(exe):
    ids = static.data("ids", [-1, 1], "int64")
    results = [layer(ids, [5, 3], param_attr="table") for layer in (static.nn.embedding, static.nn.sparse_embedding)]
    (table,) = started(exe).values()
    dense, sparse = exe.run(feed={"ids": np.array([[4], [0]])}, fetch_list=results)
    np.testing.assert_array_equal(dense, table[[[4], [0]]], strict=True)
    np.testing.assert_array_equal(sparse, table[[4, 0]], strict=True)
    with pytest.raises((IndexError, ValueError), match="5"):
        exe.run(feed={"ids": np.array([[5]])}, fetch_list=results)


def test_row_conv_takes_one_sequence():
    result = static.nn.row_conv(sampan.to_tensor([[1.0], [2.0], [4.0]]), 4, Constant(1.0))
    assert result.tolist() == [[7], [6], [4]]


def test_spectral_norm_finds_the_largest_singular_value(exe):
    result, feed = static.nn.spectral_norm(static.data("x", ROWS), 1, 50), arrays([ROWS])
    started(exe)
    np.testing.assert_allclose(
        exe.run(feed=feed, fetch_list=[result])[0], feed["x"] / np.linalg.norm(feed["x"], 2), 1e-4
    )


@pytest.mark.parametrize("use_cvm", [True, False])
def test_the_counts_stand_in_for_their_columns_gradient(exe, use_cvm):
    x, counts, feed = static.data("x", [-1, 4]), static.data("y", [-1, 2]), arrays([ROWS, [3, 2]])
    x.stop_gradient = False
    gradient = static.gradients(3 * static.nn.continuous_value_model(x, counts, use_cvm), x)
    np.testing.assert_array_equal(exe.run(feed=feed, fetch_list=gradient)[0], np.c_[feed["y"], np.full([3, 2], 3)])


@pytest.mark.parametrize(
    ("sampler", "chances"),
    [
        ("uniform", [1 / 3] * 3),
        ("log_uniform", np.log([2, 3 / 2, 4 / 3]) / np.log(4)),
        ("custom_dist", [0.2, 0.7, 0.1]),
    ],
)
def test_nce_draws_noise_by_its_distribution(sampler, chances):
    sampan.seed(0)
    rows, odds = 20_000, 0.5 / np.array(chances)
    weights, labels = sampan.full([rows, 1], 2.0), sampan.zeros([rows, 1], "int64")
    loss = static.nn.nce(sampan.zeros([rows, 2]), labels, 3, weights, None, None, 1, None, sampler, chances)
    values, counts = np.unique(loss.numpy().round(4), return_counts=True)
    expected = (np.log1p(1 / odds[0]) + np.log1p(odds)).round(4)
    np.testing.assert_allclose(values, np.unique(expected), atol=2e-4)
    np.testing.assert_allclose(
        counts / rows, [np.sum(chances, where=expected == each) for each in np.unique(expected)], atol=0.02
    )


def test_weight_norm_is_for_static_mode():
    with pytest.raises(RuntimeError, match="weight_norm"):
        sampan.nn.Linear(2, 2, static.WeightNormParamAttr())


def test_a_layer_takes_a_weight_norm(exe):
    result = sampan.nn.Linear(4, 2, static.WeightNormParamAttr(1, "w", Constant(3.0)))(static.data("x", [-1, 4]))
    np.testing.assert_allclose(started(exe)["w_g"], [[6, 6]])
    np.testing.assert_allclose(exe.run(feed={"x": np.ones([1, 4], "float32")}, fetch_list=[result])[0], [[12, 12]])
