import pytest

import sampan
from sampan import static


@pytest.fixture
def exe():
    """An executor, in static mode, with new default programs, names and scope."""
    sampan.enable_static()
    try:
        with (
            sampan.utils.unique_name.guard(),
            static.scope_guard(static.Scope()),
            static.program_guard(static.Program(), static.Program()),
        ):
            yield static.Executor()
    finally:
        sampan.disable_static()
