"""Trains on batches of random sizes and lengths, and prints the resident MB at each tenth: varying.py MODE STEPS."""

import os
import random
import sys
from pathlib import Path

import paddle
import paddle.nn.functional as F
from paddle import nn

WIDTH, VOCAB = 64, 1000


def _resident_mb() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def main(mode: str, steps: int) -> None:
    """Train in `mode`: "eager", "graph", or "spec" for a graph whose lengths are declared unknown."""
    model = nn.Sequential(
        nn.Embedding(VOCAB, WIDTH),
        nn.Conv1D(WIDTH, WIDTH, 3, padding=1, data_format="NLC"),
        nn.TransformerEncoderLayer(WIDTH, 4, 4 * WIDTH),
        nn.Linear(WIDTH, VOCAB),
    )
    if mode != "eager":
        spec = [paddle.static.InputSpec([None, None], "int64")] if mode == "spec" else None
        model = paddle.jit.to_static(model, input_spec=spec, full_graph=True)
    optimizer, sizes = paddle.optimizer.AdamW(parameters=model.parameters()), random.Random(0)
    for _ in range(10):
        for _ in range(steps // 10):
            ids = paddle.randint(VOCAB, shape=[sizes.randint(1, 32), sizes.randint(1, 128)])
            F.cross_entropy(model(ids), ids).backward()
            optimizer.step()
            optimizer.clear_grad()
        print(_resident_mb())


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
