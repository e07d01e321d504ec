"""The workloads of workloads.py in PyTorch, tuned as its users would: channels-last, fused optimizers, compile."""
# ruff: noqa: D103

from collections.abc import Callable

import torch
import torch.nn.functional as F
import torchvision
from torch import nn

Step = Callable[[], float]


def _prepared(model: nn.Module, mode: str) -> Callable[..., torch.Tensor]:
    return torch.compile(model) if mode == "graph" else model


def _images(batch: int, size: int) -> torch.Tensor:
    return torch.randn(batch, 3, size, size).contiguous(memory_format=torch.channels_last)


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


def _inference(model: nn.Module, x: torch.Tensor, mode: str) -> Step:
    torch._inductor.config.freezing = True
    run = _prepared(model.eval().to(memory_format=torch.channels_last), mode)

    def step() -> float:
        with torch.no_grad():
            return run(x).abs().max().item()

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


def ptb(mode: str, vocab: int, hidden: int, layers: int, steps: int, batch: int) -> Step:
    model = _CellLM(vocab, hidden, layers)
    run = _prepared(model, mode)
    ids, labels = torch.randint(vocab, (2, batch, steps))
    return _training(lambda: run(ids, labels), torch.optim.SGD(model.parameters(), 1.0, fused=True), clip=5.0)


ptb_tiny = ptb


class _Tagger(nn.Module):
    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(hidden, hidden, num_layers=2, bidirectional=True, batch_first=True)
        self.out = nn.Linear(2 * hidden, 16)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.out(self.lstm(x)[0])


def _classifier(model: nn.Module, x: torch.Tensor, y: torch.Tensor, mode: str, adam: bool) -> Step:
    run = _prepared(model.to(memory_format=torch.channels_last), mode)
    if adam:
        optimizer = torch.optim.AdamW(model.parameters(), 1e-4, fused=True)
    else:
        optimizer = torch.optim.SGD(model.parameters(), 1e-3, 0.9, fused=True)
    return _training(lambda: F.cross_entropy(run(x).flatten(0, -2), y.flatten()), optimizer)


def bilstm(mode: str, hidden: int, steps: int, batch: int) -> Step:
    x, y = torch.randn(batch, steps, hidden), torch.randint(16, (batch, steps))
    return _classifier(_Tagger(hidden), x, y, mode, adam=True)


def mlp(mode: str, width: int, batch: int) -> Step:
    model = nn.Sequential(nn.Linear(784, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 10))
    return _classifier(model, torch.randn(batch, 784), torch.randint(10, (batch,)), mode, adam=True)


def transformer(mode: str, width: int, tokens: int, batch: int) -> Step:
    blocks = [nn.TransformerEncoderLayer(width, 4, 4 * width, 0.0, "gelu", batch_first=True) for _ in range(4)]
    model = nn.Sequential(*blocks, nn.Linear(width, 16))
    return _classifier(model, torch.randn(batch, tokens, width), torch.randint(16, (batch, tokens)), mode, adam=True)


def resnet18_train(mode: str, size: int, batch: int) -> Step:
    model = torchvision.models.resnet18(num_classes=10)
    return _classifier(model, _images(batch, size), torch.randint(10, (batch,)), mode, adam=False)


def mobilenet_train(mode: str, size: int, batch: int) -> Step:
    model = torchvision.models.mobilenet_v2(num_classes=10, dropout=0.0)
    return _classifier(model, _images(batch, size), torch.randint(10, (batch,)), mode, adam=False)


def resnet50_infer(mode: str, size: int, batch: int) -> Step:
    return _inference(torchvision.models.resnet50(), _images(batch, size), mode)


def mobilenet_infer(mode: str, size: int, batch: int) -> Step:
    return _inference(torchvision.models.mobilenet_v2(), _images(batch, size), mode)


def pinn(mode: str, width: int, points: int) -> Step:
    hidden = [layer for _ in range(3) for layer in (nn.Linear(width, width), nn.Tanh())]
    net = nn.Sequential(nn.Linear(1, width), nn.Tanh(), *hidden, nn.Linear(width, 1))
    x = torch.randn(points, 1, requires_grad=True)

    def residual() -> torch.Tensor:
        (du,) = torch.autograd.grad(net(x).sum(), x, create_graph=True)
        (ddu,) = torch.autograd.grad(du.sum(), x, create_graph=True)
        return ((ddu - x.sin()) ** 2).mean()

    return _training(residual, torch.optim.Adam(net.parameters(), 1e-3, fused=True))


def small_ops(mode: str, size: int) -> Step:
    a, b = torch.randn(size), torch.randn(size) * 0.1

    def step() -> float:
        x = a
        for _ in range(250):
            x = torch.tanh(x * b + a) - b
        return x.abs().sum().item()

    return step


def matmul(mode: str, size: int) -> Step:
    a, b = torch.randn(size, size), torch.randn(size, size)
    return lambda: (a @ b)[0].abs().sum().item()
