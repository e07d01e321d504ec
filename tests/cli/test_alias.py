import contextlib
import io
import venv

import pytest

CHILD = """
import os, subprocess, sys
def child(code, python=sys.executable, **environment):
    return subprocess.check_output(
        [python, "-c", code], env=os.environ | environment, stderr=subprocess.STDOUT, text=True
    ).strip()
"""
WHERE = "import importlib.util as u; print((s := u.find_spec('paddle')) and s.origin.split('/')[-2])"


@pytest.fixture
def passes(python):
    """Asserts that a program ends well, and silently, under `sampan run`."""

    def check(program, *arguments, files=None, **environment):
        files = {"main.py": program, "spawn.py": CHILD, **(files or {})}
        process = python("-m", "sampan", "run", "main.py", *arguments, files=files, **environment)
        assert (process.returncode, process.stdout, process.stderr) == (0, "", "")

    return check


def test_every_module_is_the_same_object(passes):
    passes("""
        import importlib, importlib.util, pkgutil
        assert importlib.util.find_spec("paddle").submodule_search_locations
        assert importlib.util.find_spec("paddle.version")
        import paddle, sampan
        assert paddle is sampan and importlib.util.find_spec("paddle")

        names = [module.name for module in pkgutil.walk_packages(paddle.__path__, "paddle.")]
        assert "paddle.nn.functional" in names
        for name in names:
            module, own = importlib.import_module(name), name.replace("paddle", "sampan", 1)
            assert module is importlib.import_module(own) and module.__name__ == module.__spec__.name == own
    """)


def test_import_does_not_rebind_what_a_package_defined(passes):
    package = {"more/shadow/__init__.py": "from sampan.shadow.thing import thing", "more/shadow/thing.py": "thing = 1"}
    program = """
        import paddle
        paddle.__path__.append("more")
        import paddle.shadow.thing
        assert paddle.shadow.thing == 1
    """
    passes(program, files=package)


def test_missing_modules_keep_their_name(passes):
    passes("""
        import importlib.util
        assert importlib.util.find_spec("paddle.absent") is None
        for name, missing in [("paddle.absent.x", "paddle.absent"), ("paddle.device.x",) * 2, ("paddle_x",) * 2]:
            try:
                __import__(name)
            except ModuleNotFoundError as error:
                assert error.name == missing, error
            else:
                raise AssertionError(name)
    """)


def test_alias_paddle_can_be_repeated(python):
    program = """
        import os, sys, sampan
        sampan.alias_paddle()
        import paddle
        before = dict(os.environ), list(sys.meta_path)
        sampan.alias_paddle()
        print(paddle is sampan, before == (dict(os.environ), sys.meta_path))
    """
    assert python("a.py", files={"a.py": program}).stdout == "True True\n"


def test_alias_after_another_paddle_is_refused(python):
    process = python("-c", "import paddle, sampan; sampan.alias_paddle()", files={"paddle.py": ""})
    assert "RuntimeError: alias_paddle: call it before the first `import paddle`" in process.stderr


def test_children_inherit_lazily_and_can_opt_out(passes):
    passes(f"""
        from spawn import child
        assert child("import paddle.version as v; print(v.__name__)") == "sampan.version"
        assert child("import sys; print('sampan' in sys.modules, 'numpy' in sys.modules)") == "False False"
        assert child("from spawn import child; print(child('import paddle; print(paddle.__name__)'))") == "sampan"
        assert child({WHERE!r}) == "sampan"
        assert child({WHERE!r}, SAMPAN_ALIAS="0") == "paddle"
        assert child("import runpy; print(runpy.run_module('paddle.version')['major'])") == "3"
    """)


def test_multiprocessing(passes):
    passes("""
        import multiprocessing, paddle

        def work(value):
            return paddle.__name__, (paddle.to_tensor(value) * 2).item()

        if __name__ == "__main__":
            for method in multiprocessing.get_all_start_methods():
                with multiprocessing.get_context(method).Pool(1) as pool:
                    assert pool.map(work, [21]) == [("sampan", 42)]
    """)


def test_the_users_sitecustomize_still_runs(passes):
    program = """
        from spawn import child
        assert child("import sitecustomize, paddle; print(sitecustomize.mine, paddle.__name__)") == "yes sampan"
    """
    passes(program, files={"own/sitecustomize.py": "mine = 'yes'"}, PYTHONPATH="own")


def test_child_without_sampan(passes, tmp_path):
    venv.create(tmp_path / "bare", symlinks=True)
    (tmp_path / "elsewhere/sampan").mkdir(parents=True)
    passes(f"""
        import os
        from spawn import child
        python = os.path.abspath("bare/bin/python")
        os.chdir("elsewhere")
        assert child({WHERE!r}, python) == "None"
    """)


def test_version_is_paddles(oracle):
    def describe(paddle):
        version = paddle.version
        with contextlib.redirect_stdout(io.StringIO()) as shown:
            version.show()
        values = {name: getattr(version, name) for name in version.__all__ if name != "show"}
        return (
            {name: value() if callable(value) else value for name, value in values.items()},
            [getattr(version, name) for name in ("full_version", "major", "minor", "patch", "rc", "commit")],
            [paddle.__version__, version.is_tagged, version.cuda_version, version.cinn(), shown.getvalue()],
        )

    oracle.agrees(describe)


def test_setuptools_is_loaded_before_pip(passes):
    files = {"pip.py": "import sys; assert 'setuptools' in sys.modules", "setuptools.py": ""}
    passes("import sys, paddle; assert 'setuptools' not in sys.modules; import pip", files=files)
