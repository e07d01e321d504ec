import json
import os
import textwrap

import pytest

from sampan._check import check, files

MISSING = "import paddle\n\npaddle.nothing('模型')\n"


@pytest.fixture
def report(tmp_path, monkeypatch, capsys):
    """Writes files, checks their folder, and returns the status, the findings and the complaints."""
    monkeypatch.chdir(tmp_path)

    def run(sources, *paths):
        for name, text in sources.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())
        status = check(paths or ["."])
        out, err = capsys.readouterr()
        return status, [line.removeprefix("./") for line in out.splitlines()[:-1]], err

    return run


def notebook(*cells):
    code = [{"cell_type": "code", "source": cell.splitlines(keepends=True)} for cell in cells]
    return json.dumps({"cells": [{"cell_type": "markdown", "source": "paddle.prose"}, *code]})


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("import paddle\npaddle.abs(paddle.nn.Layer.train, paddle.__version__.split)", []),
        ("import paddle as p\np.abs(p.no.such(1).x)", ["2: paddle.no.such"]),
        ("import paddle.nn.functional as F\nF.relu(F.nothing)", ["2: paddle.nn.functional.nothing"]),
        ("import paddle.nn\npaddle.nothing", ["2: paddle.nothing"]),
        ("import paddle.fluid as fluid", ["1: paddle.fluid"]),
        ("from paddle import (\n  nn,\n  no as n,\n)\nn(nn.No)", ["3: paddle.no", "5: paddle.nn.No", "5: paddle.no"]),
        ("from paddle.sparse import matmul", ["1: paddle.sparse.matmul"]),
        ("import paddle\npaddle.quantization.QAT.quantize", ["2: paddle.quantization.QAT"]),
        ("from paddle.amp.auto_cast import amp_state\nfrom paddle.base.core import CPUPlace", []),
        ("import paddle\nF = paddle.nn.functional\nG = F\nG.no", ["4: paddle.nn.functional.no"]),
        ("from paddle.nn import *\nLinear(len(No))", ["2: paddle.nn.No"]),
        ("from paddle.nn import *\nfrom mine import *\nNo", []),
        ("from paddle import io\ndef f(io): io.no\ndef g():\n  io = 1\n  io.no\n[io.no for io in []]", []),
        ("from paddle import io\ndef f(io=io.a) -> io.b: pass", ["2: paddle.io.a", "2: paddle.io.b"]),
        ("from paddle import io\nclass A:\n  io = 1\n  def f(self): io.no", ["4: paddle.io.no"]),
        ("def f():\n  from paddle import nn\n  nn.a\ndef g():\n  from torch import nn\n  nn.b", ["3: paddle.nn.a"]),
        ("def f():\n  global p\n  import paddle as p\np.no", ["4: paddle.no"]),
        ("try:\n  import paddle\nexcept ImportError:\n  paddle = None\npaddle.no", ["5: paddle.no"]),
        ("import paddle\npaddle.mine = 1\npaddle.mine.real", []),
        ("import paddlenlp\nfrom . import paddle\nfrom .paddle import x\npaddle.no, paddlenlp.no, 'paddle.no'", []),
        (
            "import paddle.__main__, paddle._inherit.sitecustomize",
            ["1: paddle.__main__", "1: paddle._inherit.sitecustomize"],
        ),
        ("import paddle\nf'{paddle.no}\\d', paddle.no", ["2: paddle.no"]),
    ],
)
def test_names(report, source, expected):
    assert report({"a.py": source}) == (int(bool(expected)), [f"a.py:{line}" for line in expected], "")


@pytest.mark.parametrize(
    "content",
    [
        MISSING.encode("utf-8-sig"),
        MISSING.replace("\n", "\r\n").encode(),
        MISSING.replace("\n", "\r").encode(),
        ("# coding: gbk\n" + MISSING.replace("\n\n", "\n")).encode("gbk"),
    ],
)
def test_files_as_users_save_them(report, content):
    assert report({"模型 1/训练.py": content}) == (1, ["模型 1/训练.py:3: paddle.nothing"], "")


def test_notebooks(report):
    cells = [
        "!pip install \\\n  paddlepaddle\n%matplotlib inline\nimport paddle as p\np.abs?\nfiles = !ls\np.a",
        "%%bash\np.shell here",
        "%%time\nx = (1\n  + p.b)\n%time p.c",
        "def (",
        "x = (1\n % p.d)",
    ]
    status, found, err = report({"n.ipynb": notebook(*cells).encode("utf-8-sig")})
    assert [line.removeprefix("n.ipynb:") for line in found] == [
        "cell 2:7: paddle.a", "cell 4:3: paddle.b", "cell 4:4: paddle.c", "cell 6:2: paddle.d",
    ]  # fmt: skip
    assert status == 1 and "cell 5:1: not checked" in err


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("b.py", "\nprint 'old'", "b.py:2: not checked: Missing parentheses"),
        ("b.py", b"x = '\xff'", "utf-8"),
        ("b.py", MISSING.encode("utf-16"), "null bytes"),
        ("b.py", "# coding: nothing", "encoding"),
        ("b.py", "(" * 10_000, "nested"),
        ("b.py", "1" + "+1" * 50_000, "nested"),
        ("b.py", "-" * 50_000 + "1", "nested"),
        ("b.py", b"#" * (files.SOURCE_LIMIT + 1), "at most 4 MiB"),
        ("b.ipynb", notebook("#" * (files.SOURCE_LIMIT + 1)).encode(), "more than 4 MiB"),
        ("b.ipynb", "[" * 100_000, "not a notebook"),
        ("b.ipynb", '{"cells": [3]}', "not a notebook"),
        ("b.ipynb", "", "not a notebook"),
    ],
    ids=lambda value: ascii(value[:12]),
)
def test_a_bad_file_is_reported_and_the_rest_checked(report, name, content, cause):
    status, found, err = report({name: content, "c.py": MISSING})
    assert (status, found) == (1, ["c.py:3: paddle.nothing"]) and cause in err


def test_deep_code_that_python_accepts_is_checked(report):
    source = "import paddle\nx = paddle.no" + " + 1" * 900 + "\npaddle.pi" + ".real" * 900
    assert report({"a.py": source}) == (1, ["a.py:2: paddle.no"], "")


def test_what_is_not_the_projects_source_is_left_alone(report):
    os.mkfifo("pipe.py")
    os.symlink(".", "loop")
    os.symlink("absent", "broken.py")
    others = dict.fromkeys([".git/a.py", "env/a.py", "a.txt", "._a.py", "x/site-packages/a.py"], MISSING)
    status, found, err = report({**others, "env/pyvenv.cfg": "", "a.py": "open('ran', 'w')"})
    assert (status, found, err.count("not checked")) == (0, [], 2) and not os.path.exists("ran")


def test_nothing_to_read_is_an_error(report):
    assert report({})[0] == 2
    assert report({}, "absent") == (2, [], "absent: not checked: No such file or directory\n")


def test_the_command(python):
    sources = {"a\nb.py": MISSING, "模型.py": MISSING, "fine.py": "import paddle"}
    process = python("-m", "sampan", "check", ".", files=sources, PYTHONIOENCODING="ascii")
    assert (process.returncode, process.stdout.splitlines()) == (
        1, [r"'./a\nb.py':3: paddle.nothing", r"./\u6a21\u578b.py:3: paddle.nothing", "1 missing name in 3 files"],
    )  # fmt: skip
    assert python("-m", "sampan", "check", "fine.py").returncode == 0
