"""Records what the cases give on Paddle 1.8.5: `python record.py [cases/NAME.txt ...]`.

It needs Python 3.7, with `pip install paddlepaddle==1.8.5 'protobuf<3.21'`.
"""

import json
import os
import signal
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

# Or each case would spend a third of a second on locking 500 MB.
os.environ.update(FLAGS_use_pinned_memory="0", FLAGS_initial_cpu_memory_in_mb="20")

from paddle import fluid
from snippets import CASES, IMPORTS, VALUES, Framework, leaves, outcome, read_cases, summary

PATIENCE_SECONDS = 15
FLUID = Framework(fluid, fluid.layers, fluid.CPUPlace(), fluid.dygraph.to_variable, fluid.layers.reduce_sum)


def run(case, differentiate):
    names = {"__name__": "__main__"}
    Path("case.py").write_text(IMPORTS + case.source(), "utf-8")  # `declarative` reads it.
    exec(compile(IMPORTS + case.source(), "case.py", "exec"), names)
    if case.mode == "program":
        return outcome([summary(leaf) for leaf in leaves(names["result"])])
    if case.mode == "static":
        return FLUID.run_static(names["case"], case, differentiate)
    with fluid.dygraph.guard():
        return FLUID.run_dynamic(names["case"], case, differentiate)


def run_or_explain(case, differentiate):
    signal.alarm(PATIENCE_SECONDS)  # Iterating over a variable never ends, and fills the memory.
    try:
        return run(case, differentiate)
    except Exception as error:
        return repr(error) if "Summary:" not in str(error) else str(error).split("Summary:")[-1].strip("-\n ")


def run_apart(case, differentiate):
    with ProcessPoolExecutor(1) as fresh:  # Paddle 1.x keeps much global state
        try:
            return fresh.submit(run_or_explain, case, differentiate).result()
        except BrokenProcessPool:
            return "Paddle crashed or hung"


def record(path):
    """Write a file's values, and return whether all its cases ran."""
    cases, rows = list(read_cases(path)), []
    for case in cases:
        differentiate = case.mode != "program" and bool(case.trained)
        values = run_apart(case, differentiate)
        if isinstance(values, str) and differentiate:
            values = run_apart(case, False)
            print(f"{path.name}: no gradients for {case.key}", flush=True)
        if isinstance(values, str):
            print(f"{path.name}: FAILED {case.key}\n    {values[:300]}", flush=True)
        else:
            rows.append(f"{json.dumps(case.key)}:{json.dumps(values, separators=(',', ':'))}")
    (VALUES / f"{path.stem}.json").write_text("{\n" + ",\n".join(rows) + "\n}\n", "utf-8")
    return len(rows) == len(cases)


if __name__ == "__main__":
    paths = [Path(name).resolve() for name in sys.argv[1:]] or sorted(CASES.glob("*.txt"))
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        recorded = [record(path) for path in paths]
    sys.exit(not all(recorded))
