"""Compares data-parallel training of `resnet18_train` in single-threaded ranks with one such process.

In each short round, every rank trains alone while the others sleep, then all do without averaging, and then all with
it. So noise hits all alike, and the median over the rounds counts. From the step of one process and the size of its
gradients it then estimates the speed on several machines.
"""

import argparse
import json
import os
import signal
import statistics
import subprocess
import sys
import timeit
from collections.abc import Callable
from typing import Any

from contest import CORES, SAMPAN
from report import table
from workloads import Workload

SIZES = Workload("resnet18_train").sizes
MODES = {"eager": "eager", "graph": "`to_static`"}
STEPS = 3  # In a turn.
# Bytes a second, and seconds a message.
NETWORKS = {"10 Gbit/s, 50 µs": (10e9 / 8, 50e-6), "100 Gbit/s, 5 µs": (100e9 / 8, 5e-6)}
MACHINES = (8, 64)


def _work(mode: str, rounds: int) -> None:
    """Be one rank. The first prints the seconds a step of each round: alone, side by side, and with averaging."""
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
    import paddle
    from on_paddle import _floats, _ints, _prepared, _training

    from sampan.distributed._objects import gathered
    from sampan.distributed._reducer import divide

    x, y = _floats(SIZES["batch"], 3, SIZES["size"], SIZES["size"]), _ints(10, SIZES["batch"])
    plain, wrapped = (_prepared(paddle.vision.models.resnet18(num_classes=10), mode) for _ in range(2))
    pids = gathered(os.getpid())

    def training(model: paddle.nn.Layer) -> Callable[[], float]:
        optimizer = paddle.optimizer.Momentum(1e-3, 0.9, model.parameters())
        step = _training(lambda: paddle.nn.functional.cross_entropy(model(x), y), optimizer)
        return lambda: statistics.median(timeit.repeat(step, "gc.enable()", repeat=STEPS, number=1))

    def in_turn(turn: Callable[[], float]) -> float:
        """A rank that waits in MPI does not sleep, so these wait for a signal."""
        for pid in pids:
            if pid != os.getpid():
                signal.sigwait([signal.SIGUSR1])
            else:
                seconds = turn()
                for other in set(pids) - {pid}:
                    os.kill(other, signal.SIGUSR1)
            paddle.distributed.barrier()
        return statistics.mean(gathered(seconds))

    apart, together = training(plain), training(paddle.DataParallel(wrapped))
    times = [(in_turn(apart), max(gathered(apart())), max(gathered(together()))) for _ in range(1 + rounds)]
    if paddle.distributed.get_rank() == 0:
        buckets = divide(plain.parameters(), 25 * 2**20, 2**20)
        size = sum(int(each.size) * each.itemsize for bucket in buckets for each in bucket)
        print(json.dumps({"times": times[1:], "bytes": size, "buckets": len(buckets)}))


def _job(mode: str, ranks: int, rounds: int) -> dict[str, Any]:
    launch = [*SAMPAN, "-m", "paddle.distributed.launch", f"--nproc_per_node={ranks}"]
    command = [*launch, __file__, "--work", mode, str(rounds)]
    job = json.loads(subprocess.check_output(command, env=os.environ | {"OMP_NUM_THREADS": "1"}))
    return job | {"seconds": statistics.median(alone for alone, _, _ in job["times"])}


def _row(mode: str, job: dict[str, Any], ranks: int) -> list[str]:
    together = statistics.median(together for _, _, together in job["times"])
    speeds = SIZES["batch"] / job["seconds"], ranks * SIZES["batch"] / together
    low, gain, high = statistics.quantiles(ranks * alone / together for alone, _, together in job["times"])
    ceiling = statistics.median(ranks * alone / apart for alone, apart, _ in job["times"])
    gains = f"{gain:.2f}x", f"{low:.2f} to {high:.2f}", f"{ceiling:.2f}x"
    return [MODES[mode], *(f"{speed:.1f}" for speed in speeds), *gains]


def _estimate(job: dict[str, Any], machines: int, bandwidth: float, latency: float) -> str:
    """Each bucket is halved among the ranks and gathered again, and none of that overlaps with computing."""
    sending = 2 * (machines - 1) / machines * job["bytes"] / bandwidth
    waiting = 2 * (machines - 1).bit_length() * job["buckets"] * latency
    return f"{machines * job['seconds'] / (job['seconds'] + sending + waiting):.1f}x"


def main() -> None:
    """Print a Markdown table of the measurements, and one of the estimates."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modes", nargs="*", default=list(MODES), metavar="|".join(MODES))
    parser.add_argument("--ranks", type=int, default=max(CORES, 2))
    parser.add_argument("--rounds", type=int, default=15)
    args = parser.parse_args()
    if min(args.ranks, args.rounds) < 2 or not set(args.modes) <= MODES.keys():
        parser.error(f"it takes at least 2 ranks and 2 rounds, and the modes are {', '.join(MODES)}")

    jobs = {mode: _job(mode, args.ranks, args.rounds) for mode in args.modes}
    heading = ["Mode", "One process", f"{args.ranks} ranks", "Gain", "Its quartiles", "Gain with no averaging"]
    print("Samples a second:\n")
    print(table(heading, [_row(mode, job, args.ranks) for mode, job in jobs.items()]))

    base = jobs[args.modes[0]]
    print(f"\nEstimates, from {base['seconds'] * 1e3:.0f} ms a step", end=" ")
    print(f"and {base['bytes'] / 1e6:.1f} MB of gradients in {base['buckets']} buckets:\n")
    estimates = [[name, *(_estimate(base, count, *link) for count in MACHINES)] for name, link in NETWORKS.items()]
    print(table(["Network", *(f"{count} machines" for count in MACHINES)], estimates))


if __name__ == "__main__":
    _work(sys.argv[2], int(sys.argv[3])) if sys.argv[1:2] == ["--work"] else main()
