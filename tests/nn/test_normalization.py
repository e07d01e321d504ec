import numpy as np
import pytest

import sampan
from nn.samples import backward, build, noise, of_function, of_layer
from sampan import nn
from sampan.nn import functional as F

ROWS, LINE, IMAGE, VOLUME = (5, 4), (3, 4, 4), (2, 4, 3, 4), (2, 4, 2, 3, 4)
AFFINE = [(4,), (4,)]


@pytest.mark.parametrize(
    ("expression", "shapes"),
    [
        ("F.batch_norm(x, m := T([1.0] * 4), v := T([2.0] * 4), w, b, True, 0.7, 0.01), m, v", [IMAGE, *AFFINE]),
        ("F.batch_norm(x, m := T([1.0] * 4), T([2.0] * 4), w, b, True, use_global_stats=True), m", [LINE, *AFFINE]),
        ("F.batch_norm(x, T([1.0] * 4), T([2.0] * 4), w, b, data_format='NHWC')", [IMAGE, *AFFINE]),
        ("F.batch_norm(x, T([1.0] * 4), T([2.0] * 4), training=True)", [ROWS]),
        ("F.group_norm(x, 2, 0.1, w, b, 'NHWC')", [IMAGE, *AFFINE]),
        ("F.group_norm(x, 2, w, b, 0.1)", [LINE, *AFFINE]),
        ("F.group_norm(x, 1, w, bias=b, eps=0.1)", [ROWS, *AFFINE]),
        ("F.group_norm(input=x, num_groups=4, weight=w, bias=b)", [VOLUME, *AFFINE]),
        ("F.instance_norm(x, weight=w, bias=b, eps=0.1)", [IMAGE, *AFFINE]),
        ("F.layer_norm(x, 4, w, b, eps=1e-3)", [LINE, *AFFINE]),
        ("F.layer_norm(x, x.shape[2:], w)", [IMAGE, (12,)]),
        ("F.local_response_norm(x, 2, 0.5, 0.6, 2.0)", [IMAGE]),
        ("F.local_response_norm(x, 5, 0.5, data_format='NDHWC')", [VOLUME]),
        ("F.normalize(x)", [IMAGE]),
        ("F.normalize(input=x, p=1.5, dim=-1)", [ROWS]),
        ("F.normalize(x * 0, epsilon=0.5)", [ROWS]),
    ],
)
def test_functions(oracle, expression, shapes):
    oracle.agrees(of_function(expression, *shapes), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(
    ("expression", "shape"),
    [
        ("nn.BatchNorm1D(4)", ROWS),
        ("nn.BatchNorm1D(4, 0.5, data_format='NLC', use_global_stats=False)", LINE),
        ("nn.BatchNorm2D(4, epsilon=0.1, name='norm')", IMAGE),
        ("nn.BatchNorm2D(4)", (1, 4, 1, 1)),
        ("nn.BatchNorm2D(4, weight_attr=False, bias_attr=False, use_global_stats=True)", IMAGE),
        ("nn.BatchNorm3D(4)", VOLUME),
        ("nn.BatchNorm(4, 'relu', moving_mean_name='mean', moving_variance_name='variance')", IMAGE),
        ("nn.BatchNorm(4, 'hard_swish', is_test=True)", ROWS),
        ("nn.BatchNorm(4, 'hard_sigmoid', trainable_statistics=True, data_layout='NHWC')", IMAGE),
        ("nn.BatchNorm(4, 'swish', use_global_stats=True)", LINE),
        ("nn.InstanceNorm1D(4)", LINE),
        ("nn.InstanceNorm2D(4, 0.1, weight_attr=False, bias_attr=False)", IMAGE),
        ("nn.InstanceNorm3D(4)", VOLUME),
        ("nn.GroupNorm(2, 4, eps=0.1, bias_attr=paddle.ParamAttr(learning_rate=0.0))", IMAGE),
        ("nn.GroupNorm(1, 4, data_format='NLC')", LINE),
        ("nn.LayerNorm(4)", LINE),
        ("nn.LayerNorm((3, 4), eps=1e-3, bias=False)", IMAGE),
        ("nn.LayerNorm(4, elementwise_affine=False)", ROWS),
        ("nn.LocalResponseNorm(3, 0.3, data_format='NHWC', name='damp')", IMAGE),
    ],
)
def test_layers(oracle, expression, shape):
    oracle.agrees(of_layer(expression, shape), rtol=1e-4, atol=1e-5)


def test_group_norm_without_parameters_has_the_gradient_of_one_with_them():
    # Paddle's does not.
    plain, affine = (of_layer(f"nn.GroupNorm(2, 4, affine={flag})", IMAGE)(sampan) for flag in (False, True))
    np.testing.assert_allclose(plain[2][0], affine[2][0], atol=1e-6)


@pytest.mark.parametrize("options", ["", "1, 2", "0, 0"])
def test_spectral_norm_values(oracle, options):
    def program(paddle):
        layer = build(f"nn.SpectralNorm({IMAGE}, {options})", paddle)
        return layer(noise(paddle, IMAGE)), dict(layer.state_dict())

    oracle.agrees(program, rtol=1e-4)


def test_spectral_norm_has_the_gradient_of_the_singular_value():
    x = noise(sampan, ROWS)
    nn.SpectralNorm(ROWS, power_iters=200)(x)[0, 1].backward()
    u, (largest, *_), v = np.linalg.svd(x.numpy())
    expected = -x.numpy()[0, 1] * np.outer(u[:, 0], v[0]) / largest**2
    expected[0, 1] += 1 / largest
    np.testing.assert_allclose(x.grad, expected, atol=1e-5)


def test_conversion_to_sync_batch_norm_keeps_tensors_and_results():
    model = nn.Sequential(nn.Sequential(nn.BatchNorm2D(4, 0.5, bias_attr=False)), nn.BatchNorm(4))
    state, x = model.state_dict(), noise(sampan, IMAGE)
    before = model(x)
    assert nn.SyncBatchNorm.convert_sync_batchnorm(model) is model
    assert [type(model[0][0]), type(model[1]), model[0][0]._momentum] == [nn.SyncBatchNorm, nn.BatchNorm, 0.5]
    assert [(key, id(value)) for key, value in model.state_dict().items()] == [(k, id(v)) for k, v in state.items()]
    np.testing.assert_array_equal(model(x), before)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize("expression", ["BatchNorm2D(4)", "GroupNorm(2, 4)", "InstanceNorm2D(4)", "LayerNorm(4)"])
def test_half_inputs_with_float32_parameters(expression, dtype):
    layer, x = build(f"nn.{expression}", sampan), noise(sampan, IMAGE).astype(dtype)
    result = layer(x)
    np.testing.assert_array_equal(result.astype("float32"), layer(x.astype("float32")).astype(dtype).astype("float32"))
    backward(sampan, result)
    assert (result.dtype, layer.bias.grad.dtype) == (x.dtype, sampan.float32)


def test_an_empty_batch_leaves_the_running_statistics_alone():
    layer = nn.BatchNorm1D(2)
    assert layer(sampan.ones([0, 2])).shape == [0, 2]
    assert (layer._mean.tolist(), layer._variance.tolist()) == ([0, 0], [1, 1])


def test_instance_norm_honours_channels_last():
    x = noise(sampan, IMAGE)
    centred = x.numpy() - x.numpy().mean((1, 2), keepdims=True)
    expected = centred / np.sqrt(centred.var((1, 2), keepdims=True) + 1e-5)
    np.testing.assert_allclose(nn.InstanceNorm2D(4, data_format="NHWC")(x), expected, atol=1e-5)
    with pytest.warns(UserWarning, match="use_input_stats"):
        F.instance_norm(x, use_input_stats=False)


def test_rms_norm():
    x, weight = noise(sampan, IMAGE), noise(sampan, (3, 4))
    inverse = 1 / np.sqrt((x.numpy() ** 2).mean((2, 3), keepdims=True) + 0.1)
    result, inverses = F.rms_norm(x, [3, 4], weight, 0.1)
    np.testing.assert_allclose(result, x.numpy() * inverse * weight.numpy(), atol=1e-5)
    np.testing.assert_allclose(inverses, inverse.ravel(), rtol=1e-5)


@pytest.mark.parametrize(
    ("expression", "text"),
    [
        ("nn.BatchNorm2D(3)(x)", "4 channels"),
        ("nn.BatchNorm2D(1, weight_attr=False, bias_attr=False)(x)", "4 channels"),
        ("nn.BatchNorm2D(3).eval()(x)", "batch_norm"),
        ("nn.BatchNorm1D(4)(x)", "2D or 3D"),
        ("nn.BatchNorm2D(4, data_format='CHW')(x)", "'CHW'"),
        ("nn.BatchNorm(4, 'linear')(x)", "'linear'"),
        ("nn.InstanceNorm3D(4)(x)", "5D"),
        ("F.group_norm(x, 3)", "group_norm"),
        ("F.group_norm(x, 0)", "group_norm"),
        ("F.layer_norm(x, [4, 4])", r"must end in normalized_shape, \[4, 4\]"),
        ("F.layer_norm(x, 4, T([1.0]))", "layer_norm"),
        ("F.local_response_norm(x, 0)", "local_response_norm"),
        ("F.local_response_norm(x[0, 0], 1)", "3 axes"),
        ("F.normalize(x, axis=4)", "normalize"),
    ],
)
def test_refusals(expression, text):
    with pytest.raises(ValueError, match=text):
        build(expression, sampan, x=sampan.ones(IMAGE))
