"""`sampan upgrade` and `sampan run --upgrade`, on trees of files."""

import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from sampan._upgrade import command, sources

OLD = "import paddle.fluid as fluid\ny = fluid.layers.reduce_sum(x, dim=1)\n"
NEW = "import paddle\ny = paddle.sum(x, axis=1)\n"
NEEDS_HELPER = "import paddle.fluid as fluid\ndef net(x):\n    return fluid.layers.fc(x, 1)\n"


@pytest.fixture
def tree(tmp_path, monkeypatch):
    """Writes files into the working folder."""
    (tmp_path / "项目").mkdir()
    monkeypatch.chdir(tmp_path / "项目")

    def write(files):
        for name, text in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())

    return write


@pytest.fixture
def upgrade(tree, capsys):
    """Writes files and upgrades them. Returns the status, the diff, and the reports."""

    def run(files, *paths, write=True):
        tree(files)
        status = command.main(paths or ["."], write)
        out, err = capsys.readouterr()
        return status, out, err.splitlines()[:-1]

    return run


def sampan(*words):
    return subprocess.run([sys.executable, "-m", "sampan", *words], capture_output=True, text=True)


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file() and path.suffix != ".pyc"}


def test_without_write_it_prints_a_diff_and_changes_nothing(upgrade):
    status, diff, reports = upgrade({"a.py": OLD, "b.py": NEEDS_HELPER[:-1]}, write=False)
    assert (status, reports, sorted(os.listdir())) == (0, [], ["a.py", "b.py"])
    assert "--- a.py\n+++ a.py\n" in diff and "\n+y = paddle.sum(x, axis=1)\n" in diff
    assert "--- /dev/null\n+++ paddle_legacy.py\n" in diff and "\\ No newline at end of file" in diff
    assert Path("a.py").read_text() == OLD


def test_a_second_run_changes_nothing(upgrade):
    assert upgrade({"a.py": OLD, "b.py": NEEDS_HELPER})[0] == 0
    before = snapshot()
    assert upgrade({}) == (0, "", []) and snapshot() == before


def test_the_helper_file_grows_and_keeps_what_was_edited(upgrade):
    upgrade({"a.py": NEEDS_HELPER})
    helpers = Path("paddle_legacy.py")
    helpers.write_text(helpers.read_text().replace("def fc(", "# Mine.\ndef fc("))
    upgrade({"b.py": "from paddle import fluid\nfluid.io.load_params(e, d)\nfluid.layers.fc(x, 2)\n"}, "b.py")
    text = helpers.read_text()
    assert (
        "# Mine." in text and text.count("def fc(") == text.count("def load_vars(") == text.count("import struct") == 1
    )


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: f"# -*- coding: gbk -*-\n# 模型\n{text}print('训练')\n".encode("gbk"),
        lambda text: ("if 1:\n" + textwrap.indent(text, "\t")).encode(),
        lambda text: f"#!/usr/bin/env python\n\f\n\n{text}\n\n".encode(),
        lambda text: text.rstrip().encode(),
    ],
    ids=["CRLF", "CR", "BOM", "GBK", "tabs", "form feed", "no last newline"],
)
def test_a_file_stays_as_it_was_saved(upgrade, saved):
    assert upgrade({"a.py": saved(OLD)})[0] == 0
    assert Path("a.py").read_bytes() == saved(NEW)


@pytest.mark.parametrize(
    ("content", "report"),
    [
        (b"import paddle.fluid\nprint 'old'\n", "bad.py:2: it does not parse"),
        (b"import paddle.fluid\n# \xc4\xa3\xd0\n", "bad.py:1: it cannot be decoded"),
        (b"import paddle.fluid\n\0", "it does not parse"),
        (OLD.encode() + b"x = " + b"1 + " * 500 + b"1\n", "bad.py:3: it is nested more than"),
        (OLD.encode() + b"#" * sources.SOURCE_LIMIT, "at most 4 MiB"),
    ],
    ids=["Python 2", "encoding", "NUL", "deep", "large"],
)
def test_a_bad_file_is_reported_and_left_and_the_others_go_on(upgrade, content, report):
    status, _, (line,) = upgrade({"bad.py": content, "good.py": OLD})
    assert status == 1 and report in line
    assert (Path("bad.py").read_bytes(), Path("good.py").read_text()) == (content, NEW)


