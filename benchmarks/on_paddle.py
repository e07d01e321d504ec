"""The workloads of workloads.py in Paddle's API: one source for Paddle and for Sampan.

Each function builds a model and returns the step to time. A step returns a number that depends on all of its work.
"""
# ruff: noqa: D103

import tempfile
from collections.abc import Callable

import numpy as np
import paddle
import paddle.nn.functional as F
from on_predictor import predicting
from paddle import nn

Step = Callable[[], float]
rng = np.random.default_rng(0)


def _floats(*shape: int) -> paddle.Tensor:
    return paddle.to_tensor(rng.standard_normal(shape, dtype="float32"))


def _ints(high: int, *shape: int) -> paddle.Tensor:
    return paddle.to_tensor(rng.integers(0, high, shape))


def _prepared(model: nn.Layer, mode: str) -> nn.Layer:
    """Give the model weights that are the same on every framework, and convert it in graph mode."""
    for name, p in model.named_parameters():
        if p.ndim > 1:
            fan_in = p.shape[0] if p.ndim == 2 else int(np.prod(p.shape[1:]))
            p.set_value(rng.standard_normal(p.shape, dtype="float32") / np.float32(fan_in**0.5))
        elif "bias" in name:
            p.set_value(np.zeros(p.shape, "float32"))
    return paddle.jit.to_static(model, full_graph=True) if mode == "graph" else model


def _training(loss_of: Callable[[], paddle.Tensor], optimizer: paddle.optimizer.Optimizer) -> Step:
    def step() -> float:
        loss = loss_of()
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        return float(loss)

    return step


def _predicting(model: nn.Layer, x: np.ndarray) -> Step:
    with tempfile.TemporaryDirectory() as folder:
        paddle.jit.save(model, f"{folder}/model", [paddle.static.InputSpec(x.shape)])
        return predicting(f"{folder}/model.json", f"{folder}/model.pdiparams", x)


def _inference(model: nn.Layer, x: paddle.Tensor, mode: str) -> Step:
    model.eval()
    model = _prepared(model, mode)
    if mode == "onednn":
        return _predicting(model, x.numpy())

    def step() -> float:
        with paddle.no_grad():
            return float(model(x).abs().max())

    return step


class _CellLM(nn.Layer):
    def __init__(self, vocab: int, hidden: int, layers: int) -> None:
        super().__init__()
        self.embed = nn.Embedding(vocab, hidden)
        self.gates = nn.LayerList([nn.Linear(2 * hidden, 4 * hidden) for _ in range(layers)])
        self.out = nn.Linear(hidden, vocab)

    def forward(self, ids: paddle.Tensor, labels: paddle.Tensor) -> paddle.Tensor:
        x = self.embed(ids)
        h = [paddle.zeros_like(x[:, 0]) for _ in self.gates]
        c = [paddle.zeros_like(x[:, 0]) for _ in self.gates]
        outputs = []
        for t in range(ids.shape[1]):
            y = x[:, t]
            for k, gates in enumerate(self.gates):
                i, j, f, o = paddle.split(gates(paddle.concat([y, h[k]], 1)), 4, axis=-1)
                c[k] = c[k] * F.sigmoid(f) + F.sigmoid(i) * paddle.tanh(j)
                y = h[k] = paddle.tanh(c[k]) * F.sigmoid(o)
            outputs.append(y)
        return F.cross_entropy(self.out(paddle.stack(outputs, 1)), labels)


def ptb(mode: str, vocab: int, hidden: int, layers: int, steps: int, batch: int) -> Step:
    model = _prepared(_CellLM(vocab, hidden, layers), mode)
    ids, labels = _ints(vocab, batch, steps), _ints(vocab, batch, steps)
    sgd = paddle.optimizer.SGD(1.0, model.parameters(), grad_clip=nn.ClipGradByGlobalNorm(5.0))
    return _training(lambda: model(ids, labels), sgd)


