"""Whole programs, run as their users run them."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
EXAMPLES = HERE.parents[1] / "examples"
LAUNCHERS = {"paddle": [], "sampan": ["-m", "sampan", "run"]}


def run(framework, script, *arguments):
    command = [sys.executable, *LAUNCHERS[framework], script, *arguments]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    return result.stdout


def train(framework, *arguments):
    heading, *records = map(json.loads, run(framework, HERE / "train_classifier.py", *arguments).splitlines())
    assert heading == {"framework": framework}
    return records


def near(records):
    return [pytest.approx(record, rel=1e-4) for record in records]


def test_training_follows_paddle_and_resumes_from_either_checkpoint(tmp_path):
    theirs, ours = (train(framework, tmp_path / framework) for framework in LAUNCHERS)
    assert ours == near(theirs)
    assert ours[-2]["loss"] < ours[0]["loss"] / 2

    rest = [record for record in ours if record["epoch"] > 0]
    assert train("sampan", tmp_path, "--resume", tmp_path / "sampan" / "epoch_0") == rest
    assert train("sampan", tmp_path, "--resume", tmp_path / "paddle" / "epoch_0") == near(rest)


@pytest.mark.parametrize(
    ("script", "arguments"),
    [("image_classifier.py", ["--epochs=2"]), ("transformer.py", ["--steps=200", "--length=4"])],
)
def test_the_examples_learn(script, arguments):
    assert float(re.search(r"Test accuracy: ([\d.]+)%", run("sampan", EXAMPLES / script, *arguments))[1]) > 90
