"""A predictor moves what it can into the weights, and gives what the layer gives."""

import re

import numpy as np
import pytest

import sampan as paddle
import sampan.nn.functional as F
from sampan import _C, nn
from sampan.static import InputSpec


class Then(nn.Layer):
    """A layer, a norm with uneven moments, and numbers for `after` to use."""

    def __init__(self, first, channels, after, data_format="NCHW"):
        super().__init__()
        self.first, self.after = first, after
        self.norm = nn.BatchNorm2D(channels, data_format=data_format)
        self.number, self.each = self.create_parameter([1]), self.create_parameter([channels, 1, 1])
        for x in (*self.norm.state_dict().values(), self.number, self.each):
            x.set_value(paddle.rand(x.shape) + 0.5)

    def forward(self, x):
        return self.after(self, self.first(x))


def kernels_of(layer, folder, *shapes):
    """Check the predictor on inputs of some shapes, and list the kernels of its last plan."""
    paddle.jit.save(layer.eval(), str(folder / "model"), [InputSpec([None, *shapes[0][1:]])])
    predictor = _C.Predictor(_C.Model.open(folder))
    for shape in shapes * 2:
        x = paddle.randn(shape)
        for got, expected in zip(predictor.run([x]), paddle.utils.flatten(layer(x)), strict=True):
            np.testing.assert_allclose(got.numpy(), expected.numpy(), rtol=1e-5, atol=1e-5)
    return re.findall(r"(\w+)\(", predictor.plan_texts()[0])


def affine(self, y):
    return (2 - self.each * self.norm(y * self.number + self.each)) / self.number


@pytest.mark.parametrize(
    ("kind", "sizes", "options", "kernel"),
    [
        (nn.Conv2D, (6, 4, 3), {}, "conv"),
        (nn.Conv2D, (6, 4, 3), {"groups": 2, "bias_attr": False}, "conv"),
        (nn.Conv2D, (6, 6, 3), {"groups": 6, "padding": 1}, "conv"),
        (nn.Conv2DTranspose, (6, 4, 2, 2), {}, "conv_transpose"),
        (nn.Conv2DTranspose, (6, 4, 3, 2), {"groups": 2}, "conv_transpose"),
    ],
)
def test_norms_scales_and_shifts_leave_no_trace(tmp_path, kind, sizes, options, kernel):
    layer = Then(kind(*sizes, **options), sizes[1], affine)
    assert kernels_of(layer, tmp_path, [1, 6, 5, 5], [3, 6, 5, 5]) == [kernel]


def test_channels_last(tmp_path):
    layer = Then(nn.Conv2D(6, 4, 3, data_format="NHWC"), 4, lambda self, y: self.norm(y) * self.number, "NHWC")
    assert "batch_norm" not in "".join(kernels_of(layer, tmp_path, [2, 6, 6, 6]))


def test_numbers_after_an_activation_join_the_convolution(tmp_path):
    layer = Then(nn.Conv2D(6, 4, 1), 4, lambda self, y: self.number * F.hardswish(self.norm(y)) + self.number)
    assert kernels_of(layer, tmp_path, [2, 6, 5, 5]) == ["fused_conv"]


def test_a_product_takes_its_bias_and_a_scale(tmp_path):
    layer = Then(nn.Linear(5, 4), 4, lambda self, y: y * self.each.flatten() - self.number)
    assert kernels_of(layer, tmp_path, [2, 3, 5]) == ["linear"]


@pytest.mark.parametrize(
    "after",
    [
        lambda self, y: (y, self.norm(y)),
        lambda self, y: self.norm(y) + y,
        lambda self, y: y * y,
        lambda self, y: self.each / (y.abs() + 1),
        lambda self, y: self.number / (y + 10),
        lambda self, y: y * self.each.flatten(),  # Along the width, which is as long as the channels are many.
        lambda self, y: y + self.each.reshape([4, 1, 1, 1, 1]),
        lambda self, y: F.relu(y) * self.each,
        lambda self, y: y * float("inf"),
        lambda self, y: (self.first(y * self.number), self.first.weight),
        lambda self, y: (y, self.each[: y.shape[0]]),
    ],
)
def test_what_cannot_be_folded_stays(tmp_path, after):
    assert "conv" in kernels_of(Then(nn.Conv2D(4, 4, 1), 4, after), tmp_path, [1, 4, 4, 4], [2, 4, 4, 4])[0]


def test_what_comes_before_a_shape_that_depends_on_values_is_planned(tmp_path):
    def after(self, y):
        y = F.relu(self.norm(y))
        return y[y > 0.5] * self.number, y

    assert kernels_of(Then(nn.Conv2D(6, 4, 1), 4, after), tmp_path, [1, 6, 5, 5], [2, 6, 5, 5])[0] == "fused_conv"
