import functools
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler
from types import SimpleNamespace

import hypothesis
import pytest

import sampan
from oracle import Oracle
from sampan import _C

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")

if sampan.is_compiled_with_cuda():
    sampan.set_flags({"FLAGS_cudnn_allow_tf32": False, "FLAGS_cudnn_deterministic": True})
else:
    collect_ignore = ["cuda"]


@pytest.fixture(scope="session")
def oracle():
    """The real Paddle."""
    paddle = Oracle()
    yield paddle
    paddle.close()


@pytest.fixture(params=[_C.simd_target()] if sampan.is_compiled_with_cuda() else _C.simd_targets())
def simd_target(request):
    """Runs a test once on each SIMD target that this machine has."""
    default = _C.simd_target()
    _C.set_simd_target(request.param)
    yield request.param
    _C.set_simd_target(default)


@pytest.fixture
def web(tmp_path, monkeypatch):
    """A loopback server, which offers the files in its `folder` under its `url`."""
    monkeypatch.setenv("no_proxy", "*")
    (folder := tmp_path / "served").mkdir()
    with HTTPServer(("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield SimpleNamespace(folder=folder, url=f"http://127.0.0.1:{server.server_port}/")
        server.shutdown()
