"""The workloads in Paddle's API: one source for Paddle and for Sampan.

Each function builds a model and returns the step to time. A step returns a number that depends on all of its work.
"""

from collections.abc import Callable

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import nn

Step = Callable[[], float]
rng = np.random.default_rng(0)


def _floats(*shape: int) -> paddle.Tensor:
    return paddle.to_tensor(rng.standard_normal(shape, dtype="float32"))


def _ints(high: int, *shape: int) -> paddle.Tensor:
    return paddle.to_tensor(rng.integers(0, high, shape))


def _training(loss_of: Callable[[], paddle.Tensor], optimizer: paddle.optimizer.Optimizer) -> Step:
    def step() -> float:
        loss = loss_of()
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        return float(loss)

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


def ptb(vocab: int = 10000, hidden: int = 200, layers: int = 2, steps: int = 20, batch: int = 20) -> Step:
    """Train an LSTM language model whose cell is written out in ops, with its time loop in Python."""
    paddle.seed(0)
    model = _CellLM(vocab, hidden, layers)
    ids, labels = _ints(vocab, batch, steps), _ints(vocab, batch, steps)
    sgd = paddle.optimizer.SGD(1.0, model.parameters(), grad_clip=nn.ClipGradByGlobalNorm(5.0))
    return _training(lambda: model(ids, labels), sgd)


def ptb_tiny(hidden: int = 10, steps: int = 3) -> Step:
    """Train the same model at a size that is all overhead."""
    return ptb(vocab=1000, hidden=hidden, layers=1, steps=steps, batch=4)


def mlp(width: int = 512, batch: int = 128) -> Step:
    """Train three linear layers with AdamW."""
    paddle.seed(0)
    model = nn.Sequential(nn.Linear(784, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 10))
    x, y = _floats(batch, 784), _ints(10, batch)
    return _training(lambda: F.cross_entropy(model(x), y), paddle.optimizer.AdamW(1e-4, parameters=model.parameters()))


def transformer(width: int = 256, tokens: int = 128, batch: int = 8) -> Step:
    """Train four encoder layers with AdamW."""
    paddle.seed(0)
    blocks = [nn.TransformerEncoderLayer(width, 4, 4 * width, dropout=0.0, activation="gelu") for _ in range(4)]
    model = nn.Sequential(*blocks, nn.Linear(width, 16))
    x, y = _floats(batch, tokens, width), _ints(16, batch, tokens)
    return _training(lambda: F.cross_entropy(model(x), y), paddle.optimizer.AdamW(1e-4, parameters=model.parameters()))


def _image_training(model: nn.Layer, size: int, batch: int) -> Step:
    x, y = _floats(batch, 3, size, size), _ints(10, batch)
    return _training(
        lambda: F.cross_entropy(model(x), y), paddle.optimizer.Momentum(1e-6, parameters=model.parameters())
    )


def resnet18_train(size: int = 96, batch: int = 16) -> Step:
    """Train ResNet-18 with momentum."""
    paddle.seed(0)
    return _image_training(paddle.vision.models.resnet18(num_classes=10), size, batch)


def mobilenet_train(size: int = 96, batch: int = 16) -> Step:
    """Train MobileNetV2 with momentum, and without dropout, whose masks differ between frameworks."""
    paddle.seed(0)
    model = paddle.vision.models.mobilenet_v2(num_classes=10)
    model.classifier[0].p = 0.0
    return _image_training(model, size, batch)


def resnet50_infer(size: int = 224, batch: int = 1) -> Step:
    """Classify with ResNet-50."""
    paddle.seed(0)
    model, x = paddle.vision.models.resnet50(), _floats(batch, 3, size, size)
    model.eval()
    return paddle.no_grad()(lambda: float(model(x).abs().max()))


def small_ops(size: int = 16) -> Step:
    """Run 1,000 ops on tiny tensors: the cost of a call."""
    a, b = _floats(size), _floats(size) * 0.1

    def step() -> float:
        x = a
        for _ in range(250):
            x = paddle.tanh(x * b + a) - b
        return float(x.abs().sum())

    return step


def matmul(size: int = 1024) -> Step:
    """Multiply two square matrices."""
    a, b = _floats(size, size), _floats(size, size)
    return lambda: float(paddle.matmul(a, b)[0].abs().sum())
