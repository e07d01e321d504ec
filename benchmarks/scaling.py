"""Shows how Sampan's time and memory grow with the batch and the sequence length, and over steps of varying shapes."""

import argparse
import subprocess
import sys
from collections.abc import Iterator

from contest import ENVIRONMENT, HERE, SAMPAN, measure, sampans
from report import rounded, table
from workloads import Workload

CASES = """mlp:batch=128 ptb:batch=20 ptb:steps=20 bilstm:batch=32 bilstm:steps=50 transformer:batch=8
    transformer:batch=2,tokens=128 pinn:points=1024 resnet18_train:batch=8 mobilenet_train:batch=4
    resnet50_infer:batch=1 mobilenet_infer:batch=1"""
VARYING = {"eager": "eager", "graph": "`to_static`", "spec": "`to_static` with an `InputSpec`"}


def _growth(workload: Workload, rounds: int) -> Iterator[list[str]]:
    small, large = sampans(), sampans()
    measure(workload, small, rounds, 0.5)
    measure(Workload(workload.text + "0"), large, rounds, 0.5)
    for one, ten in zip(small, large, strict=True):
        if error := one.error or ten.error:
            sys.exit(f"{workload.text}, {one.label}: {error}")
        times = rounded(one.ms), rounded(ten.ms), f"{ten.ms / one.ms:.1f}x"
        yield [f"`{workload.text}`", one.label, *times, f"{one.mb:.0f}", f"{ten.mb:.0f}", f"{ten.mb / one.mb:.1f}x"]


def _varying(mode: str, steps: int) -> list[str]:
    sizes = subprocess.check_output([*SAMPAN, HERE / "varying.py", mode, str(steps)], env=ENVIRONMENT)
    return [VARYING[mode], *(f"{float(size):.0f}" for size in sizes.split())]


def main() -> None:
    """Print a Markdown table for each."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES.split(), metavar="NAME:key=int,...", help="the last grows")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--steps", type=int, default=1000, help="of varying shapes")
    args = parser.parse_args()
    if not all(case[-1].isdecimal() and "=" in case for case in args.cases):
        parser.error("a case ends with the size to multiply, as in mlp:batch=128")

    workloads = [Workload(case) for case in args.cases]
    heading = ["Workload", "Mode", "ms", "ms at 10x", "Growth", "MB", "MB at 10x", "Growth"]
    print("The time of a step and the peak memory of the process, when the last size named is ten times as large:\n")
    print(table(heading, [row for each in workloads for row in _growth(each, args.rounds)]), flush=True)
    print("\nResident MB while training on 1 to 32 sequences of 1 to 128 tokens, after each number of steps:\n")
    marks = (f"{args.steps // 10 * tenth:,}" for tenth in range(1, 11))
    print(table(["Mode", *marks], [_varying(mode, args.steps) for mode in VARYING]))


if __name__ == "__main__":
    main()
