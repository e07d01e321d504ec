"""What the GPU's tests share."""

import os
import subprocess
import sys
import textwrap

import numpy as np

import sampan

CPU, GPU = sampan.CPUPlace(), sampan.CUDAPlace(0)


def floats(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, "float32")


def on_both(function, *arrays):
    """Return what `function` gives on the GPU and on the CPU, as lists of arrays."""
    found = []
    for place in (GPU, CPU):
        with sampan.device.device_guard(place):
            sampan.seed(0)
            results = sampan.utils.flatten(function(*map(sampan.to_tensor, arrays)))
            assert all(x.place == place for x in results)
            found.append([x.numpy() for x in results])
    return found


def assert_as_on_cpu(function, *arrays, tolerance=1e-5):
    for ours, expected in zip(*on_both(function, *arrays), strict=True):
        assert ours.dtype == expected.dtype
        np.testing.assert_allclose(ours, expected, rtol=tolerance, atol=tolerance)


def run(program, **variables):
    """Run a program in a process of its own, and return what it prints."""
    command = [sys.executable, "-c", f"import sampan as paddle\n{textwrap.dedent(program)}"]
    process = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, timeout=300)
    assert process.returncode == 0, process.stderr
    return process.stdout