ptb_tiny = ptb


class _Tagger(nn.Layer):
    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(hidden, hidden, num_layers=2, direction="bidirect")
        self.out = nn.Linear(2 * hidden, 16)

    def forward(self, x: paddle.Tensor) -> paddle.Tensor:
        return self.out(self.lstm(x)[0])


def _classifier(model: nn.Layer, x: paddle.Tensor, y: paddle.Tensor, mode: str, adam: bool) -> Step:
    model = _prepared(model, mode)
    if adam:
        optimizer = paddle.optimizer.AdamW(1e-4, parameters=model.parameters())
    else:
        optimizer = paddle.optimizer.Momentum(1e-3, 0.9, model.parameters())
    return _training(lambda: F.cross_entropy(model(x), y), optimizer)


def bilstm(mode: str, hidden: int, steps: int, batch: int) -> Step:
    return _classifier(_Tagger(hidden), _floats(batch, steps, hidden), _ints(16, batch, steps), mode, adam=True)


def mlp(mode: str, width: int, batch: int) -> Step:
    model = nn.Sequential(nn.Linear(784, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 10))
    return _classifier(model, _floats(batch, 784), _ints(10, batch), mode, adam=True)


def transformer(mode: str, width: int, tokens: int, batch: int) -> Step:
    blocks = [nn.TransformerEncoderLayer(width, 4, 4 * width, dropout=0.0, activation="gelu") for _ in range(4)]
    model = nn.Sequential(*blocks, nn.Linear(width, 16))
    return _classifier(model, _floats(batch, tokens, width), _ints(16, batch, tokens), mode, adam=True)


def resnet18_train(mode: str, size: int, batch: int) -> Step:
    model = paddle.vision.models.resnet18(num_classes=10)
    return _classifier(model, _floats(batch, 3, size, size), _ints(10, batch), mode, adam=False)


def mobilenet_train(mode: str, size: int, batch: int) -> Step:
    model = paddle.vision.models.mobilenet_v2(num_classes=10)
    model.classifier[0].p = 0.0  # dropout's masks differ between frameworks
    return _classifier(model, _floats(batch, 3, size, size), _ints(10, batch), mode, adam=False)


def resnet50_infer(mode: str, size: int, batch: int) -> Step:
    return _inference(paddle.vision.models.resnet50(), _floats(batch, 3, size, size), mode)


def mobilenet_infer(mode: str, size: int, batch: int) -> Step:
    return _inference(paddle.vision.models.mobilenet_v2(), _floats(batch, 3, size, size), mode)


def pinn(mode: str, width: int, points: int) -> Step:
    hidden = [layer for _ in range(3) for layer in (nn.Linear(width, width), nn.Tanh())]
    net = _prepared(nn.Sequential(nn.Linear(1, width), nn.Tanh(), *hidden, nn.Linear(width, 1)), "eager")
    x = _floats(points, 1)
    x.stop_gradient = False

    def residual(x: paddle.Tensor) -> paddle.Tensor:
        (du,) = paddle.grad(net(x), x, create_graph=True)
        (ddu,) = paddle.grad(du, x, create_graph=True)
        return ((ddu - paddle.sin(x)) ** 2).mean()

    loss_of = paddle.jit.to_static(residual, full_graph=True) if mode == "graph" else residual
    return _training(lambda: loss_of(x), paddle.optimizer.Adam(1e-3, parameters=net.parameters()))


def small_ops(mode: str, size: int) -> Step:
    a, b = _floats(size), _floats(size) * 0.1

    def step() -> float:
        x = a
        for _ in range(250):
            x = paddle.tanh(x * b + a) - b
        return float(x.abs().sum())

    return step


def matmul(mode: str, size: int) -> Step:
    a, b = _floats(size, size), _floats(size, size)
    return lambda: float(paddle.matmul(a, b)[0].abs().sum())
