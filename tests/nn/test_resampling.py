"""Padding, resizing, sampling and rearranging images. In a case, `x(...)` is a random tensor of that shape."""

import math
import pickle

import numpy as np
import pytest

import sampan
from image_cases import evaluate_with_gradients
from sampan import nn, to_tensor
from sampan.nn import functional as F

PADS = [
    *(
        f"F.pad(x{shape}, {amounts}, {mode!r}, 1.5, {data_format!r})"
        for mode in ("constant", "reflect", "replicate", "circular")
        for shape, amounts, formats in [
            ((2, 4, 5), [3, 1], (None, "NLC")),
            ((2, 3, 4, 5), [1, 2, 2, 0], ("NCHW", "NHWC")),
            ((1, 3, 4, 3, 4), [1, 2, 0, 1, 2, 1], (None, "NDHWC")),
        ]
        for data_format in formats
    ),
    "F.pad(x(2, 3), [1, 2, 3, 4])",
    "F.pad(x(2, 3), [1, 2, 3, 4], pad_from_left_axis=False)",
    "F.pad(input=x(2, 3, 2, 3), pad=(1, 2), value=T(2.0), data_format='NHWC')",
    "F.pad(x(2, 3, 4, 5), T([1, 0, 2, 3], 'int32'))",
    "F.pad(x(2, 3, 4, 5), [-1, 2, 1, -2])",
    "F.pad(x(1, 1, 3), [7, 5], 'circular')",
    "F.pad(T([1, 2]), [1, 1], value=2.7)",
    "F.zeropad2d(x(1, 2, 3, 2), [1, 0, 2, 1], 'NHWC')",
]
RESIZES = [
    *(
        f"F.interpolate(x{shape}, {target}, mode={mode!r}, {option})"
        for mode, shape, size in [
            ("linear", (2, 3, 7), [12]),
            ("bilinear", (2, 3, 5, 7), [8, 3]),
            ("bicubic", (2, 3, 5, 7), [3, 12]),
            ("trilinear", (1, 3, 4, 5, 6), [7, 3, 8]),
        ]
        for target in (size, "scale_factor=1.7", "scale_factor=0.6")
        for option in ("", "align_corners=True", "align_mode=1")
    ),
    *(
        f"F.interpolate(x(2, 3, 9, 7), {target}, mode={mode!r}, antialias=True, align_corners={corners})"
        for mode in ("bilinear", "bicubic")
        for target in ([4, 11], "scale_factor=0.45", [1, 3])
        for corners in (False, True)
    ),
    "F.interpolate(x(1, 2, 5, 6), [1, 1], mode='bilinear')",
    "F.interpolate(x(1, 2, 5, 6), [1, 4], mode='bicubic')",
    "F.interpolate(x(1, 2, 4, 5, 6), [1, 1, 1], mode='trilinear')",
    "F.interpolate(x(1, 2, 14, 26), [46, 22])",
    "F.interpolate(x(1, 2, 3, 4, 5), scale_factor=[2, 1.5, 0.7])",
    "F.interpolate(x(1, 1, 10, 100), scale_factor=[0.7, 0.29])",
    "F.interpolate(x(1, 1, 10, 10), scale_factor=T([0.7, 2]))",
    "F.interpolate(x(1, 2, 5, 5), scale_factor=1.1, mode='bilinear')",
    "F.interpolate(x(1, 2, 5, 5), scale_factor=1.5, mode='BILINEAR', recompute_scale_factor=True)",
    "F.interpolate(x(1, 2, 5, 5), None, 1.5, 'bilinear', False, True)",
    "F.interpolate(x(1, 2, 5, 5), None, 0.5, 'bilinear', False, None, True)",
    "F.interpolate(x(2, 4, 5, 19), [7, 9], mode='bilinear', data_format='NHWC')",
    "F.interpolate(x(2, 4, 3), [7], mode='linear', data_format='NWC')",
    "F.interpolate(x(1, 2, 3, 4, 3), scale_factor=2, data_format='NDHWC')",
    "F.interpolate(input=x(1, 2, 3, 4), size=T([5, 6]))",
    "F.interpolate(x(1, 2, 3, 4), [T(5), 6.7])",
    "F.interpolate(x(1, 2, 7, 5), [3, 2], mode='area')",
    "F.interpolate(T(np.arange(6).reshape(1, 1, 2, 3) + 2**60), [3, 5])",
    "F.interpolate(T(np.uint8([[[[0, 7], [255, 30]]]])), scale_factor=2, mode='bilinear')",
    "F.upsample(x(1, 2, 3, 4), None, 2, 'bilinear', False, 1)",
]
SAMPLES = [
    *(
        f"F.grid_sample({arguments}, {mode!r}, {padding!r}, {corners})"
        for arguments in ("x(2, 3, 4, 5), 3 * x(2, 5, 6, 2)", "x(2, 2, 3, 4, 5), 2 * x(2, 2, 3, 4, 3)")
        for mode in ("bilinear", "nearest")
        for padding in ("zeros", "border", "reflection")
        for corners in (False, True)
    ),
    "F.affine_grid(x(2, 2, 3), [2, 1, 3, 4])",
    "F.affine_grid(x(2, 2, 3), T([2, 1, 1, 4], 'int32'), False)",
    "F.affine_grid(x(2, 3, 4), [2, 1, 2, 3, 4], False)",
]
REARRANGEMENTS = [
    *(
        f"F.{call}, data_format={data_format!r})"
        for call in (
            "pixel_shuffle(x(2, 8, 3, 12), 2",
            "pixel_unshuffle(x(2, 4, 6, 2), 2",
            "channel_shuffle(x(2, 6, 2, 9), 3",
            "temporal_shift(x(6, 7, 2, 10), 3, 0.3",
        )
        for data_format in ("NCHW", "NHWC")
    ),
    "F.unfold(x(2, 3, 5, 6), 3)",
    "F.unfold(x(2, 3, 5, 6), [2, 3], [2, 1], [1, 0, 2, 1], [1, 2])",
    "F.fold(x(2, 12, 12), [4, 5], 2)",
    "F.fold(input=x(2, 12, 12), output_size=[5, 6], kernel_size=[2, 3], stride=[2, 1], padding=1, dilation=[1, 2])",
]
LAYERS = [
    *(
        (f"nn.{kind}Pad{axes}{suffix}({arguments})", (2, 3, 4, 3, 3)[: axes + 2])
        for axes in (1, 2, 3)
        for kind, suffix, arguments in [
            ("", "D", "1, 'reflect', name='a'"),
            ("Zero", "D", [1, 2] * axes),
            ("Constant", "d", "2, 3.0"),
            ("Reflection", "d", 1),
            ("Replication", "D", 2),
            ("Circular", "D", 1),
        ]
    ),
    ("nn.Upsample([5, 7], mode='bicubic', name='a')", (1, 2, 3, 4)),
    ("nn.Upsample(None, 1.5, 'linear', False, 1, 'NCW', True)", (1, 3, 4)),
    ("nn.UpsamplingNearest2D(5)", (1, 2, 3, 4)),
    ("nn.UpsamplingBilinear2d(scale_factor=2, data_format='NHWC')", (1, 2, 3, 4)),
    ("nn.PixelShuffle(2, 'NHWC', 'a')", (1, 2, 3, 4)),
    ("nn.PixelUnshuffle(2)", (1, 2, 2, 4)),
    ("nn.ChannelShuffle(2)", (1, 6, 1, 2)),
    ("nn.Unfold(2, 2, 1, 3)", (1, 2, 5, 5)),
    ("nn.Fold([4, 4], 2, strides=2)", (1, 8, 4)),
]


