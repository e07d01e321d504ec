import pickle

import numpy as np
import pytest

import sampan
from nn.samples import build, noise, of_function, of_layer
from sampan import nn
from sampan.nn import functional as F

LINE, IMAGE, VOLUME = (2, 4, 9), (2, 4, 7, 6), (1, 4, 5, 4, 6)


@pytest.mark.parametrize(
    ("expression", "shapes"),
    [
        ("F.conv1d(x, w, b, 2, [1, 3], 2, 2)", [LINE, (6, 2, 3), (6,)]),
        ("F.conv1d(x, w, padding='same', stride=[2], data_format='NLC')", [LINE, (3, 9, 3)]),
        ("F.conv2d(input=x, weight=w, bias=b, stride=(2, 1), padding=[1, 2])", [IMAGE, (5, 4, 3, 2), (5,)]),
        ("F.conv2d(x, w, padding=[1, 0, 2, 3], dilation=[2, 1], groups=4)", [IMAGE, (8, 1, 3, 3)]),
        ("F.conv2d(x, w, b, padding=[[0, 0], [0, 0], [1, 2], [0, 1]])", [IMAGE, (3, 4, 2, 2), (1, 3, 1, 1)]),
        (
            "F.conv2d(x, w, b, padding=[[0, 0], [1, 2], [0, 1], [0, 0]], data_format='NHWC')",
            [IMAGE, (3, 6, 2, 2), (1,)],
        ),
        ("F.conv2d(x, w, stride=2, padding='SAME', dilation=2)", [IMAGE, (3, 4, 4, 3)]),
        ("F.conv2d(x, w, stride=3, padding='VALID')", [IMAGE, (3, 4, 1, 2)]),
        ("F.conv2d(x, w, stride=3, dilation=3)", [IMAGE, (3, 4, 2, 3)]),
        ("F.conv3d(x, w, b, [1, 2, 3], [1, 0, 2], groups=2)", [VOLUME, (2, 2, 2, 3, 3), (2,)]),
        ("F.conv3d(x, w, padding='same', data_format='NDHWC')", [VOLUME, (2, 6, 2, 3, 1)]),
        ("F.conv1d_transpose(x, w, b, 3, [1, 2], 2, 2, 2)", [LINE, (4, 3, 3), (6,)]),
        ("F.conv1d_transpose(x, w, stride=2, padding='same', output_padding=1)", [LINE, (4, 3, 3)]),
        ("F.conv2d_transpose(x, w, b, 2, 1, [1, 0], 1, 2)", [IMAGE, (4, 3, 3, 2), (6,)]),
        ("F.conv2d_transpose(x, w, stride=[2, 3], dilation=2, output_size=[18, 19])", [IMAGE, (4, 1, 3, 2)]),
        ("F.conv2d_transpose(x, w, stride=2, output_size=T([15, 13]))", [IMAGE, (4, 1, 3, 2)]),
        ("F.conv2d_transpose(x, w, stride=2, padding='SAME')", [IMAGE, (4, 2, 3, 4)]),
        ("F.conv3d_transpose(x, w, b, 2, [0, 1, 1], 1)", [VOLUME, (4, 2, 2, 3, 3), (2,)]),
    ],
)
def test_functions(oracle, expression, shapes):
    oracle.agrees(of_function(expression, *shapes), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    ("expression", "shape"),
    [
        ("nn.Conv1D(4, 6, 3, 2, 1, 2, 2)", LINE),
        ("nn.Conv1D(9, 2, 3, padding=2, padding_mode='circular', data_format='NLC')", LINE),
        ("nn.Conv2D(4, 1, [3, 1], padding='same', bias_attr=False)", IMAGE),
        ("nn.Conv2d(4, 4, 3, padding=[1, 0, 2, 1], groups=4, bias=False)", IMAGE),
        ("nn.Conv2D(4, 3, 3, padding=2, padding_mode='reflect')", IMAGE),
        ("nn.Conv2D(6, 3, 3, 2, 1, data_format='NHWC', weight_attr=nn.initializer.KaimingUniform())", IMAGE),
        ("nn.Conv3D(4, 2, 3, padding=1, padding_mode='replicate')", VOLUME),
        ("nn.Conv1DTranspose(4, 6, 3, 2, 1, 1, 2, 3)", LINE),
        ("nn.Conv2DTranspose(4, 6, 3, 2, 1, 1, 3, 2)", IMAGE),
        ("nn.Conv3DTranspose(4, 2, [1, 2, 3], 2)", VOLUME),
    ],
)
def test_layers(oracle, expression, shape):
    oracle.agrees(of_layer(expression, shape), rtol=1e-4, atol=1e-4)


