"""The workloads of on_paddle.py in PyTorch, with the fused optimizers that its users would choose."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
import torchvision
from torch import nn

Step = Callable[[], float]


def _training(loss_of: Callable[[], torch.Tensor], optimizer: torch.optim.Optimizer, clip: float = 0.0) -> Step:
    def step() -> float:
        loss = loss_of()
        loss.backward()
        if clip:
            nn.utils.clip_grad_norm_(optimizer.param_groups[0]["params"], clip)
        optimizer.step()
        optimizer.zero_grad()
        return loss.item()

    return step


class _CellLM(nn.Module):
    def __init__(self, vocab: int, hidden: int, layers: int) -> None:
        super().__init__()
        self.embed = nn.Embedding(vocab, hidden)
        self.gates = nn.ModuleList([nn.Linear(2 * hidden, 4 * hidden) for _ in range(layers)])
        self.out = nn.Linear(hidden, vocab)

    def forward(self, ids: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        x = self.embed(ids)
        h = [torch.zeros_like(x[:, 0]) for _ in self.gates]
        c = [torch.zeros_like(x[:, 0]) for _ in self.gates]
        outputs = []
        for t in range(ids.shape[1]):
            y = x[:, t]
            for k, gates in enumerate(self.gates):
                i, j, f, o = gates(torch.cat([y, h[k]], 1)).chunk(4, -1)
                c[k] = c[k] * f.sigmoid() + i.sigmoid() * j.tanh()
                y = h[k] = c[k].tanh() * o.sigmoid()
            outputs.append(y)
        return F.cross_entropy(self.out(torch.stack(outputs, 1)).flatten(0, 1), labels.flatten())


def ptb(vocab: int = 10000, hidden: int = 200, layers: int = 2, steps: int = 20, batch: int = 20) -> Step:
    """Train the LSTM language model."""
    model = _CellLM(vocab, hidden, layers)
    ids, labels = torch.randint(vocab, (2, batch, steps))
    return _training(lambda: model(ids, labels), torch.optim.SGD(model.parameters(), 1.0, fused=True), clip=5.0)


def ptb_tiny(hidden: int = 10, steps: int = 3) -> Step:
    """Train it at a size that is all overhead."""
    return ptb(vocab=1000, hidden=hidden, layers=1, steps=steps, batch=4)


def mlp(width: int = 512, batch: int = 128) -> Step:
    """Train three linear layers with AdamW."""
    model = nn.Sequential(nn.Linear(784, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 10))
    x, y = torch.randn(batch, 784), torch.randint(10, (batch,))
    return _training(lambda: F.cross_entropy(model(x), y), torch.optim.AdamW(model.parameters(), 1e-4, fused=True))


def transformer(width: int = 256, tokens: int = 128, batch: int = 8) -> Step:
    """Train four encoder layers with AdamW."""
    blocks = [nn.TransformerEncoderLayer(width, 4, 4 * width, 0.0, "gelu", batch_first=True) for _ in range(4)]
    model = nn.Sequential(*blocks, nn.Linear(width, 16))
    x, y = torch.randn(batch, tokens, width), torch.randint(16, (batch * tokens,))
    adam = torch.optim.AdamW(model.parameters(), 1e-4, fused=True)
    return _training(lambda: F.cross_entropy(model(x).flatten(0, 1), y), adam)


def _images(batch: int, size: int) -> torch.Tensor:
    """Channels-last, which is the faster of PyTorch's layouts."""
    return torch.randn(batch, 3, size, size).to(memory_format=torch.channels_last)


def _image_training(model: nn.Module, size: int, batch: int) -> Step:
    model.to(memory_format=torch.channels_last)
    x, y = _images(batch, size), torch.randint(10, (batch,))
    return _training(lambda: F.cross_entropy(model(x), y), torch.optim.SGD(model.parameters(), 1e-6, 0.9, fused=True))


def resnet18_train(size: int = 96, batch: int = 16) -> Step:
    """Train ResNet-18 with momentum."""
    return _image_training(torchvision.models.resnet18(num_classes=10), size, batch)


def mobilenet_train(size: int = 96, batch: int = 16) -> Step:
    """Train MobileNetV2 with momentum."""
    return _image_training(torchvision.models.mobilenet_v2(num_classes=10, dropout=0.0), size, batch)


def resnet50_infer(size: int = 224, batch: int = 1) -> Step:
    """Classify with ResNet-50."""
    model, x = torchvision.models.resnet50().eval().to(memory_format=torch.channels_last), _images(batch, size)
    return torch.inference_mode()(lambda: model(x).abs().max().item())


def small_ops(size: int = 16) -> Step:
    """Run 1,000 ops on tiny tensors."""
    a, b = torch.randn(size), torch.randn(size) * 0.1

    def step() -> float:
        x = a
        for _ in range(250):
            x = torch.tanh(x * b + a) - b
        return x.abs().sum().item()

    return step


def matmul(size: int = 1024) -> Step:
    """Multiply two square matrices."""
    a, b = torch.randn(size, size), torch.randn(size, size)
    return lambda: (a @ b)[0].abs().sum().item()
