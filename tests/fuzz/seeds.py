"""Saves small models for the fuzzer to start from, with whichever `paddle` this is: seeds.py FOLDER."""

import sys

import paddle
import paddle.nn.functional as F
from paddle import nn
from paddle.static import InputSpec


class Segmenter(nn.Layer):
    """tests/data/models holds one of these."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2D(3, 16, 3, 2, 1), nn.BatchNorm2D(16), nn.Hardswish())
        self.body = nn.Sequential(nn.Conv2D(16, 16, 5, 1, 2, groups=16), nn.Conv2D(16, 16, 3, padding=1), nn.ReLU())
        self.gate, self.head = nn.Linear(16, 16), nn.Conv2DTranspose(16, 2, 2, 2)

    def forward(self, x):
        x = self.body(self.stem(x) * 0.9 + 0.1)
        gate = F.sigmoid(self.gate(F.adaptive_avg_pool2d(x, 1).flatten(1)))
        return F.softmax(self.head(x * gate.unsqueeze([2, 3])), 1)


class Tagger(nn.Layer):
    def __init__(self):
        super().__init__()
        self.embed, self.rnn = nn.Embedding(5, 4), nn.LSTM(4, 2, direction="bidirect")
        self.norm = nn.LayerNorm(4)

    def forward(self, x):
        return self.norm(self.rnn(self.embed(x))[0]).argmax(-1)


def loop(x):
    rows, i = [], paddle.zeros([], "int64")
    while i < paddle.shape(x)[0]:
        x = x * 2 if x.sum() > 0 else x + 1
        rows.append(x)
        i += 1
    return paddle.stack(rows)


def pieces(x):
    a, b = paddle.split(x, 2, 1)
    y = paddle.concat([a.roll(1, 2), b[:, :, ::-1]], 1).transpose([0, 1, 3, 2]).cumsum(1)
    y[:, 0] = 1
    return paddle.topk(y.reshape([-1, 4]), 2)[0].tile([1, 2]), paddle.gather(x, paddle.arange(2), 1).max([1])


def windows(x):
    x = F.pad(F.interpolate(x, scale_factor=2, mode="bilinear"), [1, 1, 1, 1], "reflect")
    return F.pixel_shuffle(F.max_pool2d(x, 2, ceil_mode=True), 2), F.unfold(x, 3)


if __name__ == "__main__":
    paddle.seed(0)
    image = InputSpec([None, 4, 4, 4], name="x")
    for name, model, spec in [
        ("segmenter", Segmenter(), InputSpec([None, 3, None, None], name="x")),
        ("tagger", Tagger(), InputSpec([None, None], "int64", "x")),
        ("loop", loop, InputSpec([None, 2], name="x")),
        ("pieces", pieces, image),
        ("windows", windows, image),
    ]:
        if isinstance(model, nn.Layer):
            model.eval()
        paddle.jit.save(paddle.jit.to_static(model, [spec], full_graph=True), f"{sys.argv[1]}/{name}")
