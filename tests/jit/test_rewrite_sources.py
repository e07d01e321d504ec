"""The rewriter finds a function's own source, or leaves the function as it is."""

import ast
import contextlib
import functools
import gc
import inspect
import linecache
import weakref

import pytest

from jit.rewriting import converted
from sampan.jit._rewrite import convert, source_of


def test_the_cache_keeps_nothing_alive(load):
    module = load("def f(n): return n or 1")
    codes = weakref.ref(module.f.__code__), weakref.ref(converted(module.f).__code__)
    del module
    gc.collect()
    assert [code() for code in codes] == [None, None]


def test_a_wrapper_is_converted_and_not_what_it_wraps():
    def plain(n):
        return n

    @functools.wraps(plain)
    def wrapper(n):
        return plain(n) + 1

    assert converted(wrapper)(1) == 2


def test_lambdas_on_one_line_are_told_apart(load):
    module = load("""
        fs = [lambda n: n or 1, lambda n: n or 1.0, lambda n: n and 1, (lambda k: lambda n: n or
              k)(7), lambda n, g=lambda: 8: n or g()]
        class A: __k = 9; f = lambda n: n or A.__k
        """)
    assert repr([converted(f)(0) for f in [*module.fs, module.A.f]]) == "[1, 1.0, 0, 7, 8, 9]"


def test_what_cannot_be_converted_is_returned_as_it_is():
    def generator():
        yield 1

    async def coroutine():
        pass

    def outer():
        return lambda: 1

    def catches_unbound(n):
        with contextlib.suppress(UnboundLocalError):
            del n

    sourceless = eval("lambda: 1")
    for function in (generator, coroutine, catches_unbound, sourceless, converted(outer), converted(outer)()):
        assert convert(function) is function
    assert source_of(generator) == inspect.getsource(generator)
    with pytest.raises(OSError, match="source"):
        source_of(sourceless)


def test_a_function_whose_asserts_pytest_rewrote():
    def f(n):
        for i in range(n):
            assert i < 2 * 1, f"{i} is too big"
        return [n, -1]

    assert converted(f)(2) == [2, -1]
    with pytest.raises(AssertionError, match="2 is too big"):
        converted(f)(3)


@pytest.mark.parametrize(
    "edited", ["def f(n): return n - 1", "def f(n): return n + 1.0", "def g(n): return n + 1", "def f(n", "", "\0"]
)
def test_an_edit_since_import_is_not_run(edited, load, tmp_path):
    module = load("def f(n): return n + 1\n\n\n")
    (tmp_path / "module.py").write_text(edited)
    assert convert(module.f) is module.f


def test_an_edit_elsewhere_in_the_file_does_no_harm(load, tmp_path):
    module = load("def f(n): return n + 1")
    (tmp_path / "module.py").write_text("def f(n): return 0\n\ndef f(n):\n    return n + 1")
    assert converted(module.f)(1) == 2


def test_a_reloaded_module_gives_its_new_code(load):
    assert converted(load("def f(): return 1").f)() == 1
    assert converted(load("def f(): return 22").f)() == 22


def test_equal_functions_keep_their_own_files(load):
    modules = [load("def f(): return 1", name) for name in ("one", "two")]
    assert [converted(module.f).__code__.co_filename for module in modules] == [m.__spec__.origin for m in modules]


TEXT = 'def f(größe):\n\tif größe:\n\t\treturn """é\n\x0c""" * größe\n'


@pytest.mark.parametrize(
    "saved",
    [
        TEXT.encode(),
        TEXT.encode("utf-8-sig"),
        TEXT.replace("\n", "\r\n").encode(),
        f"\x0c\n\n{TEXT.rstrip()}".encode(),
        f"# coding: latin-1\n{TEXT}".encode("latin-1"),
    ],
)
def test_files_as_people_save_them(saved, load):
    assert converted(load(saved, "模型").f)(2) == "é\n\x0c" * 2


def test_a_notebook_cell(monkeypatch):
    name, cell, namespace = "<cell-3>", "import math\ndef f(n):\n    if n: return math.sqrt(n)\n", {}
    monkeypatch.setitem(linecache.cache, name, (len(cell), None, cell.splitlines(keepends=True), name))
    for statement in ast.parse(cell).body:
        exec(compile(ast.Module([statement], []), name, "exec"), namespace)
    assert converted(namespace["f"])(4) == 2


@pytest.mark.filterwarnings("error")
def test_the_compiler_does_not_warn_again(load):
    with pytest.warns((SyntaxWarning, DeprecationWarning)):
        module = load(r"def f(n): return n is 1 or '\d'")
    assert converted(module.f)(0) == r"\d"
