import importlib.metadata
import os
import sys
import zipapp

import pytest

from sampan import _C

DESCRIBE = """
import sys
print(sys.argv, sys.path, __name__, __file__, __package__, __spec__ and __spec__.name, type(__loader__))
print(sorted(globals()), vars(sys.modules["__main__"]) is globals(), type(__builtins__))
"""
OUTLIVE = """
import atexit, pickle
class Note: pass
atexit.register(lambda: print(pickle.loads(pickle.dumps(Note())).__class__))
"""
HOOK = """
import sys, traceback
sys.excepthook = lambda kind, value, frames: print(kind, traceback.format_tb(frames))
1 / 0
"""


def outcome(process):
    return process.returncode, process.stdout, process.stderr


@pytest.mark.parametrize(
    ("arguments", "files"),
    [
        (["a.py", "-m", "--help", "--", "two words"], {"a.py": DESCRIBE}),
        (["./模型 1/a.py"], {"模型 1/a.py": DESCRIBE}),
        (["app", "x"], {"app/__main__.py": DESCRIBE}),
        (["-m", "a", "--version"], {"a.py": DESCRIBE}),
        (["-m", "app"], {"app/__init__.py": "", "app/__main__.py": DESCRIBE}),
        (["-m", "absent"], {}),
        (["-m", "a"], {"a.py": "1 / 0"}),
        (["-m", "a"], {"a.py": OUTLIVE}),
        (["a.py"], {"a.py": OUTLIVE}),
        (["a.py"], {"a.py": HOOK}),
        (["a.py"], {"a.py": "raise SystemExit(7)"}),
        (["a.py"], {"a.py": "raise SystemExit('why')"}),
        (["a.py"], {"a.py": "raise KeyboardInterrupt"}),
        (["a.py"], {"a.py": "def f():\n    raise ValueError(1) from KeyError(2)\nf()\n"}),
        (["a.py"], {"a.py": "x = = 1\n"}),
        (["a.py"], {"a.py": b"\xef\xbb\xbfprint(ascii('''\xc3\xa9\r\n'''))\r\n"}),
        (["a.py"], {"a.py": b"# coding: latin-1\nprint(ascii('\xe9'))"}),
    ],
)
def test_run_does_what_python_does(python, arguments, files):
    assert outcome(python("-m", "sampan", "run", *arguments, files=files)) == outcome(python(*arguments))


def test_run_follows_links_and_opens_archives(python, tmp_path):
    python("-V", files={"app/__main__.py": DESCRIBE})
    (tmp_path / "link.py").symlink_to("app/__main__.py")
    zipapp.create_archive(tmp_path / "app")
    for program in ("link.py", "app.pyz"):
        assert outcome(python("-m", "sampan", "run", program)) == outcome(python(program))


def test_run_keeps_a_safe_path(python):
    ours = python("-I", "-m", "sampan", "run", "a.py", files={"a.py": DESCRIBE})
    assert outcome(ours) == outcome(python("-I", "a.py"))


def test_installed_command(python):
    command = os.path.join(os.path.dirname(sys.executable), "sampan")
    assert outcome(python(command, "run", "-m", "a", files={"a.py": DESCRIBE})) == outcome(python("-m", "a"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [([], "usage"), (["walk"], "'walk'"), (["run"], "usage"), (["run", "-m"], "usage"), (["run", "no.py"], "no.py")],
)
def test_misuse(python, arguments, message):
    process = python("-m", "sampan", *arguments)
    assert process.returncode == 2 and message in process.stderr and "Traceback" not in process.stderr


def test_version_info_and_help(python):
    version = f"sampan {importlib.metadata.version('sampan')}\n"
    assert python("-m", "sampan", "--version").stdout == version
    info = python("-m", "sampan", "info", OMP_NUM_THREADS="1").stdout
    assert info.startswith(version) and f"SIMD target: {_C.simd_target()}" in info and "threads: 1\n" in info
    assert "sampan demo" in python("-m", "sampan", "--help").stdout


def test_run_imports_little(python):
    loaded = python("-m", "sampan", "run", "a.py", files={"a.py": "import paddle, sys; print(*sys.modules)"}).stdout
    assert "sampan._C" in loaded.split()
    assert not {"argparse", "importlib.metadata", "logging", "subprocess", "tqdm", "sampan.nn"} & set(loaded.split())


def test_import_leaves_no_trace(python):
    program = """
    import os, signal, sys, numpy

    def snapshot():
        with open("/proc/self/status") as status:
            native = [line for line in status if line.startswith(("Threads", "SigCgt", "SigIgn"))]
        return native, signal.getsignal(signal.SIGINT), dict(os.environ), list(sys.path), "paddle" in sys.modules

    before = snapshot()
    import sampan
    assert snapshot() == before
    """
    assert outcome(python("-W", "error", "a.py", files={"a.py": program})) == (0, "", "")
