"""Runs a program, a function of the `paddle` module, on Sampan and on the real Paddle, and compares the results."""

import contextlib
import os
import select
import subprocess
import sys
import warnings
from dataclasses import dataclass

import cloudpickle
import numpy as np

PATIENCE_SECONDS = 120


@dataclass
class Recorded:
    """A tensor, as plain data."""

    dtype: str
    values: np.ndarray


def record(value, paddle):
    if isinstance(value, paddle.Tensor):
        dtype = str(value.dtype)
        return Recorded(dtype, (value.astype("float32") if dtype == "paddle.bfloat16" else value).numpy())
    if isinstance(value, (list, tuple)):
        return [record(item, paddle) for item in value]
    if isinstance(value, dict):
        return {key: record(item, paddle) for key, item in value.items()}
    if isinstance(value, int) and not isinstance(value, bool):
        return int(value)
    return str(value) if isinstance(value, paddle.dtype) else value


def run(program, paddle):
    paddle.seed(0)
    try:
        return record(program(paddle), paddle)
    finally:
        paddle.set_default_dtype("float32")


def assert_same(ours, theirs, rtol, atol, where="result"):
    if isinstance(theirs, (list, dict)):
        assert type(ours) is type(theirs) and len(ours) == len(theirs), f"{where}: {ours} != {theirs}"
        for key in theirs if isinstance(theirs, dict) else range(len(theirs)):
            assert_same(ours[key], theirs[key], rtol, atol, f"{where}[{key!r}]")
    elif isinstance(theirs, Recorded):
        assert isinstance(ours, Recorded) and ours.dtype == theirs.dtype, f"{where}: {ours} != {theirs}"
        assert_same(ours.values, theirs.values, rtol, atol, where)
    elif isinstance(theirs, (float, np.floating, np.ndarray)) and np.asarray(theirs).dtype.kind in "fc":
        np.testing.assert_allclose(ours, theirs, rtol, atol, err_msg=where, strict=True)
    elif isinstance(theirs, np.ndarray):
        np.testing.assert_array_equal(ours, theirs, err_msg=where, strict=True)
    else:
        assert ours == theirs, f"{where}: {ours!r} != {theirs!r}"


class Oracle:
    """The real Paddle, in a process of its own: it may crash, and a new one then takes over."""

    def __init__(self):
        self.process = None

    def run(self, program):
        """Return what `program(paddle)` gives on Paddle, with tensors as `Recorded`."""
        if is_fresh := self.process is None or self.process.poll() is not None:
            self.process = subprocess.Popen(
                [sys.executable, "-c", "import oracle; oracle.serve()"],
                cwd=os.path.dirname(__file__),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
            )
        with contextlib.suppress(ValueError, KeyError, AttributeError):
            cloudpickle.register_pickle_by_value(sys.modules[program.__module__])
        cloudpickle.dump(program, self.process.stdin)
        self.process.stdin.flush()
        if not select.select([self.process.stdout], [], [], PATIENCE_SECONDS)[0]:
            self.close()
            raise TimeoutError("Paddle did not answer")
        if not is_fresh and not self.process.stdout.peek(1):
            # What earlier programs left behind can crash Paddle. Only a crash in a new process counts.
            self.process.wait()
            return self.run(program)
        succeeded, result = cloudpickle.load(self.process.stdout)
        assert succeeded, f"Paddle raised {result}"
        return result

    def agrees(self, program, rtol=1e-5, atol=1e-6):
        """Assert the same structure, dtypes, shapes and values on both, each starting from `seed(0)`."""
        import sampan

        assert_same(run(program, sampan), self.run(program), rtol, atol)

    def close(self):
        if self.process is not None:
            self.process.kill()
            self.process.communicate()


def serve():
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    warnings.simplefilter("ignore")
    import paddle

    assert paddle.__name__ == "paddle", "this process must have the real Paddle"
    while sys.stdin.buffer.peek(1):
        try:
            answer = True, run(cloudpickle.load(sys.stdin.buffer), paddle)
        except Exception as error:
            answer = False, f"{type(error).__name__}: {error}"
        cloudpickle.dump(answer, answers)
        answers.flush()
