"""Times Sampan beside Paddle and PyTorch, and prints Markdown tables.

Sampan's eager mode is set against the fastest eager peer, and its to_static against the fastest peer of any kind.
Its time counts only if its first step gives Paddle's value, and two more steps change that value as on Paddle.
"""

import argparse
import math
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import report
from contest import ENVIRONMENT, HERE, Contender, measure, sampans
from workloads import ALL, Workload

PEERS = ["paddle-to-static", "paddle-inference", "torch-compile"]


def _fma_peak() -> float:
    with tempfile.TemporaryDirectory() as folder:
        compiler = shlex.split(os.environ.get("CXX", "c++"))
        flags = ["-O2", "-march=native", "-ffp-contract=fast", "-fopenmp"]
        subprocess.run([*compiler, *flags, HERE / "fma_peak.cpp", "-o", f"{folder}/peak"], check=True)
        return float(subprocess.check_output([f"{folder}/peak"], env=ENVIRONMENT))


def _peers(workload: Workload, torch: str | None, skipped: list[str]) -> list[Contender]:
    peers = [Contender("Paddle", [sys.executable], "on_paddle", "eager")]
    if "paddle-to-static" not in skipped:
        peers.append(Contender("Paddle `to_static`", [sys.executable], "on_paddle", "graph"))
    if "paddle-inference" not in skipped and workload.name.endswith("_infer"):
        peers.append(Contender("Paddle Inference", [sys.executable], "on_paddle", "onednn"))
    if torch:
        peers.append(Contender("PyTorch", [torch], "on_torch", "eager"))
    if torch and "torch-compile" not in skipped and workload.name != "pinn":  # it has no double backward
        peers.append(Contender("`torch.compile`", [torch], "on_torch", "graph"))
    return peers


def _verify(own: Contender, paddle: Contender) -> None:
    same_value = math.isclose(own.value, paddle.value, rel_tol=2e-3)
    same_change = math.isclose(own.change, paddle.change, rel_tol=0.1, abs_tol=1e-5 * abs(paddle.value))
    if not (own.error or (same_value and same_change)):
        own.error = f"gives {own.value:.6g} {own.change:+.3g}, and Paddle {paddle.value:.6g} {paddle.change:+.3g}"


def main() -> bool:
    """Measure the workloads named on the command line, and tell whether anything failed."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(ALL), metavar="NAME[:key=int,...]", help=", ".join(ALL))
    parser.add_argument("--torch-python", help="an interpreter with PyTorch; without one, Paddle is the only peer")
    parser.add_argument("--skip", action="append", default=[], choices=PEERS, help="leave a peer out")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=0.5, help="a contender's time in one round")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw the speed-ups in this SVG file")
    args = parser.parse_args()

    workloads = [Workload(text) for text in args.workloads]
    peak, results = _fma_peak(), []
    for workload in workloads:
        own, peers = sampans(), _peers(workload, args.torch_python, args.skip)
        if not workload.has_graph:
            own, peers = ([each for each in side if each.mode == "eager"] for side in (own, peers))
        measure(workload, own + peers, args.rounds, args.seconds)
        for each in own:
            _verify(each, peers[0])
        results.append(report.Result(workload, own, peers))
        for each in own + peers:
            print(f"{workload.text}, {each.label}: {each.error or f'{each.ms:.3f} ms'}", file=sys.stderr)

    # A busy moment can only lower the peak, and so flatter the shares of it.
    print(report.markdown(results, max(peak, _fma_peak())), flush=True)
    if args.chart:
        args.chart.write_text(report.chart(results), encoding="utf-8")
    return any(each.error for result in results for each in result.contenders.values())


if __name__ == "__main__":
    sys.exit(main())
