"""Runs upgraded cases on whatever `import paddle` gives: `python replay.py FOLDER ...`.

A folder has `upgraded.py`, its helpers, and `cases.json`, which lists that code's cases. It gets `outcomes.jsonl`.
"""

import json
import multiprocessing
import os
import sys
import traceback
import warnings
from pathlib import Path

import paddle
from snippets import Case, Framework, leaves, outcome, summary

PATIENCE_SECONDS = 120
PADDLE = Framework(paddle.static, paddle, paddle.CPUPlace(), paddle.to_tensor, paddle.sum)


def run(code, function, case, differentiate):
    names = {"__name__": "__main__"}
    paddle.disable_static()
    paddle.seed(0)
    exec(code, names)
    if case.mode == "program":
        return outcome([summary(leaf) for leaf in leaves(names["result"])])
    if case.mode == "dynamic":
        paddle.disable_static()
        return PADDLE.run_dynamic(names[function], case, differentiate)
    paddle.enable_static()
    with paddle.utils.unique_name.guard():
        return PADDLE.run_static(names[function], case, differentiate)


def replay(folder):
    os.chdir(folder)
    sys.path.insert(0, str(folder))
    code = compile(Path("upgraded.py").read_text("utf-8"), str(folder / "upgraded.py"), "exec")
    for function, fields, differentiate in json.loads(Path("cases.json").read_text("utf-8")):
        case = Case(*fields)
        try:
            found = run(code, function, case, differentiate)
        except Exception:
            found = traceback.format_exc(limit=-2)
        # So that a crash leaves what came before it.
        with open("outcomes.jsonl", "a", encoding="utf-8") as file:
            print(json.dumps([case.key, found]), file=file)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for name in sys.argv[1:]:
        # A program changes global state, so each folder has a fork of this process to itself.
        child = multiprocessing.get_context("fork").Process(target=replay, args=[Path(name)])
        child.start()
        child.join(PATIENCE_SECONDS)
        child.kill()
