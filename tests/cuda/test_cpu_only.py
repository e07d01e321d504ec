"""Primitives that have no GPU kernel."""

import re
from pathlib import Path

from cuda.gpu import run
from ops.harness import DECLARED


def test_each_warns_once_from_the_users_line():
    program = """
        import warnings
        warnings.simplefilter("always")
        warnings.showwarning = lambda message, kind, file, *rest: print(f"{file}: {message}")
        x = paddle.eye(2) * 3
        for _ in range(2):
            print(paddle.linalg.det(x).place, float(paddle.linalg.det(x)))
    """
    warning = "<string>: det has no GPU kernel, so it runs on the CPU, and its tensors are copied"
    assert run(program).splitlines() == [warning, "Place(gpu:0) 9.0", "Place(gpu:0) 9.0"]


def test_the_manual_lists_them():
    manual = (Path(__file__).parents[2] / "docs/cuda.md").read_text(encoding="utf-8")
    table = "".join(re.findall(r"^\|.*", manual.partition("## What runs on the CPU")[2].partition("\n## ")[0], re.M))
    assert set(re.findall(r"`(\w+)`", table)) == {name for name, op in DECLARED.items() if "cpu_only" in op.traits}
