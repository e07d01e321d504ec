import importlib.util
import textwrap

import pytest

from sampan._graph.trace import Trace, tracing


@pytest.fixture
def load(tmp_path):
    """Imports a module with the given text or bytes."""

    def load(source, name="module"):
        path = tmp_path / f"{name}.py"
        path.write_bytes(source if isinstance(source, bytes) else textwrap.dedent(source).encode())
        spec = importlib.util.spec_from_file_location(name, path)
        module = importlib.util.module_from_spec(spec)
        exec(spec.loader.source_to_code(path.read_bytes(), str(path)), vars(module))
        return module

    return load


@pytest.fixture(params=["eager", "traced"])
def either_mode(request):
    """Under a trace, the functions that converted code calls are converted too."""
    with tracing(Trace("full") if request.param == "traced" else None):
        yield