@pytest.mark.parametrize("case", PADS + RESIZES + SAMPLES + REARRANGEMENTS)
def test_values_and_gradients(oracle, case):
    oracle.agrees(lambda paddle: evaluate_with_gradients(case, paddle), atol=1e-5)


@pytest.mark.parametrize(("layer", "shape"), LAYERS)
def test_layers(oracle, layer, shape):
    oracle.agrees(lambda paddle: evaluate_with_gradients(f"repr({layer}), {layer}(x{shape})", paddle), atol=1e-5)


@pytest.mark.parametrize(
    "call",
    [
        lambda x: F.interpolate(x, [9, 4], mode="bilinear"),
        lambda x: F.interpolate(x, [3, 11], mode="bicubic"),
        lambda x: F.interpolate(x[:, :, None], [2, 7, 7], mode="trilinear"),
        lambda x: F.pad(x, [1, 2, 2, 1], "reflect"),
        lambda x: F.pad(x, [0, 0, 1, 2, 0, 1, 1, 0]),
    ],
)
@pytest.mark.parametrize("channels", [3, 19])
def test_channels_last_memory_gives_the_same(call, channels):
    x = sampan.randn([2, 5, 6, channels]).transpose([0, 3, 1, 2])
    found = []
    for source in (x.detach(), x.contiguous()):
        source.stop_gradient = False
        result = call(source)
        found.append([result, *sampan.grad(result * result, source)])
    for a, b in zip(*found, strict=True):
        np.testing.assert_allclose(a.numpy(), b.numpy(), atol=1e-4)


