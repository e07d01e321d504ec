"""Times Sampan beside Paddle and PyTorch, and prints a Markdown table.

Each framework gets its own process and every core. They take turns in short rounds, so that noise hits all alike,
and the best round's median counts. Sampan's time counts only if its third step gives Paddle's value.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import time
from pathlib import Path

WORKLOADS = ["small_ops", "matmul", "ptb_tiny", "ptb", "mlp", "transformer", "resnet18_train", "mobilenet_train",
             "resnet50_infer"]  # fmt: skip
WORKER = str(Path(__file__).with_name("worker.py"))
ROUNDS, SECONDS = 5, 0.5


class Contender:
    """One framework, holding one workload."""

    def __init__(self, command: list[str]) -> None:
        threads = str(len(os.sched_getaffinity(0)))
        environment = os.environ | {"OMP_NUM_THREADS": threads, "MKL_NUM_THREADS": threads}
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment
        )
        self.value = self._answer()["value"]
        self.ms = self.mb = math.inf

    def _answer(self) -> dict[str, float]:
        for line in self.process.stdout:
            if line.startswith("@"):
                return json.loads(line[1:])
        sys.exit(f"{' '.join(self.process.args)} failed")

    def time_round(self) -> None:
        """Time one round, after the threads of the previous contender have stopped spinning."""
        time.sleep(0.25)
        print(SECONDS, file=self.process.stdin, flush=True)
        timed = self._answer()
        self.ms, self.mb = min(self.ms, timed["ms"]), timed["mb"]


def main() -> None:
    """Measure the workloads named on the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=WORKLOADS, metavar="NAME[:key=int,...]")
    parser.add_argument("--torch-python", help="an interpreter with PyTorch; without one, Paddle is the only peer")
    args = parser.parse_args()
    commands = {
        "Sampan": [sys.executable, "-m", "sampan", "run", WORKER, "on_paddle"],
        "Paddle": [sys.executable, "-W", "ignore", WORKER, "on_paddle"],
    }
    if args.torch_python:
        commands["PyTorch"] = [args.torch_python, WORKER, "on_torch"]

    print("| Workload |", " | ".join(commands), "| Over the faster peer |")
    print("|---" * (len(commands) + 2) + "|")
    for workload in args.workloads:
        sampan, *peers = contenders = [Contender([*command, workload]) for command in commands.values()]
        for contender in contenders * ROUNDS:
            contender.time_round()
        for contender in contenders:
            contender.process.communicate()
        if not math.isclose(sampan.value, peers[0].value, rel_tol=1e-3):
            sys.exit(f"{workload}: Sampan gives {sampan.value}, and Paddle {peers[0].value}")
        cells = [f"{float(f'{contender.ms:.3g}'):g} ms, {contender.mb:.0f} MB" for contender in contenders]
        print(
            f"| `{workload}` |", " | ".join(cells), f"| {min(peer.ms for peer in peers) / sampan.ms:.2f}x |", flush=True
        )


if __name__ == "__main__":
    main()