def test_writes_keep_permissions(upgrade, tree):
    tree({"a.py": OLD, "b.py": OLD})
    os.chmod("a.py", 0o751), os.chmod("b.py", 0o444)
    upgrade({})
    assert [os.stat(name).st_mode & 0o777 for name in ["a.py", "b.py"]] == [0o751, 0o444]
    assert Path("b.py").read_text() == NEW


def test_a_failed_write_leaves_the_file_whole(upgrade, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    status, _, reports = upgrade({"a.py": OLD, "b.py": NEEDS_HELPER})
    assert status == 1 and all("No space left" in line for line in reports)
    assert snapshot() == {Path("a.py"): OLD.encode(), Path("b.py"): NEEDS_HELPER.encode()}


def test_links_environments_and_hidden_folders_are_skipped(upgrade, tree):
    skipped = ["../out/a.py", ".git/a.py", "env/lib/a.py", "conda/a.py"]
    tree({**dict.fromkeys(skipped, OLD), "env/pyvenv.cfg": "", "conda/conda-meta/history": "", "real.py": OLD})
    os.symlink("../out", "folder"), os.symlink("../out/a.py", "link.py"), os.symlink("real.py", "inner.py")
    os.symlink("nowhere.py", "broken.py")
    assert upgrade({}) == (0, "", [])
    assert {Path(name).read_text() for name in skipped} == {OLD}
    assert Path("inner.py").is_symlink() and Path("real.py").read_text() == NEW


def test_the_users_code_is_never_run(upgrade):
    trap = "open('ran', 'w')"
    upgrade({"lib.py": trap, "a.py": f"from lib import *\nfrom paddle import fluid\nfluid.layers.relu({trap})\n"})
    assert not os.path.exists("ran")


def test_a_notebook(upgrade):
    cells = [
        "!pip install 模型\n%matplotlib inline\nimport paddle.fluid as fluid",
        "%%bash\nfluid.layers.relu(x)",
        "%%time\nfor x in data:\n    !echo $x\n    %time y = fluid.layers.tanh(x)\n",
        "print 'old'",
        "fluid.layers.fc?\nfiles = !ls\ndef f(): fluid.layers.dynamic_lstm(y)",
    ]

    def saved(cells):
        code = [{"cell_type": "code", "outputs": [{"text": "fluid"}], "source": c.splitlines(True)} for c in cells]
        notebook = {"cells": [{"cell_type": "markdown", "source": "fluid.layers.relu"}, *code], "nbformat": 4}
        return json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"

    status, _, reports = upgrade({"n.ipynb": saved(cells), "broken.ipynb": "{"})
    assert [line.split(": ")[0] for line in reports] == ["broken.ipynb:1", "n.ipynb:cell 5:1", "n.ipynb:cell 6:3"]
    cells[0] = "!pip install 模型\n%matplotlib inline\nimport paddle\nimport paddle_legacy as legacy"
    cells[2] = cells[2].replace("fluid.layers", "paddle")
    cells[4] = cells[4].replace("fluid.layers.dynamic_lstm", "legacy.removed('layers.dynamic_lstm')")
    assert (status, Path("n.ipynb").read_text().replace('\\"', "'")) == (1, saved(cells))


PROJECT = {
    "lib/__init__.py": "from .base import *\n",
    "lib/base.py": """
        import paddle.fluid as fluid
        from paddle.fluid import layers as L, ParamAttr
        def ones():
            return ParamAttr(initializer=fluid.initializer.Constant(1.0))
    """,
    "lib/nets/model.py": """
        from .. import base
        from ..base import L, ones
        def net(x):
            hidden = L.fc(x, 2, param_attr=ones())
            return base.fluid.layers.reduce_sum(L.dropout(hidden, 0.5, is_test=True))
    """,
    "log.py": """
        def show(values):
            print("%.1f" % values[0][0])
    """,
    "train.py": """
        import importlib
        import numpy as np
        import log
        from lib import *
        from lib.nets.model import net
        loss = net(L.data("x", [3]))
        exe = fluid.Executor(fluid.CPUPlace())
        exe.run(fluid.default_startup_program())
        log.show(exe.run(feed={"x": np.ones([1, 3], "float32")}, fetch_list=[loss.name]))
        print(importlib.import_module("plugins.late").doubled(L.data("y", [1])).shape[1])
    """,
    "plugins/late.py": "from paddle.fluid.layers import fc\ndef doubled(x):\n    return fc(x, 2)\n",
}


def test_a_project_runs_untouched_and_after_its_upgrade(upgrade, tree):
    tree(PROJECT)
    before = snapshot()
    assert (
        sampan("run", "--upgrade", "train.py").stdout == sampan("run", "--upgrade", "-m", "train").stdout == "3.0\n2\n"
    )
    assert snapshot() == before
    assert "sampan run --upgrade" in sampan("run", "train.py").stderr
    assert upgrade({}) == (0, "", [])
    assert sampan("run", "train.py").stdout == "3.0\n2\n"
    assert not any(b"fluid" in content or b"sampan" in content for content in snapshot().values())
    assert [path.name for path, content in snapshot().items() if b"enable_static" in content] == ["train.py"]


def test_the_helpers_are_found_from_a_package_and_from_a_script_further_down(upgrade):
    files = {"package/__init__.py": "", "package/sub/__init__.py": "", "package/sub/net.py": NEEDS_HELPER}
    upgrade(files | {"setup.py": "print(1)"})
    assert "from .. import paddle_legacy as legacy" in Path("package/sub/net.py").read_text()
    assert Path("package/paddle_legacy.py").exists()
    upgrade({"tools/deep/main.py": NEEDS_HELPER + "print(net.__name__)\n"}, "tools")
    assert sampan("run", "tools/deep/main.py").stdout == "net\n"


def test_a_traceback_has_the_original_lines_and_to_static_sees_the_new_code(tree):
    script = """\
        import numpy as np
        from paddle.fluid import dygraph, layers
        import paddle
        def gate(x):
            if layers.reduce_sum(x) > 0:
                return layers.leaky_relu(-x)
            return x
        with dygraph.guard():
            x = dygraph.to_variable(np.array([50], "float32"))
            print(paddle.jit.to_static(gate, full_graph=True)(x).numpy()[0])
            layers.reshape(
                x, [7])
    """
    tree({"main.py": script})
    done = sampan("run", "--upgrade", "main.py")
    assert done.stdout == "-1.0\n"
    assert 'main.py", line 11, in <module>\n    layers.reshape(' in done.stderr


@pytest.mark.parametrize(
    "code", ["import paddle.fluid.layers", "from paddle import fluid", "import paddle; paddle.fluid"]
)
def test_fluid_points_to_the_upgrader(tree, code):
    probe = "import importlib.util\nprint(importlib.util.find_spec('paddle.fluid'))\n"
    tree({"main.py": probe + code})
    done = sampan("run", "main.py")
    assert done.stdout == "None\n" and "sampan run --upgrade" in done.stderr.splitlines()[-1]


def test_many_files_in_several_processes(tree):
    tree({f"m{number}.py": OLD for number in range(40)} | {"last.py": "from paddle import fluid\nfluid.LoDTensor\n"})
    done = sampan("upgrade", ".", "--write")
    assert done.returncode == 1 and done.stderr.startswith("last.py:2: LoDTensor: ")
    assert {path.read_text() for path in Path().glob("m*.py")} == {NEW}


def test_misuse(upgrade, monkeypatch, capsys):
    assert upgrade({}, "missing.py")[0] == 2
    assert sampan("upgrade", "--write").returncode == 2
    monkeypatch.setitem(sys.modules, "libcst", None)
    assert command.main(["."], False) == 2 and "sampan[upgrade]" in capsys.readouterr().err
