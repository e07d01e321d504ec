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


def main() -> None:
    """Run the frameworks in turn, with NumPy's import alone as the floor, and print the medians."""
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "first_step.py")
        script.write_text(PROGRAM, encoding="utf-8")
        commands = [("-m", "sampan", "run", str(script)), (str(script),), ("-c", "import os, numpy; os._exit(0)")]
        runs = [[_seconds(*command) for command in commands] for _ in range(RUNS)]
    sampan, paddle, numpy = (statistics.median(times) * 1e3 for times in zip(*runs, strict=True))
    print(
        f"Start-up: Sampan {sampan:.0f} ms, Paddle {paddle:.0f} ms, {paddle / sampan:.1f}x; NumPy alone {numpy:.0f} ms"
    )


if __name__ == "__main__":
    main()
