import hypothesis
import pytest

from oracle import Oracle
from sampan import _C

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session")
def oracle():
    """The real Paddle."""
    paddle = Oracle()
    yield paddle
    paddle.close()


@pytest.fixture(params=_C.simd_targets())
def simd_target(request):
    """Runs a test once on each SIMD target that this machine has."""
    default = _C.simd_target()
    _C.set_simd_target(request.param)
    yield request.param
    _C.set_simd_target(default)
