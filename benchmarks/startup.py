"""Times a new process from its start to the end of its first backward pass, on Sampan and on Paddle."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PROGRAM = """
import os
import paddle
paddle.nn.Linear(4, 4)(paddle.ones([2, 4])).sum().backward()
os._exit(0)
"""
RUNS = 11


def _seconds(*arguments: str) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
    return time.perf_counter() - start


def _compare(label: str, program: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "first_step.py")
        script.write_text(program, encoding="utf-8")
        runs = [(_seconds("-m", "sampan", "run", str(script)), _seconds(str(script))) for _ in range(RUNS)]
    sampan, paddle = (statistics.median(times) * 1e3 for times in zip(*runs, strict=True))
    print(f"{label}: Sampan {sampan:.0f} ms, Paddle {paddle:.0f} ms, {paddle / sampan:.1f}x")


if __name__ == "__main__":
    _compare("Start-up", PROGRAM)
    _compare("Start-up, importing NumPy too", "import numpy" + PROGRAM)
