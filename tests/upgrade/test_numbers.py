"""Each case under cases/ is upgraded and run, and must give what it gave on Paddle 1.8.5."""

import dataclasses
import functools
import itertools
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from sampan._upgrade import upgrade_source
from sampan._upgrade.catalog import catalog
from upgrade.snippets import CASES, IMPORTS, read_cases, read_values

FILES = sorted(CASES.glob("*.txt"))
RUNNERS = {"paddle": [sys.executable], "sampan": [sys.executable, "-m", "sampan", "run"]}
STYLES = {"in_place": True, "helpers": False}


@functools.cache
def modules(path, style):
    """Upgrade a file's cases: each program apart, and the functions together. List each with {case key: function}."""
    cases = list(read_cases(path))
    functions = [case for case in cases if case.mode != "program"]
    names = {body: f"case_{n}" for n, body in enumerate(dict.fromkeys(case.body for case in functions))}
    sources = dict.fromkeys(case.source(names[case.body]) for case in functions)
    groups = [("\n\n".join(sources), functions), *((case.body, [case]) for case in cases if case.mode == "program")]
    return [
        (upgrade_source(IMPORTS + source, inline=STYLES[style]), [(names.get(case.body), case) for case in members])
        for source, members in groups
        if members
    ]


def write_modules(path, style, root):
    recorded = read_values(path)
    for n, (done, members) in enumerate(modules(path, style)):
        (folder := root / f"{path.stem}-{style}-{n}").mkdir()
        jobs = [[name, dataclasses.astuple(case), "gradients" in recorded.get(case.key, ())] for name, case in members]
        (folder / "upgraded.py").write_text(done.code, "utf-8")
        (folder / "paddle_legacy.py").write_text(done.helpers, "utf-8")
        (folder / "cases.json").write_text(json.dumps(jobs), "utf-8")
        yield folder


def are_close(ours, theirs):
    return len(ours) == len(theirs) and np.allclose(ours, theirs, rtol=1e-4, atol=2e-5, equal_nan=True)


def knows_lengths(ours, theirs):
    """Layers size their parameters by the lengths that a graph knows, so none of those may be lost."""
    lengths = list(zip(ours.get("declared", ()), theirs.get("declared", ()), theirs["shape"], strict=False))
    return all(new == true for new, old, true in lengths[1:] if old == true)


def differences(ours, theirs):
    if isinstance(ours, str):
        yield ours
        return
    if len(ours["results"]) != len(theirs["results"]):
        yield f"{len(ours['results'])} results, not {len(theirs['results'])}"
    for n, (new, old) in enumerate(zip(ours["results"], theirs["results"], strict=False)):
        same_shape = new["shape"] == old["shape"] or (new["shape"], old["shape"]) == ([], [1])
        same_type = same_shape and new["dtype"] == old["dtype"] and knows_lengths(new, old)
        if not (same_type and are_close(new["numbers"], old["numbers"])):
            yield f"result {n} is {new}, not {old}"
    for n, (new, old) in enumerate(zip(ours.get("gradients", ()), theirs.get("gradients", ()), strict=True)):
        if not are_close(new, old):
            yield f"gradient {n} is {new}, not {old}"


@pytest.fixture(scope="module")
def outcomes(request, tmp_path_factory):
    """Gives {case key: outcome} for a runner, a file and a style. A runner starts once, for all that is selected."""
    selected = [item.callspec.params for item in request.session.items if "outcomes" in item.fixturenames]

    @functools.cache
    def replay(runner):
        root = tmp_path_factory.mktemp(runner)
        wanted = [(each["path"], each["style"]) for each in selected if each["runner"] == runner]
        folders = {key: list(write_modules(*key, root)) for key in wanted}
        script = Path(__file__).with_name("replay.py")
        subprocess.run([*RUNNERS[runner], script, *itertools.chain(*folders.values())], check=True, capture_output=True)
        return folders

    def read(runner, path, style):
        files = [file for folder in replay(runner)[path, style] for file in folder.glob("outcomes.jsonl")]
        return dict(json.loads(line) for file in files for line in file.read_text("utf-8").splitlines())

    return read


# Helpers call the same ops as their expressions in place do, so the slower Paddle runs only one of the two styles.
@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
@pytest.mark.parametrize(("runner", "style"), [("paddle", "in_place"), ("sampan", "in_place"), ("sampan", "helpers")])
def test_upgraded_cases_keep_their_numbers(outcomes, runner, path, style):
    found = outcomes(runner, path, style)
    faults = [
        f"{key}\n    {fault}"
        for key, recorded in read_values(path).items()
        for fault in differences(found.get(key, "the process ended before this case did"), recorded)
    ]
    if faults:
        pytest.fail("\n".join(faults), pytrace=False)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_every_case_is_recorded(path):
    assert [case.key for case in read_cases(path)] == list(read_values(path))


def test_every_translation_has_a_case():
    used = {name for path in FILES for done, _ in modules(path, "in_place") for name in done.rules}
    # The names of 2.0-beta are whole, and 1.8.5 cannot run them.
    translated = {name for name in [*catalog().rules, *catalog().renames] if not name.startswith("paddle.")}
    assert sorted(translated - used) == []
