"""The benchmarks' workloads and the demo give the CPU's losses, with no op left to the CPU."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import sampan
from cuda.gpu import run
from ops.harness import IS_SIMULATED

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"

# The simulator gets these sizes, and a GPU the usual ones.
SMALL = {
    "small_ops": "",
    "matmul": "size=48",
    "ptb_tiny": "",
    "ptb": "vocab=100,hidden=48,steps=4,batch=4",
    "bilstm": "hidden=8,steps=5,batch=3",
    "mlp": "width=16,batch=4",
    "transformer": "width=16,tokens=8,batch=2",
    "pinn": "width=8,points=16",
    "resnet18_train": "size=32,batch=8",
    "mobilenet_train": "size=32,batch=8",
    "resnet50_infer": "size=32",
    "mobilenet_infer": "size=32",
}

PROGRAM = """
    import sys, warnings
    sys.path.append({folder!r})
    paddle.alias_paddle()
    warnings.filterwarnings("error", ".*has no GPU kernel")
    paddle.set_flags({{"FLAGS_cudnn_allow_tf32": False, "FLAGS_cudnn_deterministic": True}})
    import numpy, on_paddle, workloads
    workload = workloads.Workload({text!r})
    for device, mode in [("cpu", "eager"), ("gpu", "eager"), *[("gpu", "graph")] * workload.has_graph]:
        paddle.set_device(device)
        on_paddle.rng = numpy.random.default_rng(0)
        step = getattr(on_paddle, workload.name)(mode, **workload.sizes)
        print(*(step() for _ in range(3)))
"""


def assert_follows(losses, expected):
    """By the bounds within which the benchmarks must follow Paddle."""
    assert_allclose(losses[0], expected[0], rtol=2e-3)
    assert_allclose(losses - losses[0], expected - expected[0], rtol=0.1, atol=1e-5 * abs(expected[0]))


@pytest.mark.parametrize("name", SMALL)
def test_workload(name):
    text = f"{name}:{SMALL[name]}" if IS_SIMULATED else name
    on_cpu, eager, *converted = np.loadtxt(run(PROGRAM.format(folder=str(BENCHMARKS), text=text)).splitlines())
    # Batch norm over one pixel of a few samples magnifies rounding a thousandfold at each step.
    steps = 2 if IS_SIMULATED and name.endswith("_train") else 3
    assert_follows(eager[:steps], on_cpu[:steps])
    for losses in converted:
        assert_follows(losses, eager)


@pytest.mark.parametrize("options", [[], ["--eager"]], ids=["converted", "eager"])
def test_the_demo(tmp_path, options):
    options = [*options, "--steps=20", *["--hidden=16", "--batch=2", "--window=4"] * IS_SIMULATED]
    states = []
    for name, variables in {"gpu": {}, "cpu": {"CUDA_VISIBLE_DEVICES": ""}}.items():
        command = [sys.executable, "-W", "error", "-m", "sampan", "demo", *options, "--save", tmp_path / name]
        subprocess.run(command, env=os.environ | variables, check=True)
        states.append(sampan.load(str(tmp_path / name / "model.pdparams"), return_numpy=True))
    for key, expected in states[1].items():
        assert_allclose(states[0][key], expected, atol=1e-4, err_msg=key)