def test_programs_can_change_and_reuse_a_layers_attributes(oracle):
    def program(paddle):
        layer, x = paddle.nn.Conv2D(4, 4, 3, 2, 1), noise(paddle, IMAGE)
        layer._stride, layer._dilation, layer._updated_padding = [1, 1], [2, 2], [2, 2]
        keys = "stride", "padding_algorithm", "dilation", "groups", "data_format", "channel_dim", "op_type", "use_cudnn"
        options = {key: getattr(layer, f"_{key}") for key in keys}
        reused = paddle.nn.functional.conv._conv_nd(x, layer.weight * 2, padding=layer._updated_padding, **options)
        return layer(x), reused, paddle.nn.Conv2DTranspose(4, 1, 3, 2, output_padding=1)(x, output_size=[15, 14])

    oracle.agrees(program, rtol=1e-4, atol=1e-5)


def test_padding_mode_takes_any_numbers():
    layer, x = nn.Conv2D(4, 2, 3, padding=[1, 0, 2, 3], padding_mode="reflect"), noise(sampan, IMAGE)
    padded = sampan.to_tensor(np.pad(x.numpy(), [(0, 0), (0, 0), (1, 0), (2, 3)], "reflect"))
    np.testing.assert_allclose(layer(x), F.conv2d(padded, layer.weight, layer.bias), atol=1e-5)


def test_a_channels_last_transpose_is_the_other_one_permuted():
    x, weight = noise(sampan, IMAGE), noise(sampan, (4, 3, 3, 2))
    last = F.conv2d_transpose(x.transpose([0, 2, 3, 1]), weight, stride=2, data_format="NHWC")
    assert last.is_contiguous()
    np.testing.assert_allclose(last.transpose([0, 3, 1, 2]), F.conv2d_transpose(x, weight, stride=2), atol=1e-5)


def test_functions_and_layers_can_be_pickled():
    assert pickle.loads(pickle.dumps([F.conv3d, F.conv1d_transpose])) == [F.conv3d, F.conv1d_transpose]
    assert repr(pickle.loads(pickle.dumps(nn.Conv1D(2, 2, 3)))) == "Conv1D(2, 2, kernel_size=[3], data_format=NCL)"


@pytest.mark.parametrize(
    ("expression", "text"),
    [
        ("F.conv2d(x, w, padding=-1)", "conv2d.*-1"),
        ("F.conv2d(x, w, padding=[1, 2, 3])", r"conv2d: padding.*\[1, 2, 3\]"),
        ("F.conv2d(x, w, padding='full')", "'full'"),
        ("F.conv2d(x, w, padding=[[1, 0], [0, 0], [0, 0], [0, 0]])", "the batch"),
        ("F.conv2d(x, w, stride=1.0)", "stride.*1.0"),
        ("F.conv2d(x, w, stride=0, padding='same')", "positive"),
        ("F.conv2d(x, w, stride=0)", "conv2d"),
        ("F.conv2d(x, w, groups=3)", "conv2d"),
        ("F.conv2d(x, w, dilation=9)", "conv2d"),
        ("F.conv2d(x, w, data_format='NCL')", "'NCL'"),
        ("F.conv2d(x[0], w)", r"conv2d.*\[4, 7, 6\]"),
        ("F.conv1d(x, w)", "conv1d"),
        ("F.conv2d_transpose(x, w, stride=2, output_padding=2)", "output_padding"),
        ("F.conv2d_transpose(x, w, stride=2, output_size=[17, 13])", r"at least \[15, 13\]"),
        ("F.conv2d_transpose(x, w, stride=2, output_padding=1, output_size=[15, 13])", "output_size or"),
        ("F.conv2d_transpose(x, w, padding=9)", "conv2d_transpose"),
        ("nn.Conv2D(3, 2, 1, groups=2)", "divisible"),
        ("nn.Conv2D(2, 2, 1, padding_mode='wrap')", "'wrap'"),
        ("nn.Conv2D(2, 2, 1, padding=-1)", "negative"),
        ("nn.Conv2D(3, 2, 1)(x)", r"\[2, 4, 7, 6\]"),
    ],
)
def test_refusals(expression, text):
    with pytest.raises(ValueError, match=text):
        build(expression, sampan, x=sampan.ones(IMAGE), w=sampan.ones([4, 4, 3, 3]))
