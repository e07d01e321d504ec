import itertools

import numpy as np
import pytest

import sampan
from nn.samples import build, noise, of_function, of_layer
from sampan.nn import functional as F

LINE, IMAGE, VOLUME = (2, 3, 10), (2, 3, 7, 10), (1, 2, 5, 6, 7)


@pytest.mark.parametrize(
    ("expression", "shape"),
    [
        ("F.max_pool1d(x, 3, 2, [1, 2])", LINE),
        ("F.max_pool1d(x, 3, 2, 1, True, True)", LINE),
        ("F.max_pool2d(x, [2, 3], [1, 2], [1, 0], return_mask=True)", IMAGE),
        ("F.max_pool2d(x, 2, padding='same', data_format='NHWC')", IMAGE),
        ("F.max_pool2d(x, 8)", IMAGE),
        ("F.max_pool3d(x, 2, 2, ceil_mode=True, return_mask=True)", VOLUME),
        ("F.avg_pool1d(x, 3, 2, 1, False, True)", LINE),
        ("F.avg_pool1d(x, 3, 2, 'same', False)", LINE),
        ("F.avg_pool2d(x, 4, padding=[1, 2, 1, 2], exclusive=False)", IMAGE),
        ("F.avg_pool2d(x, 3, 2, 1, True, divisor_override=2)", IMAGE),
        ("F.avg_pool2d(x, 2, padding=[[0, 0], [1, 0], [0, 1], [0, 0]], data_format='NHWC')", IMAGE),
        ("F.avg_pool3d(x, [2, 3, 2], 1, 'valid', data_format='NCDHW')", VOLUME),
        ("F.lp_pool1d(x, 2, 3, 2, 1, True)", LINE),
        ("F.lp_pool1d(x, 1, 3, data_format='NLC')", LINE),
        ("F.lp_pool2d(x.abs(), 2.5, [2, 3], 2, 1)", IMAGE),
        ("F.lp_pool2d(x, float('inf'), 2)", IMAGE),
        ("F.adaptive_avg_pool1d(input=x, output_size=13)", LINE),
        ("F.adaptive_avg_pool2d(x, [None, 4])", IMAGE),
        ("F.adaptive_avg_pool2d(x, T([2, 3]), 'NHWC')", IMAGE),
        ("F.adaptive_avg_pool3d(x, 1)", VOLUME),
        ("F.adaptive_max_pool1d(x, 4, True)", LINE),
        ("F.adaptive_max_pool2d(x, (3, None), return_indices=True)", IMAGE),
        ("F.adaptive_max_pool3d(x, [2, 4, 3])", VOLUME),
        ("F.fractional_max_pool2d(x, [3, 7], return_mask=True)", IMAGE),
        ("F.fractional_max_pool2d(x, [None, 4], [1, 3], 0.7)", IMAGE),
        ("F.fractional_max_pool3d(x, 3, 2, 0.3, True)", VOLUME),
        ("F.max_unpool1d(*F.max_pool1d(x, 3, return_mask=True), 3, output_size=x.shape)", LINE),
        ("F.max_unpool2d(*F.max_pool2d(x, 3, 2, 1, True), 3, 2, 1, output_size=[7, 10])", IMAGE),
        ("F.max_unpool3d(*F.max_pool3d(x[:, :, 1:, :, 1:], 2, return_mask=True), 2)", VOLUME),
    ],
)
def test_functions(oracle, expression, shape):
    oracle.agrees(of_function(expression, shape), atol=1e-5)


@pytest.mark.parametrize(
    ("expression", "shape"),
    [
        ("nn.MaxPool1D(3, 2, 1, True, True)", LINE),
        ("nn.MaxPool2D(2, 1, 1, False, True, 'NHWC')", IMAGE),
        ("nn.MaxPool3D(2)", VOLUME),
        ("nn.AvgPool1D(3, 2, 1, False)", LINE),
        ("nn.AvgPool2D(3, 2, 1, True, False, 4)", IMAGE),
        ("nn.AvgPool3D(2, padding=1)", VOLUME),
        ("nn.LPPool1D(2, 3)", LINE),
        ("nn.LPPool2D(4, 3, 2, ceil_mode=True)", IMAGE),
        ("nn.AdaptiveAvgPool1D(3)", LINE),
        ("nn.AdaptiveAvgPool2D((1, 1))", IMAGE),
        ("nn.AdaptiveAvgPool3D(2)", VOLUME),
        ("nn.AdaptiveMaxPool1D(3, return_indices=True)", LINE),
        ("nn.AdaptiveMaxPool2D(2)", IMAGE),
        ("nn.AdaptiveMaxPool3D(2)", VOLUME),
        ("nn.FractionalMaxPool2D(4)", IMAGE),
        ("nn.FractionalMaxPool3D(2, 2, 0.5, True)", VOLUME),
    ],
)
def test_layers(oracle, expression, shape):
    oracle.agrees(of_layer(expression, shape), atol=1e-5)


