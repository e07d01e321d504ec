import json
import re
import subprocess
import sys

import pytest

START = "import os, sys, paddle\nx = paddle.ones([2])\nx.tanh(), x.tanh()\n"


@pytest.fixture
def run(tmp_path):
    def run(program, *arguments):
        (tmp_path / "a.py").write_text(START + program)
        command = [sys.executable, "-m", "sampan", "run", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)

    return run


@pytest.mark.parametrize(
    ("program", "status", "output"),
    [
        ("print(sys.argv[1:])", 0, "['--trace', 'mine']\n"),
        ("sys.exit(7)", 7, ""),
        ("1 / 0", 1, ""),
        ("if os.fork(): os.wait()\nelse: print(paddle.profiler.utils.in_profiler_mode())", 0, "False\n"),
    ],
)
def test_the_table_is_printed_once_at_exit(run, program, status, output):
    process = run(program, "--profile", "a.py", "--trace", "mine")
    assert (process.returncode, process.stdout) == (status, output)
    assert re.findall(r"^tanh +(\d+)", process.stderr, re.M) == ["2"]
    assert "(outside kernels)" in process.stderr and "_cli.py" not in process.stderr


def test_the_trace_goes_where_it_was_asked_for(run, tmp_path):
    program = "os.chdir('..')\nwith paddle.profiler.RecordEvent('mine'): x.exp()"
    run(program, "--profile", "--trace", "a b.json", "-m", "a")
    names = [event["name"] for event in json.loads((tmp_path / "a b.json").read_text())["traceEvents"]]
    assert [names.count(name) for name in ("tanh", "exp", "mine")] == [2, 1, 1]


def test_a_long_run_keeps_totals_and_only_its_first_events(run, tmp_path):
    program = """
import time
(recording,) = paddle.profiler._recording.opened
recording.limit = len(recording.events) + 10
for _ in range(1000): x.exp()
while "exp" not in (key[1] for key in list(recording.times)): time.sleep(0.01)
"""
    process = run(program, "--trace", "trace.json", "a.py")
    assert re.search(r"^exp +1000 ", process.stderr, re.M) and re.search(r"first 1\d of 1,00\d ev", process.stderr)
    assert len(json.loads((tmp_path / "trace.json").read_text())["traceEvents"]) < 20


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("--profile", 2, "usage"),
        ("--profile --trace a.py", 2, "usage"),
        ("--trace --profile a.py", 2, "usage"),
        ("--trace . a.py", 2, "the name of a file"),
        ("--trace a.py a.py", 2, "ends in .json"),
        ("--trace a.py/trace.json a.py", 0, "can't write the trace"),
    ],
)
def test_misuse(run, arguments, status, message):
    process = run("", *arguments.split())
    assert process.returncode == status and message in process.stderr and "Traceback" not in process.stderr
