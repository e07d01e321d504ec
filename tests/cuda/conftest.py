"""These tests need a build with CUDA, and a GPU or the simulator. `make cuda` and `make test-cuda` run them."""

import pytest

import sampan


@pytest.fixture(autouse=True)
def on_first_gpu():
    """Without a GPU this fails each test, and says why."""
    sampan.set_device("gpu:0")
    sampan.seed(0)
    yield
    sampan.set_device("gpu:0")


@pytest.fixture
def second_gpu():
    if sampan.device.cuda.device_count() < 2:
        pytest.skip("there is only one GPU")
    return sampan.CUDAPlace(1)
