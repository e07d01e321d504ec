"""The ops of model files: what Paddle 2.6 and 3.3 save gives their results on the predictor and as a layer."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import sampan
from formats.op_cases import INPUTS, cases_for
from sampan import inference

HERE = Path(__file__).parent
# `make test` installs Paddle 2, which has no wheel for later Pythons.
PYTHONS = {2: HERE.parents[1] / ".venv/paddle2/bin/python", 3: sys.executable}
VERSIONS = [2, 3] if sys.version_info < (3, 13) else [3]
CASES = [(version, number, case) for version in VERSIONS for number, case in enumerate(cases_for(version == 2))]


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    folders = {version: tmp_path_factory.mktemp(f"paddle{version}") for version in VERSIONS}
    for version, folder in folders.items():
        command = [PYTHONS[version], HERE / "op_exporter.py", folder]
        subprocess.run(command, check=True, timeout=300, env={**os.environ, "OMP_NUM_THREADS": "1"})
    return folders


def assert_alike(tensors, expected):
    for position, (x, wanted) in enumerate(zip(sampan.utils.flatten(tensors), expected, strict=True)):
        np.testing.assert_allclose(x.numpy(), wanted, 2e-5, 2e-5, err_msg=f"output {position}", strict=True)


@pytest.mark.parametrize(("version", "number", "case"), CASES, ids=[f"{each[0]}-{each[1]}" for each in CASES])
def test_case(version, number, case, folders):
    prefix = folders[version] / str(number)
    assert prefix.with_suffix(".npz").exists(), prefix.with_suffix(".error").read_text()
    expected = list(np.load(prefix.with_suffix(".npz")).values())
    predictor = inference.create_predictor(inference.Config(str(prefix)))
    inputs = [sampan.to_tensor(INPUTS[name]) for name in predictor.get_input_names()]
    for run in (predictor.run, predictor.run, lambda inputs: sampan.jit.load(prefix)(*inputs)):
        assert_alike(run(inputs), expected)