def test_where_paddle_is_wrong():
    image = sampan.arange(8.0).reshape([1, 2, 2, 2])
    assert F.interpolate(image, [1, 1], mode="area", data_format="NHWC").tolist() == [[[[3, 4]]]]
    rescaled = F.interpolate(image[0, :1], None, 1.5, "linear", data_format="NWC", recompute_scale_factor=True)
    assert rescaled.tolist() == [[[0, 1], [1, 2], [2, 3]]]
    line = to_tensor([[[1.0, 2, 3]]], stop_gradient=False)
    assert sampan.grad(F.interpolate(line, [1], mode="linear"), line)[0].tolist() == [[[0, 1, 0]]]
    assert F.affine_grid(sampan.eye(2, 3)[None], [1, 1, 1, 2]).tolist() == [[[[-1, 0], [1, 0]]]]
    lopsided = {"kernel_sizes": 1, "paddings": [1, 0, 0, 2]}
    assert F.fold(F.unfold(image, **lopsided), 2, **lopsided).tolist() == image.tolist()
    white = sampan.full([1, 1, 3, 3], 255, "uint8")
    assert F.interpolate(white, [7, 11], mode="bilinear").min().item() == 255
    assert F.pad(to_tensor(1.0), []).tolist() == 1


def test_points_that_are_not_finite():
    grid = to_tensor([[[[math.nan, 0], [math.inf, 0], [-1e30, 0]]]])
    np.testing.assert_array_equal(F.grid_sample(sampan.ones([1, 1, 2, 2]), grid).numpy(), [[[[math.nan, 0, 0]]]])


def test_padding_layers_pickle_and_subclass():
    layer = pickle.loads(pickle.dumps(nn.ReflectionPad2d(1)))
    assert isinstance(layer, nn.Pad2D)
    assert layer(sampan.ones([1, 1, 2, 2])).shape == [1, 1, 4, 4]


@pytest.mark.parametrize(
    ("case", "error", "text"),
    [
        ("F.pad(x(1, 1, 2), [1, 1], 'edge')", AssertionError, "pad: the mode"),
        ("F.pad(x(2, 2), [1, 1], 'reflect')", AssertionError, "3 to 5 axes"),
        ("F.pad(x(1, 1, 2), [1, 1], data_format='NCHW')", AssertionError, "NCHW"),
        ("F.pad(x(1, 1, 2), [2, 0], 'reflect')", ValueError, "too short"),
        ("F.pad(x(2), [1, 1, 1])", ValueError, "do not fit"),
        ("F.pad(x(2), [2**50, 0])", MemoryError, "pad"),
        ("F.interpolate(x(1, 1, 2, 2))", ValueError, "either size or scale_factor"),
        ("F.interpolate(x(1, 1, 2, 2), [2])", ValueError, "2 items"),
        ("F.interpolate(x(1, 1, 2, 2), [2**40, 2**10])", MemoryError, "interpolate"),
        ("F.interpolate(x(1, 1, 2, 2), scale_factor=0.1)", ValueError, "positive lengths"),
        ("F.interpolate(x(1, 1, 2, 2), scale_factor=np.nan)", ValueError, "positive and finite"),
        ("F.interpolate(x(1, 1, 2, 2), scale_factor='2')", TypeError, "scale_factor"),
        ("F.interpolate(x(1, 1, 2, 2), [3, 3], mode='linear')", ValueError, "3 axes"),
        ("F.interpolate(x(1, 1, 2, 2), [3, 3], align_corners=True)", ValueError, "align"),
        ("F.interpolate(x(1, 1, 2, 2), [3, 3], data_format='NCW')", ValueError, "data_format"),
        ("F.grid_sample(x(1, 1, 2, 2), x(1, 2, 2, 3))", ValueError, "does not fit"),
        ("F.grid_sample(x(1, 1, 2, 2), x(2, 2, 2, 2))", ValueError, "grid_sample"),
        ("F.affine_grid(x(1, 2, 2), [1, 1, 2, 2])", ValueError, "does not fit"),
        ("F.pixel_shuffle(x(1, 6, 1, 1), 2)", ValueError, "2 squared"),
        ("F.channel_shuffle(x(1, 6, 1, 1), 0)", ValueError, "positive"),
        ("F.temporal_shift(x(4, 4, 1, 1), 3)", ValueError, "frames"),
        ("F.unfold(x(1, 1, 3, 3), 4)", ValueError, "does not fit"),
        ("F.unfold(x(1, 1, 3, 3), 2, 0)", ValueError, "strides"),
        ("F.fold(x(1, 4, 5), 3, 2)", ValueError, "4 windows"),
        ("nn.PixelShuffle(2.0)", TypeError, "upscale_factor"),
    ],
)
def test_bad_arguments(case, error, text):
    with pytest.raises(error, match=text):
        evaluate_with_gradients(case, sampan)
