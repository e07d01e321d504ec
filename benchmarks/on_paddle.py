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