def test_unpooling_layer(oracle):
    def program(paddle):
        layer, pooled = paddle.nn.MaxUnPool1D(3), paddle.nn.MaxPool1D(3, return_mask=True)(noise(paddle, LINE))
        return repr(layer), layer(*pooled), layer(*pooled, output_size=LINE)

    oracle.agrees(program)


def test_windows_and_divisors_are_paddles(oracle):
    def program(paddle):
        pool, results = paddle.nn.functional, {}
        for case in itertools.product((4, 7), (1, 3, 4), (1, 2, 3), (0, 1), (0, 1, 2), (False, True)):
            length, kernel, stride, before, after, ceil = case
            x, window = noise(paddle, (1, 1, length)), (kernel, stride, [before, after])
            pooled = [pool.avg_pool1d(x, *window, exclusive, ceil) for exclusive in (False, True)]
            pooled.append(pool.max_pool1d(x, *window, False, ceil))
            # A window that holds no input has no specified value.
            filled = [i for i in range(pooled[0].shape[2]) if -kernel < i * stride - before < length]
            results[case] = [(each.shape[2], each.numpy()[0, 0, filled]) for each in pooled]
        return results

    oracle.agrees(program)


def test_fractional_windows_are_paddles(oracle):
    def program(paddle):
        results = {}
        for length, count, kernel, u in itertools.product((9, 17, 32), (2, 5, 7), (None, [1, 3]), (0.1, 0.5, 0.93)):
            ramp = paddle.arange(length, dtype="float32") * paddle.to_tensor([1.0, -1.0]).reshape([1, 2, 1, 1])
            ends = paddle.nn.functional.fractional_max_pool2d(ramp.tile([2, 1]), [2, count], kernel, u)
            results[str((length, count, kernel, u))] = ends
        return results

    oracle.agrees(program)


def test_indices_follow_any_padding():
    values, indices = F.max_pool1d(sampan.arange(6.0).reshape([1, 1, 6]), 3, 2, "same", return_mask=True)
    assert values.tolist() == indices.tolist() == [[[2, 4, 5]]]


def test_a_window_of_zeros_has_no_norm_and_no_gradient():
    x = sampan.to_tensor([[[0.0, 0.0, 3.0, 4.0]]], stop_gradient=False)
    (norms := F.lp_pool1d(x, 2, 2)).sum().backward()
    np.testing.assert_allclose(norms, [[[0, 5]]])
    np.testing.assert_allclose(x.grad, [[[0, 0, 0.6, 0.8]]], rtol=1e-6)


@pytest.mark.parametrize(
    "expression",
    ["F.max_pool2d(x, 2)", "F.avg_pool2d(x, 2)", "F.lp_pool2d(x, 2, 2)", "F.fractional_max_pool2d(x, 2)"],
)
def test_an_empty_batch(expression):
    assert build(expression, sampan, x=sampan.ones([0, 3, 4, 4])).shape == [0, 3, 2, 2]


@pytest.mark.parametrize(
    ("expression", "text"),
    [
        ("F.max_pool2d(x, 0)", "max_pool2d"),
        ("F.max_pool2d(x, 2, 0)", "max_pool2d"),
        ("F.max_pool2d(x, 2, padding=-1)", "max_pool2d"),
        ("F.max_pool2d(x, [2, 2, 2])", "kernel_size"),
        ("F.max_pool2d(x, 9, 1)", "max_pool2d"),
        ("F.max_pool2d(x, 2, return_mask=True, data_format='NHWC')", "return_mask"),
        ("F.max_pool1d(x, 2)", "max_pool1d"),
        ("F.avg_pool2d(x, 2, padding='valid', ceil_mode=True)", "ceil_mode"),
        ("F.adaptive_avg_pool2d(x, -1)", "adaptive_avg_pool2d"),
        ("F.adaptive_avg_pool3d(x, 1)", "adaptive_avg_pool3d"),
        ("F.lp_pool2d(x, 0, 2)", "norm_type"),
        ("F.fractional_max_pool2d(x, 5)", "no room for 5"),
        ("F.fractional_max_pool2d(x, 2, random_u=1.0)", "random_u"),
        ("F.max_unpool2d(x, x.astype('int32') * -1, 2)", "-1 is outside"),
        ("F.max_unpool2d(x, x.astype('int32') * 64, 2)", "64 is outside"),
        ("F.max_unpool2d(x, x[:, :, 1:].astype('int32'), 2)", "indices"),
        ("F.max_unpool2d(x, x.astype('int32'), 2, output_size=[10, 8])", "output_size"),
    ],
)
def test_refusals(expression, text):
    with pytest.raises(ValueError, match=text):
        build(expression, sampan, x=sampan.ones([1, 2, 4, 4]))
