import runpy
import shutil
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def saved(oracle, tmp_path_factory):
    """A folder of models that the real Paddle wrote, each as NAME/model. `old` is in Paddle 2's format."""
    folder, samples = tmp_path_factory.mktemp("saved"), str(Path(__file__).with_name("samples.py"))
    oracle.run(lambda paddle: runpy.run_path(samples)["write_models"](paddle, folder))
    return folder


@pytest.fixture
def copy_of(saved, tmp_path):
    """Gives the folder of a model's copy, to change at will."""
    return lambda name, to="copy": shutil.copytree(saved / name, tmp_path / to)
