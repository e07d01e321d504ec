"""Layers, with unknown batches, lengths and image sizes."""

import numpy as np
import pytest

import sampan as paddle
import sampan.nn.functional as F
from export.harness import check, floats, on_paddle, ops_in, specs_for, types_in
from sampan import nn
from sampan.static import InputSpec

LINES = [[floats(2, 4, 9)], [floats(1, 4, 12)]]
IMAGES = [[floats(2, 4, 9, 8)], [floats(1, 4, 12, 11)]]
VOLUMES = [[floats(2, 4, 5, 4, 6)], [floats(1, 4, 4, 7, 5)]]
SEQUENCES = [[floats(2, 5, 4)], [floats(3, 1, 4)]]


class Several(nn.Layer):
    def __init__(self, *parts):
        super().__init__()
        self.parts = parts
        self.layers = nn.LayerList([part for part in parts if isinstance(part, nn.Layer)])
        for position, x in enumerate(self.state_dict().values()):
            x.set_value(x + paddle.to_tensor(np.random.default_rng(position).uniform(0, 0.3, x.shape), x.dtype))
        self.eval()

    def forward(self, *inputs):
        return [part(*inputs) for part in self.parts]


GROUPS = {
    "lines": lambda: (
        LINES,
        nn.Conv1D(4, 6, 3, 2, "SAME"),
        nn.Conv1D(4, 4, 3, groups=4, padding=2, padding_mode="circular"),
        nn.Conv1DTranspose(4, 2, 3, 2, 1, 1),
        nn.MaxPool1D(3, 2, 1, return_mask=True),
        nn.AvgPool1D(3, 2, "SAME", exclusive=False),
        nn.AdaptiveMaxPool1D(4),
        nn.BatchNorm1D(4),
        nn.InstanceNorm1D(4),
        nn.Upsample(scale_factor=2, mode="linear"),
    ),
    "convolutions": lambda: (
        IMAGES,
        nn.Conv2D(4, 6, 3, 2, [1, 0, 2, 1], dilation=2, groups=2),
        nn.Conv2D(4, 8, 4, 2, "SAME", groups=4),
        nn.Conv2D(4, 2, 3, padding=1, padding_mode="reflect"),
        nn.Conv2DTranspose(4, 2, 3, 2, 1, 1),
        nn.Conv2DTranspose(4, 4, 4, 2, 1, groups=4),
        nn.Conv2DTranspose(4, 2, 3, 2, "SAME"),
        nn.Conv2DTranspose(4, 2, 2, 1, output_padding=1, dilation=2),
        nn.Sequential(nn.Conv2D(4, 4, 1), nn.BatchNorm2D(4), nn.Hardswish(), nn.Dropout2D()),
        lambda x: F.conv2d(x.transpose([0, 2, 3, 1]), paddle.ones([2, 4, 3, 3]), data_format="NHWC"),
    ),
    "pools": lambda: (
        IMAGES,
        nn.MaxPool2D(3, 2, 1, ceil_mode=True),
        nn.MaxPool2D(3, 2, "SAME"),
        nn.AvgPool2D(3, 2, "SAME"),
        nn.AvgPool2D(2, 3, 1, exclusive=False),
        nn.AdaptiveAvgPool2D((None, 3)),
        nn.AdaptiveMaxPool2D(3),
        lambda x: F.avg_pool2d(x, x.shape[2:]),
        lambda x: F.max_unpool2d(*F.max_pool2d(x, 2, return_mask=True), 2, output_size=x.shape[2:]),
    ),
    "resampling": lambda: (
        IMAGES,
        *(nn.Upsample(scale_factor=factor, mode=mode) for factor in (2, 1.05, 0.7) for mode in ("nearest", "bilinear")),
        nn.Upsample([5, 7], mode="bicubic", align_corners=True),
        lambda x: F.interpolate(x[:, :, ::2], x.shape[2:], mode="bilinear", align_mode=1),
        lambda x: F.grid_sample(x, x[:, :2].transpose([0, 2, 3, 1]), padding_mode="reflection"),
        lambda x: F.grid_sample(x, F.affine_grid(x[:, 0, :2, :3], x.shape), "nearest"),
        nn.PixelShuffle(2),
        nn.Unfold(3, paddings=1),
        nn.Pad2D([1, 2, 0, 3], "replicate"),
    ),
    "norms": lambda: (
        IMAGES,
        nn.BatchNorm2D(4, weight_attr=False, bias_attr=False),
        nn.BatchNorm2D(4, epsilon=0.01),
        nn.GroupNorm(2, 4),
        nn.InstanceNorm2D(4),
        nn.LocalResponseNorm(3),
        nn.PReLU(4),
        nn.utils.weight_norm(nn.Conv2D(4, 2, 1)),
        lambda x: F.rms_norm(x[..., :4], 4)[0],
    ),
    "volumes": lambda: (
        VOLUMES,
        nn.Conv3D(4, 2, 3, padding=1),
        nn.Conv3DTranspose(4, 2, 2, 2),
        nn.MaxPool3D(2),
        nn.AdaptiveAvgPool3D(2),
        nn.BatchNorm3D(4),
        nn.Upsample(scale_factor=2, mode="trilinear"),
    ),
    "sequences": lambda: (
        SEQUENCES,
        nn.LSTM(4, 3, 2, "bidirect"),
        nn.LSTM(4, 3, proj_size=2),
        nn.GRU(4, 3, time_major=True),
        nn.SimpleRNN(4, 3, activation="relu"),
        nn.TransformerEncoderLayer(4, 2, 8),
        lambda x: F.scaled_dot_product_attention(x[:, :, None], x[:, :, None], x[:, :, None], is_causal=True),
    ),
    "padded sequences": lambda: (
        [[floats(3, 5, 4), np.array([5, 2, 0])], [floats(2, 3, 4), np.array([1, 3])]],
        WithLengths(nn.LSTM(4, 3, 2, "bidirect")),
        WithLengths(nn.BiRNN(nn.GRUCell(4, 3), nn.GRUCell(4, 3))),
    ),
    "detection": lambda: (
        [
            [
                floats(2, 2, 9, 8),
                np.cumsum(abs(floats(n, 2, 2)) * 2, 1).reshape(n, 4),
                np.array([n - n // 2, n // 2], "int32"),
            ]
            for n in (7, 1)
        ],
        lambda x, boxes, counts: paddle.vision.ops.roi_align(x, boxes, counts, 2),
        lambda x, boxes, counts: paddle.vision.ops.roi_pool(x, boxes, counts, 2),
        lambda x, boxes, counts: paddle.vision.ops.nms(boxes, 0.1, boxes[:, 0]),
        lambda x, boxes, counts: paddle.vision.ops.nms(
            boxes, 0.1, boxes[:, 0], (boxes[:, 1] > 1).astype("int64"), [0, 1]
        ),
    ),
    "losses and spectra": lambda: (
        [[floats(5, 2, 4), np.array([[1, 2], [3, 3]])], [floats(7, 1, 4), np.array([[2, 1]])]],
        lambda x, labels: F.ctc_loss(x, labels, labels[:, 0] * 0 + 5, labels[:, 0] * 0 + 2, reduction="none"),
        lambda x, labels: F.cross_entropy(x[0], labels[:, 0], ignore_index=3),
        lambda x, labels: paddle.fft.irfft(paddle.fft.rfft(x, axis=0) * 2, axis=0),
        lambda x, labels: paddle.linalg.eig(x[:4, 0])[0].abs().sort(),
    ),
}


class WithLengths(nn.Layer):
    def __init__(self, inner):
        super().__init__()
        self.inner = inner

    def forward(self, x, lengths):
        return self.inner(x, sequence_length=lengths)


@pytest.mark.parametrize("name", GROUPS)
def test_layers(name, oracle, tmp_path):
    paddle.seed(0)
    feeds, *parts = GROUPS[name]()
    check(oracle, tmp_path / "model", Several(*parts), *feeds)


def network():
    paddle.seed(0)
    return nn.Sequential(
        nn.Conv2D(4, 4, 3, bias_attr=False),
        nn.BatchNorm2D(4),
        nn.ReLU(),
        nn.Conv2D(4, 4, 3, groups=4),
        nn.Conv2DTranspose(4, 4, 2, 2, bias_attr=False),
        nn.Upsample(scale_factor=2),
        nn.AdaptiveAvgPool2D(1),
        nn.Flatten(),
        nn.Dropout(),
        nn.Linear(4, 3),
        nn.LayerNorm(3),
    )


def test_layers_become_the_ops_that_paddle_writes(tmp_path):
    paddle.jit.save(network(), tmp_path / "model", specs_for(IMAGES))
    assert [name for name in types_in(tmp_path / "model") if name not in ("p", "full_int_array")] == [
        *("data", "conv2d", "batch_norm_", "relu", "depthwise_conv2d", "reshape", "add", "conv2d_transpose"),
        *("nearest_interp", "pool2d", "flatten", "matmul", "add", "layer_norm", "fetch"),
    ]


def test_a_recurrent_layer_hands_paddle_its_own_parameters(tmp_path):
    paddle.jit.save(nn.LSTM(4, 3), tmp_path / "model", [InputSpec([None, None, 4])])
    ops = ops_in(tmp_path / "model")
    parameters = {op["O"]["%"] for op in ops if op["#"] == "p"}
    weights = ops[[op["#"] for op in ops].index("1.rnn") - 1]
    assert {each["%"] for each in weights["I"]} == parameters and len(parameters) == 4


class Branching(nn.Layer):
    def __init__(self):
        super().__init__()
        self.rnn, self.linear = nn.GRU(4, 4), nn.Linear(4, 4)

    def forward(self, x):
        x = self.rnn(x)[0]
        x = self.linear(x) * x.detach() if x.sum() > -99 else x
        x[:, 0] = x[:, 1] * 2
        return x


def gradients(paddle, layer, x):
    layer(paddle.to_tensor(x)).exp().sum().backward()
    return {each.name: each.grad.numpy() for each in layer.parameters() if not each.stop_gradient}


@pytest.mark.parametrize(("make", "feeds"), [(network, IMAGES), (Branching, SEQUENCES)])
def test_paddle_can_train_the_model_further(make, feeds, oracle, tmp_path):
    layer = make()
    layer.eval()
    paddle.jit.save(layer, tmp_path / "model", specs_for(feeds))
    expected = gradients(paddle, layer, *feeds[0])

    def train(paddle, prefix, feeds):
        loaded = paddle.jit.load(prefix)
        loaded.train()
        # Loading numbers each name.
        return {name.rpartition("_")[0]: each for name, each in gradients(paddle, loaded, *feeds[0]).items()}

    got = on_paddle(oracle, train, tmp_path / "model", feeds)
    assert got.keys() == expected.keys()
    for name, gradient in expected.items():
        np.testing.assert_allclose(got[name], gradient, 1e-3, 1e-4, err_msg=name)
