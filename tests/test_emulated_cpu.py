"""One binary must run on processors older than the one that built it."""

import json
import platform
import subprocess
import sys

import numpy as np
import pytest

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the SIMD targets are x86's")

TRAINING = """
import json
import sampan as paddle
from sampan import nn

paddle.seed(0)
model = nn.Sequential(nn.Linear(37, 70), nn.Tanh(), nn.Dropout(0.1), nn.Linear(70, 11))
optimizer = paddle.optimizer.AdamW(0.01, parameters=model.parameters(), grad_clip=nn.ClipGradByGlobalNorm(1.0))
x, labels = paddle.randn([29, 37]), paddle.randint(0, 11, [29])
losses = []
for _ in range(5):
    loss = nn.functional.cross_entropy(model(x), labels)
    loss.backward()
    optimizer.step()
    optimizer.clear_grad()
    losses.append(float(loss))
print(json.dumps([paddle._C.simd_targets(), losses]))
"""


def train(*emulator):
    return json.loads(subprocess.check_output([*emulator, sys.executable, "-c", TRAINING]))


def test_trains_without_avx():
    targets, losses = train("qemu-x86_64", "-cpu", "Nehalem")
    assert targets == ["baseline"]
    np.testing.assert_allclose(losses, train()[1], rtol=1e-5)
