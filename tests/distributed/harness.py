"""Starts jobs on this machine, over shared memory and loopback."""

import functools
import os
import subprocess
import sys
import sysconfig
import warnings

import numpy as np
import pytest

import sampan
from sampan import distributed as dist

SAMPAN = [sys.executable, "-m", "sampan"]
LAUNCH = [*SAMPAN, "run", "-m", "paddle.distributed.launch"]
MPIEXEC = [os.path.join(sysconfig.get_path("scripts"), "mpiexec"), "-iface", "lo", "-genv", "UCX_TLS", "self,sm"]
ENVIRONMENT = os.environ | {"PYTHONPATH": os.path.dirname(os.path.dirname(__file__)), "OMP_NUM_THREADS": "1"}
PATIENCE_SECONDS = 240


def start(*command, env=ENVIRONMENT, **options):
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen(list(map(str, command)), env=env, **pipes, **options)


def finish(process):
    """Return the exit status and all the output."""
    with process:
        try:
            output = process.communicate(timeout=PATIENCE_SECONDS)[0]
        except subprocess.TimeoutExpired:
            process.kill()
            raise
    return process.returncode, output


def run(*command, **options):
    return finish(start(*command, **options))


def succeed(*command, **options):
    status, output = run(*command, **options)
    assert status == 0, output
    return output


class Job:
    """Runs a file's tests in every rank of one job for each size, as starting a job costs more than they do.

    Such a test takes the rank and the size, and the file ends by calling `serve` when it is run as a program.
    """

    def __init__(self, path, sizes):
        self.path, self.sizes, self.checks = path, sizes, []
        self.result = functools.cache(self._run)

    def _run(self, size, folder):
        (folder := folder / f"{os.path.basename(self.path)}-{size}").mkdir()
        return run(*LAUNCH, "--nproc_per_node", size, self.path, cwd=folder)

    def test(self, check):
        self.checks.append(check)

        @pytest.mark.parametrize("size", self.sizes)
        def test(size, tmp_path_factory):
            status, output = self.result(size, tmp_path_factory.getbasetemp())
            assert f"{check.__name__} passed" in output and (status == 0 or check is not self.checks[-1]), output

        return test

    def serve(self):
        warnings.simplefilter("error")  # One is that `to_static` has fallen back on eager mode.
        dist.init_parallel_env()
        for check in self.checks:
            sampan.seed(0)
            check(dist.get_rank(), dist.get_world_size())
            dist.barrier()
            if dist.get_rank() == 0:
                print(f"{check.__name__} passed", flush=True)


def values(x):
    return (x.astype("float32") if x.dtype == sampan.bfloat16 else x).numpy()


def assert_equal(x, expected):
    np.testing.assert_array_equal(values(x), expected)


def assert_same_state(layer, expected, tolerance=1e-5):
    ours, theirs = layer.state_dict(), expected.state_dict()
    assert list(ours) == list(theirs)
    for key in ours:
        np.testing.assert_allclose(values(ours[key]), values(theirs[key]), rtol=0, atol=tolerance, err_msg=key)
