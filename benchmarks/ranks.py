"""Compares data-parallel training of `resnet18_train` in single-threaded ranks with one such process.

Jobs take turns, so that noise hits all alike, and the best round's median counts. From the step of one process and the
size of its gradients it then estimates the speed on several machines.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import timeit

from contest import CORES, SAMPAN
from report import table
from workloads import Workload

SIZES = Workload("resnet18_train").sizes
MODES = {"eager": "eager", "graph": "`to_static`"}
# Bytes a second, and seconds a message.
NETWORKS = {"10 Gbit/s, 50 µs": (10e9 / 8, 50e-6), "100 Gbit/s, 5 µs": (100e9 / 8, 5e-6)}
MACHINES = (8, 64)
WARM_UP = 3


def _work(mode: str, averages: bool, steps: int) -> None:
    """Time the steps of one rank. Without `averages` the ranks share only the machine."""
    import paddle
    from on_paddle import _floats, _ints, _prepared, _training

    from sampan.distributed._objects import gathered
    from sampan.distributed._reducer import divide

    model = _prepared(paddle.vision.models.resnet18(num_classes=10), mode)
    x, y = _floats(SIZES["batch"], 3, SIZES["size"], SIZES["size"]), _ints(10, SIZES["batch"])
    trained = paddle.DataParallel(model) if averages else model
    optimizer = paddle.optimizer.Momentum(1e-3, 0.9, model.parameters())
    step = _training(lambda: paddle.nn.functional.cross_entropy(trained(x), y), optimizer)
    paddle.distributed.barrier()
    own = statistics.median(timeit.repeat(step, "gc.enable()", repeat=WARM_UP + steps, number=1)[WARM_UP:])
    seconds, buckets = max(gathered(own)), divide(model.parameters(), 25 * 2**20, 2**20)
    if paddle.distributed.get_rank() == 0:
        size = sum(x.size * x.itemsize for bucket in buckets for x in bucket)
        print(json.dumps({"seconds": seconds, "bytes": int(size), "buckets": len(buckets)}))


def _job(mode: str, ranks: int, averages: bool, steps: int) -> dict[str, float]:
    launch = [*SAMPAN, "-m", "paddle.distributed.launch", f"--nproc_per_node={ranks}"]
    command = [*launch, __file__, "--work", json.dumps([mode, averages, steps])]
    return json.loads(subprocess.check_output(command, env=os.environ | {"OMP_NUM_THREADS": "1"}))


def _estimate(one: dict[str, float], machines: int, bandwidth: float, latency: float) -> str:
    """Each bucket is halved among the ranks and gathered again, and none of that overlaps with computing."""
    sending = 2 * (machines - 1) / machines * one["bytes"] / bandwidth
    waiting = 2 * (machines - 1).bit_length() * one["buckets"] * latency
    return f"{machines * one['seconds'] / (one['seconds'] + sending + waiting):.1f}x"


def main() -> None:
    """Print a Markdown table of the measurements, and one of the estimates."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modes", nargs="*", default=list(MODES), metavar="|".join(MODES))
    parser.add_argument("--ranks", type=int, default=CORES)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--steps", type=int, default=12, help="in a round")
    args = parser.parse_args()
    if args.ranks < 2 or min(args.rounds, args.steps) < 1 or not set(args.modes) <= MODES.keys():
        parser.error(f"it takes at least 2 ranks, a round and a step, and the modes are {', '.join(MODES)}")

    rows, baselines = [], []
    for mode in args.modes:
        kinds = [(1, False), (args.ranks, True), (args.ranks, False)]
        rounds = [[_job(mode, *kind, args.steps) for kind in kinds] for _ in range(args.rounds)]
        one, together, apart = ([each["seconds"] for each in jobs] for jobs in zip(*rounds, strict=True))
        speeds = SIZES["batch"] / min(one), args.ranks * SIZES["batch"] / min(together)
        gain, ceiling = (f"{args.ranks * min(one) / min(each):.2f}x" for each in (together, apart))
        gains = sorted(args.ranks * a / b for a, b in zip(one, together, strict=True))
        spread = f"{gains[0]:.2f}, {statistics.median(gains):.2f}, {gains[-1]:.2f}"
        rows.append([MODES[mode], *(f"{speed:.1f}" for speed in speeds), gain, spread, ceiling])
        baselines.append(rounds[0][0] | {"seconds": min(one)})
    print("Samples a second:\n")
    heading = [
        "Mode",
        "One process",
        f"{args.ranks} ranks",
        "Gain",
        "By round: least, median, most",
        "With no averaging",
    ]
    print(table(heading, rows))

    base = baselines[0]
    print(f"\nEstimates, from {base['seconds'] * 1e3:.0f} ms a step", end=" ")
    print(f"and {base['bytes'] / 1e6:.1f} MB of gradients in {base['buckets']} buckets:\n")
    estimates = [[name, *(_estimate(base, count, *link) for count in MACHINES)] for name, link in NETWORKS.items()]
    print(table(["Network", *(f"{count} machines" for count in MACHINES)], estimates))


if __name__ == "__main__":
    _work(*json.loads(sys.argv[2])) if sys.argv[1:2] == ["--work"] else main()
